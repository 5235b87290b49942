/* Calibrates the time-stamp counter, and converts times to its ticks. */
#pragma once

#include "arch/bare.h"

struct clock {
    uint64_t hz;
    const char *source;
};

/*
 * Returns the TSC's rate: from `cpu` if CPUID reports it, else measured against the ACPI timer at
 * port `pm_timer` (0 for none), else against the `stall` of `services`.
 */
struct clock clock_calibrate(const struct cpu_info *cpu, uint16_t pm_timer,
                             const struct services *services);

/* Returns the value that clock_read() will have after `microseconds`. */
uint64_t clock_get_deadline(const struct clock *clock, uint64_t microseconds);

/* Busy-waits for `microseconds`. */
void clock_wait(const struct clock *clock, uint64_t microseconds);
