/* Opens and closes the CPUs that a plan runs on. */
#pragma once

#include "bench/plan/schedule.h"
#include "bench/platform/platform.h"

/* A zeroed pool is closed. */
struct cpu_pool {
    struct arena arena; /* of `cpus`, which may outlive `schedule` */
    struct schedule schedule;
    struct cpu_context initial_cpu; /* where the program started; it need not measure */
    struct cpu_context **cpus;      /* one for each of the schedule's locations */
    size_t open_count;
    bool is_open;
    uint64_t machine_hash;   /* of the machine options that the CPUs were opened with */
    uint64_t selection_hash; /* of the session, and of the options that selected the CPUs */
    struct text description; /* members of the machine record, which are kept during a session */
    size_t description_pmu_offset; /* where "pmu" belongs among them */
    void *mode_state;              /* for the `run_prelude` of struct mode_ops */
};

/*
 * Schedules `plan` and opens its CPUs. They stay open from the previous plan if the machine options
 * are the same, and both plans need only the initial CPU, or select the same CPUs in one session.
 * On failure, closes `pool`.
 */
bool cpu_pool_open(struct cpu_pool *pool, const struct plan *plan, struct error *error);

/* Closes the CPUs of `pool`, which restores their registers. Does nothing if it is closed. */
void cpu_pool_close(struct cpu_pool *pool);

/* Returns whether the job's `poll_cancel` has cancelled it on any CPU of `pool`. */
bool cpu_pool_is_cancelled(const struct cpu_pool *pool);
