/*
 * Detects set duelling: two groups of leader sets have fixed policies, and all other sets follow
 * the group that has had fewer misses.
 */
#pragma once

#include "bench/cache/set_map.h"

struct duel_result {
    size_t tested_count, follower_count;
    struct set_group leaders[2]; /* both empty unless the sets duel */
};

/* Tests the sets of `list`, or if that is empty all sets of `map`, for up to `timeout_seconds`. */
struct duel_result duel_find_leaders(struct set_map *map, struct set_list list,
                                     double timeout_seconds);
