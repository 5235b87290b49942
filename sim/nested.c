/*
 * SVM for a guest that is itself a hypervisor, such as KVM. The guest has the real memory, so its
 * VMCB runs with no translation, and each exit of that VMCB goes back to the guest.
 */
#include "sim/apic.h"
#include "sim/vcpu.h"

#define SVM_OPCODE_BYTES 3

static void set_gif(struct vcpu *vcpu)
{
    if (vcpu->nested.nmi_pending)
        apic_raise_nmi();
    vcpu->nested.gif_clear = vcpu->nested.nmi_pending = false;
}

void nested_defer_nmi(struct vcpu *vcpu)
{
    vcpu->nested.nmi_pending |= host_handle_pending_events();
}

/* The hypervisor uses none of the state that vmload and vmsave move, so they run as they are. */
bool nested_emulate_instruction(struct vcpu *vcpu)
{
    uint64_t address = vcpu->vmcb.rax;
    if (vcpu->model.svm_mode == SIM_SVM_OFF)
        return false;
    switch (vcpu->vmcb.exit_code) {
    case EXIT_VMRUN:
        vcpu->nested.vmcb = (struct vmcb *)address;
        set_gif(vcpu);
        break;
    case EXIT_VMLOAD: // NOLINT(bugprone-branch-clone): the instructions differ
        __asm__ volatile("vmload %0" : : "a"(address) : "memory");
        break;
    case EXIT_VMSAVE:
        __asm__ volatile("vmsave %0" : : "a"(address) : "memory");
        break;
    case EXIT_STGI:
        set_gif(vcpu);
        break;
    case EXIT_CLGI:
        vcpu->nested.gif_clear = true;
        break;
    case EXIT_INVLPGA: /* QEMU flushes its TLB at each vmrun */
        break;
    default:
        return false;
    }
    guest_retire(vcpu, SVM_OPCODE_BYTES);
    if (vcpu->nested.vmcb)
        sim_set_svm_mode(&vcpu->model, SIM_SVM_GUEST);
    return true;
}

uint64_t nested_run(struct vcpu *vcpu)
{
    struct vmcb *vmcb = vcpu->nested.vmcb;
    uint64_t intercepts = vmcb->intercepts, tsc_offset = vmcb->tsc_offset;
    uint32_t intercept_cr = vmcb->intercept_cr;
    vmcb->intercepts |= INTERCEPT(EXIT_SMI);
    /* QEMU 7.2 aborts on a write of CR8 under V_INTR_MASKING, so the guest gets an exit for it. */
    vmcb->intercept_cr |= INTERCEPT_CR8_WRITE;

    /* Under V_INTR_MASKING, the IF of the code that executes vmrun masks real interrupts. */
    if (vcpu->vmcb.rflags & RFLAGS_IF)
        __asm__ volatile("sti" ::: "memory");
    uint64_t ticks = svm_enter_guest(vcpu, vmcb, tsc_offset);
    __asm__ volatile("cli" ::: "memory");

    vmcb->intercepts = intercepts;
    vmcb->intercept_cr = intercept_cr;
    vmcb->tsc_offset = tsc_offset;
    return ticks;
}

void nested_handle_exit(struct vcpu *vcpu, uint64_t ticks)
{
    const struct vmcb *vmcb = vcpu->nested.vmcb;
    sim_run_instructions(&vcpu->model, ticks / SIM_TSC_RATE, vmcb->cpl ? SIM_USER : SIM_KERNEL);
    if (vmcb->exit_code == EXIT_SMI) {
        exit_timer_acknowledge(vcpu);
        return;
    }
    vcpu->nested.vmcb = nullptr;
    vcpu->nested.gif_clear = true;
    sim_set_svm_mode(&vcpu->model, SIM_SVM_HOST);
}
