/* Replaces x86_cpuid, msr_read and msr_write in any test that calls fake_cpu_load(). */
#pragma once

#include "arch/x86_64/registers.h"

/*
 * Loads the CPUID values of the CPU `name` from InstLatx64's dumps, and clears the MSR hooks. The
 * names are core2, nehalem, sandybridge, haswell, skylake, goldmont-plus, icelake, sapphirerapids,
 * alderlake-p, alderlake-e, meteorlake-p, meteorlake-e, lunarlake-p, lunarlake-e, k10, zen2, zen4
 * and zen5.
 */
void fake_cpu_load(const char *name);

/* Returns the name of CPU `index`, or null past the last. */
const char *fake_cpu_get_name(size_t index);

/* Returns the modifiable `leaf` and `subleaf` of the loaded CPU, raising its maximum leaf. */
struct cpuid *fake_cpu_get_leaf(uint32_t leaf, uint32_t subleaf);

/* Every MSR faults while these are null. */
extern bool (*fake_msr_read)(uint32_t index, uint64_t *value);
extern bool (*fake_msr_write)(uint32_t index, uint64_t value);
