/* How much time the measurement of a plan item spends on precision. */
#pragma once

#include "lib/base.h"

/* When to stop adding placements. The times run from the start of the first placement. */
struct placement_limits {
    size_t max_count;       /* including disturbed placements */
    size_t target_count;    /* undisturbed placements that suffice, if they agree */
    double timeout_seconds; /* to wait for MIN_PLACEMENTS_FOR_SPREAD undisturbed placements */
    double target_seconds;  /* to wait for any more */
};

struct sampling_config {
    double block_seconds; /* target difference between the durations of the two blocks */
    size_t min_samples;
    double tolerance;          /* sampling ends at this relative confidence interval */
    double settle_seconds;     /* to wait for `tolerance` */
    double extended_seconds;   /* replaces `settle_seconds` for a value that has nearly settled */
    double contention_seconds; /* to wait for undisturbed samples */
    size_t max_attempt_count;  /* samples, clean or not, that end a pass; 0 for no limit */
    size_t contended_rounds;   /* that show contention, if few are clean; 0 for the default */
    bool reuses_calibration;   /* passes are too short to calibrate, and use cpu->calibration */

    struct placement_limits placements; /* for --placements auto */
    bool has_fast_placements;   /* later placements use `search_sampling`, and few may suffice */
    bool skips_linearity_check; /* the cost is expected to depend on the block length */
};

/* For an ordinary item, an item of the portrait, a point of a search, and a round of builds. */
extern const struct sampling_config default_sampling, portrait_sampling, search_sampling,
    round_sampling;

/* For each of many basic blocks, which then take a few milliseconds each. */
extern const struct sampling_config block_batch_sampling;

/* For a Google Benchmark instance. A file has many, and each placement loads its program again. */
extern const struct sampling_config benchmark_sampling;
