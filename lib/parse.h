/* Parsing of numbers, and matching of names, in user input. */
#pragma once

#include "lib/base.h"

/* Returns 0 to 35 for a digit or a letter of either case, and 36 for any other `character`. */
unsigned digit_value(char character);

/*
 * Reads digits of `base` into `value`. Every scan function advances `cursor` past the number, or
 * leaves it unchanged and returns false if there is no number or it overflows.
 */
bool scan_digits(const char **cursor, unsigned base, uint64_t *value);
/* Reads a decimal number, or a hexadecimal one after "0x", into `value`. */
bool scan_unsigned(const char **cursor, uint64_t *value);
/* Like scan_unsigned(), with an optional suffix K, M or G (or KB, KiB, ...) for a power of 1024. */
bool scan_size(const char **cursor, uint64_t *value);

/* Reads a decimal number with an optional minus sign, fraction and exponent into `value`. */
bool scan_real(const char **cursor, double *value);

/* Like scan_unsigned(), but returns false unless the number is all of `string`. */
bool parse_unsigned(const char *string, uint64_t *value);

/* Like scan_size(), but returns false unless the size is all of `string`. */
bool parse_size(const char *string, uint64_t *value);

/* Returns true if `string` matches `pattern`, which may contain * and ?. Ignores case. */
bool glob_match(const char *pattern, const char *string);

/* Finds the candidate nearest to a misspelled name. Set `name`, and zero the other members. */
struct nearest {
    const char *name;
    const char *best; /* null until a candidate is close enough */
    size_t distance;  /* edit distance from `name` to `best` */
};

/* Stores `candidate` in `nearest->best` if it is close enough and the closest so far. */
void nearest_update(struct nearest *nearest, const char *candidate);
