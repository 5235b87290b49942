/* The "arrays" of a result, in the table and as CSV rows. */
#pragma once

#include "bench/render/table.h"

/* Appends a summary, a series and a histogram of each array of `result` to `out`. */
void table_add_arrays(struct table *table, const struct json *result, struct text *out);

/* Iterates over the CSV rows of `array`. Set that member, and leave the rest zero. */
struct array_row {
    const struct json *array;
    /*
     * The current row as a count named NAME[INDEX], whose "value" has its exact text in `string`.
     * An array without values has one row, which is the array itself.
     */
    struct json entry;

    const struct json *element;
    size_t row_count;
    struct json value, flag;
    char name[128], digits[32], note[96];
};

/* Moves `row` to the next row of its array. Returns false after the last. */
bool array_advance_row(struct array_row *row);
