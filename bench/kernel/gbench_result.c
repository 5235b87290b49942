#include "bench/kernel/gbench_result.h"

#include "lib/libc.h"

#define MAX_EXACT_WORK 0x1p53

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

/* The program could have overwritten any part of `report`. */
static void sanitize_report(struct gbench_report *report)
{
    TERMINATE(report->complexity);
    TERMINATE(report->time_unit);
    TERMINATE(report->family);
    TERMINATE(report->label);
    report->counter_count = MIN(report->counter_count, GBENCH_MAX_COUNTERS);
    report->context_count = MIN(report->context_count, GBENCH_MAX_CONTEXT_ENTRIES);
    for (size_t i = 0; i < report->counter_count; i++)
        TERMINATE(report->counters[i].name);
    for (size_t i = 0; i < report->context_count; i++) {
        TERMINATE(report->context[i].key);
        TERMINATE(report->context[i].value);
    }
}

/* Makes the rate `name` the work of `result`, if each iteration has a whole number of `unit`. */
static void take_work(struct gbench_result *result, const char *name, const char *unit)
{
    struct gbench_report *report = &result->report;
    for (size_t i = 0; i < report->counter_count && result->work == 0; i++) {
        struct gbench_counter *counter = &report->counters[i];
        if (strcmp(counter->name, name) != 0 || !counter->is_rate || counter->is_inverted ||
            !(counter->value >= 1 && counter->value < MAX_EXACT_WORK) ||
            counter->value != (double)(uint64_t)counter->value)
            continue;
        result->work = (uint64_t)counter->value;
        result->work_unit = unit;
        report->counter_count--;
        memmove(counter, counter + 1, (report->counter_count - i) * sizeof(*counter));
    }
}

struct gbench_result *gbench_result_create(struct arena *arena, const struct gbench_report *report)
{
    struct gbench_result *result = arena_alloc(arena, sizeof(*result));
    memcpy(&result->report, report, sizeof(*report));
    sanitize_report(&result->report);
    if (!report->uses_manual_time) {
        take_work(result, "bytes_per_second", "byte");
        take_work(result, "items_per_second", "item");
    }
    return result;
}

/* An inverted rate is in nanoseconds, since a record has only six decimals. */
static void write_counter(const struct gbench_counter *counter, struct quantity time,
                          struct text *out)
{
    json_open(out, counter->name);
    if (!counter->is_rate) {
        json_put_real(out, "value", counter->is_inverted ? 1 / counter->value : counter->value);
        json_put_string(out, "unit", "");
    } else if (time.reason || time.value <= 0) {
        json_put_string(out, "reason", time.reason ?: "an iteration takes no time");
    } else {
        json_put_real(out, "value",
                      counter->is_inverted ? time.value / counter->value
                                           : counter->value * 1e9 / time.value);
        json_put_string(out, "unit", counter->is_inverted ? "ns" : "per second");
        json_put_flag(out, "noisy", time.is_noisy);
    }
    json_close(out);
}

void gbench_result_write_counters(const struct gbench_result *result, struct quantity time,
                                  struct text *out)
{
    const struct gbench_report *report = &result->report;
    if (report->uses_manual_time) {
        time = (struct quantity){.value = report->manual_seconds * 1e9};
        json_open(out, "manual_time");
        json_put_real(out, "value", time.value);
        json_put_string(out, "unit", "ns");
        json_close(out);
    }
    for (size_t i = 0; i < report->counter_count; i++)
        write_counter(&report->counters[i], time, out);
}

void gbench_result_write_details(const struct gbench_result *result, struct text *out)
{
    const struct gbench_report *report = &result->report;
    if (report->label[0])
        json_put_string(out, "label", report->label);
    json_open(out, "benchmark");
    json_put_string(out, "family", report->family);
    json_put_integer(out, "family_index", (int64_t)report->family_index);
    json_put_integer(out, "iterations", (int64_t)report->iteration_count);
    json_put_string(out, "time_unit", report->time_unit);
    json_put_flag(out, "manual_time", report->uses_manual_time);
    if (report->complexity[0]) {
        json_open(out, "complexity");
        json_put_string(out, "order", report->complexity);
        json_put_integer(out, "n", report->complexity_n);
        if (strcmp(report->complexity, "f(N)") == 0)
            json_put_real(out, "term", report->complexity_term);
        json_close(out);
    }
    if (report->context_count > 0) {
        json_open(out, "context");
        for (size_t i = 0; i < report->context_count; i++)
            json_put_string(out, report->context[i].key, report->context[i].value);
        json_close(out);
    }
    json_close(out);
}
