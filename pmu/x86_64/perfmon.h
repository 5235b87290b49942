/* Register fields and functions that the Intel and AMD drivers share. */
#pragma once

#include "arch/x86_64/registers.h"
#include "pmu/driver.h"

/* IA32_PERFEVTSELx, and AMD's PERF_CTL. */
#define EVTSEL_EVENT GENMASK(7, 0)
#define EVTSEL_UMASK GENMASK(15, 8)
#define EVTSEL_USR BIT(16)
#define EVTSEL_OS BIT(17)
#define EVTSEL_EDGE BIT(18)
#define EVTSEL_INT BIT(20)
#define EVTSEL_ANY BIT(21)
#define EVTSEL_EN BIT(22)
#define EVTSEL_INV BIT(23)
#define EVTSEL_CMASK GENMASK(31, 24)
#define EVTSEL_IN_TX BIT(32)
#define EVTSEL_IN_TXCP BIT(33)
#define EVTSEL_EQ BIT(36)
#define EVTSEL_UMASK2 GENMASK(47, 40)
#define EVTSEL_AMD_EVENT_HIGH GENMASK(35, 32)

#define EVTSEL_TSX (EVTSEL_IN_TX | EVTSEL_IN_TXCP)
#define EVTSEL_RINGS (EVTSEL_USR | EVTSEL_OS)
#define EVTSEL_CODE (EVTSEL_EVENT | EVTSEL_UMASK | EVTSEL_UMASK2)
/* The fields that every x86 PMU has. */
#define EVTSEL_COMMON (EVTSEL_EVENT | EVTSEL_UMASK | EVTSEL_EDGE | EVTSEL_INV | EVTSEL_CMASK)

#define AMD_EVENT(code)                                                                            \
    (FIELD_PREP(EVTSEL_EVENT, code) | FIELD_PREP(EVTSEL_AMD_EVENT_HIGH, (code) >> 8))

/* Programmed on the odd counter of a pair, it makes that hold the even counter's high bits. */
#define AMD_MERGE_EVENT 0xfff

#define RDPMC_FIXED BIT(30)

#define FIXED_COUNTER(n) BIT(PMU_FIRST_FIXED + (n))

/* Flags in `pmu.traits`. On Intel, bits 0 to 31 are the supported architectural events. */
#define TRAIT_CAPABILITIES BIT(32)   /* IA32_PERF_CAPABILITIES exists */
#define TRAIT_CORE_EXTENSION BIT(33) /* AMD's six counters at the extended addresses */

extern const struct pmu_driver intel_driver, amd_driver;

/* Sets the version, counters, widths and fields of `pmu`. Returns false if CPUID reports no PMU. */
bool intel_identify(struct pmu *pmu);

/* The same as intel_identify(), for AMD and Hygon. */
bool amd_identify(struct pmu *pmu);

/* Returns the Zen generation of `cpu`: 0 before Zen, 1 for Zen and Zen+, and so on. */
unsigned amd_get_zen_generation(const struct cpu_info *cpu);

/*
 * Gives `event` one encoding: the event select value of `entry`, or of the raw code if that is
 * null, with the terms of `spec` applied. If `pmu` lacks a field, rejects `event` and returns
 * false.
 */
bool event_select_build(const struct pmu *pmu, const struct event_spec *spec,
                        const struct catalog_event *entry, struct event *event);

/* Returns the event select bits of the catalog event `fields`. */
uint64_t event_select_from_entry(const struct packed_event *fields);

/* Makes the MSR writes of `event` and verifies that its MSR counts, or rejects `event`. */
void register_arm_event(struct pmu *pmu, struct event *event);

/*
 * Sets `probe` to MSR_SMI_COUNT. Returns false if the CPU lacks it, or under a hypervisor, which
 * counts only the SMIs that it emulates.
 */
bool register_get_smi_probe(const struct pmu *pmu, struct probe *probe);

/* Saves MSR `index` in `undo_log` and writes `value`. Returns false on a fault or a full log. */
bool undo_log_write_msr(struct msr_undo_log *undo_log, uint32_t index, uint64_t value);

/* Restores the MSRs in `undo_log`, newest first, and empties it. */
void undo_log_roll_back(struct msr_undo_log *undo_log);
