/* The state that all AArch64 threads share. */
#pragma once

#include "arch/aarch64/bare/thread.h"

/* The registers that a CPU needs before it can run C code, copied from the boot thread. */
struct startup_params {
    uint64_t hcr, mair, tcr, ttbr0, sctlr, vbar, traps;
    void *stack_top;
};

/* A thread other than the boot thread. startup.S reads the first member. */
struct secondary_cpu {
    struct startup_params startup;
    void (*entry)(void *argument);
    void *argument;
    struct watchdog watchdog;
    struct trampoline_params **params; /* of its sandbox, while it has one */
    bool is_started, has_arrived, is_stopping;
};

struct machine {
    const struct services *services;
    const struct board *board;
    uint64_t clock_hz;
    bool has_cntfrq;
    const char *smp_state; /* the machine record's "other_cores" */
    unsigned boot_number;
    struct watchdog watchdog;          /* the boot thread's, for sleeping */
    struct secondary_cpu *secondaries; /* by number */
    bool has_lost_cpus;                /* a CPU did not stop, and may still access `secondaries` */
};

/* Returns the board. The first call, on the boot thread, reads it through `services`. */
const struct board *machine_get_board(const struct services *services);

/* Returns the state of the calling secondary CPU, or null on the boot thread. */
struct secondary_cpu *smp_get_self(void);

/* The bounds of the code at which PSCI starts a CPU, with its MMU off. */
extern const char smp_startup[], smp_startup_end[];

/*
 * Continues from smp_startup with the MMU on: opens the watchdog of `secondary`, and calls its
 * `entry`.
 */
[[noreturn]] void smp_enter_secondary(struct secondary_cpu *secondary);

/* Returns the index of the calling thread in `board->threads`. */
unsigned machine_get_own_number(const struct board *board);
