/* The table's view of the machine record: the CPU, board, PMU and state above the results. */
#include "bench/views/views.h"
#include "lib/libc.h"

#define LABEL_WIDTH 8

/* Appends `line` to `out` after `label`, unless `line` is empty, and then empties it. */
static void flush_line(struct text *out, const char *label, struct text *line)
{
    if (line->length > 0)
        table_printf(out, LABEL_WIDTH, "%-*s%s", LABEL_WIDTH, label, line->data);
    text_truncate(line, 0);
}

static void add_separator(struct text *line)
{
    text_add(line, line->length > 0 ? ", " : "");
}

/* Appends the count `key` of `object`, such as "2 cores". `key` must be a plural that ends in s. */
static void add_count(struct text *line, const struct json *object, const char *key)
{
    int64_t count = json_get_integer(object, key);
    if (count == 0)
        return;
    add_separator(line);
    text_printf(line, "%ld %.*s", count, (int)strlen(key) - (count == 1), key);
}

static void add_family(struct text *line, const struct json *cpu)
{
    const char *brand = json_get_string(cpu, "brand");
    text_printf(line, "%s (family 0x%lx, model 0x%lx, stepping %ld, microcode %s)",
                *brand ? brand : json_get_string(cpu, "vendor"), json_get_integer(cpu, "family"),
                json_get_integer(cpu, "model"), json_get_integer(cpu, "stepping"),
                json_get_string(cpu, "microcode"));
}

/* Appends the features that most often select a library's code path. */
static void add_key_features(struct text *line, const struct json *features)
{
    static const char *const names[][2] = {
        {"asimd", "simd"},  {"crc32", "crc"}, {"aes", "aes"},   {"sha2", "sha2"},
        {"atomics", "lse"}, {"sve", "sve"},   {"sve2", "sve2"}, {"sme", "sme"},
    };
    const char *separator = ", ";
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        JSON_EACH (feature, features) {
            if (feature->string && strcmp(feature->string, names[i][0]) == 0) {
                text_printf(line, "%s%s", separator, names[i][1]);
                separator = " ";
            }
        }
    }
}

/* Many vendors use the same core, so the device tree's board and chip names come first. */
static void add_midr(struct text *line, const struct json *cpu, const struct json *board)
{
    JSON_EACH (name, json_get(board, "compatible"))
        text_printf(line, "%s%s ", name->string ?: "", name->next ? "" : ",");
    text_printf(line, "%s (0x%lx:0x%lx:0x%lx:%ld)", json_get_string(cpu, "brand"),
                json_get_integer(cpu, "implementer"), json_get_integer(cpu, "variant"),
                json_get_integer(cpu, "part"), json_get_integer(cpu, "revision"));
    add_key_features(line, json_get(cpu, "features"));
}

static void add_cpu(struct text *line, const struct json *machine, bool is_brief)
{
    const struct json *cpu = json_get(machine, "cpu");
    if (json_get(cpu, "implementer"))
        add_midr(line, cpu, json_get(machine, "board"));
    else if (is_brief && *json_get_string(cpu, "brand"))
        text_add(line, json_get_string(cpu, "brand"));
    else
        add_family(line, cpu);
    if (*json_get_string(cpu, "core_type"))
        text_printf(line, ", %s core", json_get_string(cpu, "core_type"));
    static const char *const levels[] = {"sockets", "nodes", "cores", "threads"};
    const struct json *topology = json_get(machine, "topology");
    for (size_t i = 0; !is_brief && i < ARRAY_SIZE(levels); i++)
        add_count(line, topology, levels[i]);
    const struct json *cpus = json_get(machine, "cpus");
    if (json_count(cpus) == 1 && json_get_integer(topology, "threads") > 1)
        text_printf(line, ", on cpu %ld", json_get_integer(json_first(cpus), "cpu"));
    if (json_get(machine, "memory_node"))
        text_printf(line, ", memory on node %ld", json_get_integer(machine, "memory_node"));
    if (!is_brief)
        text_printf(line, ", clock %.0f MHz", json_get_real(cpu, "clock_hz") / 1e6);
    if (strcmp(json_get_string(cpu, "hypervisor"), "none") != 0)
        text_printf(line, ", hypervisor %s", json_get_string(cpu, "hypervisor"));
}

static void add_pair(struct text *line, const char *first, const char *second)
{
    if (!*first && !*second)
        return;
    add_separator(line);
    text_printf(line, "%s%s%s", first, *first && *second ? " " : "", second);
}

static void add_board(struct text *line, const struct json *board)
{
    bool has_name = *json_get_string(board, "name");
    if (*json_get_string(board, "model"))
        add_pair(line, json_get_string(board, "model"), "");
    else
        add_pair(line, json_get_string(board, has_name ? "vendor" : "system_vendor"),
                 json_get_string(board, has_name ? "name" : "system"));
    if (*json_get_string(board, "firmware"))
        add_pair(line, "firmware", json_get_string(board, "firmware"));
    double memory = 0;
    JSON_EACH (module, json_get(board, "memory"))
        memory += json_get_real(module, "size");
    if (memory > 0) {
        add_separator(line);
        text_printf(line, "%.0f MiB", memory / (double)MiB);
    }
}

static void add_pmu(struct text *line, const struct json *pmu)
{
    if (*json_get_string(pmu, "absence")) {
        text_printf(line, "none: %s", json_get_string(pmu, "absence"));
        return;
    }
    text_printf(line, "%s version %ld", json_get_string(pmu, "kind"),
                json_get_integer(pmu, "version"));
    if (json_get_integer(pmu, "minor_version"))
        text_printf(line, ".%ld", json_get_integer(pmu, "minor_version"));
    text_printf(line, ", %ld programmable and %ld fixed counters",
                json_get_integer(pmu, "programmable"), json_get_integer(pmu, "fixed"));
    if (*json_get_string(pmu, "events"))
        text_printf(line, ", events of %s", json_get_string(pmu, "events"));
}

/* Returns true if the setting `item` of the state slows some kernels, and is not the usual one. */
static bool is_unusual(const struct json *item)
{
    const char *value = item->string ?: "";
    if (!strcmp(item->key, "prefetchers"))
        return strcmp(value, "on") != 0 && strcmp(value, "unknown") != 0;
    if (!strcmp(item->key, "ssbd") || !strcmp(item->key, "psfd") || !strcmp(item->key, "stibp"))
        return strcmp(value, "on") == 0;
    return strcmp(item->key, "msrs") == 0;
}

static void add_state(struct text *line, const struct json *state, bool is_brief)
{
    JSON_EACH (item, state) {
        if (is_brief && !is_unusual(item))
            continue;
        if (item->type != JSON_STRING && item->type != JSON_NUMBER && item->type != JSON_BOOL)
            continue;
        add_separator(line);
        for (const char *letter = item->key; *letter; letter++)
            text_append(line, *letter == '_' ? " " : letter, 1);
        if (item->type == JSON_NUMBER)
            text_printf(line, " %.0f", item->number);
        else
            text_printf(line, " %s", item->string ?: (item->number != 0 ? "yes" : "no"));
    }
}

static void add_unused_counters(const struct json *pmu, struct text *out)
{
    JSON_EACH (counter, json_get(pmu, "unused"))
        table_printf(out, LABEL_WIDTH, "%*s%s is not used: %s", LABEL_WIDTH, "",
                     json_get_string(counter, "counter"), json_get_string(counter, "reason"));
}

static void add_core_type(struct text *line, const struct json *cpu)
{
    if (strcmp(json_get_string(cpu, "type"), "uniform") != 0)
        text_printf(line, " (%s)", json_get_string(cpu, "type"));
    text_add(line, ": ");
    add_pmu(line, json_get(cpu, "pmu"));
}

static bool has_same_pmu(const struct json *first, const struct json *second)
{
    struct text descriptions[2] = {};
    for (size_t i = 0; i < 2; i++) {
        add_core_type(&descriptions[i], i ? first : second);
        add_unused_counters(json_get(i ? first : second, "pmu"), &descriptions[i]);
    }
    bool is_same = strcmp(descriptions[0].data, descriptions[1].data) == 0;
    text_free(&descriptions[0]);
    text_free(&descriptions[1]);
    return is_same;
}

/* Appends a line for each range of CPUs that have the same counters. */
static void add_pmus(const struct json *machine, struct text *out)
{
    struct text line = {};
    const struct json *first = json_first(json_get(machine, "cpus"));
    if (!first || !first->next) {
        add_pmu(&line, json_get(machine, "pmu"));
        flush_line(out, "PMU", &line);
        add_unused_counters(json_get(machine, "pmu"), out);
        first = nullptr;
    }
    while (first) {
        const struct json *end = first->next;
        while (end && has_same_pmu(first, end))
            end = end->next;
        text_add(&line, "cpu ");
        table_append_cpus(&line, first, end);
        add_core_type(&line, first);
        flush_line(out, "PMU", &line);
        add_unused_counters(json_get(first, "pmu"), out);
        first = end;
    }
    text_free(&line);
}

static bool has_unused_counter(const struct json *machine)
{
    bool found = json_first(json_get(json_get(machine, "pmu"), "unused"));
    JSON_EACH (cpu, json_get(machine, "cpus"))
        found |= json_first(json_get(json_get(cpu, "pmu"), "unused")) != nullptr;
    return found;
}

/* The reader knows the machine that the command ran on, but not one that booted an image. */
static bool is_local_target(const char *target)
{
    return !strcmp(target, "host") || !strcmp(target, "kvm") || !strncmp(target, "qemu", 4);
}

void table_add_machine(struct table *table, const struct json *machine, struct text *out)
{
    struct text line = {};
    const char *target = json_get_string(machine, "target");
    bool is_brief = is_local_target(target) && !table->is_verbose;
    table->shows_cpu = json_count(json_get(machine, "cpus")) > 1;
    table_printf(out, 2, "barecount %s on %s%s", json_get_string(machine, "version"), target,
                 json_get_bool(machine, "emulated") ? ": EMULATED, so no timing is real" : "");
    add_cpu(&line, machine, is_brief);
    flush_line(out, "CPU", &line);
    if (!is_brief)
        add_board(&line, json_get(machine, "board"));
    flush_line(out, "Board", &line);
    if (!is_brief || has_unused_counter(machine)) {
        add_pmus(machine, out);
        const char *absence = json_get_string(json_get(machine, "pmu"), "absence");
        table->pmu_absence = *absence ? arena_printf(&table->arena, "%s", absence) : nullptr;
    }
    add_state(&line, json_get(machine, "state"), is_brief);
    flush_line(out, "State", &line);
    text_free(&line);
}
