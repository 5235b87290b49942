#include "bench/measure/result_record.h"

#include "bench/debug/fault_source.h"
#include "bench/measure/hosted_kernel.h"
#include "bench/measure/measurement_metrics.h"
#include "bench/plan/plan_params.h"
#include "lib/encode.h"
#include "lib/libc.h"

enum verdict result_get_verdict(const struct measurement *m, const struct expectation *expectation,
                                const struct event_result **count)
{
    size_t index = measurement_find_event(m, expectation->event);
    *count = &m->result.counts[index];
    if (!(*count)->is_valid)
        return VERDICT_NOT_COUNTED;
    if (m->cpu->info.is_emulated && !event_is_exact_when_emulated(expectation->event))
        return VERDICT_EMULATED;
    double value = (*count)->summary.value;
    if (value >= expectation->low && value <= expectation->high)
        return VERDICT_PASS;
    return (*count)->is_noisy ? VERDICT_NOISY : VERDICT_FAIL;
}

static void write_expectation(const struct measurement *m, const char *spec, struct text *out)
{
    for (size_t i = 0; i < m->kernel->expectation_count; i++) {
        const struct expectation *expectation = &m->kernel->expectations[i];
        const struct event_result *count;
        if (strcasecmp(expectation->event, spec) != 0)
            continue;
        json_open(out, "expect");
        json_put_real(out, "low", expectation->low);
        json_put_real(out, "high", expectation->high);
        json_put_string(out, "verdict",
                        verdict_get_name(result_get_verdict(m, expectation, &count)));
        json_close(out);
        return;
    }
}

static void write_value(const struct measurement *m, size_t index, struct text *out)
{
    const struct event_result *count = &m->result.counts[index];
    enum count_source source = m->cpu->info.is_emulated ? SOURCE_EMULATED : SOURCE_PMU;
    json_put_real(out, "value", count->summary.value);
    json_put_real(out, "min", count->summary.min);
    json_put_real(out, "max", count->summary.max);
    json_put_string(out, "source",
                    count_source_get_name(count->is_from_clock ? SOURCE_ESTIMATE : source));
    if (count->summary.uncertainty > 0)
        json_put_real(out, "uncertainty", count->summary.uncertainty);
    json_put_flag(out, "noisy", count->is_noisy);
    if (m->events[index].unit)
        json_put_string(out, "unit", m->events[index].unit);
    if (m->work > 0)
        json_put_real(out, "per_work", count->summary.value / (double)m->work);
    if (m->pass_count > 1)
        json_put_integer(out, "pass", m->events[index].pass);
    if (count->samples)
        json_put_reals(out, "samples", count->samples, count->sample_count);
}

/*
 * Copies the name= of the listed event `index` to `label`. Returns false if it has none, or if that
 * is the key of another count.
 */
static bool get_unique_label(const struct measurement *m, size_t index, char label[EVENT_NAME_SIZE])
{
    char other[EVENT_NAME_SIZE];
    if (!event_get_label(m->events[index].name, label))
        return false;
    for (size_t i = 0; i < m->listed_count; i++) {
        const char *spec = m->events[i].name;
        if (strcasecmp(spec, label) == 0 ||
            (i < index && strstr(spec, label) && event_get_label(spec, other) &&
             strcmp(other, label) == 0))
            return false;
    }
    return true;
}

static void write_count(const struct measurement *m, const char *spec, size_t index,
                        struct text *out)
{
    char label[EVENT_NAME_SIZE];
    bool has_label = strcmp(spec, m->events[index].name) == 0 && get_unique_label(m, index, label);
    json_open(out, has_label ? label : spec);
    if (has_label)
        json_put_string(out, "event", spec);
    if (!m->status.is_complete)
        json_put_string(out, "reason", status_get_name(m->status.code));
    else if (m->result.counts[index].is_valid)
        write_value(m, index, out);
    else
        json_put_string(out, "reason", m->events[index].reason);
    if (m->status.is_complete)
        write_expectation(m, spec, out);
    json_close(out);
}

static void write_counts(const struct measurement *m, struct text *out)
{
    json_open(out, "counts");
    for (size_t i = 0; i < m->listed_count; i++)
        write_count(m, m->events[i].name, i, out);
    /* An event repeated in another letter case was measured once, and is keyed as it was given. */
    for (size_t i = 0; i < m->input->options.events.count; i++) {
        const char *spec = m->input->options.events.items[i];
        size_t index = measurement_find_event(m, spec);
        if (strcmp(m->events[index].name, spec) != 0)
            write_count(m, spec, index, out);
    }
    json_close(out);
}

static void write_output(const char *name, double value, const char *unit, struct text *out)
{
    json_open(out, name);
    json_put_real(out, "value", value);
    json_put_string(out, "unit", unit);
    json_close(out);
}

static const char *get_work_unit(const struct measurement *m)
{
    const struct gbench_result *benchmark = m->hosted.benchmark;
    return benchmark && benchmark->work ? benchmark->work_unit : m->kernel->work_unit;
}

/* Returns the duration of one copy, which is noisy if the cycles are. */
static struct quantity get_copy_time(const struct measurement *m)
{
    struct quantity time = measurement_get_time(m);
    time.is_noisy |= m->result.counts[EVENT_CYCLES].is_noisy;
    return time;
}

double result_get_rate_unit(const char *work_unit, struct text *unit)
{
    bool is_bytes = strcasecmp(work_unit, "byte") == 0 || strcasecmp(work_unit, "bytes") == 0;
    text_printf(unit, "%s/s", is_bytes ? "GB" : work_unit);
    return is_bytes ? 1 : 1e9;
}

/* Writes the rate of work in `time`. */
static void write_rate(const struct measurement *m, const struct quantity *time, struct text *out)
{
    struct text unit = {};
    double rate = (double)m->work / time->value * result_get_rate_unit(get_work_unit(m), &unit);
    json_open(out, "rate");
    json_put_real(out, "value", rate);
    json_put_real(out, "uncertainty", rate * time->uncertainty / time->value);
    json_put_string(out, "unit", unit.data);
    json_put_flag(out, "noisy", time->is_noisy);
    json_close(out);
    text_free(&unit);
}

/* Writes the duration of one copy, and the rate of its work. */
static void write_copy_time(const struct measurement *m, struct text *out)
{
    struct quantity time = get_copy_time(m);
    if (time.reason)
        return;
    json_open(out, "time");
    json_put_real(out, "value", time.value);
    json_put_real(out, "uncertainty", time.uncertainty);
    json_put_string(out, "unit", "ns");
    json_put_flag(out, "noisy", time.is_noisy);
    json_close(out);
    if (m->work > 0 && time.value >= MIN_VISIBLE_COUNT)
        write_rate(m, &time, out);
}

/* Writes the duration of one copy, or of one unit of its work, as an output. */
static void write_time(const struct measurement *m, struct text *out)
{
    const struct event_result *ticks = &m->result.counts[measurement_find_event(m, "ticks")];
    if (!ticks->is_valid)
        return;
    json_open(out, "time");
    json_put_real(out, "value",
                  ticks->summary.value * 1e9 / (double)m->cpu->clock_hz / (double)MAX(m->work, 1));
    json_put_string(out, "unit", "ns");
    json_put_flag(out, "noisy", ticks->is_noisy);
    json_close(out);
}

static void write_outputs(const struct measurement *m, struct text *out)
{
    const struct kernel *kernel = m->kernel;
    double hz = (double)m->cpu->clock_hz;
    if (kernel->output_count == 0 && !kernel->is_survey && kernel->grouping != GROUPING_PAIRS &&
        !m->hosted.benchmark)
        return;
    json_open(out, "outputs");
    if (m->hosted.benchmark)
        gbench_result_write_counters(m->hosted.benchmark, get_copy_time(m), out);
    if (kernel->grouping == GROUPING_PAIRS)
        write_time(m, out);
    for (size_t i = 0; i < kernel->output_count; i++) {
        const struct output *output = &kernel->outputs[i];
        int64_t value = m->result.outputs[i];
        if (strcmp(output->unit, "ticks") == 0)
            write_output(output->name, (double)value * 1e9 / hz, "ns", out);
        else
            write_output(output->name, (double)value, output->unit, out);
    }
    const struct disturbance_counts *counts = &m->result.disturbances;
    if (kernel->is_survey && counts->visible_mask & 1U << DISTURBANCE_SMI)
        write_output("smis", (double)counts->smi_count * hz / (double)counts->ticks, "per second",
                     out);
    json_close(out);
}

static void write_disturbances(const struct measurement *m, struct text *out)
{
    static const char *const keys[DISTURBANCE_COUNT] = {
        [DISTURBANCE_SMI] = "smi",
        [DISTURBANCE_NMI] = "nmi",
        [DISTURBANCE_INTERRUPT] = "interrupt",
        [DISTURBANCE_THROTTLE] = "throttle",
        [DISTURBANCE_CLOCK_RATIO] = "clock_ratio",
        [DISTURBANCE_CONTENTION] = "contention",
        [DISTURBANCE_HEAP] = "heap_growth",
    };
    const struct disturbance_counts *counts = &m->result.disturbances;
    json_put_integer(out, "dropped", (int64_t)counts->dropped_count);
    for (unsigned kind = 0; kind < DISTURBANCE_COUNT; kind++) {
        if (counts->by_kind[kind] > 0 || counts->visible_mask & 1U << kind)
            json_put_integer(out, keys[kind], (int64_t)counts->by_kind[kind]);
        else if (kind < DISTURBANCE_CONTENTION)
            json_put_string(out, keys[kind], "unknown");
    }
}

void result_write_pages(const struct region *region, struct text *out)
{
    if (region->page_size)
        json_put_integer(out, "page_size", (int64_t)region->page_size);
    if (region->physical)
        json_put_hex(out, "physical", region->physical);
    if (region->node.is_known)
        json_put_integer(out, "node", region->node.id);
}

static void write_buffers(const struct measurement *m, struct text *out)
{
    static const char *const types[] = {"wb", "wc", "uc"};
    const struct kernel *kernel = m->kernel;
    if (kernel->buffer_count == 0)
        return;
    json_open(out, "buffers");
    for (size_t i = 0; i < kernel->buffer_count; i++) {
        const struct region *region = &m->memory.buffers[i];
        json_open(out, kernel->buffers[i].name);
        json_put_integer(out, "size", (int64_t)region->size);
        json_put_string(out, "memory",
                        types[region->device ? MEMORY_UNCACHED : m->input->options.memory_type]);
        json_put_flag(out, "shared", region->is_shared);
        json_put_flag(out, "persistent", region->is_persistent);
        json_put_flag(out, "executable", region->is_executable);
        if (kernel->buffers[i].original)
            json_put_string(out, "alias_of", kernel->buffers[i].original);
        if (kernel->buffers[i].address)
            json_put_hex(out, "address", region->address);
        result_write_pages(region, out);
        json_close(out);
    }
    json_close(out);
}

/* Writes the median cycles of the two blocks, from which the value is derived. */
static void write_blocks(const struct measurement *m, struct text *out)
{
    const struct event_result *cycles = &m->result.counts[EVENT_CYCLES];
    if (!cycles->is_valid)
        return;
    json_open_array(out, "blocks");
    for (uint64_t block = 0; block < 2; block++) {
        json_open(out, nullptr);
        json_put_integer(out, "copies",
                         (int64_t)((block + m->unroll.is_doubled) * measurement_get_copies(m)));
        json_put_real(out, "cycles", cycles->summary.block_medians[block]);
        json_close(out);
    }
    json_close_array(out);
}

/* Writes the settings that are needed to repeat the measurement. */
static void write_method(const struct measurement *m, struct text *out)
{
    static const char *const statistics[] = {"median", "min", "max", "mean", "trimmed"};
    const struct measure_options *options = &m->input->options;
    json_put_integer(out, "unroll", (int64_t)m->unroll.factor);
    json_put_integer(out, "loop", (int64_t)m->unroll.loop_count);
    json_put_integer(out, "samples", (int64_t)m->result.sample_count);
    json_put_integer(out, "warm_up", (int64_t)m->result.warm_up_count);
    json_put_integer(out, "align", (int64_t)options->align);
    json_put_integer(out, "align_offset", (int64_t)options->align_offset);
    json_put_string(out, "statistic", statistics[options->statistic]);
    json_put_string(out, "baseline", m->unroll.is_doubled ? "copies" : "empty");
    const char *setup = m->unroll.is_single ? "repeated" : "registers reloaded";
    if (m->unroll.consumes_setup)
        json_put_string(out, "setup", m->unroll.restore ? "memory restored" : setup);
    json_put_string(out, "cache", options->cache == CACHE_COLD ? "cold" : "warm");
    if (options->readings == READINGS_REGISTERS)
        json_put_string(out, "readings", "registers");
    json_put_integer(out, "ring", m->cpu->is_privileged && options->ring != RING_3 ? 0 : 3);
}

static uint64_t hash_code(const struct kernel *kernel)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        const struct fragment *fragment = &kernel->fragments[i];
        hash = hash_add(hash_add(hash, &(uint8_t){(uint8_t)fragment->stage}, 1), fragment->bytes,
                        fragment->size);
        for (size_t f = 0; f < fragment->fixup_count; f++) {
            const struct fixup *fixup = &fragment->fixups[f];
            const uint64_t fields[] = {fixup->offset, fixup->kind, fixup->target, fixup->index,
                                       (uint64_t)fixup->addend};
            hash = hash_add(hash, fields, sizeof(fields));
        }
    }
    return kernel->program ? hash_add(hash, &kernel->program->code_hash, sizeof(int64_t)) : hash;
}

static void write_fault(const struct fault_info *fault, struct text *out)
{
    if (!fault->run_exit.trap_name && fault->run_exit.kind != RUN_EXIT_TIMEOUT)
        return;
    json_open(out, "fault");
    if (fault->run_exit.kind == RUN_EXIT_TRAP)
        json_put_string(out, "name", fault->run_exit.trap_name);
    if (fault->is_located) {
        json_put_string(out, "stage", fault->stage);
        json_put_integer(out, "offset", (int64_t)fault->offset);
    }
    fault_write_source(fault, out);
    if (*fault->missing_feature)
        json_put_string(out, "missing_feature", fault->missing_feature);
    if (fault->run_exit.has_fault_address)
        json_put_hex(out, "address", fault->run_exit.fault_address);
    json_close(out);
}

void result_write_item(const struct plan_item *item, struct text *out)
{
    json_put_string(out, "kernel", item->kernel->name);
    if (item->build_name) {
        json_put_string(out, "variant", item->build_name);
        json_put_string(out, "first_variant", item->baseline_name);
    }
    json_put_flag(out, "summarised", item->is_summarized);
    plan_write_params(item, out);
}

static void write_members(const struct schedule *schedule, const size_t *members, size_t count,
                          struct text *out)
{
    json_open_array(out, "cpus");
    for (size_t i = 0; i < count; i++)
        json_put_integer(out, nullptr, schedule->locations[members[i]].number);
    json_close_array(out);
}

void result_write_group(const struct schedule *schedule, const struct step *step, struct text *out)
{
    if (step->has_total)
        write_members(schedule, step->members, step->measuring_count, out);
    if (step->member_count == step->measuring_count)
        return;
    json_open(out, "with");
    result_write_item(step->corunner_item, out);
    write_members(schedule, step->members + step->measuring_count,
                  step->member_count - step->measuring_count, out);
    json_put_flag(out, "pair", step->item->kernel->grouping == GROUPING_PAIRS);
    json_put_flag(out, "loaded", step->item->kernel->grouping == GROUPING_LOADED);
    json_close(out);
}

size_t result_open_record(const struct measurement *m, const struct schedule *schedule,
                          const struct step *step, struct text *out)
{
    size_t start = record_open(out, "result");
    const struct cpu_location *location = &schedule->locations[step->members[m->rank]];
    result_write_item(m->input->item, out);
    json_put_integer(out, "index", (int64_t)(step->first_result + m->rank));
    json_put_integer(out, "cpu", location->number);
    json_open(out, "site");
    cpu_location_write(location, out);
    if (m->cpu->node.is_known && m->cpu->location.number == location->number)
        json_put_integer(out, "node", m->cpu->node.id);
    json_close(out);
    result_write_group(schedule, step, out);
    json_put_string(out, "status", status_get_name(m->status.code));
    if (m->status.code != STATUS_OK)
        json_put_string(out, "message", m->status.error.message);
    json_put_flag(out, "emulated", m->cpu->info.is_emulated);
    json_put_integer(out, "passes", m->status.is_complete ? m->pass_count : 0);
    write_counts(m, out);
    if (m->status.is_complete) {
        if (m->work > 0) {
            json_put_integer(out, "work", (int64_t)m->work);
            json_put_string(out, "work_unit", get_work_unit(m));
        }
        write_copy_time(m, out);
        json_put_flag(out, "survey", m->kernel->is_survey);
        if (m->metrics) {
            json_open(out, "inputs");
            for (size_t i = m->listed_count; i < m->event_count; i++)
                if (measurement_is_first_input(m, i))
                    write_count(m, m->events[i].name, i, out);
            json_close(out);
            measurement_write_metrics(m, out);
        }
        write_outputs(m, out);
        write_method(m, out);
        write_blocks(m, out);
        write_buffers(m, out);
    }
    json_open(out, "quiet");
    if (m->status.is_complete)
        write_disturbances(m, out);
    json_close(out);
    hosted_write_result(m, out);
    write_fault(&m->status.fault, out);
    kernel_write_provenance(m->kernel, out);
    json_put_hex(out, "code_hash", hash_code(m->kernel));
    return start;
}
