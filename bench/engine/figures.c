#include "bench/engine/figures.h"

#include "bench/kernel/cpu_property.h"
#include "bench/record/record.h"
#include "lib/encode.h"
#include "lib/libc.h"

#define LARGE_PAGE (2 * MiB)
#define MAX_PRIVATE_BYTES (64 * KiB)
#define NEIGHBOUR_DRIFT 0.08

static struct quantity copy_quantity(struct arena *arena, struct quantity quantity)
{
    quantity.reason = quantity.reason ? arena_printf(arena, "%s", quantity.reason) : nullptr;
    return quantity;
}

/*
 * Returns the relative error from other programs and guests, which can occupy the shared caches and
 * memory bandwidth for minutes.
 */
static double get_neighbour_drift(const struct json *result, const struct cpu_context *cpu)
{
    JSON_EACH (buffer, json_get(result, "buffers"))
        if (!cpu_is_isolated(cpu) && json_get_real(buffer, "size") > MAX_PRIVATE_BYTES)
            return NEIGHBOUR_DRIFT;
    return 0;
}

/*
 * Returns the core clock during `result`, with the uncertainty of any time or rate derived from it.
 */
static struct quantity read_hz(const struct json *result, const struct cpu_context *cpu)
{
    struct quantity hz = quantity_read_cost(result, "cycles"),
                    ticks = quantity_read_cost(result, "ticks");
    quantity_merge_flags(&hz, &ticks);
    if (!hz.reason && ticks.value <= 0)
        hz.reason = "the kernel is too short to time";
    if (hz.reason)
        return (struct quantity){.reason = hz.reason};
    hz.value = hz.value / ticks.value * (double)cpu->clock_hz;
    hz.uncertainty =
        hz.value * MAX(ticks.uncertainty / ticks.value, get_neighbour_drift(result, cpu));
    return hz;
}

/* A word counts as its index among the declared values. Any other word is negative. */
static int64_t read_param(struct arena *arena, const struct json *result, const struct param *param)
{
    const struct json *params = json_get(result, "params");
    if (!param->word)
        return json_get_integer(params, param->name);
    const char *word = json_get_string(params, param->name);
    struct sweep declared;
    if (sweep_parse_any(arena, param->values, &declared, &(struct error){}))
        for (size_t i = 0; declared.words && i < declared.count; i++)
            if (strcmp(declared.words[i], word) == 0)
                return (int64_t)i;
    return -1 - (int64_t)(hash_add(HASH_START, word, strlen(word)) >> 16);
}

static struct figure_reading read_result(struct figures *figures, const struct json *result,
                                         const struct cpu_context *cpu)
{
    struct arena *arena = &figures->kernel_arena;
    const struct kernel *kernel = figures->kernel;
    struct figure_reading reading = {
        .params = arena_alloc(arena, kernel->param_count * sizeof(int64_t)),
        .y = copy_quantity(arena, quantity_read_cost(result, "cycles")),
        .hz = copy_quantity(arena, read_hz(result, cpu)),
        .outputs = arena_alloc(arena, kernel->output_count * sizeof(struct quantity)),
        .events = arena_alloc(arena, kernel->confirmation_count * sizeof(struct quantity)),
    };
    for (size_t i = 0; i < kernel->param_count; i++)
        reading.params[i] = read_param(arena, result, &kernel->params[i]);
    for (size_t i = 0; i < kernel->output_count; i++) {
        const struct json *output = json_get(json_get(result, "outputs"), kernel->outputs[i].name);
        reading.outputs[i] = copy_quantity(arena, quantity_read(result, output));
        reading.outputs[i].is_estimate = true;
    }
    for (size_t i = 0; i < kernel->confirmation_count; i++)
        reading.events[i] =
            copy_quantity(arena, quantity_read_cost(result, kernel->confirmations[i].event));
    return reading;
}

static void add_reading(struct figures *figures, const struct json *result)
{
    const struct cpu_pool *pool = figures->pool;
    figures->result_count++;
    for (size_t cpu_index = 0; cpu_index < pool->schedule.cpu_count; cpu_index++) {
        struct figure_inputs *inputs = &figures->inputs[cpu_index];
        if (json_get_bool(result, "total") ||
            json_get_integer(result, "cpu") != pool->schedule.locations[cpu_index].number)
            continue;
        inputs->cpu = &pool->cpus[cpu_index]->info;
        inputs->is_isolated = cpu_is_isolated(pool->cpus[cpu_index]);
        ARENA_PUSH(&figures->kernel_arena, inputs->readings, inputs->reading_count,
                   read_result(figures, result, pool->cpus[cpu_index]));
        JSON_EACH (buffer, json_get(result, "buffers"))
            inputs->lacks_large_pages |=
                json_get_real(buffer, "size") >= LARGE_PAGE && !json_get(buffer, "page_size");
    }
}

/*
 * Returns the index of the searched parameter, or else of the last numeric one with several values,
 * or SIZE_MAX.
 */
static size_t find_axis(const struct plan_item *item, const struct figure_inputs *inputs)
{
    if (item->search)
        return item->search_param_index;
    for (size_t param = item->kernel->param_count; param-- > 0;)
        for (size_t i = 1; i < inputs->reading_count; i++)
            if (!item->kernel->params[param].word &&
                inputs->readings[i].params[param] != inputs->readings[0].params[param])
                return param;
    return SIZE_MAX;
}

static void write_annotations(const struct figure *figure, const struct figure_value *value,
                              const struct figure_inputs *inputs, struct text *out)
{
    uint64_t claim;
    if (value->param) {
        json_put_string(out, "param", value->param);
        json_put_real(out, "step", value->step);
    }
    if (figure->claim && cpu_property_find(inputs->cpu, figure->claim, &claim) && claim)
        json_put_integer(out, "claim", (int64_t)claim);
    if (value->event) {
        json_open(out, "confirmed");
        json_put_string(out, "event", value->event);
        json_put_string(out, "verdict", value->is_confirmed ? "yes" : "no");
        json_close(out);
    }
    if (inputs->lacks_large_pages)
        json_put_string(out, "note", "2 MiB pages were not granted, so TLB misses may blur it");
}

static void write_figure(const struct kernel *kernel, const struct figure *figure,
                         unsigned cpu_number, const struct figure_value *value,
                         const struct figure_inputs *inputs, struct text *out)
{
    struct text group = {};
    const char *slash = strchr(kernel->name, '/');
    /* A built-in kernel's group is its directory. A file or a snippet is its own group. */
    bool is_builtin = slash && !kernel->name[strcspn(kernel->name, ". ")];
    text_append(&group, kernel->name,
                is_builtin ? (size_t)(slash - kernel->name) : strlen(kernel->name));
    size_t start = record_open(out, "figure");
    json_put_string(out, "name", figure->name);
    json_put_string(out, "group", text_string(&group));
    json_put_string(out, "kernel", kernel->name);
    json_put_integer(out, "cpu", cpu_number);
    quantity_write(&value->quantity, out);
    json_put_string(out, "unit", figure->unit);
    write_annotations(figure, value, inputs, out);
    record_close(out, start);
    text_free(&group);
}

static void write_figures(struct figures *figures, const struct plan_item *item, bool is_complete,
                          size_t cpu_index, struct text *out)
{
    const struct kernel *kernel = figures->kernel;
    struct figure_inputs *inputs = &figures->inputs[cpu_index];
    bool is_shortened = item->in_portrait && figures->pool->schedule.is_shortened;
    for (size_t i = 0; i < kernel->figure_count; i++) {
        struct arena arena = {};
        struct figure_value value = {.quantity.reason =
                                         "a reset lost some of the kernel's results"};
        if (is_complete)
            value = figure_evaluate(&arena, kernel, i, find_axis(item, inputs), inputs);
        if (value.quantity.reason && is_shortened && !inputs->readings[0].y.reason)
            value.quantity.reason = SHORT_PLAN_REASON;
        value.quantity.is_emulated |= inputs->cpu->is_emulated;
        write_figure(kernel, &kernel->figures[i],
                     figures->pool->schedule.locations[cpu_index].number, &value, inputs, out);
        ARENA_PUSH(&figures->arena, inputs->figures, inputs->figure_count,
                   (struct named_quantity){kernel->figures[i].name,
                                           copy_quantity(&figures->arena, value.quantity)});
        arena_free(&arena);
    }
}

static void begin_kernel(struct figures *figures, const struct kernel *kernel)
{
    size_t cpu_count = figures->pool->schedule.cpu_count;
    if (!figures->inputs)
        figures->inputs = arena_alloc(&figures->arena, cpu_count * sizeof(*figures->inputs));
    for (struct figure_inputs *inputs = figures->inputs; inputs < figures->inputs + cpu_count;
         inputs++)
        *inputs = (struct figure_inputs){.figures = inputs->figures,
                                         .figure_count = inputs->figure_count};
    arena_free(&figures->kernel_arena);
    figures->kernel = kernel;
    figures->result_count = 0;
}

void figures_add_result(struct figures *figures, const struct json *result, struct text *out)
{
    const struct schedule *schedule = &figures->pool->schedule;
    size_t index = (size_t)json_get_integer(result, "index");
    const struct plan_item *item = schedule_get_item(schedule, index);
    /* A figure is computed from all results of its kernel, which would mix a co-runner's loads. */
    if (item->kernel->figure_count == 0 || item->corunner)
        return;
    if (!kernel_shares_source(item->kernel, figures->kernel))
        begin_kernel(figures, item->kernel);
    add_reading(figures, result);
    if (index + 1 < schedule->result_count &&
        kernel_shares_source(item->kernel, schedule_get_item(schedule, index + 1)->kernel))
        return;
    size_t first = index + 1 - figures->result_count;
    bool is_complete =
        first == 0 ||
        !kernel_shares_source(item->kernel, schedule_get_item(schedule, first - 1)->kernel);
    for (size_t cpu_index = 0; cpu_index < schedule->cpu_count; cpu_index++)
        if (figures->inputs[cpu_index].reading_count > 0)
            write_figures(figures, item, is_complete, cpu_index, out);
}

void figures_free(struct figures *figures)
{
    arena_free(&figures->arena);
    arena_free(&figures->kernel_arena);
}
