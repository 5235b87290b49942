/* Finds the plateaus of a measured curve, and the steps and knees between them. */
#pragma once

#include "lib/arena.h"

struct point {
    double x, y;
};

/*
 * `first` and `last` are point indices. If the plateau has absorbed minor rises, `level` describes
 * only the points up to `level_last`, before those.
 */
struct plateau {
    size_t first, level_last, last;
    double level, uncertainty;
};

/* The position of a step or a knee on the x axis. */
struct curve_feature {
    bool is_distinct; /* the curve clearly has this feature */
    double x, uncertainty;
    size_t index;         /* it lies near this point and the next, even if it is not distinct */
    double rise_fraction; /* the part of the rise between those two points */
    bool is_ragged;       /* the curve is not monotonic around it */
};

/* The increase of y that follows a plateau. */
struct rise {
    struct curve_feature step; /* the last x before a sharp rise, or half way up a gradual one */
    struct curve_feature knee; /* where the climb, extrapolated backward, meets the plateau */
};

struct curve {
    const struct point *points;
    size_t count;
    double *envelope; /* the non-decreasing lower envelope: each y without disturbances */
    struct plateau *plateaus;
    struct rise *rises; /* one after each plateau, but perhaps not the last */
    size_t plateau_count, rise_count;
};

/*
 * Returns the plateaus and rises of `count` `points`, which are sorted by x, allocated in `arena`.
 * Ignores relative increases below `min_rise`.
 */
struct curve curve_analyze(struct arena *arena, const struct point *points, size_t count,
                           double min_rise);

/*
 * Returns where `curve`, which must have a plateau, has risen by `fraction` of its total increase
 * from the first one. The result is not distinct if that increase is below `min_rise`.
 */
struct curve_feature curve_find_climb(const struct curve *curve, double fraction, double min_rise);
