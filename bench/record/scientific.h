/* Formats a double to a number of significant digits, as printf's %g does. An image lacks that. */
#pragma once

#include "lib/base.h"

/* The significant digits that identify every float, and every double. */
enum { FLOAT_DIGITS = 9, DOUBLE_DIGITS = 17 };

#define SCIENTIFIC_SIZE sizeof("-1.2345678901234567e-308")

/* Writes `value` to `out` as "%.*g" would with a `digit_count` from 1 to 17. Any NaN is "nan". */
void scientific_write(char out[SCIENTIFIC_SIZE], double value, unsigned digit_count);
