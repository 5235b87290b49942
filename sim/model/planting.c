/* What samples report that an emulator does not have: data sources, latencies and mispredictions.
 */
#include "lib/libc.h"
#include "lib/parse.h"
#include "sim/model/msr.h"

#define SOURCE_ADDRESS_BITS GENMASK(7, 6)
#define MISPREDICTED_ADDRESS_BIT BIT(6)
#define MAX_LATENCY 60000

#define L1_MISSES GENMASK(SIM_REMOTE_DRAM, SIM_FILL_BUFFER)
#define L2_MISSES GENMASK(SIM_REMOTE_DRAM, SIM_L3)

/* Parses VALUE/MASK: into `rule`, and advances `cursor` past it. */
static bool scan_address_match(const char **cursor, struct sim_planting_rule *rule)
{
    return scan_unsigned(cursor, &rule->value) && *(*cursor)++ == '/' &&
           scan_unsigned(cursor, &rule->mask) && *(*cursor)++ == ':' &&
           !(rule->value & ~rule->mask);
}

static bool scan_source(const char **cursor, enum sim_data_source *source)
{
    static const char *const names[] = {"l1:", "lfb:", "l2:", "l3:", "dram:", "remote:"};
    for (*source = 0; *source < ARRAY_SIZE(names); ++*source) {
        size_t length = strlen(names[*source]);
        if (strncasecmp(*cursor, names[*source], length) == 0) {
            *cursor += length;
            return true;
        }
    }
    return false;
}

static bool add_rule(struct sim_planting_rules *rules, const struct sim_planting_rule *rule)
{
    if (rules->count == ARRAY_SIZE(rules->rules))
        return false;
    rules->rules[rules->count++] = *rule;
    return true;
}

bool sim_parse_load_rule(struct sim_planting_rules *rules, const char *text)
{
    struct sim_planting_rule rule = {};
    return scan_address_match(&text, &rule) && scan_source(&text, &rule.access.source) &&
           parse_unsigned(text, &rule.access.latency) && rule.access.latency <= MAX_LATENCY &&
           add_rule(rules, &rule);
}

bool sim_parse_misprediction_rule(struct sim_planting_rules *rules, const char *text)
{
    struct sim_planting_rule rule = {};
    return scan_address_match(&text, &rule) && parse_unsigned(text, &rule.percent) &&
           rule.percent <= 100 && add_rule(rules, &rule);
}

static const struct sim_planting_rule *find_rule(const struct sim_planting_rules *rules,
                                                 uint64_t address)
{
    for (size_t i = 0; i < rules->count; i++)
        if ((address & rules->rules[i].mask) == rules->rules[i].value)
            return &rules->rules[i];
    return nullptr;
}

struct sim_access sim_plant_access(const struct sim_core *core, uint64_t address)
{
    static const struct sim_access defaults[] = {
        {SIM_L1, 5}, {SIM_L2, 14}, {SIM_L3, 50}, {SIM_DRAM, 200}};
    const struct sim_planting_rule *rule = find_rule(&core->options->sampling.loads, address);
    return rule ? rule->access : defaults[FIELD_GET(SOURCE_ADDRESS_BITS, address)];
}

bool sim_plant_misprediction(struct sim_core *core, const struct sim_instruction *instruction)
{
    enum sim_branch_type type = instruction->branch_type;
    if (type != SIM_CONDITIONAL_JUMP && type != SIM_INDIRECT_JUMP && type != SIM_INDIRECT_CALL)
        return false;
    const struct sim_planting_rule *rule =
        find_rule(&core->options->sampling.mispredictions, instruction->rip);
    return rule ? sim_next_random(core) % 100 < rule->percent
                : instruction->rip & MISPREDICTED_ADDRESS_BIT;
}

/* `code` and `mask` are `umask << 8 | event`, with AMD's high event bits. */
struct classified_event {
    uint64_t code, mask;
    enum sim_event_class event_class;
    uint64_t sources;
};

#define EXACT (EVTSEL_EVENT | EVTSEL_UMASK)
#define AMD_EVENT (EVTSEL_EVENT | EVTSEL_AMD_EVENT_HIGH)

/* The first match applies. Each list ends with a zeroed row. */
static const struct classified_event intel_events[] = {
    {0x81d0, EXACT, SIM_LOADS, SIM_ALL_SOURCES},
    {0x11d0, EXACT, SIM_LOADS, SIM_L3_MISSES},
    {0x01d1, EXACT, SIM_LOADS, BIT(SIM_L1)},
    {0x02d1, EXACT, SIM_LOADS, BIT(SIM_L2)},
    {0x04d1, EXACT, SIM_LOADS, BIT(SIM_L3)},
    {0x08d1, EXACT, SIM_LOADS, L1_MISSES},
    {0x10d1, EXACT, SIM_LOADS, L2_MISSES},
    {0x20d1, EXACT, SIM_LOADS, SIM_L3_MISSES},
    {0x40d1, EXACT, SIM_LOADS, BIT(SIM_FILL_BUFFER)},
    {0x82d0, EXACT, SIM_STORES, 0},
    {0x02cd, EXACT, SIM_STORES, 0},
    {0x20c4, EXACT, SIM_TAKEN_BRANCHES, 0},
    {0xc0c4, EXACT, SIM_TAKEN_BRANCHES, 0}, /* the same on Atom cores */
    {0x00c4, EVTSEL_EVENT, SIM_BRANCHES, 0},
    {0x20c5, EXACT, SIM_TAKEN_MISPREDICTIONS, 0},
    {0x00c5, EVTSEL_EVENT, SIM_MISPREDICTIONS, 0},
    {},
};

static const struct classified_event amd_events[] = {
    {0xc2, AMD_EVENT, SIM_BRANCHES, 0},
    {0xc3, AMD_EVENT, SIM_MISPREDICTIONS, 0},
    {0xc4, AMD_EVENT, SIM_TAKEN_BRANCHES, 0},
    {0xc5, AMD_EVENT, SIM_TAKEN_MISPREDICTIONS, 0},
    {},
};

struct sim_event_filter sim_get_event_filter(struct sim_core *core, uint64_t select)
{
    if (sim_is_load_latency_event(core, select))
        return (struct sim_event_filter){SIM_LOADS, SIM_ALL_SOURCES,
                                         sim_msr_get_value(core, MSR_PEBS_LD_LAT) + 1};
    for (const struct classified_event *event = sim_is_amd(core->cpu) ? amd_events : intel_events;
         event->mask; event++)
        if ((select & event->mask) == event->code)
            return (struct sim_event_filter){event->event_class, event->sources, 0};
    return (struct sim_event_filter){core->options->sampling.eventing, SIM_ALL_SOURCES, 0};
}

static bool is_eligible_load(const struct sim_core *core, const struct sim_event_filter *filter,
                             uint64_t address)
{
    struct sim_access access = sim_plant_access(core, address);
    return filter->sources & BIT(access.source) && access.latency >= filter->min_latency;
}

bool sim_is_eligible(const struct sim_core *core, const struct sim_event_filter *filter,
                     const struct sim_instruction *instruction)
{
    switch (filter->event_class) {
    case SIM_LOADS:
        return instruction->is_load && is_eligible_load(core, filter, instruction->load_address);
    case SIM_STORES:
        return instruction->is_store;
    case SIM_BRANCHES:
        return instruction->branch_type != SIM_NO_BRANCH;
    case SIM_TAKEN_BRANCHES:
        return instruction->is_taken;
    case SIM_MISPREDICTIONS:
        return instruction->is_mispredicted;
    case SIM_TAKEN_MISPREDICTIONS:
        return instruction->is_mispredicted && instruction->is_taken;
    default:
        return true;
    }
}
