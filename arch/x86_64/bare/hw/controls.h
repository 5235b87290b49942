/*
 * CPU settings that affect measurements. They use only CPUID and MSRs, and record each change in
 * `overrides`. Under a hypervisor, values that are read back are not trusted.
 */
#pragma once

#include "arch/bare.h"
#include "arch/x86_64/bare/hw/msr_overrides.h"

#define MSR_MISC_ENABLE 0x1a0

/*
 * Applies `turbo_mode` and pins the clock, as far as `cpu` allows. Returns false and sets `error`
 * only if TURBO_ON is impossible.
 */
bool frequency_apply(struct msr_overrides *overrides, const struct cpu_info *cpu,
                     enum turbo_mode turbo_mode, struct error *error);

/* Observes the clock of `cpu`, and appends the turbo and clock members of "state" to `out`. */
void frequency_describe(const struct cpu_info *cpu, struct text *out);

/* Appends to `probes` the throttling and clock ratio probes that `cpu` has. */
void frequency_add_probes(const struct cpu_info *cpu, struct disturbance_probes *probes);

/* Clears the sticky throttling bits of IA32_THERM_STATUS. Call it only if that probe exists. */
void frequency_clear_throttle_log(void);

/*
 * Sets the prefetchers of `cpu` as `request` says; an empty request only pins the current setting.
 * Returns false and sets `error` if `cpu` cannot satisfy the request.
 */
bool prefetchers_apply(struct msr_overrides *overrides, const struct cpu_info *cpu,
                       const struct switch_list *request, struct error *error);

/* Appends the member "prefetchers", the current setting of `cpu`, to `out`. */
void prefetchers_describe(const struct cpu_info *cpu, struct text *out);

/* Clears the firmware's "limit CPUID maximum" setting, which hides every leaf above 2. */
void cpuid_remove_limit(struct msr_overrides *overrides);

/* Makes lfence wait for earlier instructions on `cpu`. Returns the machine record's "lfence". */
const char *lfence_make_serializing(struct msr_overrides *overrides, const struct cpu_info *cpu);

/* Returns the state components to enable, out of `supported`, from CPUID leaf 0xD. */
uint64_t xcr0_choose(uint64_t supported);

/* Returns the name of the widest vector state in `xcr0`: "sse", "avx", "avx512" or "amx". */
const char *xcr0_get_name(uint64_t xcr0);

#define XCR0_X87_SSE GENMASK(1, 0)
#define XCR0_AVX BIT(2)
#define XCR0_AVX512 GENMASK(7, 5)
#define XCR0_AMX GENMASK(18, 17)
#define XCR0_APX BIT(19)
