#include "bench/engine/engine.h"

#include "bench/engine/build_step.h"
#include "bench/engine/mode_ops.h"
#include "bench/engine/search_step.h"

static size_t dispatch_step(struct step_context context, size_t index, struct text *out)
{
    struct arena arena = {};
    struct cpu_pool *pool = context.pool;
    const struct plan *plan = context.schedule->plan;
    const struct mode_ops *ops = mode_get_ops(plan->job);
    struct step step = schedule_get_step(context.schedule, index, &arena);
    bool has_prelude = ops->run_prelude && step.item == plan->items && !step.skip_reason;
    if (!pool && has_prelude)
        context.message = arena_printf(&arena, "%s; or else the preceding %s did not end",
                                       context.message, mode_get_name(plan->job->measure.mode));
    if (!pool && step.item->search)
        context.message = arena_printf(&arena, "at some value of this search, %s", context.message);

    size_t next_index = step.first_result + step.result_count;
    if (pool && has_prelude &&
        ops->run_prelude(&pool->mode_state, &pool->schedule, pool->cpus[step.members[0]], out))
        next_index = index;
    else if (step.item->search)
        search_execute_step(&context, &step, index, out);
    else if (step.item->build_count > 1)
        build_execute_step(&context, &step, index, out);
    else
        step_execute(&context, &step, index, out);
    arena_free(&arena);
    return next_index;
}

size_t engine_run_step(struct cpu_pool *pool, size_t index, struct text *out)
{
    return dispatch_step((struct step_context){&pool->schedule, .pool = pool}, index, out);
}

size_t engine_fail_step(const struct schedule *schedule, const struct cpu_context *cpu,
                        size_t index, enum status status, const char *message, struct text *out)
{
    struct step_context context = {schedule, .cpu = cpu, .status = status, .message = message};
    return dispatch_step(context, index, out);
}
