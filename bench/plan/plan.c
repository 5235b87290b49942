#include "bench/plan/plan.h"

#include "bench/builtin/builtin_kernels.h"
#include "bench/job/corunner_sweeps.h"
#include "bench/options/job_hash.h"
#include "bench/options/option_parser.h"
#include "bench/plan/cache_plan.h"
#include "bench/plan/plan_builds.h"
#include "bench/plan/plan_corunner.h"
#include "bench/plan/plan_modes.h"
#include "bench/plan/plan_options.h"
#include "bench/stats/adaptive_search.h"
#include "lib/encode.h"
#include "lib/libc.h"

/* The items of each portrait kernel that run under emulation. */
#define MAX_EMULATED_ITEMS 2
/* A job with more kernels than this measures its basic blocks quickly. */
#define MAX_PRECISE_BLOCKS 100

struct builder {
    struct plan *plan;
    uint64_t used_sweeps; /* a bit for each sweep of the job that a kernel has used */
    struct error *error;
    bool in_portrait;
    const char *build_name;         /* of the current request, or null */
    const struct program *programs; /* one for each of the job */
};

static const struct sweep *find_sweep(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->sweep_count; i++)
        if (strcasecmp(job->sweeps[i].name, name) == 0)
            return &job->sweeps[i];
    return nullptr;
}

/* Sets `*sweep` to the values of `param`: those of -p, or else its default. */
static bool find_values(struct builder *builder, const struct param *param, struct sweep *sweep)
{
    const struct job *job = builder->plan->job;
    const struct sweep *requested = find_sweep(job, param->name);
    if (requested)
        builder->used_sweeps |= BIT(requested - job->sweeps);
    const char *values = builder->in_portrait ? builtin_get_portrait_values(param) : param->values;
    return sweep_select(&builder->plan->arena, values, requested, sweep, builder->error) ||
           fail_in(builder->error, "parameter %s", param->name);
}

size_t plan_item_count_values(const struct plan_item *item)
{
    if (item->build_name)
        return item->build_count;
    return item->search ? search_count_points(item->search) : 1;
}

/*
 * Makes `item` search `sweep` for parameter index `param`, and reduces `sweep` to its highest
 * value.
 */
static bool set_search(struct builder *builder, struct plan_item *item, size_t param,
                       struct sweep *sweep)
{
    struct plan *plan = builder->plan;
    if (item->kernel->params[param].is_constant)
        return fail(builder->error,
                    "the source needs parameter %s as a constant, so it cannot be searched; list "
                    "values that it was assembled for",
                    item->kernel->params[param].name);
    if (item->search)
        return fail(builder->error, "only one parameter can be searched; give %s or %s values",
                    item->kernel->params[item->search_param_index].name,
                    item->kernel->params[param].name);
    item->search = memcpy(arena_alloc(&plan->arena, sizeof(*sweep)), sweep, sizeof(*sweep));
    item->search_param_index = param;
    plan->hash = hash_add(hash_add(plan->hash, sweep->values, sizeof(*sweep->values)),
                          &sweep->resolution, sizeof(sweep->resolution));
    sweep->values++;
    sweep->count = 1;
    return true;
}

/* Adds an item for every combination of the parameters' values. The last varies fastest. */
static bool add_items(struct builder *builder, const struct kernel *kernel)
{
    struct plan *plan = builder->plan;
    struct sweep sweeps[KERNEL_MAX_PARAMS];
    struct plan_item item = {.kernel = kernel, .in_portrait = builder->in_portrait};
    item.sampling = item.in_portrait ? &portrait_sampling : &default_sampling;
    if (kernel->basic_block.is_enabled && plan->job->request_count > MAX_PRECISE_BLOCKS)
        item.sampling = &block_batch_sampling;
    if (item.kernel->benchmark_address)
        item.sampling = &benchmark_sampling;
    size_t combination_count = 1;
    for (size_t p = 0; p < kernel->param_count; p++) {
        if (!find_values(builder, &kernel->params[p], &sweeps[p]) ||
            (sweeps[p].resolution && !set_search(builder, &item, p, &sweeps[p])))
            return fail_in(builder->error, "%s", kernel->name);
        combination_count = MIN(combination_count * sweeps[p].count, JOB_MAX_RESULTS + 1);
    }
    if (!plan_options_check_names(plan->job, kernel, builder->error))
        return fail_in(builder->error, "%s", kernel->name);
    size_t option_count = plan_options_count_combinations(plan->job);
    plan->value_count += combination_count * option_count * plan_item_count_values(&item);
    if (plan->value_count > JOB_MAX_RESULTS)
        return fail(builder->error, "a job may have at most %d results; shorten the sweeps",
                    JOB_MAX_RESULTS);
    item.build_name = builder->build_name;
    item.is_summarized = item.in_portrait && option_count == 1 &&
                         plan->job->measure.events.count == 0 && !plan->job->measure.metrics;
    for (size_t i = 0; i < combination_count; i++) {
        struct binding *params = arena_alloc(&plan->arena, kernel->param_count * sizeof(*params));
        for (size_t p = kernel->param_count, rest = i; p-- > 0; rest /= sweeps[p].count) {
            params[p] =
                sweep_get_binding(&sweeps[p], kernel->params[p].name, rest % sweeps[p].count);
            plan->hash = hash_add(plan->hash, &params[p].value, sizeof(params[p].value));
        }
        item.params = params;
        if (!kernel_select_variant(&item.kernel, params, builder->error))
            return fail_in(builder->error, "%s", kernel->name);
        plan->has_figures |= item.kernel->figure_count > 0;
        plan->has_cpu_groups |= item.kernel->grouping != GROUPING_DEFAULT;
        item.skip_when_emulated = item.in_portrait && i >= MAX_EMULATED_ITEMS;
        plan_options_add_items(plan, item);
    }
    return true;
}

/*
 * Returns true if the figures of a built-in `kernel` keep their meaning under the job's options.
 * With other sizes, for example, the first step of memory/latency need not be the L1 cache's.
 */
static bool are_figures_valid(struct plan *plan, const struct kernel *kernel)
{
    for (size_t p = 0; p < kernel->param_count; p++) {
        const struct sweep *requested = find_sweep(plan->job, kernel->params[p].name);
        if (!requested)
            continue;
        struct sweep declared;
        if (!sweep_parse(&plan->arena, kernel->params[p].values, &declared, &(struct error){}))
            return false;
        if (!declared.resolution || !requested->resolution ||
            requested->values[0] != declared.values[0] || requested->values[1] < declared.values[1])
            return false;
    }
    const struct measure_options *options = &plan->job->measure;
    return options->memory_type == MEMORY_WRITE_BACK && options->cache == CACHE_WARM &&
           !options->single;
}

static bool add_kernel(struct builder *builder, const char *code, bool is_builtin)
{
    struct plan *plan = builder->plan;
    struct kernel *kernel = arena_alloc(&plan->arena, sizeof(*kernel));
    plan->hash = kernel_hash_text(plan->hash, code);
    if (!kernel_read(&plan->arena, code, kernel, builder->error) ||
        !kernel_bind_program(kernel, builder->programs, plan->job->programs.count, builder->error))
        return false;
    if (builder->build_name)
        plan->hash = hash_add(plan->hash, builder->build_name, strlen(builder->build_name));
    /* A figure is computed from all results of its kernel, which would mix builds or options. */
    if (builder->build_name || plan_options_count_combinations(plan->job) > 1 ||
        (is_builtin && !are_figures_valid(plan, kernel)))
        kernel->figure_count = kernel->confirmation_count = 0;
    return add_items(builder, kernel);
}

static bool add_builtins(struct builder *builder, const char *pattern)
{
    struct plan *plan = builder->plan;
    struct builtin_list builtins;
    bool ok = builtin_find_kernels(&plan->arena, job_get_arch(plan->job), pattern, &builtins,
                                   builder->error);
    builder->in_portrait = strcasecmp(pattern, PORTRAIT) == 0;
    for (size_t i = 0; ok && i < builtins.count; i++)
        ok = add_kernel(builder, builtins.items[i]->code, true);
    if (builder->in_portrait)
        cache_plan_add_portrait_items(plan);
    builder->in_portrait = false;
    return ok;
}

static bool add_request(struct builder *builder, const struct request *request)
{
    const char *untrusted_option = builder->plan->job->untrusted_option;
    builder->build_name = request->build_name;
    if (request->kind == REQUEST_CODE && untrusted_option)
        return fail(builder->error,
                    "--%s: with Secure Boot on, only the signed plan may give this option to its "
                    "own code",
                    untrusted_option);
    if (request->kind == REQUEST_CODE)
        return add_kernel(builder, request->text, false);
    if (add_builtins(builder, request->text))
        return true;
    if (request->source)
        error_prefix(builder->error, "%s:%u", request->source, request->line);
    return false;
}

/*
 * Adds the --with kernel like any other, with the sweeps that it sees, and then takes its items out
 * of the plan.
 */
static bool add_corunner(struct builder *builder)
{
    struct plan *plan = builder->plan;
    const struct job *job = plan->job;
    if (plan->has_cpu_groups)
        return fail(builder->error, "cannot be combined with a kernel that declares bc_team");
    size_t item_count = plan->item_count, value_count = plan->value_count;
    uint64_t measured_sweeps = builder->used_sweeps;
    struct job corunner_job = *job;
    corunner_job.sweeps = job_get_corunner_sweeps(job, &plan->arena);
    memset(corunner_job.option_sweeps, 0, sizeof(corunner_job.option_sweeps));
    plan->job = &corunner_job;
    bool ok = add_request(builder, &job->cpus.corunner);
    plan->job = job;
    if (!ok)
        return false;
    plan->corunner = &plan->items[item_count];
    if (plan->has_cpu_groups ||
        !kernel_shares_source(plan->items[plan->item_count - 1].kernel, plan->corunner->kernel))
        return fail(builder->error, "expected exactly one kernel, without bc_team");
    struct corunner_items corunner = {plan->corunner, plan->item_count - item_count,
                                      corunner_job.sweeps, builder->used_sweeps & ~measured_sweeps};
    plan->item_count = item_count;
    plan->value_count = value_count;
    return plan_sweep_corunner(plan, &corunner, builder->error);
}

const struct plan_item *plan_create_corunner(const struct plan *plan, const struct plan_item *item,
                                             struct arena *arena)
{
    const struct kernel *kernel = plan->corunner->kernel;
    struct binding *params = arena_alloc(arena, kernel->param_count * sizeof(*params));
    for (size_t p = 0; p < kernel->param_count; p++) {
        params[p] = (item->corunner ?: plan->corunner)->params[p];
        if (plan->corunner->search && p == plan->corunner->search_param_index)
            params[p].value = plan->corunner->search->values[0];
        for (size_t i = 0; i < item->kernel->param_count; i++)
            if (strcasecmp(item->params[i].name, params[p].name) == 0 &&
                find_sweep(plan->job, params[p].name) &&
                !job_has_corunner_sweep(plan->job, params[p].name))
                params[p] =
                    (struct binding){params[p].name, item->params[i].value, item->params[i].word};
    }
    struct plan_item *copy = arena_alloc(arena, sizeof(*copy));
    *copy = (struct plan_item){.kernel = kernel, .params = params, .sampling = &default_sampling};
    /* add_corunner() found a variant for every value that -p gives. */
    kernel_select_variant(&copy->kernel, params, &(struct error){});
    return copy;
}

static bool read_programs(struct builder *builder)
{
    struct arena *arena = &builder->plan->arena;
    const struct string_list *texts = &builder->plan->job->programs;
    struct program *programs = arena_alloc(arena, texts->count * sizeof(*programs));
    builder->programs = programs;
    for (size_t i = 0; i < texts->count; i++)
        if (!program_read(arena, texts->items[i], &programs[i], builder->error))
            return false;
    return true;
}

static bool check_settings(const struct job *job, struct error *error)
{
    bool repeats = (job->measure.unroll != AUTOMATIC && job->measure.unroll > 1) ||
                   (job->measure.loop_count != AUTOMATIC && job->measure.loop_count > 1);
    if (repeats && (job->measure.single || job->measure.cache == CACHE_COLD))
        return fail(error, "%s measures one execution, so --unroll and --loop cannot repeat it",
                    job->measure.single ? "--single" : "--cache cold");
    if (!option_check_mode(job, error))
        return false;
    if (job->cpus.together && !job->cpus.list_text)
        return fail(error, "--together needs --cpus to select the cores, such as --cpus all");
    if (job->cpus.corunner_list_hash != AUTOMATIC && !job->cpus.corunner.text)
        return fail(error, "--with-cpu needs --with to name a kernel");
    return cpu_settings_check_arch(&job->machine.settings, job_get_arch(job), error);
}

bool plan_build(struct plan *plan, const struct job *job, struct error *error)
{
    static const char *const portrait[] = {PORTRAIT, nullptr};
    *plan = (struct plan){.job = job, .hash = job_hash_settings(job)};
    struct builder builder = {.plan = plan, .error = error};
    const struct mode_info *mode = mode_get_info(job->measure.mode);
    const char *const *defaults = mode->default_kernels ? mode->default_kernels : portrait;
    if (!check_settings(job, error) || !read_programs(&builder))
        return false;
    if (job_is_empty(job))
        return true;
    if (mode->add_items)
        return mode->add_items(plan, error);
    for (size_t i = 0; job->request_count == 0 && defaults[i]; i++)
        if (!add_builtins(&builder, defaults[i]))
            return false;
    for (size_t i = 0; i < job->request_count; i++)
        if (!add_request(&builder, &job->requests[i]))
            return false;
    if (!plan_group_builds(plan, error))
        return false;
    if (job->cpus.corunner.text && !add_corunner(&builder))
        return fail_in(error, "--with");
    for (size_t i = 0; i < job->sweep_count; i++)
        if (!(builder.used_sweeps & BIT(i)) && !job->sweeps[i].is_inherited)
            return fail(error, "-p: no kernel of this job has a parameter '%s'",
                        job->sweeps[i].name);
    return !mode->check_plan || mode->check_plan(plan, error);
}

void plan_free(struct plan *plan)
{
    arena_free(&plan->arena);
}
