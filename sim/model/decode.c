/* Decodes a counter's control registers into its event source and rate. */
#include "sim/model/events.h"
#include "sim/model/msr.h"

#define AMD_MODES (EVTSEL_AMD_GUEST_ONLY | EVTSEL_AMD_HOST_ONLY)

enum { INTEL_REF = 0x13c, INTEL_SLOTS = 0x1a4, INTEL_INTERRUPTS = 0x1cb };
enum { INTEL_AUXILIARY_LOADS = 0x8203, INTEL_PRECISE_DISTRIBUTION = 0x1c0 };
enum { AMD_SMIS = 0x2b, AMD_INTERRUPTS = 0x2c, AMD_OPEN_MISSES = 0x5f, AMD_MERGE = 0xfff };
#define UNREACHED_THRESHOLD 15
#define UNREACHED_RETIREMENT_RATE 10
#define AMD_REF UINT64_C(0x100000120)

struct count_rule {
    enum sim_source source;
    uint64_t rate;
};

static struct count_rule make_named_rule(const struct sim_core *core, enum sim_source source,
                                         enum sim_named name)
{
    return (struct count_rule){source, core->scenario.named[name]};
}

static struct count_rule make_ordinary_rule(const struct sim_core *core, uint64_t config,
                                            uint64_t extra_value)
{
    struct count_rule rule = make_named_rule(core, SIM_INSTRUCTIONS, SIM_NAMED_OTHERS);
    if (!sim_find_rate(&core->scenario, config, extra_value, &rule.rate) &&
        !core->scenario.has_others)
        rule.rate = sim_get_default_rate(config, extra_value) * SIM_ONE;
    return rule;
}

static struct count_rule decode_amd_event(const struct sim_core *core, uint64_t config)
{
    if (config == AMD_CYCLES)
        return make_named_rule(core, SIM_CYCLES, SIM_NAMED_CYCLES);
    if (config == AMD_REF && sim_has_trait(core->cpu, SIM_REF_EVENT))
        return make_named_rule(core, SIM_OTHER_CLOCK, SIM_NAMED_REF_CYCLES);
    if (sim_get_family(core->cpu) >= 0x17 && (config == AMD_SMIS || config == AMD_INTERRUPTS))
        return (struct count_rule){config == AMD_SMIS ? SIM_SMIS : SIM_INTERRUPTS, SIM_ONE};
    return make_ordinary_rule(core, config, 0);
}

bool sim_is_total_cycles_event(uint64_t select)
{
    return FIELD_GET(EVTSEL_EVENT, select) == INSTRUCTIONS && select & EVTSEL_INV &&
           FIELD_GET(EVTSEL_CMASK, select) >= UNREACHED_RETIREMENT_RATE;
}

static struct count_rule decode_intel_event(struct sim_core *core, uint64_t counter,
                                            uint64_t config)
{
    const struct sim_cpu *cpu = core->cpu;
    if (config == INTEL_CYCLES || (sim_has_pebs(core) && sim_is_total_cycles_event(config)))
        return make_named_rule(core, SIM_CYCLES, SIM_NAMED_CYCLES);
    /* On older cores the programmable event follows a bus or crystal clock instead. */
    if (config == INTEL_REF && (counter == SIM_FIXED(2) || sim_has_trait(cpu, SIM_REF_EVENT)))
        return make_named_rule(core, SIM_OTHER_CLOCK, SIM_NAMED_REF_CYCLES);
    if (config == INTEL_SLOTS && (cpu->counters & BIT(SIM_FIXED(3)) || sim_is_kvm(cpu)))
        return make_named_rule(core, SIM_OTHER_CLOCK, SIM_NAMED_SLOTS);
    if (config == INTEL_INTERRUPTS && sim_get_perfmon_version(cpu) >= 4)
        return (struct count_rule){SIM_INTERRUPTS, SIM_ONE};

    /* `perf mem` gives the auxiliary event a period too. At a default rate it would never end. */
    if (core->sets.auxiliary & (core->sets.precise | core->sets.interrupting) & BIT(counter))
        return (struct count_rule){SIM_INSTRUCTIONS, 0};

    const struct sim_extra *extra = sim_find_extra(cpu->uarch->events, config);
    if (extra && extra->same_as)
        config ^= extra->code ^ extra->same_as;
    uint64_t extra_value = extra ? sim_msr_get_value(core, extra->msr) : 0;
    if (!(core->sets.precise & BIT(counter)) ||
        (config != INTEL_PRECISE_DISTRIBUTION && !sim_is_load_latency_event(core, config)))
        return make_ordinary_rule(core, config, extra_value);
    struct count_rule rule = {SIM_INSTRUCTIONS, SIM_ONE};
    sim_find_rate(&core->scenario, config, extra_value, &rule.rate);
    return rule;
}

/* Returns the event select value that is equivalent to the configuration of the fixed `counter`. */
static uint64_t get_fixed_select(const struct sim_core *core, uint64_t counter)
{
    static const uint16_t equivalents[SIM_COUNTERS - SIM_FIXED(0)] = {
        INSTRUCTIONS, INTEL_CYCLES, INTEL_REF, INTEL_SLOTS, 0x73, 0x19c, 0x2c2};
    uint64_t field = FIELD_GET(FIXED_FIELD(counter), core->fixed_control);
    return equivalents[counter - SIM_FIXED(0)] | EVTSEL_EN | (field & FIXED_OS ? EVTSEL_OS : 0) |
           (field & FIXED_USR ? EVTSEL_USR : 0) | (field & FIXED_ANY ? EVTSEL_ANY : 0) |
           (field & FIXED_PMI ? EVTSEL_INT : 0);
}

static void assign_bit(uint64_t *set, uint64_t counter, bool member)
{
    *set = (*set & ~BIT(counter)) | (uint64_t)member << counter;
}

uint64_t sim_get_event_number(const struct sim_cpu *cpu, uint64_t select)
{
    uint64_t high = sim_is_amd(cpu) ? FIELD_GET(EVTSEL_AMD_EVENT_HIGH, select) : 0;
    return high << 8 | FIELD_GET(EVTSEL_EVENT, select);
}

static void decode_constraints(struct sim_core *core, uint64_t counter, uint64_t select)
{
    uint64_t number = sim_get_event_number(core->cpu, select);
    const struct sim_events *events = core->cpu->uarch->events;
    const struct sim_extra *extra = sim_find_extra(events, select);
    bool is_zen = sim_is_amd(core->cpu) && sim_get_family(core->cpu) >= 0x17;
    struct sim_counter_sets *sets = &core->sets;
    assign_bit(&sets->misplaced, counter,
               !(sim_get_allowed_counters(events, select) & BIT(counter)));
    assign_bit(&sets->taken_alone, counter, extra && extra->taken_alone);
    assign_bit(&sets->merge, counter, is_zen && select & EVTSEL_EN && number == AMD_MERGE);
    /* Under KVM, the host merges a pair of its own, and only for the FLOPs event. */
    bool is_guest = sim_is_kvm(core->cpu);
    bool is_wide = sim_has_trait(core->cpu, SIM_WIDE_MISSES) && number == AMD_OPEN_MISSES;
    assign_bit(&sets->needs_merge, counter,
               is_wide || (is_zen && number == AMD_FLOPS && !is_guest));
    if (is_wide && is_guest)
        sets->misplaced |= BIT(counter);
}

/* With SVM off, an event that has exactly one of HostOnly and GuestOnly never counts. */
static bool is_enabled_in_svm_mode(const struct sim_core *core, uint64_t select)
{
    if ((select & AMD_MODES) == EVTSEL_AMD_HOST_ONLY)
        return core->svm_mode == SIM_SVM_HOST;
    return (select & AMD_MODES) != EVTSEL_AMD_GUEST_ONLY || core->svm_mode == SIM_SVM_GUEST;
}

static void decode_sampling(struct sim_core *core, uint64_t counter, uint64_t select)
{
    struct sim_counter_sets *sets = &core->sets;
    bool is_precise = counter == SIM_IBS_COUNTER ? select & EVTSEL_EN
                                                 : sim_is_pebs_enabled(core, counter) &&
                                                       sim_is_pebs_event(core, counter, select);
    assign_bit(&sets->precise, counter, is_precise);
    assign_bit(&sets->auxiliary, counter,
               (uint16_t)select == INTEL_AUXILIARY_LOADS &&
                   sim_has_trait(core->cpu, SIM_AUXILIARY_LOADS) &&
                   !(sets->misplaced & BIT(counter)));
    if (is_precise || select & EVTSEL_INT)
        core->counters[counter].filter = sim_get_event_filter(core, select);
}

void sim_decode_counter(struct sim_core *core, uint64_t counter)
{
    bool is_fixed = counter >= SIM_FIXED(0), is_amd = sim_is_amd(core->cpu);
    uint64_t select = is_fixed ? get_fixed_select(core, counter) : core->counters[counter].select;
    uint64_t config = select & ~EVTSEL_NOT_CONFIG & ~(is_amd ? AMD_MODES : EVTSEL_ADAPTIVE);
    if (!is_fixed && counter != SIM_IBS_COUNTER)
        decode_constraints(core, counter, select);
    decode_sampling(core, counter, select);

    bool enabled = select & EVTSEL_EN && (!is_amd || is_enabled_in_svm_mode(core, select)) &&
                   !(core->sets.merge & BIT(counter));
    assign_bit(&core->sets.in_ring[SIM_KERNEL], counter, enabled && select & EVTSEL_OS);
    assign_bit(&core->sets.in_ring[SIM_USER], counter, enabled && select & EVTSEL_USR);
    assign_bit(&core->sets.interrupting, counter, select & EVTSEL_INT);

    struct count_rule rule = {SIM_INSTRUCTIONS, SIM_ONE};
    /* No modelled event reaches this threshold, so the inverted event counts every cycle. */
    if (sim_is_kvm(core->cpu) && config & EVTSEL_INV &&
        FIELD_GET(EVTSEL_CMASK, config) == UNREACHED_THRESHOLD)
        rule = make_named_rule(core, SIM_CYCLES, SIM_NAMED_CYCLES);
    else if (config != INSTRUCTIONS)
        rule = is_amd ? decode_amd_event(core, config) : decode_intel_event(core, counter, config);
    core->counters[counter].source = rule.source;
    core->counters[counter].rate = rule.rate;
}

void sim_set_svm_mode(struct sim_core *core, enum sim_svm_mode mode)
{
    sim_sync_counters(core, core->cpu->counters);
    core->svm_mode = mode;
    SIM_EACH (counter, core->cpu->counters)
        if (core->counters[counter].select & EVTSEL_EN)
            sim_decode_counter(core, counter);
}
