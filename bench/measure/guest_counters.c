#include "bench/measure/guest_counters.h"

#include "bench/codegen/reference_kernels.h"
#include "bench/measure/event_deferral.h"
#include "lib/libc.h"
#include "pmu/driver.h"

#define SENTINEL_COPIES 1000
/* KVM adds each emulated rdpmc to a stalled instruction counter, so its count is not quite 0. */
#define SENTINEL_MIN_COUNT 100
#define REPEAT_ROUNDS 3
#define MAX_STRAY_COUNT 2

/* At most one event for each counter, indexed by counter. All are in pass 0. */
struct counter_events {
    struct event events[PMU_COUNTERS];
    uint64_t counters;
};

static void add_counter_event(struct counter_events *set, const struct event *event)
{
    set->events[event->counter] = *event;
    set->events[event->counter].pass = 0;
    set->counters |= BIT(event->counter);
}

/*
 * Starts the events of `set` on `counters`, as sentinels if `as_sentinels`, and adds their probes
 * to `harness`. Returns the counters that started, with their probe indexes in `probes`.
 */
static uint64_t start_counters(struct cpu_context *cpu, const struct counter_events *set,
                               uint64_t counters, bool as_sentinels, struct harness *harness,
                               size_t *probes)
{
    struct event *events = xrealloc(nullptr, PMU_COUNTERS * sizeof(*events));
    size_t count = 0;
    EACH_COUNTER (counter, counters & set->counters) {
        events[count] = set->events[counter];
        count += !as_sentinels || pmu_make_sentinel(&cpu->pmu, &events[count]);
    }
    platform_start_counters(cpu, events, count, 0, &(struct disturbance_probes){});
    uint64_t started = 0;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->reason[0])
            continue;
        probes[event->counter] = harness_add_probe(harness, event->probe);
        started |= BIT(event->counter);
    }
    free(events);
    return started;
}

/*
 * Returns whether `harness` ran `round_count` rounds. The time does not count against the timeout.
 */
static bool run_and_stop_counters(struct measurement *m, struct harness *harness,
                                  size_t round_count)
{
    uint64_t start = clock_read();
    struct run_exit run_exit;
    bool completed = harness_load(harness, &(struct error){});
    if (completed) {
        uint64_t deadline = clock_read() + measurement_get_timeout_ticks(m);
        completed = measurement_try_run(m, harness, round_count, deadline, &run_exit) &&
                    !run_exit.counters_lost;
        harness_unload(harness);
    }
    platform_stop_counters(m->cpu);
    m->deadline_ticks += clock_read() - start;
    return completed;
}

/* Starts sentinels on `counters` together, and returns those that do not count. */
static uint64_t find_stalled_counters(struct measurement *m, const struct counter_events *set,
                                      uint64_t counters)
{
    struct linker *linker = arena_alloc(&m->arena, sizeof(*linker));
    linker_init(&m->arena, linker, reference_create_item(&m->arena, REFERENCE_ADD),
                &(struct error){});
    struct harness *harness = measurement_create_harness(m, 1, SENTINEL_COPIES);
    harness->blocks[0].linker = linker;
    size_t probes[PMU_COUNTERS];
    uint64_t stalled = start_counters(m->cpu, set, counters, true, harness, probes);
    if (!run_and_stop_counters(m, harness, 1))
        return stalled;
    EACH_COUNTER (counter, stalled)
        if (harness_get_count(harness, 0, 0, probes[counter]) >= SENTINEL_MIN_COUNT)
            stalled &= ~BIT(counter);
    return stalled;
}

void guest_limit_counters(struct measurement *m)
{
    struct pmu *pmu = &m->cpu->pmu;
    if (!cpu_is_guest(&pmu->cpu))
        return;
    struct counter_events *set = xrealloc(nullptr, sizeof(*set));
    set->counters = 0;
    EACH_COUNTER (counter, pmu->usable) {
        struct event event;
        pmu_plan_check(pmu, (unsigned)counter, &event, &(struct event){});
        event.counter = (unsigned)counter;
        add_counter_event(set, &event);
    }
    while ((pmu->usable & PMU_PROGRAMMABLE) && find_stalled_counters(m, set, pmu->usable))
        pmu_disable_counter(pmu, get_highest_bit(pmu->usable & PMU_PROGRAMMABLE),
                            "the host reserves a counter, probably for kernel.nmi_watchdog");
    free(set);
}

/* Returns the longer block's count less the shorter's, in one round of the last run. */
static int64_t get_block_difference(const struct harness *harness, size_t round, size_t probe)
{
    return (int64_t)(harness_get_count(harness, round, 1, probe) -
                     harness_get_count(harness, round, 0, probe));
}

/*
 * A counter stays stalled until it is programmed again, even if the host has had a counter free
 * since. So this repeats the pass, and returns those of `counters` on which the kernel counts.
 */
static uint64_t find_recovered_counters(const struct pass *original,
                                        const struct counter_events *set, uint64_t counters)
{
    struct measurement *m = original->m;
    struct pass *pass = pass_create_for_kernel(m);
    size_t probes[PMU_COUNTERS];
    counters &= start_counters(m->cpu, set, set->counters, false, &pass->harness, probes);
    m->memory.control->iteration_counts[0] = m->memory.control->iteration_counts[1] =
        pass->pairs[PAIR_KERNEL].iteration_count;
    bool is_slow = original->round_ticks > measurement_get_timeout_ticks(m) / 100;
    size_t round_count = is_slow ? 1 : REPEAT_ROUNDS;
    if (!run_and_stop_counters(m, &pass->harness, round_count))
        round_count = 0;
    EACH_COUNTER (counter, counters)
        for (size_t round = 0; round < round_count; round++)
            if (get_block_difference(&pass->harness, round, probes[counter]) <= MAX_STRAY_COUNT)
                counters &= ~BIT(counter);
    free(pass);
    return counters;
}

/* `zeros` are the counters that gave 0, and `frozen` those of them with no jitter either. */
static void verify_counters(const struct pass *pass, struct counter_events *set, uint64_t zeros,
                            uint64_t frozen)
{
    struct measurement *m = pass->m;
    uint64_t stalled = find_stalled_counters(m, set, set->counters);
    EACH_COUNTER (counter, stalled & zeros) {
        if (find_stalled_counters(m, set, BIT(counter))) {
            deferral_discard_counter(m, pass->index, counter, false,
                                     "the hypervisor accepts the event but does not count it: the "
                                     "host filters it, or has no counter free");
            set->counters &= ~BIT(counter);
        }
    }
    /* If the host is short of counters, the stalled one can differ from run to run. */
    uint64_t suspect = zeros & set->counters;
    if (!(stalled & set->counters))
        suspect = frozen & suspect ? find_recovered_counters(pass, set, frozen & suspect) : 0;
    EACH_COUNTER (counter, suspect)
        deferral_discard_counter(m, pass->index, counter, true,
                                 "the hypervisor stopped its counter: the host has too few free");
}

void guest_verify_zero_counts(const struct pass *pass)
{
    struct measurement *m = pass->m;
    if (!cpu_is_guest(&m->cpu->info))
        return;
    struct counter_events *set = xrealloc(nullptr, sizeof(*set));
    set->counters = 0;
    double copies = (double)measurement_get_copies(m);
    uint64_t zeros = 0, frozen = 0;
    for (size_t i = 0; i < pass->column_count; i++) {
        const struct pass_column *column = &pass->columns[i];
        const struct event *event = &m->events[column->event];
        const struct event_result *count = &m->result.counts[column->event];
        if (event->kind != EVENT_COUNTER || column->is_estimated || event->perf_metric ||
            !count->is_valid)
            continue;
        add_counter_event(set, event);
        if (__builtin_fabs(count->summary.value) * copies >= 0.5)
            continue;
        zeros |= BIT(event->counter);
        if (get_block_difference(&pass->harness, 0, column->probe) == 0)
            frozen |= BIT(event->counter);
    }
    if (zeros)
        verify_counters(pass, set, zeros, frozen);
    free(set);
}
