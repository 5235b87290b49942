/* Runs one experiment on a cache device, and writes its part of the "cache" record. */
#pragma once

#include "bench/cache/identify.h"
#include "bench/cache/set_map.h"
#include "bench/measure/measurement_status.h"
#include "bench/plan/cache_plan.h"

struct experiment_run {
    const struct cache_experiment *experiment;
    struct cache_probe probe; /* the caller sets the members that probe_init() needs */
    double timeout_seconds;
    struct measurement_status *status;

    struct set_map map;
    struct policy_result policy; /* of EXPERIMENT_POLICY */
    struct text fields;          /* a JSON object with the results; the caller frees it */
};

/* Returns the lines of each set that `experiment` needs. */
size_t experiment_count_lines(const struct cache_experiment *experiment,
                              const struct cache_geometry *geometries);

/* Runs the experiment of `run`. If that has no reliable result, `run->status` says why. */
void experiment_execute(struct experiment_run *run);

/* For experiment.c: each runs its kind of experiment in `group`. */
void experiment_count_hits(struct experiment_run *run, struct set_group group);
void experiment_find_policy(struct experiment_run *run, struct set_group group);

/* Measures and writes the age graph of `sequence`. Returns false if the time ran out. */
bool experiment_write_age_graph(struct experiment_run *run, struct set_group group,
                                const struct access_sequence *sequence);

/* Writes `sequence` to `out` as the member "sequence". */
void experiment_write_sequence(const struct access_sequence *sequence, struct text *out);

/* Writes the name of `block` of `sequence` to `out` as the member "block". */
void experiment_write_block(const struct access_sequence *sequence, size_t block, struct text *out);

/* Writes the numbers of the sets of `group` to the fields of `run`, as the member "sets". */
void experiment_write_sets(struct experiment_run *run, struct set_group group);
