/*
 * Chooses the intercepts, and handles VM exits. All instructions of a run are counted in the ring
 * in which it ends, so every change of ring must begin or end a run: the hypervisor intercepts ring
 * 3 before it enters a handler, and single-steps each iret.
 */
#include "sim/machine.h"
#include "sim/vcpu.h"

#define SVM_INSTRUCTIONS                                                                           \
    (INTERCEPT(EXIT_VMRUN) | INTERCEPT(EXIT_VMMCALL) | INTERCEPT(EXIT_VMLOAD) |                    \
     INTERCEPT(EXIT_VMSAVE) | INTERCEPT(EXIT_STGI) | INTERCEPT(EXIT_CLGI) |                        \
     INTERCEPT(EXIT_SKINIT) | INTERCEPT(EXIT_INVLPGA))
#define PERMANENT_INTERCEPTS                                                                       \
    (SVM_INSTRUCTIONS | INTERCEPT(EXIT_CPUID) | INTERCEPT(EXIT_RDPMC) | INTERCEPT(EXIT_MSR) |      \
     INTERCEPT(EXIT_SHUTDOWN) | INTERCEPT(EXIT_SMI))

#define VECTORS_WITH_ERROR_CODE (BIT(8) | GENMASK(14, 10) | BIT(17) | BIT(21))

void guest_inject_exception(struct vcpu *vcpu, unsigned vector, uint64_t error_code)
{
    uint64_t event = vector | EVENTINJ_EXCEPTION | EVENTINJ_VALID;
    if (VECTORS_WITH_ERROR_CODE & BIT(vector))
        event |= EVENTINJ_HAS_ERROR_CODE | FIELD_PREP(EVENTINJ_ERROR_CODE, error_code);
    vcpu->vmcb.event_injection = event;
    vcpu->delivering = true;
}

/* QEMU lets a guest load a CR0 that vmrun then rejects. Hardware would raise #GP. */
static void reject_illegal_cr0(struct vcpu *vcpu)
{
    uint64_t cr0 = vcpu->vmcb.cr0;
    uint64_t illegal = cr0 & (GENMASK(63, 32) | (cr0 & CR0_CD ? 0 : CR0_NW));
    if (illegal) {
        vcpu->vmcb.cr0 &= ~illegal;
        guest_inject_exception(vcpu, VECTOR_GP, 0);
    }
}

/* An OS changes ring often, so that is intercepted only while a count depends on the ring. */
static bool must_track_rings(const struct vcpu *vcpu)
{
    const struct sim_core *model = &vcpu->model;
    uint64_t in_one_ring = model->sets.in_ring[SIM_KERNEL] ^ model->sets.in_ring[SIM_USER];
    return !model->options->os || in_one_ring & sim_get_running(model) || sim_get_lbr_rings(model);
}

/* SVM has no intercept for syscall and sysret, but both raise #UD while EFER.SCE is clear. */
static void trap_syscalls(struct vcpu *vcpu)
{
    vcpu->syscalls_trapped = vcpu->vmcb.efer & EFER_SCE;
    vcpu->vmcb.efer &= ~EFER_SCE;
    vcpu->vmcb.intercept_exceptions |= BIT(VECTOR_UD);
}

void exit_set_intercepts(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    reject_illegal_cr0(vcpu);
    bool track_rings = must_track_rings(vcpu);
    bool watch_handlers = !vcpu->delivering && ((track_rings && vmcb->cpl) || vcpu->step.is_active);
    uint64_t intercepts = PERMANENT_INTERCEPTS;
    intercepts |= vcpu->step.is_active || !track_rings ? 0 : INTERCEPT(EXIT_IRET);
    intercepts |= vcpu->halted ? 0 : INTERCEPT(EXIT_HLT) | INTERCEPT(EXIT_MWAIT);
    /* An intercepted interrupt stays pending until a run that does not intercept it. */
    intercepts |= vcpu->delivering ? 0 : INTERCEPT(EXIT_INTR) | INTERCEPT(EXIT_NMI);
    intercepts |= watch_handlers ? INTERCEPT(EXIT_SWINT) : 0;
    /* An OS executes pause too often to intercept it, and QEMU ends the time slice there anyway. */
    intercepts |= smp_is_time_sliced(vcpu) && !vcpu->model.options->os ? INTERCEPT(EXIT_PAUSE) : 0;
    /* vmrun sets the real GIF. With V_INTR_MASKING the hypervisor's clear IF blocks interrupts. */
    intercepts |= vcpu->nested.gif_clear ? INTERCEPT(EXIT_NMI) : 0;
    vmcb->interrupt_control &= ~(uint32_t)V_INTR_MASKING;
    vmcb->interrupt_control |= vcpu->nested.gif_clear ? V_INTR_MASKING : 0;
    vmcb->intercepts = intercepts;
    vmcb->intercept_exceptions = watch_handlers ? UINT32_MAX : 0;
    if (vcpu->step.is_active || (track_rings && vcpu->model.options->os))
        trap_syscalls(vcpu);
    vcpu->delivering = false;
}

/* The guest executes the instruction again, unintercepted, and that run counts as halted time. */
static void start_halt(struct vcpu *vcpu, unsigned opcode_bytes, uint32_t hint)
{
    vcpu->halt_rip = vcpu->vmcb.rip;
    vcpu->halt_hint = hint;
    guest_retire(vcpu, opcode_bytes);
    vcpu->wake_rip = vcpu->vmcb.rip;
    vcpu->vmcb.rip = vcpu->halt_rip;
    vcpu->halted = !vcpu->delivering;
    if (!vcpu->halted)
        vcpu->vmcb.rip = vcpu->wake_rip;
}

/* mwait may always return at once. QEMU's sleeps only with a single CPU, and with ECX = 0. */
static void start_mwait(struct vcpu *vcpu)
{
    if (vcpu->is_only_cpu && vcpu->vmcb.rflags & RFLAGS_IF && !(uint32_t)vcpu->registers.rcx)
        start_halt(vcpu, 3, (uint32_t)vcpu->vmcb.rax);
    else
        guest_retire(vcpu, 3);
}

static void finish_halt(struct vcpu *vcpu, uint64_t ticks)
{
    uint64_t now = svm_get_shared_time();
    sim_halt(&vcpu->model, MIN(ticks, now - MIN(now, vcpu->model.time)), vcpu->halt_hint);
    vcpu->halted = vcpu->vmcb.exit_code == EXIT_SMI; /* the exit timer must not wake it */
    vcpu->vmcb.rip = vcpu->halted ? vcpu->halt_rip : vcpu->wake_rip;
}

static void reflect_exception(struct vcpu *vcpu, unsigned vector)
{
    /* SVM is hidden from the guest, so an SVM instruction raises #UD rather than #GP. */
    if (vector == VECTOR_GP && guest_is_at_svm_instruction(vcpu))
        vector = VECTOR_UD;
    if (vector == VECTOR_PF)
        vcpu->vmcb.cr2 = vcpu->vmcb.exit_info_2;
    guest_inject_exception(vcpu, vector, vcpu->vmcb.exit_info_1);
}

static void handle_vmmcall(struct vcpu *vcpu)
{
    if (vcpu->vmcb.rip != (uint64_t)hypercall_instruction) {
        guest_inject_exception(vcpu, VECTOR_UD, 0);
        return;
    }
    if ((uint32_t)vcpu->registers.rdi == HYPERCALL_IMAGE_STARTS)
        snapshot_save(vcpu);
    else
        snapshot_report(vcpu);
    guest_retire(vcpu, 3);
}

static void handle_rare_exit(struct vcpu *vcpu, int32_t code)
{
    if (nested_emulate_instruction(vcpu) ||
        (code == EXIT_EXCEPTION + VECTOR_UD && emulate_syscall_or_sysret(vcpu)) ||
        (code == EXIT_NESTED_PAGE_FAULT && extended_apic_handle_fault(vcpu)))
        return;
    if (code >= EXIT_EXCEPTION && code < EXIT_INTR)
        reflect_exception(vcpu, (unsigned)(code - EXIT_EXCEPTION));
    else if (code >= EXIT_INTR && code <= EXIT_SKINIT && SVM_INSTRUCTIONS & INTERCEPT(code))
        guest_inject_exception(vcpu, VECTOR_UD, 0);
    else if (code == EXIT_SHUTDOWN)
        machine_reset("triple fault");
    else /* QEMU exits when the guest loads reserved bits into CR3 or CR4, or maps no memory. */
        guest_inject_exception(vcpu, VECTOR_GP, 0);
}

static void dispatch_exit(struct vcpu *vcpu)
{
    switch (vcpu->vmcb.exit_code) {
    case EXIT_RDPMC:
        return emulate_rdpmc(vcpu);
    case EXIT_MSR:
        return emulate_msr(vcpu);
    case EXIT_CPUID:
        return emulate_cpuid(vcpu);
    case EXIT_IRET:
        step_start(vcpu);
        return;
    case EXIT_HLT:
        return start_halt(vcpu, 1, 0);
    case EXIT_PAUSE:
        return guest_retire(vcpu, 1);
    case EXIT_MWAIT:
        return start_mwait(vcpu);
    case EXIT_VMMCALL:
        return handle_vmmcall(vcpu);
    case EXIT_SMI:
        return exit_timer_acknowledge(vcpu);
    case EXIT_INTR:
    case EXIT_NMI:
        if (vcpu->nested.gif_clear)
            return nested_defer_nmi(vcpu);
        vcpu->in_interrupt |= vcpu->vmcb.exit_code == EXIT_INTR;
        if (vcpu->vmcb.exit_code == EXIT_NMI)
            guest_record_nmi(vcpu);
        sim_count_source(&vcpu->model, SIM_INTERRUPTS, 1, guest_get_ring(vcpu));
        vcpu->delivering = true;
        return;
    case EXIT_SWINT:
        vcpu->delivering = true;
        return;
    default:
        return handle_rare_exit(vcpu, vcpu->vmcb.exit_code);
    }
}

void exit_handle(struct vcpu *vcpu, uint64_t ticks)
{
    vcpu->vmcb.efer |= vcpu->syscalls_trapped ? EFER_SCE : 0;
    vcpu->syscalls_trapped = false;
    /* QEMU has already counted an intercepted int, and counts it again when it runs. */
    if (vcpu->vmcb.exit_code == EXIT_SWINT && ticks)
        ticks -= SIM_TSC_RATE;
    if (vcpu->halted)
        finish_halt(vcpu, ticks);
    else
        sim_run_instructions(&vcpu->model, ticks / SIM_TSC_RATE, guest_get_ring(vcpu));
    bool was_stepping = vcpu->step.is_active, has_trapped = was_stepping && step_finish(vcpu);
    vcpu->stepped_iret =
        has_trapped && vcpu->step.decoded.instruction.branch_type == SIM_FAR_BRANCH;
    extended_apic_finish_access(vcpu);
    if (!has_trapped)
        dispatch_exit(vcpu);
    if (was_stepping)
        step_report_instruction(vcpu);
}
