/* Reads precise samples from the ring buffer of a perf event. */
#pragma once

#include <linux/perf_event.h>

#include "arch/precise_sample.h"

struct perf_ring {
    volatile struct perf_event_mmap_page *page;
    enum precise_kind kind;
    bool is_ibs;
};

/* Returns the `sample_type` that perf_read_sample() expects of an event of `kind`. */
uint64_t perf_get_sample_type(enum precise_kind kind);

/*
 * Stores the oldest sample of `ring` in `sample`, and empties the ring. Returns false if there is
 * no sample. It is async-signal-safe, and uses no thread-local data.
 */
bool perf_read_sample(const struct perf_ring *ring, struct precise_sample *sample);
