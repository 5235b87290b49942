/*
 * Access to the CPU's own registers. The image, the command and the unit tests each link their
 * own x86_cpuid, msr_read and msr_write.
 */
#pragma once

#include "arch/x86_64/calls.h"
#include "lib/base.h"

struct cpuid {
    uint32_t eax, ebx, ecx, edx;
};

/* Executes CPUID for `leaf` and `subleaf`, and returns the registers. */
struct cpuid x86_cpuid(uint32_t leaf, uint32_t subleaf);

/* Like x86_cpuid(), but returns zeros if `leaf` is above the maximum of its range. */
struct cpuid cpuid_get_leaf(uint32_t leaf, uint32_t subleaf);

/*
 * Reads MSR `index` into `value`. Returns false if the access faults, and always in the command.
 * Success does not prove that the MSR exists: hypervisors ignore writes and return zeros.
 */
bool msr_read(uint32_t index, uint64_t *value);

/* Writes `value` to MSR `index`. Returns false in the same cases as msr_read(). */
bool msr_write(uint32_t index, uint64_t value);
