/* Splits lists of event specifications, and perf's {groups} within them. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/string_list.h"

#define EVENT_LIST_SEPARATORS ", \t\r\n"

/* A group as the user wrote it. */
struct listed_group {
    struct string_list members; /* specifications, with the group's modifiers appended */
    bool is_weak;               /* perf's :W, so the members may be split if they do not fit */
};

/* Returns the length of the first event or group in `list`. */
size_t event_list_get_first_length(const char *list);

/* Returns true if `item`, an item of a list, is written as a group. */
bool event_list_is_group(const char *item);

/* Parses the group `text` into `group`, using `arena`. On failure, sets `error` and returns false.
 */
bool event_list_parse_group(struct arena *arena, const char *text, struct listed_group *group,
                            struct error *error);
