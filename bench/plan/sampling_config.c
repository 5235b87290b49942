#include "bench/plan/sampling_config.h"

#include "bench/record/schema.h"

/* A clock with a resolution of 10 ns times blocks of 5 us to 1 part in 500. */
#define PRECISE_SAMPLING                                                                           \
    .block_seconds = 5e-6, .min_samples = 16, .tolerance = 0.002, .settle_seconds = 0.03,          \
    .extended_seconds = 0.12, .contention_seconds = 0.3

const struct sampling_config default_sampling = {
    PRECISE_SAMPLING,
    .placements = {.max_count = 24,
                   .target_count = 5,
                   .timeout_seconds = 2,
                   .target_seconds = 0.25},
};

/* The portrait has too many items to wait for a contended CPU in each placement. */
const struct sampling_config portrait_sampling = {
    PRECISE_SAMPLING,
    .placements = {.max_count = 5,
                   .target_count = MIN_PLACEMENTS_FOR_SPREAD,
                   .timeout_seconds = 0.025},
    .has_fast_placements = true,
};

/* A search looks for rises of many percent, and itself repeats a suspect point. */
const struct sampling_config search_sampling = {
    .block_seconds = 5e-6,
    .min_samples = 10,
    .tolerance = 0.01,
    .settle_seconds = 0.003,
    .contention_seconds = 0.02,
    .placements.max_count = 1,
};

/* A round is short, so that its builds meet the same conditions. Precision comes from many. */
const struct sampling_config round_sampling = {
    .block_seconds = 5e-6,
    .min_samples = 8,
    .max_attempt_count = 12,
    .tolerance = 0.002,
};

const struct sampling_config block_batch_sampling = {
    .block_seconds = 3e-6,
    .min_samples = 8,
    .tolerance = 0.005,
    .settle_seconds = 0.001,
    .contention_seconds = 0.002,
    .contended_rounds = 16,
    .placements.max_count = 1,
};

const struct sampling_config benchmark_sampling = {
    .block_seconds = 5e-6,
    .min_samples = 16,
    .tolerance = 0.007,
    .settle_seconds = 0.01,
    .extended_seconds = 0.02,
    .contention_seconds = 0.3,
    .placements = {.max_count = 24,
                   .target_count = MIN_PLACEMENTS_FOR_SPREAD,
                   .timeout_seconds = 2,
                   .target_seconds = 0.015},
};
