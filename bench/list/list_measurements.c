/* list measurements [PATTERN] [--model CPU] [--show-code] */
#include "bench/builtin/builtin_files.h"
#include "bench/list/catalog_query.h"
#include "bench/metrics/evaluator.h"
#include "lib/libc.h"
#include "lib/text_wrap.h"

#define NAME_WIDTH 26

/* Takes the indent of continuation lines, and then a format and its arguments. */
#define write_wrapped(query, ...) text_wrap_printf((query)->out, TERMINAL_WIDTH, __VA_ARGS__)

static void write_metrics(struct catalog_query *query, const struct metrics *metrics,
                          const struct catalog_set *set)
{
    struct metric_evaluator evaluator = evaluator_create_for_model(&query->arena, metrics, set);
    if (set)
        text_printf(query->out, "  on %s:\n", set->name);
    for (size_t i = 0; i < metrics->shown_count; i++) {
        const struct metric *metric = metrics->shown[i].metric;
        const char *reason = set ? evaluator_bind_metric(&evaluator, metric)->reason : nullptr;
        const char *label = arena_printf(&query->arena, "%s%s%s", metric->name,
                                         metric->unit ? ", " : "", metric->unit ?: "");
        if (!reason || !metric->is_optional)
            write_wrapped(query, 4 + NAME_WIDTH, "    %-*s %s%s", NAME_WIDTH - 1, label,
                          reason ? "left out: " : "", reason ? reason : metric->description);
    }
}

static void write_measurement(struct catalog_query *query, const struct builtin_file *builtin)
{
    if (query->show_code) {
        text_printf(query->out, "%s# %s\n%s", query->match_count++ ? "\n" : "", builtin->name,
                    builtin->text);
        return;
    }
    struct job job;
    struct error error;
    job_init(&job, CONTEXT_LIST);
    if (!metrics_add_measurements(&job, builtin->name, &error))
        die(error.message);
    text_add(query->out, query->match_count++ && *query->pattern ? "\n" : "");
    write_wrapped(query, 10, "%-9s %s", builtin->name, job.measure.metrics->files[0].description);
    for (size_t i = 0; *query->pattern && i < MAX(query->set_count, 1); i++)
        write_metrics(query, job.measure.metrics, query->set_count ? &query->sets[i] : nullptr);
    job_free(&job);
}

static void write_vendor_metrics(struct catalog_query *query, const struct catalog_set *set)
{
    struct catalog_metric metric;
    struct text description = {};
    query->heading = arena_printf(&query->arena, "The vendor's metrics for %s, from %s:", set->name,
                                  catalog_get_source(&set->catalog));
    for (size_t i = 0; catalog_get_metric(set, i, &metric); i++) {
        if (!glob_match(query->glob, metric.name))
            continue;
        list_begin_match(query);
        text_truncate(&description, 0);
        catalog_describe_metric(set, &metric, &description);
        write_wrapped(query, 4, "%s%s%s", metric.name, *metric.unit ? ", " : "", metric.unit);
        if (description.length)
            write_wrapped(query, 4, "    %s", description.data);
        if (query->show_code)
            text_printf(query->out, "    = %s\n", metric.formula);
    }
    text_free(&description);
}

bool list_write_measurements(struct catalog_query *query, struct error *error)
{
    const char *pattern = query->pattern;
    const struct builtin_file *builtin;
    bool is_exact = false; /* a full name matches that measurement only */
    for (size_t i = 0; (builtin = builtin_get_measurement(i)); i++)
        is_exact |= strcasecmp(builtin->name, pattern) == 0;
    for (size_t i = 0; (builtin = builtin_get_measurement(i)); i++) {
        nearest_update(&query->nearest, builtin->name);
        if (glob_match(is_exact ? pattern : query->glob, builtin->name))
            write_measurement(query, builtin);
    }
    for (size_t i = 0; *pattern && !is_exact && i < query->set_count; i++)
        write_vendor_metrics(query, &query->sets[i]);
    if (!*pattern && !query->show_code)
        text_add(query->out,
                 "\nA PATTERN shows what each has on a CPU, and finds the vendor's own metrics.\n");
    const char *nearest = query->nearest.best;
    return query->match_count || fail(error, "no measurement or metric matches '%s'%s%s", pattern,
                                      nearest ? "; the nearest is " : "", nearest ? nearest : "");
}
