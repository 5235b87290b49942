/* Checks the requirements of a kernel against a CPU. */
#pragma once

#include "arch/arch.h"
#include "bench/kernel/kernel.h"

/*
 * `requirements` is a space-separated list of CPU feature names and "ring0". Returns a copy in
 * `arena` of the first that `cpu` or `has_ring0` does not satisfy, or null.
 */
const char *requirements_find_unmet(struct arena *arena, const struct cpu_info *cpu, bool has_ring0,
                                    const char *requirements);

/*
 * Returns a copy in `arena` of the first feature that `cpu` lacks of those that the instruction at
 * `offset` of `stage` of `kernel` needs, or "". A feature that barecount does not read from the
 * CPU counts as missing, so call this only for an instruction that the CPU has rejected.
 */
const char *requirements_find_missing_feature(struct arena *arena, const struct cpu_info *cpu,
                                              const struct kernel *kernel, enum stage stage,
                                              size_t offset);

/* Like requirements_find_missing_feature(), for the instruction at `address` of `program`. */
const char *requirements_find_program_feature(struct arena *arena, const struct cpu_info *cpu,
                                              const struct program *program, uint64_t address);
