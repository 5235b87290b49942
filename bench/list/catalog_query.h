/* The state that the lists of events and of measurements share. Private to bench/list. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/parse.h"
#include "pmu/catalog.h"

struct catalog_query {
    struct arena arena;
    struct text *out;
    const char *pattern; /* as the user gave it; "" matches everything */
    const char *glob;    /* `pattern`, between asterisks if it has no wildcard */
    bool show_code;
    struct catalog_set *sets; /* the CPU models to list */
    size_t set_count;

    const char *heading; /* to write before the next match, or null */
    size_t match_count;
    struct nearest nearest;
};

/*
 * Fills in `query->sets` with those that `model` matches, and fails if there are none. For a
 * `model` of "", selects this machine's core types, and sets `warning` if the catalog lacks them.
 */
bool list_select_models(struct catalog_query *query, const char *model, struct error *warning,
                        struct error *error);

/* Counts a match in `query`, and writes its pending heading. */
void list_begin_match(struct catalog_query *query);

/* Each writes what matches `query`, and fails if nothing does. */
bool list_write_events(struct catalog_query *query, struct error *error);
bool list_write_measurements(struct catalog_query *query, struct error *error);
