/* Encodes Intel events: the event select value, the extra MSR and the allowed counters. */
#include "pmu/x86_64/intel.h"

#define NO_FIXED (-1)

/* The architectural events, in the order of their bits in CPUID and in `pmu.traits`. */
static const struct architectural_event {
    uint16_t code; /* unit mask and event */
    int fixed;     /* the equivalent fixed counter */
    enum portable_event portable;
} architectural_events[] = {
    {0x003c, FIXED_CYCLES, PORTABLE_CYCLES},
    {0x00c0, FIXED_INSTRUCTIONS, PORTABLE_INSTRUCTIONS},
    {0x013c, NO_FIXED, PORTABLE_BUS_CYCLES}, /* on most models, not the rate of fixed counter 2 */
    {0x4f2e, NO_FIXED, PORTABLE_CACHE_REFERENCES},
    {0x412e, NO_FIXED, PORTABLE_CACHE_MISSES},
    {0x00c4, NO_FIXED, PORTABLE_BRANCHES},
    {0x00c5, NO_FIXED, PORTABLE_BRANCH_MISSES},
    {0x01a4, FIXED_SLOTS, PORTABLE_SLOTS},
    {0x02a4, NO_FIXED, PORTABLE_COUNT},
    {0x0073, 4, PORTABLE_COUNT},
    {0x019c, 5, PORTABLE_COUNT},
    {0x02c2, 6, PORTABLE_COUNT},
};

static bool get_portable(const struct pmu *pmu, enum portable_event portable,
                         struct catalog_event *entry)
{
    struct packed_event *fields = &entry->fields;
    if (portable >= PORTABLE_FIRST_TOPDOWN && portable <= PORTABLE_LAST_TOPDOWN) {
        if (!intel_has_perf_metric(pmu, portable - PORTABLE_FIRST_TOPDOWN))
            return false;
        portable = PORTABLE_SLOTS;
    }
    if (portable == PORTABLE_REF_CYCLES)
        fields->fixed = FIXED_REF_CYCLES + 1;
    for (size_t i = 0; i < ARRAY_SIZE(architectural_events); i++) {
        const struct architectural_event *event = &architectural_events[i];
        if (event->portable != portable)
            continue;
        fields->fixed = (uint8_t)(event->fixed + 1);
        fields->code = event->code & 0xff;
        fields->umask = event->code >> 8;
        fields->counters = fields->counters_without_smt = UINT16_MAX;
        if (pmu->traits & BIT(i))
            return true;
    }
    return fields->fixed && (pmu->present & FIXED_COUNTER(fields->fixed - 1));
}

/*
 * Encodes the event of fixed counter `number`, and allows programmable counters if they have it
 * too.
 */
static bool encode_fixed(const struct pmu *pmu, uint64_t number, uint64_t select,
                         struct event *event)
{
    if (number >= MAX_FIXED)
        return event_reject(event, "event 0 with this unit mask names no fixed counter");
    /* Many cores add their clock ratio to it at each tick of a 24 to 100 MHz clock. */
    enum { MAX_CLOCK_RATIO = 160 };
    if (number == FIXED_REF_CYCLES)
        event->granularity = MAX_CLOCK_RATIO;
    uint64_t code = FIELD_PREP(EVTSEL_UMASK, number + 1);
    bool is_implied = number >= FIXED_SLOTS && (pmu->present & FIXED_COUNTER(number));
    for (size_t i = 0; i < ARRAY_SIZE(architectural_events); i++) {
        if (architectural_events[i].fixed == (int)number &&
            (is_implied || (pmu->traits & BIT(i)))) {
            code = architectural_events[i].code;
            event->counters = PMU_PROGRAMMABLE;
        }
    }
    /* A fixed counter has controls only for the rings and AnyThread. */
    if (!(select & ~(EVTSEL_CODE | EVTSEL_RINGS | EVTSEL_ANY)))
        event->counters |= FIXED_COUNTER(number);
    event->encodings[0].select = (select & ~EVTSEL_CODE) | code;
    return event->counters ||
           event_reject(event, "only a fixed counter has this event: remove cmask, edge and inv");
}

static uint64_t get_choice_code(const struct catalog_choice *choice)
{
    return FIELD_PREP(EVTSEL_EVENT, choice->code) | FIELD_PREP(EVTSEL_UMASK, choice->umask);
}

/* Returns the term of `spec` that gives an extra MSR's value, or TERM_COUNT. */
static enum event_term get_extra_term(const struct event_spec *spec)
{
    uint64_t given = spec->given_terms & EXTRA_TERMS;
    return given ? get_lowest_bit(given) : TERM_COUNT;
}

/* Returns the extra MSR for `term` and a `select` that the catalog lacks, or 0 if there is none. */
static uint32_t guess_extra_msr(const struct pmu *pmu, enum event_term term, uint64_t select)
{
    uint64_t code = select & EVTSEL_CODE;
    uint64_t umask = FIELD_GET(EVTSEL_UMASK, select);
    if (term == TERM_LDLAT || term == TERM_FRONTEND)
        return term == TERM_LDLAT ? MSR_PEBS_LD_LAT : MSR_PEBS_FRONTEND;
    if (term == TERM_SNOOP && code == 0x0127)
        return MSR_SNOOP_RSP_0;
    if (term == TERM_SNOOP)
        return code == 0x0227 ? MSR_SNOOP_RSP_1 : 0;
    /* In later families than 6, one bit of the unit mask selects one of four MSRs. */
    if (pmu->cpu.family > 15)
        return count_set_bits(umask) == 1 && umask <= 8 ? MSR_OMR_0 + get_lowest_bit(umask) : 0;
    if (code == 0x01b7 || code == 0x012a)
        return MSR_OFFCORE_RSP_0;
    return code == 0x01bb || code == 0x012b || code == 0x02b7 ? MSR_OFFCORE_RSP_1 : 0;
}

/*
 * Returns the extra MSR that `select` depends on, or 0, for a code that the catalog lacks. Without
 * a value from the user, such a code would count according to that MSR's stale contents.
 */
static uint32_t find_implied_msr(const struct pmu *pmu, uint64_t select)
{
    uint64_t code = select & EVTSEL_CODE, number = select & EVTSEL_EVENT;
    enum microarchitecture uarch = intel_get_uarch(pmu);
    if (code == 0x01b7 || code == 0x01bb || code == 0x02b7 ||
        (pmu->version >= 5 && (code == 0x012a || code == 0x012b)))
        return MSR_OFFCORE_RSP_0;
    if (uarch == UARCH_GRACEMONT)
        return code == 0x05d0 ? MSR_PEBS_LD_LAT : 0;
    if (uarch == UARCH_SILVERMONT || uarch == UARCH_KNIGHTS)
        return 0;
    if (code == (uarch == UARCH_NEHALEM ? 0x100b : 0x01cd))
        return MSR_PEBS_LD_LAT;
    /* FRONTEND_RETIRED, and from Golden Cove also UNKNOWN_BRANCH_CYCLES and UOPS_RETIRED.MS. */
    bool is_cove = uarch == UARCH_GOLDEN_COVE || uarch == UARCH_LION_COVE;
    bool uses_frontend = (number == 0xc6 && (uarch >= UARCH_SKYLAKE || uarch == UARCH_OTHER)) ||
                         (is_cove && (code == 0x40ad || code == 0x04c2));
    return uses_frontend ? MSR_PEBS_FRONTEND : 0;
}

/* Returns true if `term` can give the value of `extra_msr`, which may be 0 for none. */
static bool is_term_for_msr(enum event_term term, uint32_t extra_msr)
{
    return extra_msr && (term == TERM_CONFIG1 || event_term_from_msr(extra_msr) == term);
}

static bool reject_missing_value(uint32_t extra_msr, struct event *event)
{
    return event_reject(event, "the event needs a value for its extra MSR: add %s=VALUE",
                        event_term_get_name(event_term_from_msr(extra_msr)));
}

/* The constraints that all catalog events with one code have in common. */
struct constraints {
    bool has_match, alone, all_need_extra;
    uint64_t counters;
    uint32_t extra_msr;
    struct catalog_choices choices; /* those of one event that can use any of its extra MSRs */
};

static void merge_constraints(struct constraints *match, uint64_t counters, bool alone,
                              uint32_t extra_msr)
{
    if (!match->has_match)
        *match = (struct constraints){
            .has_match = true, .alone = true, .all_need_extra = true, .counters = counters};
    if (match->counters & counters)
        match->counters &= counters;
    match->alone &= alone;
    match->all_need_extra &= extra_msr != 0;
    match->extra_msr = extra_msr ? extra_msr : match->extra_msr;
}

/*
 * Returns the constraints of the catalog events with exactly the encoding `select` and `value`, or
 * if there are none, of those with the same event number and unit mask.
 */
static struct constraints infer_constraints(const struct pmu *pmu, uint64_t select, bool has_value,
                                            uint64_t value)
{
    struct constraints exact = {}, similar = {};
    struct catalog_event entry;
    for (size_t i = 0; catalog_get_event(&pmu->events, i, &entry); i++) {
        const struct catalog_choice *choices = entry.choices.items;
        uint64_t entry_select = event_select_from_entry(&entry.fields);
        unsigned choice = 0;
        for (unsigned n = 1; n < MAX_ENCODINGS && choices[n].extra_msr; n++) {
            if (get_choice_code(&choices[n]) == (select & EVTSEL_CODE)) {
                entry_select = (entry_select & ~EVTSEL_CODE) | get_choice_code(&choices[n]);
                choice = n;
            }
        }
        if (entry.fields.fixed || ((entry_select ^ select) & EVTSEL_CODE))
            continue;
        uint64_t counters = intel_get_entry_counters(pmu, &entry.fields);
        if (entry.fields.flags & FLAG_TIED)
            counters = BIT(choice);
        bool alone = entry.fields.flags & FLAG_ALONE;
        uint32_t extra_msr = choices[choice].extra_msr;
        merge_constraints(&similar, counters, alone, extra_msr);
        if (choices[1].extra_msr && !(entry.fields.flags & FLAG_TIED))
            similar.choices = entry.choices;
        if (entry_select == (select & ~EVTSEL_RINGS) && has_value == (extra_msr != 0) &&
            entry.fields.extra_value == value)
            merge_constraints(&exact, counters, alone, extra_msr);
    }
    exact.choices = similar.choices;
    return exact.has_match ? exact : similar;
}

static uint64_t get_unlisted_counters(const struct pmu *pmu, const struct event_spec *spec,
                                      uint64_t select)
{
    uint64_t constraint = intel_get_constraint(pmu, select);
    if (constraint)
        return constraint;
    for (size_t i = 0; i < ARRAY_SIZE(architectural_events); i++)
        if (architectural_events[i].code == (select & EVTSEL_CODE) && (pmu->traits & BIT(i)))
            return PMU_PROGRAMMABLE;
    /* Linux's branch events from Golden Cove on, which it counts on any counter. */
    uint64_t code = select & EVTSEL_CODE;
    if (spec->is_translated && pmu->version >= 5 && (code == 0x04c4 || code == 0x04c5))
        return PMU_PROGRAMMABLE;
    /* Counters above 3 cannot count every event, so they need an explicit counter=N. */
    return event_spec_has(spec, TERM_COUNTER) ? PMU_PROGRAMMABLE : GENMASK(3, 0);
}

/* Gives `event` an encoding for each of `choices`, with the other fields of `select`. */
static void set_encodings(struct event *event, uint64_t select,
                          const struct catalog_choice *choices)
{
    for (unsigned i = 0; i < MAX_ENCODINGS && choices[i].extra_msr; i++) {
        uint64_t code = get_choice_code(&choices[i]);
        event->encodings[i] = (struct event_encoding){
            (select & ~(EVTSEL_EVENT | EVTSEL_UMASK)) | code, choices[i].extra_msr};
        event->encoding_count = i + 1;
    }
}

/*
 * A raw code is programmed unchanged, with the constraints of the catalog events that it matches.
 */
static bool encode_raw(const struct pmu *pmu, const struct event_spec *spec, uint64_t select,
                       struct event *event)
{
    enum event_term term = get_extra_term(spec);
    bool has_value = term != TERM_COUNT;
    if (!(select & EVTSEL_EVENT) && (select & EVTSEL_UMASK) && !has_value)
        return encode_fixed(pmu, FIELD_GET(EVTSEL_UMASK, select) - 1, select, event);

    event->extra_value = has_value ? spec->terms[term] : 0;
    struct constraints match = infer_constraints(pmu, select, has_value, event->extra_value);
    event->counters = match.has_match ? match.counters : get_unlisted_counters(pmu, spec, select);
    uint32_t implied = match.has_match ? 0 : find_implied_msr(pmu, select);
    if (term == TERM_CONFIG1 && implied)
        term = event_term_from_msr(implied);
    event->alone =
        match.alone || (!match.has_match && (term == TERM_FRONTEND || term == TERM_LDLAT));
    if (!has_value && implied)
        return reject_missing_value(implied, event);
    if (!has_value)
        return !match.all_need_extra || reject_missing_value(match.extra_msr, event);
    uint32_t extra_msr = match.extra_msr;
    if (!extra_msr && term != TERM_CONFIG1)
        extra_msr = guess_extra_msr(pmu, term, select);
    event->encodings[0].extra_msr = extra_msr;
    if (spec->is_translated)
        set_encodings(event, select, match.choices.items);
    return is_term_for_msr(term, extra_msr) ||
           event_reject(event, "%s does not apply to this event", event_term_get_name(term));
}

static bool encode_named(const struct pmu *pmu, const struct event_spec *spec,
                         const struct catalog_event *entry, uint64_t select, struct event *event)
{
    const struct packed_event *fields = &entry->fields;
    const struct catalog_choice *choices = entry->choices.items;
    enum event_term term = get_extra_term(spec);
    if (term != TERM_COUNT && !is_term_for_msr(term, choices[0].extra_msr))
        return event_reject(event, "%s does not apply to this event", event_term_get_name(term));
    if (fields->fixed)
        return encode_fixed(pmu, fields->fixed - 1U, select, event);
    if (term == TERM_COUNT && (fields->flags & FLAG_NEEDS_VALUE))
        return reject_missing_value(choices[0].extra_msr, event);

    event->counters = intel_get_entry_counters(pmu, fields);
    event->alone = fields->flags & FLAG_ALONE;
    event->extra_value = term == TERM_COUNT ? fields->extra_value : spec->terms[term];
    set_encodings(event, select, choices);
    event->tied = (fields->flags & FLAG_TIED) && choices[0].extra_msr;
    if (event->tied)
        event->counters &= GENMASK(event->encoding_count - 1, 0);
    return true;
}

static bool encode_event(const struct pmu *pmu, const struct event_spec *spec,
                         const struct catalog_event *entry, struct event *event)
{
    if (!event_select_build(pmu, spec, entry, event))
        return false;
    uint64_t select = event->encodings[0].select;
    /* A name whose unit mask is overridden is treated as a raw code. */
    bool is_named = entry && !((select ^ event_select_from_entry(&entry->fields)) & EVTSEL_CODE);
    if (!(is_named ? encode_named(pmu, spec, entry, select, event)
                   : encode_raw(pmu, spec, select, event)))
        return false;
    if (select & EVTSEL_IN_TXCP)
        event->counters &= BIT(2);
    event->leaks_to_sibling = intel_has_sibling_leak(pmu, select);
    return event->counters || event_reject(event, "no counter supports these terms");
}

const struct pmu_driver intel_driver = {"intel", get_portable, encode_event};
