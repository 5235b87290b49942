#include "bench/profile/profile.h"

#include "bench/profile/collector.h"
#include "lib/libc.h"

/* The unwinder needs a 4-byte code offset for each byte of code. */
#define MAX_CODE_BYTES (8 * MiB)

static const char *get_accuracy_note(const struct sampler *sampler)
{
    if (sampler->precise_kind == PRECISE_BRANCHES)
        return "Only taken branches are recorded, so a mispredicted branch that was not taken is "
               "missing.";
    if (sampler->precise_kind == PRECISE_LOADS && sampler->method.times_misses_only)
        return "Only a load that missed L1 has a latency: the duration of the miss. Latencies "
               "overlap, so they do not add up to the kernel's time.";
    if (sampler->precise_kind == PRECISE_LOADS)
        return "The core times one randomly tagged load at a time. Latencies overlap, so they do "
               "not add up to the kernel's time.";
    if (sampler->precise_kind == PRECISE_EVENT)
        return "The hardware recorded each sample's instruction, so there is no skid. Its callers "
               "are those at the interrupt that followed.";
    return nullptr;
}

static void write_note(const struct profile *profile, uint64_t period, struct text *out)
{
    const struct cpu_context *cpu = profile->m->cpu;
    struct text note = {};
    if (!profile->sampler.event)
        text_add(&note, "Sampled on the clock, with no counter: these are shares of time. ");
    if (profile->sampler.precise_kind)
        text_add(&note, get_accuracy_note(&profile->sampler));
    else
        text_printf(&note,
                    "%s interrupts arrive late on real CPUs, so a sample tends to fall on an "
                    "instruction after the one that caused it, or in the next function.",
                    profile->sampler.event ? "Overflow" : "Timer");
    if (cpu->job->measure.period && period > cpu->job->measure.period)
        text_add(&note,
                 " --period was raised, because the interrupts would have starved the kernel.");
    if (cpu->job->measure.period > period && period == profile->sampler.method.max_period)
        text_add(&note, " --period was lowered to the hardware's limit.");
    json_put_string(out, "note", note.data);
    text_free(&note);
}

static void write_tables(struct profile *profile, struct text *out)
{
    enum precise_kind kind = profile->sampler.precise_kind;
    if (kind == PRECISE_BRANCHES)
        branch_profile_write(&profile->branches, &profile->histogram, out);
    else
        histogram_write(&profile->histogram, out);
    if (kind == PRECISE_LOADS)
        load_profile_write(&profile->loads, &profile->histogram, &profile->sampler.method, out);
}

/* `name` is that of the event, unless the sampler uses the timer. */
static void write_record(struct profile *profile, const char *name, struct text *out)
{
    const struct cpu_context *cpu = profile->m->cpu;
    const struct sampler *sampler = &profile->sampler;
    uint64_t period = profile->period;
    size_t start = sampling_open_record(profile->m, "profile", out);
    json_put_string(out, "event", sampler->event ? name : "time");
    if (!sampler->event) {
        period = (uint64_t)((double)period * 1e9 / (double)cpu->clock_hz + 0.5);
        json_put_string(out, "unit", "ns");
    }
    json_put_integer(out, "period", (int64_t)period);
    if (sampler->method.period_event)
        json_put_string(out, "period_event", sampler->method.period_event);
    if (sampler->method.name)
        json_put_string(out, "method", sampler->method.name);
    json_put_integer(out, "samples",
                     (int64_t)(sampler->precise_kind == PRECISE_LOADS
                                   ? profile->histogram.sample_count
                                   : profile->sample_count));
    json_put_integer(out, "outside", (int64_t)profile->outside_count);
    json_put_integer(out, "broken", (int64_t)profile->histogram.broken_stack_count);
    enum count_source source = cpu->info.is_emulated ? SOURCE_EMULATED : SOURCE_PMU;
    json_put_string(out, "source",
                    count_source_get_name(sampler->event ? source : SOURCE_ESTIMATE));
    write_note(profile, period, out);
    write_tables(profile, out);
    record_close(out, start);
}

/* Opens the sampler of `profile`. Returns null, or the reason why sampling is impossible. */
static const char *open_sampler(struct profile *profile)
{
    struct sampler *sampler = &profile->sampler;
    struct event *event = sampler->event;
    if (sampler->precise_kind)
        return platform_open_precise_sampler(profile->m->cpu, sampler);
    return platform_open_sampler(profile->m->cpu, sampler, event, event != nullptr,
                                 event ? event->pass : 0);
}

/*
 * Takes the profile for which the sampler is set, of the event `name` that occurs `event_count`
 * times in a round. An error begins with `label`. Returns false if a run failed.
 */
static bool take_profile(struct profile *profile, const char *name, const char *label,
                         double event_count, struct text *out)
{
    static const char *const empty_reasons[] = {
        [PRECISE_NONE] = "no sample fell in the kernel within half of --timeout",
        [PRECISE_EVENT] = "no sample fell in the kernel within half of --timeout",
        [PRECISE_LOADS] = "no load of the kernel was sampled",
        [PRECISE_BRANCHES] = "no taken branch of the kernel was sampled"};
    profile->sampler.on_sample = collector_handle_sample;
    const char *reason = open_sampler(profile);
    bool ok = reason || collector_run(profile, event_count);
    platform_close_sampler(profile->m->cpu);
    if (ok && !reason && profile->sample_count == 0)
        reason = empty_reasons[profile->sampler.precise_kind];
    if (reason)
        sampling_set_error(profile->m, "%s: %s", label, reason);
    else if (ok)
        write_record(profile, name, out);
    arena_free(&profile->arena);
    return ok;
}

/*
 * Sets the sampler to event `index`, resolved into `event` and assigned a counter alone, or to the
 * timer. Returns the reason that the event cannot be sampled, or null.
 */
static const char *choose_source(struct profile *profile, size_t index, struct event *event)
{
    struct measurement *m = profile->m;
    pmu_resolve_event(&m->cpu->pmu, m->events[index].name, event);
    pmu_assign_counters(&m->cpu->pmu, event, 1);
    bool is_time = event->kind == EVENT_CLOCK || (index == EVENT_CYCLES && event->reason[0]);
    bool is_precise = m->input->options.precise;
    profile->sampler =
        (struct sampler){.event = is_time && platform_has_timer() && !is_precise ? nullptr : event,
                         .precise_kind = is_precise ? PRECISE_EVENT : PRECISE_NONE};
    if (!profile->sampler.event)
        return nullptr;
    if (m->events[index].reason[0])
        return m->events[index].reason;
    if (event->reason[0])
        return event->reason;
    if (event->kind != EVENT_COUNTER || event->perf_metric)
        return "the event is not on a counter that can overflow";
    return m->result.counts[index].summary.value > 0 ? nullptr
                                                     : "the kernel does not cause this event";
}

/* Returns the measured count of event `index` in a round. */
static double get_round_count(const struct profile *profile, size_t index)
{
    return profile->m->result.counts[index].summary.value * (double)profile->copies;
}

static bool profile_event(struct profile *profile, size_t index, struct text *out)
{
    struct measurement *m = profile->m;
    const char *spec = m->events[index].name;
    const char *label =
        m->input->options.precise ? arena_printf(&m->arena, "--precise %s", spec) : spec;
    struct event event = {};
    const char *reason = choose_source(profile, index, &event);
    if (reason) {
        sampling_set_error(m, "%s: %s", label, reason);
        return true;
    }
    double count = profile->sampler.event ? get_round_count(profile, index)
                                          : (double)profile->timing.block_ticks;
    return take_profile(profile, spec, label, count, out);
}

/* Takes the profile of loads or branches, whose events the platform chooses. */
static bool profile_records(struct profile *profile, enum precise_kind kind, struct text *out)
{
    struct event event = {};
    double count =
        MAX(get_round_count(profile, EVENT_CYCLES), get_round_count(profile, EVENT_INSTRUCTIONS));
    profile->sampler = (struct sampler){.event = &event, .precise_kind = kind};
    return kind == PRECISE_LOADS
               ? take_profile(profile, "loads", "--memory-access", count, out)
               : take_profile(profile, "taken-branches", "--branches", count, out);
}

static bool profile_loads(struct profile *profile, struct text *out)
{
    struct measurement *m = profile->m;
    const char *name = m->input->options.address_range;
    struct error error;
    data_map_init(&profile->data_map, &m->arena, &m->memory, &profile->debug_info);
    if (name)
        profile->range = data_map_find_name(&profile->data_map, name, &error);
    if (!name || profile->range)
        return profile_records(profile, PRECISE_LOADS, out);
    sampling_set_error(m, "--address-range: %s", error.message);
    return true;
}

/* Loads the kernel as in the longer block of its measurement. */
static bool load_harness(struct profile *profile)
{
    struct measurement *m = profile->m;
    struct block block = {.linker = &m->memory.linker,
                          .copies = m->unroll.factor << m->unroll.is_doubled,
                          .is_looped = m->unroll.loop_count != 0,
                          .is_cold = m->input->options.cache == CACHE_COLD};
    profile->copies = block.copies * MAX(m->unroll.loop_count, 1);
    harness_add_probe(&profile->harness, sampling_bracket_probe);
    harness_add_probe(&profile->harness, harness_clock_probe);
    return sampling_load_block(m, &profile->harness, block, MAX(m->unroll.loop_count, 1));
}

static void prepare_unwinder(struct profile *profile)
{
    struct measurement *m = profile->m;
    const struct region *code = &profile->harness.region;
    const size_t *first_fragment = m->memory.linker.first_fragment;
    uint32_t *code_offsets = arena_alloc(&m->arena, code->size * sizeof(*code_offsets));
    harness_get_code_offsets(&profile->harness, code_offsets);
    profile->unwinder = (struct unwinder){
        .debug_info = &profile->debug_info,
        .address = code->address,
        .size = code->size,
        .code_offsets = code_offsets,
        .fixed_code = m->memory.fixed_code,
        .body_start = kernel_get_code_offset(m->kernel, first_fragment[STAGE_BODY]),
        .body_end = kernel_get_code_offset(m->kernel, first_fragment[STAGE_BODY + 1]),
        .memory = {m->memory.regions, m->memory.region_count},
    };
    if (m->kernel->program) {
        profile->unwinder.program_size = kernel_get_code_size(m->kernel);
        profile->unwinder.body_start = 0;
        profile->unwinder.body_end = 1;
    }
}

/* Profiles each event of -e, or else cycles. */
static bool profile_events(struct profile *profile, struct text *out)
{
    struct measurement *m = profile->m;
    const struct string_list *requested = &m->input->options.events;
    for (size_t i = 0; i < m->event_count; i++) {
        bool is_requested = requested->count == 0 && i == EVENT_CYCLES;
        for (size_t k = 0; k < requested->count; k++)
            is_requested |= strcasecmp(requested->items[k], m->events[i].name) == 0;
        if (is_requested && !profile_event(profile, i, out))
            return false;
    }
    return true;
}

/* Loads and branches replace the default profile of cycles, but not one that was asked for. */
static bool take_profiles(struct profile *profile, struct text *out)
{
    const struct measure_options *options = &profile->m->input->options;
    bool has_loads = options->memory_access || options->address_range;
    bool has_events =
        options->precise || options->events.count || !(has_loads || options->branches);
    return (!has_events || profile_events(profile, out)) &&
           (!has_loads || profile_loads(profile, out)) &&
           (!options->branches || profile_records(profile, PRECISE_BRANCHES, out));
}

bool profile_run(struct measurement *m, struct text *out)
{
    struct profile *profile = arena_alloc(&m->arena, sizeof(*profile));
    profile->m = m;
    if (!debug_info_read(&m->arena, m->kernel, &profile->debug_info)) {
        sampling_set_error(m, "the kernel's debug information is damaged");
        return true;
    }
    if (!load_harness(profile))
        return false;
    bool ok = true;
    if (profile->harness.region.size > MAX_CODE_BYTES) {
        sampling_set_error(m, "all copies of the code together may be at most %lu MiB",
                           MAX_CODE_BYTES / MiB);
    } else {
        prepare_unwinder(profile);
        ok = sampling_time_rounds(m, &profile->harness, CLOCK_PROBE, &profile->timing) &&
             take_profiles(profile, out);
    }
    harness_unload(&profile->harness);
    return ok;
}
