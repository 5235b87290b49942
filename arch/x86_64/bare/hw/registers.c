/* CPUID, and MSR and XCR0 access that survives a fault, whichever descriptor tables are loaded. */
#include "arch/x86_64/bare/hw/x86.h"

#define RFLAGS_IF BIT(9)

typedef bool guarded_fn(uint32_t index, uint64_t *value);
FROM_ASSEMBLY guarded_fn guarded_rdmsr, guarded_wrmsr, guarded_xsetbv;
FROM_ASSEMBLY const char guard_on_gp[], guard_on_ud[];

struct cpuid x86_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid result;
    __asm__ volatile("cpuid"
                     : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                     : "a"(leaf), "c"(subleaf));
    return result;
}

/*
 * Runs `instruction` with a temporary IDT that inherits the NMI and machine check handlers. Returns
 * false if it faults.
 */
static bool run_guarded(guarded_fn *instruction, uint32_t index, uint64_t *value)
{
    uint64_t flags = __builtin_ia32_readeflags_u64();
    __asm__ volatile("cli" ::: "memory");

    struct table_register saved_idtr = STORE_TABLE(idt);
    const struct idt_entry *inherited = (const struct idt_entry *)saved_idtr.base;
    struct idt_entry idt[VECTOR_MC + 1] = {};
    if (saved_idtr.limit >= sizeof idt - 1) {
        idt[VECTOR_NMI] = inherited[VECTOR_NMI];
        idt[VECTOR_MC] = inherited[VECTOR_MC];
    }
    idt[VECTOR_UD] = make_idt_entry((uint64_t)guard_on_ud, READ_REGISTER(cs), 0, 0);
    idt[VECTOR_GP] = make_idt_entry((uint64_t)guard_on_gp, READ_REGISTER(cs), 0, 0);

    struct table_register idtr = {sizeof idt - 1, (uint64_t)idt};
    uint64_t cr4 = READ_REGISTER(cr4);
    LOAD_TABLE(idt, idtr);
    if (cr4 & CR4_FRED)
        WRITE_REGISTER(cr4, cr4 & ~CR4_FRED);
    bool ok = instruction(index, value);
    if (cr4 & CR4_FRED)
        WRITE_REGISTER(cr4, cr4);
    LOAD_TABLE(idt, saved_idtr);

    if (flags & RFLAGS_IF)
        __asm__ volatile("sti" ::: "memory");
    return ok;
}

bool msr_read(uint32_t index, uint64_t *value)
{
    *value = 0;
    return run_guarded(guarded_rdmsr, index, value);
}

bool msr_write(uint32_t index, uint64_t value)
{
    return run_guarded(guarded_wrmsr, index, &value);
}

bool xcr0_write(uint64_t value)
{
    return run_guarded(guarded_xsetbv, 0, &value);
}
