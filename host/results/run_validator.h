/*
 * Checks that the runs that `report` reads are complete, and prints what is missing. It joins the
 * boots of a run that an image resumed after a reset.
 */
#pragma once

#include "bench/record/record.h"

/* A zeroed validator is ready for the first record. */
struct run_validator {
    bool is_incomplete; /* a missing record has been reported */

    /* The run that has not ended. `name` is that of its file, or null if there is no such run. */
    struct open_run {
        const char *name;
        size_t line_number, result_count;
        int64_t journal_first, journal_key;
        bool is_replaying; /* just resumed, so earlier results may be repeated */
    } run;
    struct text machine; /* the latest machine record */
};

/* Checks `record`, from line `line_number` of the file `name`. Returns false if it is a repeat. */
bool validator_add_record(struct run_validator *validator, const char *name, size_t line_number,
                          struct record *record);

/* Reports a run that has no end record. Call it at the end of the input. */
void validator_finish(struct run_validator *validator);

/* Frees what `validator` owns. */
void validator_free(struct run_validator *validator);
