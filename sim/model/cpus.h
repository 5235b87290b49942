/* The CPU models that the simulator offers. */
#pragma once

#include "lib/base.h"

/* Returns the name of CPU model `index`, or null if it is out of range. Model 0 is the default. */
const char *sim_get_cpu_name(size_t index);

/* Returns the CPU model `name`, ignoring case, or null. */
const struct sim_cpu *sim_find_cpu(const char *name);

/* Returns core type `type` ('p' or 'e') of the hybrid CPU `name`, such as "alderlake", or null. */
const struct sim_cpu *sim_find_hybrid_cpu(const char *name, char type);

struct sim_leaf {
    uint32_t eax, ebx, ecx, edx;
};

/* The CPUID feature flags of the real CPU. cpuid.c hides those that cannot be emulated. */
struct sim_features {
    uint32_t leaf1_ecx, leaf6_eax, leaf6_ecx, leaf7_ebx, leaf7_ecx, leaf7_edx;
    uint32_t extended_ecx, extended_edx;
};

struct sim_cache {
    uint32_t kib, ways;
};

enum sim_trait {
    SIM_AMD = 1 << 0,
    SIM_KVM = 1 << 1,
    SIM_SMI_COUNT = 1 << 2,   /* MSR_SMI_COUNT, and the other MSRs that Nehalem introduced */
    SIM_RAPL = 1 << 3,        /* Intel's or AMD's energy counters */
    SIM_METRICS = 1 << 4,     /* PERF_METRICS, level 1 */
    SIM_METRICS_2 = 1 << 5,   /* and level 2 */
    SIM_REF_EVENT = 1 << 6,   /* an event counts at the TSC's rate: 3C/01, or 120/01 on AMD */
    SIM_NO_CRYSTAL = 1 << 7,  /* leaf 0x15 leaves the crystal's rate out */
    SIM_LAZY_LFENCE = 1 << 8, /* lfence serializes only once DE_CFG enables that */
    SIM_WIDE_MISSES = 1 << 9, /* AMD's event 05F needs a merged pair */
    SIM_PEBS = 1 << 10,
    SIM_AUXILIARY_LOADS = 1 << 11, /* Golden Cove's load latency: event 03/82, and two latencies */
    SIM_ATOM_PEBS = 1 << 12,       /* Gracemont's load latency: event D0/05, and two latencies */
    SIM_IBS = 1 << 13,
    SIM_LBR = 1 << 14, /* Skylake's stack of MSRs, or AMD's LbrExtV2 */
    SIM_ARCH_LBR = 1 << 15,
};

/* A microarchitecture, which several CPU models may share. */
struct sim_uarch {
    unsigned traits;
    const struct sim_events *events;
    struct sim_cache caches[4]; /* L1 data, L1 instruction, L2, L3 */
    uint32_t capabilities;      /* PERF_CAPABILITIES */
    uint32_t prefetchers;       /* the bits of the prefetcher control MSR */
    uint16_t residencies[9];    /* addresses of the C-state MSRs, terminated by 0 */
};

struct sim_cpu {
    const char *name, *brand;
    const struct sim_uarch *uarch;
    const struct sim_features *features;
    struct {
        uint32_t signature, microcode, max_leaf, max_extended_leaf;
    } id;
    uint64_t counters;       /* the real counters, whatever CPUID reports, as in GLOBAL_CTRL */
    struct sim_leaf perfmon; /* leaf 0xA, or 0x80000022 on AMD */
    struct {
        uint32_t core_type;                /* leaf 0x1A */
        uint32_t subleaves, flags, events; /* leaf 0x23: 0 EAX, 0 EBX and 3 EAX */
    } hybrid;
};

/* Returns true if `cpu` has any of the flags in `trait`. */
static inline bool sim_has_trait(const struct sim_cpu *cpu, enum sim_trait trait)
{
    return cpu->uarch->traits & trait;
}

/* True if `cpu` is an AMD CPU, and if it is a KVM guest's. */
#define sim_is_amd(cpu) sim_has_trait(cpu, SIM_AMD)
#define sim_is_kvm(cpu) sim_has_trait(cpu, SIM_KVM)
