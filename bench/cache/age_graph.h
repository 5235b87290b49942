/* The age graph of a sequence: how many fresh blocks each of its blocks survives. */
#pragma once

#include "bench/cache/trial.h"

struct age_graph {
    struct access_sequence sequence;
    size_t point_count; /* for 0, 1, ... fresh blocks */
    double *hit_rates;  /* `point_count` for each block */
};

/* Returns a sequence that fills `way_count` ways and then accesses the first block again. */
struct access_sequence age_graph_create_sequence(struct arena *arena, unsigned way_count);

/*
 * Measures the `graph` of `sequence` in `group`, up to twice as many fresh blocks as ways. Returns
 * false if `probe` stopped first.
 */
bool age_graph_measure(struct cache_probe *probe, struct set_group group,
                       const struct access_sequence *sequence, struct age_graph *graph);
