/* Writes results in the JSON format of Google Benchmark, which is one object for all of them. */
#pragma once

#include "bench/record/quantity.h"
#include "bench/record/record.h"
#include "host/results/complexity.h"

/* A zeroed document is empty. */
struct gbench_document {
    struct arena arena;
    struct text context, custom_context; /* the members of "context" */
    struct text entries;                 /* the elements of "benchmarks" */

    /* Of the current run. */
    double clock_hz;
    bool has_several_cpus;

    /* The current family: consecutive results of one benchmark, or of one other kernel. */
    struct gbench_family {
        const char *name;
        int64_t registration_index;
        size_t instance_count;
        const char *order, *time_unit; /* for its complexity */
        struct complexity_point *points;
        size_t point_count;
        struct quantity flags; /* of all `points` */
    } family;
    size_t family_count;
};

/* Adds what `record` contributes to `document`. */
void gbench_add_record(struct gbench_document *document, struct record *record);

/* Appends `document` to `out`, unless it has had no record, and frees it. */
void gbench_finish(struct gbench_document *document, struct text *out);
