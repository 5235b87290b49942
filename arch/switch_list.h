/* A list of named controls that are each set to on or off, as in --prefetch and --speculation. */
#pragma once

#include "lib/error.h"

/* The controls that a list can name. */
struct switch_names {
    const char *noun; /* for one of them, in error messages */
    const char *const *items;
    unsigned count;
    bool has_wildcard; /* `on` or `off` without a name sets all of them */
};

/* Bit masks indexed like the names. A control in neither `on` nor `off` keeps its setting. */
struct switch_list {
    const char *text; /* the parsed list, or null if there is no request */
    unsigned on, off;
    unsigned required; /* named explicitly, so the CPU must have them */
};

/*
 * Adds `text`, comma-separated items NAME=on and NAME=off with `names`, to the masks of `list`. A
 * later item overrides an earlier one. Returns false and sets `error` if an item is invalid.
 */
bool switch_list_parse(const char *text, const struct switch_names *names, struct switch_list *list,
                       struct error *error);
