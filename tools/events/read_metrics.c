/*
 * Reads the vendors' metrics. Linux's formulas are kept, and Intel's are converted to perf's
 * syntax.
 */
#include <ctype.h>

#include "tools/events/events.h"

/* Intel's files inline every metric that a formula uses. Longer formulas are dropped. */
#define MAX_FORMULA_LENGTH 4000

/* Returns the parenthesis that closes the one at `open`, or the end of the string. */
static const char *find_closing(const char *open)
{
    int depth = 0;
    for (; *open; open++) {
        depth += (*open == '(') - (*open == ')');
        if (depth == 0)
            break;
    }
    return open;
}

/* Returns the position after `token` if that comes next, ignoring spaces, and otherwise null. */
static const char *skip_token(const char *cursor, const char *token)
{
    cursor += strspn(cursor, " ");
    return strncmp(cursor, token, strlen(token)) == 0 ? cursor + strlen(token) : nullptr;
}

/*
 * Linux's copy of Haswell's Memory_Bound lacks a pair of Intel's parentheses. It has ((A) / (B) if
 * #SMT_on else C), where C is the divisor for a core with one thread, and so yields a cycle count
 * instead of a fraction.
 */
static const char *repair_divisor(struct arena *arena, const char *formula)
{
    for (const char *open = formula; (open = strchr(open, '(')); open++) {
        const char *dividend = skip_token(open + 1, "(");
        if (!dividend || !*find_closing(open))
            continue;
        const char *slash = skip_token(find_closing(dividend - 1) + 1, "/");
        const char *divisor = slash ? skip_token(slash, "(") : nullptr;
        if (divisor && skip_token(find_closing(divisor - 1) + 1, "if #SMT_on else"))
            return arena_printf(arena, "%.*s (%.*s)%s", (int)(slash - formula), formula,
                                (int)(find_closing(open) - slash), slash, find_closing(open));
    }
    return formula;
}

static void add_metric(struct source *source, struct source_set *set, struct source_metric metric)
{
    struct arena *arena = &source->arena;
    for (size_t i = 0; i < set->metric_count; i++)
        if (strcasecmp(set->metrics[i].name, metric.name) == 0)
            return;
    const char *text = metric.description, *end = strstr(text, ". "); /* of the first sentence */
    metric.description = arena_copy(arena, text, end ? (size_t)(end - text) : strlen(text));
    metric.name = arena_printf(arena, "%s", metric.name);
    metric.scale = arena_printf(arena, "%s", metric.scale);
    metric.formula = arena_printf(arena, "%s", metric.formula);
    if (strcmp(metric.name, "tma_memory_bound") == 0)
        metric.formula = repair_divisor(arena, metric.formula);
    ARENA_PUSH(arena, set->metrics, set->metric_count, metric);
}

void source_add_linux_metric(struct source *source, struct source_set *set,
                             const struct entry *entry)
{
    struct source_metric metric = {.name = entry_get_field(entry, "MetricName"),
                                   .description = entry_get_field(entry, "BriefDescription"),
                                   .formula = entry_get_field(entry, "MetricExpr"),
                                   .scale = entry_get_field(entry, "ScaleUnit")};
    if (metric.name[0] && metric.formula[0])
        add_metric(source, set, metric);
}

static const char *const perf_names[][2] = {
    {"PERF_METRICS.RETIRING", "topdown\\-retiring"},
    {"PERF_METRICS.BAD_SPECULATION", "topdown\\-bad\\-spec"},
    {"PERF_METRICS.FRONTEND_BOUND", "topdown\\-fe\\-bound"},
    {"PERF_METRICS.BACKEND_BOUND", "topdown\\-be\\-bound"},
    {"PERF_METRICS.HEAVY_OPERATIONS", "topdown\\-heavy\\-ops"},
    {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown\\-br\\-mispredict"},
    {"PERF_METRICS.FETCH_LATENCY", "topdown\\-fetch\\-lat"},
    {"PERF_METRICS.MEMORY_BOUND", "topdown\\-mem\\-bound"},
    {"TOPDOWN.SLOTS:perf_metrics", "TOPDOWN.SLOTS"},
    {"HYPERTHREADING_ON", "#SMT_on"},
    {"THREADS_PER_CORE", "(1 + #SMT_on)"},
    {"DURATIONTIMEINSECONDS", "duration_time"},
    {"DURATIONTIMEINMILLISECONDS", "(1000 * duration_time)"},
    /* It means hertz in some formulas and ticks in others, so it maps to an undefined name. */
    {"SYSTEM_TSC_FREQ", "#ambiguous_tsc_freq"},
};

static void add_name(struct text *out, const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(perf_names); i++) {
        if (strcmp(name, perf_names[i][0]) == 0) {
            text_add(out, perf_names[i][1]);
            return;
        }
    }
    for (; *name; name++)
        text_printf(out, isalnum((unsigned char)*name) || strchr("_.:", *name) ? "%c" : "\\%c",
                    *name);
}

static const char *resolve_alias(json_object *metric, const char *token)
{
    static const char *const lists[] = {"Events", "Constants"};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        json_object *list = json_object_object_get(metric, lists[i]);
        for (size_t j = 0; j < get_array_length(list); j++) {
            struct entry item = {.object = json_object_array_get_idx(list, j)};
            if (strcmp(entry_get_field(&item, "Alias"), token) == 0)
                return entry_get_field(&item, "Name");
        }
    }
    return token;
}

static void translate_formula(const struct entry *entry, struct text *out)
{
    for (const char *cursor = entry_get_field(entry, "Formula"); *cursor;) {
        char token[64];
        int length = 0;
        while (isalnum((unsigned char)cursor[length]) || cursor[length] == '_' ||
               cursor[length] == '.')
            length++;
        snprintf(token, sizeof(token), "%.*s", length, cursor);
        if (length)
            add_name(out, resolve_alias(entry->object, token));
        else if (*cursor != ' ' || cursor[1] != '=') /* Intel writes "> =" */
            text_append(out, cursor, 1);
        cursor += MAX(length, 1);
    }
}

/* Follows Linux's conventions: top-down names start with tma_, and percentages are fractions. */
static void read_perfmon_metric(struct source *source, struct source_set *set,
                                const struct entry *entry)
{
    const char *unit = entry_get_field(entry, "UnitOfMeasure");
    bool is_percentage = strcmp(unit, "percent") == 0;
    char *name = arena_printf(&source->arena, "%s%s",
                              strcmp(entry_get_field(entry, "Category"), "TMA") == 0 ? "tma_" : "",
                              entry_get_field(entry, "MetricName"));
    convert_to_lower(name);
    struct text formula = {};
    text_add(&formula, is_percentage ? "(" : "");
    translate_formula(entry, &formula);
    text_add(&formula, is_percentage ? ") / 100" : "");
    if (formula.length <= MAX_FORMULA_LENGTH)
        add_metric(source, set,
                   (struct source_metric){
                       name, entry_get_field(entry, "BriefDescription"), text_string(&formula),
                       is_percentage ? "100%" : arena_printf(&source->arena, "1%s", unit)});
    text_free(&formula);
}

void source_read_perfmon_metrics(struct source *source, struct source_set *set, const char *path)
{
    json_object *root = source_read_json(path);
    json_object *list = json_object_object_get(root, "Metrics");
    if (!json_object_is_type(list, json_type_array))
        exit_with_error("%s: the Metrics array is missing", path);
    set->has_perfmon_metrics = true;
    for (size_t i = 0; i < json_object_array_length(list); i++)
        read_perfmon_metric(source, set,
                            &(struct entry){path, json_object_array_get_idx(list, i), nullptr});
    json_object_put(root);
}
