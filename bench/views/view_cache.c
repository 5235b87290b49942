/* The table and CSV views of a "cache" record. */
#include "bench/render/csv.h"
#include "bench/views/views.h"
#include "lib/libc.h"

#define LABEL_WIDTH 14
#define MAX_GRAPH_COLUMNS 65

const char csv_cache_heading[] =
    "run,target,cpu,experiment,level,status,sequence,sets,item,name,at,value,source,message";

static bool is_estimate(const struct json *record)
{
    return count_source_read(record) == SOURCE_ESTIMATE;
}

/* Returns the flag that goes before a result, and adds its note to `table`. */
static const char *get_flag(struct table *table, bool is_estimated)
{
    table_format_number(table, &(struct quantity){.is_estimate = is_estimated}, 0);
    return is_estimated ? "~" : "";
}

void table_append_word(struct table *table, const struct quantity *quantity, const char *word,
                       struct text *out)
{
    text_add(out, get_flag(table, quantity->is_estimate));
    text_add_printable(out, word);
}

/* Appends a labelled line whose text is `value`, and empties `value`. */
static void add_line(const char *label, struct text *value, struct text *out)
{
    table_printf(out, LABEL_WIDTH, "  %-*s%s", LABEL_WIDTH - 2, label, text_string(value));
    text_free(value);
}

static void add_title(struct table *table, const struct json *record, struct text *out)
{
    struct text line = {};
    text_printf(&line, "%s %s", json_get_string(record, "name"),
                json_get_string(record, "experiment"));
    if (table->shows_cpu)
        text_printf(&line, " on cpu %ld", json_get_integer(record, "cpu"));
    if (json_get(record, "ways"))
        text_printf(&line, ": %s%ld ways, eviction sets by %s",
                    get_flag(table, is_estimate(record)), json_get_integer(record, "ways"),
                    json_get_string(record, "eviction_sets"));
    if (json_get(record, "sets"))
        text_printf(&line, ", sets %s of %ld", json_get_string(record, "sets"),
                    json_get_integer(record, "set_count"));
    if (json_get(record, "event"))
        text_printf(&line, ", counted by %s", json_get_string(record, "event"));
    text_add(out, "\n");
    table_wrap(out, line.data, 4);
    text_free(&line);
}

static void add_count_row(struct table *table, const struct json *record, const struct json *count,
                          const char *label, struct text *out)
{
    struct cell cells[2];
    for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
        struct quantity value = {.value = json_get_real(count, i ? "misses" : "hits"),
                                 .is_estimate = is_estimate(record),
                                 .is_noisy = json_get_bool(count, "noisy")};
        cells[i] = table_format_number(table, &value, value.is_noisy ? 2 : 0);
    }
    table_printf(out, 4, "  %-20s%11s%11s", label, cells[0].text, cells[1].text);
}

static void add_accesses(struct table *table, const struct json *record, struct text *out)
{
    table_printf(out, 4, "  %s", json_get_string(record, "sequence"));
    text_printf(out, "  %-20s%10s %10s\n", "access", "hits", "misses");
    JSON_EACH (access, json_get(record, "accesses")) {
        char label[64];
        snprintf(label, sizeof(label), "%4ld  %s?", json_get_integer(access, "position"),
                 json_get_string(access, "block"));
        add_count_row(table, record, access, label, out);
    }
    add_count_row(table, record, record, "total", out);
}

/* `result` is `record`, or one of its groups of leader sets. */
static void add_verdict(struct table *table, const struct json *record, const struct json *result,
                        struct text *out)
{
    struct text line = {};
    const char *verdict = json_get_string(result, "verdict");
    if (!json_get(result, "fresh"))
        text_add(&line, strcmp(verdict, "duel") == 0 ? "adaptive" : verdict);
    else if (json_get(result, "policy"))
        text_printf(&line, "%s%s, which predicts", get_flag(table, is_estimate(record)),
                    json_get_string(result, "policy"));
    else
        text_printf(&line, "%snone of these. The closest, %s, predicts",
                    get_flag(table, is_estimate(record)), json_get_string(result, "closest"));
    if (json_get(result, "fresh"))
        text_printf(&line, " %ld of %ld fresh sequences", json_get_integer(result, "predicted"),
                    json_get_integer(result, "fresh"));
    if (json_get(result, "note"))
        text_printf(&line, "; %s", json_get_string(result, "note"));
    add_line("Policy", &line, out);
    JSON_EACH (name, json_get(result, "equivalent"))
        text_printf(&line, "%s%s", line.length ? ", " : "",
                    name->type == JSON_STRING ? name->string : "");
    if (line.length > 0)
        add_line("Equivalent", &line, out);
    JSON_EACH (candidate, json_get(result, "candidates"))
        text_printf(&line, "%s%s %.1f%%", line.length ? ", " : "",
                    json_get_string(candidate, "policy"),
                    100 * json_get_real(candidate, "agreement"));
    if (line.length > 0)
        add_line("Agreement", &line, out);
}

static void add_duel(struct table *table, const struct json *record, struct text *out)
{
    const struct json *duel = json_get(record, "duel");
    struct text line = {};
    if (json_get(duel, "reason"))
        text_printf(&line, "not tested: %s", json_get_string(duel, "reason"));
    else if (json_first(json_get(duel, "leaders")))
        text_printf(&line, "%ld of %ld tested sets follow two groups of leaders",
                    json_get_integer(duel, "followers"), json_get_integer(duel, "tested"));
    else
        text_printf(&line, "none among %ld tested sets", json_get_integer(duel, "tested"));
    add_line("Duelling", &line, out);
    JSON_EACH (leaders, json_get(duel, "leaders")) {
        text_printf(&line, "sets %s", json_get_string(leaders, "sets"));
        add_line("Leaders", &line, out);
        add_verdict(table, record, leaders, out);
    }
}

static char get_rate_symbol(double rate)
{
    if (rate >= 0.85)
        return '#';
    return rate > 0.15 ? (char)('0' + (int)(10 * rate + 0.5)) : '.';
}

static void add_age_graph(const struct json *graph, struct text *out)
{
    const struct json *blocks = json_get(graph, "blocks");
    size_t column_count =
        MIN(json_count(json_get(json_first(blocks), "hit_rates")), MAX_GRAPH_COLUMNS);
    struct text line = {};
    text_add(out, "\n");
    table_printf(out, 4, "  Ages after %s", json_get_string(graph, "sequence"));
    for (size_t column = 0; column < column_count; column += 4)
        text_printf(&line, "%-4zu", column);
    text_printf(out, "  %-*s%s", LABEL_WIDTH - 2, "fresh", text_string(&line));
    table_end_line(out);
    text_free(&line);
    JSON_EACH (block, blocks) {
        JSON_EACH (rate, json_get(block, "hit_rates"))
            text_repeat(&line, get_rate_symbol(rate->number), line.length < column_count);
        add_line(json_get_string(block, "block"), &line, out);
    }
    table_wrap(out, "  After so many fresh blocks, # still hits, . misses, and 5 hits in 5 of 10.",
               2);
}

void table_add_cache(struct table *table, const struct json *record, struct text *out)
{
    enum status status = status_read(record);
    if (json_get_bool(record, "summarised") && !status_is_failure(status))
        return;
    text_truncate(&table->heading, 0);
    add_title(table, record, out);
    if (json_get(record, "accesses"))
        add_accesses(table, record, out);
    if (json_get(record, "verdict"))
        add_verdict(table, record, record, out);
    if (json_get(record, "duel"))
        add_duel(table, record, out);
    if (json_get_integer(record, "trials") > 0)
        table_printf(out, LABEL_WIDTH, "  %-*s%ld, of which %ld were disturbed and repeated",
                     LABEL_WIDTH - 2, "Trials", json_get_integer(record, "trials"),
                     json_get_integer(record, "disturbed"));
    if (json_get(record, "age_graph"))
        add_age_graph(json_get(record, "age_graph"), out);
    if (status != STATUS_OK)
        table_printf(out, 4, "  %s: %s", status_get_name(status),
                     json_get_string(record, "message"));
}

/* The cells that the rows of one part of a record share. */
struct row_context {
    const struct json *record;
    const char *prefix;
    const struct json *sequence_holder, *sets_holder;
};

/* `at` and `value` may be null. */
static void write_row(const struct row_context *context, const char *item, const char *name,
                      const struct json *at, const struct json *value, struct text *out)
{
    text_add(out, context->prefix);
    CSV_PUT(out, context->record, "experiment");
    json_put_integer(out, nullptr, json_get_integer(context->record, "level"));
    CSV_PUT(out, context->record, "status");
    CSV_PUT(out, context->sequence_holder, "sequence");
    CSV_PUT(out, context->sets_holder, "sets");
    csv_put_text(out, item);
    csv_put_text(out, name);
    for (int i = 0; i < 2; i++) {
        const struct json *number = i ? value : at;
        if (number)
            json_put_real(out, nullptr, number->number);
        else
            text_add(out, ",");
    }
    CSV_PUT(out, context->record, "source", "message");
    text_add(out, "\n");
}

/* Writes a row for each of the numeric members `keys` that `object` has. */
static void write_number_rows(const struct row_context *context, const struct json *object,
                              const char *name, struct text *out)
{
    static const char *const keys[] = {"hits",      "misses", "fresh",    "predicted",
                                       "agreement", "tested", "followers"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (json_get(object, keys[i]))
            write_row(context, keys[i], name, json_get(object, "position"),
                      json_get(object, keys[i]), out);
}

static void write_result_rows(const struct row_context *context, const struct json *result,
                              struct text *out)
{
    static const char *const keys[] = {"verdict", "policy", "closest"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (json_get(result, keys[i]))
            write_row(context, keys[i], json_get_string(result, keys[i]), nullptr, nullptr, out);
    JSON_EACH (name, json_get(result, "equivalent"))
        if (name->type == JSON_STRING)
            write_row(context, "equivalent", name->string, nullptr, nullptr, out);
    write_number_rows(context, result, "", out);
    JSON_EACH (candidate, json_get(result, "candidates"))
        write_number_rows(context, candidate, json_get_string(candidate, "policy"), out);
}

void csv_add_cache(const struct json *record, const char *prefix, struct text *out)
{
    const struct json *duel = json_get(record, "duel"), *graph = json_get(record, "age_graph");
    struct row_context context = {record, prefix, record, record};
    if (json_get_bool(record, "summarised"))
        return;
    write_row(&context, "ways", "", nullptr, json_get(record, "ways"), out);
    write_result_rows(&context, record, out);
    JSON_EACH (access, json_get(record, "accesses"))
        write_number_rows(&context, access, json_get_string(access, "block"), out);
    write_number_rows(&context, duel, "", out);
    JSON_EACH (leaders, json_get(duel, "leaders"))
        write_result_rows(&(struct row_context){record, prefix, record, leaders}, leaders, out);
    context.sequence_holder = graph;
    JSON_EACH (block, json_get(graph, "blocks")) {
        struct json age = {.type = JSON_NUMBER};
        JSON_EACH (rate, json_get(block, "hit_rates")) {
            write_row(&context, "hit_rate", json_get_string(block, "block"), &age, rate, out);
            age.number++;
        }
    }
}
