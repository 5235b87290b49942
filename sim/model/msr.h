/* The table of a modelled core's MSRs, for the files that fill it. */
#pragma once

#include "sim/model/core.h"

/* The behaviour of an MSR. Each function may be null. */
struct sim_msr_type {
    uint64_t (*read)(struct sim_core *core, const struct sim_msr *msr); /* default: `storage` */
    /* `value` has no reserved bit set. If this is null, the MSR is read-only. */
    void (*write)(struct sim_core *core, const struct sim_msr *msr, uint64_t value);
    bool (*is_usable)(struct sim_core *core, const struct sim_msr *msr); /* default: true */
    bool (*is_valid)(const struct sim_core *core, uint64_t value);       /* default: true */
    bool is_control; /* the image must restore it */
    bool is_counter; /* it holds the count of counter `argument` */
};

extern const struct sim_msr_type sim_read_only, sim_control, sim_data, sim_write_ignored;

/* A `write` function that stores the writable bits of `value` in `msr`. */
void sim_msr_store(struct sim_core *core, const struct sim_msr *msr, uint64_t value);

/* A `write` function that does nothing. */
void sim_msr_ignore_write(struct sim_core *core, const struct sim_msr *msr, uint64_t value);

/*
 * Adds the MSR `address` of `type` with the initial `value`, and returns it. Writes to the set bits
 * of `value` outside `writable` are ignored rather than faulting.
 */
struct sim_msr *sim_msr_add(struct sim_core *core, uint32_t address,
                            const struct sim_msr_type *type, uint64_t value, uint64_t writable);

/*
 * Adds the MSR `address` of `type`, whose value is the field `storage` of `core`, and returns it.
 */
struct sim_msr *sim_msr_bind(struct sim_core *core, uint32_t address,
                             const struct sim_msr_type *type, uint64_t *storage, uint64_t writable);

/* Returns the MSR `address`, even if a no-msr= option hides it from the guest, or null. */
struct sim_msr *sim_msr_find(struct sim_core *core, uint32_t address);

/* Returns the stored value of the MSR that sim_msr_find() finds at `address`, or 0. */
uint64_t sim_msr_get_value(struct sim_core *core, uint32_t address);

/* Adds the counters and control registers of `core`'s PMU. */
void sim_add_pmu_msrs(struct sim_core *core);

/* Adds PERF_METRICS to `core`. */
void sim_add_metrics_msr(struct sim_core *core);

/* Adds the clock, power, thermal, prefetcher and microcode MSRs to `core`. */
void sim_add_system_msrs(struct sim_core *core);

/* Adds the MSRs that only an operating system accesses to `core`. */
void sim_add_os_msrs(struct sim_core *core);

/* The MSRs of a core's C-states, in the order of `residencies`. */
extern const uint16_t sim_residency_msrs[SIM_C_STATES];

/* Returns the writable bits of an event select register of `cpu`. */
uint64_t sim_get_select_bits(const struct sim_cpu *cpu);
