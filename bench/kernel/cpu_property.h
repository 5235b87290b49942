/* Looks up the cache and TLB sizes that a CPU reports, by the names that bc_figure uses. */
#pragma once

#include "arch/arch.h"

#define CPU_PROPERTY_NAMES                                                                         \
    "line; l1d, l1i, l2, l3 or llc with .size, .ways or .line; or dtlb1, dtlb2, itlb1 or itlb2 "   \
    "with .entries, .2m.entries or .1g.entries"

/*
 * Sets `*value` to property `name` of `cpu`, or to 0 if the CPU does not report it. Returns false
 * if `name` is not one of CPU_PROPERTY_NAMES.
 */
bool cpu_property_find(const struct cpu_info *cpu, const char *name, uint64_t *value);
