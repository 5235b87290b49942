/*
 * The layout of a UEFI program, which objcopy turns into a PE file. Every section starts on a
 * page and none is both writable and executable, as strict firmware demands.
 */
ENTRY(efi_start)

SECTIONS
{
    image_base = .;
    . = 0x1000; /* the PE headers */

    .text : { *(.text .text.*) }

    .rodata ALIGN(0x1000) : { *(.rodata .rodata.*) }

    .rela ALIGN(0x1000) : {
        relocations_start = .;
        *(.rela .rela.*)
        relocations_end = .;
    }

    /* .bss is inside .data: objcopy would give it a section with no bytes in the file. */
    .data ALIGN(0x1000) : {
        *(.data .data.*)
        *(.got .got.*)
        *(.bss .bss.* COMMON)
        QUAD(0) /* never empty, so that the sections have no gap */
    }

    /* Loaders move only an image that has PE relocations. This block holds two that do nothing. */
    .reloc ALIGN(0x1000) : {
        LONG(0x1000) LONG(12) SHORT(0) SHORT(0)
    }

    /* The plan, as text that ends with a NUL. It is last, so that `barecount image` can grow it. */
    .plan ALIGN(0x1000) : {
        image_plan = .;
        QUAD(0)
    }

    /* ld makes these for any PIE. They stay out of the PE file. */
    .dynamic ALIGN(0x1000) : { *(.dynamic) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .hash : { *(.hash) }
    .gnu.hash : { *(.gnu.hash) }
    /DISCARD/ : { *(.comment .note.* .eh_frame) }
}
