/* The table's view of a result's metrics and of its advice, as lines below its row. */
#include "bench/record/schema.h"
#include "bench/views/views.h"
#include "lib/libc.h"
#include "lib/shell.h"
#include "lib/unicode.h"

#define VALUE_END 37
#define DESCRIPTION_COLUMN 40

static bool has_value(const struct json *metric)
{
    return !quantity_read(nullptr, metric).reason;
}

static void pad_to(struct text *line, size_t column, size_t next_width)
{
    size_t used = utf8_columns(text_string(line)) + next_width;
    text_repeat(line, ' ', used < column ? column - used : 1);
}

/* Cache misses and page walks per copy are often small fractions, which need more decimals. */
struct cell table_format_metric(struct table *table, const struct json *record,
                                const struct json *metric)
{
    struct quantity value = quantity_read(record, metric);
    double magnitude = __builtin_fabs(value.value);
    bool is_small = magnitude < 0.1 && magnitude >= 0.00005 &&
                    strcmp(json_get_string(metric, "unit"), "%") != 0;
    return table_format_number(table, &value, table_choose_precision(magnitude, is_small));
}

static void add_metric(struct table *table, const struct json *result, const struct json *metric,
                       struct text *out)
{
    struct text line = {};
    struct cell cell = table_format_metric(table, result, metric);
    int64_t level = MAX(1, MIN(json_get_integer(metric, "topdown"), MAX_TOPDOWN_LEVEL));
    text_repeat(&line, ' ', 2 + 2 * (size_t)level);
    text_add_printable(&line, metric->key);
    pad_to(&line, VALUE_END, strlen(cell.text));
    text_add(&line, cell.text);
    text_add_printable(&line, json_get_string(metric, "unit"));
    const char *flag = json_get_string(metric, "flag");
    if (*flag || *json_get_string(metric, "about")) {
        pad_to(&line, DESCRIPTION_COLUMN, 0);
        text_add(&line, *flag ? "!! " : "");
        text_add_printable(&line, *flag ? flag : json_get_string(metric, "about"));
    }
    while (line.data[line.length - 1] == ' ' && line.length > 1)
        text_truncate(&line, line.length - 1);
    table_wrap(out, line.data, DESCRIPTION_COLUMN);
    if (*flag)
        table_add_note(table,
                       "!! marks an impossible percentage: the counts are inconsistent, or the "
                       "formula does not suit this kernel");
    text_free(&line);
}

/* Notes the reasons of the missing `metrics`, and names them in `out` if `is_listed`. */
static void add_missing_metrics(struct table *table, const struct json *metrics, bool is_listed,
                                struct text *out)
{
    struct arena arena = {};
    struct string_list missing = {};
    JSON_EACH (metric, metrics)
        if (!table_check_value(table, metric) && is_listed)
            ARENA_PUSH(&arena, missing.items, missing.count, metric->key);
    struct text names = {};
    table_append_names(&names, &missing);
    if (names.length)
        table_printf(out, 4, "  left out: %s", names.data);
    text_free(&names);
    arena_free(&arena);
}

void table_add_metrics(struct table *table, const struct json *result, struct text *out)
{
    const struct json *metrics = json_get(result, "metrics");
    if (!metrics || json_get_bool(json_get(result, "with"), "pair"))
        return;
    const char *measurement = nullptr;
    JSON_EACH (metric, metrics) {
        if (!has_value(metric) || table->is_in_sweep)
            continue;
        if (!measurement || strcmp(measurement, json_get_string(metric, "measurement")) != 0)
            table_printf(out, 4, "  %s", measurement = json_get_string(metric, "measurement"));
        add_metric(table, result, metric, out);
    }
    add_missing_metrics(table, metrics, measurement, out);
    if (measurement)
        text_truncate(&table->heading, 0);
}

static void add_figures(struct table *table, const struct json *advice, struct text *out)
{
    struct text line = {};
    JSON_EACH (figure, json_get(advice, "figures")) {
        struct cell cell = table_format_metric(table, advice, figure);
        const char *unit = json_get_string(figure, "unit");
        if (has_value(figure))
            text_printf(&line, "%s%s %s%s%s", line.length ? ", " : "",
                        json_get_string(figure, "name"), cell_trim(&cell),
                        *unit && *unit != '%' ? " " : "", unit);
    }
    if (line.length)
        table_printf(out, 6, "    figures: %s", line.data);
    text_free(&line);
}

/* Appends the "try" and "run" lines of `advice` to `lines`, without wrapping or escaping them. */
static void list_suggestions(const struct json *advice, struct arena *arena,
                             struct string_list *lines)
{
    JSON_EACH (step, json_get(advice, "try"))
        if (step->type == JSON_STRING)
            ARENA_PUSH(arena, lines->items, lines->count,
                       arena_printf(arena, "try: %s", step->string));
    struct text runs = {}, line = {};
    JSON_EACH (name, json_get(advice, "run"))
        if (name->type == JSON_STRING)
            text_printf(&runs, "%s%s", runs.length ? "," : "", name->string);
    text_add(&line, "run: -m ");
    shell_add_word(&line, text_string(&runs));
    if (runs.length)
        ARENA_PUSH(arena, lines->items, lines->count, arena_copy(arena, line.data, line.length));
    text_free(&runs);
    text_free(&line);
}

/* Returns the first line of `advice`. It does not repeat a reason that a note of `table` gives. */
static const char *format_verdict(const struct table *table, const struct json *advice,
                                  struct arena *arena)
{
    const char *verdict = json_get_string(advice, "verdict");
    const char *reason = json_get_string(advice, "reason"), *cause = strstr(reason, ": ");
    if (*verdict)
        return arena_printf(arena, "verdict: %s%s%s", verdict,
                            json_get_bool(advice, "noisy") ? " (from noisy counts)" : "",
                            json_get_bool(advice, "emulated") ? " (from the emulator's counts)"
                                                              : "");
    if (cause && table_find_missing(table, cause + 2))
        return arena_printf(arena, "no verdict: %.*s has no value", (int)(cause - reason), reason);
    return arena_printf(arena, "no verdict: %s", reason);
}

/* Returns true if `advice` has only a reason and suggestions, and the last such advice had them. */
static bool is_repeated(struct table *table, const struct json *advice)
{
    if (!json_get(advice, "reason") || json_first(json_get(advice, "figures")))
        return false;
    struct text key = {};
    text_add(&key, table->is_in_sweep ? "in a note: " : "in place: ");
    text_add(&key, json_get_string(advice, "reason"));
    JSON_EACH (list, advice)
        JSON_EACH (item, list->type == JSON_ARRAY ? list : nullptr)
            text_add(&key, item->string ?: "");
    bool is_same = strcmp(key.data, text_string(&table->last_advice)) == 0;
    text_free(&table->last_advice);
    table->last_advice = key;
    return is_same && !table->is_verbose;
}

/* In a sweep, advice with no verdict and no figures becomes notes, which keeps the rows together.
 */
void table_add_advice(struct table *table, const struct json *advice, struct text *out)
{
    bool is_note = table->is_in_sweep && json_get(advice, "reason") &&
                   !json_first(json_get(advice, "figures"));
    if (is_repeated(table, advice)) {
        text_add(out, is_note ? "" : "  no verdict, as above\n");
        return;
    }
    struct arena arena = {};
    struct string_list suggestions = {};
    list_suggestions(advice, &arena, &suggestions);
    if (is_note) {
        table_add_note(table, "%s", format_verdict(table, advice, &arena));
        for (size_t i = 0; i < suggestions.count; i++)
            table_add_note(table, "%s", suggestions.items[i]);
    } else {
        table_printf(out, 6, "  %s", format_verdict(table, advice, &arena));
        add_figures(table, advice, out);
        for (size_t i = 0; i < suggestions.count; i++)
            table_printf(out, 6, "    %s", suggestions.items[i]);
        text_truncate(&table->heading, 0);
    }
    JSON_EACH (rule, json_get(advice, "undecided"))
        if (rule->type == JSON_STRING)
            table_add_note(table, "a rule could not be applied: %s", rule->string);
    arena_free(&arena);
}
