/*
 * Reads the event catalog: the vendors' named events and metrics for every known CPU. A corrupt
 * catalog gives wrong or empty results, but never an out-of-bounds access.
 */
#pragma once

#include "arch/arch.h"
#include "pmu/catalog_format.h"

struct catalog {
    const uint8_t *bytes;
    size_t size;
};

/* Identifies a type of core. */
struct catalog_key {
    enum catalog_vendor vendor;
    unsigned family, model, stepping;
    enum core_type type;
    unsigned native_model; /* Intel's native model ID, or 0 if unknown */
};

/* The events and metrics of one type of core. A zero-initialized set is empty. */
struct catalog_set {
    struct catalog catalog;
    const char *name; /* "skylake", "alderlake-p", "zen4", "neoverse-n1" */
    size_t first_member, event_count;
    struct packed_metric_set metrics;
};

struct catalog_metric {
    const char *name, *formula;
    double scale;         /* converts the formula's value to `unit`; to a fraction for "%" */
    const char *unit;     /* "" if it has none */
    uint32_t description; /* an offset, for catalog_describe_metric() */
};

struct catalog_event {
    const char *name;
    struct packed_event fields;
    struct catalog_choices choices;
};

/* Returns the catalog that is linked into the program. */
struct catalog catalog_get_builtin(void);

/* Returns the origin of `catalog`'s data, such as "linux-source-7.3", or "" if it has no data. */
const char *catalog_get_source(const struct catalog *catalog);

/* Reads event set `index` of `catalog` into `set`. Returns false if `index` is out of range. */
bool catalog_get_set(const struct catalog *catalog, size_t index, struct catalog_set *set);

/*
 * Reads name table `index` of `catalog` into `table`: events with no description, no constraints
 * and no model. Returns false if `index` is out of range.
 */
bool catalog_get_name_table(const struct catalog *catalog, size_t index, struct catalog_set *table);

/* Returns the name table of `catalog` called `name`, or an empty set. */
struct catalog_set catalog_find_name_table(const struct catalog *catalog, const char *name);

/* Reads CPU model `index` of `catalog` into `model`. Returns false if `index` is out of range. */
bool catalog_get_model(const struct catalog *catalog, size_t index, struct packed_model *model);

/* Reads event `index` of `set` into `event`. Returns false if `index` is out of range. */
bool catalog_get_event(const struct catalog_set *set, size_t index, struct catalog_event *event);

/* Reads the set of the first model that matches `key` into `set`. Returns false if none does. */
bool catalog_find_set(const struct catalog *catalog, const struct catalog_key *key,
                      struct catalog_set *set);

/* Reads the event `name` of `set`, ignoring case, into `event`. Returns false if there is none. */
bool catalog_find_event(const struct catalog_set *set, const char *name,
                        struct catalog_event *event);

/* Returns the index of the first event of `set` that does not sort before `name`. */
size_t catalog_find_lower_bound(const struct catalog_set *set, const char *name);

/* Appends the description of `event`, a member of `set`, to `out`. */
void catalog_describe_event(const struct catalog_set *set, const struct catalog_event *event,
                            struct text *out);

/* Reads metric `index` of `set` into `metric`. Returns false if `index` is out of range. */
bool catalog_get_metric(const struct catalog_set *set, size_t index, struct catalog_metric *metric);

/*
 * Reads the metric `name` of `set`, ignoring case, into `metric`. Returns false if there is none.
 */
bool catalog_find_metric(const struct catalog_set *set, const char *name,
                         struct catalog_metric *metric);

/* Appends the description of `metric`, a member of `set`, to `out`. */
void catalog_describe_metric(const struct catalog_set *set, const struct catalog_metric *metric,
                             struct text *out);

#define NO_EVENT_DATA                                                                              \
    "this build has no vendor event data: run tools/install-packages events, then make"
