/* Finds the declared names that a source may need as constants. */
#pragma once

#include "host/compiler/source/elf_object.h"

#define MAX_CANDIDATES 64

struct candidate {
    const char *name;
    struct sweep sweep; /* empty unless it is a parameter */
};

struct candidate_list {
    struct candidate items[MAX_CANDIDATES];
    size_t count;
};

/* Fills in the empty `list` from the directives of `object`, or if that is null, from `source`. */
void candidates_find(struct compiler *compiler, const struct source *source,
                     const struct object *object, struct candidate_list *list);

/* Returns true if `source` has constructs that evaluate an undefined name without an error. */
bool candidates_may_be_compared(const struct compiler *compiler, const struct source *source);

/* Returns true if `source` tests `name` without evaluating it, as #ifdef does, so no probe fails.
 */
bool candidate_is_undetectable(const struct source *source, const char *name);
