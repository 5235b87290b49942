/*
 * Evaluates a job's metrics on one CPU. Binding a metric selects its formula and resolves the
 * events that the formula needs. After those are counted, the metric is computed from the counts.
 */
#pragma once

#include "bench/metrics/metrics.h"
#include "pmu/pmu.h"

/* The activity of the core's other hardware thread. */
enum sibling_state { SIBLING_IDLE, SIBLING_BUSY, SIBLING_UNKNOWN };

/* Indexes into the evaluator's `inputs`. */
struct input_set {
    size_t *items, count;
};

/* What a name in a formula refers to: a metric, a vendor metric or an event. */
struct metric_operand {
    const char *name;
    const char *reason;            /* why this CPU cannot compute it, or null */
    const struct formula *formula; /* null for an event */
    const struct metric *metric;   /* null for an event or a vendor metric */
    struct catalog_metric vendor;
    struct input_set inputs;
    unsigned height; /* of the formula's tree, with the formulas that it names expanded */
    bool is_bound;

    struct quantity value; /* cached for the evaluator's generation `value_generation` */
    size_t value_generation;
};

/* The caller sets the first group of members, and zeroes the rest. */
struct metric_evaluator {
    struct arena *arena;
    const struct metrics *metrics;
    const struct pmu *pmu;
    uint64_t clock_hz, work;
    enum sibling_state sibling;
    bool has_perf_metrics; /* PERF_METRICS is usable (can be reset) if the core has it */
    bool is_catalog_only;  /* there is no real CPU, so every named MSR is assumed to exist */

    /* The events that the bound formulas need. */
    struct event **inputs;
    size_t input_count;

    struct metric_operand *operands;   /* indexed like `metrics->all` */
    struct metric_operand **externals; /* the events and vendor metrics */
    size_t external_count, generation;
    unsigned depth; /* of the recursion, in formula nodes */
};

/*
 * Returns an evaluator of `metrics` for the catalog model `set`, allocated from `arena`. It can
 * bind metrics, to show which of them the model supports, but cannot compute them.
 */
struct metric_evaluator evaluator_create_for_model(struct arena *arena,
                                                   const struct metrics *metrics,
                                                   const struct catalog_set *set);

/*
 * Binds `metric`, and adds its events to `evaluator->inputs`. Returns its operand, whose `reason`
 * is set if this CPU cannot compute the metric.
 */
const struct metric_operand *evaluator_bind_metric(struct metric_evaluator *evaluator,
                                                   const struct metric *metric);

/*
 * Returns `count`, an event's count per copy in a block of `copies`, with the value 0 if it is
 * indistinguishable from 0.
 */
struct quantity evaluator_denoise_count(struct quantity count, double copies);

/*
 * Returns the value of the bound `metric`. `counts` has an entry for each of `evaluator->inputs`. A
 * percentage is returned as a fraction.
 */
struct quantity evaluator_compute_metric(struct metric_evaluator *evaluator,
                                         const struct metric *metric,
                                         const struct quantity *counts);

/*
 * Each returns that property of the bound `metric`, or else of the event or vendor metric that it
 * is an alias of, or else "".
 */
const char *evaluator_get_unit(struct metric_evaluator *evaluator, const struct metric *metric);
const char *evaluator_get_description(struct metric_evaluator *evaluator,
                                      const struct metric *metric);

/*
 * Returns the operand for `name`, which no measurement defines. An event is returned bound, and a
 * vendor metric only parsed.
 */
struct metric_operand *evaluator_resolve_name(struct metric_evaluator *evaluator, const char *name);

/* Adds `input` to `set`, growing it in `arena`, unless it is already there. */
void input_set_add(struct arena *arena, struct input_set *set, size_t input);
