/* Assigns the items of a plan to a machine's CPUs, and gives each result its index. */
#pragma once

#include "bench/job/cpu_list.h"
#include "bench/plan/plan.h"

#define NO_CPU SIZE_MAX

/* A CPU index is an index into `locations`. */
struct schedule {
    struct arena arena;
    const struct plan *plan;
    struct cpu_location *locations; /* of the CPUs in use, sorted by number */
    size_t cpu_count;
    /* Those in --cpus. By default, all if a kernel needs several, otherwise the primary CPU. */
    size_t *selected_cpus;
    size_t selected_count;
    size_t primary_cpu_index; /* the CPU that the machine record describes */
    size_t *first_results;    /* the index of each item's first result, then `result_count` */
    size_t result_count;
    bool is_shortened;
};

/* One item on one group of CPUs, which run concurrently. */
struct step {
    const struct plan_item *item;
    const struct plan_item *corunner_item; /* run by the members that do not measure */
    size_t first_result, result_count;
    size_t value_count; /* search points or builds, which divide the results equally; or 1 */
    size_t *members;    /* CPU indices by rank; the measuring CPUs come first */
    size_t member_count, measuring_count;
    bool has_cpu_results;    /* there is a result for each measuring member */
    bool has_total;          /* those are followed by one for the whole group */
    const char *skip_reason; /* why it cannot run, or null */
};

/*
 * Returns true if `plan` may use a CPU other than number `initial_cpu`, on which the program
 * started, so that the machine's CPUs must be enumerated.
 */
bool schedule_needs_topology(const struct plan *plan, unsigned initial_cpu);

/*
 * Builds `schedule` for `plan` on the `count` CPUs at `locations`, which include number
 * `initial_cpu`. Returns false with `error` set on failure. Call schedule_free() in either case.
 */
bool schedule_build(struct schedule *schedule, const struct plan *plan,
                    const struct cpu_location *locations, size_t count, unsigned initial_cpu,
                    struct error *error);

/* Frees the arena of `schedule`. */
void schedule_free(struct schedule *schedule);

#define SHORT_PLAN_REASON "not in the emulator's short plan"

/*
 * Limits each portrait kernel in `schedule` to two parameter sets, three search values and small
 * buffers. An emulator is slow, and its timings say nothing about a real CPU.
 */
void schedule_limit_for_emulation(struct schedule *schedule);

/* Returns the item that produces result `index`. */
const struct plan_item *schedule_get_item(const struct schedule *schedule, size_t index);

/*
 * Returns the step that measures the point `value` of the search `step`. The caller renumbers its
 * results, whose order is known only after the search.
 */
struct step schedule_get_search_point(const struct schedule *schedule, const struct step *step,
                                      int64_t value, struct arena *arena);

/* Like schedule_get_search_point(), for build `build_index` of the item of `step` alone. */
struct step schedule_get_build_step(const struct schedule *schedule, const struct step *step,
                                    size_t build_index, struct arena *arena);

/* Returns the step that produces result `index`, allocating from `arena`. */
struct step schedule_get_step(const struct schedule *schedule, size_t index, struct arena *arena);
