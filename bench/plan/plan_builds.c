#include "bench/plan/plan_builds.h"

#include "lib/libc.h"

/* Returns the number of items from index `first` that one request expanded to. */
static size_t count_request_items(const struct plan *plan, size_t first)
{
    size_t end = first + 1;
    while (end < plan->item_count &&
           kernel_shares_source(plan->items[first].kernel, plan->items[end].kernel))
        end++;
    return end - first;
}

/* Returns true if `item` is a further build of the `count` `items` before it. */
static bool is_further_build(const struct plan_item *items, size_t count,
                             const struct plan_item *item)
{
    if (!item->build_name || strcmp(item->kernel->name, items->kernel->name) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(items[i].build_name, item->build_name) == 0)
            return false;
    return true;
}

static bool has_same_params(const struct plan_item *a, const struct plan_item *b)
{
    if (a->kernel->param_count != b->kernel->param_count ||
        a->kernel->grouping != b->kernel->grouping)
        return false;
    for (size_t i = 0; i < a->kernel->param_count; i++)
        if (strcmp(a->params[i].name, b->params[i].name) != 0 ||
            a->params[i].value != b->params[i].value)
            return false;
    return true;
}

/* Sets `*build_count` for the kernel at index `first`, which has `set_count` parameter sets. */
static bool count_builds(const struct plan *plan, size_t first, size_t set_count,
                         size_t *build_count, struct error *error)
{
    const struct plan_item *items = &plan->items[first];
    *build_count = 0;
    for (size_t start = 0;
         first + start < plan->item_count && is_further_build(items, start, &items[start]);
         start += set_count) {
        const struct plan_item *item = &items[start];
        if (item->search)
            return fail(error, "a sweep cannot be searched; list values with -p %s=...",
                        item->params[item->search_param_index].name);
        bool matches = count_request_items(plan, first + start) == set_count;
        for (size_t i = 0; matches && i < set_count; i++)
            matches = has_same_params(&items[i], &item[i]);
        if (!matches)
            return fail(error, "%s and %s differ in their parameters, or in bc_team",
                        items->build_name, item->build_name);
        if (++*build_count > JOB_MAX_BUILDS)
            return fail(error, "a job may have at most %d variants", JOB_MAX_BUILDS);
    }
    return true;
}

/* Changes the order of `items` from build-major to parameter-major. */
static void transpose_items(struct plan_item *items, size_t build_count, size_t set_count,
                            const char *baseline_name)
{
    size_t size = build_count * set_count * sizeof(*items);
    struct plan_item *original = memcpy(xrealloc(nullptr, size), items, size);
    for (size_t i = 0; i < build_count * set_count; i++) {
        items[i] = original[i % build_count * set_count + i / build_count];
        items[i].build_count = i % build_count == 0 ? build_count : 0;
        items[i].baseline_name = baseline_name;
    }
    free(original);
}

bool plan_group_builds(struct plan *plan, struct error *error)
{
    const char *baseline_name = nullptr;
    for (size_t first = 0; first < plan->item_count;) {
        struct plan_item *items = &plan->items[first];
        size_t set_count = count_request_items(plan, first), build_count = 1;
        if (items->build_name) {
            baseline_name = baseline_name ?: items->build_name;
            if (!count_builds(plan, first, set_count, &build_count, error))
                return fail_in(error, "--variant: %s", items->kernel->name);
            transpose_items(items, build_count, set_count, baseline_name);
        }
        first += build_count * set_count;
    }
    return true;
}
