/* The cells of the CSV format. Each csv_put function appends a comma and then a cell to `out`. */
#pragma once

#include "lib/json.h"

/* Appends the first cells of a row to `out`: `run_number`, `target` and the CPU of `record`. */
void csv_write_prefix(struct text *out, size_t run_number, const char *target,
                      const struct json *record);

/* Appends `string`, quoted and escaped as necessary. */
void csv_put_text(struct text *out, const char *string);

/*
 * Appends a cell for each key in the null-terminated array `keys`: that member of `object` if it is
 * a number or a string, and otherwise an empty cell.
 */
void csv_put_fields(struct text *out, const struct json *object, const char *const *keys);

/* Calls csv_put_fields() with the keys that follow `object`. */
#define CSV_PUT(out, object, ...)                                                                  \
    csv_put_fields(out, object, (const char *[]){__VA_ARGS__, nullptr})

/* Appends the Boolean member `key` of `object` as "yes" or "no". */
void csv_put_bool(struct text *out, const struct json *object, const char *key);

/* Appends two cells: the "kernel" and the "params" of `result`. */
void csv_put_kernel(struct text *out, const struct json *result);
