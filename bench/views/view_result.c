/* The table's view of a result: a row if its events fit the width, and otherwise a list. */
#include "bench/views/views.h"
#include "lib/libc.h"

#define NAME_WIDTH 30
/* The fraction of a count above which its uncertainty is shown. */
#define MIN_CYCLES_UNCERTAINTY 0.01
#define MIN_EVENT_UNCERTAINTY 0.05
#define VALUE_WIDTH 11
#define CPU_WIDTH 6
#define LIST_NAME_WIDTH 56
#define LIST_VALUE_WIDTH 22
#define MAX_TEXT_LINES 8

void table_append_corunner(struct text *name, const struct json *result)
{
    const struct json *with = json_get(result, "with");
    if (json_get_bool(result, "total")) {
        text_add(name, " on ");
        table_append_cpus(name, json_first(json_get(result, "cpus")), nullptr);
    }
    if (!with)
        return;
    bool is_same_kernel = json_get_bool(with, "pair") || json_get_bool(with, "loaded");
    text_add(name, is_same_kernel ? " with " : ", with ");
    if (!is_same_kernel) {
        table_append_name(name, with);
        text_add(name, " on ");
    }
    table_append_cpus(name, json_first(json_get(with, "cpus")), nullptr);
}

struct cell table_format_cpu(struct table *table, const struct json *result)
{
    struct cell cell = {"total"};
    const char *type = json_get_string(json_get(result, "site"), "type");
    const char *letter = strcmp(type, "performance") == 0 ? " P" : "";
    if (strcmp(type, "efficiency") == 0)
        letter = " E";
    if (*letter)
        table_add_note(table, "P is a performance core, and E an efficiency core");
    if (!json_get_bool(result, "total"))
        snprintf(cell.text, sizeof(cell.text), "%ld%s", json_get_integer(result, "cpu"), letter);
    return cell;
}

/* Appends `name` on its own line, for a result that has no row and so no CPU column. */
static void add_title(struct table *table, const struct json *result, const char *name,
                      struct text *out)
{
    if (table->shows_cpu)
        table_printf(out, 4, "%s%s: %s", json_get_bool(result, "total") ? "" : "cpu ",
                     table_format_cpu(table, result).text, name);
    else
        table_wrap(out, name, 4);
}

/*
 * Appends `text` to `line`, a heading or a row, right-aligned in a column that fits the event name
 * of `count`. Returns false if `line` and the kernel's name then reach TABLE_WIDTH.
 */
static bool add_count_cell(struct text *line, const struct json *count, const char *text)
{
    size_t width = MAX(strlen(count->key) + 2, VALUE_WIDTH);
    table_pad_field(line, MAX(width, strlen(text) + 1), strlen(text));
    text_add(line, text);
    return NAME_WIDTH + line->length < TABLE_WIDTH;
}

/*
 * Appends every column after the kernel's name to `heading` and `row`. Returns false if they are
 * too wide or a count has a unit. The caller then lists the counts, one on each line.
 */
static bool format_row(struct table *table, const struct json *result, struct text *heading,
                       struct text *row)
{
    if (table->shows_cpu) {
        text_printf(heading, "%*s", CPU_WIDTH, "cpu");
        text_printf(row, "%*s", CPU_WIDTH, table_format_cpu(table, result).text);
    }
    JSON_EACH (count, json_get(result, "counts")) {
        if (!table_check_value(table, count))
            continue;
        struct text label = {};
        text_add_printable(&label, count->key);
        text_add(&label, " ");
        bool fits =
            add_count_cell(heading, count, label.data) && !json_get(count, "unit") &&
            add_count_cell(row, count, table_format_value(table, result, count, "value").text);
        text_free(&label);
        if (!fits)
            return false;
    }
    return true;
}

static void add_list_entry(struct table *table, const struct json *result, const struct json *count,
                           struct text *out)
{
    struct text label = {};
    text_add(&label, "  ");
    text_add_printable(&label, count->key);
    if (*json_get_string(count, "unit")) {
        text_add(&label, ", ");
        text_add_printable(&label, json_get_string(count, "unit"));
    }
    table_start_line(out, label.data, LIST_NAME_WIDTH);
    struct cell cell = table_format_value(table, result, count, "value");
    table_pad_field(out, LIST_VALUE_WIDTH, strlen(cell.text));
    text_add(out, cell.text);
    table_end_line(out);
    text_free(&label);
}

static void add_counts(struct table *table, const struct json *result, const char *name,
                       struct text *out)
{
    struct text heading = {}, row = {};
    if (!format_row(table, result, &heading, &row)) {
        text_add(out, "\n");
        add_title(table, result, name, out);
        JSON_EACH (count, json_get(result, "counts"))
            if (table_check_value(table, count))
                add_list_entry(table, result, count, out);
        text_truncate(&table->heading, 0);
    } else {
        if (table_set_heading(table, text_string(&heading))) {
            text_printf(out, "\n%-*s%s", NAME_WIDTH, "kernel", text_string(&heading));
            table_end_line(out);
        }
        table_start_line(out, name, NAME_WIDTH);
        text_add(out, text_string(&row));
        table_end_line(out);
    }
    text_free(&row);
    text_free(&heading);
}

static void add_count_details(struct table *table, const struct json *result,
                              const struct json *count, struct text *out)
{
    const struct json *expect = json_get(count, "expect");
    bool is_cycles = strcmp(count->key, "cycles") == 0 && json_get(count, "value");
    if (expect)
        table_printf(out, 4, "  %s: %s should be from %.2f to %.2f",
                     json_get_string(expect, "verdict"), count->key, json_get_real(expect, "low"),
                     json_get_real(expect, "high"));
    if (is_cycles && json_get(count, "per_work") && !table->is_in_sweep) {
        struct cell cell = table_format_value(table, result, count, "per_work");
        table_printf(out, 4, "  %s cycles per %s", cell_trim(&cell),
                     json_get_string(result, "work_unit"));
    }
    double threshold = is_cycles ? MIN_CYCLES_UNCERTAINTY : MIN_EVENT_UNCERTAINTY;
    if (!json_get_bool(count, "noisy") && strcmp(count->key, "ticks") != 0 &&
        !(is_cycles && table->is_in_sweep) &&
        json_get_real(count, "uncertainty") >
            MAX(threshold * json_get_real(count, "value"), 0.005)) {
        struct cell cell = table_format_value(table, result, count, "uncertainty");
        table_printf(out, 4, "  uncertainty: %s %s either way", cell_trim(&cell), count->key);
    }
    if (is_cycles && json_get_bool(result, "survey")) {
        struct cell min = table_format_value(table, result, count, "min");
        struct cell max = table_format_value(table, result, count, "max");
        table_printf(out, 4, "  spread: %s to %s cycles over %ld samples", cell_trim(&min),
                     cell_trim(&max), json_get_integer(result, "samples"));
    }
}

struct cell table_format_rate(struct table *table, const struct json *result,
                              const struct json *rate, const char **prefix)
{
    static const char *const prefixes[] = {"", "k ", "M ", "G "};
    struct quantity quantity = quantity_read(result, rate);
    size_t index = 0;
    bool is_scaled = strcmp(json_get_string(rate, "unit"), "GB/s") == 0;
    for (; !is_scaled && quantity.value >= 1000 && index + 1 < ARRAY_SIZE(prefixes); index++)
        quantity.value /= 1000;
    *prefix = prefixes[index];
    return table_format_number(table, &quantity,
                               table_choose_precision(quantity.value, quantity.value < 1));
}

/* A few instructions are judged by their cycles, so only routines and work show their time. */
bool table_shows_time(const struct json *result)
{
    return json_get(json_get(result, "time"), "value") &&
           (json_get(result, "rate") || json_get(result, "build"));
}

static void add_time(struct table *table, const struct json *result, struct text *out)
{
    const struct json *time = json_get(result, "time"), *rate = json_get(result, "rate");
    if (!table_shows_time(result))
        return;
    struct cell time_cell = table_format_value(table, result, time, "value");
    if (!json_get(rate, "value")) {
        table_printf(out, 4, "  %s ns", cell_trim(&time_cell));
        return;
    }
    const char *prefix;
    struct cell rate_cell = table_format_rate(table, result, rate, &prefix);
    table_printf(out, 4, "  %s ns, %s %s%s", cell_trim(&time_cell), cell_trim(&rate_cell), prefix,
                 json_get_string(rate, "unit"));
}

static void add_corunner_rate(struct table *table, const struct json *result, struct text *out)
{
    const struct json *rate = json_get(result, "with_rate");
    if (json_get_real(rate, "value") > 0 && !table->is_in_sweep) {
        const char *prefix;
        struct cell cell = table_format_rate(table, result, rate, &prefix);
        table_printf(out, 4, "  co-runners: %s %s%s, uncertainty %.1f%%", cell_trim(&cell), prefix,
                     json_get_string(rate, "unit"),
                     100 * json_get_real(rate, "uncertainty") / json_get_real(rate, "value"));
    } else if (json_get(rate, "reason")) {
        table_printf(out, 4, "  co-runners: no rate: %s", json_get_string(rate, "reason"));
    }
}

static void add_remote_buffers(const struct json *result, struct text *out)
{
    const struct json *core_node = json_get(json_get(result, "site"), "node");
    JSON_EACH (buffer, json_get(result, "buffers"))
        if (core_node && json_get(buffer, "node") &&
            json_get_real(buffer, "node") != core_node->number)
            table_printf(out, 4, "  remote: buffer %s is on node %ld, and the core on node %.0f",
                         buffer->key, json_get_integer(buffer, "node"), core_node->number);
}

static void add_hosted_details(const struct json *result, struct text *out)
{
    const struct json *calls = json_get(result, "system_calls");
    bool reaches_linux = strcmp(json_get_string(calls, "served_by"), "linux") == 0;
    double call_count = json_get_real(calls, "value");
    if (calls)
        table_printf(out, 4, "  system calls: %.*f in each execution (%s), served by %s",
                     call_count < 0.1 ? 4 : 2, call_count, json_get_string(calls, "names"),
                     reaches_linux ? "Linux" : "barecount");
    if (json_get(result, "kept_bytes"))
        table_printf(out, 4, "  the body keeps %.0f bytes of heap in each execution",
                     json_get_real(result, "kept_bytes"));
}

/* Appends the last lines that the program of a hosted kernel wrote. */
static void add_program_text(const struct json *result, struct text *out)
{
    const char *text = json_get_string(result, "text"), *start = text + strlen(text);
    for (size_t count = 0; start > text && count < MAX_TEXT_LINES; count++)
        for (start--; start > text && start[-1] != '\n';)
            start--;
    if (start > text || json_get_bool(result, "text_truncated"))
        table_printf(out, 4, "  | ...");
    while (*start) {
        size_t length = strcspn(start, "\n");
        table_printf(out, 4, "  | %.*s", (int)length, start);
        start += length + (start[length] != '\0');
    }
}

/* A block that needed only pointers and pages gets no line of its own. */
static void add_basic_block(struct table *table, const struct json *result, struct text *out)
{
    const struct json *block = json_get(result, "basic_block");
    const char *values = json_get_string(block, "values");
    struct text line = {};
    JSON_EACH (change, json_get(block, "changes"))
        if (change->type == JSON_STRING && line.length < 1000)
            text_printf(&line, "; %s", change->string);
    if (*values && strcmp(values, "pointers") != 0)
        text_printf(&line, "; %s", values);
    if (json_get_bool(block, "rewound"))
        text_add(&line, "; registers rewound");
    if (line.length > 0)
        table_printf(out, 4, "  block:%s", line.data + 1);
    if (block)
        table_add_note(table, "basic blocks start with pointers in registers and memory, on pages "
                              "mapped on demand, and with denormals flushed to zero");
    text_free(&line);
}

static void add_outputs(struct table *table, const struct json *result, struct text *out)
{
    if (json_get(result, "label"))
        table_printf(out, 4, "  label: %s", json_get_string(result, "label"));
    JSON_EACH (output, json_get(result, "outputs")) {
        struct cell cell = table_format_value(table, result, output, "value");
        table_printf(out, 4, "  %s: %s %s", output->key, cell_trim(&cell),
                     json_get_string(output, "unit"));
    }
}

void table_add_details(struct table *table, const struct json *result, struct text *out)
{
    add_remote_buffers(result, out);
    add_basic_block(table, result, out);
    add_hosted_details(result, out);
    if (!table->is_in_sweep)
        add_time(table, result, out);
    add_corunner_rate(table, result, out);
    JSON_EACH (count, json_get(result, "counts"))
        add_count_details(table, result, count, out);
    if (json_get(result, "setup"))
        table_printf(out, 4, "  the body uses up its set-up: %s for each execution",
                     json_get_string(result, "setup"));
    if (!table->is_in_sweep)
        add_outputs(table, result, out);
    const struct json *disturbances = json_get(result, "quiet");
    if (json_get_bool(result, "survey") && *json_get_string(disturbances, "smi"))
        table_printf(out, 4, "  smis: unknown on this target");

    struct text causes = {};
    JSON_EACH (kind, disturbances)
        if (kind->number > 0 && strcmp(kind->key, "dropped") != 0 && causes.length < 1000)
            text_printf(&causes, "%s%s %.0f", causes.length ? ", " : "", kind->key, kind->number);
    /* Under an operating system, a few samples are always dropped for contention. */
    if (json_get_integer(disturbances, "dropped") > json_get_integer(disturbances, "contention"))
        table_printf(out, 4, "  %ld disturbed samples dropped: %s",
                     json_get_integer(disturbances, "dropped"), text_string(&causes));
    text_free(&causes);
}

static void add_build_note(struct table *table, const struct json *result)
{
    const struct json *build = json_get(result, "build");
    if (!build)
        return;
    const char *variant = json_get_string(result, "variant");
    const char *cflags = json_get_string(build, "cflags");
    struct text note = {};
    text_printf(&note, "%s%sbuilt by %s%s%s", variant, *variant ? ": " : "",
                json_get_string(build, "compiler"), *cflags ? " with " : "", cflags);
    const char *separator = "; linked with ";
    JSON_EACH (library, json_get(build, "libraries")) {
        const char *path = json_get_string(library, "path"), *slash = strrchr(path, '/');
        text_printf(&note, "%s%s", separator, slash ? slash + 1 : path);
        separator = ", ";
    }
    table_add_note(table, "%s", note.data);
    text_free(&note);
}

void table_add_outcome(struct table *table, const struct json *result, struct text *out)
{
    add_program_text(result, out);
    add_build_note(table, result);
    enum status status = status_read(result);
    /* In a sweep, a status that is no failure is a footnote. */
    if (table->is_in_sweep ? status_is_failure(status) : status != STATUS_OK)
        table_printf(out, 4, "  %s: %s", json_get_string(result, "status"),
                     json_get_string(result, "message"));
}

void table_add_result(struct table *table, const struct json *result, struct text *out)
{
    struct text name = {};
    table_append_name(&name, result);
    table_append_corunner(&name, result);
    if (json_get_integer(result, "passes") > 0) {
        add_counts(table, result, text_string(&name), out);
        table_add_details(table, result, out);
    } else {
        text_add(out, table->heading.length ? "" : "\n");
        add_title(table, result, text_string(&name), out);
    }
    table_add_outcome(table, result, out);
    text_free(&name);
}
