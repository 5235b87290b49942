/* Parses a measurement file. */
#include "bench/metrics/metrics.h"
#include "lib/libc.h"
#include "pmu/event.h"
#include "pmu/event_list.h"

struct file_parser {
    struct statement_parser statement;
    struct job *job;
    struct arena *arena;
    struct error *error;
    struct metric_file *file;
    struct metric *metric; /* the last one begun, while more formulas for it may follow */
    unsigned metric_line;
};

static const struct metric *find_earlier(const struct file_parser *parser, const char *name)
{
    const struct metrics *metrics = parser->job->measure.metrics;
    return metrics_find(metrics, &(struct metric){.file = parser->file, .index = metrics->count},
                        name);
}

static void add_shown_metric(struct file_parser *parser, const struct metric *metric,
                             const char *measurement)
{
    struct metric_file *file = parser->file;
    for (size_t i = 0; i < file->shown_count; i++)
        if (file->shown[i].metric == metric)
            return;
    ARENA_PUSH(parser->arena, file->shown, file->shown_count,
               (struct shown_metric){metric, measurement});
}

static bool add_alternative(struct file_parser *parser, struct metric_alternative alternative)
{
    struct metric *metric = parser->metric;

    if (metric->alternative_count == MAX_ALTERNATIVES)
        return fail(parser->error, "a metric may have at most %d formulas", MAX_ALTERNATIVES);
    ARENA_PUSH(parser->arena, metric->alternatives, metric->alternative_count, alternative);
    return parser->file->is_builtin ||
           metrics_check_alternative(parser->job, metric, &alternative, parser->error);
}

static bool parse_formula(struct file_parser *parser, struct metric_alternative alternative)
{
    alternative.formula = statement_parse_formula(&parser->statement);
    return alternative.formula && add_alternative(parser, alternative);
}

/* Completes the current metric. Without a formula, it is the event or vendor metric of its name. */
static bool end_metric(struct file_parser *parser)
{
    if (parser->metric && !parser->metric->alternative_count) {
        struct formula *name = arena_alloc(parser->arena, sizeof(*name));
        *name = (struct formula){FORMULA_STRING, .text = parser->metric->name};
        if (!add_alternative(parser, (struct metric_alternative){.formula = name})) {
            parser->statement.line_number = parser->metric_line;
            return false;
        }
    }
    parser->metric = nullptr;
    return true;
}

static bool begin_metric(struct file_parser *parser, struct metric metric)
{
    struct metrics *metrics = parser->job->measure.metrics;
    if (find_earlier(parser, metric.name))
        return fail(parser->error, "%s is defined already", metric.name);
    if (metrics->count == MAX_METRICS)
        return fail(parser->error, "a job may have at most %d metrics", MAX_METRICS);
    metric.file = parser->file;
    metric.index = metrics->count;
    parser->metric = metrics->all[metrics->count++] =
        memcpy(arena_alloc(parser->arena, sizeof(metric)), &metric, sizeof(metric));
    parser->metric_line = parser->statement.line_number;
    if (!metric.is_helper)
        add_shown_metric(parser, parser->metric, parser->file->name);
    return true;
}

static bool parse_parent(struct file_parser *parser, struct metric *metric)
{
    const char *name = statement_parse_name(&parser->statement);
    if (!name)
        return false;
    metric->parent = find_earlier(parser, name);
    if (!metric->parent || !metric->parent->level)
        return fail(parser->error, "there is no share %s before this line", name);
    metric->level = metric->parent->level + 1;
    return true;
}

/* NAME [UNIT | under PARENT] [: ABOUT | = FORMULA] */
static bool parse_metric(struct file_parser *parser, struct metric metric)
{
    struct statement_parser *statement = &parser->statement;
    if (!(metric.name = statement_parse_name(statement)))
        return false;
    if (metric.level && statement_accept(statement, "under") && !parse_parent(parser, &metric))
        return false;
    const char *unit = metric.level ? "%" : statement_parse_word(statement, ":=");
    metric.unit = *unit ? unit : nullptr;
    if (statement_accept(statement, ":") && !(metric.description = statement_parse_text(statement)))
        return false;
    if (!begin_metric(parser, metric))
        return false;
    return !statement_accept(statement, "=") ||
           parse_formula(parser, (struct metric_alternative){});
}

static bool parse_events(struct file_parser *parser)
{
    char **cursor = &parser->statement.cursor;
    for (size_t length; *(*cursor += strspn(*cursor, ", ")); *cursor += length) {
        length = event_list_get_first_length(*cursor);
        const char *spec = arena_copy(parser->arena, *cursor, length);
        if (find_earlier(parser, spec))
            continue;
        if (!begin_metric(parser, (struct metric){.name = spec}) || !end_metric(parser))
            return false;
    }
    return true;
}

/* Returns `name`, relative to the including file's directory if it is a relative path. */
static const char *resolve_include_path(struct file_parser *parser, const char *name)
{
    const char *path = parser->file->path, *slash = strrchr(path, '/');
    if (!slash || name[0] == '/' || !name[strcspn(name, "./")])
        return name;
    return arena_printf(parser->arena, "%.*s/%s", (int)(slash - path), path, name);
}

/* MEASUREMENT [: METRIC...] */
static bool parse_include(struct file_parser *parser)
{
    struct statement_parser *statement = &parser->statement;
    struct metric_file *file = parser->file;
    const char *path = resolve_include_path(parser, statement_parse_word(statement, ":"));
    const struct metric_file *included =
        metrics_load_file(parser->job, path, file->include_depth + 1, parser->error);
    if (!included)
        return false;
    file->visible_files |=
        included->visible_files | BIT(included - parser->job->measure.metrics->files);
    file->enables_advisor |= included->enables_advisor;
    if (!statement_accept(statement, ":"))
        for (size_t i = 0; i < included->shown_count; i++)
            add_shown_metric(parser, included->shown[i].metric, included->shown[i].measurement);
    for (const char *name; *(name = statement_parse_word(statement, ""));) {
        const struct metric *metric = find_earlier(parser, name);
        if (!metric || metric->is_helper)
            return fail(parser->error, "%s has no metric %s", included->name, name);
        add_shown_metric(parser, metric, metric->file->name);
    }
    return true;
}

/* [CPU...] = FORMULA */
static bool parse_alternative(struct file_parser *parser)
{
    struct statement_parser *statement = &parser->statement;
    struct metric_alternative alternative = {};
    if (!parser->metric || !strchr(statement->cursor, '='))
        return fail(parser->error,
                    "'%s' is not about, include, events, metric, share, let, optional or advise, "
                    "nor is this a formula under a metric",
                    statement_parse_word(statement, ""));
    alternative.allows_unknown_events = statement_accept(statement, "newer");
    for (const char *cpu; *(cpu = statement_parse_word(statement, "="));)
        ARENA_PUSH(parser->arena, alternative.cpus.items, alternative.cpus.count, cpu);
    statement_accept(statement, "=");
    return parse_formula(parser, alternative);
}

static bool parse_statement(struct file_parser *parser)
{
    struct statement_parser *statement = &parser->statement;
    bool is_optional = statement_accept(statement, "optional");
    bool is_share = statement_accept(statement, "share");
    struct metric metric = {.level = is_share, .is_optional = is_optional};
    if (is_share || statement_accept(statement, "metric"))
        return end_metric(parser) && parse_metric(parser, metric);
    if (is_optional)
        return fail(parser->error, "'optional' goes before 'metric' or 'share'");
    if (statement_accept(statement, "let"))
        return end_metric(parser) && parse_metric(parser, (struct metric){.is_helper = true});
    if (statement_accept(statement, "events"))
        return end_metric(parser) && parse_events(parser);
    if (statement_accept(statement, "include"))
        return end_metric(parser) && parse_include(parser);
    if (statement_accept(statement, "about"))
        return end_metric(parser) && (parser->file->description = statement_parse_text(statement));
    if (!statement_accept(statement, "advise"))
        return parse_alternative(parser);
    parser->file->enables_advisor = true;
    return end_metric(parser);
}

bool metrics_parse_file(struct job *job, struct metric_file *file, const char *text,
                        struct error *error)
{
    struct file_parser parser = {.job = job, .arena = &job->arena, .error = error, .file = file};
    struct statement_parser *statement = &parser.statement;
    if (!statement_parser_init(statement, &job->arena, file->path, text, strlen(text), error))
        return false;
    while (statement_parser_next(statement))
        if (!parse_statement(&parser) || !statement_expect_end(statement))
            return statement_add_error_location(statement);
    if (!end_metric(&parser))
        return statement_add_error_location(statement);
    return file->shown_count || fail(error, "%s has no metrics and no events", file->path);
}
