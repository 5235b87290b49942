/* All of the HTML report that comes before its records. tools/make-page writes it. */
    .section .rodata
    .globl page_head
page_head:
    .incbin "page-head.html"
    .byte 0
