/* A list of distinct strings that becomes a JSON array in a record. */
#pragma once

#include "lib/json.h"
#include "lib/libc.h"
#include "lib/string_list.h"

/* Appends a copy of `string`, allocated from `arena`, to `set` unless it is already there. */
static inline void string_set_add(struct arena *arena, struct string_list *set, const char *string)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->items[i], string) == 0)
            return;
    ARENA_PUSH(arena, set->items, set->count, arena_copy(arena, string, strlen(string)));
}

/* Appends `set` to `out` as the array `key` of the open JSON object. */
static inline void string_set_write(struct text *out, const char *key,
                                    const struct string_list *set)
{
    json_open_array(out, key);
    for (size_t i = 0; i < set->count; i++)
        json_put_string(out, nullptr, set->items[i]);
    json_close_array(out);
}
