/* Last branch records: Intel's stack of MSRs, Intel's architectural LBR, and AMD's LbrExtV2. */
#include "sim/model/msr.h"

/* LBR_SELECT suppresses rings and branch types, and LBR_CTL enables them. */
#define SELECT_RINGS GENMASK(1, 0)
#define SELECT_TYPES GENMASK(8, 2)
#define SELECT_CALL_STACK BIT(9)
#define CTL_ENABLE BIT(0)
#define CTL_RINGS GENMASK(2, 1)
#define CTL_CALL_STACK BIT(3)
#define CTL_TYPES GENMASK(22, 16)
#define DBG_EXTN_CFG_LBR_ENABLE BIT(6)

#define INFO_CYCLES GENMASK(15, 0)
#define INFO_TYPE GENMASK(59, 56)
#define INFO_CYCLES_VALID BIT(60)
#define INFO_TSX GENMASK(62, 61)
#define INFO_MISPREDICTED BIT(63)

#define AMD_FROM_MISPREDICTED BIT(63)
#define AMD_TO_ADDRESS GENMASK(60, 0)
#define AMD_TO_SPECULATIVE BIT(62)
#define AMD_TO_VALID BIT(63)

enum field { FIELD_FROM, FIELD_TO, FIELD_INFO, FIELD_COUNT };

/* For each branch type, its bit within CTL_TYPES and its code in INFO_TYPE. */
static const struct {
    uint8_t enable_bit, code;
} architectural_types[] = {
    [SIM_CONDITIONAL_JUMP] = {0, 0}, [SIM_RELATIVE_JUMP] = {1, 2}, [SIM_INDIRECT_JUMP] = {2, 1},
    [SIM_RELATIVE_CALL] = {3, 4},    [SIM_INDIRECT_CALL] = {4, 3}, [SIM_RETURN] = {5, 5},
    [SIM_FAR_BRANCH] = {6, 8},
};

bool sim_has_lbr(const struct sim_core *core)
{
    return sim_has_trait(core->cpu, SIM_LBR | SIM_ARCH_LBR) && !core->options->sampling.no_lbr;
}

static bool is_architectural(const struct sim_core *core)
{
    return sim_has_trait(core->cpu, SIM_ARCH_LBR);
}

uint64_t sim_get_lbr_rings(const struct sim_core *core)
{
    const struct sim_lbr *lbr = &core->lbr;
    if (!lbr->depth || core->global_status & STATUS_LBR_FRZ)
        return 0;
    if (is_architectural(core))
        return lbr->control & CTL_ENABLE ? FIELD_GET(CTL_RINGS, lbr->control) : 0;
    bool is_enabled = sim_is_amd(core->cpu) ? lbr->control & DBG_EXTN_CFG_LBR_ENABLE
                                            : core->debugctl & DEBUGCTL_LBR;
    return is_enabled ? ~lbr->filter & SELECT_RINGS : 0;
}

/* Zen 4 accepts the bit in DEBUGCTL, but does not freeze. */
void sim_freeze_lbr(struct sim_core *core)
{
    if (core->lbr.depth && core->debugctl & DEBUGCTL_FREEZE_LBR_ON_PMI &&
        (!sim_is_amd(core->cpu) || core->cpu->perfmon.eax & LEAF80000022_EAX_LBR_FREEZE))
        core->global_status |= STATUS_LBR_FRZ;
}

static uint64_t get_slot(const struct sim_lbr *lbr, uint64_t age)
{
    return (lbr->top + lbr->depth - age) % lbr->depth;
}

struct sim_lbr_entry sim_get_lbr_entry(const struct sim_core *core, uint64_t age)
{
    return core->lbr.entries[get_slot(&core->lbr, age)];
}

static void clear_entries(struct sim_lbr *lbr)
{
    for (size_t i = 0; i < lbr->depth; i++)
        lbr->entries[i] = (struct sim_lbr_entry){};
    lbr->record_count = lbr->instruction_count = 0;
}

static void push_entry(struct sim_lbr *lbr, struct sim_lbr_entry entry)
{
    lbr->top = (lbr->top + 1) % lbr->depth;
    lbr->entries[lbr->top] = entry;
    lbr->record_count++;
}

static void pop_entry(struct sim_lbr *lbr)
{
    lbr->entries[lbr->top] = (struct sim_lbr_entry){};
    lbr->top = get_slot(lbr, 1);
    lbr->record_count -= lbr->record_count > 0;
}

static void push_amd_entry(struct sim_core *core, const struct sim_instruction *branch)
{
    uint64_t from = branch->rip & ~AMD_FROM_MISPREDICTED, to = branch->next_rip & AMD_TO_ADDRESS;
    uint64_t flag = branch->is_mispredicted ? AMD_FROM_MISPREDICTED : 0;
    push_entry(&core->lbr, (struct sim_lbr_entry){from | flag, to | AMD_TO_VALID, 0});
    if (branch->is_mispredicted && core->options->sampling.wrong_path)
        push_entry(&core->lbr, (struct sim_lbr_entry){from, to | AMD_TO_SPECULATIVE, 0});
}

static void push_intel_entry(struct sim_core *core, const struct sim_instruction *branch)
{
    struct sim_lbr *lbr = &core->lbr;
    uint64_t cycles = lbr->instruction_count * core->scenario.named[SIM_NAMED_CYCLES] / SIM_ONE;
    struct sim_lbr_entry entry = {branch->rip, branch->next_rip,
                                  branch->is_mispredicted ? INFO_MISPREDICTED : 0};
    if (lbr->record_count)
        entry.info |= MIN(cycles, INFO_CYCLES) | (is_architectural(core) ? INFO_CYCLES_VALID : 0);
    if (is_architectural(core)) {
        entry.info |= FIELD_PREP(INFO_TYPE, architectural_types[branch->branch_type].code);
        entry.from = sim_get_lbr_rings(core) & BIT(branch->ring) ? entry.from : UINT64_MAX;
    }
    push_entry(lbr, entry);
    lbr->instruction_count = 0;
}

static bool is_type_recorded(const struct sim_core *core, enum sim_branch_type type)
{
    if (is_architectural(core))
        return FIELD_GET(CTL_TYPES, core->lbr.control) & BIT(architectural_types[type].enable_bit);
    return !(FIELD_GET(SELECT_TYPES, core->lbr.filter) & BIT(type - SIM_CONDITIONAL_JUMP));
}

static void record_branch(struct sim_core *core, const struct sim_instruction *branch)
{
    struct sim_lbr *lbr = &core->lbr;
    if (!(sim_get_lbr_rings(core) & BIT(branch->next_ring)) ||
        !is_type_recorded(core, branch->branch_type))
        return;
    bool is_call_stack =
        is_architectural(core) ? lbr->control & CTL_CALL_STACK : lbr->filter & SELECT_CALL_STACK;
    if (is_call_stack && branch->branch_type == SIM_RETURN)
        pop_entry(lbr);
    else if (sim_is_amd(core->cpu))
        push_amd_entry(core, branch);
    else
        push_intel_entry(core, branch);
}

/* The stack is cleared after unobserved instructions, so that it never has a gap. */
void sim_record_instruction(struct sim_core *core, const struct sim_instruction *instruction)
{
    struct sim_lbr *lbr = &core->lbr;
    uint64_t rings = sim_get_lbr_rings(core), retired_count = 0;
    SIM_EACH (ring, rings) {
        retired_count += core->retired[ring] - lbr->observed[ring];
        lbr->observed[ring] = core->retired[ring];
    }
    if (retired_count > 1)
        clear_entries(lbr);
    lbr->instruction_count++;
    if (instruction->is_taken)
        record_branch(core, instruction);
}

void sim_record_interrupt(struct sim_core *core, uint64_t rip, enum sim_ring ring, uint64_t handler)
{
    record_branch(core, &(struct sim_instruction){.rip = rip,
                                                  .next_rip = handler,
                                                  .ring = ring,
                                                  .next_ring = SIM_KERNEL,
                                                  .branch_type = SIM_FAR_BRANCH});
}

/* Intel's older MSRs address the ring buffer directly. The others number the entries by age. */
static uint64_t *find_field(struct sim_core *core, const struct sim_msr *msr)
{
    uint64_t index = msr->argument / FIELD_COUNT;
    bool is_by_age = is_architectural(core) || sim_is_amd(core->cpu);
    struct sim_lbr_entry *entry =
        &core->lbr.entries[is_by_age ? get_slot(&core->lbr, index) : index];
    return (uint64_t *[]){&entry->from, &entry->to, &entry->info}[msr->argument % FIELD_COUNT];
}

static uint64_t read_field(struct sim_core *core, const struct sim_msr *msr)
{
    return *find_field(core, msr);
}

static void write_field(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    *find_field(core, msr) = value;
}

static bool is_within_depth(struct sim_core *core, const struct sim_msr *msr)
{
    return msr->argument / FIELD_COUNT < core->lbr.depth;
}

static void write_depth(struct sim_core *core, const struct sim_msr *, uint64_t value)
{
    core->lbr.depth = value;
    core->lbr.top = 0;
    clear_entries(&core->lbr);
}

static bool is_valid_depth(const struct sim_core *, uint64_t value)
{
    return value == 8 || value == 16 || value == 32;
}

static const struct sim_msr_type entry_field = {
    .read = read_field, .write = write_field, .is_usable = is_within_depth};
static const struct sim_msr_type depth_control = {
    .write = write_depth, .is_valid = is_valid_depth, .is_control = true};

static void add_fields(struct sim_core *core, enum field field, uint32_t first_address,
                       uint64_t writable)
{
    uint32_t stride = sim_is_amd(core->cpu) ? 2 : 1;
    for (uint32_t index = 0; index < core->lbr.depth; index++)
        sim_msr_add(core, first_address + stride * index, &entry_field, 0, writable)->argument =
            index * FIELD_COUNT + field;
}

static void add_amd_msrs(struct sim_core *core)
{
    struct sim_lbr *lbr = &core->lbr;
    lbr->depth = FIELD_GET(LEAF80000022_EBX_LBR_DEPTH, core->cpu->perfmon.ebx);
    sim_msr_bind(core, AMD_DBG_EXTN_CFG, &sim_control, &lbr->control, DBG_EXTN_CFG_LBR_ENABLE);
    sim_msr_bind(core, AMD_LBR_SELECT, &sim_control, &lbr->filter, SELECT_RINGS | SELECT_TYPES);
    add_fields(core, FIELD_FROM, AMD_SAMPLED_BRANCH_FROM0, UINT64_MAX);
    add_fields(core, FIELD_TO, AMD_SAMPLED_BRANCH_FROM0 + 1, UINT64_MAX);
    sim_msr_find(core, IA32_DEBUGCTL)->writable |= DEBUGCTL_FREEZE_LBR_ON_PMI;
    sim_msr_find(core, AMD_GLOBAL_STATUS_CLR)->writable |= STATUS_LBR_FRZ;
}

static void add_intel_msrs(struct sim_core *core)
{
    struct sim_lbr *lbr = &core->lbr;
    bool has_types = is_architectural(core);
    lbr->depth = SIM_MAX_LBR_DEPTH;
    if (has_types) {
        sim_msr_bind(core, IA32_LBR_CTL, &sim_control, &lbr->control,
                     CTL_ENABLE | CTL_RINGS | CTL_CALL_STACK | CTL_TYPES);
        sim_msr_bind(core, IA32_LBR_DEPTH, &depth_control, &lbr->depth, UINT64_MAX);
    } else {
        sim_msr_bind(core, MSR_LBR_SELECT, &sim_control, &lbr->filter,
                     SELECT_RINGS | SELECT_TYPES | SELECT_CALL_STACK);
        sim_msr_bind(core, MSR_LASTBRANCH_TOS, &sim_data, &lbr->top, SIM_MAX_LBR_DEPTH - 1);
    }
    add_fields(core, FIELD_FROM, has_types ? IA32_LBR_0_FROM_IP : MSR_LASTBRANCH_0_FROM_IP,
               UINT64_MAX);
    add_fields(core, FIELD_TO, has_types ? IA32_LBR_0_TO_IP : MSR_LASTBRANCH_0_TO_IP, UINT64_MAX);
    add_fields(core, FIELD_INFO, has_types ? IA32_LBR_0_INFO : MSR_LBR_INFO_0,
               INFO_CYCLES | INFO_TSX | INFO_MISPREDICTED |
                   (has_types ? INFO_TYPE | INFO_CYCLES_VALID : 0));
}

void sim_add_lbr_msrs(struct sim_core *core)
{
    if (sim_has_lbr(core))
        (sim_is_amd(core->cpu) ? add_amd_msrs : add_intel_msrs)(core);
}
