/* Encodes PMUv3 events, which consist of an event number and an exception level filter. */
#include "pmu/aarch64/pmuv3.h"

/* PMCEID0 and PMCEID1 cover the 64 events from 0, and the 64 from this number. */
#define EXTENDED_EVENTS 0x4000
#define LISTED_EVENTS GENMASK(5, 0)

#define SUPPORTED_TERMS (CODE_TERMS | RING_TERMS | BIT(TERM_COUNTER) | BIT(TERM_ALONE))

static bool can_be_listed(uint64_t code)
{
    return !(code & ~(EXTENDED_EVENTS | LISTED_EVENTS));
}

bool pmuv3_is_listed(const struct pmu *pmu, uint64_t code)
{
    return can_be_listed(code) &&
           pmu->pmceid[code / 32 % 2] & BIT(code % 32 + (code & EXTENDED_EVENTS ? 32 : 0));
}

/* The second code of a row is a less exact fallback, for cores that lack the first. */
static bool get_portable(const struct pmu *pmu, enum portable_event portable,
                         struct catalog_event *entry)
{
    static const uint16_t codes[PORTABLE_COUNT][2] = {
        [PORTABLE_CYCLES] = {CPU_CYCLES},
        [PORTABLE_INSTRUCTIONS] = {INST_RETIRED},
        [PORTABLE_REF_CYCLES] = {CNT_CYCLES},
        [PORTABLE_BRANCHES] = {BR_RETIRED, PC_WRITE_RETIRED},
        [PORTABLE_BRANCH_MISSES] = {BR_MIS_PRED_RETIRED, BR_MIS_PRED},
        [PORTABLE_CACHE_REFERENCES] = {L1D_CACHE},
        [PORTABLE_CACHE_MISSES] = {L1D_CACHE_REFILL},
        [PORTABLE_BUS_CYCLES] = {BUS_CYCLES},
    };
    const uint16_t *choices = codes[portable];
    bool use_second =
        choices[1] && !pmuv3_is_listed(pmu, choices[0]) && pmuv3_is_listed(pmu, choices[1]);
    entry->fields.code = choices[use_second];
    return entry->fields.code != 0;
}

/* A counter accepts any event number, and stays at zero if the core lacks the event. */
static bool check_code(const struct pmu *pmu, uint64_t code, bool is_named, struct event *event)
{
    unsigned bits = pmu->minor_version > 0 ? 16 : 10;
    if (code == CHAIN)
        return event_reject(event, "event 0x1e only joins two counters");
    /* QEMU lists some stall events that it never counts. */
    if (pmu->cpu.is_emulated && code != SW_INCR && code != INST_RETIRED && code != CPU_CYCLES)
        return event_reject(event, "QEMU counts only instructions, cycles and SW_INCR");
    if (pmu->cpu.is_emulated && code == INST_RETIRED && !pmuv3_is_listed(pmu, code))
        return event_reject(event, "QEMU counts instructions only with -icount shift=N");
    if (can_be_listed(code) && !pmuv3_is_listed(pmu, code) && code != CPU_CYCLES)
        return event_reject(event, "this %s lacks event 0x%lx: PMCEID does not list it",
                            CORE_NOUN(pmu), code);
    if (code >> bits)
        return event_reject(event, "event numbers have %u bits on this core", bits);
    if (is_named && !can_be_listed(code) && pmu->traits & TRAIT_COMMON_NAMES)
        return event_reject(event, "not listed for this core; if its manual has it, use r%lx",
                            code);
    return true;
}

static bool encode_event(const struct pmu *pmu, const struct event_spec *spec,
                         const struct catalog_event *entry, struct event *event)
{
    uint64_t unsupported = spec->given_terms & ~SUPPORTED_TERMS;
    if (unsupported)
        return event_reject(event, "this PMU has no '%s' field",
                            event_term_get_name(get_lowest_bit(unsupported)));
    enum event_term term = event_spec_has(spec, TERM_EVENT) ? TERM_EVENT : TERM_CONFIG;
    uint64_t code = entry ? entry->fields.code : spec->terms[term];
    if (!check_code(pmu, code, entry != nullptr, event))
        return false;

    bool user = event_spec_has_ring(spec, TERM_USER);
    bool kernel = event_spec_has_ring(spec, TERM_KERNEL);
    event->encodings[0].select =
        code | (user ? 0 : PMEVTYPER_U) | (kernel ? PMEVTYPER_NSH : PMEVTYPER_P);
    event->encoding_count = 1;
    event->counters = code != CPU_CYCLES || pmuv3_is_listed(pmu, code) ? PMU_PROGRAMMABLE : 0;
    if (code == CPU_CYCLES)
        event->counters |= BIT(CYCLE_COUNTER);
    return user || kernel || event_reject(event, "the u and k modifiers exclude every ring");
}

const struct pmu_driver pmuv3_driver = {"arm", get_portable, encode_event};

/*
 * KVM removes a filtered common event from PMCEID, so check_code() has rejected it already. An
 * event counter gets INST_RETIRED if possible: unlike CPU_CYCLES, that cannot use the host's cycle
 * counter.
 */
bool pmu_make_sentinel(const struct pmu *pmu, struct event *event)
{
    bool is_cycle_counter = event->counter == CYCLE_COUNTER;
    uint64_t code =
        !is_cycle_counter && pmuv3_is_listed(pmu, INST_RETIRED) ? INST_RETIRED : CPU_CYCLES;
    event->encodings[0].select = code | PMEVTYPER_NSH;
    return is_cycle_counter || pmuv3_is_listed(pmu, code);
}

struct perf_encoding pmu_encode_for_perf(const struct event *event)
{
    uint64_t select = event->encodings[0].select;
    return (struct perf_encoding){.config = FIELD_GET(PMEVTYPER_EVTCOUNT, select),
                                  .counts_user = !(select & PMEVTYPER_U)};
}

const struct event_name *register_get_name(size_t)
{
    return nullptr;
}

void register_resolve_event(const struct pmu *, const struct event_spec *, size_t,
                            struct event *event)
{
    event_reject(event, "only x86 has MSRs");
}
