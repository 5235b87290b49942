/* Reports the PMU register values that pmu_acquire() saved, for a "diagnostics" record. */
#pragma once

#include "pmu/pmu.h"

/* Appends the JSON member "pmu_as_found" to `out`, or nothing if the CPU has no PMU. */
void pmu_describe_saved_state(const struct pmu *pmu, struct text *out);

/* Appends a JSON member to `out` for each saved global register. Each architecture defines this. */
void pmu_describe_saved_globals(const struct pmu *pmu, struct text *out);
