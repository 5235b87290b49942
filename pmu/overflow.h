/*
 * Sampling: counter overflow interrupts, freezing, and the drivers of precise sampling hardware.
 * These functions access registers, so only the image calls them.
 */
#pragma once

#include "arch/precise_sample.h"
#include "pmu/pmu.h"

/* Some counters accept only a signed 32-bit value. */
#define PMU_MAX_PERIOD INT32_MAX

/* Returns null if the counter of `event` may overflow, and otherwise the reason why not. */
const char *pmu_check_overflow_support(const struct pmu *pmu, const struct event *event);

/* Clears the overflow flag of the counter of `event`. */
void pmu_clear_overflow(const struct pmu *pmu, const struct event *event);

/*
 * Makes the counter of `event` interrupt after `period` more events, or never if `period` is 0.
 * Call pmu_clear_overflow() first.
 */
void pmu_set_overflow_period(struct pmu *pmu, const struct event *event, uint64_t period);

/* Returns true if the counter of `event` has overflowed. `excess` is then the count since. */
bool pmu_has_overflowed(const struct pmu *pmu, const struct event *event, uint64_t *excess);

/*
 * Checks that an overflow can freeze all counters. If so, returns null and sets `counters` to the
 * mask of those that stop in the same cycle. Otherwise returns the reason.
 */
const char *pmu_check_freeze_support(const struct pmu *pmu, uint64_t *counters);

/*
 * Enables freeze-on-overflow for the armed pass, and sets `start` to the register write that starts
 * its counters. Returns false if the CPU rejects the setting.
 */
bool pmu_enable_freeze(struct pmu *pmu, struct register_write *start);

/*
 * Stops the armed counters. Once restarted, they freeze after `period` occurrences of `event`, or
 * never if `period` is 0.
 */
void pmu_set_freeze_period(struct pmu *pmu, const struct event *event, uint64_t period);

/* Returns the SMI count, or 0 if it is unavailable. Leaving SMM restarts stopped counters. */
uint64_t pmu_read_smi_count(const struct pmu *pmu);

/* Cancels the freeze period of `event`, and restarts the counters with the write `start`. */
void pmu_disable_freeze(struct pmu *pmu, const struct event *event, struct register_write start);

#define PRECISE_BUFFER_SIZE (4 * KiB)

/* The state of a driver during one profile. The caller sets the first two members and `events`. */
struct precise_session {
    struct pmu *pmu;
    enum precise_kind kind;

    /*
     * The first `event_count` events need a counter. The first event starts as the user's for
     * PRECISE_EVENT, and its `reason` says why a function of the driver has failed.
     */
    struct event events[2];
    size_t event_count;
    struct precise_method method;

    /* What the driver needs of the interrupt's path. See struct overflow_handler. */
    bool needs_buffer;
    unsigned extended_lvt;
    struct register_write entry_write;
    uint64_t *buffer; /* PRECISE_BUFFER_SIZE zeroed bytes, which the caller sets before arm() */

    /* Private to the driver. */
    const struct pebs_core *core;
    uint64_t enable_bits;
    unsigned depth;
    bool is_enabled, has_extensions;
};

struct precise_driver {
    /* Chooses the events and the method of `session`. Returns false if the core cannot serve. */
    bool (*plan)(struct precise_session *session);

    /*
     * Programs the hardware of `session`, after pmu_arm_pass() has started pass 0 of its events.
     * pmu_disarm_pass() restores the registers. Returns false if the CPU rejects a write.
     */
    bool (*arm)(struct precise_session *session);

    /* Discards the current sample of `session`, and clears the cause of its interrupt. */
    void (*acknowledge)(struct precise_session *session);

    /*
     * Requests one sample of `session` after `period` events, or none if `period` is 0. Call it in
     * a critical section, after acknowledge(), and with 0 before leaving the section.
     */
    void (*set_period)(struct precise_session *session, uint64_t period);

    /*
     * In an interrupt handler, stores the sample of `session` in `sample`, and in `skid` the events
     * that have been counted since. Returns false if there is no sample.
     */
    bool (*read)(struct precise_session *session, struct precise_sample *sample, uint64_t *skid);
};

/* Returns the driver for `session`, after its plan() has succeeded, or null with the reason set. */
const struct precise_driver *pmu_plan_precise(struct precise_session *session);

/* Sets the reason why `session` has failed from a format and its arguments. Evaluates to false. */
#define precise_reject(session, ...) event_reject((session)->events, __VA_ARGS__)
