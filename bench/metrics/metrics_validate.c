/* Validates the names in a formula against the whole catalog, without knowing the CPU. */
#include "bench/metrics/metrics.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "pmu/catalog.h"
#include "pmu/event.h"

static const char *const vendors[] = {
    [CATALOG_INTEL] = "intel", [CATALOG_AMD] = "amd", [CATALOG_ARM] = "arm"};

enum metric_constant metrics_find_constant(const char *name)
{
    static const char *const names[CONSTANT_COUNT] = {
        "hz",         "#SYSTEM_TSC_FREQ", "work",      "#SMT_on",
        "#core_wide", "#slots",           "#has_pmem", "duration_time",
    };
    enum metric_constant constant = 0;
    while (constant < CONSTANT_COUNT && strcasecmp(names[constant], name) != 0)
        constant++;
    return constant;
}

const char *metrics_get_event_spec(struct arena *arena, const char *name)
{
    const char *open = strchr(name, '@'), *close = strrchr(name, '@');
    if (strcasecmp(name, "tsc") == 0 || strcasecmp(name, "msr@tsc@") == 0)
        return "ticks";
    if (open == close)
        return name;
    int length = (int)(close - open - 1);
    if (strncmp(name, "armv", 4) == 0)
        return arena_printf(arena, "cpu/%.*s/%s", length, open + 1, close + 1);
    return arena_printf(arena, "%.*s/%.*s/%s", (int)(open - name), name, length, open + 1,
                        close + 1);
}

bool metrics_is_for_cpu(const struct metric_alternative *alternative, unsigned vendor,
                        const char *model)
{
    for (size_t i = 0; i < alternative->cpus.count; i++) {
        const char *cpu = alternative->cpus.items[i];
        if ((vendor && vendor < ARRAY_SIZE(vendors) && strcasecmp(cpu, vendors[vendor]) == 0) ||
            (model && glob_match(cpu, model)))
            return true;
    }
    return alternative->cpus.count == 0;
}

bool metrics_is_vendor_metric(const char *name)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    struct catalog_metric metric;
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++)
        if (catalog_find_metric(&set, name, &metric))
            return true;
    return false;
}

/*
 * Accepts an unknown `cpu`, which may be newer than the catalog, unless it resembles a known name.
 */
static bool check_cpu_name(const char *cpu, struct error *error)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    struct nearest nearest = {.name = cpu};
    for (size_t i = CATALOG_INTEL; i < ARRAY_SIZE(vendors); i++) {
        if (strcasecmp(cpu, vendors[i]) == 0)
            return true;
        nearest_update(&nearest, vendors[i]);
    }
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++) {
        if (glob_match(cpu, set.name))
            return true;
        nearest_update(&nearest, set.name);
    }
    return !nearest.best || cpu[strcspn(cpu, "*?")] ||
           fail(error,
                "the event table has no CPU '%s'; did you mean %s? For a newer one, write %s*", cpu,
                nearest.best, cpu);
}

static bool is_for_known_cpu(const struct metric_alternative *alternative)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    struct packed_model model;
    for (size_t i = 0; alternative->cpus.count && catalog_get_model(&catalog, i, &model); i++)
        if (catalog_get_set(&catalog, model.set, &set) &&
            metrics_is_for_cpu(alternative, model.vendor, set.name))
            return true;
    return alternative->cpus.count == 0;
}

struct name_checker {
    const struct job *job;
    const struct metric *metric;
    bool requires_known_names;
    struct arena arena;
    struct error *error;
};

/*
 * Replaces the event's error with a suggestion if a metric's name is close to `name`. Returns
 * false.
 */
static bool reject_name(const struct name_checker *checker, const char *name)
{
    const struct metrics *metrics = checker->job->measure.metrics;
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    struct catalog_metric metric;
    struct nearest nearest = {.name = name};
    for (size_t i = 0; i < checker->metric->index; i++)
        if (metrics_find(metrics, checker->metric, metrics->all[i]->name))
            nearest_update(&nearest, metrics->all[i]->name);
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++)
        for (size_t j = 0; catalog_get_metric(&set, j, &metric); j++)
            nearest_update(&nearest, metric.name);
    if (nearest.best && nearest.distance <= 2)
        error_set(checker->error, "no event or earlier metric is called '%s'; did you mean %s?",
                  name, nearest.best);
    return false;
}

static bool check_name(const struct formula *formula, void *context)
{
    struct name_checker *checker = context;
    const char *name = formula->text;
    if (formula->kind == FORMULA_CALL)
        return formula_is_builtin(name) || strcasecmp(name, "has_event") == 0 ||
               strcasecmp(name, "strcmp_cpuid_str") == 0 ||
               fail(checker->error, "there is no function %s", name);
    if (metrics_find_constant(name) != CONSTANT_COUNT ||
        metrics_find(checker->job->measure.metrics, checker->metric, name))
        return true;
    const char *spec = metrics_get_event_spec(&checker->arena, name);
    if (checker->job->is_untrusted && event_is_raw(spec))
        return fail(checker->error,
                    "with Secure Boot on, only the signed plan may give the raw code '%s'", spec);
    if (!checker->requires_known_names || metrics_is_vendor_metric(name))
        return true;
    return event_validate(spec, checker->error) || reject_name(checker, name);
}

bool metrics_check_alternative(const struct job *job, const struct metric *metric,
                               const struct metric_alternative *alternative, struct error *error)
{
    for (size_t i = 0; i < alternative->cpus.count; i++)
        if (!check_cpu_name(alternative->cpus.items[i], error))
            return false;
    struct name_checker checker = {.job = job, .metric = metric, .error = error};
    checker.requires_known_names =
        !alternative->allows_unknown_events && is_for_known_cpu(alternative);
    bool ok = formula_visit_names(alternative->formula, check_name, &checker);
    arena_free(&checker.arena);
    return ok;
}
