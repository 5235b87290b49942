/* The state of one measuring x86-64 thread. */
#pragma once

#include "arch/x86_64/bare/hw/vector.h"
#include "arch/x86_64/bare/watchdog.h"

/* The local APIC timer as bc_sleep uses it. The trampoline arms it and handles its interrupt. */
struct sleep_timer {
    unsigned user_count; /* mapped code regions that contain bc_sleep */
    uint64_t rate;       /* as `wake_rate` in struct trampoline_params; 0 until measured */
    struct apic_timer saved;
};

struct thread {
    struct cpu_info cpu;
    enum turbo_mode turbo_mode;
    const char *lfence;           /* the result of lfence_make_serializing() */
    struct cpu_settings settings; /* its texts belong to a job that may have ended */
    struct msr_overrides overrides;
    struct vector_state vector;
    struct apic apic;
    struct apic_saved apic_saved;
    struct disturbance_probes probes; /* those of frequency_add_probes() */
    struct sandbox sandbox;
    struct watchdog watchdog;
    struct sleep_timer sleep_timer;
    uint32_t saved_extended_lvt; /* of the overflow handler */
    unsigned msr_writer_count;   /* mapped ring 0 code regions that contain an MSR write */
};

/*
 * If `mapping` contains bc_sleep, counts it and maps the APIC into the sandbox of `thread`. Returns
 * false and sets `error` if the APIC is disabled or cannot be mapped.
 */
bool sleep_timer_acquire(struct thread *thread, const struct mapping *mapping, struct error *error);

/* Undoes sleep_timer_acquire() for `mapping`. */
void sleep_timer_release(struct thread *thread, const struct mapping *mapping);

/*
 * Before a run, takes over the APIC timer of `thread` if mapped code contains bc_sleep. The first
 * call calibrates it against the clock, whose rate is `clock_hz`.
 */
void sleep_timer_enable(struct thread *thread, uint64_t clock_hz);

/* After a run, undoes sleep_timer_enable() for `thread`. */
void sleep_timer_disable(struct thread *thread);
