/* Linux's perf devices for PMUv3, of which there is one for each type of core. */
#pragma once

#include "bench/job/cpu_list.h"

#include <limits.h>

struct pmuv3_device {
    char name[NAME_MAX + 1]; /* of its directory in sysfs */
    struct cpu_list cpus;    /* the CPUs that it serves */
    char cpus_text[128];     /* the same in the syntax of --cpus, truncated for messages */
};

/*
 * Sets `device` to the one for CPU number `cpu`, in the sysfs under `root`. Returns false if there
 * is none.
 */
bool pmuv3_find_device(const char *root, unsigned cpu, struct pmuv3_device *device);

/* Bit N stands for event N in `common`, and for event 0x4000 + N in `extended`. */
struct pmuv3_events {
    uint64_t common, extended;
};

/*
 * Returns the events of `device` in the sysfs under `root`: those in PMCEID that Linux has names
 * for.
 */
struct pmuv3_events pmuv3_read_events(const char *root, const struct pmuv3_device *device);

/* Returns true if `events` has only events of QEMU's emulated PMU. */
bool pmuv3_is_emulated(struct pmuv3_events events);
