/* Accesses the registers of one counter, for any x86 vendor and PMU version. */
#pragma once

#include "pmu/x86_64/perfmon.h"

#define IA32_DEBUGCTL 0x1d9
#define DEBUGCTL_FREEZE_PERFMON_ON_PMI BIT(12)
#define IA32_PERF_CAPABILITIES 0x345
#define IA32_PERF_GLOBAL_CTRL 0x38f
#define STATUS_LBR_FRZ BIT(58)
#define STATUS_CTR_FRZ BIT(59)
#define STATUS_DS_BUFFER BIT(62)
#define MSR_PEBS_ENABLE 0x3f1

/* A fixed counter's control value is its field of IA32_FIXED_CTR_CTRL, shifted down to bit 0. */
#define FIXED_CTRL_OS BIT(0)
#define FIXED_CTRL_USR BIT(1)
#define FIXED_CTRL_ANY BIT(2)
#define FIXED_CTRL_PMI BIT(3)

/* Returns MSR `index`, or 0 if reading it faults. */
uint64_t msr_get_value(uint32_t index);

/* Returns IA32_PERF_CAPABILITIES, or 0 if the core of `pmu` lacks it. */
uint64_t intel_read_capabilities(const struct pmu *pmu);

/* Replaces the bits `mask` of MSR `index` with those of `bits`. Returns false on a fault. */
bool msr_update_bits(uint32_t index, uint64_t mask, uint64_t bits);

/* Reads the control value of `counter` into `control`. Returns false if the read faults. */
bool counter_read_control(const struct pmu *pmu, uint64_t counter, uint64_t *control);

/*
 * Writes `control` for `counter`, and stores the value read back in `pmu->state.controls`. Returns
 * false if an access faults or that value differs.
 */
bool counter_write_control(struct pmu *pmu, uint64_t counter, uint64_t control);

/* Reads the count of `counter` into `value`. Returns false if the read faults. */
bool counter_read_value(const struct pmu *pmu, uint64_t counter, uint64_t *value);

/* Sets the count of `counter` to `value`, truncated. Returns false if the write faults. */
bool counter_write_value(const struct pmu *pmu, uint64_t counter, uint64_t value);

/* Returns the mask of the bits that `counter` implements. */
uint64_t counter_get_mask(const struct pmu *pmu, uint64_t counter);

/* Returns the probe that reads `counter` with rdpmc. */
struct probe counter_get_probe(const struct pmu *pmu, uint64_t counter);

/* Returns the global control register, or all ones if `pmu` has none. */
uint64_t counter_get_enabled(const struct pmu *pmu);

/* Enables the owned counters in the mask `counters`, and disables the other owned counters. */
void counter_set_enabled(struct pmu *pmu, uint64_t counters);

/* Returns the global status register, which has an overflow bit for each counter, or 0. */
uint64_t counter_read_status(const struct pmu *pmu);

/* Clears `bits` in the global status register, if `pmu` has one. */
void counter_clear_status(const struct pmu *pmu, uint64_t bits);

/* Sets `bits` in the global status register, if `pmu` supports that. */
void counter_set_status(const struct pmu *pmu, uint64_t bits);
