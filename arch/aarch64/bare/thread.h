/* The state of one measuring AArch64 thread. */
#pragma once

#include "arch/aarch64/bare/hw/vector.h"
#include "arch/aarch64/bare/sandbox.h"
#include "arch/aarch64/bare/watchdog.h"

struct thread {
    struct cpu_info cpu;
    struct vector_state vector;
    struct el2_controls {
        uint64_t cntvoff, vpidr, vmpidr, vttbr;
        uint64_t hdfgrtr, hdfgwtr; /* with FEAT_FGT */
    } saved_el2;                   /* valid only at EL2 */
    struct sandbox sandbox;
    struct watchdog watchdog;
    struct overflow_handler overflow;
    unsigned overflow_interrupt;     /* the PMU's PPI; 0 until found */
    struct secondary_cpu *secondary; /* null on the boot thread */
};
