#include "bench/metrics/shares.h"

#include "bench/builtin/builtin_files.h"
#include "bench/metrics/metrics.h"
#include "bench/record/quantity.h"
#include "bench/record/schema.h"
#include "lib/libc.h"

static bool is_builtin_measurement(const char *name)
{
    for (size_t i = 0; builtin_get_measurement(i); i++)
        if (strcmp(builtin_get_measurement(i)->name, name) == 0)
            return true;
    return false;
}

/* Returns the percentage points by which `metric` is outside its range, or 0 if it is no share. */
static double get_excess(const struct json *metric)
{
    double value = json_get_real(metric, "value"), excess = MAX(-value, value - 100);
    if (excess <= 0 || strcmp(json_get_string(metric, "unit"), "%") != 0)
        return 0;
    bool is_share = json_get(metric, "topdown") ||
                    is_builtin_measurement(json_get_string(metric, "measurement")) ||
                    metrics_is_vendor_metric(metric->key);
    return is_share ? excess : 0;
}

/* Returns true if `metric` or one of its ancestors in `metrics` is beyond SHARE_TOLERANCE. */
static bool is_impossible(const struct json *metrics, const struct json *metric)
{
    for (size_t depth = 0; metric && depth < MAX_TOPDOWN_LEVEL; depth++) {
        if (get_excess(metric) > SHARE_TOLERANCE)
            return true;
        metric = json_get(metrics, json_get_string(metric, "parent"));
    }
    return false;
}

static bool is_root(const struct json *metric)
{
    return json_get_integer(metric, "topdown") == 1;
}

/* Returns true if the level 1 shares in the measurement of `root` add up to far over 100%. */
static bool has_excessive_sum(const struct json *metrics, const struct json *root)
{
    double sum = 0;
    JSON_EACH (metric, metrics)
        if (is_root(metric) && strcmp(json_get_string(metric, "measurement"),
                                      json_get_string(root, "measurement")) == 0)
            sum += json_get_real(metric, "value") - SHARE_TOLERANCE;
    return sum > 100;
}

/* Appends the scalar `field` to the open object in `out`. */
static void copy_field(const struct json *field, struct text *out)
{
    if (field->type == JSON_STRING)
        json_put_string(out, field->key, field->string);
    else if (field->type == JSON_BOOL)
        json_put_bool(out, field->key, field->number != 0);
    else if (field->type == JSON_NUMBER && strcmp(field->key, "topdown") == 0)
        json_put_integer(out, field->key, (int64_t)MIN(MAX(field->number, 0), MAX_METRICS));
    else if (field->type == JSON_NUMBER)
        json_put_real(out, field->key, field->number);
}

static bool is_value_field(const char *key)
{
    static const char *const keys[] = {"value", "uncertainty", "source", "noisy", "flag"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

/* Appends `metric` to `out`, with `reason` for its value unless that is null, or else clamped. */
static void write_metric(const struct json *metric, const char *reason, struct text *out)
{
    struct quantity share = quantity_read(nullptr, metric);
    bool is_changed = !share.reason && (reason || get_excess(metric) > 0);
    json_open(out, metric->key);
    if (is_changed) {
        json_put_real(out, "computed", share.value);
        share.reason = reason;
        share.uncertainty = MAX(share.uncertainty, get_excess(metric));
        share.value = MIN(MAX(share.value, 0), 100);
        quantity_write(&share, out);
    }
    JSON_EACH (field, metric)
        if (!is_changed || !is_value_field(field->key))
            copy_field(field, out);
    json_close(out);
}

void shares_enforce_range(struct record *record)
{
    if (record->type != RECORD_RESULT)
        return;
    const struct json *metrics = json_get(record_get_json(record), "metrics");
    bool is_in_range = true, is_inconsistent = false;
    if (json_count(metrics) > MAX_METRICS)
        return;
    JSON_EACH (metric, metrics) {
        double excess = get_excess(metric);
        is_in_range &= excess == 0;
        is_inconsistent |=
            is_root(metric) && (excess > SHARE_TOLERANCE || has_excessive_sum(metrics, metric));
    }
    if (is_in_range && !is_inconsistent)
        return;
    struct text edited = {};
    json_open(&edited, nullptr);
    JSON_EACH (metric, metrics) {
        const char *reason = is_impossible(metrics, metric) ? SHARE_OUT_OF_RANGE : nullptr;
        if (is_inconsistent && json_get(metric, "topdown"))
            reason = SHARE_INCONSISTENT;
        write_metric(metric, reason, &edited);
    }
    json_close(&edited);
    record_set_field(record, "metrics", edited.data);
    text_free(&edited);
}
