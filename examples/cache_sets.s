# Fills one set of an 8-way L1 data cache in the set-up, and loads the same lines in the body.
#
#     barecount run examples/cache_sets.s --readings registers
#
# With readings in memory, the harness evicts a line from some sets, and all eight loads then miss.
bc_param line_offset, 0..4032+64
bc_buffer lines, 32K, 128K
bc_single

.macro load_set
.irp way, 0, 5, 2, 7, 4, 1, 6, 3
        mov rax, [rbx + rax + \way * 4096]
.endr
.endm

bc_init
        bc_set rbx, lines
        add rbx, offset line_offset
.rept 4
        load_set
.endr

bc_body
        load_set
