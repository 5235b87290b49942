/*
 * CPUs that run one step concurrently. Each measures by itself, and barriers ensure that every
 * sample is taken while all the other CPUs run their kernels.
 */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/stats/event_rate.h"

/* The progress of one CPU, which its peers read. It has cache lines of its own. */
struct group_member {
    alignas(128) struct cpu_context *cpu;
    unsigned barrier_count; /* barriers that it has reached */
    bool is_done;           /* it needs no more samples */
    bool is_closed;
    double seconds, preempted_seconds; /* in its critical sections */

    /* Of a co-runner: its rounds that lay within a sampling window, and the work in each. */
    struct interval_sums round_ticks;
    double round_work;
    uint64_t last_round_ticks; /* when the last round ended */
    unsigned last_window;      /* the group's `window` at that time */

    enum status status;  /* valid if `failure_rank` is not 0 */
    size_t failure_rank; /* 0 unless it failed; the lowest names the cause */
    struct error error;
};

/* Allocated with platform_allocate_shared(). The first `measuring_count` members measure. */
struct cpu_group {
    size_t size, measuring_count;
    unsigned failure_count;
    unsigned absent_count; /* members that are briefly outside their critical sections */
    unsigned window;       /* counts the starts and ends of sampling, so it is odd in between */
    uint64_t window_deadline_ticks; /* after which sampling does not wait for co-runners' rounds */
    struct group_member members[];
};

/*
 * Sleeps until all CPUs of `m->group`, if any, reach the barrier. Call it outside the critical
 * section.
 */
bool cpu_group_wait_barrier(struct measurement *m);

/* Enters the critical section of `m`, and starts to account for its time in the group, if any. */
void cpu_group_enter_critical(struct measurement *m);

/* Leaves the critical section that cpu_group_enter_critical() entered for `m`. */
void cpu_group_leave_critical(struct measurement *m);

/* Signals, without waiting, that the CPU of `m` has reached the next barrier. */
void cpu_group_signal_arrival(struct measurement *m);

/* Returns whether all CPUs have reached the last barrier that `m` signalled; true with no group. */
bool cpu_group_has_arrived(const struct measurement *m);

/*
 * Services the platform's pending requests, and stops `m` if a peer has failed. Call it between
 * runs inside the critical section. Requires a group.
 */
bool cpu_group_poll(struct measurement *m);

/*
 * Marks the CPU of `m` as done, and waits until each measuring peer is done too or starts another
 * pass. Requires a group.
 */
bool cpu_group_finish_sampling(struct measurement *m);

/*
 * Exempts the CPU of `m` from all barriers, as it runs rounds of `execution_count` executions of
 * its kernel until cpu_group_is_done().
 */
void cpu_group_start_background_load(struct measurement *m, uint64_t execution_count);

/* Returns whether `m` measures beside co-runners that are a load, so that their rate matters. */
bool cpu_group_times_corunners(const struct measurement *m);

/* Starts or ends the sampling window, in which co-runners are timed, if `m` has rank 0. */
void cpu_group_toggle_window(struct measurement *m);

/* Times the round that the CPU of `m` has just run, if it lay within the sampling window. */
void cpu_group_time_round(struct measurement *m);

/* Returns whether `m` need not extend the sampling window for more of the co-runners' rounds. */
bool cpu_group_has_timed_corunners(const struct measurement *m);

/* Returns whether `member` was preempted for too long to be a steady load. */
bool cpu_group_was_preempted(const struct group_member *member);

/* Returns whether all measuring CPUs of the group of `m` have their samples. */
bool cpu_group_is_done(const struct measurement *m);

/* Returns whether another CPU of the group of `m` is on the same physical core. */
bool cpu_group_has_smt_sibling(const struct measurement *m);

/*
 * Publishes `ok`, the success of `m` so far, and waits for all peers to do the same. Returns false,
 * with `m` stopped, if any CPU failed. Marks `m` noisy if a peer was preempted for long.
 */
bool cpu_group_close(struct measurement *m, bool ok);
