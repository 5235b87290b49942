/* The CPUID fields and decoders that several x86-64 files share. */
#pragma once

#include "arch/arch.h"
#include "arch/x86_64/registers.h"

#define LEAF_HYPERVISOR 0x40000000
#define LEAF_EXTENDED 0x80000000

/* In ECX of leaves 0xB and 0x1F. */
#define TOPOLOGY_LEVEL_TYPE GENMASK(15, 8)

/* Returns whether CPUID leaf 0x1A identifies the calling core as an Atom (efficiency) core. */
bool cpuid_is_atom_core(void);

/* Sets the bits of `cpu->features` that cpu_has_feature() reads. */
void features_read(struct cpu_info *cpu);

/* Sets `cpu->dtlb` and `cpu->itlb`. The vendor and the family of `cpu` must be set. */
void tlbs_read(struct cpu_info *cpu);
