/* Interrupt-driven sampling of a running kernel. boot/platform and host/linux implement it. */
#pragma once

#include "arch/precise_sample.h"
#include "arch/sampling.h"
#include "bench/platform/platform.h"

struct sampler {
    struct event *event; /* the event whose overflows interrupt; null to use the timer */
    /*
     * Called in the interrupt handler, also if the harness was interrupted. It must not allocate,
     * and requests the next interrupt with platform_schedule_interrupt().
     */
    void (*on_sample)(struct sampler *sampler, const struct interrupted_frame *frame);
    uint64_t skid; /* events counted from the overflow to on_sample(), if known */

    enum precise_kind precise_kind;
    struct precise_method method; /* set by platform_open_precise_sampler() */
    struct precise_sample sample; /* set before each call of on_sample() */
};

/* Returns whether the platform can sample by time, with a null `event`. */
bool platform_has_timer(void);

/*
 * Starts `pass` of the `count` `events` on `cpu` as platform_start_counters() does, and installs
 * `sampler`, whose event must be in that pass. Returns null, or the reason why sampling is
 * impossible. Call platform_close_sampler() in either case.
 */
const char *platform_open_sampler(struct cpu_context *cpu, struct sampler *sampler,
                                  struct event *events, size_t count, unsigned pass);

/*
 * Like platform_open_sampler(), for the `precise_kind` of `sampler`. With PRECISE_EVENT its `event`
 * is resolved and assigned, and otherwise it is zeroed. The platform may overwrite that event.
 */
const char *platform_open_precise_sampler(struct cpu_context *cpu, struct sampler *sampler);

/* Removes the sampler of `cpu` and stops its counters. */
void platform_close_sampler(struct cpu_context *cpu);

/*
 * Requests one interrupt on `cpu` after `period` events or clock ticks. Call it in a critical
 * section, and with a `period` of 0, which cancels, before leaving the section.
 */
void platform_schedule_interrupt(struct cpu_context *cpu, uint64_t period);
