/*
 * Reduces the samples of one event to a value, an uncertainty and a stability. Allocates nothing.
 */
#pragma once

#include "lib/base.h"

/* Less than this for one copy does not show in two decimal places. */
#define MIN_VISIBLE_COUNT 0.005

/* In the order of the choices of --statistic. */
enum statistic {
    STATISTIC_MEDIAN,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_MEAN,
    STATISTIC_TRIMMED
};

/* The counts of the shorter and the longer block in each of `count` samples. */
struct series {
    const double *shorter, *longer;
    size_t count;
    double *scratch;   /* a work array of `count` values */
    double copies;     /* copies in the longer block minus those in the shorter */
    bool is_doubled;   /* the shorter block has `copies` copies; otherwise it is empty */
    double resolution; /* the smallest change that a reading can show */
    double tolerance;  /* the largest relative uncertainty of a steady value */
    double total; /* if the value is part of a total, `tolerance` is relative to this; else 0 */
    /* An error of up to this count per sample widens the uncertainty, but the value is steady. */
    double negligible;
};

enum stability {
    STABILITY_STEADY,
    STABILITY_SPREAD,   /* `first` to `second` is the median's 95% confidence interval */
    STABILITY_DRIFT,    /* `first` and `second` are the medians of the earlier and later half */
    STABILITY_BIMODAL,  /* `first` and `second` are the two peaks */
    STABILITY_COARSE,   /* the resolution is too coarse for so short a sample */
    STABILITY_NEGATIVE, /* the longer block counted less than the shorter */
};

/* All counts except `overhead` and `block_medians` are per copy. */
struct summary {
    double value, min, max;
    double uncertainty;      /* half of the median's confidence interval, or of the resolution */
    double overhead;         /* a block's count beyond its copies, if both blocks run at one rate */
    double scatter;          /* from the median of the samples to the nearer quartile */
    double block_medians[2]; /* of the shorter and the longer block */
    enum stability stability;
    double first, second, first_peak_fraction;
};

/* Returns the summary of `series`, which must not be empty, with `statistic` as the value. */
struct summary stats_summarize(const struct series *series, enum statistic statistic);

struct interval {
    double median, half_width;
};

/*
 * Sorts `count` > 0 values of repeated measurements. Returns their median, and its distance to the
 * farthest value. From seven values on, up to a quarter at each end are left out as outliers.
 */
struct interval stats_get_interval(double *values, size_t count);

/* Sorts `count` > 0 `values` in place, and returns their median. */
double stats_get_median(double *values, size_t count);

/* Returns the variance of the median of `count` > 1 `sorted` values, from the values around it. */
double stats_get_median_variance(const double *sorted, size_t count);

/* Returns the square root of `value`, or 0 if it is negative. */
double stats_get_square_root(double value);
