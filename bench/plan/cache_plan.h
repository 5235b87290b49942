/* Plans the experiments of `barecount cache`, and those of the portrait. */
#pragma once

#include "bench/plan/plan.h"
#include "bench/syntax/access_sequence.h"

#define AGE_MAX_BLOCKS 64

enum experiment_kind {
    EXPERIMENT_SEQ,
    EXPERIMENT_AGE,
    EXPERIMENT_POLICY,
    EXPERIMENT_WAYS,
    EXPERIMENT_COUNT
};

struct cache_experiment {
    enum experiment_kind kind;
    unsigned level;
    struct access_sequence sequence; /* of EXPERIMENT_SEQ and EXPERIMENT_AGE */
    struct set_list sets;            /* empty for the default */
    bool is_brief;                   /* for the portrait: fewer sequences, and only a verdict */
};

/* Returns the word that selects `kind` on the command line. */
const char *experiment_get_name(enum experiment_kind kind);

/* Adds an item to `plan` for each experiment of its job. Returns false with `error` set if invalid.
 */
bool cache_plan_add_items(struct plan *plan, struct error *error);

/* Appends the portrait's experiments to `plan`, unless its job changes what they would mean. */
void cache_plan_add_portrait_items(struct plan *plan);
