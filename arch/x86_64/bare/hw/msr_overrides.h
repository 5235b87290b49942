/* The MSRs that one thread keeps at known values, with their original values. */
#pragma once

#include "arch/cpu_settings.h"

struct msr_overrides {
    struct msr_override {
        uint32_t index;
        uint64_t mask;        /* the overridden bits; other code may own the rest */
        uint64_t forced_mask; /* those that msr_override_set() chose; the rest are only pinned */
        uint64_t saved, value;
    } items[24 + MAX_MSR_SETTINGS];
    size_t count;
};

/*
 * Sets the bits `mask` of MSR `index` as in `value`, and records that in `overrides`. Returns
 * whether the bits read back as written.
 */
bool msr_override_set(struct msr_overrides *overrides, uint32_t index, uint64_t mask,
                      uint64_t value);

/* Records the current bits `mask` of MSR `index` in `overrides`, if the MSR exists. */
void msr_override_pin(struct msr_overrides *overrides, uint32_t index, uint64_t mask);

/* Returns the bits of MSR `index` that msr_override_set() has set in `overrides`. */
uint64_t msr_overrides_get_forced_bits(const struct msr_overrides *overrides, uint32_t index);

/* Rewrites each MSR of `overrides` that a kernel has changed. */
void msr_overrides_reapply(const struct msr_overrides *overrides);

/* Restores the original values, in reverse order, and empties `overrides`. */
void msr_overrides_restore(struct msr_overrides *overrides);
