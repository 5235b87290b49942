/* A simulated cache hierarchy behind the interface of bench/cache/device.h. */
#pragma once

#include "bench/cache/experiment.h"

struct simulated_cache;

/* Replaces set_model_access() in the set `number`, for a policy that is not a candidate. */
typedef bool custom_access(struct simulated_cache *cache, struct set_model *set, unsigned number,
                           uint32_t tag);

struct simulated_level {
    unsigned way_count, set_count; /* 0 if the level is absent */
    struct policy policy;
    custom_access *access; /* or null */
    struct set_model *sets;
};

/* Set the members up to `seed`, and leave the rest zero. */
struct simulated_cache {
    struct cache_device device; /* only `resolution` and `is_isolated` are inputs */
    struct simulated_level levels[CACHE_MAX_LEVEL];
    double error_rate;     /* of readings that show a hit as a miss, or a miss as a hit */
    double intrusion_rate; /* for each operation, of another thread's loads into the tested set */
    bool has_scattered_pages;
    bool keeps_flushed_ages; /* a flush only makes the way invalid */
    bool has_flat_latency;   /* like an emulator */
    uint64_t seed;

    int duel_counter; /* for a `custom_access` */
    unsigned tested_level;
    double seconds;
    uint32_t *frames; /* the physical page of each page of the buffer */
    struct cache_geometry geometries[CACHE_MAX_LEVEL + 1];
    struct arena arena;
    struct measurement_status status;
    struct experiment_run run;
};

/*
 * Runs `experiment` on `cache`, whose sets start full of other lines, with a timeout in simulated
 * time. Returns the fields of the record, or null. The caller frees `cache->arena`.
 */
const struct json *simulated_cache_run(struct simulated_cache *cache,
                                       const struct cache_experiment *experiment,
                                       double timeout_seconds);
