/* Tests the adaptive search and step detection on synthetic curves with noise and disturbances. */
#include "bench/stats/adaptive_search.h"
#include "bench/stats/step_detection.h"
#include "tests/unit/support/unit.h"

#include <math.h>

#define ROUND_COUNT 300

static struct curve_model {
    double (*function)(double x);
    double edge, low, high;
    double noise, disturbance_probability; /* `noise` is a fraction of y */
    unsigned burst_length, measured_count;
    unsigned contended_count; /* measurements for which a busy sibling makes the estimate too low */
} model;
static uint64_t seed;
static struct search search;

static double draw_between(double low, double high)
{
    return low + (high - low) * (double)(random_next(&seed) >> 11) / 0x1p53;
}

/* A disturbance slows one measurement, or two in a row. */
static bool measure_point(struct search *, struct search_point *point)
{
    point->y.value =
        model.function((double)point->x) * draw_between(1 - model.noise, 1 + model.noise);
    if (model.burst_length == 0 && draw_between(0, 1) < model.disturbance_probability)
        model.burst_length = draw_between(0, 1) < 0.2 ? 2 : 1;
    if (model.burst_length > 0) {
        model.burst_length--;
        point->y.value *= draw_between(1.2, 3);
    }
    point->is_contended = point->y.is_noisy = model.measured_count < model.contended_count;
    point->y.value *= point->is_contended ? 0.9 : 1;
    model.measured_count++;
    return true;
}

static int free_search(void **)
{
    arena_free(&search.arena);
    return 0;
}

/* Searches `range`, and asserts the number, order, bounds and resolution of the points. */
static struct curve run_search(const char *range, double min_rise)
{
    static struct sweep sweep;
    free_search(nullptr);
    search = (struct search){&sweep, .min_rise = min_rise, .measure = measure_point};
    assert_true(sweep_parse(&search.arena, range, &sweep, &(struct error){}));
    search.max_point_count = search_count_points(&sweep);
    search_run(&search);
    assert_int_equal(search.point_count, search.max_point_count);
    assert_in_range(model.measured_count, search.max_point_count, 3 * search.max_point_count);
    assert_int_equal(search.points[0].x, sweep.values[0]);
    assert_int_equal(search.points[search.point_count - 1].x, sweep.values[1]);
    struct point *points = arena_alloc(&search.arena, search.point_count * sizeof(*points));
    for (size_t i = 0; i < search.point_count; i++) {
        assert_true(i == 0 || search.points[i].x > search.points[i - 1].x);
        assert_int_equal((search.points[i].x - sweep.values[0]) % sweep.resolution, 0);
        points[i] = (struct point){(double)search.points[i].x, search.points[i].y.value};
    }
    return curve_analyze(&search.arena, points, search.point_count, min_rise);
}

static bool is_near(const struct curve_feature *feature, double x, double tolerance)
{
    return feature->is_distinct && fabs(feature->x - x) <= tolerance * x;
}

/* Two misses overlap until the fillers between them no longer fit. The fillers take time too. */
static double model_reorder_buffer(double x)
{
    return (x <= model.edge ? model.low : model.high) + x / 6;
}

TEST(test_search_run_finds_sharp_step_within_one_percent)
{
    unsigned correct_count = 0;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        model = (struct curve_model){
            model_reorder_buffer, floor(draw_between(40, 900)),   400, draw_between(650, 800),
            .noise = 0.02,        .disturbance_probability = 0.05};
        struct curve curve = run_search("16..1024?1", 0.15);
        correct_count += curve.rise_count >= 1 && is_near(&curve.rises[0].step, model.edge, 0.011);
    }
    assert_in_range(correct_count, ROUND_COUNT * 99 / 100, ROUND_COUNT);
}

static double sigmoid(double x, double middle, double steepness)
{
    return 1 / (1 + pow(middle / x, steepness));
}

/* A sharp L1, a TLB whose misses grow slowly, an L2 with scattered pages, and an L3. */
static double model_caches(double x)
{
    double y = x <= 48 * KiB ? 5 : 14;
    y += x > 256 * KiB ? 7 * (1 - 256 * KiB / x) : 0;
    return y + 45 * sigmoid(x, model.edge, 6) + 300 * sigmoid(x, 24 * model.edge, 5);
}

TEST(test_search_run_finds_gradual_steps_above_min_rise)
{
    unsigned correct_count = 0;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        model = (struct curve_model){model_caches, draw_between(MiB, 3 * MiB), .noise = 0.02,
                                     .disturbance_probability = 0.05};
        struct curve curve = run_search("4K..256M?1K", 0.7);
        correct_count += curve.rise_count == 3 && is_near(&curve.rises[0].step, 48 * KiB, 0) &&
                         is_near(&curve.rises[1].step, model.edge, 0.25) &&
                         is_near(&curve.rises[2].step, 24 * model.edge, 0.25) &&
                         fabs(curve.plateaus[0].level / 5 - 1) < 0.03 &&
                         fabs(curve.plateaus[1].level / 14 - 1) < 0.05;
    }
    assert_in_range(correct_count, ROUND_COUNT * 97 / 100, ROUND_COUNT);
}

static double model_hinge(double x)
{
    return model.low * MAX(x / model.edge, 1);
}

/* Past its size, each further line overflows one more set, until all miss. */
static double model_set_overflow(double x)
{
    double fraction = MIN(MAX((x / model.edge - 1) * model.low, 0), 1);
    return 4 + 8 * fraction * (0.4 + 0.6 * fraction);
}

TEST(test_curve_analyze_finds_first_set_overflow)
{
    for (unsigned ways = 8; ways <= 16; ways += 4) {
        for (uint64_t size = 32 * KiB; size <= 128 * KiB; size += 16 * KiB) {
            model = (struct curve_model){model_set_overflow, (double)size, ways, .noise = 0.01};
            struct curve curve = run_search("4K..1M?1K", 0.7);
            assert_true(curve.rise_count == 1 && is_near(&curve.rises[0].step, model.edge, 0.035));
        }
    }
    /* Zen 3's 32 KiB, as measured. */
    static const struct point points[] = {{16, 3.99},  {24, 3.99},  {32, 4.17},
                                          {34, 5.75},  {35, 6.57},  {36, 9.29},
                                          {40, 11.74}, {48, 11.99}, {64, 12.02}};
    struct curve curve = curve_analyze(&search.arena, points, ARRAY_SIZE(points), 0.7);
    assert_true(curve.rise_count == 1 && is_near(&curve.rises[0].step, 32, 0));
}

TEST(test_curve_analyze_hinge_has_knee_and_no_step)
{
    unsigned correct_count = 0;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        model = (struct curve_model){model_hinge, draw_between(20, 200), 300, .noise = 0.005,
                                     .disturbance_probability = 0.05};
        struct curve curve = run_search("1..512?1", 0.15);
        correct_count += curve.rise_count == 1 && is_near(&curve.rises[0].knee, model.edge, 0.05) &&
                         !curve.rises[0].step.is_distinct;
    }
    assert_in_range(correct_count, ROUND_COUNT * 97 / 100, ROUND_COUNT);
}

static double model_ramp(double x)
{
    return model.low + model.high * x + model.edge / x;
}

TEST(test_curve_analyze_ramp_has_no_knee_or_step)
{
    unsigned false_positive_count = 0;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        model =
            (struct curve_model){model_ramp,           round % 3 == 0 ? draw_between(0, 2000) : 0,
                                 draw_between(1, 400), round % 3 == 1 ? draw_between(0, 2) : 0,
                                 .noise = 0.01,        .disturbance_probability = 0.05};
        struct curve curve = run_search("8..2048?1", 0.15);
        for (size_t i = 0; i < curve.rise_count; i++)
            false_positive_count +=
                curve.rises[i].step.is_distinct || curve.rises[i].knee.is_distinct;
    }
    assert_in_range(false_positive_count, 0, ROUND_COUNT / 100);
}

static double model_random(double)
{
    return draw_between(0, 1) < 0.2 ? 0 : draw_between(-1, 100);
}

TEST(test_search_run_measures_planned_point_count)
{
    static const char *const ranges[] = {"0..0?1",     "5..6?1", "0..20?1",
                                         "7..1000?64", "3..4?9", "0..0x7fffffffffffffff?1"};
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        model = (struct curve_model){.function = model_random};
        struct curve curve = run_search(ranges[round % ARRAY_SIZE(ranges)], 0.15);
        for (size_t i = 0; i < curve.rise_count; i++)
            assert_true(!isnan(curve.rises[i].step.x + curve.rises[i].knee.x));
    }
}

static double model_tall_rise(double x)
{
    return model.low + (x > model.edge ? model.high * (1 - model.edge / x) : 0);
}

TEST(test_curve_analyze_finds_tall_step_without_upper_plateau)
{
    model = (struct curve_model){model_tall_rise, 1400, 4, 60, .noise = 0.02};
    struct curve curve = run_search("8..3K?8", 0.15);
    assert_true(curve.plateau_count == 1 && is_near(&curve.rises[0].step, model.edge, 0.1));
}

TEST(test_curve_analyze_ignores_spike_and_dip)
{
    static const double ys[] = {4, 4, 9, 4, 4, 4, 14, 14, 14, 5, 14, 14};
    struct point points[ARRAY_SIZE(ys)];
    for (size_t i = 0; i < ARRAY_SIZE(ys); i++)
        points[i] = (struct point){(double)(KiB << i), ys[i]};
    struct curve curve = curve_analyze(&search.arena, points, ARRAY_SIZE(ys), 0.15);
    assert_int_equal(curve.rise_count, 1);
    assert_true(is_near(&curve.rises[0].step, 32 * KiB, 0));
    assert_true(curve.rises[0].step.uncertainty == 32 * KiB - 1);
    assert_true(curve.plateaus[0].level == 4 && curve.plateaus[1].level == 14);
}

static double model_two_levels(double x)
{
    return x <= model.edge ? model.low : model.high;
}

TEST(test_search_run_repeats_contended_points)
{
    for (unsigned contended_count = 1; contended_count <= 12; contended_count++) {
        model = (struct curve_model){model_two_levels, 48 * KiB, 4, 14,
                                     .contended_count = contended_count};
        struct curve curve = run_search("4K..4M?1K", 0.7);
        assert_int_equal(curve.plateau_count, 2);
        assert_true(curve.plateaus[0].level == 4 && curve.plateaus[1].level == 14);
    }
}

FIXTURES(.tear_down_group = free_search)
