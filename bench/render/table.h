/* What all views of the table format share: the current heading, notes, numbers and names. */
#pragma once

#include "bench/record/quantity.h"
#include "lib/string_list.h"
#include "lib/text_wrap.h"

#define TABLE_WIDTH TERMINAL_WIDTH

/* A zeroed table is empty. */
struct table {
    struct text heading; /* above the last row; empty it to make the next row repeat its heading */
    struct text notes;   /* a line each, written at the end of the run */
    size_t note_count;   /* including `missing_count`, and those beyond the limit */
    struct arena arena;
    struct missing_values {
        const char *reason;
        struct string_list names;
    } *missing;
    struct footnote {
        const char *text;
        bool has_other_numbers; /* some row that refers to it had other numbers in `text` */
    } *footnotes;
    size_t missing_count, footnote_count;
    const char *pmu_absence; /* the reason for no PMU, if the header has given it */
    struct text last_advice; /* the last one that had no verdict */
    bool has_estimate_note, has_emulated_note;
    bool shows_cpu;   /* the results come from several CPUs */
    bool is_in_sweep; /* the last result is a row of a sweep, so its values are in columns */
    bool is_verbose;  /* --verbose; flushing keeps it */
};

/* A formatted number. It ends in a flag or a space, which keeps decimal points aligned. */
struct cell {
    char text[48];
};

/* Append `string`, or formatted text, to `out` wrapped to the table's width. See text_wrap(). */
#define table_wrap(out, string, indent) table_printf(out, indent, "%s", string)
#define table_printf(out, indent, ...) text_wrap_printf(out, TABLE_WIDTH, indent, __VA_ARGS__)

/* Removes trailing spaces from `out`, and appends a newline. */
void table_end_line(struct text *out);

/* Appends the spaces that extend a field of `used` columns to `width`, if it is narrower. */
void table_pad_field(struct text *out, size_t width, size_t used);

/* Appends the character in `row`, counted from 0 at the bottom, of a bar `height` rows high. */
void table_add_bar_cell(struct text *out, double height, size_t row);

/* Appends `label` padded to `width` columns, or on separate lines if it is wider. */
void table_start_line(struct text *out, const char *label, size_t width);

/* Makes `heading` that of `table`. Returns true if it changed, so that it must be written. */
bool table_set_heading(struct table *table, const char *heading);

/* Adds the formatted line to the notes of `table`, unless it is already there. */
void table_add_note(struct table *table, const char *format, ...) PRINTF(2);

/* Notes that the value `name` is missing for `reason`. Names with equal reasons share a note. */
void table_add_missing(struct table *table, const char *name, const char *reason);

/* Returns the note of `table` on the values that are missing for `reason`, or null. */
struct missing_values *table_find_missing(const struct table *table, const char *reason);

/* Appends the first few `names` to `out`, and the number of the others. */
void table_append_names(struct text *out, const struct string_list *names);

/*
 * Returns the number, from 1, of the footnote `text`, which is added to `table` unless one differs
 * from it only in its numbers. Returns 0 if `table` has too many.
 */
size_t table_add_footnote(struct table *table, const char *text);

/* Appends the notes of `table` to `out`, and frees and empties `table`. */
void table_flush(struct table *table, struct text *out);

/* Returns the decimals to show for `value`: none if it is large, else 4 if `is_fine`, else 2. */
int table_choose_precision(double value, bool is_fine);

/* Formats `quantity` with `precision` decimals and its flags, and adds notes on those to `table`.
 */
struct cell table_format_number(struct table *table, const struct quantity *quantity,
                                int precision);

/* Returns true if `count` has a value. Otherwise notes its reason in `table`. */
bool table_check_value(struct table *table, const struct json *count);

/* Formats the member `key` of `count` in `record` likewise, or returns "-" and notes the reason. */
struct cell table_format_value(struct table *table, const struct json *record,
                               const struct json *count, const char *key);

/* Removes the trailing space from `cell`, and returns its text. */
const char *cell_trim(struct cell *cell);

/* Returns a copy of `string` in `arena`, escaped as text_add_printable() does. */
const char *table_copy_printable(struct arena *arena, const char *string);

/* Appends the value of `param`, a member of a record's "params", to `out`. */
void table_append_param_value(struct text *out, const struct json *param);

/* Appends the name `kernel` and then the object `params`, as " NAME=VALUE" each, to `out`. */
void table_append_kernel(struct text *out, const char *kernel, const struct json *params);

/* Calls table_append_kernel() with the "kernel" and "params" of `record`, and appends " [VARIANT]".
 */
void table_append_name(struct text *out, const struct json *record);

/*
 * Appends the JSON array items from `first` up to `end` (or null) to `out` as a CPU list such as
 * "0,4-7". Each item is a number, or an entry of the machine record's "cpus".
 */
void table_append_cpus(struct text *out, const struct json *first, const struct json *end);

/* Returns the number of the CPU that ran the other half of the pair in `result`. */
double table_get_corunner_cpu(const struct json *result);
