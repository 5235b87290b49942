#include "bench/record/machine_diff.h"

#include "lib/libc.h"

/* Each boot measures `clock_hz` again. */
#define CLOCK_TOLERANCE 0.02

struct diff {
    struct text *path;
    bool is_virtual; /* the host can delay the timer that calibrates `clock_hz` */
};

/*
 * `reason` and `absence` may quote counts from the counters' self-check, and the ratios are
 * measured.
 */
static bool is_ignored(const char *key)
{
    static const char *const keys[] = {
        "crc", "journal", "reason", "absence", "observed_ratio", "aperf_per_mperf", "uncore_ratio"};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static bool is_value_changed(const struct diff *diff, const struct json *a, const struct json *b);

static bool is_object_changed(const struct diff *diff, const struct json *a, const struct json *b)
{
    size_t length = diff->path->length;
    JSON_EACH (member, a) {
        text_printf(diff->path, "%s%s", length ? "." : "", member->key);
        if (!is_ignored(member->key) && is_value_changed(diff, member, json_get(b, member->key)))
            return true;
        text_truncate(diff->path, length);
    }
    JSON_EACH (member, b) {
        if (!is_ignored(member->key) && !json_get(a, member->key)) {
            text_printf(diff->path, "%s%s", length ? "." : "", member->key);
            return true;
        }
    }
    return false;
}

static bool is_value_changed(const struct diff *diff, const struct json *a, const struct json *b)
{
    if (!a || !b || a->type != b->type)
        return true;
    if (a->type == JSON_OBJECT)
        return is_object_changed(diff, a, b);
    if (a->type == JSON_STRING)
        return strcmp(a->string, b->string) != 0;
    if (a->type != JSON_ARRAY && strcmp(a->key, "clock_hz") == 0)
        return !diff->is_virtual &&
               __builtin_fabs(a->number - b->number) > CLOCK_TOLERANCE * a->number;
    if (a->type != JSON_ARRAY)
        return a->number != b->number;
    for (a = a->first, b = b->first; a && b; a = a->next, b = b->next)
        if (is_value_changed(diff, a, b))
            return true;
    return a || b;
}

bool machine_find_difference(const struct json *first, const struct json *second, struct text *path)
{
    const char *hypervisor = json_get_string(json_get(first, "cpu"), "hypervisor");
    struct diff diff = {path, json_get_bool(first, "emulated") || strcmp(hypervisor, "none") != 0};
    return is_object_changed(&diff, first, second);
}
