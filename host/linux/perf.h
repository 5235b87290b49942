/*
 * Programs the counters through perf_event_open, so that the calling thread can read them with
 * rdpmc. The thread must already be pinned, and a child process must open its own events.
 */
#pragma once

#include "bench/platform/sampler.h"

/*
 * Checks that Linux grants access to the PMU of `cpu`, and otherwise marks it unavailable with the
 * cause and the remedy. Call it after pmu_identify().
 */
void perf_identify(struct cpu_context *cpu);

/*
 * Starts those of the `count` `events` that belong to `pass`, in user mode only. Each gets a probe,
 * or a reason why it cannot count. Adds a probe to `probes` that changes whenever Linux reprograms
 * the counters, as on a context switch.
 */
void perf_start_events(struct cpu_context *cpu, struct event *events, size_t count, unsigned pass,
                       struct disturbance_probes *probes);

/* A sample period so long that the counter practically never overflows. */
#define PERF_IDLE_PERIOD INT32_MAX

/* Starts `event` with overflow sampling. Returns its descriptor, or -1 with `event->reason` set. */
int perf_start_sampling_event(struct cpu_context *cpu, struct event *event);

/* Returns false if Linux has descheduled a started event or moved it to another counter. */
bool perf_is_scheduled(void);

/* Closes all open events. */
void perf_close_events(void);

/* A perf event whose overflows are delivered as signals. */
struct overflow_source {
    int fd;
    uint64_t min_period; /* 0 for the least that Linux accepts */
    /* Both may be null. The first returns false if a signal has no sample. */
    bool (*read_sample)(struct precise_sample *sample);
    void (*close)(void);
};

/* Defined in sampler.c. Installs `sampler` for the overflows of `source`. Returns null, or the
 * reason for a failure. */
const char *sampler_attach(struct sampler *sampler, struct overflow_source source);
