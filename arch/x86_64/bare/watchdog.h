/* Sends an NMI at a deadline, from the HPET, another core or a performance counter. */
#pragma once

#include "arch/x86_64/bare/hw/hpet.h"
#include "arch/x86_64/bare/machine.h"
#include "arch/x86_64/bare/sandbox.h"

struct watchdog {
    /* The caller sets these before watchdog_select_source(). */
    struct machine *machine;
    const struct apic *apic;
    struct spare_counter spare;

    const struct watchdog_source *source; /* null if there is none */
    volatile uint64_t deadline;           /* 0 while disarmed */
    struct hpet hpet;
    uint32_t watcher_id;      /* the APIC id of the thread that polls `shared_deadline` */
    uint64_t shared_deadline; /* 0, a deadline, or WATCH_FIRING while the NMI is sent */
};

/*
 * Gives `watchdog` the first source that passes two tests in `sandbox`, if any. Interrupts must be
 * disabled.
 */
void watchdog_select_source(struct watchdog *watchdog, struct sandbox *sandbox);

/* Releases the source of `watchdog`. */
void watchdog_close(struct watchdog *watchdog);

/* Appends the machine record's "timeout_source" and "timeout_stops_hlt" to `out`. */
void watchdog_describe(const struct watchdog *watchdog, struct text *out);

/*
 * Arms `watchdog` for `deadline`. Call it only between sandbox_enter() and sandbox_leave(), since
 * firmware treats an NMI as a crash.
 */
void watchdog_arm(struct watchdog *watchdog, uint64_t deadline);

/* Disarms `watchdog`, and waits for an NMI that may be in flight. */
void watchdog_disarm(struct watchdog *watchdog);
