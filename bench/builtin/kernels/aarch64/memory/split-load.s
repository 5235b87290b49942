bc_about "independent 8-byte loads within a line, across two lines or across two pages"
bc_param place, 0,124,4092

bc_figure "Line-split load", "cycles", "at(124)"
bc_figure "Page-split load", "cycles", "at(4092)"

bc_init
        bc_set x1, place
        add x0, x0, x1

bc_body
        ldr x2, [x0]
