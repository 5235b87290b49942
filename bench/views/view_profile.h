/* What the views of event, load and branch profiles share. Each function appends to `out`. */
#pragma once

#include "bench/views/views.h"

#define PROFILE_MAX_ROWS 12
#define PROFILE_SHARE_WIDTH 15 /* of a percentage with its margin */

/* The views of the "profile" records that have a member "memory" or "branches". */
table_view table_add_loads, table_add_branches;
csv_view csv_add_loads, csv_add_branches;
extern const char csv_loads_heading[], csv_branches_heading[];

/* A percentage, and the half-width of its 95% confidence interval. */
struct share {
    double percent, margin;
};

/* Returns the share `part` / `total`, which was estimated from `sample_count` samples. */
struct share profile_get_share(double part, double total, double sample_count);

/* Appends `share`, with the flags of `profile`, in PROFILE_SHARE_WIDTH columns. */
void profile_add_share(struct table *table, const struct json *profile, struct share share,
                       struct text *out);

/* Appends `value` with the flags of `profile` and one decimal, in 8 columns. */
void profile_add_number(struct table *table, const struct json *profile, double value,
                        struct text *out);

/* Appends `string` padded or truncated to `width` columns. With `keep_end`, truncates its start. */
void profile_add_fitted(struct text *out, const char *string, size_t width, bool keep_end);

/* Appends the location and the text of the source line `row` in `width` columns. */
void profile_add_line(struct text *out, const struct json *row, size_t width);

/* Appends the offset, the text and the function of the instruction `row` in `width` columns. */
void profile_add_instruction(struct text *out, const struct json *row, size_t width);

/* Returns how many of `row_count` rows a table shows. One more is shorter than their summary. */
static inline size_t profile_get_shown_count(size_t row_count)
{
    return row_count > PROFILE_MAX_ROWS + 1 ? PROFILE_MAX_ROWS : row_count;
}

/* Appends the line for `row_count` rows that are not shown, and have `percent` together. */
void profile_add_rest(struct table *table, const struct json *profile, double percent,
                      size_t row_count, struct text *out);

/* Appends the title of `profile`, which starts with `kind`, and adds its notes to `table`. */
void profile_add_title(struct table *table, const struct json *profile, const char *kind,
                       struct text *out);

/* Appends the CSV cells of `profile` from `prefix` up to the column "by", which is `section`. */
void profile_start_csv_row(const struct json *profile, const char *prefix, const char *section,
                           struct text *out);

/* Appends the member `key` of `object` as a CSV cell, which is empty if there is none. */
void profile_put_integer(struct text *out, const struct json *object, const char *key);
