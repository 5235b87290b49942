#include "bench/stats/adaptive_search.h"

#include "bench/stats/step_detection.h"
#include "lib/libc.h"

#define MIN_EXTRA_POINTS 7
/* Bisection ends when a gap is this fraction of x, or spans MIN_RISE_FRACTION of its rise. */
#define RESOLUTION 0.01
#define NOISY_RESOLUTION 0.04
#define MIN_RISE_FRACTION 0.08
/* A point this fraction above the curve's envelope is an outlier, and is measured again. */
#define OUTLIER_MARGIN 0.08
#define NOISY_OUTLIER_MARGIN 0.5
/* A disturbance can outlast two attempts, so a step gets a third when this many points remain. */
#define FINAL_RETRY_POINTS 4
#define NOISY_PENALTY 1.05

/* An index counts multiples of the resolution from 0, so that the grid's values are round. */
static int64_t index_to_value(const struct sweep *sweep, uint64_t index)
{
    return sweep->values[0] % sweep->resolution + (int64_t)index * sweep->resolution;
}

static uint64_t value_to_index(const struct sweep *sweep, int64_t value)
{
    return (uint64_t)(value / sweep->resolution);
}

/* Returns the next index of the geometric grid 1, 2, 3, 4, 6, 8, 12 and so on. */
static uint64_t get_next_grid_index(uint64_t index)
{
    if (index < 2)
        return index + 1;
    uint64_t half = BIT(62 - __builtin_clzll(index));
    return (index / half + 1) * half;
}

size_t search_count_points(const struct sweep *sweep)
{
    uint64_t low = value_to_index(sweep, sweep->values[0]);
    uint64_t high = value_to_index(sweep, sweep->values[1]);
    size_t grid_size = 1;
    for (uint64_t index = low; index < high; index = get_next_grid_index(index))
        grid_size++;
    return MIN(grid_size + grid_size / 3 + MIN_EXTRA_POINTS, high - low + 1);
}

static double get_score(const struct quantity *y)
{
    return y->value * (y->is_noisy ? NOISY_PENALTY : 1);
}

static bool is_better(const struct search_point *point, const struct search_point *stored)
{
    if (point->y.reason)
        return false;
    return point->is_contended == stored->is_contended
               ? get_score(&point->y) < get_score(&stored->y)
               : stored->is_contended;
}

/* Measures at `x` and stores the point, or the better of two. Returns false to end the search. */
static bool measure_point(struct search *search, int64_t x)
{
    struct search_point point = {.x = x, .attempt_count = 1}, *stored = search->points;
    bool keep_going = search->measure(search, &point);
    struct search_point *end = search->points + search->point_count;
    while (stored < end && stored->x < x)
        stored++;
    bool is_new = stored == end || stored->x != x;
    if (is_new) {
        memmove(stored + 1, stored, (size_t)(end - stored) * sizeof(*stored));
        search->point_count++;
    } else {
        point.attempt_count = ++stored->attempt_count;
    }
    if (is_new || is_better(&point, stored))
        *stored = point;
    return keep_going;
}

/* The state for choosing the next value. */
struct chooser {
    const struct search *search;
    struct arena arena;
    const struct search_point **points; /* those that have a value */
    struct curve curve;                 /* through those */
    const struct search_point *best;    /* the start of the best gap to bisect so far */
    double best_priority;
};

static void build_curve(struct chooser *chooser)
{
    const struct search *search = chooser->search;
    struct point *points = arena_alloc(&chooser->arena, search->point_count * sizeof(*points));
    size_t count = 0;
    chooser->points = arena_alloc(&chooser->arena, search->point_count * sizeof(void *));
    for (size_t i = 0; i < search->point_count; i++) {
        const struct search_point *point = &search->points[i];
        if (point->y.reason)
            continue;
        chooser->points[count] = point;
        points[count++] = (struct point){(double)point->x, point->y.value};
    }
    chooser->curve = curve_analyze(&chooser->arena, points, count, search->min_rise);
}

/*
 * Returns a point to measure again, or null. One slow measurement can create or move a step, so the
 * points that define a feature need at least two attempts.
 */
static const struct search_point *find_retry_point(const struct chooser *chooser)
{
    const struct curve *curve = &chooser->curve;
    const struct search_point **points = chooser->points;
    size_t remaining_count = chooser->search->max_point_count - chooser->search->point_count;
    unsigned min_attempts = remaining_count <= FINAL_RETRY_POINTS ? 3 : 2;
    /* Only the lower half gets a third attempt: small values are quicker to measure. */
    for (size_t i = 0; i < curve->count; i++)
        if (points[i]->is_contended &&
            points[i]->attempt_count < (2 * i < curve->count ? min_attempts : 2))
            return points[i];
    for (size_t i = 0; i < curve->rise_count; i++) {
        const struct rise *rise = &curve->rises[i];
        bool is_large = rise->step.rise_fraction > MIN_RISE_FRACTION;
        if (points[rise->step.index + 1]->attempt_count < (is_large ? min_attempts : 2))
            return points[rise->step.index + 1];
        if (points[rise->knee.index + 1]->attempt_count < min_attempts)
            return points[rise->knee.index + 1];
    }
    /* A slow point within a climb looks like the start of a plateau. */
    for (size_t i = 1; i < curve->plateau_count; i++)
        if (points[curve->plateaus[i].first]->attempt_count < 2)
            return points[curve->plateaus[i].first];
    for (size_t i = 0; i < curve->count; i++) {
        double margin = points[i]->y.is_noisy ? NOISY_OUTLIER_MARGIN : OUTLIER_MARGIN;
        if (points[i]->attempt_count < 2 && points[i]->y.value > curve->envelope[i] * (1 + margin))
            return points[i];
    }
    return nullptr;
}

static double get_relative_gap(const struct search_point *point)
{
    return (double)(point[1].x - point->x) / (double)point[1].x;
}

static void consider_gap(struct chooser *chooser, const struct search_point *start, double priority)
{
    if (start[1].x - start->x > chooser->search->sweep->resolution &&
        priority > chooser->best_priority) {
        chooser->best = start;
        chooser->best_priority = priority;
    }
}

static void consider_feature(struct chooser *chooser, const struct curve_feature *feature,
                             double weight)
{
    const struct search_point *start = chooser->points[feature->index];
    /* A finer resolution would not locate a wide, noisy rise more accurately. */
    bool is_wide = feature->uncertainty > (double)(start[1].x - start->x);
    double resolution = is_wide && start->y.is_noisy ? NOISY_RESOLUTION : RESOLUTION;
    if (get_relative_gap(start) > resolution && feature->rise_fraction > MIN_RISE_FRACTION)
        consider_gap(chooser, start, weight * get_relative_gap(start));
}

/* Once all rises are resolved, the remaining points go to wide gaps in which y changes most. */
static void consider_all_gaps(struct chooser *chooser)
{
    for (size_t i = 0; i + 1 < chooser->search->point_count; i++) {
        const struct search_point *point = &chooser->search->points[i];
        double larger = MAX(point->y.value, point[1].y.value);
        double change = larger > 0 ? __builtin_fabs(point[1].y.value - point->y.value) / larger : 0;
        consider_gap(chooser, point, get_relative_gap(point) * (change + OUTLIER_MARGIN));
    }
}

/* Returns the value to measure next, which is never negative, or -1 if the search is complete. */
static int64_t choose_next_value(struct chooser *chooser)
{
    const struct curve *curve = &chooser->curve;
    const struct sweep *sweep = chooser->search->sweep;
    build_curve(chooser);
    const struct search_point *retry = find_retry_point(chooser);
    if (retry || chooser->search->point_count == chooser->search->max_point_count)
        return retry ? retry->x : -1;
    for (size_t i = 0; i < curve->rise_count; i++) {
        consider_feature(chooser, &curve->rises[i].step, 1);
        consider_feature(chooser, &curve->rises[i].knee, 0.25);
    }
    /* A plateau of two points may be level by chance. */
    for (size_t i = 1; i < curve->plateau_count; i++)
        if (curve->plateaus[i].last == curve->plateaus[i].first + 1)
            consider_gap(chooser, chooser->points[curve->plateaus[i].first], 1);
    if (!chooser->best)
        consider_all_gaps(chooser);
    if (!chooser->best)
        return -1;
    uint64_t low = value_to_index(sweep, chooser->best[0].x);
    return index_to_value(sweep, (low + value_to_index(sweep, chooser->best[1].x)) / 2);
}

void search_run(struct search *search)
{
    const struct sweep *sweep = search->sweep;
    search->points = arena_alloc(&search->arena, search->max_point_count * sizeof(*search->points));
    uint64_t high = value_to_index(sweep, sweep->values[1]);
    for (uint64_t index = value_to_index(sweep, sweep->values[0]);;
         index = get_next_grid_index(index)) {
        if (search->point_count == search->max_point_count ||
            !measure_point(search, index_to_value(sweep, MIN(index, high))))
            return;
        if (index >= high)
            break;
    }
    for (bool keep_going = true; keep_going;) {
        struct chooser chooser = {.search = search};
        int64_t x = choose_next_value(&chooser);
        arena_free(&chooser.arena);
        keep_going = x >= 0 && measure_point(search, x);
    }
}
