/* Prints results as `NAME: 2.00`. A value that is not a stable PMU count is followed by labels. */
#include "host/nanobench/nanobench.h"

#include "host/os/log.h"
#include "host/os/scoped.h"
#include "lib/libc.h"

/* A record holds six decimals of the value for one copy. */
#define RECORD_RESOLUTION 1e6

static double get_scale(const struct nanobench *bench)
{
    return bench->prints_totals ? (double)bench->unroll * (double)MAX(bench->loop_count, 1) : 1;
}

/* Appends `value` to `out`, and returns false if it rounds to zero. */
static bool add_number(const struct nanobench *bench, double value, struct text *out)
{
    char digits[64];
    snprintf(digits, sizeof(digits), "%.*f", bench->prints_totals ? 0 : 2,
             value * get_scale(bench));
    bool is_zero = !digits[strspn(digits, "-0.")];
    text_add(out, digits + (is_zero && *digits == '-'));
    return !is_zero;
}

static bool is_estimated(const struct json *count)
{
    return strcmp(json_get_string(count, "source"), "estimate") == 0;
}

/* Returns the count for `line`. With no PMU, a config's cycle event gets the estimated cycles. */
static const struct json *get_count(const struct nanobench_line *line, const struct json *result)
{
    const struct json *counts = json_get(result, "counts"), *cycles = json_get(counts, "cycles");
    const struct json *count = json_get(counts, line->event);
    return line->is_cycles && !json_get(count, "value") && is_estimated(cycles) ? cycles : count;
}

static void add_labels(const struct nanobench *bench, const struct nanobench_line *line,
                       const struct json *result, struct text *out)
{
    const struct json *count = get_count(line, result);
    bool is_estimate = is_estimated(count) && strcmp(line->event, "ticks") != 0;
    const char *labels[] = {
        json_get_bool(result, "emulated") ? "emulated" : nullptr,
        is_estimate ? "estimated" : nullptr,
        json_get_bool(count, "noisy") ? "noisy" : nullptr,
        get_scale(bench) > RECORD_RESOLUTION ? "rounded" : nullptr,
        json_get(count, "unit") ? json_get_string(count, "unit") : nullptr,
    };
    size_t label_count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
        if (!labels[i])
            continue;
        text_add(out, label_count++ ? ", " : " (");
        text_add_printable(out, labels[i]);
    }
    text_add(out, label_count ? ")" : "");
}

static void print_samples(const struct nanobench *bench, const char *name, const struct json *count)
{
    SCOPED_TEXT samples = {};
    JSON_EACH (sample, json_get(count, "samples")) {
        text_add(&samples, " ");
        add_number(bench, sample->number, &samples);
    }
    if (samples.length)
        log_message("samples of %s:%s", name, samples.data);
}

static void print_line(const struct nanobench *bench, const struct nanobench_line *line,
                       const struct json *result, const char **last_reason)
{
    const struct json *count = get_count(line, result);
    SCOPED_TEXT out = {};
    bool has_occurred = true;
    text_add_printable(&out, line->name);
    text_add(&out, ": ");
    if (json_get(count, "value")) {
        has_occurred = add_number(bench, json_get_real(count, "value"), &out);
        for (size_t i = 0; bench->range && i < 2; i++) {
            text_add(&out, i ? ";" : " [");
            add_number(bench, json_get_real(count, i ? "max" : "min"), &out);
            text_add(&out, i ? "]" : "");
        }
        add_labels(bench, line, result, &out);
        print_samples(bench, line->name, count);
    } else {
        text_add(&out, "nan (not counted)");
        if (strcmp(*last_reason, json_get_string(count, "reason")) != 0)
            log_message("%s: %s", line->name, *last_reason = json_get_string(count, "reason"));
    }
    if (has_occurred || !bench->hides_zeros)
        puts(out.data);
}

void nanobench_detect_vendor(struct nanobench *bench, const struct json *machine)
{
    const char *vendor = json_get_string(json_get(machine, "cpu"), "vendor");
    bench->is_amd = strstr(vendor, "AMD") || strstr(vendor, "Hygon");
}

static bool is_printed(const struct nanobench *bench, const struct nanobench_line *line)
{
    return line->vendors != (bench->is_amd ? ON_NON_AMD : ON_AMD);
}

void nanobench_write_lines(const struct nanobench *bench, struct text *out)
{
    json_open_array(out, "lines");
    for (size_t i = 0; i < bench->line_count; i++) {
        if (!is_printed(bench, &bench->lines[i]))
            continue;
        json_open(out, nullptr);
        json_put_string(out, "name", bench->lines[i].name);
        json_put_string(out, "event", bench->lines[i].event);
        json_close(out);
    }
    json_close_array(out);
}

static void print_result(struct nanobench *bench, const struct json *result)
{
    enum status status = status_read(result);
    const char *last_reason = "";
    bench->has_failed = status != STATUS_OK && status != STATUS_NOISY;
    for (size_t i = 0; i < bench->line_count && !bench->has_failed; i++)
        if (is_printed(bench, &bench->lines[i]))
            print_line(bench, &bench->lines[i], result, &last_reason);
    if (status != STATUS_OK)
        log_message("%s: %s", status_get_name(status), json_get_string(result, "message"));
}

bool nanobench_print_record(void *context, struct record *record, struct error *error)
{
    struct nanobench *bench = context;
    const struct json *json = record_get_json(record);
    if (!json)
        return fail(error, "the target sent a malformed record");
    if (record->type == RECORD_MACHINE)
        nanobench_detect_vendor(bench, json);
    else if (record->type == RECORD_RESULT)
        print_result(bench, json);
    return true;
}
