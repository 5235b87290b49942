bc_about "independent 8-byte stores within a line, across two lines or across two pages"
bc_param place, 0,124,4092

bc_figure "Line-split store", "cycles", "at(124)"
bc_figure "Page-split store", "cycles", "at(4092)"

bc_init
        bc_set x1, place
        add x0, x0, x1

bc_body
        str x2, [x0]
