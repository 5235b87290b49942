/* The state of a scan, and the functions that the files of this directory share. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/scan/scan_classify.h"
#include "pmu/raw_codes.h"

struct scan_kernel {
    const struct plan_item *item;
    const char *name;
    struct unroll_config unroll; /* chosen when the kernel is first counted */
    const char *drop_reason;     /* why it was dropped from the scan, or null */
};

/* Events that are counted together. `counts` has a signature for each. */
struct scan_batch {
    struct event *events;
    struct scan_count *counts;
    size_t event_count;
};

/* The scan of one CPU. It is allocated in the schedule's arena. */
struct scan {
    struct arena *arena;
    struct cpu_context *cpu;
    struct scan_kernel *kernels;
    size_t kernel_count;
    struct scan_batch named_events; /* the events that a raw code is compared with */

    bool *numbers, umasks[PMU_UMASKS]; /* true for the event numbers and unit masks to try */
    struct raw_code_space code_space;
    unsigned next_number; /* the next event number to try */
    size_t slice_size;    /* the maximum number of codes in one batch */
    bool is_done;
    const char *failure_reason; /* why it ended early, or null */
    uint64_t start_ticks;
    size_t tried_count, avoided_count, rejected_count, listed_count, folded_count;
};

/* The events and signatures of one event number, by unit mask. Null if not tried. */
struct umask_set {
    unsigned number;
    const struct event *events[PMU_UMASKS];
    const struct scan_count *signatures[PMU_UMASKS];
};

/*
 * Fills in the counts of `batch` on each kernel of `scan` that has not been dropped. Sets the
 * reason of an event that cannot be counted, and drops a kernel that cannot be measured.
 */
void scan_count_batch(struct scan *scan, struct scan_batch *batch);

/*
 * Appends to `out` a `response` record for each code of `set` that has a significant count, unless
 * it has no name and other unit masks explain it. Updates the totals of `scan`.
 */
void scan_write_responses(struct scan *scan, const struct umask_set *set, struct text *out);

/* Appends to `out` a `scan` record with the progress and totals of `scan`. */
void scan_write_progress(const struct scan *scan, struct text *out);
