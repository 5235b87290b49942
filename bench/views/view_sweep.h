/*
 * The table's view of a sweep: one row for each result, below a heading of parameters and values.
 * A sweep starts with consecutive results of one kernel whose parameters differ, so the first is
 * held until the second arrives. Every later row is written at once.
 */
#pragma once

#include "bench/record/record.h"
#include "bench/render/table.h"

/* A cell of a row, or the layout of its column. */
struct sweep_column {
    const char *heading; /* printable, like `text` */
    const char *text;
    size_t width;
    bool is_key; /* it identifies the row, so every band repeats it */
    size_t band; /* the index of the band that has it */
};

struct sweep_columns {
    struct arena arena;
    struct sweep_column *items;
    size_t count;
};

/* A zeroed sweep is empty. */
struct sweep_table {
    struct arena arena;
    const struct json *first; /* the first result that may belong to it, or null */
    struct text held;         /* records that are not shown yet */
    size_t held_count;        /* of the results that were ever in `held` */
    bool has_rows;            /* a result's parameters have differed from those of `first` */
    size_t key_count; /* the leading parameters, which are columns; the title has the rest */

    /* Columns that do not fit beside the first band form further bands, which follow the sweep. */
    struct sweep_columns layout;
    struct text title, *bands;
    size_t band_count;
};

/* Returns true if `record` is a result that cannot join `sweep`, which must be flushed first. */
bool sweep_ends_before(const struct sweep_table *sweep, struct record *record);

/*
 * Appends `record` to `sweep->held` and returns true, if its form depends on a later result.
 * Otherwise the caller must show the held records, and then `record`.
 */
bool sweep_hold_record(struct sweep_table *sweep, struct record *record);

/* Appends the row of `result` to `out`, and its footnotes to `table`. Needs `sweep->has_rows`. */
void sweep_add_row(struct sweep_table *sweep, struct table *table, const struct json *result,
                   struct text *out);

/* Appends the further bands of `sweep` to `out`, and frees and empties `sweep`. */
void sweep_flush(struct sweep_table *sweep, struct table *table, struct text *out);

/*
 * For view_sweep.c: appends a cell to `row` for each value of `result`, after its first `key_count`
 * parameters and whatever else identifies it. Sets `title` to the rest of its name.
 */
void sweep_format_cells(struct table *table, const struct json *result, size_t key_count,
                        struct sweep_columns *row, struct text *title);
