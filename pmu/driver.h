/*
 * The interface between the portable code of pmu/ and each architecture's subdirectory. An
 * architecture also defines pmu_identify(), pmu_make_sentinel(), pmu_encode_for_perf(),
 * linux_event_get_code(), raw_codes.h, and the functions of pmu.h and overflow.h that access
 * registers.
 */
#pragma once

#include "lib/libc.h"
#include "pmu/event_spec.h"
#include "pmu/pmu.h"

/* Runs the next statement with `counter` set to the index of each set bit of `set`. */
#define EACH_COUNTER(counter, set)                                                                 \
    for (uint64_t rest_ = (set), counter; rest_ && (counter = get_lowest_bit(rest_), true);        \
         rest_ &= rest_ - 1)

/* Returns the index of the lowest set bit of `bits`, which must not be 0. */
static inline unsigned get_lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

/* Returns the index of the highest set bit of `bits`, which must not be 0. */
static inline unsigned get_highest_bit(uint64_t bits)
{
    return 63 - (unsigned)__builtin_clzll(bits);
}

/* Returns the number of set bits in `bits`. */
static inline unsigned count_set_bits(uint64_t bits)
{
    unsigned count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

/* Returns true if `pmu` is on a second type of efficiency core, which perf calls cpu_lowpower. */
static inline bool pmu_is_low_power_core(const struct pmu *pmu)
{
    return pmu->events.name && strstr(pmu->events.name, "-lpe");
}

/* How a message refers to the measured core. */
#define CORE_NOUN(pmu) (cpu_is_guest(&(pmu)->cpu) ? "virtual CPU" : "core")

/* A vendor's event encoder. Its functions access no register. */
struct pmu_driver {
    const char *name;

    /* Fills `entry` with the encoding of `portable`. Returns false if the core lacks the event. */
    bool (*get_portable)(const struct pmu *pmu, enum portable_event portable,
                         struct catalog_event *entry);

    /*
     * Sets the encodings, counters and constraints of `event` from `spec` and `entry`, which is
     * null for a raw code. On failure, sets the event's reason and returns false.
     */
    bool (*encode)(const struct pmu *pmu, const struct event_spec *spec,
                   const struct catalog_event *entry, struct event *event);
};

/* Returns the name and description of named MSR event `index`, or null if it is out of range. */
const struct event_name *register_get_name(size_t index);

/*
 * Sets the probe of `event` to the MSR address in `spec`, or if it has none, to named MSR event
 * `index`. Rejects `event` if the CPU is known to lack the MSR.
 */
void register_resolve_event(const struct pmu *pmu, const struct event_spec *spec, size_t index,
                            struct event *event);

/* Returns the most likely reason why `cpu` shows no PMU. */
const char *pmu_guess_missing_reason(const struct cpu_info *cpu);

/*
 * Sets `name` to a specification of the event that fixed counter `number` counts. Returns the best
 * reference for that counter's self-check.
 */
enum check_reference pmu_get_fixed_event(const struct pmu *pmu, unsigned number, const char **name);

/* Formats the bit mask `counters` into the `size` bytes of `name`, as in "counter 0 or 2". */
void pmu_format_counters(uint64_t counters, char *name, size_t size);
