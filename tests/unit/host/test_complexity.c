/* The fit of times to a complexity. */
#include "host/results/complexity.h"
#include "tests/unit/support/unit.h"

#include <math.h>

enum { POINT_COUNT = 8 };

TEST(test_complexity_recovers_order_and_coefficient)
{
    static const char *const orders[] = {"(1)", "lgN", "N", "NlgN", "N^2", "N^3"};
    uint64_t seed = 7;
    for (size_t trial = 0; trial < 600; trial++) {
        size_t index = trial % ARRAY_SIZE(orders);
        double coefficient = (double)(1 + random_next(&seed) % 1000) / 16;
        struct complexity_point points[POINT_COUNT];
        for (size_t i = 0; i < POINT_COUNT; i++) {
            double n = (double)((4 + random_next(&seed) % 4) << 2 * i);
            const double terms[] = {1, log2(n), n, n * log2(n), n * n, n * n * n};
            points[i] = (struct complexity_point){n, coefficient * terms[index], terms[index] / 2};
        }
        struct complexity_fit fit = complexity_fit_points(points, POINT_COUNT, "auto");
        assert_string_equal(fit.order, orders[index]);
        assert_true(fabs(fit.coefficient / coefficient - 1) < 1e-9 && fit.rms < 1e-9);
        fit = complexity_fit_points(points, POINT_COUNT, "f(N)");
        assert_true(fabs(fit.coefficient / coefficient - 2) < 1e-9);
    }
}

TEST(test_complexity_keeps_a_requested_order)
{
    const struct complexity_point points[] = {{.n = 1, .time = 1}, {.n = 3, .time = 3}};
    struct complexity_fit fit = complexity_fit_points(points, ARRAY_SIZE(points), "(1)");
    assert_string_equal(fit.order, "(1)");
    assert_true(fit.coefficient == 2 && fit.rms == 0.5);
}
