#include "bench/cache/cache_step.h"

#include "bench/cache/experiment.h"
#include "bench/cache/hardware.h"
#include "lib/libc.h"

#define MIN_LINE_SIZE 64
#define MAX_LINE_SIZE 256
#define MAX_BUFFER_BYTES (768 * MiB)
#define BRIEF_BUFFER_BYTES (256 * MiB)
/* The timeouts in the portrait. */
#define BRIEF_POLICY_SECONDS 1.0
#define BRIEF_WAYS_SECONDS 0.5
#define SEED 1

static const char *const level_names[CACHE_MAX_LEVEL + 1] = {"", "L1D", "L2", "L3"};

struct cache_step {
    struct measurement *m;
    struct cache_geometry geometries[CACHE_MAX_LEVEL + 1];
    struct experiment_run run;
    const char *event_name; /* null if the readings are times */
};

static void read_geometries(const struct cpu_info *cpu, struct cache_geometry *geometries)
{
    for (unsigned level = 0; level <= CACHE_MAX_LEVEL; level++)
        geometries[level] = (struct cache_geometry){.line_size = MIN_LINE_SIZE};
    for (const struct cache *cache = cpu->caches; cache < cpu->caches + cpu->cache_count; cache++) {
        unsigned line_size = MAX(cache->line_size, MIN_LINE_SIZE);
        if (cache->level <= CACHE_MAX_LEVEL && strcmp(cache->kind, "instruction") != 0 &&
            cache->ways > 0 && line_size <= MAX_LINE_SIZE)
            geometries[cache->level] = (struct cache_geometry){
                cache->ways, (unsigned)(cache->size / cache->ways / line_size), line_size};
    }
}

/* Sets `*page_count` for the buffer. Returns false, with the status set, if the cache is
 * unsuitable. */
static bool check_cache(struct cache_step *step, uint32_t *page_count)
{
    const struct cache_experiment *experiment = step->run.experiment;
    struct measurement_status *status = &step->m->status;
    unsigned level = experiment->level, way_count = step->geometries[level].way_count;
    uint64_t size = DEVICE_PAGE_SIZE *
                    set_map_count_pages(step->geometries, level,
                                        experiment_count_lines(experiment, step->geometries));
    uint64_t max_size = experiment->is_brief ? BRIEF_BUFFER_BYTES : MAX_BUFFER_BYTES;
    *page_count = (uint32_t)(size / DEVICE_PAGE_SIZE);
    if (!way_count && (step->geometries[1].way_count || level == CACHE_MAX_LEVEL))
        return status_fail(status, STATUS_SKIPPED, "the CPU reports no geometry of an %s",
                           level_names[level]);
    if (experiment->is_brief && level == CACHE_MAX_LEVEL && cpu_is_guest(&step->m->cpu->info))
        return status_fail(status, STATUS_SKIPPED,
                           "in a guest, only `cache ways --level 3` searches L3");
    if (way_count > CACHE_MAX_WAYS)
        return status_fail(status, STATUS_SKIPPED,
                           "the CPU reports %u ways, and at most %d are supported", way_count,
                           CACHE_MAX_WAYS);
    return size <= max_size || status_fail(status, STATUS_SKIPPED,
                                           "a search of this cache needs %lu MiB, and may use %lu",
                                           size / MiB, max_size / MiB);
}

static void run_on_device(struct cache_step *step, uint32_t page_count, unsigned counted_level)
{
    struct measurement *m = step->m;
    const struct cache_experiment *experiment = step->run.experiment;
    double timeout_seconds = m->input->options.timeout_seconds;
    if (experiment->is_brief)
        timeout_seconds =
            MIN(timeout_seconds,
                experiment->kind == EXPERIMENT_WAYS ? BRIEF_WAYS_SECONDS : BRIEF_POLICY_SECONDS);
    struct hardware_device hardware;
    step->run = (struct experiment_run){
        experiment,
        {&hardware.device, &m->arena, experiment->level, step->geometries, .seed = SEED},
        timeout_seconds,
        .status = &m->status};
    if (hardware_open(&hardware, m, page_count, counted_level)) {
        if (m->cpu->info.is_emulated)
            status_set(&m->status, STATUS_SKIPPED, "an emulator has no cache to measure");
        else
            experiment_execute(&step->run);
    }
    step->event_name = hardware.miss_event.name;
    step->run.probe.device = nullptr;
    hardware_close(&hardware);
}

static void run_experiment(struct cache_step *step)
{
    struct measurement *m = step->m;
    uint32_t page_count = 1;
    read_geometries(&m->cpu->info, step->geometries);
    if (!m->cpu->info.is_emulated && !check_cache(step, &page_count))
        return;
    run_on_device(step, page_count, step->run.experiment->level);
    if (!step->event_name || m->status.code != STATUS_NOISY || step->run.probe.miss_penalty > 0)
        return;
    /* The counter did not count the misses. */
    m->status = (struct measurement_status){};
    run_on_device(step, page_count, 0);
}

static void write_record(const struct cache_step *step, size_t index, unsigned cpu_number,
                         struct text *out)
{
    const struct cache_experiment *experiment = step->run.experiment;
    const struct measurement *m = step->m;
    const struct text *fields = &step->run.fields;
    size_t start = record_open(out, "cache");
    json_put_string(out, "experiment", experiment_get_name(experiment->kind));
    json_put_integer(out, "level", experiment->level);
    json_put_string(out, "name", level_names[experiment->level]);
    json_put_flag(out, "summarised", experiment->is_brief);
    json_put_integer(out, "index", (int64_t)index);
    json_put_integer(out, "cpu", cpu_number);
    json_put_string(out, "status", status_get_name(m->status.code));
    if (m->status.code != STATUS_OK)
        json_put_string(out, "message", m->status.error.message);
    json_put_flag(out, "emulated", m->cpu->info.is_emulated);
    if (fields->length > 0 && !measurement_is_stopped(m)) {
        json_put_string(out, "source",
                        count_source_get_name(step->event_name ? SOURCE_PMU : SOURCE_ESTIMATE));
        if (step->event_name)
            json_put_string(out, "event", step->event_name);
        text_printf(out, ",%.*s", (int)fields->length - 2, fields->data + 1);
    }
    record_close(out, start);
}

static void write_figure(const struct cache_step *step, unsigned cpu_number, struct text *out)
{
    const struct cache_experiment *experiment = step->run.experiment;
    const struct policy_result *policy = &step->run.policy;
    struct measurement *m = step->m;
    const char *kind = experiment_get_name(experiment->kind);
    bool is_policy = experiment->kind == EXPERIMENT_POLICY;
    char name[POLICY_NAME_SIZE];
    struct quantity quantity = {
        .value = is_policy
                     ? 100.0 * (double)policy->predicted_count / (double)MAX(policy->fresh_count, 1)
                     : step->run.probe.way_count,
        .reason = m->status.code == STATUS_OK ? nullptr : m->status.error.message,
        .is_estimate = !step->event_name};
    size_t start = record_open(out, "figure");
    json_put_string(out, "name",
                    arena_printf(&m->arena, "%s %s", level_names[experiment->level],
                                 is_policy ? kind : "associativity"));
    json_put_string(out, "group", "memory");
    json_put_string(out, "kernel", arena_printf(&m->arena, "cache %s", kind));
    json_put_integer(out, "cpu", cpu_number);
    quantity_write(&quantity, out);
    json_put_string(out, "unit", is_policy ? "%" : "");
    if (is_policy && !quantity.reason)
        json_put_string(out, "text",
                        policy->verdict == POLICY_NONE
                            ? "none of these"
                            : policy_format_name(policy->policies, name));
    if (!is_policy && step->geometries[experiment->level].way_count)
        json_put_integer(out, "claim", step->geometries[experiment->level].way_count);
    record_close(out, start);
}

void cache_run_step(struct measurement *m, const struct schedule *schedule, const struct step *step,
                    struct text *out)
{
    struct cache_step state = {m, .run.experiment = m->input->item->cache_experiment};
    unsigned cpu_number = schedule->locations[step->members[0]].number;
    if (m->status.code == STATUS_OK)
        run_experiment(&state);
    write_record(&state, step->first_result, cpu_number, out);
    if (state.run.experiment->is_brief)
        write_figure(&state, cpu_number, out);
    text_free(&state.run.fields);
}
