/*
 * The privileged interface that each architecture gives the UEFI image: CPU controls, secondary
 * CPUs, interrupt masking, and a sandbox that kernels cannot leave. It reaches the firmware only
 * through struct services. A "thread" is a hardware thread, and a deadline is a value of
 * clock_read().
 */
#pragma once

#include "arch/cpu_settings.h"
#include "arch/modes.h"
#include "arch/prefetch.h"
#include "arch/run_exit.h"
#include "arch/sampling.h"
#include "lib/bytes.h"
#include "lib/error.h"

#define PAGE_SIZE (4 * KiB)

/* The firmware services that the boot program provides. Memory is identity-mapped. */
struct services {
    /* Returns pages that end at or below `limit`, or null. Reserved pages outlive the program. */
    void *(*allocate)(size_t pages, uint64_t limit, bool is_reserved);
    void (*release)(void *memory, size_t pages);
    const void *(*find_acpi_table)(const char *signature);
    void (*stall)(uint64_t microseconds);
    /* Asks the firmware to restart the secondary CPUs in its own idle loop. Best effort. */
    void (*restart_cpus)(void);
    struct bytes (*get_device_tree)(void); /* empty if there is none */
    /* Asks the firmware to map a range of registers as device memory. Best effort. */
    void (*map_device)(uint64_t address, uint64_t size);
    bool is_sve_allowed; /* false after --sve off */
};

/* The state that all threads share. */
struct machine;

/* The state of one measuring thread. Only that thread may call the thread_ functions on it. */
struct thread;

/*
 * Prepares the calling thread: enables its vector units, applies `turbo_mode` and `prefetch`, and
 * creates its sandbox. Stores the resulting identification in `cpu`. Returns null and sets `error`
 * on failure.
 */
struct thread *thread_open(const struct services *services, enum turbo_mode turbo_mode,
                           const struct switch_list *prefetch, struct cpu_info *cpu,
                           struct error *error);

/*
 * Applies `settings` to `thread` until thread_close(). Returns false and sets `error` unless each
 * of them takes effect.
 */
bool thread_apply_settings(struct thread *thread, const struct cpu_settings *settings,
                           struct error *error);

/* Restores the registers that thread_open() changed, and frees `thread`. */
void thread_close(struct thread *thread);

/* Calibrates the clock and parks every thread but `thread`. Returns the shared state. */
struct machine *machine_open(const struct services *services, const struct thread *thread);

/* Returns the parked threads to the firmware, and frees `machine`. */
void machine_close(struct machine *machine);

/* Returns the rate of clock_read() on `machine`. */
uint64_t machine_get_clock_hz(const struct machine *machine);

struct topology {
    unsigned sockets, cores, threads;
};

/* Returns the numbers of sockets, cores and threads of `machine`. */
struct topology machine_get_topology(const struct machine *machine);

/*
 * Returns the location of thread `number`. Threads are numbered from 0, in the order of their
 * hardware ids. The type is CORE_UNIFORM where only the thread itself can read it.
 */
struct cpu_location machine_get_location(const struct machine *machine, unsigned number);

/* Returns the number of the thread that opened `machine`. */
unsigned machine_get_boot_thread(const struct machine *machine);

/* Returns the id of thread `number` in SRAT or the device tree: its APIC id, ACPI UID or MPIDR. */
uint64_t machine_get_firmware_id(const struct machine *machine, unsigned number);

/* Prepares for machine_start_thread(). Returns false and sets `error` if no thread can start. */
bool machine_prepare_start(const struct machine *machine, struct error *error);

/*
 * Makes parked thread `number` call `entry(argument)`, which must not return, on the stack below
 * `stack_top`, with the boot thread's page tables and interrupts disabled. Returns false if the
 * thread does not start.
 *
 * A started thread may call thread_open() and every thread_ function but thread_open_watchdog():
 * the boot thread enforces its deadlines with machine_interrupt_thread().
 */
bool machine_start_thread(struct machine *machine, unsigned number, void (*entry)(void *argument),
                          void *argument, void *stack_top);
/*
 * Parks thread `number` again. It must be in machine_sleep() or about to enter it, unless a kernel
 * has crashed it.
 */
void machine_stop_thread(struct machine *machine, unsigned number);

/*
 * Sends a wake-up to thread `number`, where it stays pending until a sleep consumes it. Send one
 * only to a thread that is about to sleep, and never while another is pending.
 */
void machine_wake_thread(const struct machine *machine, unsigned number);

/* Halts the calling secondary thread until a wake-up. Interrupts must be disabled. */
void machine_sleep(const struct machine *machine);
/*
 * Halts the boot thread until a wake-up, and returns true, or until `deadline`, and returns false.
 * Interrupts must be disabled and the firmware's timer tick stopped.
 */
bool machine_sleep_until(struct machine *machine, uint64_t deadline);

/* Ends the run of started thread `number` if its deadline has passed. Harmless otherwise. */
void machine_interrupt_thread(const struct machine *machine, unsigned number);

/* Appends the members of the machine record's "state" that describe `machine` to `out`. */
void machine_describe(const struct machine *machine, struct text *out);

/* Appends the members of the machine record's "state" that describe `thread` to `out`. */
void thread_describe(const struct thread *thread, struct text *out);

/* Appends the ID and control registers of `thread` to `out`, for a "diagnostics" record. */
void thread_describe_registers(const struct thread *thread, struct text *out);

/* A performance counter that can interrupt: the watchdog source of last resort. */
struct spare_counter {
    bool (*reserve)(void *context, bool reserve); /* or releases; false if none is free */
    void (*set)(void *context, uint64_t cycles);  /* overflows after `cycles`; 0 stops it */
    void *context;
};

/*
 * Selects and tests an interrupt source that can end the runs of `thread` at their deadline, with
 * `spare` as the last choice. Interrupts must be disabled.
 */
void thread_open_watchdog(struct thread *thread, struct machine *machine,
                          struct spare_counter spare);

/* Releases the interrupt source that thread_open_watchdog() selected for `thread`. */
void thread_close_watchdog(struct thread *thread);

struct mapping {
    uint64_t address, physical, size; /* multiples of the page size */
    uint64_t page_size;
    enum memory_type memory_type;
    bool is_code;       /* read and execute, rather than read and write */
    bool is_executable; /* read, write and execute */
    bool is_user;
    bool is_device; /* device registers: read-only and uncached */
};

/* Returns whether `mapping` is code that contains the `size` bytes at `bytes`, at any offset. */
bool mapping_contains_code(const struct mapping *mapping, const void *bytes, size_t size);

/* Returns whether the MMU of `thread` supports pages of `page_size` bytes. */
bool thread_has_page_size(const struct thread *thread, uint64_t page_size);

/*
 * Adds `mapping` to the sandbox of `thread`. Code must already be written, and must not change
 * while it is mapped. Returns false and sets `error` on failure.
 */
bool thread_map(struct thread *thread, const struct mapping *mapping, struct error *error);

/* Removes `mapping`, as it was passed to thread_map(), from the sandbox of `thread`. */
void thread_unmap(struct thread *thread, const struct mapping *mapping);

/*
 * Returns whether a kernel on `thread` may have accessed the aligned 2 MiB around `address`, since
 * it was mapped or since the last call. The next access then takes longer, once.
 */
bool thread_test_and_clear_accessed(struct thread *thread, uint64_t address);

/* Zeroes `size` bytes at `pages`. Both must be page-aligned. */
void pages_clear(void *pages, uint64_t size);

/* Appends to `probes` the NMI, throttling and clock ratio probes that `thread` has. */
void thread_add_probes(const struct thread *thread, struct disturbance_probes *probes);

/* Returns whether a maskable interrupt is pending on `thread`. */
bool thread_has_pending_interrupt(const struct thread *thread);

/*
 * Masks the interrupt sources of `thread` and arms its watchdog for `deadline`. Interrupts must be
 * disabled. Until thread_leave_critical(), no firmware code runs or may be called.
 */
void thread_enter_critical(struct thread *thread, uint64_t deadline);

/* Disarms the watchdog of `thread` and restores its interrupt sources. */
void thread_leave_critical(struct thread *thread);

/* Makes the system calls of kernels on `thread` continue at `address`. With 0 they fault. */
void thread_redirect_system_calls(struct thread *thread, uint64_t address);

/*
 * Runs the code at `entry` in the sandbox of `thread`, in user mode if `is_user`, until it traps or
 * times out, and returns how it ended. `clock_hz` calibrates bc_sleep. Call it only in a critical
 * section.
 */
struct run_exit thread_run(struct thread *thread, uint64_t entry, bool is_user, uint64_t clock_hz);

/*
 * Handles a counter overflow, after which the kernel resumes with its state intact. It runs on the
 * harness's page tables, and is also called for interrupts with other causes.
 */
struct overflow_handler {
    void (*handle)(void *context, const struct interrupted_frame *frame);
    void *context;

    /* For precise sampling on x86. Each is optional. */
    void *page;            /* the hardware writes its records here, in any ring */
    unsigned extended_lvt; /* 1 + the index of the extended LVT entry that delivers the interrupt */
    uint32_t entry_msr;    /* the interrupt writes `entry_value` to this after one taken branch */
    uint64_t entry_value;
};

/*
 * Routes the counter overflows of `thread` to `handler`. Call it outside a critical section, with a
 * counter started. Returns null, or the reason why overflows cannot interrupt.
 */
const char *thread_set_overflow_handler(struct thread *thread, struct overflow_handler handler);

/* Removes the overflow handler of `thread`. */
void thread_clear_overflow_handler(struct thread *thread);

/*
 * Allows the next overflow interrupt on `thread`, in a critical section. A handler calls it after
 * clearing the overflow.
 */
void thread_unmask_overflow(struct thread *thread);
