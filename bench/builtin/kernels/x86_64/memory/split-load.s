bc_about "independent 8-byte loads within a line, across two lines or across two pages"
bc_param place, 0,124,4092

bc_figure "Line-split load", "cycles", "at(124)"
bc_figure "Page-split load", "cycles", "at(4092)"

bc_body
        mov rax, [r14 + place]
