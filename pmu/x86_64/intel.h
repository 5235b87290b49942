/* Declarations that the files of the Intel driver share. */
#pragma once

#include "pmu/x86_64/perfmon.h"

/* IA32_FIXED_CTR_CTRL has fields for this many fixed counters. */
#define MAX_FIXED 8

enum { FIXED_INSTRUCTIONS, FIXED_CYCLES, FIXED_REF_CYCLES, FIXED_SLOTS };

/* The microarchitectures that have errata or constraints which the catalog lacks. */
enum microarchitecture {
    UARCH_OTHER,
    UARCH_NEHALEM, /* and Westmere */
    UARCH_SANDY_BRIDGE,
    UARCH_IVY_BRIDGE, /* to Broadwell */
    UARCH_SKYLAKE,
    UARCH_GOLDEN_COVE, /* and Redwood Cove */
    UARCH_LION_COVE,
    UARCH_SILVERMONT,
    UARCH_GRACEMONT, /* and later efficiency cores */
    UARCH_KNIGHTS,
};

/* Returns the microarchitecture of `pmu`'s core: UARCH_OTHER if it is not listed or not Intel's. */
enum microarchitecture intel_get_uarch(const struct pmu *pmu);

/*
 * Returns true if `cpu` is a hybrid model. Uses the model number, as hypervisors hide the CPUID
 * bit.
 */
bool intel_is_hybrid_model(const struct cpu_info *cpu);

/* Returns true if `cpu` is an Ice Lake, Tiger Lake or Rocket Lake. */
bool intel_is_ice_lake(const struct cpu_info *cpu);

/* True if `cpu` is an Intel CPU of family 6 with one of the listed model numbers. */
#define INTEL_MODEL_IN(cpu, ...) intel_is_model_in(cpu, (const uint8_t[]){__VA_ARGS__, 0})

/* Implements INTEL_MODEL_IN(). `models` ends with 0. */
bool intel_is_model_in(const struct cpu_info *cpu, const uint8_t *models);

/* Returns the mask of the counters that can count the catalog event `fields`. */
uint64_t intel_get_entry_counters(const struct pmu *pmu, const struct packed_event *fields);

/*
 * Returns the counters that the built-in constraint table allows for `select`, or 0 if it has no
 * row.
 */
uint64_t intel_get_constraint(const struct pmu *pmu, uint64_t select);

/* Returns true if the core is expected to implement byte `byte` of PERF_METRICS. */
bool intel_has_perf_metric(const struct pmu *pmu, unsigned byte);

/*
 * Enables PERF_METRICS and sets the probe of `event` for it, or rejects `event` and returns false.
 */
bool intel_arm_perf_metric(struct pmu *pmu, struct event *event);

/* Restores the enable bit of PERF_METRICS, if the armed pass has set it. */
void intel_disarm_perf_metrics(struct pmu *pmu);

/* Returns true if an erratum makes the event `select` also count on the SMT sibling's counter. */
bool intel_has_sibling_leak(const struct pmu *pmu, uint64_t select);
