#include "bench/engine/cpu_pool.h"

#include "bench/engine/mode_ops.h"
#include "bench/options/job_hash.h"
#include "lib/encode.h"
#include "lib/libc.h"

static const struct cpu_limits hardware_limits = {
    .slowdown = 1,
    .min_interrupt_seconds = 10e-6,
    .max_snapshot_bytes = SNAPSHOT_MAX_BYTES,
    .max_scan_slice_size = 4096,
    .trace_repeat_count = 5,
};

/*
 * An emulator is slow at instructions, interrupts and copying, and its clock does not show how long
 * a slice of a scan takes. Its counts repeat exactly.
 */
static const struct cpu_limits emulator_limits = {
    .slowdown = 10,
    .min_interrupt_seconds = 300e-6,
    .max_snapshot_bytes = 4 * MiB,
    .max_scan_slice_size = 1024,
    .trace_repeat_count = 1,
};

static bool build_schedule(struct cpu_pool *pool, const struct plan *plan, struct error *error)
{
    const struct cpu_location *initial = &pool->initial_cpu.location;
    if (!schedule_needs_topology(plan, initial->number))
        return schedule_build(&pool->schedule, plan, initial, 1, initial->number, error);
    struct cpu_location *locations;
    const struct cpu_list *list = &plan->job->cpus.list;
    bool needs_types = list->types || plan->job->cpus.corunner_list.types;
    size_t count = platform_list_cpus(&pool->initial_cpu,
                                      needs_types && initial->type != CORE_UNIFORM, &locations);
    bool ok = schedule_build(&pool->schedule, plan, locations, count, initial->number, error);
    free(locations);
    return ok;
}

static struct cpu_context *open_cpu(struct cpu_pool *pool, struct cpu_location *location,
                                    struct error *error)
{
    struct cpu_context *cpu = &pool->initial_cpu;
    if (location->number != cpu->location.number) {
        cpu = arena_alloc(&pool->arena, sizeof(*cpu));
        *cpu = (struct cpu_context){.location = *location, .job = pool->initial_cpu.job};
        if (!platform_open_secondary(cpu, &pool->initial_cpu, error)) {
            error_prefix(error, "core %u", location->number);
            return nullptr;
        }
    }
    location->type = cpu->location.type = cpu->info.type;
    cpu->limits = cpu->info.is_emulated ? &emulator_limits : &hardware_limits;
    return cpu;
}

static uint64_t hash_selection(const struct plan *plan)
{
    const struct cpu_options *cpus = &plan->job->cpus;
    const char *list = cpus->list_text ?: "";
    const uint64_t values[] = {plan->job->session.id, cpus->corunner_list_hash,
                               plan->corunner != nullptr, plan->has_cpu_groups};
    return hash_add(hash_add(HASH_START, values, sizeof(values)), list, strlen(list));
}

static bool can_reuse(const struct cpu_pool *pool, const struct plan *plan)
{
    if (!pool->is_open || job_hash_machine_options(plan->job) != pool->machine_hash)
        return false;
    if (plan->job->session.id && hash_selection(plan) == pool->selection_hash)
        return true;
    return pool->open_count == 1 && pool->cpus[0] == &pool->initial_cpu &&
           !schedule_needs_topology(plan, pool->initial_cpu.location.number);
}

/* The CPUs that a schedule uses are enough to build it again. */
static bool reuse_cpus(struct cpu_pool *pool, const struct plan *plan, struct error *error)
{
    [[gnu::cleanup(schedule_free)]] struct schedule previous = pool->schedule;
    pool->initial_cpu.job = plan->job;
    for (size_t i = 0; i < pool->open_count; i++)
        pool->cpus[i]->job = plan->job;
    return schedule_build(&pool->schedule, plan, previous.locations, previous.cpu_count,
                          pool->initial_cpu.location.number, error);
}

struct settings_call {
    struct error *error;
    bool ok;
};

static void apply_cpu_settings(struct task *task)
{
    struct settings_call *call = task->context;
    call->ok = platform_apply_settings(task->cpu, call->error) ||
               fail_in(call->error, "core %u", task->cpu->location.number);
}

/* In the opposite order to cpu_pool_close(), so the initial CPU is first if the plan uses it. */
static bool apply_settings(struct cpu_pool *pool, struct error *error)
{
    struct settings_call call = {error, .ok = true};
    for (size_t i = 0; call.ok && i < 2 * pool->open_count; i++) {
        struct task task = {pool->cpus[i % pool->open_count], apply_cpu_settings, .context = &call};
        if ((task.cpu == &pool->initial_cpu) == (i < pool->open_count) &&
            !platform_run_tasks(&task, 1, error))
            return false;
    }
    return call.ok;
}

static bool open_cpus(struct cpu_pool *pool, const struct plan *plan, struct error *error)
{
    cpu_pool_close(pool);
    pool->is_open = platform_open(&pool->initial_cpu, plan->job, error);
    pool->initial_cpu.job = plan->job;
    pool->initial_cpu.location.type = pool->initial_cpu.info.type;
    if (!pool->is_open || !build_schedule(pool, plan, error))
        return false;
    struct schedule *schedule = &pool->schedule;
    pool->cpus = arena_alloc(&pool->arena, schedule->cpu_count * sizeof(void *));
    for (size_t i = 0; i < schedule->cpu_count; i++, pool->open_count++)
        if (!(pool->cpus[i] = open_cpu(pool, &schedule->locations[i], error)))
            return false;
    return apply_settings(pool, error);
}

static bool check_cpus(const struct cpu_pool *pool, struct error *error)
{
    const struct mode_ops *ops = mode_get_ops(pool->schedule.plan->job);
    for (size_t i = 0; ops->check_cpu && i < pool->open_count; i++)
        if (!ops->check_cpu(pool->cpus[i], error))
            return false;
    return true;
}

bool cpu_pool_open(struct cpu_pool *pool, const struct plan *plan, struct error *error)
{
    bool is_reused = can_reuse(pool, plan);
    if (!(is_reused ? reuse_cpus : open_cpus)(pool, plan, error) || !check_cpus(pool, error)) {
        cpu_pool_close(pool);
        return false;
    }
    if (pool->initial_cpu.info.is_emulated)
        schedule_limit_for_emulation(&pool->schedule);
    if (!plan->job->session.id || hash_selection(plan) != pool->selection_hash)
        text_free(&pool->description);
    pool->mode_state = nullptr;
    pool->machine_hash = job_hash_machine_options(plan->job);
    pool->selection_hash = hash_selection(plan);
    if (!is_reused)
        platform_finish_open(&pool->initial_cpu);
    return true;
}

/* In reverse order, since a later CPU saved shared registers as an earlier one had changed them. */
void cpu_pool_close(struct cpu_pool *pool)
{
    if (!pool->is_open)
        return;
    pool->is_open = false;
    while (pool->open_count > 0) {
        struct cpu_context *cpu = pool->cpus[--pool->open_count];
        text_free(&cpu->counter_checks);
        if (cpu != &pool->initial_cpu)
            platform_close_secondary(cpu);
    }
    text_free(&pool->initial_cpu.counter_checks);
    platform_close(&pool->initial_cpu);
    schedule_free(&pool->schedule);
    text_free(&pool->description);
    arena_free(&pool->arena);
}

bool cpu_pool_is_cancelled(const struct cpu_pool *pool)
{
    for (size_t i = 0; i < pool->open_count; i++)
        if (pool->cpus[i]->is_cancelled)
            return true;
    return false;
}
