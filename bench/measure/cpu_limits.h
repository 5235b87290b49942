/* The limits that differ between a real CPU and an emulated one. cpu_pool_open() selects them. */
#pragma once

#include "lib/base.h"

struct cpu_limits {
    double slowdown;              /* divides a copy's duration when the unroll factor is chosen */
    double min_interrupt_seconds; /* between the interrupts of a trace */
    uint64_t max_snapshot_bytes;  /* of kernel memory that the set-up check may copy */
    size_t max_scan_slice_size;   /* event codes in one task of a scan */
    unsigned trace_repeat_count;  /* default executions for each point of a trace by cycle */
};
