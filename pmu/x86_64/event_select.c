/* Builds event select values, whose layout Intel and AMD mostly share. */
#include "pmu/x86_64/intel.h"

/* The field that each term sets, or 0. See enum event_term for how to add a term. */
static const uint64_t term_fields[TERM_COUNT] = {
    [TERM_EVENT] = EVTSEL_EVENT,   [TERM_UMASK] = EVTSEL_UMASK,
    [TERM_UMASK2] = EVTSEL_UMASK2, [TERM_CMASK] = EVTSEL_CMASK,
    [TERM_EDGE] = EVTSEL_EDGE,     [TERM_INV] = EVTSEL_INV,
    [TERM_EQ] = EVTSEL_EQ,         [TERM_ANY] = EVTSEL_ANY,
    [TERM_IN_TX] = EVTSEL_IN_TX,   [TERM_IN_TX_CP] = EVTSEL_IN_TXCP,
};

uint64_t event_select_from_entry(const struct packed_event *fields)
{
    return AMD_EVENT(fields->code) | FIELD_PREP(EVTSEL_UMASK, fields->umask) |
           FIELD_PREP(EVTSEL_UMASK2, fields->umask >> 8) | FIELD_PREP(EVTSEL_CMASK, fields->cmask) |
           (fields->flags & FLAG_EDGE ? EVTSEL_EDGE : 0) |
           (fields->flags & FLAG_INVERT ? EVTSEL_INV : 0) |
           (fields->flags & FLAG_ANY_THREAD ? EVTSEL_ANY : 0) |
           (fields->flags & FLAG_EQUAL ? EVTSEL_EQ : 0);
}

bool event_select_build(const struct pmu *pmu, const struct event_spec *spec,
                        const struct catalog_event *entry, struct event *event)
{
    uint64_t supported = EVTSEL_COMMON | pmu->select_fields;
    /* AMD keeps bits 11:8 of the event number where Intel has the TSX bits. */
    bool has_12_bit_event = (supported & EVTSEL_AMD_EVENT_HIGH) == EVTSEL_AMD_EVENT_HIGH;
    uint64_t code = spec->terms[TERM_EVENT];
    if (code > (has_12_bit_event ? 0xfff : 0xff))
        return event_reject(event, "event numbers have %d bits on this core",
                            has_12_bit_event ? 12 : 8);
    /* As in perf, the ring, interrupt and enable bits of a raw code are ignored. */
    uint64_t select = entry ? event_select_from_entry(&entry->fields)
                            : spec->terms[TERM_CONFIG] & ~(EVTSEL_RINGS | EVTSEL_INT | EVTSEL_EN);
    for (enum event_term term = 0; term < TERM_COUNT; term++) {
        uint64_t field = term_fields[term];
        bool overlaps_event_number = has_12_bit_event && (field & EVTSEL_AMD_EVENT_HIGH);
        if (field && event_spec_has(spec, term) && !overlaps_event_number)
            select = (select & ~field) | FIELD_PREP(field, spec->terms[term]);
        if (overlaps_event_number ? spec->terms[term] : select & field & ~supported)
            return event_reject(event, "this PMU has no '%s' field", event_term_get_name(term));
    }
    if (has_12_bit_event && event_spec_has(spec, TERM_EVENT))
        select = (select & ~EVTSEL_AMD_EVENT_HIGH) | AMD_EVENT(code);
    if (select & ~supported)
        return event_reject(event, "bits 0x%lx of the code cannot be set", select & ~supported);
    select |= event_spec_has_ring(spec, TERM_USER) ? EVTSEL_USR : 0;
    select |= event_spec_has_ring(spec, TERM_KERNEL) ? EVTSEL_OS : 0;
    event->encodings[0].select = select;
    event->encoding_count = 1;
    return (select & EVTSEL_RINGS) ||
           event_reject(event, "the u and k modifiers exclude every ring");
}

bool pmu_make_sentinel(const struct pmu *pmu, struct event *event)
{
    /* Counts the cycles with fewer events than this, the largest increment of an AMD counter. */
    enum { THRESHOLD = 15 };
    uint64_t *select = &event->encodings[event->encoding_index].select;
    *select |= EVTSEL_RINGS;
    if (event->counter >= PMU_FIRST_FIXED)
        return event->counter - PMU_FIRST_FIXED <= FIXED_SLOTS;
    *select &= ~(EVTSEL_EDGE | EVTSEL_CMASK | EVTSEL_EQ);
    if (pmu->hardware_driver == &intel_driver)
        *select &= ~EVTSEL_TSX;
    *select |= EVTSEL_INV | FIELD_PREP(EVTSEL_CMASK, THRESHOLD);
    return true;
}
