#include "bench/scan/scan.h"

#include "bench/plan/plan_params.h"
#include "bench/scan/scan_state.h"
#include "lib/libc.h"

/* A slice of codes doubles while it takes less than this, to amortize opening each kernel. */
#define SLICE_SECONDS 1.0

bool scan_check_cpu(const struct cpu_context *cpu, struct error *error)
{
    if (!(cpu->pmu.usable & PMU_PROGRAMMABLE))
        return fail(error, "scan needs counters: %s",
                    cpu->pmu.driver ? "no programmable one is usable"
                                    : cpu->pmu.unavailable_reason);
    const struct sweep *codes = &cpu->job->scan.codes;
    unsigned number_count = pmu_get_code_space(&cpu->pmu).number_count;
    bool has_codes = codes->count == 0;
    for (size_t i = 0; i < codes->count; i++)
        has_codes |= codes->values[i] < number_count;
    return has_codes ||
           fail(error, "--codes: this core's event numbers end at 0x%x", number_count - 1);
}

static const char *format_item_name(const struct plan_item *item, struct arena *arena)
{
    struct text params = {};
    plan_append_params(item, &params);
    const char *name = arena_printf(arena, "%s%s", item->kernel->name, text_string(&params));
    text_free(&params);
    return name;
}

/* Sets those of the `count` flags whose index is in `sweep`, or all if `sweep` is empty. */
static void select_values(bool *is_selected, size_t count, const struct sweep *sweep)
{
    memset(is_selected, sweep->count == 0, count);
    for (size_t i = 0; i < sweep->count; i++)
        if ((uint64_t)sweep->values[i] < count)
            is_selected[sweep->values[i]] = true;
}

static struct scan *new_scan(struct schedule *schedule, struct cpu_context *cpu)
{
    const struct plan *plan = schedule->plan;
    struct arena *arena = &schedule->arena;
    struct scan *scan = arena_alloc(arena, sizeof(*scan));
    *scan = (struct scan){.arena = arena,
                          .cpu = cpu,
                          .kernel_count = plan->item_count,
                          .code_space = pmu_get_code_space(&cpu->pmu),
                          .slice_size = PMU_UMASKS,
                          .start_ticks = clock_read()};
    scan->kernels = arena_alloc(arena, plan->item_count * sizeof(*scan->kernels));
    for (size_t k = 0; k < plan->item_count; k++)
        scan->kernels[k] = (struct scan_kernel){.item = &plan->items[k],
                                                .name = format_item_name(&plan->items[k], arena)};
    scan->numbers = arena_alloc(arena, scan->code_space.number_count);
    select_values(scan->numbers, scan->code_space.number_count, &plan->job->scan.codes);
    select_values(scan->umasks, scan->code_space.umask_count, &plan->job->scan.umasks);
    scan->umasks[0] |= scan->code_space.umask_count == 1;
    return scan;
}

static struct scan_batch new_batch(const struct scan *scan, size_t capacity, struct arena *arena)
{
    return (struct scan_batch){
        .events = arena_alloc(arena, capacity * sizeof(struct event)),
        .counts = arena_alloc(arena, capacity * scan->kernel_count * sizeof(struct scan_count))};
}

/* Adds `spec` if it is a counter event whose encoding no earlier event has. */
static void add_named_event(struct scan *scan, const char *spec)
{
    struct event *event = &scan->named_events.events[scan->named_events.event_count];
    pmu_resolve_event(&scan->cpu->pmu, spec, event);
    if (event->reason[0] || event->kind != EVENT_COUNTER || event->perf_metric)
        return;
    for (const struct event *earlier = scan->named_events.events; earlier < event; earlier++)
        if (earlier->encodings[0].select == event->encodings[0].select &&
            earlier->extra_value == event->extra_value)
            return;
    scan->named_events.event_count++;
}

/*
 * Earlier events are preferred as matches. The thousands of offcore events are omitted for speed.
 */
static void count_named_events(struct scan *scan)
{
    const struct string_list *requested = &scan->cpu->job->measure.events;
    const struct catalog_set *catalog = &scan->cpu->pmu.events;
    struct catalog_event entry;
    scan->named_events =
        new_batch(scan, requested->count + PORTABLE_COUNT + catalog->event_count, scan->arena);
    for (size_t i = 0; i < requested->count; i++)
        add_named_event(scan, requested->items[i]);
    for (size_t i = 0; i < PORTABLE_COUNT; i++)
        add_named_event(scan, event_get_builtin(i)->name);
    for (size_t i = 0; catalog_get_event(catalog, i, &entry); i++)
        if (!entry.choices.items[0].extra_msr && !(entry.fields.flags & FLAG_DEPRECATED))
            add_named_event(scan, entry.name);
    scan_count_batch(scan, &scan->named_events);
}

static void add_umask_set(struct scan *scan, struct umask_set *set, struct scan_batch *batch,
                          struct arena *arena)
{
    bool is_unsafe[PMU_UMASKS];
    pmu_mark_unsafe_umasks(&scan->cpu->pmu, set->number, is_unsafe);
    for (unsigned umask = 0; umask < scan->code_space.umask_count; umask++) {
        if (!scan->umasks[umask])
            continue;
        struct event *event = &batch->events[batch->event_count];
        const char *spec = arena_printf(arena, "r%04lx", pmu_make_raw_code(set->number, umask));
        if (!is_unsafe[umask])
            pmu_resolve_event(&scan->cpu->pmu, spec, event);
        if (is_unsafe[umask] || event->reason[0]) {
            scan->avoided_count++;
            continue;
        }
        set->events[umask] = event;
        set->signatures[umask] = &batch->counts[batch->event_count++ * scan->kernel_count];
    }
}

static bool has_kernels(const struct scan *scan)
{
    for (size_t k = 0; k < scan->kernel_count; k++)
        if (!scan->kernels[k].drop_reason)
            return true;
    return false;
}

static void count_slice(struct scan *scan, struct text *out)
{
    struct arena arena = {};
    struct scan_batch batch = new_batch(scan, scan->slice_size, &arena);
    struct umask_set *sets = nullptr, *set = arena_alloc(&arena, sizeof(*set));
    size_t count = 0;
    for (; scan->next_number < scan->code_space.number_count && count < PMU_UMASKS &&
           batch.event_count + scan->code_space.umask_count <= scan->slice_size;
         scan->next_number++) {
        if (!scan->numbers[scan->next_number])
            continue;
        size_t old_count = batch.event_count;
        set->number = scan->next_number;
        add_umask_set(scan, set, &batch, &arena);
        if (batch.event_count == old_count)
            continue;
        ARENA_PUSH(&arena, sets, count, *set);
        *set = (struct umask_set){};
    }
    uint64_t start = clock_read();
    scan_count_batch(scan, &batch);
    if (clock_read() - start < seconds_to_ticks(scan->cpu, SLICE_SECONDS))
        scan->slice_size = MIN(2 * scan->slice_size, scan->cpu->limits->max_scan_slice_size);
    for (size_t i = 0; i < count && !scan->cpu->is_cancelled && has_kernels(scan); i++)
        scan_write_responses(scan, &sets[i], out);
    arena_free(&arena);
}

static void run_scan_task(struct task *task)
{
    struct scan *scan = task->context;
    struct error error;
    if (scan->named_events.events)
        count_slice(scan, &task->out);
    else
        count_named_events(scan);
    if (scan->cpu->is_cancelled)
        scan->failure_reason = "the job was cancelled";
    else if (!has_kernels(scan))
        scan->failure_reason = "every kernel was dropped";
    else if (!scan_check_cpu(scan->cpu, &error))
        scan->failure_reason = arena_printf(scan->arena, "%s", error.message);
    scan->is_done = scan->failure_reason || scan->next_number == scan->code_space.number_count;
    scan_write_progress(scan, &task->out);
}

bool scan_advance(void **state, struct schedule *schedule, struct cpu_context *cpu,
                  struct text *out)
{
    struct scan *scan = *state;
    if (!scan || scan->cpu != cpu)
        *state = scan = new_scan(schedule, cpu);
    if (scan->is_done)
        return false;
    struct task task = {.cpu = cpu, .run = run_scan_task, .context = scan};
    if (!platform_run_tasks(&task, 1, &(struct error){}))
        scan->is_done = true;
    text_append(out, text_string(&task.out), task.out.length);
    text_free(&task.out);
    return true;
}
