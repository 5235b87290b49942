#include "bench/stats/step_detection.h"

#include "bench/stats/stats.h"

/* A plateau spans at least this ratio of x. */
#define PLATEAU_SPAN 1.25
/* Over that span, y may grow by NOISE plus PLATEAU_SLOPE times the relative growth of x. */
#define NOISE 0.03
#define PLATEAU_SLOPE 0.2
/* Where only large rises count, a plateau may slope more. */
#define MAX_PLATEAU_SLOPE 0.4
#define MAX_WINDOW_SPAN 1.5
#define LEVEL_SPAN 2

/* With scattered physical pages, a cache's latency curve is half way up at the cache's size. */
#define STEP_FRACTION 0.5
/* Two steps can merge into a tall one, so the first is located no later than where y doubles. */
#define MAX_RISE (1 / STEP_FRACTION)
/* A rise that reaches this fraction within this ratio of x is sharp, and is located at its onset.
 */
#define SHARP_FRACTION 0.35
#define SHARP_SPAN 1.05
/*
 * A rise is also sharp if a measured point exceeds SHARP_FRACTION within this ratio of x: an 8-way
 * cache overflows within 1/8 of its size.
 */
#define OVERFLOW_SPAN 1.15
#define ONSET_FRACTION 0.1
/* The middle half of a step spans at most this ratio of x. */
#define MAX_STEP_SPAN 3
#define MAX_CLIMB_SPAN 1.6
/* A climb in which y grows this many times as fast as x is a step, even without a later plateau. */
#define MIN_STEP_SLOPE 2
#define MIN_KNEE_SLOPE_RATIO 4
/* A plateau can slope before its knee, so the climb's line is fitted between these fractions. */
#define CLIMB_LOW 0.2
#define CLIMB_HIGH 0.5
/* A real knee is rounded, so extrapolating the climb misses it by about this fraction of x. */
#define KNEE_UNCERTAINTY 0.06
/* Points this fraction above later ones show that a step moved during the measurement. */
#define RAGGED_MARGIN 0.15
#define MIN_Y 1e-4

/* A disturbance nearly always raises y, so the envelope follows minima, but not an isolated dip. */
static void compute_envelope(struct curve *curve)
{
    const struct point *points = curve->points;
    for (size_t i = curve->count; i-- > 0;) {
        double y = MAX(points[i].y, MIN_Y);
        bool is_last = i + 1 == curve->count;
        if (i >= 2) {
            double previous = MIN(points[i - 1].y, points[i - 2].y);
            y = MAX(y, is_last ? previous : MIN(previous, points[i + 1].y));
        }
        curve->envelope[i] = is_last ? y : MIN(y, curve->envelope[i + 1]);
    }
}

static bool is_disturbed(const struct curve *curve, size_t index)
{
    return curve->points[index].y > curve->envelope[index] * (1 + 2 * NOISE);
}

static double get_growth(const struct curve *curve, size_t from, size_t to)
{
    return curve->envelope[to] / curve->envelope[from] - 1;
}

static double get_rise(const struct curve *curve, size_t from, size_t to)
{
    return curve->envelope[to] - curve->envelope[from];
}

static double get_x_ratio(const struct curve *curve, size_t from, size_t to)
{
    return curve->points[to].x / MAX(curve->points[from].x, 1);
}

/* Sets the level to the median of the undisturbed points, and the uncertainty to half their IQR. */
static void compute_level(const struct curve *curve, size_t first, size_t last,
                          struct plateau *plateau, struct arena *arena)
{
    double *values = arena_alloc(arena, (last - first + 1) * sizeof(*values));
    size_t count = 0;
    for (size_t i = first; i <= last; i++)
        if (!is_disturbed(curve, i))
            values[count++] = curve->points[i].y;
    /* If most points seem disturbed, a few low outliers have lowered the envelope: use all. */
    if (2 * count <= last - first && count > 0 && last - first >= 4)
        for (count = 0; first + count <= last; count++)
            values[count] = curve->points[first + count].y;
    plateau->level = count ? stats_get_median(values, count) : curve->envelope[first];
    plateau->uncertainty = count ? (values[count * 3 / 4] - values[count / 4]) / 2 : 0;
}

/* A plateau may slope at its ends. If it has a wide flat part, that part gives the level. */
static void find_level(const struct curve *curve, struct plateau *plateau, struct arena *arena)
{
    size_t first = plateau->first, last = plateau->first;
    for (size_t from = first, to = first; from < plateau->last; from++) {
        while (to < plateau->last && get_growth(curve, from, to + 1) <= 2 * NOISE)
            to++;
        if (get_x_ratio(curve, from, to) > get_x_ratio(curve, first, last)) {
            first = from;
            last = to;
        }
    }
    bool is_wide = get_x_ratio(curve, first, last) >= LEVEL_SPAN;
    compute_level(curve, is_wide ? first : plateau->first, is_wide ? last : plateau->last, plateau,
                  arena);
    plateau->level_last = plateau->last;
}

static void find_plateaus(struct curve *curve, double min_rise, struct arena *arena)
{
    double slope = MIN(MAX(PLATEAU_SLOPE, min_rise / 2), MAX_PLATEAU_SLOPE);
    for (size_t from = 0, to = 1; from < curve->count; from++) {
        while (to < curve->count && (to <= from || get_x_ratio(curve, from, to) < PLATEAU_SPAN))
            to++;
        if (to == curve->count)
            break;
        double allowed = NOISE + slope * (MIN(get_x_ratio(curve, from, to), MAX_WINDOW_SPAN) - 1);
        /* The envelope is flat under a disturbed point, even in the middle of a climb. */
        if (get_growth(curve, from, to) > MIN(allowed, 0.9 * min_rise) || is_disturbed(curve, from))
            continue;
        if (curve->plateau_count == 0 || curve->plateaus[curve->plateau_count - 1].last < from)
            ARENA_PUSH(arena, curve->plateaus, curve->plateau_count,
                       (struct plateau){.first = from});
        curve->plateaus[curve->plateau_count - 1].last = to;
    }
    for (size_t i = 0; i < curve->plateau_count; i++)
        find_level(curve, &curve->plateaus[i], arena);
}

static void join_plateaus(struct curve *curve, double min_rise)
{
    size_t count = MIN(curve->plateau_count, 1);
    for (size_t i = 1; i < curve->plateau_count; i++) {
        struct plateau *lower = &curve->plateaus[count - 1], *upper = &curve->plateaus[i];
        if (upper->level >= lower->level * (1 + min_rise) &&
            get_growth(curve, lower->last, upper->first) >= min_rise / 2)
            curve->plateaus[count++] = *upper;
        else
            lower->last = upper->last;
    }
    curve->plateau_count = count;
}

/*
 * Returns the last index from `from` and before `to` that has risen by at most `fraction` of
 * `rise`.
 */
static size_t find_last_below(const struct curve *curve, size_t from, size_t to, double rise,
                              double fraction)
{
    double limit = curve->envelope[from] + fraction * rise;
    while (from + 1 < to && curve->envelope[from + 1] <= limit)
        from++;
    return from;
}

static struct curve_feature make_feature(const struct curve *curve, size_t index, double rise)
{
    const struct point *point = &curve->points[index];
    /* The values of x are integers, so consecutive ones leave no uncertainty. */
    return (struct curve_feature){.x = point->x,
                                  .uncertainty = point[1].x - point->x - 1,
                                  .index = index,
                                  .rise_fraction = get_rise(curve, index, index + 1) / rise};
}

/* Returns how far before the step at `index` points lie above its midpoint, if at least two do. */
static double get_scatter(const struct curve *curve, size_t index)
{
    const struct point *points = curve->points;
    double limit = (curve->envelope[index] + curve->envelope[index + 1]) / 2;
    double lowest = points[index].x;
    size_t above_count = 0;
    for (size_t i = index; i-- > 0 && get_x_ratio(curve, i, index) <= 2;) {
        above_count += points[i].y > limit;
        lowest = points[i].y > limit ? points[i].x : lowest;
    }
    return above_count > 1 ? points[index].x - lowest : 0;
}

static double get_distance_to_ends(const struct curve *curve, double x, size_t low, size_t high)
{
    return MAX(x - curve->points[low].x, curve->points[high].x - x);
}

static bool is_ragged(const struct curve *curve, size_t from, size_t to)
{
    size_t above_count = 0;
    for (size_t i = from; i < to; i++)
        above_count += curve->points[i].y > curve->envelope[i] * (1 + RAGGED_MARGIN);
    return above_count > 1;
}

static struct curve_feature find_step(const struct curve *curve, size_t from, size_t to,
                                      bool ends_in_plateau, double min_rise)
{
    double rise = MAX(get_rise(curve, from, to), MIN_Y);
    rise = MIN(rise, MAX_RISE * curve->envelope[from]);
    size_t onset = find_last_below(curve, from, to, rise, ONSET_FRACTION);
    size_t sharp_end = find_last_below(curve, from, to, rise, SHARP_FRACTION);
    size_t middle = find_last_below(curve, from, to, rise, STEP_FRACTION);
    bool is_sharp = get_x_ratio(curve, onset, sharp_end) <= SHARP_SPAN ||
                    get_x_ratio(curve, onset, sharp_end + 1) <= OVERFLOW_SPAN;
    struct curve_feature step = make_feature(curve, is_sharp ? onset : middle, rise);
    size_t low = find_last_below(curve, from, to, rise, STEP_FRACTION / 2);
    size_t high = find_last_below(curve, from, to, rise, STEP_FRACTION * 1.5);
    /* Noise can make a gradual rise look sharp, so a sharp step also covers the half-way point. */
    size_t end = is_sharp ? middle : high;
    step.uncertainty = MAX(step.uncertainty, (curve->points[high].x - curve->points[low].x) / 2);
    step.uncertainty = MAX(step.uncertainty, get_distance_to_ends(curve, step.x, low, end));
    step.uncertainty = MAX(step.uncertainty, get_scatter(curve, step.index));
    step.is_ragged = is_ragged(curve, from, to);
    double min_growth = MIN_STEP_SLOPE * (get_x_ratio(curve, low, high + 1) - 1);
    if (ends_in_plateau)
        step.is_distinct = get_x_ratio(curve, low, high) <= MAX_STEP_SPAN;
    else
        step.is_distinct = step.index + 2 < curve->count &&
                           get_growth(curve, low, high + 1) >= MAX(min_rise, min_growth);
    return step;
}

/* Finds the step after the last plateau: a tall rise that ends the curve, or else a first jump. */
static struct curve_feature find_last_step(const struct curve *curve, size_t from, double min_rise)
{
    size_t last = curve->count - 1, to = last;
    while (to > from + 1 && get_x_ratio(curve, from + 1, to - 1) >= PLATEAU_SPAN)
        to--;
    struct curve_feature jump = find_step(curve, from, to, false, min_rise);
    struct curve_feature tall = find_step(curve, from, last, false, min_rise);
    return tall.is_distinct && get_growth(curve, from, last) >= MAX_RISE ? tall : jump;
}

static double get_slope(const struct curve *curve, size_t from, size_t to)
{
    return get_rise(curve, from, to) / (curve->points[to].x - curve->points[from].x);
}

static struct curve_feature find_knee(const struct curve *curve, const struct plateau *plateau,
                                      size_t to)
{
    /* The last points of a plateau may already be part of the climb. */
    size_t onset = plateau->last;
    while (onset > plateau->first && get_x_ratio(curve, onset, plateau->last) < PLATEAU_SPAN)
        onset--;
    double rise = MIN(get_rise(curve, onset, to), curve->envelope[onset]);
    struct curve_feature knee =
        make_feature(curve, find_last_below(curve, onset, to, rise, CLIMB_LOW), rise);
    size_t low = knee.index + 1, high = find_last_below(curve, onset, to, rise, CLIMB_HIGH) + 1;
    double climb = high > low ? get_slope(curve, low, high) : get_slope(curve, knee.index, low);
    if (high > low) {
        knee.x = curve->points[low].x - get_rise(curve, onset, low) / climb;
        knee.uncertainty = MAX(knee.uncertainty / 2, NOISE / 2 * curve->envelope[onset] / climb);
        knee.uncertainty = MAX(knee.uncertainty, KNEE_UNCERTAINTY * knee.x);
    }
    size_t flat = plateau->first;
    while (flat < knee.index && curve->points[flat + 1].x <= knee.x)
        flat++;
    knee.is_distinct = flat > plateau->first && low + 1 < curve->count &&
                       MIN_KNEE_SLOPE_RATIO * get_slope(curve, plateau->first, flat) <= climb;
    return knee;
}

struct curve curve_analyze(struct arena *arena, const struct point *points, size_t count,
                           double min_rise)
{
    struct curve curve = {
        .points = points, .count = count, .envelope = arena_alloc(arena, count * sizeof(double))};
    compute_envelope(&curve);
    find_plateaus(&curve, min_rise, arena);
    join_plateaus(&curve, min_rise);
    for (size_t i = 0; i < curve.plateau_count; i++) {
        const struct plateau *plateau = &curve.plateaus[i];
        bool ends_in_plateau = i + 1 < curve.plateau_count;
        size_t to = ends_in_plateau ? plateau[1].first : count - 1;
        /* The first points of a plateau may still be below its level. */
        while (ends_in_plateau && get_x_ratio(&curve, plateau[1].first, to) < PLATEAU_SPAN)
            to++;
        if (!ends_in_plateau && !(get_growth(&curve, plateau->last, to) >= min_rise))
            continue;
        struct rise rise = {.knee = find_knee(&curve, plateau, to)};
        rise.step = ends_in_plateau ? find_step(&curve, plateau->last, to, true, min_rise)
                                    : find_last_step(&curve, plateau->last, min_rise);
        ARENA_PUSH(arena, curve.rises, curve.rise_count, rise);
    }
    return curve;
}

/* No later point shows whether the last one was disturbed, so the climb ends before it. */
struct curve_feature curve_find_climb(const struct curve *curve, double fraction, double min_rise)
{
    size_t from = curve->plateaus[0].first, to = curve->count - 2;
    if (fraction <= 0 || fraction >= 1 || get_growth(curve, from, to) < min_rise)
        return (struct curve_feature){};
    double rise = MIN(get_rise(curve, from, to), MAX_RISE * curve->envelope[from]);
    struct curve_feature climb =
        make_feature(curve, find_last_below(curve, from, to, rise, fraction), rise);
    size_t low = find_last_below(curve, from, to, rise, fraction / 2);
    size_t high = find_last_below(curve, from, to, rise, fraction * 1.5);
    climb.uncertainty = MAX(climb.uncertainty, get_distance_to_ends(curve, climb.x, low, high));
    climb.is_distinct = get_x_ratio(curve, low, high) <= MAX_CLIMB_SPAN;
    return climb;
}
