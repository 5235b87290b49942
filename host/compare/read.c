/* Extracts the comparable numbers from the records of a run. */
#include "bench/record/params.h"
#include "bench/render/table.h"
#include "host/compare/compare.h"
#include "host/os/scoped.h"
#include "lib/libc.h"

#define TIMING_UNCERTAINTY 0.0125

/* Returns `last` if it equals `string`, as it does for most consecutive results, or else a copy. */
static const char *intern_string(struct side *side, const char *string, const char *last)
{
    return last && strcmp(string, last) == 0 ? last
                                             : arena_copy(&side->arena, string, strlen(string));
}

/* Returns the `location` of `record`, with `corunner_name` as the name of its --with kernel. */
static const char *describe_location(struct side *side, const struct json *record,
                                     const char *corunner_name, const char *last)
{
    const struct json *with = json_get(record, "with");
    SCOPED_TEXT location = {};
    if (json_get_bool(record, "total")) {
        text_add(&location, "on ");
        table_append_cpus(&location, json_first(json_get(record, "cpus")), nullptr);
    } else if (json_count(json_get(side->machine, "cpus")) > 1) {
        text_printf(&location, "on %ld", json_get_integer(record, "cpu"));
    }
    if (json_get_bool(with, "pair")) {
        text_printf(&location, " with %.0f", table_get_corunner_cpu(record));
    } else if (with) {
        text_add(&location, ", with ");
        table_append_kernel(&location, corunner_name, json_get(with, "params"));
    }
    return intern_string(side, text_string(&location), last);
}

static struct entry create_entry(struct side *side, const struct json *record, const char *subject)
{
    static const struct entry none;
    const struct entry *last = side->count ? &side->entries[side->count - 1] : &none;
    SCOPED_ARENA scratch = {};
    const char *corunner_name =
        match_normalise_name(&scratch, json_get_string(json_get(record, "with"), "kernel"));
    SCOPED_TEXT params = {}, method = {}, build = {};
    json_open(&params, nullptr);
    param_write_members(&params, json_get(record, "params"));
    if (json_get(record, "statistic"))
        settings_write_method(record, &method);
    settings_write_build(record, &build);
    return (struct entry){
        .subject = intern_string(side, match_normalise_name(&scratch, subject), last->subject),
        .params = intern_string(side, params.data + 1, last->params),
        .location = describe_location(side, record, corunner_name, last->location),
        .portable_location = describe_location(side, record, match_get_base_name(corunner_name),
                                               last->portable_location),
        .build_name = intern_string(side, json_get_string(record, "variant"), last->build_name),
        .baseline_name =
            intern_string(side, json_get_string(record, "first_variant"), last->baseline_name),
        .method = intern_string(side, text_string(&method), last->method),
        .build = intern_string(side, text_string(&build), last->build),
        .code_hash = intern_string(side, json_get_string(record, "code_hash"), last->code_hash),
        .has_failed = json_get(record, "status") && status_is_failure(status_read(record)),
    };
}

bool compare_is_selected_by(const char *name, const char *label)
{
    size_t length = strcspn(label, " ");
    return !strncasecmp(name, label, length) && !name[length];
}

static void add_entry(struct side *side, struct entry entry, const struct json *record,
                      const struct json *object, const char *label)
{
    bool is_selected = side->selected->count == 0;
    for (size_t i = 0; !is_selected && i < side->selected->count; i++)
        is_selected = compare_is_selected_by(side->selected->items[i], label);
    if (!is_selected)
        return;
    entry.is_cost |= side->selected->count > 0;
    entry.quantity = quantity_read(record, object);
    entry.quantity.is_emulated |= json_get_bool(side->machine, "emulated");
    if (entry.quantity.reason && !entry.is_cost)
        return;
    /* A result that missed an expectation keeps its counts, which must not pass the gate. */
    if (entry.has_failed && entry.is_cost && !entry.quantity.reason)
        entry.quantity.reason = "the kernel failed";
    if (entry.quantity.reason) {
        const char *message = json_get_string(record, "message");
        entry.quantity.reason =
            intern_string(side, *message ? message : entry.quantity.reason, nullptr);
    }
    entry.label = intern_string(side, label, "cycles");
    entry.unit = intern_string(side, json_get_string(object, "unit"), "");
    entry.order = side->count;
    const struct json *ratio = json_get(record, "ratio");
    entry.paired_ratio = quantity_read(record, ratio);
    if (entry.paired_ratio.reason || !json_get(ratio, "rounds") ||
        strcmp(json_get_string(ratio, "event"), label) != 0)
        entry.paired_ratio.reason = "not interleaved";

    const struct json *placements = json_get(record, "placements");
    entry.is_combined = json_get_bool(placements, "combined") &&
                        object == json_get(json_get(record, "counts"), label);
    const struct json *array =
        entry.is_combined ? nullptr : json_get(json_get(placements, "values"), label);
    double *values = arena_alloc(&side->arena, MAX(json_count(array), 1) * sizeof(*values));
    values[0] = entry.quantity.value;
    JSON_EACH (value, array)
        values[entry.value_count++] = value->number;
    entry.values = values;
    entry.value_count = MAX(entry.value_count, 1);
    entry.placement_count = entry.is_combined
                                ? (size_t)MAX(json_get_integer(placements, "count"), 1)
                                : entry.value_count;
    ARENA_PUSH(&side->arena, side->entries, side->count, entry);
}

static bool has_entry_since(const struct side *side, size_t first, const char *label)
{
    while (first < side->count && strcasecmp(side->entries[first].label, label) != 0)
        first++;
    return first < side->count;
}

/*
 * The cost is the instruction count under emulation; otherwise cycles, or ticks if there are none.
 */
static void add_result(struct side *side, const struct json *record)
{
    size_t first = side->count;
    struct entry entry = create_entry(side, record, json_get_string(record, "kernel"));
    const struct json *counts = json_get(record, "counts");
    bool has_cycles = json_get(json_get(counts, "cycles"), "value");
    bool is_emulated = json_get_bool(record, "emulated");
    entry.is_kernel = true;
    JSON_EACH (count, counts) {
        bool is_ticks = strcasecmp(count->key, "ticks") == 0;
        entry.is_cost = is_emulated ? event_is_exact_when_emulated(count->key)
                                    : is_ticks || strcasecmp(count->key, "cycles") == 0;
        if (!is_ticks || side->selected->count > 0 || (!has_cycles && json_get(count, "value")))
            add_entry(side, entry, record, count, count->key);
    }
    entry.is_cost = false;
    /* A metric or output with the name of a count would replace that count, in the gate too. */
    JSON_EACH (metric, json_get(record, "metrics"))
        if (!has_entry_since(side, first, metric->key))
            add_entry(side, entry, record, metric, metric->key);
    entry.is_output = true;
    JSON_EACH (output, json_get(record, "outputs"))
        if (!has_entry_since(side, first, output->key))
            add_entry(side, entry, record, output, output->key);
    /* A kernel that did not finish has no metrics or outputs at all. They are lost, not removed. */
    for (size_t i = 0; i < side->selected->count; i++)
        if (!has_entry_since(side, first, side->selected->items[i]))
            add_entry(side, entry, record, nullptr, side->selected->items[i]);
}

/* An instruction's timings come from one placement, and are accurate to about 1%. */
static void add_timing(struct side *side, struct entry entry, const struct json *record,
                       const struct json *timing, const char *label)
{
    size_t index = side->count;
    add_entry(side, entry, record, timing, label);
    if (side->count == index || side->entries[index].quantity.reason)
        return;
    struct entry *added = &side->entries[index];
    added->is_bound = json_get(timing, "bound");
    added->is_cost &= !added->is_bound;
    added->quantity.uncertainty =
        MAX(added->quantity.uncertainty, TIMING_UNCERTAINTY * added->quantity.value);
    if (!json_get(timing, "high"))
        return;
    struct entry slowest = *added;
    double *high = arena_alloc(&side->arena, sizeof(*high));
    slowest.quantity.value = *high = json_get_real(timing, "high");
    slowest.quantity.uncertainty = MAX(slowest.quantity.uncertainty, TIMING_UNCERTAINTY * *high);
    slowest.values = high;
    slowest.label = arena_printf(&side->arena, "%s at worst", label);
    slowest.order = side->count;
    ARENA_PUSH(&side->arena, side->entries, side->count, slowest);
}

static void add_instruction(struct side *side, const struct json *record)
{
    struct entry entry = create_entry(side, record, json_get_string(record, "form"));
    char label[128];
    entry.is_cost = !json_get_bool(side->machine, "emulated");
    JSON_EACH (latency, json_get(record, "latency")) {
        snprintf(label, sizeof(label), "latency %s to %s", json_get_string(latency, "from"),
                 json_get_string(latency, "to"));
        add_timing(side, entry, record, latency, label);
    }
    add_timing(side, entry, record, json_get(record, "throughput"), "throughput");
    entry.is_cost = false;
    add_timing(side, entry, record, json_get(record, "uops"), "uops");
}

/* A USB drive has a run for every boot, and may have moved from one machine to another. */
static void add_machine(struct side *side, const struct record *record)
{
    struct arena arena = {};
    const struct json *machine = json_parse(&arena, record->text, record->length);
    struct warnings differences = {};
    if (side->machine)
        settings_diff_machines(side->machine, machine, &differences);
    if (differences.messages.count > 0) {
        side->has_dropped_runs = true;
        side->entries = nullptr;
        side->count = 0;
    }
    arena_free(&differences.arena);
    arena_free(&side->machine_arena);
    side->machine_arena = arena;
    side->machine = machine;
}

/* The value of a figure with a word only scores that word, so other words must not match it. */
static void add_figure(struct side *side, const struct json *figure)
{
    SCOPED_TEXT subject = {};
    const char *word = json_get_string(figure, "text");
    text_printf(&subject, "%s%s%s", json_get_string(figure, "name"), *word ? ": " : "", word);
    add_entry(side, create_entry(side, figure, subject.data), figure, figure, "figure");
}

bool side_add_record(void *side, struct record *record, struct error *error)
{
    if (record->type == RECORD_MACHINE) {
        add_machine(side, record);
        return record_check_format(record, error);
    }
    const struct json *json = record_get_json(record);
    if (!json)
        return fail(error, "the line is not a valid JSON record");
    if (record->type == RECORD_RESULT)
        add_result(side, json);
    else if (record->type == RECORD_INSTRUCTION)
        add_instruction(side, json);
    else if (record->type == RECORD_FIGURE)
        add_figure(side, json);
    return true;
}

bool side_read(struct side *side, const struct job *job, size_t request, struct error *error)
{
    *side = (struct side){.name = job->requests[request].text, .selected = &job->compare.names};
    side->status = results_read_paths(&job->requests[request], 1,
                                      &(struct sink){side_add_record, side}, error);
    return side->status != EXIT_USAGE;
}

void side_free(struct side *side)
{
    arena_free(&side->arena);
    arena_free(&side->machine_arena);
}
