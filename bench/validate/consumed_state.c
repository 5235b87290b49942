#include "bench/validate/consumed_state.h"

#include "lib/libc.h"

#define MAX_TRACKED_WORDS 16
/* Fewer changed words of initialized data may be a flag or a pointer that is set on first use. */
#define MIN_INPUT_WORDS 8
/* The same for the data and heap of a program, whose libraries set up much on first use. */
#define MIN_PROGRAM_INPUT_WORDS 64

/* A word of memory that every execution changes, and so may be a counter. */
struct tracked_word {
    const uint32_t *live;
    uint32_t *fresh;
    struct trajectory trajectory;
};

struct observation {
    struct consumed_state *state;
    struct harness *harness; /* the set-up alone, and then with a variable number of executions */
    uint64_t late_count;     /* executions before the first late value */
    struct tracked_word words[MAX_TRACKED_WORDS];
    size_t word_count;
    struct trajectory registers[EMIT_MAX_REGISTERS];
};

/* Steps are computed in 32 bits, so that a counter in half of a register wraps correctly. */
enum variable_kind trajectory_classify(const struct trajectory *trajectory)
{
    const uint64_t *late = trajectory->late;
    if (late[0] == late[1] && late[1] == late[2])
        return late[0] == trajectory->initial ? VARIABLE_STEADY : VARIABLE_SETTLED;
    int32_t step = (int32_t)(late[1] - late[0]);
    if (step == 0 || step != (int32_t)(late[2] - late[1]))
        return VARIABLE_STEADY;
    bool has_passed_zero = step < 0 && (int32_t)trajectory->initial > 0 && (int32_t)late[0] <= 0;
    bool has_other_first_step = step != (int32_t)(trajectory->first - trajectory->initial);
    return has_passed_zero || has_other_first_step ? VARIABLE_EXHAUSTED : VARIABLE_STEADY;
}

static bool run_executions(struct observation *observation, uint64_t execution_count)
{
    struct measurement *m = observation->state->m;
    m->memory.control->iteration_counts[1] = execution_count;
    return measurement_try_run(m, observation->harness, 1, m->deadline_ticks, &(struct run_exit){});
}

/* Sets each word that the last run changed to its consumed value in `fresh` too, and tracks it. */
static void exclude_changing_words(struct observation *observation)
{
    struct consumed_state *state = observation->state;
    for (size_t i = 0; i < state->fresh.span_count; i++) {
        const struct span *span = &state->fresh.spans[i];
        const uint32_t *live = (const uint32_t *)snapshot_get_live(&state->m->memory, span);
        const uint32_t *consumed = (const uint32_t *)snapshot_get_saved(&state->consumed, span);
        uint32_t *fresh = (uint32_t *)snapshot_get_saved(&state->fresh, span);
        for (size_t word = 0; word < span->size / sizeof(*live); word++) {
            if (live[word] == consumed[word] || fresh[word] == consumed[word])
                continue;
            if (observation->word_count < MAX_TRACKED_WORDS)
                observation->words[observation->word_count++] =
                    (struct tracked_word){&live[word], &fresh[word], {.initial = fresh[word]}};
            fresh[word] = consumed[word];
        }
    }
}

/* The two runs end after coprime numbers of executions, so no cyclic index looks constant. */
static bool observe_memory(struct observation *observation)
{
    bool is_single = observation->state->m->unroll.is_single;
    for (uint64_t extra = 2; extra-- > 0;) {
        if (!run_executions(observation, is_single ? 1 : observation->late_count + extra))
            return false;
        exclude_changing_words(observation);
    }
    return true;
}

static void set_point(struct trajectory *trajectory, size_t point, uint64_t value)
{
    *(point == 0 ? &trajectory->first : &trajectory->late[point - 1]) = value;
}

static bool observe_trajectories(struct observation *observation)
{
    const struct control_block *control = observation->state->m->memory.control;
    for (size_t point = 0; point <= ARRAY_SIZE(observation->registers->late); point++) {
        if (!run_executions(observation, point == 0 ? 1 : observation->late_count + point - 1))
            return false;
        for (size_t i = 0; i < EMIT_MAX_REGISTERS; i++) {
            observation->registers[i].initial = control->registers[0][i];
            set_point(&observation->registers[i], point, control->registers[1][i]);
        }
        for (size_t i = 0; i < observation->word_count; i++)
            set_point(&observation->words[i].trajectory, point, *observation->words[i].live);
    }
    return true;
}

static void classify_trajectories(const struct observation *observation)
{
    struct consumed_state *state = observation->state;
    for (int i = 0; i < EMIT_MAX_REGISTERS; i++) {
        const struct trajectory *trajectory = &observation->registers[i];
        enum variable_kind kind = trajectory_classify(trajectory);
        if (kind == VARIABLE_STEADY || i == state->m->kernel->loop_register)
            continue;
        state->register_mask |= 1U << i;
        state->has_counter |= kind == VARIABLE_EXHAUSTED;
        state->fresh_registers[i] = trajectory->initial;
        state->consumed_registers[i] = trajectory->late[0];
    }
    for (size_t i = 0; i < observation->word_count; i++) {
        const struct tracked_word *word = &observation->words[i];
        if (trajectory_classify(&word->trajectory) != VARIABLE_EXHAUSTED)
            continue;
        *word->fresh = (uint32_t)word->trajectory.initial;
        state->has_counter = true;
    }
}

static bool is_initialized_data(const struct kernel_memory *memory, const struct span *span,
                                uint64_t offset)
{
    const struct linker *linker = &memory->linker;
    if (&memory->regions[span->region_index] != memory->data)
        return false;
    uint64_t address = linker->data_address + span->offset + offset;
    for (size_t i = linker->first_fragment[STAGE_DATA]; i < linker->first_fragment[STAGE_DATA + 1];
         i++)
        if (address - linker->layouts[i].address < linker->kernel->fragments[i].size)
            return true;
    return false;
}

/*
 * Libraries routinely allocate and fill memory in their first call. The changes in the memory of a
 * program are therefore consumed only if most of them overwrote what the set-up wrote, outside any
 * memory that the first execution may have allocated.
 */
static void exclude_library_setup(struct consumed_state *state)
{
    const struct kernel_memory *memory = &state->m->memory;
    size_t changed_count = 0, overwritten_count = 0, span_count = 0;
    struct snapshot others = state->fresh;
    for (size_t i = 0; i < state->fresh.span_count; i++) {
        const struct span *span = &state->fresh.spans[i];
        if (!program_memory_has_region(memory, span->region_index)) {
            others.spans[span_count++] = *span;
            continue;
        }
        const uint32_t *consumed = (const uint32_t *)snapshot_get_saved(&state->consumed, span);
        const uint32_t *fresh = (const uint32_t *)snapshot_get_saved(&state->fresh, span);
        const uint8_t *live = snapshot_get_live(memory, span);
        for (size_t word = 0; word < span->size / sizeof(*consumed); word++) {
            size_t state_offset =
                (size_t)(live - (const uint8_t *)memory->program.state) + word * sizeof(*fresh);
            if (fresh[word] == consumed[word] || state_offset < sizeof(struct runtime_state))
                continue;
            changed_count++;
            overwritten_count += fresh[word] != 0;
        }
    }
    others.span_count = span_count;
    size_t allocated_count = (size_t)MAX(state->m->hosted.first_kept_bytes, 0) / sizeof(uint32_t);
    if (overwritten_count < allocated_count + MAX(MIN_PROGRAM_INPUT_WORDS, changed_count / 2))
        state->fresh = others;
}

/* Memory without an initializer starts as zeros, so any other value in it is the set-up's. */
static void classify_memory(struct consumed_state *state)
{
    size_t initialized_count = 0;
    for (size_t i = 0; i < state->fresh.span_count; i++) {
        const struct span *span = &state->fresh.spans[i];
        const uint32_t *consumed = (const uint32_t *)snapshot_get_saved(&state->consumed, span);
        const uint32_t *fresh = (const uint32_t *)snapshot_get_saved(&state->fresh, span);
        for (size_t word = 0; word < span->size / sizeof(*consumed) && !state->has_input; word++) {
            if (fresh[word] == consumed[word])
                continue;
            state->has_memory = true;
            if (fresh[word] != 0)
                state->has_input =
                    !is_initialized_data(&state->m->memory, span, word * sizeof(*consumed)) ||
                    ++initialized_count >= MIN_INPUT_WORDS;
        }
    }
}

/* Extends the last span of `snapshot` to the heap's top. Returns false if it is then too large. */
static bool include_heap_growth(struct snapshot *snapshot, const struct kernel_memory *memory)
{
    struct snapshot current;
    if (snapshot_select_all(&current, memory, true) > SNAPSHOT_MAX_BYTES)
        return false;
    if (snapshot->span_count > 0)
        snapshot->spans[snapshot->span_count - 1] = current.spans[current.span_count - 1];
    return true;
}

bool consumed_state_find(struct consumed_state *state, bool within_sample)
{
    struct measurement *m = state->m;
    struct error ignored;
    state->consumed = state->fresh;
    state->consumed.region.size = 0;
    snapshot_keep_changes(&state->fresh, &m->memory);
    if (state->fresh.span_count == 0 && !within_sample)
        return true;
    if (m->memory.program.state && !include_heap_growth(&state->consumed, &m->memory))
        return false;
    if (!snapshot_capture(&state->consumed, &m->memory, 1, &ignored))
        return false;

    struct observation *observation = arena_alloc(&m->arena, sizeof(*observation));
    observation->state = state;
    /* More executions than the measurement ran could overrun the kernel's memory. */
    observation->late_count = MAX(measurement_get_copies(m) << m->unroll.is_doubled, 4) - 2;
    observation->harness = measurement_create_harness(m, 2, 1);
    observation->harness->blocks[1].is_looped = true;
    observation->harness->stores_registers = true;
    if (!harness_load(observation->harness, &ignored))
        return false;
    bool ok = state->fresh.span_count == 0 || observe_memory(observation);
    if (ok && within_sample)
        ok = observe_trajectories(observation);
    harness_unload(observation->harness);
    if (!ok)
        return false;
    if (within_sample)
        classify_trajectories(observation);
    exclude_library_setup(state);
    classify_memory(state);
    return true;
}

static void swap_words(uint64_t *first, uint64_t *second, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t value = first[i];
        first[i] = second[i];
        second[i] = value;
    }
}

void consumed_state_swap(struct consumed_state *state)
{
    for (size_t i = 0; i < state->fresh.span_count; i++) {
        const struct span *span = &state->fresh.spans[i];
        swap_words((uint64_t *)snapshot_get_saved(&state->fresh, span),
                   (uint64_t *)snapshot_get_saved(&state->consumed, span), span->size / 8);
    }
    swap_words(state->fresh_registers, state->consumed_registers, EMIT_MAX_REGISTERS);
}
