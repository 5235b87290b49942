/* Parses a sweep: the values that -p or bc_param gives a kernel's parameter. */
#pragma once

#include "bench/syntax/integer_expression.h"
#include "lib/arena.h"
#include "lib/text.h"

#define SWEEP_MAX_VALUES 100000
#define SWEEP_MAX_WORD_LENGTH 64

struct sweep {
    const char *name;
    int64_t *values;
    size_t count;
    int64_t resolution; /* if not 0, the range between the two `values` is searched at this step */
    const char **words; /* null unless the values are words; each of `values` is then a hash */
    const char *text;   /* that was parsed */
    bool is_inherited;  /* from an image's plan, whose kernels may since have been replaced */
};

/*
 * Parses `text`, such as "16K,1M", "4K..256M*2", "1..600+4" or "16..1024?1", into the values and
 * resolution of `sweep`, allocating from `arena`. Returns false with `error` set if it is invalid.
 */
bool sweep_parse(struct arena *arena, const char *text, struct sweep *sweep, struct error *error);

/* Like sweep_parse(), but also accepts a list of words, such as "add,sub". */
bool sweep_parse_any(struct arena *arena, const char *text, struct sweep *sweep,
                     struct error *error);

/*
 * Sets `sweep` to the values of a parameter whose default values are `declared`: those of `given`,
 * unless that is null. `declared` decides whether they are numbers or words.
 */
bool sweep_select(struct arena *arena, const char *declared, const struct sweep *given,
                  struct sweep *sweep, struct error *error);

/* Returns value `index` of `sweep`, bound to `name`. */
static inline struct binding sweep_get_binding(const struct sweep *sweep, const char *name,
                                               size_t index)
{
    return (struct binding){name, sweep->values[index],
                            sweep->words ? sweep->words[index] : nullptr};
}

/* Appends " NAME=VALUE" for `binding` to `out`. */
void binding_append(const struct binding *binding, struct text *out);
