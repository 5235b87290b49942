/* Decimal formatting of doubles, for an image's printf and as a faster replacement for libc's. */
#pragma once

#include "lib/base.h"

#define DECIMAL_SIZE 38

/*
 * Formats `value` into `out` like "%.*f", with `precision` limited to 15. A magnitude of 2^64 or
 * more is written as "inf". Returns the address of the terminating NUL.
 */
char *decimal_write(char out[DECIMAL_SIZE], double value, int precision);

/* Writes `value` to `out` as "%ld" does, and returns the address of the NUL. */
char *decimal_write_integer(char out[DECIMAL_SIZE], int64_t value);
