/* Finds pages whose lines evict each other: an eviction set, and then all pages of its colour. */
#pragma once

#include "bench/cache/trial.h"

/* Returns whether `page` is in `list`. */
bool page_list_contains(struct page_list list, uint32_t page);

/* Returns whether loading the lines of `list` at `page_offset` evicts that of `target_page`. */
bool eviction_check_page(struct cache_probe *probe, uint32_t page_offset, struct page_list fillers,
                         struct page_list list, uint32_t target_page);

struct colour_search {
    uint32_t page_offset;
    uint32_t target_page;  /* of the colour to find */
    struct page_list pool; /* in random order, without `target_page`; the search reorders it */
    size_t filler_count;
    size_t line_count;
    size_t max_prefix_count; /* so many pages of `pool` certainly evict the target */
};

/*
 * Fills in `colour` from the pool of `search`, allocating from the arena of the calibrated `probe`.
 * Returns false if the search failed; another attempt may succeed.
 */
bool eviction_search_colour(struct cache_probe *probe, const struct colour_search *search,
                            struct page_colour *colour);

/* Adds every other page of `pool` that has its colour to `colour`, unless `probe` stops first. */
void eviction_extend_colour(struct cache_probe *probe, uint32_t page_offset, struct page_list pool,
                            struct page_colour *colour);

/* Returns the number of lines that `set` holds, or 0 if that is not from 1 to CACHE_MAX_WAYS. */
unsigned eviction_measure_ways(struct cache_probe *probe, const struct cache_set *set);
