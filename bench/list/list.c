#include "bench/list/list.h"

#include "bench/builtin/builtin_files.h"
#include "bench/builtin/builtin_kernels.h"
#include "bench/list/catalog_query.h"
#include "lib/libc.h"

/* Sets the error, for `return reject(error, ...)`. */
#define reject(...) (error_set(__VA_ARGS__), LIST_USAGE_ERROR)

static bool write_kernel(const struct builtin *builtin, struct text *out, struct error *error)
{
    struct arena arena = {};
    struct kernel kernel;
    bool ok = kernel_read(&arena, builtin->code, &kernel, error);
    if (ok)
        text_printf(out, "%-23s %s\n", kernel.name, kernel.description);
    for (size_t i = 0; ok && i < kernel.param_count; i++)
        text_printf(out, "%-23s -p %s=%s\n", "", kernel.params[i].name, kernel.params[i].values);
    arena_free(&arena);
    return ok;
}

/*
 * A `pattern` that is a kernel's full name matches only that kernel. Any other is a substring or a
 * glob.
 */
static bool is_listed(const char *arch, const char *pattern, const char *name)
{
    if (strcasecmp(pattern, PORTRAIT) == 0)
        return builtin_is_in_portrait(name);
    for (size_t i = 0; builtin_kernel(arch, i); i++)
        if (strcasecmp(builtin_kernel(arch, i)->name, pattern) == 0)
            return strcasecmp(name, pattern) == 0;
    for (const char *cursor = name; *cursor; cursor++)
        if (strncasecmp(cursor, pattern, strlen(pattern)) == 0)
            return true;
    return glob_match(pattern, name);
}

static enum list_status list_kernels(struct list_output *list, const char *arch,
                                     const char *pattern, struct error *error)
{
    struct nearest nearest = {.name = pattern};
    const struct builtin *builtin;
    size_t match_count = 0;
    for (size_t i = 0; (builtin = builtin_kernel(arch, i)); i++) {
        nearest_update(&nearest, builtin->name);
        if (!is_listed(arch, pattern, builtin->name))
            continue;
        if (list->get_source)
            text_printf(&list->out, "%s# %s\n%s", match_count ? "\n" : "", builtin->name,
                        list->get_source(arch, i));
        else if (!write_kernel(builtin, &list->out, error))
            return LIST_NO_MATCH;
        match_count++;
    }
    if (match_count)
        return LIST_OK;
    return reject(error, "no built-in kernel matches '%s'%s%s", pattern,
                  nearest.best ? "; the nearest is " : "", nearest.best ? nearest.best : "");
}

static enum list_status list_models(struct list_output *list, struct error *error)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++)
        text_printf(&list->out, "%-24s %5zu events %5u metrics\n", set.name, set.event_count,
                    set.metrics.count);
    return catalog_get_source(&catalog)[0] ? LIST_OK : reject(error, NO_EVENT_DATA);
}

enum list_status list_write(struct list_output *list, const struct job *job, struct error *error)
{
    const char *subject =
        job->request_count > 0 && job->request_count <= 2 ? job->requests[0].text : "";
    const char *pattern = job->request_count > 1 ? job->requests[1].text : "";
    const char *model = job->command.model ? job->command.model : "";
    bool is_events = strcasecmp(subject, "events") == 0;
    if (strcasecmp(subject, "kernels") == 0)
        return list_kernels(list, job_get_arch(job), pattern, error);
    if (strcasecmp(subject, "rules") == 0 && !*pattern) {
        text_add(&list->out, builtin_get_rules());
        return LIST_OK;
    }
    if (!is_events && strcasecmp(subject, "measurements") != 0)
        return reject(error, "list takes 'kernels', 'events' or 'measurements' and at most one "
                             "pattern, or 'rules'");
    if (strcasecmp(model, "list") == 0)
        return list_models(list, error);
    if (!job->command.model && strcmp(job_get_arch(job), arch_name) != 0)
        return reject(error, "--arch %s: name the CPU with --model; `--model list` shows them all",
                      job_get_arch(job));

    struct catalog_query query = {
        .out = &list->out, .pattern = pattern, .show_code = job->command.show_code};
    query.nearest.name = pattern;
    query.glob =
        pattern[strcspn(pattern, "*?")] ? pattern : arena_printf(&query.arena, "*%s*", pattern);
    auto write_matches = is_events ? list_write_events : list_write_measurements;
    enum list_status status = LIST_USAGE_ERROR;
    if (list_select_models(&query, model, &list->warning, error))
        status = write_matches(&query, error) ? LIST_OK : LIST_NO_MATCH;
    arena_free(&query.arena);
    return status;
}
