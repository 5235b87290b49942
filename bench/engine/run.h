/*
 * The bookkeeping of a run, which is the same on every target: it counts the results, derives the
 * figures and the self-test's verdict, fails a step that crashed, and writes the end record. A
 * target supplies only the transport of records and the detection of crashes.
 *
 * Each function that returns bool returns false if the sink failed.
 */
#pragma once

#include "bench/engine/figures.h"
#include "bench/engine/selftest.h"

/*
 * For an engine on another machine, which derives the figures and the verdict itself, set only
 * `schedule`, `sink` and `error`.
 */
struct run {
    const struct schedule *schedule;
    const struct cpu_context *cpu; /* any open CPU, or null on another machine */
    struct sink sink;
    struct error *error; /* where the sink reports a failure */
    struct figures figures;
    struct selftest selftest;
    size_t next_index; /* of the first result that has not arrived */
    size_t result_count, failed_count;
    bool has_failed; /* a result or the self-test failed */
    bool has_ended;  /* the end record has been written */
};

/* Returns a new run of the open `pool`, which writes to `sink` and reports to `error`. */
struct run run_create(const struct cpu_pool *pool, struct sink sink, struct error *error);

/* Counts the intact `record`, and writes it to the sink with the figures that it completes. */
bool run_add_record(struct run *run, struct record *record);

/* Calls run_add_record() for each line of `records`, and then frees `records`. */
bool run_add_records(struct run *run, struct text *records);

/* Returns true if every result of the schedule of `run` has arrived. */
bool run_has_all_results(const struct run *run);

/* Adds results with `status` and `message` for the rest of the step at `run->next_index`. */
bool run_fail_step(struct run *run, enum status status, const char *message);

/* Adds the self-test's record, if the job has one, and the end record. */
bool run_finish(struct run *run);

/* Frees what `run` owns. */
void run_free(struct run *run);
