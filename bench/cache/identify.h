/* Identifies the replacement policy of a group of sets. */
#pragma once

#include "bench/cache/replacement.h"
#include "bench/cache/trial.h"

/* The share of the fresh sequences that a policy must predict to be named. */
#define MIN_PREDICTED_RATIO 0.95
#define MAX_RANKED_POLICIES 8

enum policy_verdict { POLICY_UNDECIDED, POLICY_IDENTIFIED, POLICY_NONE };

struct policy_result {
    enum policy_verdict verdict;
    const char *explanation; /* of any verdict but POLICY_IDENTIFIED; or null */
    /* The best candidate, and then those that no sequence told apart from it. */
    struct policy *policies;
    size_t policy_count;
    size_t fresh_count, predicted_count; /* sequences; those with every access predicted */
    /* Some of the fresh sequences, for identify_rank_policies(). */
    struct access_sequence *sample_sequences;
    struct observation *sample_observations;
    size_t sample_count;
};

struct ranked_policy {
    struct policy policy;
    double agreement; /* the share of the sampled accesses that it predicts */
};

/*
 * Selects the best candidate for `group`, and scores it on `fresh_count` sequences that had no part
 * in the selection. Retries until the verdict is decided or `probe` stops.
 */
struct policy_result identify_policy(struct cache_probe *probe, struct set_group group,
                                     size_t fresh_count);

/* Stores the best candidate of `result` and its closest rivals in `ranking`. Returns their count.
 */
size_t identify_rank_policies(const struct policy_result *result, unsigned way_count,
                              struct ranked_policy ranking[MAX_RANKED_POLICIES]);
