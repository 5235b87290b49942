/* Names the addresses of a loaded kernel's data: by region, and by symbol. */
#pragma once

#include "bench/codegen/kernel_memory.h"
#include "bench/kernel/debug_info.h"

struct data_range {
    const char *name; /* in brackets unless the user chose it */
    uint64_t address, size;
    bool is_heap; /* `size` is only a limit, and the part in use is at the start */
};

struct data_ranges {
    struct data_range *items; /* in order of address */
    size_t count;
};

struct data_map {
    struct data_ranges regions, symbols;
};

/* Initializes `map` for the open `memory` and its kernel's debug `info`. Allocates from `arena`. */
void data_map_init(struct data_map *map, struct arena *arena, const struct kernel_memory *memory,
                   const struct debug_info *info);

static inline bool data_range_contains(const struct data_range *range, uint64_t address)
{
    return address - range->address < range->size;
}

/* Returns the member of `ranges` that contains `address`, or null. */
const struct data_range *data_ranges_find_address(const struct data_ranges *ranges,
                                                  uint64_t address);

/*
 * Returns the region or else the symbol of `map` that is called `name`. Brackets are optional, and
 * letter case matters only if several names match without it. Returns null and sets `error` if
 * there is none, or more than one.
 */
const struct data_range *data_map_find_name(const struct data_map *map, const char *name,
                                            struct error *error);
