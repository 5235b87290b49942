#include "bench/plan/cache_plan.h"

#include "lib/encode.h"
#include "lib/libc.h"

#define USAGE "`seq 'A B A?'`, `age 'A B C'`, `policy` or `ways`"

const char *experiment_get_name(enum experiment_kind kind)
{
    static const char *const names[EXPERIMENT_COUNT] = {"seq", "age", "policy", "ways"};
    return names[kind];
}

static void add_item(struct plan *plan, struct cache_experiment experiment)
{
    static const struct kernel kernel = {
        .name = "cache", .description = "", .arch = "", .requirements = "", .loop_register = -1};
    struct cache_experiment *copy = arena_alloc(&plan->arena, sizeof(*copy));
    *copy = experiment;
    struct plan_item item = {.kernel = &kernel,
                             .sampling = &default_sampling,
                             .in_portrait = experiment.is_brief,
                             .is_summarized = experiment.is_brief,
                             .cache_experiment = copy};
    ARENA_PUSH(&plan->arena, plan->items, plan->item_count, item);
    plan->value_count++;
}

/* Returns the first option of `job` that an experiment cannot honour, or null. */
static const char *find_unsupported_option(const struct job *job)
{
    const struct measure_options *options = &job->measure;
    const struct {
        const char *name;
        bool is_set;
    } unsupported[] = {
        {"--together", job->cpus.together},
        {"--with", job->cpus.corunner.text},
        {"-e", options->events.count},
        {"--single", options->single},
        {"--cache cold", options->cache == CACHE_COLD},
        {"--memory", options->memory_type != MEMORY_WRITE_BACK},
        {"--unroll", options->unroll != AUTOMATIC},
        {"--loop", options->loop_count != AUTOMATIC},
        {"--samples", options->sample_count != AUTOMATIC},
        {"--raw", options->raw},
        {"-p", job->sweep_count && !job->sweeps[job->sweep_count - 1].is_inherited},
    };
    for (size_t i = 0; i < ARRAY_SIZE(unsupported); i++)
        if (unsupported[i].is_set)
            return unsupported[i].name;
    return nullptr;
}

static bool check_sequence(const struct cache_experiment *experiment, struct error *error)
{
    const struct access_sequence *sequence = &experiment->sequence;
    bool has_measured_access = false;
    for (size_t i = 0; i < sequence->count; i++) {
        has_measured_access |= sequence->accesses[i].kind == ACCESS_MEASURE;
        if (experiment->kind == EXPERIMENT_AGE && sequence->accesses[i].has_set)
            return fail(error, "`cache age` does not support NAME_SET; choose sets with --sets");
    }
    if (experiment->kind == EXPERIMENT_SEQ)
        return has_measured_access ||
               fail(error,
                    "the sequence measures nothing: write ? after an access, as in 'A B A?'");
    return (sequence->block_count > 0 && sequence->block_count <= AGE_MAX_BLOCKS &&
            sequence->count <= SEQUENCE_MAX_ACCESSES / 2) ||
           fail(error, "`cache age` takes 1 to %d blocks, and at most %d accesses", AGE_MAX_BLOCKS,
                SEQUENCE_MAX_ACCESSES / 2);
}

static bool add_sequence_items(struct plan *plan, struct cache_experiment experiment,
                               struct error *error)
{
    const struct job *job = plan->job;
    if (job->request_count == 1)
        return fail(error, "`cache %s` needs an access sequence in quotes, such as 'A B C A?'",
                    experiment_get_name(experiment.kind));
    for (size_t i = 1; i < job->request_count; i++) {
        if (!sequence_parse(&plan->arena, job->requests[i].text, &experiment.sequence, error) ||
            !check_sequence(&experiment, error))
            return job->request_count > 2 ? fail_in(error, "sequence %zu", i) : false;
        add_item(plan, experiment);
    }
    return true;
}

static bool parse_kind(const struct job *job, enum experiment_kind *kind, struct error *error)
{
    if (job->request_count == 0)
        return fail(error, "`cache` needs an experiment: " USAGE);
    for (size_t i = 0; i < job->request_count; i++)
        if (job->requests[i].kind != REQUEST_NAME)
            return fail(error, "`cache` runs no kernel; give it " USAGE);
    for (*kind = 0; *kind < EXPERIMENT_COUNT; ++*kind)
        if (strcasecmp(job->requests[0].text, experiment_get_name(*kind)) == 0)
            return true;
    return fail(error, "there is no cache experiment '%.48s'; expected " USAGE,
                job->requests[0].text);
}

bool cache_plan_add_items(struct plan *plan, struct error *error)
{
    const struct job *job = plan->job;
    struct cache_experiment experiment = {.level = (unsigned)MAX(job->cache.level, 1)};
    const char *option = find_unsupported_option(job);
    if (option)
        return fail(error, "%s does not apply to `cache`", option);
    if (!parse_kind(job, &experiment.kind, error))
        return false;
    if (job->cache.sets && !set_list_parse(&plan->arena, job->cache.sets, &experiment.sets, error))
        return fail_in(error, "--sets");
    for (size_t i = 0; i < job->request_count; i++)
        plan->hash = hash_add(plan->hash, job->requests[i].text, strlen(job->requests[i].text) + 1);
    if (experiment.kind <= EXPERIMENT_AGE)
        return add_sequence_items(plan, experiment, error);
    if (job->request_count > 1)
        return fail(error, "`cache %s` takes no sequence, but '%.48s' follows it",
                    experiment_get_name(experiment.kind), job->requests[1].text);
    add_item(plan, experiment);
    return true;
}

void cache_plan_add_portrait_items(struct plan *plan)
{
    const struct job *job = plan->job;
    if (job->measure.mode != MODE_MEASURE || job->build_count > 0 || find_unsupported_option(job))
        return;
    for (unsigned level = 1; level <= CACHE_MAX_LEVEL; level++)
        add_item(plan, (struct cache_experiment){level < CACHE_MAX_LEVEL ? EXPERIMENT_POLICY
                                                                         : EXPERIMENT_WAYS,
                                                 level, .is_brief = true});
}
