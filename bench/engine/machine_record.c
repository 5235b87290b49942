/* Writes the "machine" and "diagnostics" records. */
#include "bench/engine/engine.h"

#include "bench/measure/self_check.h"
#include "bench/plan/plan_params.h"
#include "lib/libc.h"

static void write_caches(const struct cpu_info *info, struct text *out)
{
    json_open_array(out, "caches");
    for (size_t i = 0; i < info->cache_count; i++) {
        const struct cache *cache = &info->caches[i];
        json_open(out, nullptr);
        json_put_integer(out, "level", cache->level);
        json_put_string(out, "kind", cache->kind);
        json_put_integer(out, "size", (int64_t)cache->size);
        json_put_integer(out, "ways", cache->ways);
        json_put_integer(out, "line", cache->line_size);
        json_close(out);
    }
    json_close_array(out);
}

static void write_cpu(const struct cpu_context *cpu, struct text *out)
{
    const struct cpu_info *info = &cpu->info;
    json_open(out, "cpu");
    json_put_string(out, "arch", arch_name);
    json_put_string(out, "vendor", info->vendor_name);
    json_put_string(out, "brand", info->brand);
    cpu_describe_model(info, out);
    if (info->type != CORE_UNIFORM)
        json_put_string(out, "core_type", core_type_get_name(info->type));
    json_put_string(out, "hypervisor", cpu_is_guest(info) ? info->hypervisor : "none");
    json_put_integer(out, "clock_hz", (int64_t)cpu->clock_hz);
    json_open_array(out, "features");
    for (size_t i = 0; cpu_get_feature_name(i); i++)
        if (cpu_has_feature(info, cpu_get_feature_name(i)))
            json_put_string(out, nullptr, cpu_get_feature_name(i));
    json_close_array(out);
    write_caches(info, out);
    json_close(out);
}

static void write_pmu(const struct cpu_context *cpu, struct text *out)
{
    json_open(out, "pmu");
    pmu_describe(&cpu->pmu, out);
    if (cpu->pmu.usable) {
        json_open(out, "check_tolerance");
        json_put_real(out, "instructions", CHECK_TOLERANCE_EXACT);
        json_put_real(out, "cycles", CHECK_TOLERANCE_TIMED);
        json_close(out);
    }
    json_close(out);
}

/*
 * Checks a CPU and writes its entry in "cpus". A single CPU's details are in the rest of the
 * record.
 */
static void check_cpu(struct task *task)
{
    const struct cpu_pool *pool = task->context;
    struct cpu_context *cpu = task->cpu;
    struct text *out = &task->out;
    if (!cpu->is_checked) {
        cpu->clock_step = cpu->info.is_emulated ? 0 : self_check_measure_clock_step();
        self_check_counters(cpu);
    }
    cpu->is_checked = true;
    cpu->is_cancelled = false;
    cpu->last_poll_ticks = clock_read();

    json_open(out, nullptr);
    json_put_integer(out, "cpu", cpu->location.number);
    cpu_location_write(&cpu->location, out);
    if (cpu->node.is_known)
        json_put_integer(out, "node", cpu->node.id);
    if (pool->schedule.cpu_count > 1) {
        json_open(out, "model");
        cpu_describe_model(&cpu->info, out);
        json_close(out);
        write_caches(&cpu->info, out);
        write_pmu(cpu, out);
        json_open(out, "state");
        platform_describe_cpu(cpu, out);
        json_close(out);
    }
    json_close(out);
}

/* Only the PMU can change during a session, when another user takes a counter. */
static void describe_primary_cpu(struct task *task)
{
    struct cpu_pool *pool = task->context;
    if (pool->description.length == 0) {
        write_cpu(task->cpu, &pool->description);
        pool->description_pmu_offset = pool->description.length;
        platform_describe(task->cpu, &pool->description);
    }
    text_add(&task->out, ",");
    text_append(&task->out, pool->description.data, pool->description_pmu_offset);
    write_pmu(task->cpu, &task->out);
    text_add(&task->out, pool->description.data + pool->description_pmu_offset);
}

/* Runs `run` as the only task, so that it can append to `out` directly. */
static void run_on_cpu(struct cpu_pool *pool, size_t cpu_index, void (*run)(struct task *),
                       struct text *out)
{
    struct error error;
    struct task task = {pool->cpus[cpu_index], run, pool, *out};
    if (!platform_run_tasks(&task, 1, &error))
        die(error.message);
    *out = task.out;
}

static void write_diagnostics(struct task *task)
{
    const struct cpu_context *cpu = task->cpu;
    struct text *out = &task->out;
    size_t start = record_open(out, "diagnostics");
    json_put_integer(out, "cpu", cpu->location.number);
    json_open(out, "pmu");
    pmu_describe(&cpu->pmu, out);
    json_close(out);
    json_open_array(out, "counter_checks");
    text_add(out, text_string(&cpu->counter_checks));
    json_close_array(out);
    platform_describe_registers(cpu, out);
    record_close(out, start);
}

void engine_write_diagnostics(struct cpu_pool *pool, struct text *out)
{
    for (size_t i = 0; i < pool->schedule.cpu_count; i++)
        run_on_cpu(pool, i, write_diagnostics, out);
}

void engine_start(struct cpu_pool *pool, struct text *out)
{
    const struct schedule *schedule = &pool->schedule;
    struct text cpus = {};
    json_open_array(&cpus, nullptr);
    for (size_t i = 0; i < schedule->cpu_count; i++)
        run_on_cpu(pool, i, check_cpu, &cpus);
    json_close_array(&cpus);

    size_t start = record_open(out, "machine");
    json_put_integer(out, "format", RECORD_FORMAT);
    json_put_string(out, "version", VERSION);
    json_put_bool(out, "emulated", pool->initial_cpu.info.is_emulated);
    json_put_hex(out, "plan", schedule->plan->hash);
    json_put_integer(out, "planned", (int64_t)schedule->result_count);
    plan_write_param_names(schedule->plan, out);
    if (schedule->plan->job->machine.node != AUTOMATIC)
        json_put_integer(out, "memory_node", (int64_t)schedule->plan->job->machine.node);
    run_on_cpu(pool, schedule->primary_cpu_index, describe_primary_cpu, out);
    text_printf(out, ",\"cpus\":%s", cpus.data);
    record_close(out, start);
    text_free(&cpus);
}
