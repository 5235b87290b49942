/* Accumulates the sampled loads of `profile --memory-access`. */
#pragma once

#include "arch/precise_sample.h"
#include "bench/profile/count_table.h"
#include "bench/profile/data_map.h"
#include "bench/profile/histogram.h"

#define LOAD_MAP_BINS 32
#define LOAD_LATENCY_BINS 21 /* one for each power of two */

/* The loads in one region, by source and by position. */
struct region_loads {
    uint64_t sources[DATA_SOURCE_COUNT];
    uint64_t map[LOAD_MAP_BINS], map_step;
};

struct load_profile {
    const struct data_map *map;
    const struct data_range *range; /* only loads in it are accumulated; or null */
    uint64_t sampled_count;         /* including those outside `range` */

    struct count_row total, sources[DATA_SOURCE_COUNT];
    uint64_t latencies[LOAD_LATENCY_BINS];
    struct region_loads *region_loads; /* for each region of `map`, and then for all other memory */
    /* The keys are indexes in `region_loads`, indexes in `map`, addresses, lines and code offsets.
     */
    struct count_table regions, symbols, cache_lines, lines, instructions;
};

/*
 * Initializes an empty `loads` for about `sample_count` samples in the memory that `map` describes.
 * `range` is null, or the only range of interest. Allocates from `arena`.
 */
void load_profile_init(struct load_profile *loads, struct arena *arena, const struct data_map *map,
                       const struct data_range *range, size_t sample_count);

/*
 * Adds `load`, by the instruction of `stack`, to `loads`. Returns false if it is outside the range.
 * Allocates nothing.
 */
bool load_profile_add_sample(struct load_profile *loads, const struct load_sample *load,
                             const struct call_stack *stack);

/*
 * Appends the "memory" member of a profile record to `out`, with the code of `histogram` and the
 * latencies of `method`. No sample may be added to `loads` afterwards.
 */
void load_profile_write(struct load_profile *loads, const struct histogram *histogram,
                        const struct precise_method *method, struct text *out);
