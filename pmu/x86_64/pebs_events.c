/* What PEBS can sample on each family of cores, and how the family encodes a load. */
#include "pmu/x86_64/precise_drivers.h"

#define EVTSEL_ADAPTIVE_RECORD BIT(34)
#define EVTSEL_FILTERS (EVTSEL_EDGE | EVTSEL_ANY | EVTSEL_INV | EVTSEL_CMASK | EVTSEL_TSX)

/* Each is a unit mask and an event number. */
enum {
    CORE_CYCLES = 0x003c,
    INST_RETIRED_ANY = 0x00c0,
    INST_RETIRED_PREC_DIST = 0x01c0,
    BR_INST_RETIRED_ALL = 0x00c4,
    BR_MISP_RETIRED_ALL = 0x00c5,
    BR_INST_RETIRED_NOT_TAKEN = 0x10c4,
    HLE_RETIRED_ABORTED = 0x04c8,
    RTM_RETIRED_ABORTED = 0x04c9,
    ALL_BRANCHES_PEBS = 0x0400, /* Skylake's unit mask for both branch events */
};

static const uint8_t core_sources[16] = {
    DATA_UNKNOWN,      DATA_L1,           DATA_FILL_BUFFER, DATA_L2,
    DATA_L3,           DATA_L3,           DATA_L3,          DATA_PEER_CACHE,
    DATA_OTHER_MEMORY, DATA_OTHER_MEMORY, DATA_DRAM,        DATA_REMOTE_DRAM,
    DATA_REMOTE_CACHE, DATA_REMOTE_CACHE, DATA_IO,          DATA_UNCACHED,
};

static const uint8_t gracemont_sources[16] = {
    DATA_UNKNOWN,    DATA_L1,           DATA_FILL_BUFFER, DATA_L2,
    DATA_L3,         DATA_L3,           DATA_PEER_CACHE,  DATA_PEER_CACHE,
    DATA_PEER_CACHE, DATA_REMOTE_CACHE, DATA_DRAM,        DATA_REMOTE_DRAM,
    DATA_DRAM,       DATA_REMOTE_DRAM,  DATA_IO,          DATA_UNCACHED,
};

/* Loads are sampled if they are slower than the threshold. Its minimum, 3, admits them all. */
#define LOAD_LATENCY "r01cd:ldlat=3"
#define CACHE_LATENCY GENMASK(47, 32)

// clang-format off
static const struct pebs_core
    skylake = {false, LOAD_LATENCY, nullptr, GENMASK(31, 0), BIT(4), core_sources, BIT(1)},
    ice_lake = {true, LOAD_LATENCY, nullptr, GENMASK(31, 0), BIT(4), core_sources, GENMASK(7, 0)},
    golden_cove = {true, LOAD_LATENCY, "r8203", CACHE_LATENCY, BIT(4), core_sources, GENMASK(7, 1)},
    redwood_cove = {true, LOAD_LATENCY, nullptr, CACHE_LATENCY, BIT(4), core_sources, GENMASK(7, 1)},
    gracemont = {true, "r05d0:ldlat=3", nullptr, CACHE_LATENCY, BIT(5), gracemont_sources,
                 GENMASK(5, 0)};
// clang-format on

const struct pebs_core *pebs_find_core(const struct pmu *pmu)
{
    const struct cpu_info *cpu = &pmu->cpu;
    enum microarchitecture uarch = intel_get_uarch(pmu);
    bool is_alder_lake = INTEL_MODEL_IN(cpu, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xbe);
    if (uarch == UARCH_SKYLAKE)
        return &skylake;
    if (intel_is_ice_lake(cpu))
        return &ice_lake;
    if (uarch == UARCH_GOLDEN_COVE)
        return is_alder_lake || INTEL_MODEL_IN(cpu, 0x8f, 0xcf) ? &golden_cove : &redwood_cove;
    return uarch == UARCH_GRACEMONT && is_alder_lake ? &gracemont : nullptr;
}

/* Any core with adaptive PEBS writes a record for any event, but only these belong to its IP. */
static bool is_precise_code(const struct pebs_core *core, uint64_t code)
{
    uint64_t number = code & EVTSEL_EVENT;
    if (core == &skylake && code == BR_INST_RETIRED_NOT_TAKEN)
        return false;
    if (core == &gracemont && number == 0xc2)
        return true;
    return number == 0xc0 || (number >= 0xc4 && number <= 0xc6) || number == 0xcd ||
           (number >= 0xd0 && number <= 0xd4) || code == HLE_RETIRED_ABORTED ||
           code == RTM_RETIRED_ABORTED;
}

/* Returns Skylake's precise equivalent of the event `code`. */
static uint64_t translate_for_skylake(uint64_t code)
{
    /* Fewer than 16 instructions retire in every cycle. */
    if (code == CORE_CYCLES)
        return INST_RETIRED_PREC_DIST | EVTSEL_INV | FIELD_PREP(EVTSEL_CMASK, 16);
    if (code == INST_RETIRED_ANY)
        return INST_RETIRED_PREC_DIST;
    if (code == BR_INST_RETIRED_ALL || code == BR_MISP_RETIRED_ALL)
        return code | ALL_BRANCHES_PEBS;
    return code;
}

/* Returns those of the counters of `event` that can write records for its encoding. */
static uint64_t get_pebs_counters(const struct precise_session *session, const struct event *event)
{
    uint64_t code = event->encodings[0].select & EVTSEL_CODE, number = code & EVTSEL_EVENT;
    if (!session->core->is_adaptive)
        return code == INST_RETIRED_PREC_DIST ? session->core->retired_counters
                                              : event->counters & GENMASK(3, 0);
    /* Only this counter distributes its samples evenly over instructions that retire together. */
    if (event->counters & session->pmu->state.owned & session->pmu->usable &
        FIXED_COUNTER(FIXED_INSTRUCTIONS))
        return FIXED_COUNTER(FIXED_INSTRUCTIONS);
    return event->counters & (number == 0xc0 ? session->core->retired_counters : PMU_PROGRAMMABLE);
}

static bool adapt_user_event(struct precise_session *session)
{
    uint64_t *select = &session->events[0].encodings[0].select, code = *select & EVTSEL_CODE;
    if (*select & EVTSEL_FILTERS)
        return precise_reject(session, "PEBS cannot sample an event with cmask, inv, edge, any or "
                                       "a TSX filter");
    if (code != CORE_CYCLES && !is_precise_code(session->core, code))
        return precise_reject(session, "PEBS is precise only for cycles and for events of retired "
                                       "instructions: remove --precise");
    if (!session->core->is_adaptive)
        *select = (*select & ~EVTSEL_CODE) | translate_for_skylake(code);
    return true;
}

static void resolve_load_events(struct precise_session *session)
{
    const struct pebs_core *core = session->core;
    struct event *event = &session->events[0];
    session->method.period_event = "tagged loads";
    pmu_resolve_event(session->pmu, core->load_event, event);
    event->encodings[0].select |= core->is_adaptive ? EVTSEL_ADAPTIVE_RECORD : 0;
    if (!core->helper_event)
        return;
    event->alone = false;
    pmu_resolve_event(session->pmu, core->helper_event, &session->events[session->event_count++]);
}

bool pebs_choose_events(struct precise_session *session)
{
    session->event_count = 1;
    if (session->kind == PRECISE_LOADS)
        resolve_load_events(session);
    else if (!adapt_user_event(session))
        return false;
    session->events[0].counters = get_pebs_counters(session, &session->events[0]);
    if (!(session->events[0].counters & session->pmu->usable))
        return precise_reject(session, "no counter that supports PEBS for the event is free");
    return precise_assign_counters(session);
}
