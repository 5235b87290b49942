/*
 * Trial runs start from the block's initial state, and a page fault maps the page and starts the
 * run again. So the samples, which repeat those runs, touch no new page.
 *
 * The first of these methods that works is used. Each changes more than the one before it:
 *  1. The copies run in a loop, as those of any kernel do.
 *  2. Registers are rewound at the end of each iteration, without breaking their dependencies.
 *  3. The same, with fewer copies or other initial values.
 *  4. Registers are reloaded before each copy.
 *  5. Each sample is one execution.
 */
#include "bench/block/basic_block.h"

#include "bench/measure/measurement_phases.h"
#include "bench/measure/pass.h"
#include "lib/libc.h"

/* A single execution that takes less than this is dominated by the harness and cold caches. */
#define FAST_SECONDS 2e-6
#define TIMING_ATTEMPTS 3
/* A trial loop runs for this many times the difference of a sample's two blocks. */
#define LOOP_MARGIN 3
#define LOOP_GROWTH 4
/* With fewer copies than this, rewinding costs as much as the copies that it is subtracted from. */
#define MIN_REWOUND_FACTOR 2

/* Which new pages a trial run may map. */
enum page_policy { MAP_NONE, MAP_WITHIN_L1, MAP_ANY };

struct search {
    struct measurement *m;
    struct harness *harness; /* the loaded one, or null */
    struct run_exit run_exit;
    /* Of the runs with the current values. */
    bool has_run;
    uint64_t first_results[EMIT_MAX_REGISTERS]; /* the registers after one execution */
    uint32_t drifting_registers;                /* those that later executions change again */
    uint32_t changed_registers; /* those that differ from their set-up values after any run */

    struct unroll_config unroll; /* the configuration that any kernel would get; or all zeros */
};

/* Returns the registers through which one execution can affect the next. */
static uint32_t get_inputs(const struct measurement *m)
{
    return (uint32_t)m->kernel->basic_block.input_register_mask;
}

static void unload_harness(struct search *search)
{
    if (search->harness)
        harness_unload(search->harness);
    search->harness = nullptr;
}

/* Loads a harness with an empty block, and a loop around `copies` copies. */
static bool load_harness(struct search *search, uint64_t copies)
{
    unload_harness(search);
    struct harness *harness = measurement_create_harness(search->m, 2, copies);
    harness->blocks[1].is_looped = true;
    harness->stores_registers = true;
    harness_add_probe(harness, harness_clock_probe);
    if (measurement_load_harness(search->m, harness))
        search->harness = harness;
    return search->harness != nullptr;
}

/* Returns true if the last run ended in a page fault, and `policy` allowed to map that page. */
static bool map_missing_page(struct search *search, enum page_policy policy)
{
    struct kernel_memory *memory = &search->m->memory;
    const struct run_exit *run_exit = &search->run_exit;
    uint64_t address = run_exit->fault_address;
    if (!run_exit->has_fault_address || address == run_exit->pc || policy == MAP_NONE)
        return false;
    return (policy == MAP_ANY || block_memory_fits_l1(&memory->block, address)) &&
           block_memory_map_page(memory, address);
}

/* Resets the memory and runs the one-time set-up. Its harness replaces the loaded one meanwhile. */
static bool reset_state(struct search *search)
{
    struct measurement *m = search->m;
    block_memory_reset(&m->memory);
    if (!linker_has_stage(&m->memory.linker, STAGE_ONCE))
        return true;
    struct harness once = {.memory = &m->memory, .only_stage = STAGE_ONCE};
    if (search->harness)
        harness_unload(search->harness);
    bool ok = measurement_load_harness(m, &once), is_loaded = ok;
    while (ok && !measurement_try_run(m, &once, 1, m->deadline_ticks, &search->run_exit)) {
        ok = map_missing_page(search, MAP_ANY) || measurement_fail_run(m, &once, &search->run_exit);
        block_memory_reset(&m->memory);
    }
    if (is_loaded)
        harness_unload(&once);
    if (search->harness && !(ok && measurement_load_harness(m, search->harness))) {
        search->harness = nullptr;
        return false;
    }
    return ok;
}

static void observe_run(struct search *search)
{
    struct kernel_memory *memory = &search->m->memory;
    const struct control_block *control = memory->control;
    const uint64_t *initial = control->registers[0], *results = control->registers[1];
    if (!search->has_run)
        memcpy(search->first_results, results, sizeof(search->first_results));
    search->has_run = true;
    for (int i = 0; i < EMIT_MAX_REGISTERS; i++) {
        uint32_t bit = i == search->m->kernel->loop_register ? 0 : 1U << i;
        search->changed_registers |= results[i] != initial[i] ? bit : 0;
        search->drifting_registers |= results[i] != search->first_results[i] ? bit : 0;
    }
    memory->block.has_assists |= emit_has_assists(control->state);
}

/*
 * Runs `iteration_count` iterations of the loaded harness from the initial state. Returns false if
 * they fail, but stops the measurement only for a cause that no other method can avoid.
 */
static bool run_trial(struct search *search, uint64_t iteration_count, enum page_policy policy)
{
    struct measurement *m = search->m;
    while (!measurement_is_stopped(m) && reset_state(search)) {
        m->memory.control->iteration_counts[1] = iteration_count;
        if (measurement_try_run(m, search->harness, 1, m->deadline_ticks, &search->run_exit)) {
            observe_run(search);
            return true;
        }
        if (search->run_exit.kind == RUN_EXIT_TIMEOUT || search->run_exit.is_invalid_opcode)
            return measurement_fail_run(m, search->harness, &search->run_exit);
        if (!map_missing_page(search, policy))
            break;
    }
    return false;
}

static double get_trial_seconds(const struct search *search)
{
    return ticks_to_seconds(search->m->cpu, harness_get_count(search->harness, 0, 1, 0));
}

/* Chooses the configuration of an ordinary kernel, after a trial of one execution. */
static void choose_default_unroll(struct search *search)
{
    struct measurement *m = search->m;
    double fast_seconds = FAST_SECONDS * m->cpu->limits->slowdown;
    double seconds = get_trial_seconds(search);
    for (int i = 1; i < TIMING_ATTEMPTS && seconds > fast_seconds && run_trial(search, 1, MAP_ANY);
         i++)
        seconds = MIN(seconds, get_trial_seconds(search));
    measurement_set_unroll(m, seconds > fast_seconds ? seconds : 0);
    search->unroll = m->unroll;
}

/* Starts again with `values`, and runs one execution. */
static bool run_first_execution(struct search *search, enum block_values values)
{
    block_memory_select_values(&search->m->memory, values);
    search->has_run = false;
    search->changed_registers = search->drifting_registers = 0;
    if (!load_harness(search, 1) || !run_trial(search, 1, MAP_ANY))
        return false;
    if (search->unroll.factor == 0)
        choose_default_unroll(search);
    return !measurement_is_stopped(search->m);
}

/* Returns the largest unroll factor that runs and fits in the L1s, or 0. One copy is loaded. */
static uint64_t find_factor(struct search *search)
{
    struct measurement *m = search->m;
    bool is_fixed = m->input->options.unroll != AUTOMATIC || search->unroll.is_single;
    enum page_policy policy = is_fixed ? MAP_ANY : MAP_WITHIN_L1;
    uint64_t factor = search->unroll.factor;
    while (factor > 0 && !run_trial(search, factor << search->unroll.is_doubled, policy)) {
        if (is_fixed)
            return 0;
        factor = factor > 8 ? factor / 2 : factor - 1;
    }
    return factor;
}

/*
 * Returns UINT64_MAX if the loaded harness, from `count` iterations on, runs for as long as a
 * sample needs or for `max_count` iterations. Otherwise returns the largest count that ran, or 0.
 */
static uint64_t find_loop_limit(struct search *search, uint64_t count, uint64_t max_count,
                                enum page_policy policy)
{
    const struct measurement *m = search->m;
    double seconds = LOOP_MARGIN * m->input->sampling->block_seconds * m->cpu->limits->slowdown;
    bool is_fixed = search->unroll.loop_count != AUTOMATIC;
    for (uint64_t good_count = 0;; count *= LOOP_GROWTH) {
        count = is_fixed ? max_count : MIN(count, max_count);
        if (!run_trial(search, count, policy))
            return good_count;
        good_count = count;
        /* The first run may be slow only because the caches are cold. */
        if (count == max_count || (count > 1 && get_trial_seconds(search) > seconds))
            return UINT64_MAX;
    }
}

/* Fits the loop of the measurement to its factor. One copy is loaded, and then perhaps more. */
static bool choose_loop(struct search *search)
{
    struct measurement *m = search->m;
    struct unroll_config *unroll = &m->unroll;
    uint64_t copies = unroll->factor << unroll->is_doubled, max_count = unroll->loop_count;
    if (max_count == AUTOMATIC)
        max_count = is_emulated_without_pmu(m->cpu) ? EMULATED_ITERATIONS : UINT32_MAX;
    if (max_count <= 1 || find_loop_limit(search, LOOP_GROWTH * LOOP_GROWTH * copies,
                                          max_count * copies, MAP_NONE) == UINT64_MAX)
        return true;
    /* A register can be back at its initial value in one block and not in the other. */
    if (!run_trial(search, unroll->factor, MAP_NONE))
        return false;
    m->memory.block.rewound_registers =
        search->drifting_registers & get_inputs(m) & ~m->memory.reloaded_registers;
    /* A pointer that is kept in memory is not rewound, so it may limit the loop. */
    uint64_t limit = UINT64_MAX;
    for (uint64_t size = unroll->factor; size <= copies; size += unroll->factor) {
        if (!load_harness(search, size))
            return false;
        limit = MIN(limit, find_loop_limit(search, LOOP_GROWTH, max_count, MAP_WITHIN_L1));
    }
    if (limit == UINT64_MAX || measurement_is_stopped(m))
        return !measurement_is_stopped(m);
    if (unroll->loop_count != AUTOMATIC)
        return status_fail(&m->status, STATUS_ERROR,
                           "the block overruns its memory in --loop %lu; lower or omit it",
                           unroll->loop_count);
    unroll->loop_count = MAX(limit, 1);
    return true;
}

/* How well one choice of values works. */
struct candidate {
    enum block_values values;
    bool is_usable; /* one execution runs */
    bool has_assists;
    uint64_t factor;
};

static bool is_better(const struct candidate *candidate, const struct candidate *best)
{
    if (!best->is_usable || !candidate->is_usable)
        return candidate->is_usable;
    if ((candidate->factor > 0) == (best->factor > 0) &&
        candidate->has_assists != best->has_assists)
        return best->has_assists;
    return candidate->factor > best->factor;
}

static struct candidate try_values(struct search *search, enum block_values values, bool reloads)
{
    struct kernel_memory *memory = &search->m->memory;
    struct candidate candidate = {values, .is_usable = run_first_execution(search, values)};
    if (candidate.is_usable && reloads) {
        memory->reloaded_registers = search->changed_registers & get_inputs(search->m);
        candidate.is_usable = load_harness(search, 1);
    }
    if (candidate.is_usable)
        candidate.factor = find_factor(search);
    candidate.has_assists = memory->block.has_assists;
    return candidate;
}

/* A loop's count must be small, so a block that has one starts with small values. */
static enum block_values get_values(const struct measurement *m, unsigned attempt)
{
    static_assert(VALUES_POINTERS == 0 && VALUES_SMALL_INDEXES == 1);
    return m->kernel->basic_block.consumes_registers && attempt < 2 ? !attempt : attempt;
}

/* Returns the best values. If they are usable, their pages are mapped and one copy is loaded. */
static struct candidate choose_values(struct search *search, bool reloads)
{
    struct measurement *m = search->m;
    struct candidate best = {};
    for (unsigned attempt = 0; attempt < VALUES_COUNT && !measurement_is_stopped(m); attempt++) {
        struct candidate candidate = try_values(search, get_values(m, attempt), reloads);
        if (candidate.is_usable && candidate.factor == search->unroll.factor &&
            !candidate.has_assists)
            return candidate;
        if (is_better(&candidate, &best))
            best = candidate;
    }
    return best.is_usable && !measurement_is_stopped(m) ? try_values(search, best.values, reloads)
                                                        : best;
}

/* Stops the measurement with the fault of one execution from the first choice of values. */
static bool report_failure(struct search *search)
{
    struct measurement *m = search->m;
    if (measurement_is_stopped(m))
        return false;
    if (run_first_execution(search, get_values(m, 0)))
        return status_fail(&m->status, STATUS_FAULT, "the block faults in only some of its runs");
    if (measurement_is_stopped(m))
        return false;
    if (m->memory.block.page_count == BLOCK_MAX_PAGES)
        return status_fail(&m->status, STATUS_ERROR,
                           "one execution touches more than %d pages: if the block has a loop, "
                           "set its bounds with --init, or measure the loop's body alone",
                           BLOCK_MAX_PAGES);
    const struct run_exit *run_exit = &search->run_exit;
    measurement_fail_run(m, search->harness, run_exit);
    if (run_exit->has_fault_address && run_exit->fault_address != run_exit->pc)
        status_set(&m->status, m->status.code, "%s, where no page can be mapped",
                   m->status.error.message);
    return false;
}

static bool choose_method(struct search *search)
{
    struct measurement *m = search->m;
    bool reloads = m->kernel->basic_block.consumes_registers && !m->input->options.steady_state;
    struct candidate best = choose_values(search, reloads);
    if (best.is_usable && !reloads &&
        best.factor < MIN(MIN_REWOUND_FACTOR, search->unroll.factor) &&
        !m->input->options.steady_state) {
        struct candidate reloaded = choose_values(search, true);
        best = reloaded.factor > best.factor ? reloaded : try_values(search, best.values, false);
    }
    if (!best.is_usable || measurement_is_stopped(m))
        return report_failure(search);
    m->unroll = search->unroll;
    m->unroll.factor = best.factor;
    m->unroll.reloaded_registers = m->memory.reloaded_registers;
    m->unroll.consumes_setup = m->unroll.reloaded_registers != 0;
    if (best.factor > 0)
        return choose_loop(search);
    if (m->input->options.unroll != AUTOMATIC || m->input->options.steady_state)
        return measurement_fail_run(m, search->harness, &search->run_exit);
    m->unroll = (struct unroll_config){.factor = 1, .is_single = true, .consumes_setup = true};
    return run_first_execution(search, best.values) || report_failure(search);
}

/* Returns a copy of the kernel of `m` that has its trial bytes, or the kernel if it has none. */
static const struct kernel *create_trial_kernel(struct measurement *m)
{
    struct kernel *kernel =
        memcpy(arena_alloc(&m->arena, sizeof(*kernel)), m->kernel, sizeof(*kernel));
    size_t size = kernel->fragment_count * sizeof(*kernel->fragments);
    struct fragment *fragments = memcpy(arena_alloc(&m->arena, size), kernel->fragments, size);
    bool differs = false;
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        if (fragments[i].trial_size == 0)
            continue;
        fragments[i].bytes = fragments[i].trial_bytes;
        differs = true;
    }
    kernel->fragments = fragments;
    return differs ? kernel : m->kernel;
}

/* Chooses the method by trial runs of `kernel`, and leaves the memory in its initial state. */
static bool run_search(struct measurement *m, const struct kernel *kernel)
{
    struct search search = {.m = m};
    m->memory.linker.kernel = kernel;
    bool ok = choose_method(&search);
    unload_harness(&search);
    m->memory.linker.kernel = m->kernel;
    return ok && reset_state(&search);
}

bool basic_block_prepare(struct measurement *m)
{
    struct error error;
    const struct kernel *trial_kernel = create_trial_kernel(m);
    if (!run_search(m, trial_kernel)) {
        if (trial_kernel == m->kernel || m->status.code != STATUS_FAULT)
            return false;
        m->status = (struct measurement_status){};
        m->memory.block.has_unmapped_accesses = true;
        if (!run_search(m, m->kernel))
            return false;
    }
    return block_memory_save(&m->memory, &error) ||
           status_fail(&m->status, STATUS_ERROR, "%s", error.message);
}
