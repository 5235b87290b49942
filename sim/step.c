/*
 * Single-steps the guest with its trap flag, which is set only during a run. An iret is stepped to
 * find its ring, and the instructions near a sample to show them to the model.
 */
#include "sim/vcpu.h"

#define IA32_FS_BASE 0xc0000100
#define IA32_GS_BASE 0xc0000101
#define FXSAVE_XMM_OFFSET 160
#define GATE_BYTES 16

/* Stepping starts this many instructions before a sample. The exit timer aims at half of that. */
#define APPROACH_INSTRUCTIONS 16
/* From programming the exit timer to the guest's first instruction. */
#define ENTRY_INSTRUCTIONS 100

static void read_general_registers(const struct vcpu *vcpu, uint64_t general[16])
{
    const struct guest_registers *saved = &vcpu->registers;
    const uint64_t first[] = {vcpu->vmcb.rax, saved->rcx, saved->rdx, saved->rbx,
                              vcpu->vmcb.rsp, saved->rbp, saved->rsi, saved->rdi};
    for (size_t i = 0; i < ARRAY_SIZE(first); i++) {
        general[i] = first[i];
        general[i + ARRAY_SIZE(first)] = saved->r8_to_r15[i];
    }
}

struct sim_registers guest_read_registers(const struct sim_core *model)
{
    const struct vcpu *vcpu = vcpu_from_model(model);
    struct sim_registers registers;
    registers.flags = vcpu->vmcb.rflags;
    read_general_registers(vcpu, registers.general);
    __builtin_memcpy(registers.xmm, vcpu->registers.vectors + FXSAVE_XMM_OFFSET,
                     sizeof registers.xmm);
    return registers;
}

/* vmrun leaves both bases alone, so the hypervisor's are the guest's. */
static uint64_t get_segment_base(bool is_gs)
{
    return native_rdmsr(is_gs ? IA32_GS_BASE : IA32_FS_BASE);
}

/* Returns the instruction at RIP, or null. One near the end of a page is copied to `buffer`. */
static const uint8_t *fetch_code(const struct vcpu *vcpu, uint8_t buffer[2 * MAX_INSTRUCTION_BYTES])
{
    const uint8_t *code = guest_find_code(vcpu, 0);
    if (!code || vcpu->vmcb.rip % PAGE_BYTES <= PAGE_BYTES - 2 * MAX_INSTRUCTION_BYTES)
        return code;
    for (unsigned i = 0; i < 2 * MAX_INSTRUCTION_BYTES; i++)
        buffer[i] = i < MAX_INSTRUCTION_BYTES ? (uint8_t)guest_read_code(vcpu, i) : 0;
    return buffer;
}

bool step_start(struct vcpu *vcpu)
{
    struct single_step *step = &vcpu->step;
    uint8_t buffer[2 * MAX_INSTRUCTION_BYTES];
    uint64_t general[16];
    const uint8_t *code = fetch_code(vcpu, buffer);
    if (!code && vcpu->vmcb.exit_code != EXIT_IRET)
        return false;
    read_general_registers(vcpu, general);
    step->decoded = (struct decoded_instruction){.loads_flags = true};
    if (code)
        step->decoded = instruction_decode(
            &(struct decoder_input){code, vcpu->vmcb.rip, general, get_segment_base});
    step->decoded.instruction.ring = guest_get_ring(vcpu);
    step->is_active = true;
    step->guest_trap_flag = vcpu->vmcb.rflags & RFLAGS_TF;
    step->guest_dr6 = vcpu->vmcb.dr6;
    step->retired = sim_get_total_retired(&vcpu->model);
    vcpu->vmcb.rflags |= RFLAGS_TF;
    return true;
}

uint64_t step_approach_sample(struct vcpu *vcpu)
{
    if (vcpu->halted || vcpu->step.is_active)
        return 0;
    uint64_t distance = sim_get_sample_distance(&vcpu->model, guest_get_ring(vcpu));
    /* Entering a handler would push the trap flag. */
    if (distance == UINT64_MAX ||
        (distance <= APPROACH_INSTRUCTIONS && !vcpu->delivering && step_start(vcpu)))
        return 0;
    return MAX(distance, APPROACH_INSTRUCTIONS) - APPROACH_INSTRUCTIONS / 2 + ENTRY_INSTRUCTIONS;
}

static void clear_pushed_trap_flag(const struct vcpu *vcpu)
{
    struct sim_mapping mapping = guest_translate(&vcpu->model, vcpu->vmcb.rsp + 1);
    if (mapping.is_present)
        *(uint8_t *)mapping.physical &= (uint8_t)~(RFLAGS_TF >> 8);
}

bool step_finish(struct vcpu *vcpu)
{
    struct single_step *step = &vcpu->step;
    bool has_trapped = vcpu->vmcb.exit_code == EXIT_EXCEPTION + VECTOR_DB;
    step->is_active = false;
    if (step->guest_trap_flag)
        return false;
    if (!has_trapped || !step->decoded.loads_flags)
        vcpu->vmcb.rflags &= ~RFLAGS_TF;
    if (!has_trapped)
        return false;
    if (step->decoded.pushes_flags)
        clear_pushed_trap_flag(vcpu);
    vcpu->vmcb.dr6 = step->guest_dr6;
    return true;
}

void step_report_instruction(struct vcpu *vcpu)
{
    struct decoded_instruction *decoded = &vcpu->step.decoded;
    if (sim_get_total_retired(&vcpu->model) != vcpu->step.retired + 1 || !decoded->instruction.rip)
        return;
    instruction_complete(decoded, vcpu->halted ? vcpu->wake_rip : vcpu->vmcb.rip);
    decoded->instruction.next_ring = guest_get_ring(vcpu);
    sim_observe_instruction(&vcpu->model, decoded->instruction);
}

void guest_record_nmi(struct vcpu *vcpu)
{
    if (!(sim_get_lbr_rings(&vcpu->model) & BIT(SIM_KERNEL)))
        return;
    struct sim_mapping mapping =
        guest_translate(&vcpu->model, vcpu->vmcb.idtr.base + VECTOR_NMI * GATE_BYTES);
    if (!mapping.is_present)
        return;
    const uint64_t *gate = (const uint64_t *)mapping.physical;
    uint64_t handler = (uint16_t)gate[0] | gate[0] >> 48 << 16 | gate[1] << 32;
    sim_record_interrupt(&vcpu->model, vcpu->vmcb.rip, guest_get_ring(vcpu), handler);
}
