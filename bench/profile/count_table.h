/* A hash table of sample counts. Its size is fixed, so an interrupt handler can update it. */
#pragma once

#include "lib/arena.h"

struct count_row {
    uint64_t key;
    uint64_t count; /* of loads or taken branches; 0 in an unused row */
    union {
        /* Of loads: how many had a latency, the sum of those latencies, and of their squares. */
        struct {
            uint64_t timed, cycles, cycles_squared, tlb_misses;
        };
        /* Of branches: `stack_count` stacks held one of them, and `last_stack` is the latest. */
        struct {
            uint64_t mispredicted, stack_count, last_stack;
        };
    };
};

struct count_table {
    struct count_row *rows;
    size_t slot_count, row_count;
    bool is_truncated; /* a key was refused because the table was full */
};

/* Initializes an empty `table` for at least `max_rows` keys, allocating from `arena`. */
void count_table_init(struct count_table *table, struct arena *arena, size_t max_rows);

/*
 * Returns the row of `key`, which is added if it is new, or null if `table` is full. The caller
 * must then increase the row's `count`.
 */
struct count_row *count_table_find_row(struct count_table *table, uint64_t key);

/* Moves the `row_count` rows of `table` to the front, highest count first. It ends all look-ups. */
void count_table_sort(struct count_table *table);
