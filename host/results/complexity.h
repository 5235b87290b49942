/* Fits times to a coefficient times a function of the input's size, by least squares. */
#pragma once

#include <stddef.h>

struct complexity_point {
    double n, time;
    double term; /* the value of the user's own function at `n`, for the order "f(N)" */
};

struct complexity_fit {
    const char *order;
    double coefficient;
    double rms; /* the root mean square of the residuals, as a fraction of the mean time */
};

/*
 * Fits the `count` `points` to `order`: "(1)", "lgN", "N", "NlgN", "N^2", "N^3" or "f(N)". Any
 * other `order` selects the best of the first six.
 */
struct complexity_fit complexity_fit_points(const struct complexity_point *points, size_t count,
                                            const char *order);
