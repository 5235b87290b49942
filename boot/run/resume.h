/*
 * Finds in saved records where an interrupted run stopped. It makes no firmware calls.
 *
 * Each boot has its own file, with only the records of that boot. Its machine record has a
 * "journal" object: "first" is the number of the file in which the run began, "kept" counts the
 * results in earlier files, and "key" identifies one run of one plan on one machine.
 */
#pragma once

#include "bench/record/record.h"

struct resume {
    /* Inputs. */
    uint64_t identity; /* a hash of the plan and the machine */
    size_t plan_size;
    bool (*read_file)(unsigned number, struct text *content);
    const struct json *machine; /* this boot's machine record */

    unsigned first_file;
    struct text results; /* the records of the first `result_count` results */
    size_t result_count;
    /* The field of `machine` whose change prevented resuming. The caller frees it and `results`. */
    struct text changed_field;
};

/*
 * Searches backwards from the file numbered `last_file` for an unfinished run, and fills in
 * `resume`. Returns false, with no results, if the plan must start from the beginning.
 */
bool resume_find_run(struct resume *resume, unsigned last_file);

/* Adds the "journal" object of `resume` to the record `machine`. */
void resume_add_journal(const struct resume *resume, struct record *machine);
