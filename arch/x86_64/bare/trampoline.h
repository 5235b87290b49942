/*
 * The trampoline: a few pages in the upper half of the address space that both the sandbox and the
 * harness map. This layout is shared with trampoline.S.
 */
#pragma once

/* Under the last top-level entry with four or five levels, and far from any likely stray value. */
#define TRAMPOLINE_BASE 0xffffffb5a7c00000

#define TRAMPOLINE_CODE 0x0000
#define TRAMPOLINE_IDT 0x1000    /* read-only */
#define TRAMPOLINE_TABLES 0x2000 /* read-only: the parameters, the TSS and the GDT */
#define TRAMPOLINE_NMI_COUNT 0x3000
#define TRAMPOLINE_EXIT_RBP 0x3008
#define TRAMPOLINE_STACKS 0x4000
#define TRAMPOLINE_NMI_STACK 0x7000 /* the top of each */
#define TRAMPOLINE_MSR_STACK 0x7800
#define TRAMPOLINE_TRAP_STACK 0x8000
#define TRAMPOLINE_END 0x8000
#define TRAMPOLINE_USER_NMI_COUNT 0x9000 /* a read-only alias, for any ring */
#define TRAMPOLINE_APIC 0xa000           /* mapped only for code that contains bc_sleep */

/* Each vector's handler is a call instruction, whose return address identifies the vector. */
#define TRAP_STUB_SIZE 8

/* These descriptors follow a copy of the firmware's, in the order that syscall and sysret need. */
#define SELECTOR_CODE 0xe00
#define SELECTOR_DATA 0xe08
#define SELECTOR_USER_DATA 0xe13
#define SELECTOR_USER_CODE 0xe1b
#define SELECTOR_TSS 0xe20
#define GDT_SIZE 0xe30

#define PARAM_HARNESS_RSP 0
#define PARAM_HARNESS_CR3 8
#define PARAM_SANDBOX_CR3 16
#define PARAM_CR0 24
#define PARAM_CR4 32
#define PARAM_EFER 40
#define PARAM_DEADLINE 48
#define PARAM_FLUSH 56
#define PARAM_ON_EARLY_NMI 64
#define PARAM_ON_CRASH 72
#define PARAM_CONTEXT 80
#define PARAM_GDTR 88
#define PARAM_IDTR 98
#define PARAM_WAKE_RATE 112
#define PARAM_X2APIC 120
#define PARAM_SYSTEM_CALL 128
#define PARAM_ENTRY_MSR 136
#define PARAM_ENTRY_VALUE 144

/* The vector that ends bc_sleep, and the CR8 value that unmasks only its priority class. */
#define WAKE_UP_VECTOR 0xf8
#define WAKE_PRIORITY 14
#define WAKE_RATE_SHIFT 28

#ifndef __ASSEMBLER__
#include "arch/bare/paging.h"
#include "arch/x86_64/bare/hw/x86.h"

struct trampoline_params {
    uint64_t harness_rsp, harness_cr3, sandbox_cr3;
    uint64_t cr0, cr4, efer;
    uint64_t deadline;
    uint64_t needs_flush; /* a region that the harness maps write-back has another type here */
    void (*on_early_nmi)(void *context, uint64_t rbp);
    void (*on_crash)(void *context, uint64_t stack); /* a trap in the harness itself */
    void *context;
    struct table_register gdtr, idtr;
    uint64_t wake_rate; /* APIC timer counts per nanosecond << WAKE_RATE_SHIFT */
    uint64_t x2apic;
    uint64_t system_call_address;    /* where `syscall` continues; with 0 it faults */
    uint64_t entry_msr, entry_value; /* as in struct overflow_handler */
};

#define CHECK_PARAM(field, offset)                                                                 \
    static_assert(offsetof(struct trampoline_params, field) == (offset))
CHECK_PARAM(harness_rsp, PARAM_HARNESS_RSP);
CHECK_PARAM(harness_cr3, PARAM_HARNESS_CR3);
CHECK_PARAM(sandbox_cr3, PARAM_SANDBOX_CR3);
CHECK_PARAM(cr0, PARAM_CR0);
CHECK_PARAM(cr4, PARAM_CR4);
CHECK_PARAM(efer, PARAM_EFER);
CHECK_PARAM(deadline, PARAM_DEADLINE);
CHECK_PARAM(needs_flush, PARAM_FLUSH);
CHECK_PARAM(on_early_nmi, PARAM_ON_EARLY_NMI);
CHECK_PARAM(on_crash, PARAM_ON_CRASH);
CHECK_PARAM(context, PARAM_CONTEXT);
CHECK_PARAM(gdtr, PARAM_GDTR);
CHECK_PARAM(idtr, PARAM_IDTR);
CHECK_PARAM(wake_rate, PARAM_WAKE_RATE);
CHECK_PARAM(x2apic, PARAM_X2APIC);
CHECK_PARAM(system_call_address, PARAM_SYSTEM_CALL);
CHECK_PARAM(entry_msr, PARAM_ENTRY_MSR);
CHECK_PARAM(entry_value, PARAM_ENTRY_VALUE);

struct __attribute__((packed)) tss {
    uint32_t reserved_0;
    uint64_t rsp[3];
    uint64_t ist[8]; /* slot 0 is reserved */
    uint8_t reserved_1[10];
    uint16_t io_map;
};

/* The harness's writable view of the pages from TRAMPOLINE_IDT on, and its root page table. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each page has rights of its own
struct trampoline_pages {
    struct idt_entry idt[VECTOR_COUNT];
    struct trampoline_params params;
    struct tss tss;
    uint64_t gdt[GDT_SIZE / 8];
    alignas(PAGE_SIZE) volatile uint64_t nmi_count;
    volatile uint64_t exit_rbp; /* the kernel's, at the end of the last run */
    alignas(PAGE_SIZE) uint8_t stacks[TRAMPOLINE_END - TRAMPOLINE_STACKS];
    uint64_t harness_root[TABLE_ENTRIES];
};

#define MAPPED(member)                                                                             \
    (TRAMPOLINE_BASE + TRAMPOLINE_IDT + offsetof(struct trampoline_pages, member))
static_assert(MAPPED(params) == TRAMPOLINE_BASE + TRAMPOLINE_TABLES);
static_assert(MAPPED(nmi_count) == TRAMPOLINE_BASE + TRAMPOLINE_NMI_COUNT);
static_assert(MAPPED(exit_rbp) == TRAMPOLINE_BASE + TRAMPOLINE_EXIT_RBP);
static_assert(MAPPED(stacks) == TRAMPOLINE_BASE + TRAMPOLINE_STACKS);

struct trampoline_exit {
    uint64_t stack;   /* the handler's stack pointer; 0 at the deadline */
    uint64_t address; /* CR2; at the deadline, the instruction that was interrupted */
};

/*
 * Runs `entry` with the segment selectors `code` and `data`. `params` is the writable view. Call
 * it, like all trampoline code, at trampoline_get_address().
 */
typedef struct trampoline_exit trampoline_fn(struct trampoline_params *params, uint64_t entry,
                                             uint64_t code, uint64_t data);

FROM_ASSEMBLY const char trampoline_start[], trampoline_stubs[], trampoline_run[], trampoline_nmi[],
    trampoline_read_msr[], trampoline_sleep[], trampoline_services_end[], trampoline_wake[],
    trampoline_invalid_opcode[];

/* Loads CS with `selector`. Unlike the labels above, it is called directly. */
FROM_ASSEMBLY void load_code_segment(uint64_t selector);

/* Returns the address of `label` in the trampoline's mapping. */
static inline uint64_t trampoline_get_address(const char *label)
{
    return TRAMPOLINE_BASE + TRAMPOLINE_CODE + ((uint64_t)label - (uint64_t)trampoline_start);
}
#endif
