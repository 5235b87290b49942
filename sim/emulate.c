/* Emulates cpuid, rdpmc, rdmsr and wrmsr on the guest's registers. */
#include "sim/apic.h"
#include "sim/vcpu.h"

#define DR6_BS BIT(14)
#define APIC_BASE_ENABLE BIT(11)

static bool is_prefix(int byte)
{
    static const bool prefixes[256] = {
        [0x26] = true,          [0x2e] = true, [0x36] = true, [0x3e] = true, [0x40 ... 0x4f] = true,
        [0x64 ... 0x67] = true, [0xf0] = true, [0xf2] = true, [0xf3] = true};
    return byte >= 0 && prefixes[byte];
}

/* QEMU does not report the length of an intercepted instruction. */
static unsigned count_prefixes(const struct vcpu *vcpu)
{
    unsigned count = 0;
    while (count < MAX_INSTRUCTION_BYTES && is_prefix(guest_read_code(vcpu, count)))
        count++;
    return count;
}

bool guest_is_at_svm_instruction(const struct vcpu *vcpu)
{
    unsigned offset = count_prefixes(vcpu);
    return guest_read_code(vcpu, offset) == 0x0f && guest_read_code(vcpu, offset + 1) == 0x01 &&
           guest_read_code(vcpu, offset + 2) >> 3 == 0xd8 >> 3;
}

void guest_retire(struct vcpu *vcpu, unsigned opcode_bytes)
{
    sim_run_instructions(&vcpu->model, 1, guest_get_ring(vcpu));
    vcpu->vmcb.rip += count_prefixes(vcpu) + opcode_bytes;
    if (vcpu->vmcb.rflags & RFLAGS_TF) {
        vcpu->vmcb.dr6 |= DR6_BS;
        guest_inject_exception(vcpu, VECTOR_DB, 0);
    }
}

void emulate_cpuid(struct vcpu *vcpu)
{
    struct sim_leaf leaf = sim_cpuid(&vcpu->model, (uint32_t)vcpu->vmcb.rax,
                                     (uint32_t)vcpu->registers.rcx, vcpu->vmcb.cr4);
    vcpu->vmcb.rax = leaf.eax;
    vcpu->registers.rbx = leaf.ebx;
    vcpu->registers.rcx = leaf.ecx;
    vcpu->registers.rdx = leaf.edx;
    guest_retire(vcpu, 2);
}

static void finish_instruction(struct vcpu *vcpu, bool is_legal)
{
    if (is_legal)
        guest_retire(vcpu, 2);
    else
        guest_inject_exception(vcpu, VECTOR_GP, 0);
}

static void finish_read(struct vcpu *vcpu, bool is_legal, uint64_t value)
{
    if (is_legal) {
        vcpu->vmcb.rax = (uint32_t)value;
        vcpu->registers.rdx = value >> 32;
    }
    finish_instruction(vcpu, is_legal);
}

static void audit_read(struct vcpu *vcpu)
{
    if (!vcpu->model.options->os)
        sim_audit_read(&vcpu->model, vcpu->vmcb.rflags & RFLAGS_IF, apic_is_timer_running());
}

/* QEMU has already checked CR4.PCE. */
void emulate_rdpmc(struct vcpu *vcpu)
{
    uint64_t value = 0;
    bool is_legal =
        sim_rdpmc(&vcpu->model, (uint32_t)vcpu->registers.rcx, guest_get_ring(vcpu), &value);
    if (is_legal)
        audit_read(vcpu);
    finish_read(vcpu, is_legal, value);
}

/* The architectural MSRs that QEMU implements, and that vmrun leaves alone. */
static bool is_passthrough_msr(uint32_t address)
{
    switch (address) {
    case 0xfe:            /* MTRRCAP */
    case 0x174 ... 0x176: /* SYSENTER */
    case 0x179 ... 0x17b: /* machine check */
    case 0x200 ... 0x20f: /* MTRRs */
    case 0x250:
    case 0x258 ... 0x259:
    case 0x268 ... 0x26f:
    case IA32_PAT:
    case IA32_MTRR_DEF_TYPE:
    case 0x400 ... 0x427:           /* machine-check banks */
    case 0xc0000081 ... 0xc0000084: /* SYSCALL */
    case 0xc0000100 ... 0xc0000103: /* segment bases and TSC_AUX */
        return true;
    default:
        return false;
    }
}

static bool read_msr(struct vcpu *vcpu, uint32_t address, uint64_t *value)
{
    if (address == IA32_APIC_BASE && vcpu->apic_disabled) {
        *value = native_rdmsr(address) & ~APIC_BASE_ENABLE;
        return true;
    }
    if (apic_has_msr(address)) {
        bool is_legal = apic_rdmsr(address, vcpu->model.options->x2apic, value);
        if (address == X2APIC_MSRS + APIC_VERSION && sim_has_ibs(&vcpu->model))
            *value |= APIC_VERSION_EXTENDED_SPACE;
        return is_legal;
    }
    if (address == IA32_EFER) {
        *value = vcpu->vmcb.efer & ~(vcpu->model.svm_mode == SIM_SVM_OFF ? EFER_SVME : 0);
        return true;
    }
    if (is_passthrough_msr(address)) {
        *value = native_rdmsr(address);
        return true;
    }
    if (sim_audit_rdmsr(&vcpu->model, address))
        audit_read(vcpu);
    bool is_legal = sim_rdmsr(&vcpu->model, address, value);
    if (address == IA32_TIME_STAMP_COUNTER)
        *value >>= svm_get_time_shift();
    if (vcpu->model.ibs.was_lvt_index_read)
        extended_apic_start_trapping(vcpu);
    return is_legal;
}

/* The VMCB's EFER.SVME is always set, and the model holds the guest's own. */
static bool write_efer(struct vcpu *vcpu, uint64_t value)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    uint64_t svme = sim_has_svm(vcpu->model.options) ? EFER_SVME : 0;
    uint64_t writable = EFER_SCE | EFER_NXE | (vmcb->cr0 & CR0_PG ? 0 : EFER_LME);
    if (value & ~(writable | EFER_LME | EFER_LMA | svme) ||
        (value ^ vmcb->efer) & EFER_LME & ~writable)
        return false;
    vmcb->efer = (vmcb->efer & ~writable) | (value & writable);
    if (svme)
        sim_set_svm_mode(&vcpu->model, value & svme ? SIM_SVM_HOST : SIM_SVM_OFF);
    return true;
}

/* Each byte is a memory type: 0, 1, or 4 to 7. */
static bool is_valid_pat(uint64_t value)
{
    for (; value; value >>= 8)
        if ((uint8_t)value > 7 || (value & 6) == 2)
            return false;
    return true;
}

/* QEMU cannot enable its APIC again, so an operating system only reads back that it is disabled. */
static bool write_apic_base(struct vcpu *vcpu, uint64_t value)
{
    bool is_legal = apic_wrmsr(IA32_APIC_BASE, false, value | APIC_BASE_ENABLE);
    if (is_legal)
        vcpu->apic_disabled = !(value & APIC_BASE_ENABLE);
    return is_legal;
}

static bool write_msr(struct vcpu *vcpu, uint32_t address, uint64_t value)
{
    const struct sim_options *options = vcpu->model.options;
    if (!options->os && apic_is_pmi_unmask(address, value))
        sim_audit_unmask(&vcpu->model);
    if (address == IA32_APIC_BASE && options->os && !options->x2apic)
        return write_apic_base(vcpu, value);
    if (apic_has_msr(address))
        return apic_wrmsr(address, options->x2apic, value);
    if (address == IA32_EFER)
        return write_efer(vcpu, value);
    if (address == IA32_TIME_STAMP_COUNTER)
        value <<= svm_get_time_shift();
    if (!is_passthrough_msr(address))
        return sim_wrmsr(&vcpu->model, address, value);
    if (address == IA32_PAT && !is_valid_pat(value))
        return false;
    native_wrmsr(address, value);
    return true;
}

void emulate_msr(struct vcpu *vcpu)
{
    uint32_t address = (uint32_t)vcpu->registers.rcx;
    bool present = !sim_is_msr_removed(vcpu->model.options, address);
    uint64_t value = vcpu->registers.rdx << 32 | (uint32_t)vcpu->vmcb.rax;
    if (vcpu->vmcb.exit_info_1) {
        finish_instruction(vcpu, present && write_msr(vcpu, address, value));
    } else {
        bool is_legal = present && read_msr(vcpu, address, &value);
        finish_read(vcpu, is_legal, value);
    }
}
