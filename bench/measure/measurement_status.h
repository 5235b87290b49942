/* The status of a measurement, with its message and its fault. */
#pragma once

#include "bench/codegen/harness.h"
#include "bench/record/record.h"

struct measurement_status {
    enum status code;
    struct error error;      /* the record's "message", unless `code` is STATUS_OK */
    struct fault_info fault; /* all zeros unless a run trapped or timed out */
    bool counters_lost;      /* the counters were reprogrammed, so the passes must start again */
    bool aborted_by_peer; /* the measurement stopped while waiting for another CPU of its group */
    bool is_output_wrong; /* the kernel's check failed */
    bool is_complete;     /* all phases ran, so the counts are valid whatever `code` is */
};

/* Sets `code` and the formatted message in `status`. An argument may be the current message. */
void status_set(struct measurement_status *status, enum status code, const char *format, ...)
    PRINTF(3);

/* Calls status_set() and evaluates to false, as fail() does. */
#define status_fail(...) (status_set(__VA_ARGS__), false)

/* Sets STATUS_NOISY and the formatted message, unless `status` is already worse than STATUS_OK. */
void status_mark_noisy(struct measurement_status *status, const char *format, ...) PRINTF(2);
