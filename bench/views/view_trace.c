/* The table and CSV views of a "trace" record. */
#include "bench/render/csv.h"
#include "bench/views/views.h"
#include "lib/libc.h"

#define COLUMNS 64
#define LABEL_WIDTH 13
#define ROWS 4
/* A trace that fits in this many lines is drawn as one digit for each cycle. */
#define DIGIT_LINES 4

const char csv_trace_heading[] =
    "run,target,cpu,kernel,params,source,emulated,event,axis,at,count,increase";

/* The cumulative `counts` of one event at `count` points in time, in cycles or nanoseconds. */
struct series {
    const char *event;
    double *times, *counts;
    size_t count;
    bool is_by_cycle, is_emulated;
};

static struct series read_series(struct arena *arena, const struct json *trace,
                                 const struct json *counts)
{
    size_t capacity = json_count(counts);
    struct series series = {.event = counts->key,
                            .times = arena_alloc(arena, capacity * sizeof(double)),
                            .counts = arena_alloc(arena, capacity * sizeof(double)),
                            .is_by_cycle = strcmp(json_get_string(trace, "axis"), "cycles") == 0,
                            .is_emulated = json_get_bool(trace, "emulated")};
    const struct json *time = json_first(json_get(trace, "at"));
    for (const struct json *count = json_first(counts); count && time; count = count->next) {
        series.times[series.count] = time->number;
        series.counts[series.count++] = count->number;
        time = time->next;
    }
    return series;
}

/* Returns the count of `series` at `time`, interpolated linearly. */
static double interpolate_count(const struct series *series, double time)
{
    size_t i = 1;
    while (i + 1 < series->count && series->times[i] < time)
        i++;
    double width = series->times[i] - series->times[i - 1];
    double fraction = width > 0 ? (time - series->times[i - 1]) / width : 1;
    return series->counts[i - 1] + fraction * (series->counts[i] - series->counts[i - 1]);
}

static bool can_use_digits(const struct series *series)
{
    bool fits = series->is_by_cycle && series->count <= DIGIT_LINES * COLUMNS + 1;
    for (size_t i = 1; i < series->count; i++) {
        double increase = series->counts[i] - series->counts[i - 1];
        fits &= series->times[i] == (double)i && increase >= 0 && increase <= 9;
    }
    return fits;
}

static void add_digits(struct table *table, const struct series *series, struct text *out)
{
    for (size_t first = 1; first < series->count; first += COLUMNS) {
        text_printf(out, "%*s %3zu  |", LABEL_WIDTH - 5, "cycle", first);
        for (size_t i = first; i < MIN(first + COLUMNS, series->count); i++)
            text_append(out, &".123456789"[(int)(series->counts[i] - series->counts[i - 1] + 0.5)],
                        1);
        text_add(out, "\n");
    }
    table_add_note(table, "A digit is the events of one cycle, and a dot is none");
}

static void describe_length(const struct series *series, char *text, size_t size)
{
    double length = series->times[series->count - 1];
    bool is_long = length >= 1e6;
    if (series->is_by_cycle)
        snprintf(text, size, "%.0f cycles", length);
    else
        snprintf(text, size, "%.1f %s", length / (is_long ? 1e6 : 1e3), is_long ? "ms" : "us");
}

static void add_bars(struct table *table, const struct series *series, struct text *out)
{
    size_t columns = MIN(series->count - 1, COLUMNS);
    double width = series->times[series->count - 1] / (double)columns, rates[COLUMNS], peak = 0;
    for (size_t i = 0; i < columns; i++) {
        double increase = interpolate_count(series, (double)(i + 1) * width) -
                          interpolate_count(series, (double)i * width);
        rates[i] = width > 0 ? increase / width * (series->is_by_cycle ? 1 : 1000) : 0;
        peak = MAX(peak, rates[i]);
    }
    struct cell top = table_format_number(
        table, &(struct quantity){peak, .is_emulated = series->is_emulated}, peak >= 1e3 ? 0 : 2);
    const char *labels[ROWS] = {"0 ", "", series->is_by_cycle ? "per cycle " : "per us ", top.text};
    for (size_t row = ROWS; peak > 0 && row-- > 0;) {
        text_printf(out, "%*.*s |", LABEL_WIDTH, LABEL_WIDTH, labels[row]);
        for (size_t i = 0; i < columns; i++)
            table_add_bar_cell(out, rates[i] / peak * ROWS, row);
        table_end_line(out);
    }
}

static void add_series(struct table *table, const struct json *trace, const struct series *series,
                       struct text *out)
{
    struct quantity total = quantity_read_count(trace, trace, series->event);
    total.value = series->counts[series->count - 1];
    struct cell cell =
        table_format_number(table, &total, total.value > 0 && total.value < 1 ? 4 : 0);
    table_printf(out, 2, "%.200s: %s in all", series->event, cell_trim(&cell));
    if (can_use_digits(series))
        add_digits(table, series, out);
    else
        add_bars(table, series, out);
}

void table_add_trace(struct table *table, const struct json *trace, struct text *out)
{
    struct arena arena = {};
    bool has_title = false;
    JSON_EACH (counts, json_get(trace, "counts")) {
        struct series series = read_series(&arena, trace, counts);
        char length[48], description[128];
        if (series.count < 2)
            continue;
        describe_length(&series, length, sizeof(length));
        snprintf(description, sizeof(description), "%s%s%s from left to right, in %zu steps",
                 series.is_emulated ? "(" : "", length, series.is_emulated ? ")" : "",
                 series.count - 1);
        if (!has_title)
            table_add_title(table, trace, "Trace", description, out);
        has_title = true;
        add_series(table, trace, &series, out);
    }
    JSON_EACH (reason, json_get(trace, "left_out"))
        table_add_note(table, "The trace leaves out %s: %s", reason->key, reason->string ?: "");
    text_add(out, has_title ? "\n" : "");
    arena_free(&arena);
}

void csv_add_trace(const struct json *trace, const char *prefix, struct text *out)
{
    struct arena arena = {};
    struct text start = {};
    JSON_EACH (counts, json_get(trace, "counts")) {
        struct series series = read_series(&arena, trace, counts);
        text_truncate(&start, 0);
        text_add(&start, prefix);
        csv_put_kernel(&start, trace);
        CSV_PUT(&start, trace, "source");
        csv_put_text(&start, series.is_emulated ? "yes" : "no");
        csv_put_text(&start, series.event);
        CSV_PUT(&start, trace, "axis");
        for (size_t i = 0; i < series.count; i++) {
            text_add(out, start.data);
            json_put_real(out, nullptr, series.times[i]);
            json_put_real(out, nullptr, series.counts[i]);
            json_put_real(out, nullptr, series.counts[i] - series.counts[i ? i - 1 : 0]);
            text_add(out, "\n");
        }
    }
    text_free(&start);
    arena_free(&arena);
}
