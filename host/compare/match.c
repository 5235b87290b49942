/* Pairs the entries of two runs, across checkouts and across versions of a kernel. */
#include "bench/record/params.h"
#include "host/compare/compare.h"
#include "host/os/scoped.h"
#include "lib/libc.h"

#include <ctype.h>

/* Consecutive entries of one run: those of a subject, or a single one. */
struct candidate {
    const struct entry *first, *end;
    bool is_new;
    const char *key; /* null if it is not to be paired in this pass */
    struct candidate *counterpart;
};

struct candidates {
    struct candidate *items;
    size_t count;
};

/* Returns true if `name` ends in a file extension, and so is no snippet or built-in kernel. */
static bool is_source_path(const char *name)
{
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name || dot[-1] == ' ' || !isalpha((unsigned char)dot[1]))
        return false;
    return !dot[strcspn(dot, " /")] && !strpbrk(name, ";\n");
}

const char *match_normalise_name(struct arena *arena, const char *name)
{
    if (!is_source_path(name))
        return name;
    char *path = arena_alloc(arena, strlen(name) + 2), *end = path;
    if (*name == '/')
        *end++ = '/';
    const char *root = end;
    for (size_t length; *name; name += length + (name[length] == '/')) {
        length = strcspn(name, "/");
        bool is_parent = !strncmp(name, "../", 3);
        if (is_parent && end > root) {
            for (end--; end > root && end[-1] != '/';)
                end--;
        } else if (length > 0 && strncmp(name, "./", 2) != 0) {
            end = mempcpy(end, name, length + 1);
            root = is_parent ? end : root;
        }
    }
    return path;
}

/* Returns the last `depth` components of `path`, or null if it has fewer. */
static const char *find_path_suffix(const char *path, size_t depth)
{
    for (const char *start = path + strlen(path); start > path; start--)
        if (start[-1] == '/' && --depth == 0)
            return start;
    return depth == 1 ? path : nullptr;
}

const char *match_get_base_name(const char *name)
{
    return is_source_path(name) ? find_path_suffix(name, 1) : name;
}

static int compare_keys(const void *first, const void *second)
{
    const struct candidate *const *a = first, *const *b = second;
    return strcmp((*a)->key, (*b)->key);
}

/* Pairs two unpaired candidates, one of each run, wherever no third has their key. */
static void pair_unique_keys(const struct candidates *candidates)
{
    struct candidate **sorted = xrealloc(nullptr, candidates->count * sizeof(*sorted));
    size_t count = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].key && !candidates->items[i].counterpart)
            sorted[count++] = &candidates->items[i];
    qsort(sorted, count, sizeof(*sorted), compare_keys);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_keys(&sorted[start], &sorted[end]) == 0)
            end++;
        if (end - start == 2 && sorted[start]->is_new != sorted[start + 1]->is_new) {
            sorted[start]->counterpart = sorted[start + 1];
            sorted[start + 1]->counterpart = sorted[start];
        }
    }
    free(sorted);
}

static void list_subjects(struct arena *arena, const struct side *side, bool is_new,
                          struct candidates *subjects)
{
    for (size_t start = 0, end = 0; start < side->count; start = end) {
        const char *subject = side->entries[start].subject;
        while (end < side->count && strcmp(side->entries[end].subject, subject) == 0)
            end++;
        struct candidate item = {&side->entries[start], &side->entries[end], is_new,
                                 .key = subject};
        ARENA_PUSH(arena, subjects->items, subjects->count, item);
    }
}

/* Pairs `subjects` by name, and then source files by the longest unique suffix of their paths. */
static void pair_subjects(const struct candidates *subjects)
{
    pair_unique_keys(subjects);
    size_t max_depth = 0;
    for (size_t i = 0; i < subjects->count; i++)
        while (!subjects->items[i].counterpart && is_source_path(subjects->items[i].key) &&
               find_path_suffix(subjects->items[i].key, max_depth + 1))
            max_depth++;
    for (size_t depth = max_depth; depth > 0; depth--) {
        for (size_t i = 0; i < subjects->count; i++) {
            const char *name = subjects->items[i].first->subject;
            subjects->items[i].key = is_source_path(name) ? find_path_suffix(name, depth) : nullptr;
        }
        pair_unique_keys(subjects);
    }
    /* If each run has only one kernel, the two are paired whatever their names. */
    struct candidate *pair = subjects->items;
    if (subjects->count == 2 && pair[0].first->is_kernel && pair[1].first->is_kernel) {
        pair[0].key = pair[1].key = "";
        pair_unique_keys(subjects);
    }
}

static const struct json *parse_params(struct arena *arena, const struct entry *entry)
{
    const char *object = arena_printf(arena, "{%s}", entry->params);
    return json_parse(arena, object, strlen(object));
}

/*
 * Pairs entries that agree on all the parameters of the kernel that has fewer. It also ignores the
 * order of the parameters, and the directory of a --with kernel.
 */
static void pair_by_common_params(struct arena *arena, const struct candidates *entries,
                                  const struct entry *old, const struct entry *new)
{
    const struct json *old_params = parse_params(arena, old);
    const struct json *new_params = parse_params(arena, new);
    const struct json *common =
        json_count(old_params) < json_count(new_params) ? old_params : new_params;
    for (struct candidate *item = entries->items; item < entries->items + entries->count; item++) {
        SCOPED_ARENA scratch = {};
        SCOPED_TEXT key = {};
        const struct json *params = parse_params(&scratch, item->first);
        bool has_all = true;
        text_printf(&key, "%s\n%s\n%s\n", item->first->label, item->first->portable_location,
                    item->first->build_name);
        JSON_EACH (param, common) {
            has_all &= json_get(params, param->key) != nullptr;
            param_write_value(&key, nullptr, json_get(params, param->key));
        }
        item->key = has_all ? arena_copy(arena, key.data, key.length) : nullptr;
    }
    pair_unique_keys(entries);
}

static void add_match(struct matches *matches, const struct entry *old, const struct entry *new)
{
    matches->items[matches->count++] = (struct match){.old = old, .new = new};
}

static void match_subject(const struct candidate *old, const struct candidate *new,
                          struct matches *matches)
{
    SCOPED_ARENA arena = {};
    struct candidates unmatched = {};
    for (const struct entry *a = old->first, *b = new->first; a < old->end || b < new->end;) {
        int order = a == old->end ? 1 : -1;
        if (a < old->end && b < new->end)
            order = compare_within_subject(a, b);
        if (order == 0)
            add_match(matches, a++, b++);
        else
            ARENA_PUSH(&arena, unmatched.items, unmatched.count,
                       (struct candidate){order < 0 ? a++ : b++, .is_new = order > 0});
    }
    if (unmatched.count > 0)
        pair_by_common_params(&arena, &unmatched, old->first, new->first);
    for (size_t i = 0; i < unmatched.count; i++) {
        const struct candidate *item = &unmatched.items[i];
        if (item->is_new)
            add_match(matches, item->counterpart ? item->counterpart->first : nullptr, item->first);
        else if (!item->counterpart)
            add_match(matches, item->first, nullptr);
    }
}

/* Sorts in the order of the new run, followed by the entries that only the old run has. */
static int compare_matches(const void *first, const void *second)
{
    const struct match *a = first, *b = second;
    size_t x = a->new ? a->new->order : SIZE_MAX / 2 + a->old->order;
    size_t y = b->new ? b->new->order : SIZE_MAX / 2 + b->old->order;
    return (x > y) - (x < y);
}

struct matches match_entries(struct arena *arena, const struct side *old, const struct side *new)
{
    size_t capacity = old->count + new->count;
    struct matches matches = {.items = arena_alloc(arena, capacity * sizeof(struct match))};
    SCOPED_ARENA scratch = {};
    struct candidates subjects = {};
    list_subjects(&scratch, old, false, &subjects);
    list_subjects(&scratch, new, true, &subjects);
    pair_subjects(&subjects);
    for (size_t i = 0; i < subjects.count; i++) {
        const struct candidate *subject = &subjects.items[i];
        if (subject->counterpart && subject->is_new)
            match_subject(subject->counterpart, subject, &matches);
        for (const struct entry *item = subject->first;
             !subject->counterpart && item < subject->end; item++)
            add_match(&matches, subject->is_new ? nullptr : item, subject->is_new ? item : nullptr);
    }
    qsort(matches.items, matches.count, sizeof(*matches.items), compare_matches);
    return matches;
}
