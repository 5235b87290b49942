/* How a run of emitted code ends, and how a disturbance of the run is detected. */
#pragma once

#include "arch/arch.h"

enum disturbance {
    DISTURBANCE_SMI,
    DISTURBANCE_NMI,
    DISTURBANCE_INTERRUPT, /* an interrupt was pending or delivered */
    DISTURBANCE_THROTTLE,
    DISTURBANCE_CLOCK_RATIO,
    DISTURBANCE_CONTENTION, /* has no probe: the engine infers it when it estimates cycles */
    DISTURBANCE_HEAP,       /* the heap of a hosted kernel grew */
    DISTURBANCE_COUNT,
};

/*
 * A value that is read before and after every sample. The sample is disturbed if the two readings
 * differ within `probe.mask`, or if either has a bit of `active_mask` set.
 */
struct disturbance_probe {
    enum disturbance kind;
    struct probe probe;
    uint64_t active_mask;
};

struct disturbance_probes {
    struct disturbance_probe items[DISTURBANCE_COUNT];
    size_t count;
    unsigned detectable_mask; /* bit N: a probe or a run_exit would show disturbance N */
};

/* Appends `probe` to `probes`, and marks its kind as detectable. */
static inline void disturbance_add_probe(struct disturbance_probes *probes,
                                         struct disturbance_probe probe)
{
    probes->items[probes->count++] = probe;
    probes->detectable_mask |= 1U << probe.kind;
}

struct run_exit {
    enum { RUN_EXIT_TRAP, RUN_EXIT_TIMEOUT } kind;
    const char *trap_name; /* such as "invalid opcode (#UD)" */
    uint64_t pc;           /* of the instruction that trapped or was interrupted */
    uint64_t sp, fp, lr;   /* at that instruction, as in struct interrupted_frame; 0 if unknown */
    bool is_invalid_opcode, is_divide_error;
    bool has_fault_address;
    uint64_t fault_address;    /* the target of a faulting memory access */
    unsigned disturbance_mask; /* bit N: disturbance N occurred at an unknown time in the run */
    bool has_sleep;         /* the code contains bc_sleep, so its cycles do not follow the clock */
    bool can_write_sysregs; /* the code may have written system registers */
    bool counters_lost;     /* the counters were reprogrammed, so their readings are invalid */
};
