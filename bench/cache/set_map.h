/* Maps set numbers to the lines of those sets, by their addresses or else by a search. */
#pragma once

#include "bench/cache/trial.h"

/* Set `probe` and `line_count`, and leave the rest zero. */
struct set_map {
    struct cache_probe *probe;
    size_t line_count; /* that each set needs */

    bool is_by_address;           /* if not, colours are numbered in the order of their discovery */
    struct page_colour **colours; /* by number; null until found */
    struct set_map *inner;        /* of L2, whose colours are the pools for L3 */
    bool takes_all_lines;         /* it is such an inner map */
    struct page_list all_pages;
};

/* Returns the lines of a set that an experiment at `level` needs if it names `block_count` blocks.
 */
size_t set_map_count_lines(const struct cache_geometry *geometries, unsigned level,
                           size_t block_count);

/* Returns the size in pages of a buffer that has `line_count` lines of each set of `level`. */
uint64_t set_map_count_pages(const struct cache_geometry *geometries, unsigned level,
                             size_t line_count);

/* Returns the number of sets whose lines start within one page. */
unsigned set_map_get_sets_per_page(const struct set_map *map);

/* Returns the number of sets that `map` can address. */
unsigned set_map_get_set_count(const struct set_map *map);

/*
 * Sets `*set` to the set `number`. The first call calibrates the probe and measures its ways.
 * Returns false with `error` set if no eviction set was found before the probe stopped.
 */
bool set_map_find_set(struct set_map *map, uint32_t number, struct cache_set *set,
                      struct error *error);

/*
 * Sets `*group` to the sets of `list`, or if that is empty to the usable ones of the first page.
 * Returns false with `error` set if a listed set has no eviction set.
 */
bool set_map_find_group(struct set_map *map, struct set_list list, struct set_group *group,
                        struct error *error);
