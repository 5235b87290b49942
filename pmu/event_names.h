/* Looks event names up in the spellings of perf, the vendors, libpfm4 and LIKWID. */
#pragma once

#include "lib/parse.h"
#include "pmu/event_spec.h"
#include "pmu/linux_events.h"

#define NOT_BUILTIN SIZE_MAX
/* The glob pattern of libpfm4's names for perf's caches. Their unit masks are perf's words. */
#define LIBPFM_CACHE_EVENTS "PERF_COUNT_HW_CACHE_*"

/* Returns the event_get_builtin() index of `name` or of its alias, or NOT_BUILTIN. */
size_t event_name_find_builtin(const char *name);

/* Looks the name and unit masks of `spec` up as linux_event_find() does. */
bool event_name_find_linux(const struct event_spec *spec, struct linux_event *event);

/* Returns true if `name` is one of the names that perf accepts on every CPU. */
bool event_name_is_generic(const char *name);

/* Returns true if the event `name` has the unit mask `unit_mask` on some CPU. */
bool event_name_has_unit_mask(const char *name, const char *unit_mask);

/*
 * Checks that some CPU has the event that `spec` names. Otherwise sets `error`, with the nearest
 * name that may mean the same, and returns false.
 */
bool event_name_validate(const struct event_spec *spec, struct error *error);

/* Returns true if the PMU prefix of `spec` allows `pmu`. Otherwise rejects `event`. */
bool event_name_check_pmu(const struct pmu *pmu, const struct event_spec *spec,
                          struct event *event);

/*
 * Looks the name of `spec` up for `pmu`. For a portable or vendor's event, fills `entry`. For one
 * of Linux's or libpfm4's, turns `spec` into the raw code that they program. Otherwise rejects
 * `event` and returns false.
 */
bool event_name_resolve(const struct pmu *pmu, struct event_spec *spec, struct catalog_event *entry,
                        struct event *event);

/*
 * foreign_events.c recognizes the events of perf, libpfm4 and LIKWID that no core counter counts.
 * These functions return the reason for such an event, or null.
 */

/* For the event `name`, which has no modifiers. */
const char *other_pmu_explain_name(const char *name);

/* For `name`, the part of perf's PMU/.../ or libpfm4's PMU::EVENT before the event. */
const char *other_pmu_explain_prefix(const char *name);

/* For `name`, the part of perf's SUBSYSTEM:TRACEPOINT before the colon. */
const char *other_pmu_explain_subsystem(const char *name);

/* For `name`, a counter of LIKWID's, such as MBOX0C0. */
const char *other_pmu_explain_counter(const char *name);

/* Returns true if LIKWID's event `name` is not the vendor's event of that name in `set_name`. */
bool likwid_has_other_code(const char *name, const char *set_name);

/* event_suggestions.c suggests corrections, leaving out those that would count something else. */

/*
 * Like nearest_update(), but ignores a `candidate` that has other digits than the name, or lacks
 * one of its words such as "miss" or "store".
 */
void suggestion_offer_name(struct nearest *nearest, const char *candidate);

/* Offers each event name of `set` to `nearest`. */
void suggestion_offer_set(struct nearest *nearest, const struct catalog_set *set);

/*
 * Returns the event of `set` that is another CPU's event `name` under a new name, or null. Other
 * near names are not misspellings of it, so they are other events.
 */
const char *suggestion_find_renamed(const struct catalog_set *set, const char *name);
