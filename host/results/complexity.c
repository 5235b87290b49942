#include "host/results/complexity.h"

#include "lib/base.h"

#include <math.h>
#include <string.h>

/* Each function is N to the power `exponent`, times the logarithm of N if `has_logarithm`. */
static const struct order {
    const char *name;
    double exponent;
    bool has_logarithm, is_custom;
} orders[] = {
    {.name = "(1)"},
    {.name = "lgN", .has_logarithm = true},
    {.name = "N", .exponent = 1},
    {.name = "NlgN", .exponent = 1, .has_logarithm = true},
    {.name = "N^2", .exponent = 2},
    {.name = "N^3", .exponent = 3},
    {.name = "f(N)", .is_custom = true},
};

static double evaluate_term(const struct order *order, const struct complexity_point *point)
{
    if (order->is_custom)
        return point->term;
    return pow(point->n, order->exponent) * (order->has_logarithm ? log2(point->n) : 1);
}

static struct complexity_fit fit_order(const struct complexity_point *points, size_t count,
                                       const struct order *order)
{
    double product_sum = 0, square_sum = 0, time_sum = 0, residual_sum = 0;
    for (size_t i = 0; i < count; i++) {
        double term = evaluate_term(order, &points[i]);
        product_sum += term * points[i].time;
        square_sum += term * term;
        time_sum += points[i].time;
    }
    double coefficient = product_sum / square_sum;
    for (size_t i = 0; i < count; i++)
        residual_sum += pow(points[i].time - coefficient * evaluate_term(order, &points[i]), 2);
    return (struct complexity_fit){order->name, coefficient,
                                   sqrt(residual_sum * (double)count) / time_sum};
}

struct complexity_fit complexity_fit_points(const struct complexity_point *points, size_t count,
                                            const char *order)
{
    struct complexity_fit best = fit_order(points, count, &orders[0]);
    for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
        struct complexity_fit fit = fit_order(points, count, &orders[i]);
        if (strcmp(fit.order, order) == 0)
            return fit;
        if (!orders[i].is_custom && fit.rms < best.rms)
            best = fit;
    }
    return best;
}
