/* Finds the parts of a listing that are measured separately. */
#pragma once

#include "host/compiler/pasted/listing.h"

#define MAX_REGIONS 1024

struct code_region {
    const char *name;  /* "" if it has none */
    size_t start, end; /* indices of items */
    enum {
        REGION_KIND_BLOCK,
        REGION_KIND_LOOP, /* of a function */
        REGION_KIND_CALLED_FUNCTION,
        REGION_KIND_INLINED_FUNCTION,
    } kind;
};

struct region_list {
    struct code_region *items;
    size_t count;
};

/* Appends `region` to `regions`. Fails if the list has MAX_REGIONS already. */
bool regions_add(const struct listing *listing, struct region_list *regions,
                 struct code_region region, struct error *error);

/* Returns true if `text` has the name of a marker or of an annotation, possibly in a string. */
bool regions_may_be_marked(const char *text);

/*
 * Appends the regions with code that the markers of llvm-mca, OSACA and IACA delimit, and turns the
 * byte markers of `listing` into metadata. Fails if the markers do not match, or enclose no code.
 */
bool regions_find_marked(struct listing *listing, struct region_list *regions, struct error *error);

/* Returns true if `listing` consists of functions, so that it cannot run as a body. */
bool regions_has_functions(const struct listing *listing);

/*
 * Appends a region for each global function of `listing`. If `splits_loops` is true, a function
 * with loops gives its innermost loops instead. Fails if there are too many.
 */
bool regions_find_functions(const struct listing *listing, bool splits_loops,
                            struct region_list *regions, struct error *error);
