/* syscall and sysret in 64-bit mode, as AMD's Programmer's Manual, volume 3, defines them. */
#include "sim/vcpu.h"

#define IA32_STAR 0xc0000081
#define IA32_LSTAR 0xc0000082
#define IA32_FMASK 0xc0000084
#define STAR_SYSCALL_CS GENMASK(47, 32)
#define STAR_SYSRET_CS GENMASK(63, 48)
#define SYSRET_RFLAGS 0x3c7fd7
#define RFLAGS_ALWAYS_SET BIT(1)

#define FLAT_CODE_64 0xa9b
#define FLAT_DATA 0xc93
#define ATTRIBUTE_DPL GENMASK(6, 5)
#define SELECTOR_RPL GENMASK(1, 0)
#define R11_INDEX 3

static struct vmcb_segment make_flat_segment(uint64_t selector, uint64_t attributes, uint8_t cpl)
{
    return (struct vmcb_segment){(uint16_t)((selector & ~SELECTOR_RPL) | cpl),
                                 (uint16_t)(attributes | FIELD_PREP(ATTRIBUTE_DPL, cpl)),
                                 UINT32_MAX, 0};
}

/* Like int and iretq, the instruction counts in the ring that it enters. */
static void enter_ring(struct vcpu *vcpu, uint8_t cpl, uint64_t code_selector,
                       uint64_t stack_selector)
{
    vcpu->vmcb.cs = make_flat_segment(code_selector, FLAT_CODE_64, cpl);
    vcpu->vmcb.ss = make_flat_segment(stack_selector, FLAT_DATA, cpl);
    vcpu->vmcb.cpl = cpl;
    sim_run_instructions(&vcpu->model, 1, guest_get_ring(vcpu));
}

static void emulate_syscall(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    uint64_t selector = FIELD_GET(STAR_SYSCALL_CS, native_rdmsr(IA32_STAR));
    vcpu->registers.rcx = vmcb->rip + 2;
    vcpu->registers.r8_to_r15[R11_INDEX] = vmcb->rflags & ~RFLAGS_RF;
    vmcb->rflags = (vmcb->rflags & ~(native_rdmsr(IA32_FMASK) | RFLAGS_RF)) | RFLAGS_ALWAYS_SET;
    vmcb->rip = native_rdmsr(IA32_LSTAR);
    enter_ring(vcpu, 0, selector, selector + 8);
}

static void emulate_sysret(struct vcpu *vcpu)
{
    uint64_t selector = FIELD_GET(STAR_SYSRET_CS, native_rdmsr(IA32_STAR));
    vcpu->vmcb.rip = vcpu->registers.rcx;
    vcpu->vmcb.rflags = (vcpu->registers.r8_to_r15[R11_INDEX] & SYSRET_RFLAGS) | RFLAGS_ALWAYS_SET;
    enter_ring(vcpu, 3, selector + 16, selector + 8);
}

static bool is_code_at_rip(const struct vcpu *vcpu, const char *bytes)
{
    for (unsigned i = 0; bytes[i]; i++)
        if (guest_read_code(vcpu, i) != (uint8_t)bytes[i])
            return false;
    return true;
}

bool emulate_syscall_or_sysret(struct vcpu *vcpu)
{
    if (!(vcpu->vmcb.efer & EFER_SCE))
        return false;
    if (is_code_at_rip(vcpu, "\x0f\x05"))
        emulate_syscall(vcpu);
    else if (vcpu->vmcb.cpl == 0 && is_code_at_rip(vcpu, "\x48\x0f\x07"))
        emulate_sysret(vcpu);
    else
        return false;
    return true;
}
