/*
 * The data and stages of `barecount compare`: read two sides, pool repeats, match entries, apply
 * the gate.
 */
#pragma once

#include "bench/record/quantity.h"
#include "host/compare/compare_command.h"

/* One number of a run, such as a kernel's cycles. Its strings are never null. */
struct entry {
    const char *subject;           /* the kernel, the instruction form or the figure */
    const char *params;            /* the members of a JSON object */
    const char *location;          /* the CPUs and the co-runner, if they distinguish results */
    const char *portable_location; /* the same, with the base name of a --with kernel */
    const char *label;             /* "cycles", a metric's name, "latency op1 to op1" */
    const char *unit;
    const char *build_name, *baseline_name; /* from --variant, or "" */
    const char *method; /* settings that should match, a line each as NAME=VALUE */
    const char *build;  /* the compiler, flags and libraries in the same form, or "" */
    const char *code_hash;
    size_t order;

    struct quantity quantity;
    struct quantity paired_ratio; /* to the baseline of its run; it has a reason if there is none */
    const double *values;         /* one for each placement, or a single one if `is_combined` */
    size_t value_count;
    size_t placement_count; /* after pooling, the sum over all repeats */
    double low, high;       /* the bounds of the spread, after pooling */
    bool is_combined;       /* `quantity` already covers all placements */
    bool has_spread;        /* after pooling: it has enough placements, or needs none */
    bool is_output;         /* reported by the kernel itself */
    bool is_kernel;         /* of a kernel's result, and so dependent on its placement */
    bool is_cost;           /* higher is worse, so the gate checks it */
    bool is_bound;          /* the true value is at most this */
    bool has_failed;
};

/* Returns true if `entry` is not null and has a value. */
static inline bool has_value(const struct entry *entry)
{
    return entry && !entry->quantity.reason;
}

/* The entries of the old or the new run. */
struct side {
    struct arena arena, machine_arena;
    const char *name;
    const struct string_list *selected; /* the names of --only; empty to select all */
    const struct json *machine;
    struct entry *entries;
    size_t count;
    bool has_dropped_runs; /* earlier runs in the file had another machine or settings */
    int status;            /* the exit status of reading the file */
};

/* Reads the path `job->requests[request]` into `side`. Call side_free() even if this fails. */
bool side_read(struct side *side, const struct job *job, size_t request, struct error *error);

/* Adds the entries of `record` to the struct side `side`. It serves as a sink's function. */
bool side_add_record(void *side, struct record *record, struct error *error);

/* Frees what `side` owns. */
void side_free(struct side *side);

/* Returns true if `name`, from --only, is the first word of `label`. */
bool compare_is_selected_by(const char *name, const char *label);

/* Sorts the entries of `side`, by subject first, and merges those that repeat a measurement. */
void side_pool_repeats(struct side *side);
/* Returns the sort order of `a` and `b`, which have the same subject, as strcmp() does. */
int compare_within_subject(const struct entry *a, const struct entry *b);

/* CHANGE_LOST has no value in the new run, and CHANGE_REMOVED has no entry there. */
enum change_kind {
    CHANGE_NONE,
    CHANGE_HIGHER,
    CHANGE_LOWER,
    CHANGE_LOST,
    CHANGE_REMOVED,
    CHANGE_ADDED,
    CHANGE_KIND_COUNT
};
enum gate_outcome { GATE_NOT_JUDGED, GATE_PASS, GATE_UNDECIDED, GATE_FAIL, GATE_OUTCOME_COUNT };

struct match {
    const struct entry *old, *new; /* null where a run has no such number */
    enum change_kind kind;
    enum gate_outcome outcome;
    const char *reason;           /* for GATE_UNDECIDED and GATE_FAIL */
    double rise_low, rise_high;   /* the interval of new - old that the gate used */
    const struct quantity *ratio; /* of new to old, if they were interleaved; else null */
    bool has_percent;             /* both have values, and the old one is not about 0 */
};

struct matches {
    struct match *items;
    size_t count;
};

/*
 * Returns `name` with ".", ".." and "//" resolved, in `arena`, if it is a source path; else `name`.
 */
const char *match_normalise_name(struct arena *arena, const char *name);

/* Returns the last component of `name` if it is a source path; else `name`. */
const char *match_get_base_name(const char *name);

/*
 * Returns matches, in `arena`, that contain each entry of the pooled `old` and `new` exactly once.
 */
struct matches match_entries(struct arena *arena, const struct side *old, const struct side *new);

/* Returns the new value of `match` minus the old one, from its `ratio` if it has one. */
double match_get_rise(const struct match *match);

/* Sets the `kind` and `has_percent` of `match`. */
void match_classify(struct match *match);
/*
 * Sets the `outcome`, `reason` and interval of the classified `matches`, for `threshold_percent`.
 */
void gate_apply(const struct matches *matches, double threshold_percent);

/*
 * Compares `old` with `new` under the options of `job`, and writes the records to `sink`. Returns
 * an exit status.
 */
int compare_sides(const struct job *job, struct side *old, struct side *new, struct sink *sink,
                  struct error *error);

/* A set of warnings. A zeroed one is empty. */
struct warnings {
    struct arena arena;
    struct string_list messages;
};

/* Adds a message to `warnings` for each setting in which the machines `old` and `new` differ. */
void settings_diff_machines(const struct json *old, const struct json *new,
                            struct warnings *warnings);

/* Does the same for `old` and `new`, the `method` or `build` members of two entries. */
void settings_diff_methods(const char *old, const char *new, struct warnings *warnings);

/* Appends the settings of `result` that affect its values to `out`, a line each as NAME=VALUE. */
void settings_write_method(const struct json *result, struct text *out);

/* Appends the compiler, flags and libraries of `result`, if it has any, to `out` in that form. */
void settings_write_build(const struct json *result, struct text *out);
