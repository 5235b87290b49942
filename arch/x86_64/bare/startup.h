/* The page below 1 MiB where a secondary thread starts. This layout is shared with startup.S. */
#pragma once

#define STARTUP_PARAMS 0xf00
#define STARTUP_CR0 0
#define STARTUP_CR4 8
#define STARTUP_EFER 16
#define STARTUP_LOW_CR3 24
#define STARTUP_CR3 32
#define STARTUP_ENTRY 40
#define STARTUP_CONTEXT 48
#define STARTUP_STACKS 56
#define STARTUP_ARRIVED 64
#define STARTUP_HALT 68
#define STARTUP_JUMP 72
#define STARTUP_GDTR 78

#define STARTUP_STACK_SIZE 0x2000
#define STARTUP_SELECTOR_CODE 8
#define STARTUP_SELECTOR_DATA 16

#ifndef __ASSEMBLER__
#include "arch/x86_64/bare/hw/x86.h"

struct startup_params {
    uint64_t cr0, cr4, efer;
    uint64_t low_cr3; /* a root table below 4 GiB, for entering long mode */
    uint64_t cr3;
    void (*entry)(void *context); /* must not return */
    void *context;
    uint64_t stacks;        /* one for each thread, in the order of arrival */
    uint32_t arrived_count; /* threads that have claimed a stack, or halted */
    uint32_t should_halt;   /* halt in real mode, where nothing but this page is needed */
    uint32_t jump_offset;
    uint16_t jump_selector;
    struct table_register gdtr;
};

#define CHECK_STARTUP(field, offset)                                                               \
    static_assert(offsetof(struct startup_params, field) == (offset))
CHECK_STARTUP(cr4, STARTUP_CR4);
CHECK_STARTUP(efer, STARTUP_EFER);
CHECK_STARTUP(low_cr3, STARTUP_LOW_CR3);
CHECK_STARTUP(cr3, STARTUP_CR3);
CHECK_STARTUP(entry, STARTUP_ENTRY);
CHECK_STARTUP(context, STARTUP_CONTEXT);
CHECK_STARTUP(stacks, STARTUP_STACKS);
CHECK_STARTUP(arrived_count, STARTUP_ARRIVED);
CHECK_STARTUP(should_halt, STARTUP_HALT);
CHECK_STARTUP(jump_offset, STARTUP_JUMP);
CHECK_STARTUP(gdtr, STARTUP_GDTR);

/* The code from startup_code to startup_end is copied to the page. The rest runs in place. */
FROM_ASSEMBLY const char startup_code[], startup_long_mode[], startup_gdt[], startup_end[];
FROM_ASSEMBLY const char startup_enter_c[], ignore_interrupt[];
#endif
