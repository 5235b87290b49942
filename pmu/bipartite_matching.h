/* Bipartite matching with capacities: assigns each item to one of the slots that it allows. */
#pragma once

#include "lib/base.h"

#define MATCHING_SLOTS 64

/* Items that allow the same slots are interchangeable, so they are stored as counts. */
struct matching_class {
    uint64_t allowed;
    unsigned item_counts[MATCHING_SLOTS]; /* items of this class in each slot */
};

struct matching {
    struct matching_class *classes; /* caller-allocated: one for each distinct `allowed` mask */
    size_t class_count;
    uint64_t preferred; /* slots to fill first */
    /* For each slot: the item limit, the items matched, and the items already returned. */
    unsigned capacity[MATCHING_SLOTS], load[MATCHING_SLOTS], assigned[MATCHING_SLOTS];
};

/*
 * Adds an item that may use the slots in the bit mask `allowed`, moving other items if necessary.
 * Returns false if no assignment holds all items.
 */
bool matching_add_item(struct matching *matching, uint64_t allowed);

/*
 * Returns the slot of one item that was added with the mask `allowed`. Call it once for each item,
 * after the last matching_add_item(). It prefers the slots that it has returned least often, so
 * that the first events get different counters and share a pass.
 */
unsigned matching_assign_slot(struct matching *matching, uint64_t allowed);
