/*
 * Starts and parks secondary threads. It sends its own INIT and start-up IPIs, since firmware lets
 * an application run code on them only while the boot thread spins.
 */
#pragma once

#include "arch/x86_64/bare/hw/apic.h"
#include "arch/x86_64/bare/hw/board.h"
#include "arch/x86_64/bare/hw/clock.h"
#include "arch/x86_64/bare/hw/msr_overrides.h"
#include "arch/x86_64/bare/hw/paging.h"
#include "arch/x86_64/bare/hw/x86.h"

struct smp;
typedef void smp_task_fn(struct smp *smp, void *argument);

struct smp {
    /* The caller sets these before smp_park(). */
    const struct services *services;
    const struct board *board;
    const struct clock *clock;
    struct cpu_info cpu;
    struct apic apic; /* the boot thread's */
    enum turbo_mode turbo_mode;

    size_t secondary_count, parked_count;
    bool uses_mwait;
    uint32_t mwait_hint;

    struct address_space space; /* identity-maps the start-up code, for entering long mode */
    uint8_t *memory;            /* the IDT, the stacks and `overrides` */
    size_t page_count;
    struct msr_overrides *overrides; /* for each of the board's threads */
    smp_task_fn *task;
    void *argument;
    volatile uint32_t ready_count;
};

/*
 * Applies the turbo mode of `smp` on every secondary thread, since cores or sockets share clock
 * settings, and leaves the threads idle. Sets `parked_count`.
 */
void smp_park(struct smp *smp);

/* Restores the MSRs of the threads of `smp`, and returns the threads to the firmware. */
void smp_release(struct smp *smp);

/*
 * Restarts the parked thread with APIC id `id` in `task(smp, argument)`, which ends any earlier
 * task. The task has a small stack and an IDT that ignores every vector. Returns false if it does
 * not call smp_signal_ready() before the timeout.
 */
bool smp_start_thread(struct smp *smp, uint32_t id, smp_task_fn *task, void *argument);

/* Tells the boot thread of `smp` that the calling task has started. Each task calls it once. */
void smp_signal_ready(struct smp *smp);

/* Ends the task of the thread with APIC id `id`, and leaves the thread idle. */
void smp_park_thread(struct smp *smp, uint32_t id);

/* Points every entry of `idt` to a handler in code segment `selector` that only returns. */
void smp_fill_idt(struct idt_entry idt[VECTOR_COUNT], uint64_t selector);
