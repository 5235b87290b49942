/* The register settings that the x86-64 page table entries depend on. */
#pragma once

#include "arch/bare/paging.h"

/* PAT entries 5 and 7, unused by firmware, become write-combining and uncached. */
#define PAT_OWN_MASK (GENMASK(47, 40) | GENMASK(63, 56))
#define PAT_OWN_VALUE BIT(40)

/* In an address space's `flags`: EFER.NXE is set. */
#define SPACE_NX BIT(0)
