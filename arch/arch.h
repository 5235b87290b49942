/* CPU identification, the clock and probes: the interface that every architecture implements. */
#pragma once

#include "lib/text.h"

/* "x86_64" or "aarch64" */
extern const char arch_name[];

enum cpu_vendor {
    VENDOR_OTHER,
    VENDOR_INTEL,
    VENDOR_AMD,
    VENDOR_ARM /* any implementer of an Arm core */
};

enum core_type { CORE_UNIFORM, CORE_PERFORMANCE, CORE_EFFICIENCY };

/* The position of a logical CPU (a hardware thread) in the topology. */
struct cpu_location {
    unsigned number;               /* as --cpus numbers it */
    unsigned socket, core, thread; /* each numbered within the preceding one */
    enum core_type type;
};

struct cache {
    unsigned level;
    const char *kind; /* "data", "instruction" or "unified" */
    uint64_t size;    /* in bytes, like `line_size` */
    unsigned ways, line_size;
};

#define TLB_LEVELS 2
#define TLB_PAGE_SIZES 3 /* 4K, 2M and 1G */

struct cpu_info {
    enum cpu_vendor vendor;
    char vendor_name[16];
    char brand[64];
    /* x86: including the extended fields; Arm: MIDR's implementer, part and revision */
    unsigned family, model, stepping;
    unsigned variant;   /* MIDR's variant; 0 on x86 */
    uint64_t microcode; /* 0 where it cannot be read */
    enum core_type type;
    char hypervisor[16];    /* "" on bare metal */
    bool is_emulated;       /* counts and times do not come from real hardware */
    bool has_default_rates; /* the PMU model was given no event rates, so they are arbitrary */
    uint64_t clock_hz;      /* the rate of clock_read() if the CPU reports it exactly, or 0 */
    uint64_t features[2];   /* a bit set, read by cpu_has_feature() */
    unsigned thread_bits;   /* low bits of a hardware id that number a core's threads */
    unsigned package_bits;  /* low bits of a hardware id that number a socket's threads */
    struct cache caches[8];
    size_t cache_count;
    /* Entry counts, or 0 if the CPU reports none. A unified TLB counts in both arrays. */
    unsigned dtlb[TLB_LEVELS][TLB_PAGE_SIZES], itlb[TLB_LEVELS][TLB_PAGE_SIZES];
};

/*
 * Returns whether `cpu` runs under a hypervisor, which may store a control register and ignore it.
 */
static inline bool cpu_is_guest(const struct cpu_info *cpu)
{
    return cpu->hypervisor[0] != '\0';
}

/* Fills in `cpu` from the identification registers of the calling CPU. */
void cpu_identify(struct cpu_info *cpu);

/* Appends to `out` the members of the machine record's "cpu" that identify the model of `cpu`. */
void cpu_describe_model(const struct cpu_info *cpu, struct text *out);

/* Returns whether `cpu` has `feature`, named as in Linux's /proc/cpuinfo, in any case. */
bool cpu_has_feature(const struct cpu_info *cpu, const char *feature);

/*
 * Returns whether `cpu` has vector registers of `bytes` bytes (16, 32 or 64). It must be the
 * calling CPU, with its vector units enabled.
 */
bool cpu_has_vectors(const struct cpu_info *cpu, unsigned bytes);

/*
 * Sets `hwcaps` to Linux's AT_HWCAP and AT_HWCAP2 for code that runs on `cpu` with no operating
 * system, in user mode if `is_user`.
 */
void cpu_get_hwcaps(const struct cpu_info *cpu, bool is_user, uint64_t hwcaps[2]);

/* Returns the name of feature `index` of this architecture, or null past the last. */
const char *cpu_get_feature_name(size_t index);

/* Returns the ticks of a free-running clock of constant rate: the TSC or CNTVCT_EL0. */
uint64_t clock_read(void);

/*
 * Busy-waits for `ticks`. It omits cpu_relax(): under QEMU's instruction counting, `pause` can
 * stall indefinitely.
 */
static inline void clock_spin(uint64_t ticks)
{
    for (uint64_t start = clock_read(); clock_read() - start < ticks;)
        continue;
}

/* Hints to the CPU that the caller is in a spin loop that waits for another CPU. */
void cpu_relax(void);

/* A value that emitted code can read, before and after a kernel. */
struct probe {
    enum {
        PROBE_CLOCK,
        PROBE_COUNTER,  /* `index` is the operand of rdpmc, or an Arm counter's number */
        PROBE_REGISTER, /* `index` is a system register (an MSR) that is known to exist */
        PROBE_MEMORY,   /* `index` is the address of 64 bits that the kernel can read */
    } kind;
    uint64_t index;
    uint64_t mask; /* the valid bits: a difference of two readings wraps within them */
};

/* On Linux, a field of a counter's `index`: 1 + a file descriptor whose read() resets it. */
#define PROBE_RESET_FD GENMASK(63, 32)
