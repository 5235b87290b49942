/* AMD's instruction-based sampling of ops. Each instruction is one op. */
#include "sim/model/msr.h"

#define CAPABILITIES GENMASK(9, 0)
#define CAPABILITY_ZEN4 BIT(11)

#define CTL_MAX_COUNT GENMASK(15, 0) /* bits 19:4 of the period */
#define CTL_L3_MISS_ONLY BIT(16)
#define CTL_ENABLE BIT(17)
#define CTL_VALID BIT(18)
#define CTL_COUNT_OPS BIT(19)
#define CTL_MAX_COUNT_HIGH GENMASK(26, 20)
#define CTL_CURRENT_COUNT GENMASK(58, 32)
#define RANDOM_COUNT_BITS GENMASK(6, 0)
#define MIN_PERIOD 0x90

#define DATA_COMPLETION_TO_RETIRE GENMASK(15, 0)
#define DATA_TAG_TO_RETIRE GENMASK(31, 16)
#define DATA_RETURN BIT(34)
#define DATA_TAKEN BIT(35)
#define DATA_MISPREDICTED BIT(36)
#define DATA_BRANCH BIT(37)
#define DATA_RIP_INVALID BIT(38)

enum { SOURCE_ZEN4_LOCAL_CACHE = 1, SOURCE_LOCAL_CACHE = 2, SOURCE_DRAM = 3 };
#define DATA2_REMOTE_NODE BIT(4)
#define DATA2_OWNED_STATE BIT(5)

#define DATA3_LOAD BIT(0)
#define DATA3_STORE BIT(1)
#define DATA3_TLB_MISSES GENMASK(3, 2)
#define DATA3_L1_MISS BIT(7)
#define DATA3_LOCKED BIT(15)
#define DATA3_NO_MAB_ALLOCATED BIT(16)
#define DATA3_LINEAR_VALID BIT(17)
#define DATA3_PHYSICAL_VALID BIT(18)
#define DATA3_L2_MISS BIT(20)
#define DATA3_MISS_LATENCY GENMASK(47, 32)

#define LVT_INDEX_VALID BIT(8)
#define LVT_FIELDS (GENMASK(10, 0) | LVT_MASKED)
#define LVT_MASKED BIT(16)

bool sim_has_ibs(const struct sim_core *core)
{
    return sim_has_trait(core->cpu, SIM_IBS) && !core->options->sampling.no_precise;
}

static bool has_zen4_extensions(const struct sim_core *core)
{
    return core->cpu->perfmon.eax & LEAF80000022_EAX_PERFMON_V2;
}

uint32_t sim_get_ibs_capabilities(const struct sim_core *core)
{
    if (!sim_has_ibs(core))
        return 0;
    return CAPABILITIES | (has_zen4_extensions(core) ? CAPABILITY_ZEN4 : 0);
}

static uint64_t get_period(uint64_t control)
{
    return FIELD_GET(CTL_MAX_COUNT, control) << 4 | (control & CTL_MAX_COUNT_HIGH);
}

/* Loads SIM_IBS_COUNTER so that it overflows when the current count reaches the period. */
static void load_counter(struct sim_core *core)
{
    struct sim_counter *state = &core->counters[SIM_IBS_COUNTER];
    uint64_t control = core->ibs.control, period = get_period(control);
    bool is_running = (control & (CTL_ENABLE | CTL_VALID)) == CTL_ENABLE;
    sim_sync_counters(core, BIT(SIM_IBS_COUNTER));
    state->select = (control & CTL_COUNT_OPS ? INSTRUCTIONS : AMD_CYCLES) |
                    (is_running ? EVTSEL_NOT_CONFIG : 0);
    sim_decode_counter(core, SIM_IBS_COUNTER);
    if (control & CTL_L3_MISS_ONLY)
        state->filter = (struct sim_event_filter){SIM_LOADS, SIM_L3_MISSES, 0};
    /* Linux 6.12 programs what is left of a period, however little. */
    if (is_running && period < MIN_PERIOD && !core->options->os)
        sim_audit_sampling(core, SIM_IBS_PERIOD_RESERVED, period);
    uint64_t count = FIELD_GET(CTL_CURRENT_COUNT, control);
    state->value = BIT(core->width) - (count < period ? period - count : 1);
    sim_reset_trigger(core, SIM_IBS_COUNTER);
}

static uint64_t read_control(struct sim_core *core, const struct sim_msr *msr)
{
    uint64_t control = *msr->storage, period = get_period(control);
    if (!(core->sets.precise & BIT(SIM_IBS_COUNTER)))
        return control;
    uint64_t remaining = BIT(core->width) - sim_read_counter(core, SIM_IBS_COUNTER);
    return (control & ~CTL_CURRENT_COUNT) |
           FIELD_PREP(CTL_CURRENT_COUNT, period - MIN(remaining, period));
}

static void write_control(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    *msr->storage = value;
    load_counter(core);
}

static uint64_t read_lvt_index(struct sim_core *core, const struct sim_msr *msr)
{
    core->ibs.was_lvt_index_read = true;
    return *msr->storage;
}

static bool is_x2apic_mode(struct sim_core *core, const struct sim_msr *)
{
    return core->options->x2apic;
}

static const struct sim_msr_type op_control = {
    .read = read_control, .write = write_control, .is_control = true};
static const struct sim_msr_type lvt_index = {.read = read_lvt_index};
static const struct sim_msr_type extended_lvt = {
    .write = sim_msr_store, .is_usable = is_x2apic_mode, .is_control = true};
static const struct sim_msr_type extended_features = {.is_usable = is_x2apic_mode};

static void add_apic_msrs(struct sim_core *core)
{
    sim_msr_add(core, AMD_X2APIC_FEATURES, &extended_features, SIM_EXTENDED_LVT_COUNT << 16, 0);
    for (uint32_t i = 0; i < SIM_EXTENDED_LVT_COUNT; i++) {
        core->ibs.extended_lvts[i] = LVT_MASKED;
        sim_msr_bind(core, AMD_X2APIC_EXTENDED_LVT0 + i, &extended_lvt, &core->ibs.extended_lvts[i],
                     LVT_FIELDS);
    }
}

/* The fetch registers exist, but fetches are never sampled. */
void sim_add_ibs_msrs(struct sim_core *core)
{
    if (!sim_has_ibs(core))
        return;
    struct sim_ibs *ibs = &core->ibs;
    uint64_t *results[] = {&ibs->rip,   &ibs->data,           &ibs->data2,
                           &ibs->data3, &ibs->linear_address, &ibs->physical_address};
    uint64_t writable = GENMASK(26, 0) | CTL_CURRENT_COUNT;
    sim_msr_bind(core, AMD_IBS_OP_CTL, &op_control, &ibs->control,
                 writable & ~(has_zen4_extensions(core) ? 0 : CTL_L3_MISS_ONLY));
    for (uint32_t i = 0; i < ARRAY_SIZE(results); i++)
        sim_msr_bind(core, AMD_IBS_OP_RIP + i, &sim_data, results[i], UINT64_MAX);
    sim_msr_bind(core, AMD_IBS_BRANCH_TARGET, &sim_data, &ibs->branch_target, UINT64_MAX);
    sim_msr_add(core, AMD_IBS_CTL, &lvt_index, LVT_INDEX_VALID | SIM_IBS_LVT_INDEX, 0);
    sim_msr_add(core, AMD_IBS_FETCH_CTL, &sim_control, 0, GENMASK(61, 0));
    sim_msr_add(core, AMD_IBS_FETCH_CTL + 1, &sim_data, 0, UINT64_MAX);
    sim_msr_add(core, AMD_IBS_FETCH_CTL + 2, &sim_data, 0, UINT64_MAX);
    sim_msr_add(core, AMD_IBS_FETCH_EXTENDED_CTL, &sim_read_only, 0, 0);
    add_apic_msrs(core);
}

static uint64_t encode_source(const struct sim_core *core, enum sim_data_source source)
{
    if (source == SIM_L3)
        return DATA2_OWNED_STATE |
               (has_zen4_extensions(core) ? SOURCE_ZEN4_LOCAL_CACHE : SOURCE_LOCAL_CACHE);
    if (source == SIM_REMOTE_DRAM)
        return SOURCE_DRAM | DATA2_REMOTE_NODE;
    return source == SIM_DRAM ? SOURCE_DRAM : 0;
}

static uint64_t encode_misses(enum sim_data_source source)
{
    return (source != SIM_L1 ? DATA3_L1_MISS : 0) |
           (source != SIM_L1 && source != SIM_L2 ? DATA3_L2_MISS : 0) |
           (source == SIM_FILL_BUFFER ? DATA3_NO_MAB_ALLOCATED : 0) |
           (SIM_L3_MISSES & BIT(source) ? DATA3_TLB_MISSES : 0);
}

/* Returns the cache latency. The source and the miss latency are valid only for loads. */
static uint64_t describe_access(struct sim_core *core, const struct sim_instruction *instruction)
{
    struct sim_ibs *ibs = &core->ibs;
    bool is_load = instruction->is_load;
    ibs->linear_address = is_load ? instruction->load_address : instruction->store_address;
    struct sim_access access = sim_plant_access(core, ibs->linear_address);
    struct sim_mapping mapping = core->host->translate(core, ibs->linear_address);
    ibs->physical_address = mapping.physical;
    ibs->data3 = (is_load ? DATA3_LOAD : 0) | (instruction->is_store ? DATA3_STORE : 0) |
                 (instruction->is_locked ? DATA3_LOCKED : 0) | DATA3_LINEAR_VALID |
                 (mapping.is_present ? DATA3_PHYSICAL_VALID : 0) | encode_misses(access.source);
    if (!is_load)
        return 0;
    ibs->data2 = encode_source(core, access.source);
    ibs->data3 |= access.source == SIM_L1 ? 0 : FIELD_PREP(DATA3_MISS_LATENCY, access.latency);
    return access.latency;
}

static uint64_t describe_branch(const struct sim_instruction *instruction)
{
    return (instruction->branch_type ? DATA_BRANCH : 0) | (instruction->is_taken ? DATA_TAKEN : 0) |
           (instruction->branch_type == SIM_RETURN ? DATA_RETURN : 0) |
           (instruction->is_mispredicted ? DATA_MISPREDICTED : 0);
}

/* A register that is not valid for `instruction` keeps the value of an earlier sample. */
void sim_take_ibs_sample(struct sim_core *core, const struct sim_instruction *instruction)
{
    struct sim_ibs *ibs = &core->ibs;
    ibs->data2 = ibs->data3 = 0;
    uint64_t latency =
        instruction->is_load || instruction->is_store ? describe_access(core, instruction) : 0;
    ibs->rip = instruction->rip;
    ibs->data = describe_branch(instruction) | FIELD_PREP(DATA_COMPLETION_TO_RETIRE, 1) |
                FIELD_PREP(DATA_TAG_TO_RETIRE, latency + SIM_PIPELINE_LATENCY);
    if (instruction->is_taken)
        ibs->branch_target = instruction->next_rip;
    uint64_t interval = core->options->sampling.invalid_rip_interval;
    if (interval && ++ibs->sample_count % interval == 0) {
        ibs->data |= DATA_RIP_INVALID;
        ibs->rip ^= 1 + sim_next_random(core) % UINT8_MAX;
    }
    ibs->control = (ibs->control & ~CTL_CURRENT_COUNT) | CTL_VALID |
                   FIELD_PREP(CTL_CURRENT_COUNT, sim_next_random(core) & RANDOM_COUNT_BITS);
    load_counter(core);
}
