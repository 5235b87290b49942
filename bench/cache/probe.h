/* Builds lists of operations for one cache level, runs them, and classifies the readings. */
#pragma once

#include "bench/cache/device.h"
#include "bench/syntax/access_sequence.h"
#include "lib/arena.h"
#include "lib/error.h"

/* What the CPU reports about a cache. `way_count` and `set_count` are 0 if it reports nothing. */
struct cache_geometry {
    unsigned way_count, set_count, line_size;
};

/* Pages of the device's buffer, by index. */
struct page_list {
    uint32_t *pages;
    size_t count;
};

struct probe_statistics {
    uint64_t trial_count, disturbed_count;
    uint64_t baseline_count, baseline_miss_count; /* readings of certain hits; those misread */
};

struct calibration_lines {
    uint32_t page_offset;
    struct page_list fillers;
    struct page_list pool; /* whose lines overflow the cache */
};

/* Set the members up to `geometries`, and call probe_init(). */
struct cache_probe {
    struct cache_device *device;
    struct arena *arena;
    unsigned level;
    const struct cache_geometry *geometries; /* by level, from 1 */

    unsigned way_count; /* as measured; 0 before */
    double deadline_seconds;
    bool has_failed; /* the device has */
    uint64_t seed;
    struct probe_statistics statistics;

    struct calibration_lines calibration;
    double baseline;       /* the running mean of a hit's reading */
    double miss_penalty;   /* the increase for a miss; 0 until calibrated */
    unsigned repeat_count; /* runs that a reading is the mean of; over 1 for a coarse clock */

    /* The list under construction. */
    struct cache_operation *operations;
    double *readings;
    size_t operation_count, baseline_end;
    uint32_t page_offset;
    struct page_list fillers; /* evict `page_offset` from the inner caches, but not from this one */
};

/* Allocates the buffers of `probe`, and gives it `timeout_seconds` from now. */
void probe_init(struct cache_probe *probe, double timeout_seconds);

/* Sets the deadline of `probe` to `timeout_seconds` from now. */
void probe_set_timeout(struct cache_probe *probe, double timeout_seconds);

/* Returns whether the deadline of `probe` has passed, or its device has failed. */
bool probe_is_stopped(const struct cache_probe *probe);

/*
 * Starts a list whose lines are at `page_offset` in their pages. It opens with loads that certainly
 * hit, which follow changes of the clock rate and of the SMT sibling's load.
 */
void probe_begin(struct cache_probe *probe, uint32_t page_offset, struct page_list fillers);

/* Appends `opcode` for the line in `page`. Returns the operation's index. */
size_t probe_add(struct cache_probe *probe, enum access_opcode opcode, uint32_t page);

/* Appends `opcode` for the line in each page of `list`. */
void probe_add_all(struct cache_probe *probe, enum access_opcode opcode, struct page_list list);

/* Appends loads of the fillers, so that the next access reaches the level of `probe`. */
void probe_evict_inner(struct cache_probe *probe);

/* Runs the list. Returns false if the device failed, or if the certain hits were misread. */
bool probe_run(struct cache_probe *probe);

/* Returns whether the OPCODE_MEASURE at `index` hit in the last run. */
static inline bool probe_is_hit(const struct cache_probe *probe, size_t index)
{
    return probe->readings[index] <= probe->baseline + probe->miss_penalty / 2;
}

/* Returns the number of OPCODE_MEASUREs from index `first` up to `end` that missed. */
size_t probe_count_misses(const struct cache_probe *probe, size_t first, size_t end);

/*
 * Measures the readings of a hit and of a miss on the lines of `probe->calibration`. Returns false
 * with `error` set if the two cannot be told apart.
 */
bool probe_calibrate(struct cache_probe *probe, struct error *error);

/* Returns the share of certain hits that `probe` has read as misses. */
double probe_get_error_rate(const struct cache_probe *probe);
