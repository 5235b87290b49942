/*
 * The hardware events that Linux's drivers define for each core, beyond the portable ones: perf's
 * cache events, its stall events and the names in sysfs.
 */
#pragma once

#include "pmu/pmu.h"

enum linux_cache {
    LINUX_L1D,
    LINUX_L1I,
    LINUX_LLC,
    LINUX_DTLB,
    LINUX_ITLB,
    LINUX_BRANCH,
    LINUX_NODE,
    LINUX_CACHE_COUNT,
};

/* What a cache event counts. A miss follows its access. */
enum linux_access {
    LINUX_LOADS,
    LINUX_LOAD_MISSES,
    LINUX_STORES,
    LINUX_STORE_MISSES,
    LINUX_PREFETCHES,
    LINUX_PREFETCH_MISSES,
    LINUX_ACCESS_COUNT,
};

struct linux_event {
    const char *name; /* of an event that is not a cache event, or null */
    enum linux_cache cache;
    enum linux_access access;
};

/* An event's raw code, and the value of its extra MSR or 0. */
struct linux_code {
    uint64_t config, config1;
};

/* Returns the name and description of listed event `index`, or null if it is out of range. */
const struct event_name *linux_event_get_name(size_t index);

/* Looks `name` up in any of perf's spellings, and fills `event`. Returns false if it is unknown. */
bool linux_event_find(const char *name, struct linux_event *event);

/*
 * Returns the code that Linux programs for `event` on `pmu`, with a `config` of 0 if it has none.
 * Each architecture defines this.
 */
struct linux_code linux_event_get_code(const struct pmu *pmu, const struct linux_event *event);
