/* The members of the field "params" of a record. Each is an integer, or a word as a string. */
#pragma once

#include "lib/json.h"

#define PARAM_MAX_NAMES 256
/* Precedes the name of a co-runner's parameter in CSV and in "param_names". */
#define PARAM_CORUNNER_PREFIX "with."

/* Distinct names of parameters, in the order of their first use. Zero-initialize it. */
struct param_names {
    struct arena arena;
    const char **items;
    size_t count;
};

/* Adds a copy of `name` to `names`, unless they include it or number PARAM_MAX_NAMES. */
void param_names_add(struct param_names *names, const char *name);

/* Writes the value of `param` to `out` as the JSON member `key`. Null gives 0. */
void param_write_value(struct text *out, const char *key, const struct json *param);

/* Writes each member of `params` to the JSON object in `out`. */
void param_write_members(struct text *out, const struct json *params);

/* Appends the value of `param` to `out` as plain text, with a number in decimal. */
void param_append_value(struct text *out, const struct json *param);
