/* The verdict of a job that names `selftest`, derived from the run's records. */
#pragma once

#include "bench/job/job.h"
#include "bench/record/record.h"

struct selftest {
    bool is_active; /* the job names `selftest` */
    size_t planned_count, result_count;
    size_t check_count, passed_count;
    struct message_list {
        struct arena arena;
        struct string_list messages;
    } failures, unchecked, warnings;
};

/* Returns the initial state for `job`. */
struct selftest selftest_create(const struct job *job);

/* Updates `selftest` with the run's next `record`, of any type. */
void selftest_add_record(struct selftest *selftest, struct record *record);

/* Appends the "selftest" record, with the verdict on the records so far, to `out`. */
void selftest_write_record(struct selftest *selftest, struct text *out);

/* Frees the messages of `selftest`. */
void selftest_free(struct selftest *selftest);
