/*
 * Runs an access sequence in an empty cache set. A trial has a control before and after it, which
 * fills every way and reads it back, and so fails if another thread or an interrupt uses the set.
 */
#pragma once

#include "bench/cache/probe.h"
#include "bench/syntax/access_sequence.h"

/* Pages whose lines at one page offset all fall in one set. */
struct page_colour {
    struct page_list lines;   /* by block */
    struct page_list fillers; /* of other colours, but in the same set of each inner cache */
};

struct cache_set {
    uint32_t number, page_offset;
    const struct page_colour *colour;
};

/* Sets that are expected to behave alike. Trials rotate through them. */
struct set_group {
    struct cache_set *sets;
    size_t count;
};

struct observation {
    unsigned trial_count;                       /* undisturbed ones */
    uint16_t hit_counts[SEQUENCE_MAX_ACCESSES]; /* by access; 0 unless it is an ACCESS_MEASURE */
};

enum observation_status {
    OBSERVATION_STABLE,   /* a clear majority of the trials agrees on each access */
    OBSERVATION_UNSTABLE, /* the trials passed their controls, but disagree */
    OBSERVATION_DISTURBED /* most trials failed their controls, or the probe has stopped */
};

/* Returns whether most trials of `observation` hit at access `index`. */
static inline bool observation_is_hit(const struct observation *observation, size_t index)
{
    return 2U * observation->hit_counts[index] > observation->trial_count;
}

/* Returns whether a clear majority of the trials of `observation` agrees on access `index`. */
bool observation_is_decided(const struct observation *observation, size_t index);

/*
 * Runs `sequence` in the sets of `group` until its outcome is stable, and for at least
 * `min_trial_count` undisturbed trials. Ignores the sets that its accesses name.
 */
enum observation_status trial_observe(struct cache_probe *probe, struct set_group group,
                                      const struct access_sequence *sequence,
                                      unsigned min_trial_count, struct observation *observation);

/* Returns whether `set` can hold `line_count` lines at once. */
bool trial_check_capacity(struct cache_probe *probe, const struct cache_set *set,
                          size_t line_count);

/* Returns whether the lines of `set`, which has `way_count` ways, evict each other at its offset.
 */
bool trial_check_conflicts(struct cache_probe *probe, const struct cache_set *set,
                           unsigned way_count);

/*
 * Returns whether about as many trials since the statistics were `start` passed their controls as
 * misread hits alone would allow.
 */
bool trial_was_quiet(const struct cache_probe *probe, const struct probe_statistics *start);
