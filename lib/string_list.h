/* A list of strings. Grow it with ARENA_PUSH(arena, list.items, list.count, string). */
#pragma once

#include "lib/base.h"

struct string_list {
    const char **items;
    size_t count;
};
