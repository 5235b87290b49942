#include "bench/engine/total_record.h"

#include "bench/measure/result_record.h"
#include "bench/record/quantity.h"
#include "bench/record/record.h"
#include "lib/libc.h"

struct total {
    const struct cpu_context *cpu;
    const struct json **parts;
    size_t count;
    const struct json *worst;
    bool is_complete; /* every part has its counts */
};

struct sum {
    double value, min, max, uncertainty;
    bool is_noisy;
    enum count_source source;      /* the least trustworthy of the parts' */
    char reason[REASON_SIZE + 32]; /* why there is no value */
};

static const struct json *get_count(const struct json *part, const char *event)
{
    return json_get(json_get(part, "counts"), event);
}

static struct sum sum_event(const struct total *total, const char *event)
{
    struct sum sum = {.source = SOURCE_PMU};
    for (size_t i = 0; i < total->count; i++) {
        const struct json *count = get_count(total->parts[i], event);
        if (!json_get(count, "value")) {
            snprintf(sum.reason, sizeof(sum.reason), "core %ld has no value: %s",
                     json_get_integer(total->parts[i], "cpu"),
                     count ? json_get_string(count, "reason") : "the event was not counted");
            break;
        }
        sum.value += json_get_real(count, "value");
        sum.min += json_get_real(count, "min");
        sum.max += json_get_real(count, "max");
        sum.uncertainty += json_get_real(count, "uncertainty");
        sum.is_noisy |= json_get_bool(count, "noisy");
        enum count_source source = count_source_read(count);
        sum.source = MAX(sum.source, source);
    }
    return sum;
}

/*
 * Registers such as energy and residency belong to a core or socket, so a sum could count them
 * twice.
 */
static bool may_be_shared(const struct total *total, const char *spec)
{
    struct event event = {.name = spec};
    pmu_resolve_event(&total->cpu->pmu, spec, &event);
    return total->count > 1 && event.kind == EVENT_REGISTER;
}

static void write_sum(const struct total *total, const struct json *first, double work,
                      struct text *out)
{
    const char *spec = json_get_string(first, "event"); /* set if the key is a label */
    struct sum sum = sum_event(total, first->key);
    if (!total->is_complete)
        snprintf(sum.reason, sizeof(sum.reason), "%s", json_get_string(total->worst, "status"));
    else if (!sum.reason[0] && may_be_shared(total, *spec ? spec : first->key))
        snprintf(sum.reason, sizeof(sum.reason),
                 "cores may share this event's register, so it has no sum");
    json_open(out, first->key);
    if (sum.reason[0]) {
        json_put_string(out, "reason", sum.reason);
        json_close(out);
        return;
    }
    json_put_real(out, "value", sum.value);
    json_put_real(out, "min", sum.min);
    json_put_real(out, "max", sum.max);
    json_put_string(out, "source", count_source_get_name(sum.source));
    if (sum.uncertainty > 0)
        json_put_real(out, "uncertainty", sum.uncertainty);
    json_put_flag(out, "noisy", sum.is_noisy);
    if (*json_get_string(first, "unit"))
        json_put_string(out, "unit", json_get_string(first, "unit"));
    if (work > 0)
        json_put_real(out, "per_work", sum.value / work);
    json_close(out);
}

/* Writes the sum of the CPUs' own rates, since a faster CPU executes more copies. */
static void write_throughput(const struct total *total, struct text *out)
{
    double rate = 0;
    for (size_t i = 0; i < total->count; i++) {
        double ticks = json_get_real(get_count(total->parts[i], "ticks"), "value");
        if (ticks <= 0)
            return;
        rate += json_get_real(total->parts[i], "work") * (double)total->cpu->clock_hz / ticks / 1e9;
    }
    char unit[96];
    snprintf(unit, sizeof(unit), "%s/ns", json_get_string(total->parts[0], "work_unit"));
    json_open(out, "outputs");
    json_open(out, "throughput");
    json_put_real(out, "value", rate);
    json_put_string(out, "unit", unit);
    json_put_flag(out, "noisy", sum_event(total, "ticks").is_noisy);
    json_close(out);
    json_close(out);
}

/* A kind of disturbance is "unknown" if one CPU could not detect it and no other saw any. */
static void write_disturbances(const struct total *total, struct text *out)
{
    json_open(out, "quiet");
    JSON_EACH (kind, total->is_complete ? json_get(total->parts[0], "quiet") : nullptr) {
        int64_t sum = 0;
        bool is_unknown = false;
        for (size_t i = 0; i < total->count; i++) {
            sum += json_get_integer(json_get(total->parts[i], "quiet"), kind->key);
            is_unknown |= *json_get_string(json_get(total->parts[i], "quiet"), kind->key) != '\0';
        }
        if (is_unknown && sum == 0)
            json_put_string(out, kind->key, "unknown");
        else
            json_put_integer(out, kind->key, sum);
    }
    json_close(out);
}

static void write_body(const struct total *total, struct text *out)
{
    int64_t passes = 0, work = 0;
    for (size_t i = 0; i < total->count && total->is_complete; i++) {
        passes = MAX(passes, json_get_integer(total->parts[i], "passes"));
        work += json_get_integer(total->parts[i], "work");
    }
    struct error message;
    error_set(&message, "core %ld: %s", json_get_integer(total->worst, "cpu"),
              json_get_string(total->worst, "message"));
    json_put_string(out, "status", json_get_string(total->worst, "status"));
    if (status_read(total->worst) != STATUS_OK)
        json_put_string(out, "message", message.message);
    json_put_flag(out, "emulated", json_get_bool(total->worst, "emulated"));
    json_put_integer(out, "passes", passes);
    json_open(out, "counts");
    JSON_EACH (count, json_get(total->parts[0], "counts"))
        write_sum(total, count, (double)work, out);
    json_close(out);
    if (work > 0) {
        json_put_integer(out, "work", work);
        json_put_string(out, "work_unit", json_get_string(total->parts[0], "work_unit"));
        write_throughput(total, out);
    }
    write_disturbances(total, out);
    json_put_string(out, "code_hash", json_get_string(total->parts[0], "code_hash"));
}

void total_write_record(const struct schedule *schedule, const struct step *step,
                        const struct cpu_context *cpu, const struct text *parts, struct text *out)
{
    struct arena arena = {};
    struct total total = {.cpu = cpu, .count = step->measuring_count, .is_complete = true};
    total.parts = arena_alloc(&arena, total.count * sizeof(*total.parts));
    for (size_t i = 0; i < total.count; i++) {
        total.parts[i] = json_parse(&arena, parts[i].data, parts[i].length);
        total.is_complete &= json_get_integer(total.parts[i], "passes") > 0;
        if (i == 0 || status_read(total.parts[i]) > status_read(total.worst))
            total.worst = total.parts[i];
    }
    size_t start = record_open(out, "result");
    result_write_item(step->item, out);
    json_put_integer(out, "index", (int64_t)(step->first_result + step->result_count - 1));
    text_add(out, ",\"cpu\":null");
    json_put_bool(out, "total", true);
    result_write_group(schedule, step, out);
    write_body(&total, out);
    record_close(out, start);
    arena_free(&arena);
}
