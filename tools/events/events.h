/* The catalog compiler: converts vendors' JSON files to the format of pmu/catalog_format.h. */
#pragma once

#include <json-c/json.h>

#include "arch/arch.h"
#include "lib/arena.h"
#include "lib/libc.h"
#include "pmu/catalog_format.h"

struct source_event {
    const char *name, *description;
    struct packed_event fields;
    struct catalog_choices choices;
};

struct source_metric {
    const char *name, *description, *formula, *scale;
};

struct source_set {
    const char *key; /* unique: a path, and for Linux's hybrid CPUs also a unit */
    const char *name;
    struct source_event *events;
    size_t event_count;
    struct source_metric *metrics;
    size_t metric_count;
    bool has_perfmon_metrics;
};

struct source {
    struct arena arena;
    struct source_set *sets;
    size_t set_count;
    struct packed_model *models;
    size_t model_count;
    struct source_set *name_tables; /* libpfm4's */
    size_t name_table_count;
    struct source_set uncore; /* the names for UNCORE_TABLE */
};

/* Prints the formatted message and exits with status 1. Every error in the data ends here. */
[[noreturn]] void exit_with_error(const char *format, ...) PRINTF(1);

/*
 * Adds the models, sets and events in `directory` that `source` lacks. Returns false if `directory`
 * is neither a Linux source tree nor a checkout of intel/perfmon.
 */
bool source_read(struct source *source, const char *directory);

/* Reads the models and sets that the mapfiles in `directory` list into the empty `source`. */
void source_read_mapfiles(struct source *source, const char *directory);

/*
 * Adds the cores in `directory` that `source` lacks. Returns false if `directory` is not a checkout
 * of ARM-software/data.
 */
bool source_read_arm_data(struct source *source, const char *directory);

/* Adds the event tables of the installed libpfm4 to `source`. */
void source_read_libpfm(struct source *source);

/* Returns the set of `source` called `name`, or null. */
struct source_set *source_find_set(const struct source *source, const char *name);

/* Converts `string` to lower case in place, and returns it. */
char *convert_to_lower(char *string);

/* Returns the length of `array`, or 0 if it is not a JSON array. */
size_t get_array_length(json_object *array);

/* Returns the parsed JSON file `path`. The caller releases it with json_object_put(). */
json_object *source_read_json(const char *path);

/*
 * An object of a JSON file. `standard` is null, or Arm's architectural event, which supplies
 * defaults.
 */
struct entry {
    const char *path;
    json_object *object, *standard;
};

/* Returns the field `key` of `entry` as a string, or "" if it is missing. */
const char *entry_get_field(const struct entry *entry, const char *key);

/*
 * Adds to `set` the events and metrics of the file `path` whose Unit is `unit`. `standard` is null,
 * or the result of source_read_standard_events().
 */
void source_read_events(struct source *source, struct source_set *set, const char *path,
                        const char *unit, json_object *standard);

/*
 * Adds Arm's architectural events in the file `path` to the object `standard`, by lower-case name.
 */
void source_read_standard_events(struct arena *arena, json_object *standard, const char *path);

/* Adds `entry` to `set` if it is a metric, unless `set` already has one of that name. */
void source_add_linux_metric(struct source *source, struct source_set *set,
                             const struct entry *entry);

/* Adds the metrics of Intel's file `path` to `set`, with their formulas in perf's syntax. */
void source_read_perfmon_metrics(struct source *source, struct source_set *set, const char *path);

/* Writes `source` as a catalog to the empty `out`, with `label` as the name of its origin. */
void source_write_table(struct source *source, const char *label, struct text *out);
