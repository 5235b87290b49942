#include "bench/record/quantity.h"

#include "lib/libc.h"

static const char *const source_names[] = {
    [SOURCE_PMU] = "pmu", [SOURCE_EMULATED] = "emulated", [SOURCE_ESTIMATE] = "estimate"};

const char *count_source_get_name(enum count_source source)
{
    return source_names[source];
}

enum count_source count_source_read(const struct json *count)
{
    const char *name = json_get_string(count, "source");
    enum count_source source = SOURCE_ESTIMATE;
    while (source > SOURCE_PMU && strcmp(name, source_names[source]) != 0)
        source--;
    return source;
}

bool event_is_exact_when_emulated(const char *event)
{
    return strcasecmp(event, "instructions") == 0;
}

void quantity_merge_flags(struct quantity *to, const struct quantity *from)
{
    to->reason = to->reason ?: from->reason;
    to->is_estimate |= from->is_estimate;
    to->is_emulated |= from->is_emulated;
    to->is_noisy |= from->is_noisy;
}

struct quantity quantity_read_count(const struct json *record, const struct json *count,
                                    const char *event)
{
    enum count_source source = count_source_read(count);
    bool is_emulated = source == SOURCE_EMULATED || json_get_bool(record, "emulated");
    return (struct quantity){
        .value = json_get_real(count, "value"),
        .uncertainty = json_get_real(count, "uncertainty"),
        .is_estimate = source == SOURCE_ESTIMATE,
        .is_emulated = is_emulated && !event_is_exact_when_emulated(event),
        .is_noisy = json_get_bool(count, "noisy"),
    };
}

struct quantity quantity_read(const struct json *record, const struct json *object)
{
    const struct json *value = json_get(object, "value");
    if (value && value->type == JSON_NUMBER)
        return quantity_read_count(record, object, "");
    const char *reason = json_get_string(object, "reason");
    return (struct quantity){.reason = *reason ? reason : "not measured"};
}

struct quantity quantity_read_cost(const struct json *result, const char *event)
{
    if (json_get_integer(result, "passes") == 0)
        return (struct quantity){.reason = json_get_string(result, "message")};
    struct quantity cost = quantity_read(result, json_get(json_get(result, "counts"), event));
    double work = MAX(json_get_real(result, "work"), 1);
    cost.value /= work;
    cost.uncertainty /= work;
    return cost;
}

void quantity_write(const struct quantity *quantity, struct text *out)
{
    if (quantity->reason) {
        json_put_string(out, "reason", quantity->reason);
        return;
    }
    json_put_real(out, "value", quantity->value);
    if (quantity->uncertainty > 0)
        json_put_real(out, "uncertainty", quantity->uncertainty);
    enum count_source source = quantity->is_estimate ? SOURCE_ESTIMATE : SOURCE_PMU;
    json_put_string(out, "source", source_names[quantity->is_emulated ? SOURCE_EMULATED : source]);
    json_put_flag(out, "noisy", quantity->is_noisy);
}
