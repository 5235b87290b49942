/* Applies --speculation and --msr to the calling CPU, and reads them back. */
#pragma once

#include "arch/arch.h"
#include "arch/cpu_settings.h"
#include "arch/x86_64/bare/hw/msr_overrides.h"

/*
 * Applies `settings` to `cpu`, and records each change in `overrides`, which must already have the
 * harness's own. Returns false and sets `error` if a setting would not take effect, could not be
 * restored, or would change a bit that is in use.
 */
bool job_settings_apply(struct msr_overrides *overrides, const struct cpu_info *cpu,
                        const struct cpu_settings *settings, struct error *error);

/* Appends the speculation controls of `cpu`, and the MSRs in `settings`, to `out`. */
void job_settings_describe(const struct cpu_info *cpu, const struct cpu_settings *settings,
                           struct text *out);
