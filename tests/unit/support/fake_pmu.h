/* Builds a struct pmu for the CPU that fake_cpu.h simulates. */
#pragma once

#include "pmu/pmu.h"
#include "tests/unit/support/fake_cpu.h"

/* Identifies the fake CPU from its current CPUID leaves. Every call returns the same static PMU. */
struct pmu *fake_pmu_identify(void);

/* Selects the fake CPU `name`, and returns fake_pmu_identify(). */
struct pmu *fake_pmu_select(const char *name);

/* Sets the fake CPU's signature to `family`, `model` and `stepping`. */
void fake_cpu_set_model(unsigned family, unsigned model, unsigned stepping);

/* Makes the fake CPU a guest of the hypervisor `signature`, of at most 12 characters. */
void fake_cpu_set_hypervisor(const char *signature);

/*
 * Selects the first x86 model that has the catalog's event set `name`, with every counter and field
 * that any CPU has, and returns its PMU. Returns null if the set is missing or is Arm's.
 */
struct pmu *fake_pmu_select_for_set(const char *name);

/* Returns the event that pmu_resolve_event() gives for `text` on `pmu`. */
struct event fake_resolve_event(const struct pmu *pmu, const char *text);
