/* The register settings that the AArch64 page table entries depend on. */
#pragma once

#include "arch/bare/paging.h"

/* MAIR attributes 5 to 7, unused by firmware, in the order of enum memory_type. */
#define MAIR_FIRST_OWN 5
#define MAIR_OWN_MASK GENMASK(63, 40)
/* Normal write-back, Normal non-cacheable and Device-nGnRnE. */
#define MAIR_OWN_VALUE FIELD_PREP(MAIR_OWN_MASK, 0x0044ff)

/* In an address space's `flags`: TCR.DS is set, so the shareability bits are address bits. */
#define SPACE_LPA2 BIT(0)
