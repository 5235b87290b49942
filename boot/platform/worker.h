/*
 * Workers: secondary threads that run calls for the boot thread. Only the boot thread may call the
 * firmware, so it services the workers' requests whenever it waits. It also ends their runs at the
 * deadline.
 */
#pragma once

#include "boot/platform/cpu_state.h"

typedef void remote_call_fn(void *argument);

#define CACHE_CLASSES 20

struct worker {
    unsigned number;
    uint8_t *stack;
    unsigned wake_state;
    uint64_t clock_offset; /* the worker's clock minus the boot thread's, in ticks */

    /* The worker runs `call`, and the boot thread runs `request`. Each is null once done. */
    remote_call_fn *call, *request;
    void *call_argument, *request_argument;

    uint64_t deadline, next_interrupt; /* by the worker's and the boot thread's clock */
    unsigned interrupt_count;          /* sent since `deadline` was set */
    bool is_critical, is_lost;

    void *free_lists[CACHE_CLASSES]; /* the heap's cache of free blocks, by log2 of their size */
    struct worker *next;
};

/* Sets the `machine` that workers run on, and `boot_state`, the state of the boot thread. */
void workers_open(struct machine *machine, struct cpu_state *boot_state);

/* Forgets the machine. All workers must have been stopped. */
void workers_close(void);

/* Starts thread `number` as a worker. Returns null if the thread does not start. */
struct worker *worker_start(unsigned number);

/* Parks the thread of `worker`, and frees `worker`. */
void worker_stop(struct worker *worker);

/* Returns the worker of the calling thread, or null on the boot thread. */
struct worker *worker_get_self(void);

/* Returns the NUMA node of thread `number`, which is unknown while no machine is open. */
struct numa_node worker_get_node(unsigned number);

/* Returns the NUMA node of the calling thread. */
struct numa_node worker_get_own_node(void);

/* Makes the idle `worker` run `call(argument)`, and returns without waiting. */
void worker_submit(struct worker *worker, remote_call_fn *call, void *argument);

/* Returns whether `worker` has an unfinished call and is not lost. */
bool worker_is_busy(const struct worker *worker);

/* Runs `call(argument)` on `worker` and waits for it. Returns false if the worker is lost. */
bool worker_call(struct worker *worker, remote_call_fn *call, void *argument);

/* Runs `request(argument)` on the boot thread and waits for it. Any thread may call it. */
void worker_call_boot_thread(remote_call_fn *request, void *argument);

/* Tells the boot thread that `worker` enters a critical section that times out at `deadline`. */
void worker_enter_critical(struct worker *worker, uint64_t deadline);

/*
 * Spins until the boot thread sleeps, or until `deadline`. A running boot thread would disturb its
 * SMT sibling, and QEMU would count its instructions on the calling worker.
 */
void worker_wait_for_idle_boot_thread(uint64_t deadline);

/* Tells the boot thread that `worker` has left its critical section. */
void worker_leave_critical(struct worker *worker);

/*
 * Sleeps until worker_wake(), unless that was called since the last wait. May return early. `self`
 * is the caller's worker, or null on the boot thread, which then services requests.
 */
void worker_wait(struct worker *self);

/* Wakes `worker`, or the boot thread if `worker` is null. */
void worker_wake(struct worker *worker);

/* Returns whether a worker has a pending request or is past its deadline. */
bool workers_have_requests(void);

/* Runs the pending requests, and interrupts workers past their deadline. Boot thread only. */
void workers_service_requests(void);

/* On a worker, makes the boot thread call die() with `message`. Otherwise does nothing. */
void worker_forward_fatal_error(const char *message);

/* Frees the heap blocks that `worker` has cached. Boot thread only. */
void heap_flush_cache(struct worker *worker);

/* Returns the blocks that the boot thread has cached to the firmware's pool. */
void heap_trim(void);
