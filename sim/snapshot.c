/* Compares the CPU state at the image's exit with the state at its start. */
#include "sim/apic.h"
#include "sim/machine.h"
#include "sim/vcpu.h"

static uint64_t read_xcr0(void)
{
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (uint64_t)high << 32 | low;
}

static struct snapshot read_registers(const struct vmcb *vmcb)
{
    return (struct snapshot){{
        {"CR0", vmcb->cr0},
        {"CR3", vmcb->cr3},
        {"CR4", vmcb->cr4},
        {"XCR0", read_xcr0()},
        {"EFER", vmcb->efer & ~EFER_SVME},
        {"PAT", native_rdmsr(IA32_PAT)},
        {"MTRR_DEF_TYPE", native_rdmsr(IA32_MTRR_DEF_TYPE)},
        {"IDTR base", vmcb->idtr.base},
        {"IDTR limit", vmcb->idtr.limit},
        {"GDTR base", vmcb->gdtr.base},
        {"GDTR limit", vmcb->gdtr.limit},
        {"LVT timer", apic_read(APIC_LVT_TIMER)},
        {"LVT thermal", apic_read(APIC_LVT_THERMAL)},
        {"LVT performance", apic_read(APIC_LVT_PERFORMANCE)},
        {"LVT LINT0", apic_read(APIC_LVT_LINT0)},
        {"LVT LINT1", apic_read(APIC_LVT_LINT1)},
        {"LVT error", apic_read(APIC_LVT_ERROR)},
        {"APIC timer period", apic_read(APIC_INITIAL_COUNT)},
        {"APIC task priority", apic_read(APIC_TPR)},
        {"APIC spurious vector", apic_read(APIC_SPURIOUS)},
    }};
}

void snapshot_save(struct vcpu *vcpu)
{
    vcpu->initial = read_registers(&vcpu->vmcb);
    sim_audit_start(&vcpu->model);
    vcpu->auditing = true;
}

void snapshot_report(struct vcpu *vcpu)
{
    if (!vcpu->auditing)
        return;
    vcpu->auditing = false;
    machine_end_line();
    struct snapshot now = read_registers(&vcpu->vmcb);
    unsigned diff_count = sim_audit_finish(&vcpu->model) + smp_audit_cpus();
    for (size_t i = 0; i < ARRAY_SIZE(now.registers); i++)
        diff_count += sim_audit_compare(&vcpu->model, now.registers[i].name,
                                        vcpu->initial.registers[i].value, now.registers[i].value);
    if (!diff_count)
        machine_log("restored");
}
