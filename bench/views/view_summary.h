/* The summary: the figures of a run, collected on one page at the end of the table. */
#pragma once

#include "bench/render/table.h"

/* The size in characters of a screen that has too few rows for the normal layout; else zeroed. */
struct summary_extent {
    size_t columns, rows;
};

/* The figures so far. A zeroed page is empty. */
struct summary_page {
    struct arena arena;
    struct summary_entry {
        const char *heading, *name;
        const char *text;   /* the formatted value, or null if there is none */
        const char *reason; /* why `text` is null */
    } *entries;
    size_t count;
    struct summary_extent screen;
    bool is_hiding_rows; /* the last result got no row */
};

/* Returns true if `result` gets no row, because its figures replace it. A failure always has one.
 */
bool summary_hide_result(struct summary_page *page, const struct json *result);

/* Adds the record `figure` to `page`, and its notes to `table`. */
void summary_add_figure(struct summary_page *page, struct table *table, const struct json *figure);

/* Appends the figures of `page` to `out`, and empties it. */
void summary_flush(struct summary_page *page, struct text *out);
