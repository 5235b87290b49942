/*
 * One execution is timed from the fresh state and from the consumed one. Both times it is the same
 * code after the same copying, so only the contents of the state can make a difference.
 */
#include "bench/validate/setup_check.h"

#include "bench/builtin/builtin_kernels.h"
#include "bench/measure/measurement_phases.h"
#include "lib/libc.h"

/* A loop that counts in a register has at least this many instructions. */
#define MIN_LOOP_INSTRUCTIONS 3

/* A second execution counts as endless after this many times the first, plus this margin. */
#define ENDLESS_FACTOR 100
#define ENDLESS_SECONDS 0.1
#define ENDLESS_ATTEMPTS 2

#define MAX_PAIRS 5
#define MAX_BATCH_ROUNDS 32
#define BATCH_SECONDS 200e-6
#define MIN_DIFFERENCE_SECONDS 3e-9
#define MIN_RATIO 1.1
/* A counter may also index data of varying cost, and zeroed memory may be filled on first use. */
#define MIN_AMBIGUOUS_RATIO 2.0

/* Copies that take less than this fraction of a single execution have lost their dependency. */
#define MIN_OVERLAP_RATIO 0.7

static const struct unroll_config single_execution = {.factor = 1, .is_single = true};

/* The ticks of one execution from each state. */
struct comparison {
    double fresh_ticks, consumed_ticks;
    bool differs;
};

static bool has_sample_setup(const struct measurement *m)
{
    return linker_has_stage(&m->memory.linker, STAGE_INIT) ||
           linker_has_stage(&m->memory.linker, STAGE_LATE_INIT);
}

static bool is_checkable(const struct measurement *m)
{
    /* The user requests single executions without warm-up in order to see the first ones. */
    bool shows_warm_up = measurement_is_single(m) && m->input->options.warm_up_count == 0;
    return !m->input->options.steady_state && !m->group && !shows_warm_up &&
           !m->kernel->basic_block.is_enabled && !m->kernel->benchmark_address &&
           !builtin_has_kernel(m->kernel);
}

/* Runs the set-up alone. Returns false if it does not finish, but stops `m` only for a timeout. */
static bool run_setup(struct measurement *m)
{
    struct harness *harness = measurement_create_harness(m, 1, 0);
    if (!harness_load(harness, &(struct error){}))
        return false;
    struct run_exit run_exit;
    bool completed = measurement_try_run(m, harness, 1, m->deadline_ticks, &run_exit);
    harness_unload(harness);
    if (!completed && run_exit.kind == RUN_EXIT_TIMEOUT)
        measurement_fail_run(m, harness, &run_exit);
    return completed;
}

/*
 * `1: dec ecx; jnz 1b` starts its second execution from zero, and no measurement of that would
 * end. Sets `consumes_setup` in that case. Returns false if the first execution fails.
 */
static bool detect_endless_repeat(struct measurement *m)
{
    struct harness *harness = measurement_create_harness(m, 1, 1);
    harness->blocks[0].is_looped = true;
    if (!measurement_load_harness(m, harness))
        return false;
    struct run_exit run_exit;
    uint64_t start = clock_read();
    m->memory.control->iteration_counts[0] = 1;
    bool completed = measurement_try_run(m, harness, 1, m->deadline_ticks, &run_exit);
    uint64_t limit =
        ENDLESS_FACTOR * (clock_read() - start) + seconds_to_ticks(m->cpu, ENDLESS_SECONDS);
    bool is_endless = completed && 2 * limit * ENDLESS_ATTEMPTS < measurement_get_timeout_ticks(m);
    m->memory.control->iteration_counts[0] = 2;
    for (int attempt = 0; is_endless && attempt < ENDLESS_ATTEMPTS; attempt++)
        is_endless = !measurement_try_run(m, harness, 1, clock_read() + limit, &run_exit) &&
                     run_exit.kind == RUN_EXIT_TIMEOUT;
    harness_unload(harness);
    m->unroll.consumes_setup = is_endless;
    return completed || measurement_fail_run(m, harness, &run_exit);
}

bool setup_check_begin(struct setup_check *check, struct measurement *m)
{
    *check = (struct setup_check){.state.m = m};
    if (!is_checkable(m))
        return true;
    /* A single execution always follows that set-up, so only the state before it can be stale. */
    bool repeats_after_setup = has_sample_setup(m) && !measurement_is_single(m);
    if (repeats_after_setup && !run_setup(m))
        return m->status.code == STATUS_OK;
    check->is_enabled = true;

    uint64_t start = clock_read();
    struct snapshot *fresh = &check->state.fresh;
    bool with_areas = has_sample_setup(m) || linker_has_stage(&m->memory.linker, STAGE_ONCE);
    if (snapshot_select_all(fresh, &m->memory, with_areas) > m->cpu->limits->max_snapshot_bytes)
        fresh->span_count = 0;
    snapshot_capture(fresh, &m->memory, 0, &(struct error){});
    m->deadline_ticks += clock_read() - start;

    const struct measure_options *options = &m->input->options;
    if (!repeats_after_setup || options->unroll != AUTOMATIC || options->loop_count != AUTOMATIC)
        return true;
    return detect_endless_repeat(m);
}

/* Sets `ticks` to the interquartile mean of a batch, which resolves a coarse clock too. */
static bool time_batch(struct consumed_state *state, struct harness *harness, double *ticks)
{
    struct measurement *m = state->m;
    struct run_exit run_exit;
    memcpy(m->memory.control->registers[0], state->fresh_registers, sizeof(state->fresh_registers));
    uint64_t start = clock_read();
    if (!measurement_try_run(m, harness, 1, m->deadline_ticks, &run_exit))
        return false;
    size_t round_count = seconds_to_ticks(m->cpu, BATCH_SECONDS) / MAX(clock_read() - start, 1);
    round_count = MIN(round_count, MAX_BATCH_ROUNDS);
    if (round_count > 0 &&
        !measurement_try_run(m, harness, round_count, m->deadline_ticks, &run_exit))
        return false;
    round_count = MAX(round_count, 1);

    double values[MAX_BATCH_ROUNDS], sum = 0;
    for (size_t round = 0; round < round_count; round++)
        values[round] = (double)harness_get_count(harness, round, 1, 0) -
                        (double)harness_get_count(harness, round, 0, 0);
    stats_get_median(values, round_count);
    size_t outlier_count = round_count / 4;
    for (size_t i = outlier_count; i < round_count - outlier_count; i++)
        sum += values[i];
    *ticks = MAX(sum / (double)(round_count - 2 * outlier_count), 0);
    return true;
}

static bool time_pair(struct consumed_state *state, struct harness *harness, double *fresh_ticks,
                      double *consumed_ticks)
{
    if (!time_batch(state, harness, fresh_ticks))
        return false;
    consumed_state_swap(state);
    bool ok = time_batch(state, harness, consumed_ticks);
    consumed_state_swap(state);
    return ok;
}

/*
 * The states differ if all pairs of batches but at most one differ by `min_ratio`, in one
 * direction.
 */
static struct comparison compare_batches(struct consumed_state *state, struct harness *harness,
                                         double min_ratio)
{
    const struct cpu_context *cpu = state->m->cpu;
    double resolution =
        MIN_DIFFERENCE_SECONDS * (double)cpu->clock_hz + (double)cpu->clock_step / 2;
    double fresh[MAX_PAIRS], consumed[MAX_PAIRS];
    size_t pair_count = 0, slower_count = 0, faster_count = 0, outlier_count = 0;
    while (pair_count < MAX_PAIRS && outlier_count < 2 &&
           time_pair(state, harness, &fresh[pair_count], &consumed[pair_count])) {
        slower_count += fresh[pair_count] > consumed[pair_count] * min_ratio + resolution;
        faster_count += consumed[pair_count] > fresh[pair_count] * min_ratio + resolution;
        outlier_count = ++pair_count - MAX(slower_count, faster_count);
    }
    if (pair_count == 0)
        return (struct comparison){};
    return (struct comparison){stats_get_median(fresh, pair_count),
                               stats_get_median(consumed, pair_count),
                               outlier_count <= pair_count / MAX_PAIRS};
}

/* What the two timed states differ in. */
enum state_scope {
    SCOPE_ALL,    /* registers and memory, which replace what each sample's set-up leaves */
    SCOPE_MEMORY, /* the same for memory alone */
    SCOPE_PERSISTENT_MEMORY, /* memory before that set-up, which may renew it */
};

static struct comparison compare_states(struct consumed_state *state, enum state_scope scope)
{
    struct measurement *m = state->m;
    struct harness *harness = measurement_create_harness(m, 2, 1);
    harness_add_probe(harness, harness_clock_probe);
    harness->injected_registers = scope == SCOPE_ALL ? state->register_mask : 0;
    if (scope == SCOPE_PERSISTENT_MEMORY)
        m->memory.restore = state->fresh;
    else
        harness->injected = &state->fresh;
    bool loaded = harness_load(harness, &(struct error){});
    m->memory.restore = (struct snapshot){};
    if (!loaded)
        return (struct comparison){};
    bool is_ambiguous = scope == SCOPE_PERSISTENT_MEMORY ? !state->has_input : state->has_counter;
    struct comparison comparison =
        compare_batches(state, harness, is_ambiguous ? MIN_AMBIGUOUS_RATIO : MIN_RATIO);
    harness_unload(harness);
    return comparison;
}

static bool reject_kernel(struct measurement *m, const struct comparison *comparison,
                          const char *cause, const char *remedy)
{
    double nanoseconds = 1e9 / (double)m->cpu->clock_hz;
    return status_fail(&m->status, STATUS_ERROR,
                       "%s, so its first execution takes %.0f ns and later ones %.0f ns: %s "
                       "to measure the first, or give --steady-state to measure the later ones",
                       cause, comparison->fresh_ticks * nanoseconds,
                       comparison->consumed_ticks * nanoseconds, remedy);
}

/*
 * Measures again in newly mapped memory, with a fresh set-up for each execution as `unroll` says.
 */
static bool measure_again(struct setup_check *check, struct unroll_config unroll)
{
    struct measurement *m = check->state.m;
    setup_check_close(check);
    kernel_memory_close(&m->memory);
    m->unroll = (struct unroll_config){.restore = unroll.restore,
                                       .session_contents = unroll.session_contents};
    m->status.code = STATUS_OK;
    m->event_count = 0;
    measurement_list_events(m);
    if (!measurement_open(m) || (!unroll.is_single && !measurement_choose_unroll(m)))
        return false;
    if (unroll.is_single)
        m->unroll = unroll;
    m->unroll.consumes_setup = true;
    m->unroll.reloaded_registers = m->memory.reloaded_registers = unroll.reloaded_registers;
    return measurement_run_passes(m);
}

/*
 * Measures with the consumed registers reloaded before each copy, which keeps the blocks long
 * enough for a coarse clock. Returns false if reloads would shift an aligned body, let a pointer
 * overrun its memory, change the cost of a copy, or access memory against --readings.
 */
static bool measure_with_reloads(struct setup_check *check)
{
    struct measurement *m = check->state.m;
    const struct measure_options *options = &m->input->options;
    if (options->has_explicit_alignment || options->readings == READINGS_REGISTERS ||
        !measure_again(check, single_execution))
        return false;
    struct summary single = m->result.counts[EVENT_CYCLES].summary;
    struct unroll_config reloading = {.reloaded_registers = check->state.register_mask};
    if (!measure_again(check, reloading))
        return false;
    double cycles = m->result.counts[EVENT_CYCLES].summary.value;
    return cycles >= MIN_OVERLAP_RATIO * single.value &&
           cycles <= MIN_RATIO * single.value + single.uncertainty;
}

/* Sets `comparison` to the one that found a difference, and returns the scope of its cause. */
static enum state_scope find_cause(struct consumed_state *state, struct comparison *comparison)
{
    struct measurement *m = state->m;
    bool repeats = measurement_get_copies(m) << m->unroll.is_doubled > 1;
    bool may_loop = m->memory.linker.body_instruction_count >= MIN_LOOP_INSTRUCTIONS;
    bool within_sample = repeats && (has_sample_setup(m) || may_loop);
    if (!consumed_state_find(state, within_sample) || (!state->has_memory && !state->register_mask))
        return SCOPE_ALL;
    if (within_sample) {
        *comparison = compare_states(state, SCOPE_ALL);
        if (!comparison->differs || !state->has_memory ||
            (state->register_mask && !compare_states(state, SCOPE_MEMORY).differs))
            return SCOPE_ALL;
    }
    struct comparison persistent = compare_states(state, SCOPE_PERSISTENT_MEMORY);
    if (!persistent.differs)
        return SCOPE_MEMORY;
    *comparison = persistent;
    return SCOPE_PERSISTENT_MEMORY;
}

bool setup_check_finish(struct setup_check *check)
{
    struct consumed_state *state = &check->state;
    struct measurement *m = state->m;
    const struct measure_options *options = &m->input->options;
    /* The heap's checkpoint has been replacing the state that the body left. */
    if (!check->is_enabled || m->memory.program.checkpoint.span_count > 0)
        return true;
    /* The check has half of a timeout of its own, so a slow kernel keeps its measurement. */
    uint64_t deadline = m->deadline_ticks, start = clock_read();
    m->deadline_ticks = start + measurement_get_timeout_ticks(m) / 2;
    struct comparison comparison = {};
    enum state_scope cause = find_cause(state, &comparison);
    m->deadline_ticks = deadline + (clock_read() - start);
    if (!comparison.differs) {
        if (state->consumed.region.size > 0)
            snapshot_restore(&state->consumed, &m->memory);
        return true;
    }
    if (cause == SCOPE_PERSISTENT_MEMORY && !state->has_input)
        return reject_kernel(m, &comparison, "the body changes memory that no set-up resets",
                             "reset it in bc_init");

    if (cause == SCOPE_ALL && measure_with_reloads(check))
        return true;
    if (measurement_is_stopped(m) && m->status.code != STATUS_FAULT)
        return false;
    m->status.fault = (struct fault_info){};
    if ((options->unroll != AUTOMATIC && options->unroll > 1) ||
        (options->loop_count != AUTOMATIC && options->loop_count > 1))
        return reject_kernel(m, &comparison, "the body uses up its set-up",
                             "leave out --unroll and --loop");
    struct unroll_config unroll = single_execution;
    if (cause == SCOPE_PERSISTENT_MEMORY) {
        struct snapshot *restore = arena_alloc(&m->arena, sizeof(*restore));
        *restore = state->fresh;
        restore->region = (struct region){};
        unroll.restore = restore;
        /* Opening the memory again does not renew a buffer of the session. */
        if (m->cpu->job->session.id)
            unroll.session_contents = (const uint8_t *)arena_copy(
                &m->arena, state->fresh.region.view, state->fresh.region.size);
    }
    return measure_again(check, unroll);
}

void setup_check_close(struct setup_check *check)
{
    snapshot_close(&check->state.consumed, &check->state.m->memory);
    snapshot_close(&check->state.fresh, &check->state.m->memory);
}
