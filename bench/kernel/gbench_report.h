/*
 * The variable through which the engine and the Google Benchmark runtime (include/benchmark)
 * communicate. It is in the program's memory, at the kernel's `benchmark_address`. This header is
 * compiled as C and as C++.
 */
#pragma once

#include <stdint.h>

#define GBENCH_MAX_COUNTERS 64
#define GBENCH_MAX_CONTEXT_ENTRIES 32
#define GBENCH_NAME_SIZE 128
#define GBENCH_TEXT_SIZE 512

/* If this variable is set, RunSpecifiedBenchmarks() lists the instances in the file it names. */
#define GBENCH_LIST_VARIABLE "BARECOUNT_BENCHMARK_LIST"

struct gbench_counter {
    char name[GBENCH_NAME_SIZE];
    double value; /* for a rate, the amount in one iteration */
    uint8_t is_rate, is_inverted;
};

struct gbench_context_entry {
    char key[GBENCH_NAME_SIZE], value[GBENCH_TEXT_SIZE];
};

struct gbench_report {
    /* From the harness: `benchmark_id` for bc_once, and for bc_init the iterations of bc_body. */
    uint64_t argument;

    /* Set by bc_once. */
    uint64_t batch_size;      /* iterations that one test of the loop's condition grants */
    uint64_t iteration_limit; /* from Iterations(), or 0 */

    /* Set when the benchmark function returns, which it has after bc_check. */
    uint64_t iteration_count;
    uint64_t family_index; /* in the order of registration */
    uint8_t uses_manual_time;
    double manual_seconds; /* of one iteration */
    int64_t complexity_n;
    double complexity_term; /* the user's function of `complexity_n`, if `complexity` is "f(N)" */
    char complexity[8];     /* as the JSON format spells it, or "auto"; "" for none */
    char time_unit[4];
    char family[GBENCH_TEXT_SIZE], label[GBENCH_TEXT_SIZE];
    uint64_t counter_count, context_count;
    struct gbench_counter counters[GBENCH_MAX_COUNTERS];
    struct gbench_context_entry context[GBENCH_MAX_CONTEXT_ENTRIES];
};
