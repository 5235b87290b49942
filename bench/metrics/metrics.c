/* Loads the measurements that a job names, and merges their metrics into one list. */
#include "bench/metrics/metrics.h"

#include "bench/builtin/builtin_files.h"
#include "lib/encode.h"
#include "lib/libc.h"
#include "lib/parse.h"

#define MAX_INCLUDE_DEPTH 8

const struct metric *metrics_find(const struct metrics *metrics, const struct metric *referrer,
                                  const char *name)
{
    for (size_t i = referrer->index; i-- > 0;) {
        const struct metric *metric = metrics->all[i];
        bool is_visible = metric->file == referrer->file ||
                          (!metric->is_helper &&
                           referrer->file->visible_files & BIT(metric->file - metrics->files));
        if (is_visible && strcasecmp(metric->name, name) == 0)
            return metric;
    }
    return nullptr;
}

static const char *load_text(struct job *job, const char *name, struct error *error)
{
    struct nearest nearest = {.name = name};
    if (metrics_is_vendor_metric(name))
        return arena_printf(&job->arena, "events %s", name);
    const char *text = job_load_file(job, name, error);
    if (text || name[strcspn(name, "./")])
        return text;
    for (size_t i = 0; builtin_get_measurement(i); i++)
        nearest_update(&nearest, builtin_get_measurement(i)->name);
    struct error cause = *error;
    return fail_null(error, "no built-in measurement is called '%s', and as a file: %s; %s%s%s",
                     name, cause.message,
                     nearest.best ? "did you mean " : "see `list measurements`", nearest.best ?: "",
                     nearest.best ? "?" : "");
}

static const char *get_file_stem(struct arena *arena, const char *path)
{
    const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(base, '.');
    return arena_copy(arena, base, dot && dot > base ? (size_t)(dot - base) : strlen(base));
}

const struct metric_file *metrics_load_file(struct job *job, const char *name, unsigned depth,
                                            struct error *error)
{
    struct metrics *metrics = job->measure.metrics;
    const struct builtin_file *builtin = builtin_get_measurement(0);
    for (size_t i = 1; builtin && strcasecmp(builtin->name, name) != 0; i++)
        builtin = builtin_get_measurement(i);
    const char *path = builtin ? builtin->name : name;
    struct metric_file *file = metrics->files;
    while (file < metrics->files + metrics->file_count && strcmp(file->path, path) != 0)
        file++;
    if (file == metrics->files + MAX_METRIC_FILES)
        return fail_null(error, "a job may have at most %d measurements", MAX_METRIC_FILES);
    if (file->is_parsed)
        return file;
    if (file->path || depth > MAX_INCLUDE_DEPTH)
        return fail_null(error,
                         "measurement includes form a cycle, or are nested more than %d deep",
                         MAX_INCLUDE_DEPTH);
    const char *text = builtin ? builtin->text : load_text(job, name, error);
    if (!text)
        return nullptr;
    metrics->file_count++;
    metrics->hash = hash_add(metrics->hash, text, strlen(text));
    *file = (struct metric_file){.name = get_file_stem(&job->arena, path),
                                 .path = path,
                                 .description = "",
                                 .include_depth = depth,
                                 .is_builtin = builtin};
    file->is_parsed = metrics_parse_file(job, file, text, error);
    return file->is_parsed ? file : nullptr;
}

/* Returns whether `metric` has no formula, and so is the event or vendor metric of its name. */
static bool is_bare_name(const struct metric *metric)
{
    return metric->alternatives->formula->text == metric->name;
}

/* Results are keyed by name, so two different metrics must not share one. */
static bool add_shown_metric(struct metrics *metrics, struct shown_metric shown,
                             struct error *error)
{
    for (size_t i = 0; i < metrics->shown_count; i++) {
        const struct metric *earlier = metrics->shown[i].metric;
        if (strcasecmp(earlier->name, shown.metric->name) == 0)
            return earlier == shown.metric ||
                   (is_bare_name(earlier) && is_bare_name(shown.metric)) ||
                   fail(error, "both %s and %s have a metric %s: rename one, or use `include`",
                        earlier->file->path, shown.metric->file->path, earlier->name);
    }
    metrics->shown[metrics->shown_count++] = shown;
    return true;
}

bool metrics_add_measurements(struct job *job, const char *list, struct error *error)
{
    if (!job->measure.metrics)
        job->measure.metrics = arena_alloc(&job->arena, sizeof(*job->measure.metrics));
    struct metrics *metrics = job->measure.metrics;
    if (!list[strspn(list, ", ")])
        return fail(error, "the list is empty");
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ",");
        const struct metric_file *file =
            metrics_load_file(job, arena_copy(&job->arena, list, length), 0, error);
        if (!file)
            return false;
        ARENA_PUSH(&job->arena, metrics->requested_names.items, metrics->requested_names.count,
                   file->name);
        metrics->hash = hash_add(metrics->hash, file->name, strlen(file->name));
        metrics->enables_advisor |= file->enables_advisor;
        for (size_t i = 0; i < file->shown_count; i++)
            if (!add_shown_metric(metrics, file->shown[i], error))
                return false;
    }
    return true;
}
