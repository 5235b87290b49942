#include "bench/engine/step.h"

#include "bench/engine/mode_ops.h"
#include "bench/engine/total_record.h"
#include "bench/measure/cpu_group.h"
#include "bench/measure/measurement_phases.h"

/* A step in progress. */
struct step_run {
    struct step_context context;
    const struct step *step;
    struct cpu_group *group; /* null for a single CPU */
    struct task *tasks;      /* by rank */
};

static void run_task(struct task *task)
{
    const struct step_run *run = task->context;
    const struct step *step = run->step;
    const struct mode_ops *ops = mode_get_ops(task->cpu->job);
    size_t rank = (size_t)(task - run->tasks);
    const struct plan_item *item = rank < step->measuring_count ? step->item : step->corunner_item;
    struct measurement_input input = measurement_get_input(task->cpu, item);
    input.counts_ticks = step->has_total || step->member_count > 1;
    if (!ops->varies_placement)
        input.options.placement_count = 1;
    struct measurement m;
    measurement_init(&m, task->cpu, input);
    m.group = run->group;
    m.rank = rank;
    measurement_list_events(&m);
    if (run->context.message)
        status_set(&m.status, run->context.status, "%s", run->context.message);
    ops->run_step(&m, run->context.schedule, step, &task->out);
    measurement_free(&m);
}

/* Runs a task on each CPU of the step. Fails if a CPU or a process did not return. */
static bool run_tasks(struct step_run *run, struct error *error)
{
    const struct step *step = run->step;
    size_t group_bytes =
        sizeof(struct cpu_group) + step->member_count * sizeof(struct group_member);
    if (step->member_count > 1) {
        run->group = platform_allocate_shared(group_bytes);
        run->group->size = step->member_count;
        run->group->measuring_count = step->measuring_count;
    }
    for (size_t rank = 0; rank < step->member_count; rank++) {
        struct cpu_context *cpu = run->context.pool->cpus[step->members[rank]];
        run->tasks[rank] = (struct task){cpu, run_task, .context = run};
        if (run->group)
            run->group->members[rank].cpu = cpu;
    }
    bool ok = platform_run_tasks(run->tasks, step->member_count, error);
    if (run->group)
        platform_free_shared(run->group, group_bytes);
    run->group = nullptr;
    return ok;
}

/* Replaces the records of each measuring CPU with a failure, which is written on this CPU. */
static void fail_tasks(struct step_run *run, struct cpu_context *cpu, enum status status,
                       const char *message)
{
    run->context.status = status;
    run->context.message = message;
    for (size_t rank = 0; rank < run->step->measuring_count; rank++) {
        text_free(&run->tasks[rank].out);
        run->tasks[rank] = (struct task){cpu, .context = run};
        run_task(&run->tasks[rank]);
    }
}

/* Returns a copy of `cpu` that has the job of `schedule`, or a blank context if `cpu` is null. */
static struct cpu_context *copy_cpu(const struct cpu_context *cpu, const struct schedule *schedule,
                                    struct arena *arena)
{
    struct cpu_context *copy = arena_alloc(arena, sizeof(*copy));
    if (cpu)
        *copy = *cpu;
    else
        copy->info.is_emulated = schedule->is_shortened;
    copy->job = schedule->plan->job;
    return copy;
}

void step_execute(const struct step_context *context, const struct step *step, size_t first_index,
                  struct text *out)
{
    struct arena arena = {};
    struct error error;
    struct step_run run = {*context, step,
                           .tasks = arena_alloc(&arena, step->member_count * sizeof(struct task))};
    const struct schedule *schedule = context->schedule;
    struct cpu_context *cpu = context->pool ? context->pool->cpus[step->members[0]]
                                            : copy_cpu(context->cpu, schedule, &arena);
    if (!context->pool)
        fail_tasks(&run, cpu, context->status, context->message);
    else if (step->skip_reason)
        fail_tasks(&run, cpu, STATUS_SKIPPED, step->skip_reason);
    else if (!run_tasks(&run, &error))
        fail_tasks(&run, cpu, STATUS_FAULT, error.message);

    struct text *parts = arena_alloc(&arena, step->member_count * sizeof(*parts));
    for (size_t rank = 0; rank < step->member_count; rank++) {
        parts[rank] = run.tasks[rank].out;
        if (step->has_cpu_results && step->first_result + rank >= first_index)
            text_append(out, text_string(&parts[rank]), parts[rank].length);
    }
    if (step->has_total)
        total_write_record(schedule, step, cpu, parts, out);
    for (size_t rank = 0; rank < step->member_count; rank++)
        text_free(&parts[rank]);
    arena_free(&arena);
}
