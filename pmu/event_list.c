#include "pmu/event_list.h"

#include "lib/libc.h"
#include "pmu/event_spec.h"

/* A separator within quotes, slashes or braces belongs to the item. */
size_t event_list_get_first_length(const char *list)
{
    bool in_quotes = false, in_slashes = false, in_braces = false;
    /* perf's breakpoints have a single slash, as in mem:0x1000/8. */
    bool is_breakpoint = strncmp(list, "mem:", 4) == 0;
    size_t length = 0;
    for (; list[length]; length++) {
        char character = list[length];
        in_quotes ^= in_slashes && character == '\'';
        if (in_quotes)
            continue;
        if (!in_slashes && !in_braces && strchr(EVENT_LIST_SEPARATORS, character))
            break;
        in_slashes ^= character == '/' && !is_breakpoint;
        if (character == '{' || character == '}')
            in_braces = character == '{';
    }
    return length;
}

bool event_list_is_group(const char *item)
{
    return item[strcspn(item, "{}")];
}

/* Returns the suffix for each member: a colon and those of `modifiers` that affect the count. */
static const char *get_member_suffix(struct arena *arena, const char *modifiers)
{
    char *suffix = arena_alloc(arena, strlen(modifiers) + 2), *end = suffix;
    *end++ = ':';
    for (; *modifiers; modifiers++)
        if (strchr(PERF_FILTER_MODIFIERS, *modifiers))
            *end++ = *modifiers;
    return suffix[1] ? suffix : "";
}

/* The syntax is [NAME]{EVENT,...}[:MODIFIERS]. perf uses NAME only for display. */
bool event_list_parse_group(struct arena *arena, const char *text, struct listed_group *group,
                            struct error *error)
{
    const char *open = text + strcspn(text, "{}");
    const char *close = *open ? open + 1 + strcspn(open + 1, "{}") : open;
    if (*open != '{' || !*close)
        return fail(error, "group '%.200s' lacks a %s", text, *open == '{' ? "}" : "{");
    if (*close == '{')
        return fail(error, "group '%.200s' contains another group", text);
    const char *modifiers = close + 1 + (close[1] == ':');
    if (close[1] &&
        (close[1] != ':' || !*modifiers || modifiers[strspn(modifiers, PERF_MODIFIERS)]))
        return fail(error, "group '%.200s' may be followed only by perf's modifiers, such as :u",
                    text);
    *group = (struct listed_group){.is_weak = strchr(modifiers, 'W')};
    const char *suffix = get_member_suffix(arena, modifiers);
    const char *list = arena_copy(arena, open + 1, (size_t)(close - open - 1));
    for (size_t length; *(list += strspn(list, EVENT_LIST_SEPARATORS)); list += length) {
        length = event_list_get_first_length(list);
        const char *member = arena_printf(arena, "%s%s", arena_copy(arena, list, length), suffix);
        ARENA_PUSH(arena, group->members.items, group->members.count, member);
    }
    return group->members.count || fail(error, "group '%.200s' is empty", text);
}
