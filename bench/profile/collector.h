/* Collects the samples of one profile: chooses its period, runs the kernel and handles interrupts.
 */
#pragma once

#include "bench/profile/branch_profile.h"
#include "bench/profile/load_profile.h"
#include "bench/profile/sampling.h"

/* The probes of the harness. */
enum { BRACKET_PROBE, CLOCK_PROBE };

struct profile {
    struct sampler sampler; /* first, so that the interrupt handler can cast it to the profile */
    struct measurement *m;
    struct harness harness;
    struct debug_info debug_info;
    struct unwinder unwinder;
    uint64_t copies; /* in one round */
    struct round_timing timing;
    struct data_map data_map;       /* for PRECISE_LOADS */
    const struct data_range *range; /* of --address-range, or null */

    /* The results of collector_run(). */
    struct arena arena; /* holds the next three */
    struct histogram histogram;
    struct load_profile loads;
    struct branch_profile branches;
    uint64_t sample_count;  /* in the kernel, including loads outside `range` */
    uint64_t outside_count; /* interrupts for code outside the kernel */
    uint64_t period;

    /* Private to the collector. */
    uint64_t target_count; /* samples to collect */
    uint64_t inside_count; /* the other interrupts, including those for ops that are not loads */
    uint64_t round_count;  /* run with the current period */
    uint64_t min_period, random_state, last_skid;
};

/* The `on_sample` of the sampler of a struct profile. */
void collector_handle_sample(struct sampler *sampler, const struct interrupted_frame *frame);

/*
 * Collects the samples of `profile`, whose sampler is open. `event_count` is the number of its
 * events in a round: for loads and branches, an upper estimate. Returns false if a run failed.
 */
bool collector_run(struct profile *profile, double event_count);
