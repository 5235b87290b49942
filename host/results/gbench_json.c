#include "host/results/gbench_json.h"

#include "bench/record/params.h"
#include "host/os/scoped.h"

#include <math.h>
#include <string.h>

#define SCHEMA_VERSION 1

/* Unlike json_put_real(), this keeps the digits of a small `value`, such as a time in seconds. */
static void put_number(struct text *out, const char *key, double value)
{
    if (!isfinite(value))
        return;
    json_put_integer(out, key, 0);
    text_truncate(out, out->length - 1);
    text_printf(out, "%.15g", value);
}

static double get_unit_nanoseconds(const char *unit)
{
    static const char *const units[] = {"us", "ms", "s"};
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (strcmp(units[i], unit) == 0)
            return pow(1000, (double)i + 1);
    return 1;
}

static void write_caches(const struct json *cpu, struct text *out)
{
    json_open_array(out, "caches");
    JSON_EACH (cache, json_get(cpu, "caches")) {
        const char *kind = json_get_string(cache, "kind");
        const char *type = strcmp(kind, "data") == 0 ? "Data" : "Unified";
        json_open(out, nullptr);
        json_put_string(out, "type", strcmp(kind, "instruction") == 0 ? "Instruction" : type);
        json_put_integer(out, "level", json_get_integer(cache, "level"));
        json_put_integer(out, "size", json_get_integer(cache, "size"));
        json_close(out);
    }
    json_close_array(out);
}

/* The context describes the first run. A record has no date and no host name. */
static void write_context(const struct json *machine, struct text *out)
{
    const struct json *cpu = json_get(machine, "cpu");
    json_open(out, "context");
    json_put_string(out, "barecount_version", json_get_string(machine, "version"));
    json_put_string(out, "executable", "barecount");
    json_put_string(out, "target", json_get_string(machine, "target"));
    json_put_string(out, "cpu", json_get_string(cpu, "brand"));
    json_put_bool(out, "emulated", json_get_bool(machine, "emulated"));
    json_put_integer(out, "num_cpus",
                     MAX(json_get_integer(json_get(machine, "topology"), "threads"), 1));
    put_number(out, "mhz_per_cpu", round(json_get_real(cpu, "clock_hz") / 1e6));
    write_caches(cpu, out);
    json_put_string(out, "library_build_type", "release");
    json_put_integer(out, "json_schema_version", SCHEMA_VERSION);
}

/* Starts an element of "benchmarks". `aggregate` is the name of a derived value, or null. */
static void open_entry(struct gbench_document *document, const char *name, const char *aggregate)
{
    struct text *out = &document->entries;
    SCOPED_TEXT entry = {}, full_name = {};
    text_printf(&full_name, "%s%s%s", name, aggregate ? "_" : "", aggregate ?: "");
    json_open(&entry, nullptr);
    json_put_string(&entry, "name", text_string(&full_name));
    text_printf(out, "%s\n%s", out->length ? "," : "", entry.data);
    json_put_integer(out, "family_index", (int64_t)document->family_count - 1);
    json_put_integer(out, "per_family_instance_index",
                     aggregate ? 0 : (int64_t)document->family.instance_count++);
    json_put_string(out, "run_name", name);
    json_put_string(out, "run_type", aggregate ? "aggregate" : "iteration");
    json_put_integer(out, "repetitions", 1);
    if (aggregate)
        json_put_string(out, "aggregate_name", aggregate);
    else
        json_put_integer(out, "repetition_index", 0);
    json_put_integer(out, "threads", 1);
}

/* Ends an entry with its `label`, and with the flags of its `time`, which also join the label. */
static void close_entry(const char *label, const struct quantity *time, struct text *out)
{
    const struct {
        const char *name;
        bool is_set;
    } flags[] = {{"emulated", time->is_emulated},
                 {"estimated", time->is_estimate},
                 {"noisy", time->is_noisy}};
    SCOPED_TEXT text = {};
    text_add(&text, label);
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        json_put_flag(out, flags[i].name, flags[i].is_set);
        if (flags[i].is_set)
            text_printf(&text, "%s[%s]", text.length ? " " : "", flags[i].name);
    }
    if (text.length)
        json_put_string(out, "label", text.data);
    json_close(out);
}

static void write_complexity(struct gbench_document *document)
{
    const struct gbench_family *family = &document->family;
    struct text *out = &document->entries;
    struct complexity_fit fit =
        complexity_fit_points(family->points, family->point_count, family->order);
    double coefficient = fit.coefficient / get_unit_nanoseconds(family->time_unit);
    open_entry(document, family->name, "BigO");
    json_put_string(out, "aggregate_unit", "time");
    put_number(out, "cpu_coefficient", coefficient);
    put_number(out, "real_coefficient", coefficient);
    json_put_string(out, "big_o", fit.order);
    json_put_string(out, "time_unit", family->time_unit);
    close_entry("", &family->flags, out);
    open_entry(document, family->name, "RMS");
    json_put_string(out, "aggregate_unit", "percentage");
    put_number(out, "rms", fit.rms);
    close_entry("", &family->flags, out);
}

static void finish_family(struct gbench_document *document)
{
    if (document->family.point_count > 1)
        write_complexity(document);
    document->family = (struct gbench_family){};
}

static const char *copy_string(struct gbench_document *document, const char *text)
{
    return arena_copy(&document->arena, text, strlen(text));
}

/* A failed instance has no "benchmark" member, so its `kernel` name alone tells its family. */
static void select_family(struct gbench_document *document, const char *kernel,
                          const struct json *benchmark)
{
    struct gbench_family *family = &document->family;
    const char *name = benchmark ? json_get_string(benchmark, "family") : kernel;
    int64_t index = benchmark ? json_get_integer(benchmark, "family_index") : -1;
    size_t length = family->name ? strlen(family->name) : 0;
    bool has_prefix = family->name && strncmp(name, family->name, length) == 0 &&
                      (name[length] == '\0' || name[length] == '/');
    if (has_prefix && (index < 0 || index == family->registration_index))
        return;
    finish_family(document);
    family->name = copy_string(document, name);
    family->registration_index = index;
    document->family_count++;
}

/* Converts `count`, of cycles or ticks, to nanoseconds at the rate of the machine's clock. */
static struct quantity estimate_time(const struct gbench_document *document, struct quantity count)
{
    if (!count.reason && document->clock_hz <= 0)
        return (struct quantity){.reason = "the clock's rate is unknown"};
    count.value *= 1e9 / document->clock_hz;
    count.uncertainty *= 1e9 / document->clock_hz;
    count.is_estimate = !count.reason;
    return count;
}

/* Returns the nanoseconds of one copy. Under emulation, an instruction counts as one. */
static struct quantity read_time(const struct gbench_document *document, const struct json *result)
{
    const struct json *counts = json_get(result, "counts");
    struct quantity instructions = quantity_read(result, json_get(counts, "instructions"));
    struct quantity ticks = quantity_read(result, json_get(counts, "ticks"));
    if (json_get(result, "time"))
        return quantity_read(result, json_get(result, "time"));
    if (instructions.is_emulated)
        return instructions;
    return estimate_time(document,
                         ticks.reason ? quantity_read(result, json_get(counts, "cycles")) : ticks);
}

/* Writes the times of an entry, or its failure. Returns false for a failure. */
static bool write_times(const struct json *record, const struct quantity *time, double real_time,
                        const char *unit, struct text *out)
{
    enum status status = status_read(record);
    if (status > STATUS_NOISY || time->reason) {
        const char *message =
            status > STATUS_NOISY ? json_get_string(record, "message") : time->reason;
        bool is_failure = status_is_failure(status);
        json_put_bool(out, is_failure ? "error_occurred" : "skipped", true);
        json_put_string(out, is_failure ? "error_message" : "skip_message", message);
        return false;
    }
    int64_t iteration_count = json_get_integer(json_get(record, "benchmark"), "iterations");
    if (iteration_count == 0)
        iteration_count =
            (int64_t)fmin(json_get_real(record, "samples") * json_get_real(record, "unroll") *
                              fmax(json_get_real(record, "loop"), 1),
                          0x1p62);
    json_put_integer(out, "iterations", MAX(iteration_count, 1));
    put_number(out, "real_time", real_time / get_unit_nanoseconds(unit));
    put_number(out, "cpu_time", time->value / get_unit_nanoseconds(unit));
    json_put_string(out, "time_unit", unit);
    put_number(out, "time_uncertainty", time->uncertainty / get_unit_nanoseconds(unit));
    return true;
}

/* The key of a count says if it is estimated or emulated, so that no chart mixes the kinds. */
static void write_counts(const struct json *result, const struct json *counts, struct text *out)
{
    JSON_EACH (count, counts) {
        struct quantity quantity = quantity_read_count(result, count, count->key);
        const char *suffix = quantity.is_estimate ? "_estimated" : "";
        SCOPED_TEXT key = {};
        text_printf(&key, "%s%s", count->key, quantity.is_emulated ? "_emulated" : suffix);
        if (!quantity_read(result, count).reason && strcmp(count->key, "ticks") != 0 &&
            !json_get(json_get(result, "outputs"), text_string(&key)))
            put_number(out, text_string(&key), quantity.value);
    }
}

static void write_counters(const struct json *result, const struct quantity *time, struct text *out)
{
    const struct json *benchmark = json_get(result, "benchmark");
    bool is_bytes = strcmp(json_get_string(result, "work_unit"), "byte") == 0;
    if (json_get(result, "work") && !time->is_emulated)
        put_number(out, is_bytes ? "bytes_per_second" : "items_per_second",
                   json_get_real(result, "work") * 1e9 / time->value);
    write_counts(result, json_get(result, "counts"), out);
    write_counts(result, json_get(result, "metrics"), out);
    JSON_EACH (output, json_get(result, "outputs")) {
        /* Google Benchmark gives an inverted rate in seconds. */
        bool is_duration = benchmark && strcmp(json_get_string(output, "unit"), "ns") == 0;
        if (!quantity_read(result, output).reason)
            put_number(out, output->key, json_get_real(output, "value") / (is_duration ? 1e9 : 1));
    }
}

/* Appends what distinguishes `record` from others of its kernel to `name`. */
static void append_qualifiers(const struct gbench_document *document, const struct json *record,
                              struct text *name)
{
    JSON_EACH (param, json_get(record, "params")) {
        text_printf(name, "/%s:", param->key);
        param_append_value(name, param);
    }
    if (json_get(record, "variant"))
        text_printf(name, "/variant:%s", json_get_string(record, "variant"));
    if (json_get_bool(record, "total"))
        text_add(name, "/cpu:total");
    else if (document->has_several_cpus)
        text_printf(name, "/cpu:%ld", json_get_integer(record, "cpu"));
    if (json_get(record, "cpus"))
        text_printf(name, "/cpus:%zu", json_count(json_get(record, "cpus")));
    const struct json *with = json_get(record, "with");
    if (json_get_bool(with, "pair") && json_first(json_get(with, "cpus")))
        text_printf(name, "/with:%.0f", json_first(json_get(with, "cpus"))->number);
    else if (with)
        text_printf(name, "/with:%s", json_get_string(with, "kernel"));
}

static void add_complexity_point(struct gbench_document *document, const struct json *complexity,
                                 double real_time, const char *unit)
{
    struct gbench_family *family = &document->family;
    struct complexity_point point = {json_get_real(complexity, "n"), real_time,
                                     json_get_real(complexity, "term")};
    ARENA_PUSH(&document->arena, family->points, family->point_count, point);
    family->order = copy_string(document, json_get_string(complexity, "order"));
    family->time_unit = copy_string(document, unit);
}

static void add_result(struct gbench_document *document, const struct json *result)
{
    const struct json *benchmark = json_get(result, "benchmark");
    const char *unit = benchmark ? json_get_string(benchmark, "time_unit") : "ns";
    struct quantity time = read_time(document, result);
    time.is_noisy |= status_read(result) == STATUS_NOISY;
    double real_time = time.value;
    if (json_get_bool(benchmark, "manual_time"))
        real_time = json_get_real(json_get(json_get(result, "outputs"), "manual_time"), "value");

    SCOPED_TEXT name = {};
    text_add(&name, json_get_string(result, "kernel"));
    select_family(document, text_string(&name), benchmark);
    append_qualifiers(document, result, &name);
    open_entry(document, text_string(&name), nullptr);
    bool has_time = write_times(result, &time, real_time, unit, &document->entries);
    if (has_time)
        write_counters(result, &time, &document->entries);
    close_entry(json_get_string(result, "label"), &time, &document->entries);

    /* One curve cannot describe the times of several builds or CPUs. */
    if (has_time && json_get(benchmark, "complexity") && !json_get(result, "variant") &&
        !document->has_several_cpus) {
        add_complexity_point(document, json_get(benchmark, "complexity"), real_time, unit);
        quantity_merge_flags(&document->family.flags, &time);
    }
    if (!document->custom_context.length)
        JSON_EACH (entry, json_get(benchmark, "context"))
            json_put_string(&document->custom_context, entry->key, entry->string ?: "");
}

/* Adds `timing`, in cycles, of the record `instruction`. `kind` ends the entry's name. */
static void add_timing(struct gbench_document *document, const struct json *instruction,
                       const struct json *timing, const char *kind)
{
    struct quantity cycles = quantity_read(instruction, timing);
    struct quantity time = estimate_time(document, cycles);
    SCOPED_TEXT name = {};
    text_printf(&name, "%s/%s", json_get_string(instruction, "form"), kind);
    if (json_get(timing, "from"))
        text_printf(&name, ":%s>%s", json_get_string(timing, "from"),
                    json_get_string(timing, "to"));
    append_qualifiers(document, instruction, &name);
    open_entry(document, text_string(&name), nullptr);
    write_times(instruction, &time, time.value, "ns", &document->entries);
    close_entry(json_get(timing, "bound") ? "upper bound" : "", &time, &document->entries);
}

void gbench_add_record(struct gbench_document *document, struct record *record)
{
    const struct json *json = record_get_json(record);
    if (record->type == RECORD_MACHINE) {
        finish_family(document);
        document->clock_hz = json_get_real(json_get(json, "cpu"), "clock_hz");
        document->has_several_cpus = json_count(json_get(json, "cpus")) > 1;
        if (!document->context.length)
            write_context(json, &document->context);
    } else if (record->type == RECORD_RESULT) {
        add_result(document, json);
    } else if (record->type == RECORD_INSTRUCTION) {
        select_family(document, json_get_string(json, "form"), nullptr);
        add_timing(document, json, json_get(json, "throughput"), "throughput");
        JSON_EACH (latency, json_get(json, "latency"))
            add_timing(document, json, latency, "latency");
    }
}

void gbench_finish(struct gbench_document *document, struct text *out)
{
    finish_family(document);
    if (document->entries.length && !document->context.length)
        write_context(nullptr, &document->context);
    if (document->context.length)
        text_printf(out, "{%s%s%s},\n\"benchmarks\":[%s\n]}\n", document->context.data,
                    document->custom_context.length ? "," : "",
                    text_string(&document->custom_context), text_string(&document->entries));
    text_free(&document->entries);
    text_free(&document->custom_context);
    text_free(&document->context);
    arena_free(&document->arena);
}
