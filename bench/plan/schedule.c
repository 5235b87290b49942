#include "bench/plan/schedule.h"

#include "bench/builtin/builtin_kernels.h"
#include "bench/plan/corunner_cpus.h"
#include "lib/libc.h"

#define MAX_EMULATED_VALUES 3
#define MAX_EMULATED_BUFFER_BYTES (4 * MiB)
#define TWO_CORES_REASON "the kernel needs two cores; select them with --cpus"

/* All `count` CPUs of the machine, and the role of each in the job. */
struct cpu_selection {
    const struct cpu_options *options;
    const struct cpu_location *locations;
    size_t count;
    bool *is_selected, *is_used;
};

bool schedule_needs_topology(const struct plan *plan, unsigned initial_cpu)
{
    const struct cpu_list *list = &plan->job->cpus.list;
    if (plan->corunner || !plan->job->cpus.list_text)
        return plan->corunner || plan->has_cpu_groups;
    return list->has_all || list->types || list->lowest != initial_cpu ||
           list->end != initial_cpu + 1;
}

static size_t find_cpu(const struct cpu_location *locations, size_t count, uint64_t number)
{
    for (size_t i = 0; i < count; i++)
        if (locations[i].number == number)
            return i;
    return NO_CPU;
}

static bool check_cpu_exists(const struct cpu_selection *selection, const char *option,
                             uint64_t number, struct error *error)
{
    return find_cpu(selection->locations, selection->count, number) != NO_CPU ||
           fail(error, "%s: there is no core %lu that barecount may use; it has %zu, from %u to %u",
                option, number, selection->count, selection->locations[0].number,
                selection->locations[selection->count - 1].number);
}

static bool check_cpu_list(const struct cpu_selection *selection, const char *option,
                           const struct cpu_list *list, struct error *error)
{
    for (unsigned cpu = 0; cpu < list->end; cpu++)
        if (cpu_list_has_number(list, cpu) && !check_cpu_exists(selection, option, cpu, error))
            return false;
    unsigned missing = list->types;
    for (size_t i = 0; i < selection->count; i++)
        missing &= ~(1U << selection->locations[i].type);
    bool is_uniform = selection->locations[0].type == CORE_UNIFORM;
    return !missing || fail(error, "%s: there is no %s core here%s", option,
                            core_type_get_name((enum core_type)__builtin_ctz(missing)),
                            is_uniform ? ": this CPU has cores of one type" : "");
}

/* Marks the CPUs that run the co-runner in any step as used. */
static bool add_corunner_cpus(struct cpu_selection *selection, struct arena *arena,
                              struct error *error)
{
    const struct cpu_options *options = selection->options;
    size_t *selected = nullptr, selected_count = 0;
    for (size_t i = 0; i < selection->count; i++)
        if (selection->is_selected[i])
            ARENA_PUSH(arena, selected, selected_count, i);
    size_t group_size = options->together ? selected_count : 1;
    bool has_corunner = false;
    for (size_t first = 0; first < selected_count; first += group_size) {
        struct measuring_cpus group = {selection->locations, selected + first, group_size};
        if (!corunner_check_group(options, &group, error))
            return false;
        for (size_t i = 0; i < selection->count; i++)
            if (corunner_runs_on(options, &group, i))
                has_corunner = selection->is_used[i] = true;
    }
    if (has_corunner || options->corunner_list_hash == AUTOMATIC)
        return has_corunner || fail(error, "--with: there is no SMT sibling to run it on; choose a "
                                           "core with --with-cpu");
    return fail(error, "--with-cpu: it selects only the measuring core; choose another, or change "
                       "--cpus");
}

/* Copies the CPUs in use from `selection` to `schedule`, and renumbers the indices. */
static void copy_used_cpus(struct schedule *schedule, const struct cpu_selection *selection)
{
    struct arena *arena = &schedule->arena;
    for (size_t i = 0; i < selection->count; i++) {
        if (selection->is_selected[i])
            ARENA_PUSH(arena, schedule->selected_cpus, schedule->selected_count,
                       schedule->cpu_count);
        if (selection->is_used[i])
            ARENA_PUSH(arena, schedule->locations, schedule->cpu_count, selection->locations[i]);
    }
}

/* Returns the number of results for one set of parameters of `kernel`, over all CPU groups. */
static size_t count_results(const struct schedule *schedule, const struct kernel *kernel)
{
    size_t selected_count = schedule->selected_count;
    if (kernel->grouping == GROUPING_PAIRS)
        return MAX(selected_count * (selected_count - 1) / 2, 1);
    if (kernel->grouping == GROUPING_GROWING)
        return selected_count;
    if (kernel->grouping == GROUPING_LOADED)
        return 1;
    const struct cpu_options *options = &schedule->plan->job->cpus;
    return (options->list_text ? selected_count : 1) + options->together;
}

static size_t count_values(const struct schedule *schedule, const struct plan_item *item)
{
    if (!schedule->is_shortened || !item->in_portrait)
        return plan_item_count_values(item);
    return item->skip_when_emulated ? 0 : MIN(plan_item_count_values(item), MAX_EMULATED_VALUES);
}

static void number_results(struct schedule *schedule)
{
    const struct plan *plan = schedule->plan;
    size_t *firsts = arena_alloc(&schedule->arena, (plan->item_count + 1) * sizeof(size_t));
    for (size_t i = 0; i < plan->item_count; i++)
        firsts[i + 1] = firsts[i] + count_results(schedule, plan->items[i].kernel) *
                                        count_values(schedule, &plan->items[i]);
    schedule->first_results = firsts;
    schedule->result_count = firsts[plan->item_count];
}

void schedule_limit_for_emulation(struct schedule *schedule)
{
    schedule->is_shortened = true;
    number_results(schedule);
}

bool schedule_build(struct schedule *schedule, const struct plan *plan,
                    const struct cpu_location *locations, size_t count, unsigned initial_cpu,
                    struct error *error)
{
    *schedule = (struct schedule){.plan = plan};
    struct arena *arena = &schedule->arena;
    const struct cpu_options *options = &plan->job->cpus;
    struct cpu_selection selection = {
        .options = options,
        .locations = locations,
        .count = count,
        .is_selected = arena_alloc(arena, count),
        .is_used = arena_alloc(arena, count),
    };
    if (!check_cpu_list(&selection, "--cpus", &options->list, error) ||
        !check_cpu_list(&selection, "--with-cpu", &options->corunner_list, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool by_default = plan->has_cpu_groups || locations[i].number == initial_cpu;
        selection.is_used[i] = selection.is_selected[i] =
            options->list_text ? cpu_list_contains(&options->list, &locations[i]) : by_default;
    }
    if (plan->corunner && !add_corunner_cpus(&selection, arena, error))
        return false;
    copy_used_cpus(schedule, &selection);
    size_t initial_index = find_cpu(schedule->locations, schedule->cpu_count, initial_cpu);
    schedule->primary_cpu_index = options->list_text ? schedule->selected_cpus[0] : initial_index;
    number_results(schedule);
    return schedule->result_count <= JOB_MAX_RESULTS ||
           fail(error, "a job may have at most %d results, and on %zu cores this one has %zu",
                JOB_MAX_RESULTS, schedule->selected_count, schedule->result_count);
}

void schedule_free(struct schedule *schedule)
{
    arena_free(&schedule->arena);
}

static void add_member(struct step *step, struct arena *arena, size_t cpu_index)
{
    for (size_t i = 0; i < step->member_count; i++)
        if (step->members[i] == cpu_index)
            return;
    ARENA_PUSH(arena, step->members, step->member_count, cpu_index);
}

/* Pairs are numbered in lexicographic order: (0, 1), (0, 2) and so on, then (1, 2). */
static void assign_pair(const struct schedule *schedule, size_t group_index, struct step *step,
                        struct arena *arena)
{
    size_t first = 0;
    for (size_t later = schedule->selected_count - 1; later > 0 && group_index >= later;
         group_index -= later--)
        first++;
    add_member(step, arena, schedule->selected_cpus[first]);
    step->measuring_count = 1;
    step->corunner_item = step->item;
    if (schedule->selected_count < 2)
        step->skip_reason = TWO_CORES_REASON;
    else
        add_member(step, arena, schedule->selected_cpus[first + 1 + group_index]);
}

/* Assigns `count` CPUs: the first thread of every core before the second thread of any. */
static void assign_growing_group(const struct schedule *schedule, size_t count, struct step *step,
                                 struct arena *arena)
{
    for (unsigned thread = 0; step->member_count < count; thread++)
        for (size_t i = 0; i < schedule->selected_count && step->member_count < count; i++)
            if (schedule->locations[schedule->selected_cpus[i]].thread == thread)
                add_member(step, arena, schedule->selected_cpus[i]);
    step->measuring_count = count;
    step->has_cpu_results = false;
    step->has_total = true;
}

static void assign_loaded_group(const struct schedule *schedule, struct step *step,
                                struct arena *arena)
{
    const struct cpu_location *measuring = &schedule->locations[schedule->selected_cpus[0]];
    for (size_t i = 0; i < schedule->selected_count; i++)
        if (i == 0 || !cpu_shares_core(measuring, &schedule->locations[schedule->selected_cpus[i]]))
            add_member(step, arena, schedule->selected_cpus[i]);
    step->measuring_count = 1;
    step->corunner_item = step->item;
    if (step->member_count < 2)
        step->skip_reason = TWO_CORES_REASON;
}

static void assign_default_group(const struct schedule *schedule, size_t group_index,
                                 struct step *step, struct arena *arena)
{
    const struct cpu_options *options = &schedule->plan->job->cpus;
    if (options->together) {
        for (size_t i = 0; i < schedule->selected_count; i++)
            add_member(step, arena, schedule->selected_cpus[i]);
        step->first_result -= group_index * step->value_count;
        step->result_count *= step->member_count + 1;
        step->has_total = true;
    } else if (options->list_text) {
        add_member(step, arena, schedule->selected_cpus[group_index]);
    } else {
        add_member(step, arena, schedule->primary_cpu_index);
    }
    step->measuring_count = step->member_count;
    if (!schedule->plan->corunner)
        return;
    step->corunner_item = plan_create_corunner(schedule->plan, step->item, arena);
    for (size_t i = 0; i < schedule->cpu_count; i++) {
        struct measuring_cpus group = {schedule->locations, step->members, step->measuring_count};
        if (corunner_runs_on(options, &group, i))
            add_member(step, arena, i);
    }
    if (step->member_count == step->measuring_count)
        step->skip_reason = options->corunner_list_hash == AUTOMATIC
                                ? "this core has no SMT sibling for --with"
                                : "--with runs on this core";
}

const struct plan_item *schedule_get_item(const struct schedule *schedule, size_t index)
{
    size_t low = 0, high = schedule->plan->item_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (schedule->first_results[middle] <= index)
            low = middle;
        else
            high = middle;
    }
    return &schedule->plan->items[low];
}

static bool has_large_buffer(const struct plan_item *item)
{
    const struct kernel *kernel = item->kernel;
    int64_t size;
    for (size_t i = 0; i < kernel->buffer_count; i++)
        if (expression_evaluate(kernel->buffers[i].size, item->params, kernel->param_count, &size,
                                &(struct error){}) &&
            size > (int64_t)MAX_EMULATED_BUFFER_BYTES)
            return true;
    return false;
}

/* Returns the step of `item` on CPU group `group_index`. Its result indices start at 0. */
static struct step create_step(const struct schedule *schedule, const struct plan_item *item,
                               size_t group_index, struct arena *arena)
{
    struct step step = {.item = item, .has_cpu_results = true};
    step.result_count = step.value_count = MAX(count_values(schedule, item), 1);
    step.first_result = group_index * step.value_count;
    if (item->kernel->grouping == GROUPING_PAIRS)
        assign_pair(schedule, group_index, &step, arena);
    else if (item->kernel->grouping == GROUPING_GROWING)
        assign_growing_group(schedule, group_index + 1, &step, arena);
    else if (item->kernel->grouping == GROUPING_LOADED)
        assign_loaded_group(schedule, &step, arena);
    else
        assign_default_group(schedule, group_index, &step, arena);
    if (schedule->is_shortened && item->in_portrait && has_large_buffer(item))
        step.skip_reason = SHORT_PLAN_REASON;
    if (step.corunner_item && step.corunner_item->kernel->skip_reason)
        step.skip_reason = step.corunner_item->kernel->skip_reason;
    if (item->kernel->skip_reason)
        step.skip_reason = item->kernel->skip_reason;
    return step;
}

struct step schedule_get_step(const struct schedule *schedule, size_t index, struct arena *arena)
{
    const struct plan_item *item = schedule_get_item(schedule, index);
    size_t first = schedule->first_results[item - schedule->plan->items];
    struct step step =
        create_step(schedule, item, (index - first) / MAX(count_values(schedule, item), 1), arena);
    step.first_result += first;
    return step;
}

static size_t get_group_index(const struct schedule *schedule, const struct step *step)
{
    size_t first = schedule->first_results[step->item - schedule->plan->items];
    return (step->first_result - first) / step->value_count;
}

struct step schedule_get_search_point(const struct schedule *schedule, const struct step *step,
                                      int64_t value, struct arena *arena)
{
    struct plan_item *item = memcpy(arena_alloc(arena, sizeof(*item)), step->item, sizeof(*item));
    size_t size = item->kernel->param_count * sizeof(*item->params);
    struct binding *params = memcpy(arena_alloc(arena, size), item->params, size);
    params[item->search_param_index].value = value;
    struct sampling_config *sampling = arena_alloc(arena, sizeof(*sampling));
    *sampling = search_sampling;
    sampling->has_fast_placements = item->sampling->has_fast_placements;
    /* The steps that a built-in kernel searches for lie exactly where the regimes change. */
    sampling->skips_linearity_check = builtin_has_kernel(item->kernel);
    item->params = params;
    item->search = nullptr;
    item->sampling = sampling;
    return create_step(schedule, item, get_group_index(schedule, step), arena);
}

struct step schedule_get_build_step(const struct schedule *schedule, const struct step *step,
                                    size_t build_index, struct arena *arena)
{
    struct plan_item *item =
        memcpy(arena_alloc(arena, sizeof(*item)), &step->item[build_index], sizeof(*item));
    item->build_count = 1;
    return create_step(schedule, item, get_group_index(schedule, step), arena);
}
