/*
 * How each type of record is displayed. table_add_TYPE() appends the lines for `record` to `out`,
 * and adds its notes to `table`. csv_add_TYPE() appends its rows, under csv_TYPE_heading, to `out`;
 * each starts with `prefix`, from csv_write_prefix(). printer.c maps the types to these functions.
 */
#pragma once

#include "bench/record/record.h"
#include "bench/render/table.h"

typedef void table_view(struct table *table, const struct json *record, struct text *out);
typedef void csv_view(const struct json *record, const char *prefix, struct text *out);

/* table_add_metrics() takes a result record, and adds the lines below its row. */
table_view table_add_machine, table_add_result, table_add_metrics, table_add_advice,
    table_add_instruction, table_add_profile, table_add_trace, table_add_response, table_add_scan,
    table_add_comparison, table_add_change, table_add_tally, table_add_selftest;

/* Advice uses the heading of results. */
csv_view csv_add_result, csv_add_advice, csv_add_instruction, csv_add_figure, csv_add_profile,
    csv_add_trace, csv_add_response, csv_add_change;

extern const char csv_result_heading[], csv_instruction_heading[], csv_figure_heading[],
    csv_profile_heading[], csv_trace_heading[], csv_response_heading[], csv_change_heading[];

table_view table_add_cache;
csv_view csv_add_cache;
extern const char csv_cache_heading[];

/* Appends `word` to `out` with the flag of `quantity`, in place of its number. */
void table_append_word(struct table *table, const struct quantity *quantity, const char *word,
                       struct text *out);

/* Appends the CPUs of a total and the co-runner of `result`, if it has them, to `name`. */
void table_append_corunner(struct text *name, const struct json *result);

/* For the rows of a sweep, which share these parts of table_add_result(). */

/* Returns the CPU column of `result`, and notes the meaning of a core type's letter in `table`. */
struct cell table_format_cpu(struct table *table, const struct json *result);

/* Returns the cell of `rate`, and scales it to the prefix in `*prefix` unless it is in GB/s. */
struct cell table_format_rate(struct table *table, const struct json *result,
                              const struct json *rate, const char **prefix);

/* Returns the cell of `metric`, an object of `record`. */
struct cell table_format_metric(struct table *table, const struct json *record,
                                const struct json *metric);

/* Returns true if `result` has a time, and is a routine or declares its work. */
bool table_shows_time(const struct json *result);

/*
 * table_add_details() appends indented lines on how `result` was measured, without the values that
 * a sweep has in columns. table_add_outcome() appends its program's text and why it is not `ok`.
 */
table_view table_add_details, table_add_outcome;

/* Appends a line for each stack of `profile` to `out`, as flamegraph.pl and speedscope read them.
 */
void folded_add_profile(const struct json *profile, struct text *out);

/*
 * Returns the greatest distance, in percentage points, from the fraction `samples` / `total` to a
 * bound of its 95% confidence interval.
 */
double profile_get_margin(double samples, double total);

/* Appends the title "`kind` of KERNEL: `description`" of the profile or trace `record` to `out`. */
void table_add_title(struct table *table, const struct json *record, const char *kind,
                     const char *description, struct text *out);
