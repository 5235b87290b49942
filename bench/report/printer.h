/* Formats records as a table, CSV, JSON Lines or folded stacks, as they arrive. */
#pragma once

#include "bench/job/job.h"
#include "bench/record/record.h"
#include "bench/render/csv_table.h"
#include "bench/render/plot.h"
#include "bench/views/view_cores.h"
#include "bench/views/view_cpu_matrix.h"
#include "bench/views/view_ratios.h"
#include "bench/views/view_summary.h"
#include "bench/views/view_sweep.h"

/* Set `format` and `table.is_verbose`, and leave the rest zero. */
struct printer {
    enum format format;
    size_t run_count, result_count, failed_count;
    size_t planned_count; /* results in the latest run */
    char target[64];      /* of the latest run */
    bool is_run_open;     /* a machine record has arrived, and its end record has not */
    bool has_failed_selftest;
    struct table table;
    struct csv_table csv;

    /* Parts of the table that span several records, and are held until their last. */
    struct sweep_table sweep;
    struct cpu_matrix matrix;
    struct scaling_chart scaling;
    struct load_chart load;
    struct plot plot;
    struct ratio_table ratios;
    struct summary_page summary;
};

/*
 * Appends the output for the intact `record` to `out`. Fails, and appends nothing, if it is
 * malformed or in a later format.
 */
bool printer_add_record(struct printer *printer, struct record *record, struct text *out,
                        struct error *error);

/* Appends what `printer` still holds to `out`, and frees that. Call it after the last record. */
void printer_flush(struct printer *printer, struct text *out);
