/* Declarations shared by the Linux implementation of bench/platform and by host/target. */
#pragma once

#include "arch/sampling.h"
#include "bench/platform/platform.h"

#include <sched.h>
#include <signal.h>

struct cpu_state {
    cpu_set_t allowed; /* the CPUs that the command was started with */
    /* From linux_get_deadline(). */
    volatile uint64_t *deadline;
    struct switch_list saved_speculation; /* empty without --speculation */
};

#define CPU_FILE "/sys/devices/system/cpu/cpu%u/"

/* Returns the set of the CPUs in the `count` `locations`. */
cpu_set_t linux_make_cpu_set(const struct cpu_location *locations, size_t count);

/* Pins the calling thread to CPU `number`. Returns false on failure. */
bool linux_pin_to_cpu(unsigned number);
/*
 * Sets the affinity to `allowed` minus the `count` `locations`, or to `allowed` if none would
 * remain.
 */
void linux_avoid_cpus(cpu_set_t allowed, const struct cpu_location *locations, size_t count);

/*
 * Returns the lowest CPU of the job's --cpus if it is `allowed`. Otherwise returns the current CPU,
 * or another allowed one if the co-runner uses that.
 */
unsigned linux_get_initial_cpu(const struct job *job, const cpu_set_t *allowed);

/*
 * Returns the location of CPU `number`, without its core type. A core has its first thread's
 * number.
 */
struct cpu_location linux_get_cpu_location(unsigned number);

/*
 * Sets `locations` to those of the `allowed` CPUs, and returns their count. The caller frees them.
 */
size_t linux_list_cpus(const cpu_set_t *allowed, struct cpu_location **locations);

/*
 * Makes child processes map the same shared buffers, on the node of `first_cpu`, until a call with
 * null.
 */
void linux_share_buffers(const struct cpu_context *first_cpu);

/*
 * Returns where CPU `number` keeps the clock value at which its critical section counts as hung, or
 * 0 outside one. This process shares it with its later children.
 */
volatile uint64_t *linux_get_deadline(unsigned number);

/* Sets the deadline of every CPU to 0. Call it before starting a child process that measures. */
void linux_reset_deadlines(void);

/* Returns true if the deadline of any CPU has passed. */
bool linux_has_missed_deadline(void);

/* Fails if `job` has an option that needs ring 0. */
bool linux_check_job(const struct job *job, struct error *error);

/*
 * Reads the first line of the file at the formatted path into `line`, which has `size` bytes,
 * without the newline. On failure, empties `line` and returns false.
 */
bool linux_read_line(char *line, size_t size, const char *path_format, ...) PRINTF(3);

/*
 * Installs `action` for signal `number` with SA_SIGINFO, SA_ONSTACK and SA_RESTART, and unblocks
 * it.
 */
void linux_catch_signal(int number, struct sigaction action);

/* Installs the handlers that end platform_run_code() on a trap or a timeout. */
void linux_install_trap_handlers(void);

/* Per architecture: fills `cpu` like cpu_identify(), adding what only Linux can report. */
void linux_identify_cpu(struct cpu_info *cpu);

/*
 * Per architecture: requests the vector state that a process lacks by default, such as AMX tiles.
 */
void linux_enable_vectors(void);
/*
 * Per architecture: returns how emitted code exited, from a signal's `info` and `context`. Also
 * restores the registers that the C library depends on.
 */
struct run_exit linux_decode_signal(const siginfo_t *info, const ucontext_t *context);

/* Per architecture: returns the registers of the code that a signal interrupted, from `context`. */
struct interrupted_frame linux_read_registers(const ucontext_t *context);
