/* Enumerates the raw event codes of a PMU, for `scan`. */
#pragma once

#include "pmu/pmu.h"

#define PMU_UMASKS 256

struct raw_code_space {
    unsigned number_count, umask_count; /* `umask_count` is 1 on a PMU without unit masks */
};

/* Returns how many event numbers and unit masks `pmu` has. */
struct raw_code_space pmu_get_code_space(const struct pmu *pmu);

/* Returns the value HEX of the raw event rHEX that has the event number `number` and `umask`. */
uint64_t pmu_make_raw_code(unsigned number, unsigned umask);

/*
 * Sets `unsafe[umask]` for each unit mask of event `number` that is not a complete event: one that
 * depends on an extra MSR, names a fixed counter or joins two counters. Clears the others.
 */
void pmu_mark_unsafe_umasks(const struct pmu *pmu, unsigned number, bool unsafe[PMU_UMASKS]);
