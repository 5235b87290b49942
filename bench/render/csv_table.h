/*
 * Writes the headings of CSV, and gives each parameter a column after the fixed ones wherever those
 * include "params".
 */
#pragma once

#include "bench/record/params.h"

/* Zero-initialize it. */
struct csv_table {
    /*
     * Set it if the records need not be printed as they arrive. The first 2 MiB of text are
     * then held, so that a heading has the parameters of later records too.
     */
    bool is_deferred;
    struct param_names names;
    const char *heading; /* the fixed columns of the last heading */
    struct text held_text;
    struct held_line *held_lines;
    size_t held_count;
};

/* Adds a column for each parameter that the `machine` record announces. */
void csv_table_add_machine(struct csv_table *table, const struct json *machine);

/*
 * Appends `rows`, which are the lines of `record` with the columns of `heading`, to `out`. A
 * heading precedes them if the columns have changed.
 */
void csv_table_add_rows(struct csv_table *table, const char *heading, const struct json *record,
                        const char *rows, struct text *out);

/* Appends the text that `table` holds to `out`, and frees `table`. */
void csv_table_flush(struct csv_table *table, struct text *out);
