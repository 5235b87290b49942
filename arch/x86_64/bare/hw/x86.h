/* Privileged instructions, and the system registers that more than one file uses. */
#pragma once

#include "arch/x86_64/registers.h"
#include "arch/x86_64/traps.h"

#define CR0_MP BIT(1)
#define CR0_EM BIT(2)
#define CR0_TS BIT(3)
#define CR0_NE BIT(5)
#define CR0_WP BIT(16)

#define CR4_TSD BIT(2)
#define CR4_PAE BIT(5)
#define CR4_MCE BIT(6)
#define CR4_PGE BIT(7)
#define CR4_PCE BIT(8)
#define CR4_OSFXSR BIT(9)
#define CR4_OSXMMEXCPT BIT(10)
#define CR4_LA57 BIT(12)
#define CR4_FSGSBASE BIT(16)
#define CR4_OSXSAVE BIT(18)
#define CR4_SMEP BIT(20)
#define CR4_SMAP BIT(21)
#define CR4_PKE BIT(22)
#define CR4_FRED BIT(32) /* with it, no event goes through the IDT */

#define MSR_EFER 0xc0000080
#define EFER_SCE BIT(0)
#define EFER_LME BIT(8)
#define EFER_NXE BIT(11)

#define MSR_APIC_BASE 0x1b

/* For control, debug and segment registers: READ_REGISTER(cr4). */
#define READ_REGISTER(name)                                                                        \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile("mov %%" #name ", %0" : "=r"(value_));                                    \
        value_;                                                                                    \
    })
#define WRITE_REGISTER(name, value)                                                                \
    ({ __asm__ volatile("mov %0, %%" #name : : "r"((uint64_t)(value)) : "memory"); })

struct __attribute__((packed)) table_register {
    uint16_t limit;
    uint64_t base;
};

/* These store or load the GDTR or IDTR, as in STORE_TABLE(idt) and LOAD_TABLE(gdt, value). */
#define STORE_TABLE(name)                                                                          \
    ({                                                                                             \
        struct table_register table_;                                                              \
        __asm__ volatile("s" #name " %0" : "=m"(table_));                                          \
        table_;                                                                                    \
    })
#define LOAD_TABLE(name, table) __asm__ volatile("l" #name " %0" : : "m"(table) : "memory")

struct idt_entry {
    uint64_t low, high;
};

/*
 * Returns an interrupt gate to `handler` in code segment `selector`. `stack` is an index in the
 * interrupt stack table, or 0. `ring` is the least privileged ring that may call it with `int`.
 */
static inline struct idt_entry make_idt_entry(uint64_t handler, uint64_t selector, unsigned stack,
                                              unsigned ring)
{
    const uint64_t present_interrupt_gate = BIT(47) | FIELD_PREP(GENMASK(43, 40), 0xe);
    return (struct idt_entry){
        .low = FIELD_PREP(GENMASK(15, 0), handler) | FIELD_PREP(GENMASK(31, 16), selector) |
               FIELD_PREP(GENMASK(34, 32), stack) | FIELD_PREP(GENMASK(46, 45), ring) |
               FIELD_PREP(GENMASK(63, 48), handler >> 16) | present_interrupt_gate,
        .high = handler >> 32,
    };
}

/* Returns the number of page table levels in use, 4 or 5. */
static inline unsigned get_paging_levels(void)
{
    return READ_REGISTER(cr4) & CR4_LA57 ? 5 : 4;
}

/* Writes `value` to XCR0. Returns false if the instruction faults. */
bool xcr0_write(uint64_t value);

/* Declares a label of an assembly file. Hidden, so that its address needs no GOT entry. */
#define FROM_ASSEMBLY extern __attribute__((visibility("hidden")))
