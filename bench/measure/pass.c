/* Sets up a pass's counters and harness, and runs it in step with the rest of its CPU group. */
#include "bench/measure/pass.h"

#include "bench/codegen/reference_kernels.h"
#include "bench/measure/cpu_group.h"
#include "bench/measure/event_deferral.h"
#include "bench/measure/guest_counters.h"
#include "bench/measure/hosted_kernel.h"
#include "lib/libc.h"

/* The minimum difference of two blocks, for slow clocks: many Arm CPUs have one of 24 or 25 MHz. */
#define MIN_TARGET_TICKS 500
/* In a CPU group, blocks are long enough that the harness takes a small part of the time. */
#define GROUP_BLOCK_SECONDS 100e-6
#define BACKGROUND_BLOCK_SECONDS 500e-6
/*
 * In a guest each counter read is a VM exit of microseconds, which also evicts the kernel's code.
 */
#define GUEST_BLOCK_FACTOR 16
#define REFERENCE_UNROLL 240
#define MARKERS_UNROLL 4
/* A reference has one rate at any length, so its shorter block need only cancel the loop. */
#define REFERENCE_BASE(unroll) MAX((unroll) / 8, MARKERS_UNROLL)

/* Capacities of the sample buffers. */
#define AUTOMATIC_SAMPLES 2048
#define SURVEY_SAMPLES 16384
#define DISTURBED_SAMPLES 64

static void add_column(struct pass *pass, size_t index)
{
    const struct event *event = &pass->m->events[index];
    struct pass_column *column = &pass->columns[pass->column_count++];
    *column = (struct pass_column){index, .probe = harness_add_probe(&pass->harness, event->probe)};
    if (event->perf_metric)
        column->metrics_probe = harness_add_probe(&pass->harness, event->perf_metrics_probe);
}

static bool has_trapping_counters(const struct cpu_context *cpu)
{
    return cpu_is_guest(&cpu->info) && cpu->pmu.usable;
}

/* PERF_METRICS is reset, and in ring 3 a system register is read, through the platform. */
static bool is_read_by_trap(const struct measurement *m, const struct event *event)
{
    return event->perf_metric ||
           (event->probe.kind == PROBE_REGISTER && m->input->options.ring == RING_3);
}

static void add_columns(struct pass *pass)
{
    struct measurement *m = pass->m;
    /* The first probe is the innermost, so the clock's interval then contains no VM exit. */
    if (has_trapping_counters(m->cpu))
        harness_add_probe(&pass->harness, harness_clock_probe);
    for (size_t i = 0; i < m->event_count; i++) {
        struct event *event = &m->events[i];
        if (!event_is_in_pass(event, pass->index))
            continue;
        if (pass->column_count + 2 >= MAX_PROBES)
            event_reject(event, "too many registers to read at once");
        else if (event->perf_metric && m->memory.linker.has_markers)
            event_reject(event,
                         "a PERF_METRICS fraction cannot exclude the code that runs while paused");
        else if (pass->harness.keeps_readings_in_registers && is_read_by_trap(m, event))
            event_reject(event, "reading it enters ring 0, which accesses memory, so it needs "
                                "--readings memory");
        else
            add_column(pass, i);
    }
    pass->clock_probe = harness_add_probe(&pass->harness, harness_clock_probe);
}

static void add_pair(struct pass *pass, size_t pair_index, struct block shorter,
                     struct block longer, double seconds)
{
    struct harness *harness = &pass->harness;
    pass->pairs[pair_index] = (struct block_pair){
        .first_block = harness->block_count,
        .unroll = longer.copies - shorter.copies,
        .iteration_count = 1,
        .target_ticks = MAX(seconds_to_ticks(pass->m->cpu, seconds), MIN_TARGET_TICKS),
    };
    harness->blocks[harness->block_count++] = shorter;
    harness->blocks[harness->block_count++] = longer;
}

static void add_reference(struct pass *pass, size_t pair_index, enum reference reference,
                          uint64_t unroll)
{
    struct measurement *m = pass->m;
    struct linker *linker = arena_alloc(&m->arena, sizeof(*linker));
    linker_init(&m->arena, linker, reference_create_item(&m->arena, reference), &(struct error){});
    /* The NOPs need a precision of 2%, and the other chains 0.5%. */
    add_pair(pass, pair_index, (struct block){linker, REFERENCE_BASE(unroll), .is_looped = true},
             (struct block){linker, REFERENCE_BASE(unroll) + unroll, .is_looped = true},
             default_sampling.block_seconds / (pair_index == PAIR_NOP ? 2 : 1));
    if (is_emulated_without_pmu(m->cpu)) {
        pass->pairs[pair_index].iteration_count = EMULATED_ITERATIONS;
        pass->pairs[pair_index].target_ticks = 0;
    }
}

static void add_kernel(struct pass *pass, double group_seconds)
{
    struct measurement *m = pass->m;
    const struct unroll_config *config = &m->unroll;
    struct linker *linker = &m->memory.linker;
    uint64_t base = config->is_doubled ? config->factor : 0;
    struct block shorter = {linker, base, .is_cold = m->input->options.cache == CACHE_COLD},
                 longer = shorter;
    longer.copies += config->factor;
    longer.is_looped = config->loop_count != 0;
    shorter.is_looped = longer.is_looped && config->is_doubled;
    double factor = has_trapping_counters(m->cpu) ? GUEST_BLOCK_FACTOR : 1;
    add_pair(pass, PAIR_KERNEL, shorter, longer, m->input->sampling->block_seconds * factor);

    struct block_pair *pair = &pass->pairs[PAIR_KERNEL];
    if (m->group && !m->cpu->info.is_emulated)
        pair->target_ticks = seconds_to_ticks(m->cpu, group_seconds);
    for (size_t i = 0; i < m->event_count; i++)
        if (!m->events[i].reason[0])
            pair->target_ticks =
                MAX(pair->target_ticks, seconds_to_ticks(m->cpu, m->events[i].min_seconds));
    if (config->loop_count != AUTOMATIC) {
        pair->iteration_count = MAX(config->loop_count, 1);
        pair->target_ticks = 0;
    }
}

static void add_blocks(struct pass *pass)
{
    struct measurement *m = pass->m;
    add_kernel(pass, GROUP_BLOCK_SECONDS);
    for (size_t block = 0; block < 2 && m->unroll.is_realigned; block++)
        pass->harness.blocks[block].realign_after = m->unroll.factor;
    if (m->unroll.reloaded_registers)
        pass->harness.blocks[0].spare_reloads = m->unroll.factor;
    if (m->memory.linker.has_markers)
        add_reference(pass, PAIR_MARKERS, REFERENCE_MARKERS, MARKERS_UNROLL);
    if (m->events[EVENT_CYCLES].reason[0] && !m->result.counts[EVENT_CYCLES].is_valid &&
        strcmp(m->events[EVENT_CYCLES].name, "cycles") == 0) {
        if (cpu_group_has_smt_sibling(m)) {
            snprintf(m->events[EVENT_CYCLES].reason, sizeof(m->events->reason),
                     "no counter, and a busy SMT sibling would spoil an estimate: see ticks");
            return;
        }
        pass->columns[pass->column_count++] =
            (struct pass_column){EVENT_CYCLES, pass->clock_probe, .is_estimated = true};
        uint64_t unroll = is_emulated_without_pmu(m->cpu) ? EMULATED_UNROLL : REFERENCE_UNROLL;
        add_reference(pass, PAIR_ADD, REFERENCE_ADD, unroll);
        add_reference(pass, PAIR_NOP, REFERENCE_NOP, unroll);
        add_reference(pass, PAIR_MULTIPLY, REFERENCE_MULTIPLY, unroll);
        pass_load_calibration(pass);
    }
}

bool pass_report_failure(struct pass *pass)
{
    struct measurement *m = pass->m;
    if (measurement_is_stopped(m))
        return false;
    if (pass->has_unpaired_markers)
        return status_fail(&m->status, STATUS_ERROR,
                           "the kernel's pauses and resumes do not pair up");
    if (!pass->run_exit.counters_lost || pass->run_exit.kind == RUN_EXIT_TIMEOUT)
        return measurement_fail_run(m, &pass->harness, &pass->run_exit);
    /* The other CPUs have gone on sampling, so a group cannot start again. */
    if (m->group)
        status_set(&m->status, STATUS_ERROR, "the counters were reprogrammed or taken away");
    m->status.counters_lost = !m->group;
    return false;
}

/* Runs the kernel until `is_done`. A timeout is a peer's fault, unless all peers have finished. */
static bool run_until(struct pass *pass, bool (*is_done)(const struct measurement *m))
{
    struct measurement *m = pass->m;
    while (!is_done(m)) {
        if (!cpu_group_poll(m))
            return false;
        if (!pass_run_rounds(pass, 1)) {
            m->status.aborted_by_peer = pass->run_exit.kind == RUN_EXIT_TIMEOUT && !is_done(m);
            return false;
        }
        cpu_group_time_round(m);
        cpu_relax();
    }
    return true;
}

/* Spins until all CPUs of the group are in their critical sections, ready to sample. */
static bool wait_for_start(struct pass *pass)
{
    struct measurement *m = pass->m;
    cpu_group_signal_arrival(m);
    while (!cpu_group_has_arrived(m)) {
        if (!cpu_group_poll(m))
            return false;
        if (clock_read() > m->deadline_ticks) {
            pass->run_exit = (struct run_exit){.kind = RUN_EXIT_TIMEOUT};
            m->status.aborted_by_peer = true;
            return false;
        }
        cpu_relax();
    }
    return true;
}

/* Runs inside the critical section. On failure, pass_report_failure() finds the cause. */
static bool sample_with_group(struct pass *pass)
{
    if (!pass_calibrate(pass) || !wait_for_start(pass))
        return false;
    cpu_group_toggle_window(pass->m);
    if (!pass_sample(pass) || !run_until(pass, cpu_group_has_timed_corunners))
        return false;
    cpu_group_toggle_window(pass->m);
    cpu_group_signal_arrival(pass->m);
    return run_until(pass, cpu_group_has_arrived);
}

static bool sample_and_reduce(struct pass *pass)
{
    struct measurement *m = pass->m;
    if (!cpu_group_wait_barrier(m))
        return false;
    cpu_group_enter_critical(m);
    bool ok = sample_with_group(pass);
    cpu_group_leave_critical(m);
    if (!ok)
        return pass_report_failure(pass);
    if (m->unroll.loop_count == AUTOMATIC)
        m->unroll.loop_count = pass->pairs[PAIR_KERNEL].iteration_count;
    pass_reduce(pass);
    pass_save_calibration(pass);
    return true;
}

static bool load_and_sample(struct pass *pass)
{
    struct measurement *m = pass->m;
    if (!measurement_load_harness(m, &pass->harness))
        return false;
    size_t capacity = m->kernel->is_survey ? SURVEY_SAMPLES : AUTOMATIC_SAMPLES;
    if (m->input->options.sample_count != AUTOMATIC)
        capacity = m->input->options.sample_count;
    pass->columns[pass->column_count] =
        (struct pass_column){EVENT_CYCLES, .probe = pass->clock_probe};
    size_t sample_bytes = 2 * (pass->column_count + 1) * sizeof(double);
    pass->clean.values = xrealloc(nullptr, capacity * sample_bytes);
    pass->clean.capacity = capacity;
    pass->disturbed.values = xrealloc(nullptr, DISTURBED_SAMPLES * sample_bytes);
    pass->disturbed.capacity = DISTURBED_SAMPLES;
    pass->scratch = xrealloc(nullptr, MAX(capacity, DISTURBED_SAMPLES) * sizeof(double));
    bool ok = sample_and_reduce(pass);
    free(pass->scratch);
    free(pass->disturbed.values);
    free(pass->clean.values);
    harness_unload(&pass->harness);
    return ok;
}

static struct pass *create_pass(struct measurement *m)
{
    struct pass *pass = memset(xrealloc(nullptr, sizeof(*pass)), 0, sizeof(*pass));
    pass->m = m;
    pass->harness.memory = &m->memory;
    return pass;
}

struct pass *pass_create_for_kernel(struct measurement *m)
{
    struct pass *pass = create_pass(m);
    add_kernel(pass, GROUP_BLOCK_SECONDS);
    return pass;
}

bool pass_run_background_load(struct measurement *m)
{
    struct pass *pass = create_pass(m);
    pass->clock_probe = harness_add_probe(&pass->harness, harness_clock_probe);
    add_kernel(pass, BACKGROUND_BLOCK_SECONDS);
    bool ok = measurement_load_harness(m, &pass->harness);
    if (ok) {
        cpu_group_enter_critical(m);
        ok = pass_calibrate(pass);
        if (ok) {
            const struct block *blocks = pass->harness.blocks;
            cpu_group_start_background_load(m, (blocks[0].copies + blocks[1].copies) *
                                                   pass->pairs[PAIR_KERNEL].iteration_count);
            ok = run_until(pass, cpu_group_is_done);
        }
        cpu_group_leave_critical(m);
        if (!ok)
            pass_report_failure(pass);
        harness_unload(&pass->harness);
    }
    free(pass);
    return ok;
}

bool pass_measure(struct measurement *m, unsigned pass_index)
{
    struct pass *pass = create_pass(m);
    pass->index = pass_index;
    pass->harness.keeps_readings_in_registers = m->input->options.readings == READINGS_REGISTERS;

    uint64_t usable = m->cpu->pmu.usable;
    platform_start_counters(m->cpu, m->events, m->event_count, pass_index,
                            &pass->harness.disturbance_probes);
    /* If a counter turned out to be taken, the events must be assigned again. */
    m->status.counters_lost = m->cpu->pmu.usable != usable;
    hosted_add_probe(m, &pass->harness.disturbance_probes);
    deferral_move_unscheduled(m, pass_index);
    add_columns(pass);
    add_blocks(pass);
    bool measured = !m->status.counters_lost && load_and_sample(pass);
    platform_stop_counters(m->cpu);
    if (measured)
        guest_verify_zero_counts(pass);
    free(pass);
    return measured;
}
