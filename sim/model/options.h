/* The simulator's options: the CPU model, and the faults to inject. */
#pragma once

#include "lib/error.h"
#include "sim/model/cpus.h"
#include "sim/model/rates.h"
#include "sim/model/sampling.h"

#define SIM_MAX_ABSENT_MSRS 16

struct sim_options {
    const struct sim_cpu *cpu;
    const struct sim_cpu *efficient_cpu; /* the efficiency core of a hybrid CPU, or null */
    uint64_t only_core; /* the index plus 1 of the only core with faults, or 0 for all */
    /*
     * `junk` starts with random register contents, `wrap` makes counters wrap between two reads,
     * `peaks` alternates at random between two cycle rates, and `trace` logs each wrmsr.
     */
    bool junk, wrap, peaks, hwp, x2apic, no_freeze, trace;
    bool os; /* the image is an operating system */
    /* Masks of the counters that firmware uses, never count, count 10% high, or get stolen. */
    uint64_t firmware, dead, wrong, steal;
    uint64_t steal_at, reset_at; /* in rdpmc reads; 0 is never */
    uint64_t smi_interval, nmi_interval, throttle_interval,
        ratio_interval; /* means, in rdpmc reads; 0 is never */
    uint64_t bad_event; /* a select write with this event number raises #GP; 0 is none */
    bool no_watchdog;   /* KVM's host has its NMI watchdog off */
    uint64_t host_perf; /* how many counters pinned events on the host occupy */
    uint64_t host_perf_at, host_perf_end; /* in rdpmc reads; an end of 0 is never */
    uint64_t filtered_event;              /* the event number that KVM's filter denies; 0 is none */
    uint64_t jitter;      /* the largest standard deviation of a window's count; 0 is none */
    uint64_t stuck_ratio; /* the clock ratio, whatever is requested; 0 follows the request */
    bool cpuid_limit;     /* firmware has set IA32_MISC_ENABLE's limit on CPUID leaves */
    bool no_signature;    /* CPUID does not reveal the model */
    uint64_t seed;
    uint32_t absent_msrs[SIM_MAX_ABSENT_MSRS];
    size_t absent_msr_count;
    const struct sim_rates *rates;
    struct sim_sampling_options sampling;
};

/*
 * Parses the space-separated options in `line` into `options`. On failure, sets `error` and returns
 * false. `options->rates` points to static storage that the next call overwrites.
 */
bool sim_parse_options(struct sim_options *options, const char *line, struct error *error);

/* Returns `options` as they apply to core `index`, an efficiency core if `is_efficient` is set. */
struct sim_options sim_get_core_options(const struct sim_options *options, size_t index,
                                        bool is_efficient);
