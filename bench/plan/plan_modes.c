#include "bench/plan/plan_modes.h"

#include "bench/plan/cache_plan.h"
#include "bench/plan/plan_options.h"
#include "bench/record/schema.h"
#include "lib/encode.h"
#include "lib/libc.h"

static const char *const scan_default_kernels[] = {
    "throughput/nop",     "throughput/load", "throughput/store", "latency/div", "latency/mulsd",
    "latency/store-load", "branch/call",     "branch/random",    "scan",        nullptr};

static bool check_scan_plan(const struct plan *plan, struct error *error)
{
    if (plan->job->is_mode_untrusted)
        return fail(error, "with Secure Boot on, only the signed plan may scan raw codes");
    if (plan->has_cpu_groups || plan->corunner || plan->job->cpus.together)
        return fail(error, "scan runs on one core at a time: it takes no --together, no --with "
                           "and no kernel with bc_team");
    for (const struct plan_item *item = plan->items; item < plan->items + plan->item_count; item++)
        if (item->search)
            return fail(error, "scan cannot search a sweep: give %s values with -p %s=...",
                        item->kernel->name, item->params[item->search_param_index].name);
    return plan->item_count <= SCAN_MAX_KERNELS ||
           fail(error, "scan takes at most %d kernels and values of their parameters, not %zu",
                SCAN_MAX_KERNELS, plan->item_count);
}

static bool check_instructions_job(const struct job *job, struct error *error)
{
    const struct {
        const char *name;
        bool is_set;
    } unsupported[] = {
        {"--together", job->cpus.together},
        {"--with", job->cpus.corunner.text},
        {"--single", job->measure.single},
        {"--cache cold", job->measure.cache == CACHE_COLD},
        {"--raw", job->measure.raw},
        {"-m", job->measure.metrics},
        {"--baseline", job->measure.baseline != BASELINE_COPIES},
        {"a sweep of --unroll or --align-offset", plan_options_count_combinations(job) > 1},
        {"-p", job->sweep_count && !job->sweeps[job->sweep_count - 1].is_inherited},
    };
    for (size_t i = 0; i < ARRAY_SIZE(unsupported); i++)
        if (unsupported[i].is_set)
            return fail(error, "%s does not apply to `instructions`", unsupported[i].name);
    if (job->untrusted_option)
        return fail(error, "--%s: with Secure Boot on, only the signed plan may give this option",
                    job->untrusted_option);
    bool has_forms = job->request_count > 0;
    for (size_t i = 0; i < job->request_count; i++)
        has_forms &= job->requests[i].kind == REQUEST_CODE;
    return has_forms || fail(error, "this image has no instruction forms; build one with "
                                    "`barecount image instructions`");
}

/* Adds an item for each instruction form of the job. */
static bool add_form_items(struct plan *plan, struct error *error)
{
    static const struct kernel kernel = {.name = "instruction",
                                         .description = "",
                                         .arch = "x86_64",
                                         .requirements = "",
                                         .loop_register = -1};
    const struct job *job = plan->job;
    if (!check_instructions_job(job, error))
        return false;
    plan->items = arena_alloc(&plan->arena, job->request_count * sizeof(*plan->items));
    for (size_t i = 0; i < job->request_count; i++) {
        const char *text = job->requests[i].text;
        plan->hash = hash_add(plan->hash, text, strlen(text));
        if (i > 0)
            plan->items[plan->item_count++] =
                (struct plan_item){.kernel = &kernel,
                                   .sampling = &default_sampling,
                                   .form = text,
                                   .form_common = job->requests[0].text};
    }
    plan->value_count = plan->item_count;
    return true;
}

const struct mode_info *mode_get_info(enum mode mode)
{
    static const struct mode_info modes[MODE_COUNT] = {
        [MODE_PROFILE] = {.needs_debug_info = true},
        [MODE_SCAN] = {.default_kernels = scan_default_kernels,
                       .check_plan = check_scan_plan,
                       .programs_raw_codes = true},
        [MODE_INSTRUCTIONS] = {.add_items = add_form_items, .has_instruction_forms = true},
        [MODE_CACHE] = {.add_items = cache_plan_add_items},
    };
    return &modes[mode];
}
