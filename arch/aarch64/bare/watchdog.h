/*
 * Ends a run at its deadline with a timer interrupt. At EL2 it uses the hypervisor timer, which no
 * kernel can access or mask. At EL1 it uses the virtual timer, which a kernel at EL1 can both
 * access and mask.
 */
#pragma once

#include "arch/aarch64/bare/hw/gic.h"

struct watchdog {
    struct gic gic;
    unsigned interrupt; /* the timer's PPI; 0 if none passed the test */
    uint64_t deadline;
    uint64_t extra_ppis; /* a bit mask of other PPIs that watchdog_arm() enables */
    uint64_t saved_control, saved_compare, saved_daif;
    unsigned sleeper_count; /* mapped code regions that use the virtual timer for bc_sleep */
    uint64_t saved_virtual_control, saved_virtual_compare;
};

/*
 * Initializes `watchdog`: opens the GIC of `board`, including its distributor if `on_boot_thread`,
 * and finds the timer's interrupt.
 */
void watchdog_open(struct watchdog *watchdog, const struct board *board, bool on_boot_thread);

/* Restores the GIC state that `watchdog` changed. */
void watchdog_close(const struct watchdog *watchdog);

/*
 * Returns the PPI that becomes pending after `raise(true)` and clears after `raise(false)`, or 0 if
 * none does. The search starts at `default_ppi`.
 */
unsigned watchdog_find_ppi(struct watchdog *watchdog, unsigned default_ppi,
                           void (*raise)(bool raised));

/*
 * Masks interrupts, disables all but the timer's and `extra_ppis` in the GIC, and sets the timer of
 * `watchdog`, if it has one, to `deadline`.
 */
void watchdog_arm(struct watchdog *watchdog, uint64_t deadline);

/* Reprograms the timer and the GIC's CPU interface of `watchdog`, which a kernel may change. */
void watchdog_rearm(const struct watchdog *watchdog);

/* Restores the timers, the GIC and the interrupt mask that watchdog_arm() saved. */
void watchdog_disarm(const struct watchdog *watchdog);

/* Sends a wake-up to the CPU of `target`. It stays pending until watchdog_sleep(). */
void watchdog_wake(const struct watchdog *target);

/* Halts until a wake-up, and returns true, or until `deadline`, and returns false. */
bool watchdog_sleep(struct watchdog *watchdog, uint64_t deadline);

/* Appends the members of "state" for the interrupt controller and the timer to `out`. */
void watchdog_describe(const struct watchdog *watchdog, struct text *out);

/* Returns whether an IRQ is pending on the calling CPU, masked or not. */
bool interrupt_is_pending(void);
