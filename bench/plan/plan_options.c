#include "bench/plan/plan_options.h"

#include "lib/encode.h"
#include "lib/libc.h"

size_t plan_options_count_combinations(const struct job *job)
{
    size_t count = 1;
    for (size_t i = 0; i < SWEPT_OPTION_COUNT; i++)
        count = MIN(count * MAX(job->option_sweeps[i].count, 1), JOB_MAX_RESULTS + 1);
    return count;
}

bool plan_options_check_names(const struct job *job, const struct kernel *kernel,
                              struct error *error)
{
    for (size_t i = 0; i < SWEPT_OPTION_COUNT; i++)
        for (size_t p = 0; job->option_sweeps[i].count > 1 && p < kernel->param_count; p++)
            if (strcasecmp(kernel->params[p].name, job->option_sweeps[i].name) == 0)
                return fail(error, "parameter %s has the name of a swept option; rename it",
                            kernel->params[p].name);
    return true;
}

void plan_options_add_items(struct plan *plan, struct plan_item item)
{
    size_t count = plan_options_count_combinations(plan->job);
    for (size_t combination = 0; combination < count; combination++) {
        for (size_t i = SWEPT_OPTION_COUNT, rest = combination; i-- > 0;) {
            const struct sweep *sweep = &plan->job->option_sweeps[i];
            if (sweep->count < 2)
                continue;
            item.options[i] = sweep_get_binding(sweep, sweep->name, rest % sweep->count);
            rest /= sweep->count;
            const int64_t key[] = {(int64_t)i, item.options[i].value};
            plan->hash = hash_add(plan->hash, key, sizeof(key));
        }
        ARENA_PUSH(&plan->arena, plan->items, plan->item_count, item);
    }
}

struct measure_options plan_options_get_values(const struct job *job, const struct plan_item *item)
{
    struct measure_options options = job->measure;
    if (item->options[SWEPT_UNROLL].name)
        options.unroll = (uint64_t)item->options[SWEPT_UNROLL].value;
    if (item->options[SWEPT_ALIGN_OFFSET].name)
        options.align_offset = (uint64_t)item->options[SWEPT_ALIGN_OFFSET].value;
    return options;
}
