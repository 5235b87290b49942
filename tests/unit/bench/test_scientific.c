#include "bench/record/scientific.h"
#include "tests/unit/support/unit.h"

#include <float.h>
#include <math.h>

static void check_against_printf(double value, unsigned digit_count)
{
    char actual[SCIENTIFIC_SIZE], expected[64];
    scientific_write(actual, value, digit_count);
    snprintf(expected, sizeof(expected), "%.*g", (int)digit_count, value);
    assert_string_equal(actual, isnan(value) ? "nan" : expected);
}

TEST(test_scientific_write_matches_printf_at_boundaries)
{
    static const double values[] = {0,    1,    0.5,  2.5,     9.5,     0.125,        99999.5,
                                    1e-4, 1e-5, 1e16, 1e17,    0x1p53,  0.0000999999, 100,
                                    1e23, NAN,  1e9,  DBL_MAX, DBL_MIN, DBL_TRUE_MIN, INFINITY};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        for (unsigned digit_count = 1; digit_count <= DOUBLE_DIGITS; digit_count++) {
            check_against_printf(values[i], digit_count);
            check_against_printf(-values[i], digit_count);
        }
    }
}

TEST(test_scientific_write_matches_printf_for_random_values)
{
    uint64_t seed = 1;
    for (unsigned i = 0; i < 5000; i++) {
        uint64_t bits = random_next(&seed);
        double value;
        memcpy(&value, &bits, sizeof(value));
        check_against_printf(value, 1 + i % DOUBLE_DIGITS);
        check_against_printf((double)(bits >> i % 64) / 1024, 1 + i % DOUBLE_DIGITS);
    }
}
