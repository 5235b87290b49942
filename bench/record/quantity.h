/* A number with its uncertainty and flags, or the reason that there is no number. */
#pragma once

#include "lib/json.h"

/* The "source" field of a count, from the most to the least trustworthy. */
enum count_source { SOURCE_PMU, SOURCE_EMULATED, SOURCE_ESTIMATE };

/* A zeroed quantity is an exact 0. */
struct quantity {
    double value, uncertainty;
    const char *reason; /* if set, there is no value */
    bool is_estimate;   /* derived from the clock, not counted */
    bool is_emulated, is_noisy;
};

/* Returns the name of `source` in a record. */
const char *count_source_get_name(enum count_source source);

/* Returns the "source" field of `count`, or SOURCE_PMU if it has none. */
enum count_source count_source_read(const struct json *count);

/* Returns true if an emulator's count of `event` equals a real CPU's, as that of instructions does.
 */
bool event_is_exact_when_emulated(const char *event);

/* Adds the flags of `from` to `to`, which was derived from it, and its reason if `to` has none. */
void quantity_merge_flags(struct quantity *to, const struct quantity *from);

/*
 * Returns `count`, an object of `record`, with the flags to display. These are set even if it has
 * no value, and `is_emulated` is not set for an `event` that is exact under emulation.
 */
struct quantity quantity_read_count(const struct json *record, const struct json *count,
                                    const char *event);

/*
 * Returns the value and flags in `object`, a count or similar object of `record`, or else only its
 * reason, which points into `object`.
 */
struct quantity quantity_read(const struct json *record, const struct json *object);

/* Returns the count of `event` in `result` for each unit of work, or for one copy if it has none.
 */
struct quantity quantity_read_cost(const struct json *result, const char *event);

/* Appends the fields of `quantity` to the open JSON object in `out`. */
void quantity_write(const struct quantity *quantity, struct text *out);
