/* Finds differences in the machine and in the options that make two results less comparable. */
#include "arch/cpu_settings.h"
#include "bench/record/string_set.h"
#include "host/compare/compare.h"
#include "host/os/scoped.h"

#define MAX_WARNINGS 64

static void add_scalar(struct text *out, const struct json *value)
{
    if (!value || value->type == JSON_NULL)
        text_add(out, "not recorded");
    else if (value->type == JSON_STRING)
        text_add_printable(out, value->string);
    else if (value->type == JSON_BOOL)
        text_add(out, value->number != 0 ? "yes" : "no");
    else if (value->type == JSON_NUMBER)
        text_printf(out, "%.15g", value->number);
}

static void add_warning(const char *name, const char *old, const char *new,
                        struct warnings *warnings)
{
    if (strcmp(old, new) == 0 || warnings->messages.count >= MAX_WARNINGS)
        return;
    SCOPED_TEXT message = {};
    text_printf(&message, "%s differs: %s, then %s", name, old, new);
    string_set_add(&warnings->arena, &warnings->messages, message.data);
}

static void compare_member(const struct json *old, const struct json *new, const char *key,
                           const char *name, struct warnings *warnings)
{
    SCOPED_TEXT before = {}, after = {};
    add_scalar(&before, json_get(old, key));
    add_scalar(&after, json_get(new, key));
    add_warning(name, text_string(&before), text_string(&after), warnings);
}

/* A run that does not record one of these job settings did not make it. */
static void compare_unshared_settings(const struct json *old, const struct json *new,
                                      struct warnings *warnings)
{
    for (size_t i = 0; i <= SPECULATION_COUNT; i++) {
        const char *key = i < SPECULATION_COUNT ? speculation_names[i] : "msrs";
        const struct json *only = json_get(json_get(old, key) ? old : new, key);
        if (only && !json_get(old, key) != !json_get(new, key) &&
            strcmp(only->string ?: "", "off") != 0)
            compare_member(old, new, key, key, warnings);
    }
}

void settings_diff_machines(const struct json *old, const struct json *new,
                            struct warnings *warnings)
{
    static const struct {
        const char *part, *key, *name;
    } fields[] = {
        {"cpu", "brand", "the CPU"},
        {"cpu", "family", "the CPU's family"},
        {"cpu", "model", "the CPU's model"},
        {"cpu", "stepping", "the CPU's stepping"},
        {"cpu", "part", "the CPU's part number"},
        {"cpu", "variant", "the CPU's variant"},
        {"cpu", "revision", "the CPU's revision"},
        {"cpu", "core_type", "the type of core"},
        {"cpu", "microcode", "the microcode"},
        {"cpu", "hypervisor", "the hypervisor"},
        {"pmu", "kind", "the PMU"},
        {"board", "firmware", "the firmware"},
        {nullptr, "memory_node", "--node"},
        {nullptr, "target", "the target"},
        {nullptr, "version", "barecount's version"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        const char *part = fields[i].part;
        compare_member(part ? json_get(old, part) : old, part ? json_get(new, part) : new,
                       fields[i].key, fields[i].name, warnings);
    }
    /* Only settings that both runs have are compared: a change of target has its own warning. */
    const struct json *state = json_get(new, "state");
    size_t setting_count = 0;
    JSON_EACH (setting, json_get(old, "state"))
        if (setting_count++ < 100 && json_get(state, setting->key))
            compare_member(json_get(old, "state"), state, setting->key, setting->key, warnings);
    compare_unshared_settings(json_get(old, "state"), state, warnings);
}

static void add_setting(struct text *out, const char *name, const struct json *value)
{
    text_printf(out, "%s=", name);
    add_scalar(out, value);
    text_add(out, "\n");
}

/*
 * The unroll factor, loop count and baseline are omitted, since they follow from the kernel's
 * speed.
 */
void settings_write_method(const struct json *result, struct text *out)
{
    static const char *const keys[][2] = {
        {"statistic", "--statistic"},       {"cache", "--cache"}, {"ring", "--ring"},
        {"align_offset", "--align-offset"}, {"align", "--align"}, {"readings", "--readings"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        add_setting(out, keys[i][1], json_get(result, keys[i][0]));
    const struct json *buffer = json_first(json_get(result, "buffers"));
    if (!buffer)
        return;
    add_setting(out, "--memory", json_get(buffer, "memory"));
    add_setting(out, "a buffer's page size", json_get(buffer, "page_size"));
}

void settings_write_build(const struct json *result, struct text *out)
{
    const struct json *build = json_get(result, "build");
    if (!build)
        return;
    add_setting(out, "the compiler", json_get(build, "compiler"));
    text_add(out, "--cflags=");
    text_add_printable(out, json_get(build, "cflags") ? json_get_string(build, "cflags") : "none");
    text_add(out, "\nthe set of libraries=");
    const struct json *libraries = json_get(build, "libraries");
    JSON_EACH (library, libraries) {
        text_add_printable(out, basename(json_get_string(library, "path")));
        text_add(out, "@");
        text_add_printable(out, json_get_string(library, "hash"));
        text_add(out, library->next ? " " : "");
    }
    text_add(out, json_first(libraries) ? "\n" : "none\n");
}

void settings_diff_methods(const char *old, const char *new, struct warnings *warnings)
{
    if (strcmp(old, new) == 0)
        return;
    SCOPED_ARENA arena = {};
    for (; *old && *new; old = strchr(old, '\n') + 1, new = strchr(new, '\n') + 1) {
        size_t length = strcspn(old, "=") + 1;
        add_warning(arena_copy(&arena, old, length - 1),
                    arena_copy(&arena, old + length, strcspn(old + length, "\n")),
                    arena_copy(&arena, new + length, strcspn(new + length, "\n")), warnings);
    }
}
