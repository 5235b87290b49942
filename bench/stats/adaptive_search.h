/*
 * Chooses the values of a searched sweep: a geometric grid, then bisection around each rise. The
 * number of values depends only on the range, so a plan can index its results before it runs.
 */
#pragma once

#include "bench/record/quantity.h"
#include "bench/syntax/sweep.h"

/* Returns the number of values that a search of `sweep` measures. */
size_t search_count_points(const struct sweep *sweep);

/* The best measurement at one value of the parameter. */
struct search_point {
    int64_t x;
    struct quantity y;
    const char *records;
    unsigned attempt_count; /* measurements at this x */
    bool is_contended; /* most samples were disturbed, so y may be too low as well as too high */
};

struct search {
    const struct sweep *sweep;
    size_t max_point_count; /* at most search_count_points(); fewer omit the top of the range */
    double min_rise;        /* for curve_analyze() */
    /* Sets `y`, `records` and `is_contended` of `point`. Returns false to end the search. */
    bool (*measure)(struct search *search, struct search_point *point);
    void *context;

    struct arena arena;
    struct search_point *points; /* sorted by x */
    size_t point_count;
};

/* Runs `search`, filling in its `points`. The caller frees `search->arena` afterwards. */
void search_run(struct search *search);
