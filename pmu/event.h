/*
 * An event: the user's specification, its encodings on one core, and its pass and counter.
 *
 * event_spec_parse() parses the specification, pmu_resolve_event() encodes it,
 * pmu_assign_counters() chooses the pass and the counter, and pmu_arm_pass() programs the counter.
 * A pass is one run of the kernel, with the events that fit on the counters together.
 */
#pragma once

#include "arch/arch.h"
#include "lib/error.h"

#define REASON_SIZE 160
#define EVENT_NAME_SIZE 128
#define MAX_ENCODINGS 4
#define MAX_REGISTER_WRITES 10

/* One way to program an event. An offcore event has one for each extra MSR that it can use. */
struct event_encoding {
    uint64_t select;    /* the event select value, with the ring filters but not the enable bit */
    uint32_t extra_msr; /* the MSR that receives the event's `extra_value`, or 0 */
};

struct register_write {
    uint32_t index;
    uint64_t value;
};

enum event_kind { EVENT_COUNTER, EVENT_CLOCK, EVENT_REGISTER };

struct event {
    const char *name;         /* the specification, as the user wrote it */
    char reason[REASON_SIZE]; /* why it cannot be counted; "" if it can */

    uint64_t counters;  /* bit mask of the allowed counters; 0 if it needs no counter */
    double scale;       /* `unit`s per count: 1, except for an energy event once it is armed */
    const char *unit;   /* null for a plain count */
    double granularity; /* the largest increment of a coarse counter; usually 0 */
    double min_seconds; /* the shortest sample that gives a valid count; usually 0 */

    /* For EVENT_COUNTER. */
    struct event_encoding encodings[MAX_ENCODINGS];
    uint64_t extra_value;
    unsigned encoding_count;
    bool alone;            /* Intel's TakenAlone: no other programmable counter may run */
    bool paired;           /* AMD: it uses an even counter merged with the next one */
    bool tripled;          /* paired in a guest, where the pair uses three host counters */
    bool leaks_to_sibling; /* it also increments the SMT sibling's counter of the same index */
    bool tied;             /* encoding N works only on counter N */
    bool is_deferred;      /* the engine moved it out of its assigned pass */
    bool is_unscheduled;   /* it was rejected because the OS had no free counter in its pass */

    /* For EVENT_REGISTER, whose probe is set by pmu_resolve_event(). */
    const struct named_register *named_register;       /* null for msr/ADDRESS/ */
    struct register_write writes[MAX_REGISTER_WRITES]; /* undone after its pass */
    unsigned write_count;

    enum event_kind kind;
    /* The index plus 1 of the byte of PERF_METRICS that holds its fraction of the slots, or 0. */
    unsigned perf_metric;
    unsigned pass, counter, encoding_index; /* set by pmu_assign_counters() */
    struct probe probe, perf_metrics_probe; /* set when its pass is armed */
};

/*
 * Checks the syntax of the specification `text`, and that some CPU has the event. Otherwise sets
 * `error`, with the nearest name for an unknown one, and returns false.
 */
bool event_validate(const char *text, struct error *error);

/* Returns true if the specifications `a` and `b` differ at most in insignificant letter case. */
bool event_is_same_spec(const char *a, const char *b);

/* Copies the value of the term name= in `text` to `label`. Returns false if there is none. */
bool event_get_label(const char *text, char label[EVENT_NAME_SIZE]);

/* Returns true if `text` has a raw code, an MSR address or a value for an extra MSR. */
bool event_is_raw(const char *text);

/* Sets the reason of `event` from `format`, unless it already has one. Always returns false. */
bool event_reject(struct event *event, const char *format, ...) PRINTF(2);

/* Returns true if `event` has not been rejected and is assigned to `pass`. */
static inline bool event_is_in_pass(const struct event *event, unsigned pass)
{
    return !event->reason[0] && event->pass == pass;
}

/* Returns true if `event` is counted by `counter` in `pass`. */
static inline bool event_is_on_counter(const struct event *event, unsigned pass, uint64_t counter)
{
    return event_is_in_pass(event, pass) && event->kind == EVENT_COUNTER &&
           event->counter == counter;
}

/* The events that have the same name on every CPU. */
enum portable_event {
    PORTABLE_CYCLES,
    PORTABLE_INSTRUCTIONS,
    PORTABLE_REF_CYCLES,
    PORTABLE_BRANCHES,
    PORTABLE_BRANCH_MISSES,
    PORTABLE_CACHE_REFERENCES,
    PORTABLE_CACHE_MISSES,
    PORTABLE_BUS_CYCLES,
    PORTABLE_SLOTS,
    PORTABLE_FIRST_TOPDOWN, /* the topdown-* events, in the byte order of PERF_METRICS */
    PORTABLE_LAST_TOPDOWN = PORTABLE_FIRST_TOPDOWN + 7,
    PORTABLE_TICKS,
    PORTABLE_COUNT,
};

struct event_name {
    const char *name, *description;
};

/*
 * Returns the name and description of built-in event `index`, or null if it is out of range. The
 * portable events come first, in enum order, and then this architecture's named MSRs.
 */
const struct event_name *event_get_builtin(size_t index);
