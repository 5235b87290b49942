/* Embeds the event catalog that mk/events.mk compiles. */
    .section .rodata
    .balign 8
    .globl event_table, event_table_end
    .hidden event_table, event_table_end
event_table:
    .incbin "events/table.bin"
event_table_end:
