/* Enables floating point, NEON, SVE and SME. */
#pragma once

#include "arch/arch.h"

/* The saved controls of the exception level that the firmware runs at. */
struct vector_state {
    uint64_t traps, zcr, smcr;
};

/* Enables the vector units of `cpu` at their maximum length. Returns the previous controls. */
struct vector_state vector_enable(const struct cpu_info *cpu);

/* Restores the controls `saved` that vector_enable() returned for `cpu`. */
void vector_restore(const struct cpu_info *cpu, const struct vector_state *saved);

/* Returns the value of CPACR_EL1 that traps none of the vector units of `cpu`. */
uint64_t vector_get_cpacr(const struct cpu_info *cpu);

/* Gives EL1 and EL0 the maximum vector length, for SVE if `sve` and for SME if `sme`. */
void vector_set_max_length(bool sve, bool sme);

/* Appends the machine record's "vector_state" and "vector_bits" for `cpu` to `out`. */
void vector_describe(const struct cpu_info *cpu, struct text *out);
