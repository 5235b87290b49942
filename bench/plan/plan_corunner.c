#include "bench/plan/plan_corunner.h"

#include "lib/libc.h"

static bool is_own_param(const struct corunner_items *corunner, const char *name)
{
    for (size_t i = 0; i < JOB_MAX_SWEEPS; i++)
        if (corunner->own_sweeps & BIT(i) && strcasecmp(corunner->sweeps[i].name, name) == 0)
            return true;
    return false;
}

/* Any other parameter has its first default, or follows the measured kernel. */
static bool varies_only_own_params(const struct corunner_items *corunner,
                                   const struct plan_item *item)
{
    for (size_t p = 0; p < item->kernel->param_count; p++)
        if (item->params[p].value != corunner->items->params[p].value &&
            !is_own_param(corunner, item->params[p].name))
            return false;
    return true;
}

/* The co-runner varies fastest, except that the builds of an item stay consecutive. */
static void repeat_items(struct plan *plan, const struct plan_item *corunners, size_t count)
{
    const struct plan_item *items = plan->items, *end = items + plan->item_count;
    plan->items = nullptr;
    plan->item_count = 0;
    for (size_t build_count; items < end; items += build_count) {
        build_count = MAX(items->build_count, 1);
        for (size_t i = 0; i < count * build_count; i++) {
            struct plan_item item = items[i % build_count];
            item.corunner = &corunners[i / build_count];
            ARENA_PUSH(&plan->arena, plan->items, plan->item_count, item);
        }
    }
}

bool plan_sweep_corunner(struct plan *plan, const struct corunner_items *corunner,
                         struct error *error)
{
    const struct plan_item *first = corunner->items;
    const char *searched = first->search ? first->params[first->search_param_index].name : "";
    if (is_own_param(corunner, searched))
        return fail(error, "a co-runner's parameter cannot be searched; list the values of %s",
                    searched);
    struct plan_item *selected = nullptr;
    size_t count = 0;
    for (const struct plan_item *item = first; item < first + corunner->count; item++)
        if (varies_only_own_params(corunner, item))
            ARENA_PUSH(&plan->arena, selected, count, *item);
    plan->value_count *= count;
    if (plan->value_count > JOB_MAX_RESULTS)
        return fail(error, "a job may have at most %d results; shorten the sweeps",
                    JOB_MAX_RESULTS);
    if (count > 1)
        repeat_items(plan, selected, count);
    return true;
}
