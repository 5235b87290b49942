/* The metrics that a job's measurement files define. Nothing here depends on the CPU. */
#pragma once

#include "bench/job/job.h"
#include "bench/syntax/statement_parser.h"

#define MAX_METRIC_FILES 64
#define MAX_METRICS 500
#define MAX_ALTERNATIVES 32

/* One of a metric's formulas, and the CPUs that it is for. */
struct metric_alternative {
    struct string_list cpus; /* vendors or globs of catalog models; empty for any CPU */
    const struct formula *formula;
    bool allows_unknown_events; /* from `newer`: the catalog may lack its events */
};

struct metric {
    const char *name;
    const char *unit, *description; /* null for those of the vendor metric or event it names */
    const struct metric_file *file;
    struct metric_alternative *alternatives;
    size_t alternative_count;
    const struct metric *parent;
    unsigned level; /* depth in the top-down tree, or 0 */
    size_t index;
    bool is_helper;   /* from `let`: visible only to formulas of its file */
    bool is_optional; /* omitted silently on a CPU that cannot compute it */
};

/* A measurement: a parsed file of metrics. */
struct metric_file {
    const char *name, *path, *description;
    uint64_t visible_files; /* a bit for each file whose metrics its formulas may use */
    unsigned include_depth; /* 0 if -m named it */
    bool is_builtin;        /* built-in files may use events that the catalog lacks */
    bool is_parsed, enables_advisor;
    struct shown_metric *shown;
    size_t shown_count;
};

/* A metric that results report, and the name of the measurement that it is listed under. */
struct shown_metric {
    const struct metric *metric;
    const char *measurement;
};

struct metrics {
    struct metric_file files[MAX_METRIC_FILES];
    struct metric *all[MAX_METRICS];
    struct shown_metric shown[MAX_METRICS];
    size_t file_count, count, shown_count;
    struct string_list requested_names; /* of the measurements that -m named */
    uint64_t hash;
    bool enables_advisor;
};

/*
 * Adds the measurements in `list`, the value of -m, to `job`: built-in names, vendor metrics and
 * paths, separated by commas.
 */
bool metrics_add_measurements(struct job *job, const char *list, struct error *error);

/* Returns the metric `name` that is defined before `referrer` and is visible to it, or null. */
const struct metric *metrics_find(const struct metrics *metrics, const struct metric *referrer,
                                  const char *name);

/*
 * Returns the measurement `name`, parsing it into `job` on first use; null on failure. `depth` is
 * the number of enclosing includes.
 */
const struct metric_file *metrics_load_file(struct job *job, const char *name, unsigned depth,
                                            struct error *error);

/* Parses `text` as the content of `file`, and adds its metrics to `job`. */
bool metrics_parse_file(struct job *job, struct metric_file *file, const char *text,
                        struct error *error);

/*
 * Returns whether `alternative` applies to a CPU of `vendor` whose event set is `model`, which may
 * be null.
 */
bool metrics_is_for_cpu(const struct metric_alternative *alternative, unsigned vendor,
                        const char *model);

/*
 * Validates `alternative` of `metric`: each name must exist on some CPU, and an untrusted `job` may
 * use no raw event code.
 */
bool metrics_check_alternative(const struct job *job, const struct metric *metric,
                               const struct metric_alternative *alternative, struct error *error);

/* Returns whether any model in the catalog has a metric `name`. */
bool metrics_is_vendor_metric(const char *name);

/*
 * Returns the -e syntax of the event `name` in a formula, allocating from `arena` if necessary:
 * cpu@NAME,cmask=1@ becomes cpu/NAME,cmask=1/.
 */
const char *metrics_get_event_spec(struct arena *arena, const char *name);

/* The predefined names of formulas. */
enum metric_constant {
    CONSTANT_HZ,
    CONSTANT_TSC_FREQ,
    CONSTANT_WORK,
    CONSTANT_SMT_ON,
    CONSTANT_CORE_WIDE,
    CONSTANT_SLOTS,
    CONSTANT_HAS_PMEM,
    CONSTANT_DURATION,
    CONSTANT_COUNT,
};

/* Returns the constant `name`, or CONSTANT_COUNT if there is none. */
enum metric_constant metrics_find_constant(const char *name);
