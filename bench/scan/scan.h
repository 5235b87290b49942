/* `scan`: tries every raw event code on the plan's kernels, before their ordinary results. */
#pragma once

#include "bench/plan/schedule.h"
#include "bench/platform/platform.h"

/* Fails if `cpu` has no usable counter, or none of the event numbers of --codes. */
bool scan_check_cpu(const struct cpu_context *cpu, struct error *error);

/*
 * Scans the next slice of codes on `cpu` and appends its records to `out`, so that they are shown
 * and saved as the scan goes. Returns false, and appends nothing, if the scan of `cpu` is done.
 * `*state` starts as null, and is allocated in the arena of `schedule`.
 */
bool scan_advance(void **state, struct schedule *schedule, struct cpu_context *cpu,
                  struct text *out);
