#include "bench/measure/hosted_kernel.h"

#include "bench/measure/measurement_phases.h"
#include "lib/libc.h"

/* The body is observed in steps that grow by this factor, until a step reaches one of the limits.
 */
#define STEP_FACTOR 8
#define MAX_STEP_EXECUTIONS 4096
#define MAX_STEP_SECONDS 100e-6
#define MAX_STEP_BYTES (4 * MiB)
/* A body that takes longer than this part of the timeout is executed as seldom as possible. */
#define SLOW_DIVISOR 100

/* The heap's reserve for a body that keeps memory. It should hold PREFERRED_EXECUTIONS. */
#define MIN_RESERVE_BYTES (4 * MiB)
#define MAX_RESERVE_BYTES (64 * MiB)
#define PREFERRED_EXECUTIONS 65536
#define MIN_EXECUTIONS 16
/* Two rounds of the linearity check run 12 times the copies of the shorter block. */
#define EXECUTIONS_PER_COPY 16
/* malloc() keeps the header of its free space just above the memory in use. */
#define CHECKPOINT_MARGIN (8 * KiB)

/* An upper estimate of the error that one emulated system call causes, and the part tolerated. */
#define SYSTEM_CALL_CYCLES 2000
#define SYSTEM_CALL_TOLERANCE 0.005

/* The largest parts of a benchmark's Iterations() that a step and a short block may take. */
#define STEP_LIMIT_DIVISOR 64
#define BLOCK_LIMIT_DIVISOR 8

#define MAX_QUOTED_BYTES 400

enum { PROBE_TICKS, PROBE_SYSTEM_CALLS };

static const struct gbench_report *get_report(const struct measurement *m)
{
    return (const struct gbench_report *)kernel_memory_get_view(
        &m->memory, m->kernel->benchmark_address, sizeof(struct gbench_report));
}

uint64_t hosted_get_batch_size(const struct measurement *m)
{
    return m->kernel->benchmark_address ? MAX(get_report(m)->batch_size, 1) : 1;
}

uint64_t hosted_get_iteration_limit(const struct measurement *m)
{
    return m->kernel->benchmark_address ? get_report(m)->iteration_limit : 0;
}

/* Calls bc_runtime_service(), which updates `used_bytes`. */
static bool call_service(struct measurement *m, uint64_t reserve_bytes)
{
    struct harness *harness = measurement_create_harness(m, 0, 0);
    harness->only_function = m->kernel->program->service_address;
    m->memory.program.state->reserve_bytes = reserve_bytes;
    return measurement_run_once(m, harness);
}

/* One block of `copies` copies, which is looped if there are any. */
static struct harness *create_observer(struct measurement *m, uint64_t copies)
{
    struct harness *harness = measurement_create_harness(m, 1, copies);
    harness->blocks[0].is_looped = copies > 0;
    harness_add_probe(harness, harness_clock_probe);
    harness_add_probe(harness, (struct probe){PROBE_MEMORY,
                                              PROGRAM_STATE_ADDRESS(&m->memory, system_call_count),
                                              UINT64_MAX});
    return harness;
}

/* What one run of the set-up and some executions of the body did. */
struct step {
    uint64_t execution_count, system_call_count;
    double seconds;
    int64_t kept_bytes;
    struct runtime_call_count calls[RUNTIME_MAX_CALL_KINDS]; /* including the set-up's */
};

static bool run_step(struct measurement *m, uint64_t execution_count, struct step *step)
{
    struct runtime_state *state = m->memory.program.state;
    uint64_t batch_size = hosted_get_batch_size(m);
    execution_count = (execution_count + batch_size - 1) / batch_size * batch_size;
    struct harness *harness = create_observer(m, execution_count > 0);
    uint64_t used_bytes = state->used_bytes;
    memset(state->call_counts, 0, sizeof(state->call_counts));
    m->memory.control->iteration_counts[0] = execution_count;
    if (!measurement_run_once(m, harness))
        return false;
    *step = (struct step){
        .execution_count = execution_count,
        .system_call_count = harness_get_count(harness, 0, 0, PROBE_SYSTEM_CALLS),
        .seconds = ticks_to_seconds(m->cpu, harness_get_count(harness, 0, 0, PROBE_TICKS)),
    };
    memcpy(step->calls, state->call_counts, sizeof(step->calls));
    if (!call_service(m, 0))
        return false;
    step->kept_bytes = (int64_t)(state->used_bytes - used_bytes);
    return true;
}

static uint64_t get_call_count(const struct step *step, uint64_t number)
{
    for (size_t i = 0; i < RUNTIME_MAX_CALL_KINDS; i++)
        if (step->calls[i].number == number)
            return step->calls[i].count;
    return 0;
}

/* The body's system calls are those of `step` that the set-up alone makes less often. */
static bool classify_system_calls(struct measurement *m, const struct step *step)
{
    struct hosted_result *result = &m->hosted;
    struct step setup;
    if (!run_step(m, 0, &setup))
        return false;
    struct text names = {};
    result->system_calls = (double)step->system_call_count / (double)step->execution_count;
    result->calls_linux = m->memory.program.can_call_linux;
    for (size_t i = 0; i < RUNTIME_MAX_CALL_KINDS && step->calls[i].count; i++) {
        const struct runtime_call_count *call = &step->calls[i];
        result->calls_linux &= !call->is_emulated;
        if (call->count <= get_call_count(&setup, call->number))
            continue;
        text_add(&names, names.length ? ", " : "");
        if (call->name[0])
            text_printf(&names, "%.*s", (int)sizeof(call->name), call->name);
        else
            text_printf(&names, "number %lu", call->number);
    }
    snprintf(result->system_call_names, sizeof(result->system_call_names), "%s",
             text_string(&names));
    text_free(&names);
    return true;
}

/*
 * The first execution may initialize a library, so it only shows that a slow body needs no
 * second. The body keeps memory if each of the last two steps did.
 */
static bool observe_body(struct measurement *m)
{
    struct step previous = {}, step;
    if (!call_service(m, 0) || !run_step(m, 1, &step))
        return false;
    m->hosted.first_kept_bytes = step.kept_bytes;
    bool is_slow = step.seconds > m->input->options.timeout_seconds / SLOW_DIVISOR;
    if (is_slow && step.system_call_count == 0 && step.kept_bytes <= 0)
        return true;
    uint64_t max_count = measurement_is_single(m) || m->unroll.is_single ? 1 : MAX_STEP_EXECUTIONS;
    uint64_t limit = hosted_get_iteration_limit(m);
    while (limit && max_count > 1 && max_count > limit / STEP_LIMIT_DIVISOR)
        max_count /= STEP_FACTOR;
    for (uint64_t count = 1, index = 0;; index++) {
        previous = step;
        if (!run_step(m, count, &step))
            return false;
        bool is_long = step.seconds > MAX_STEP_SECONDS * m->cpu->limits->slowdown ||
                       step.kept_bytes > (int64_t)MAX_STEP_BYTES || count == max_count;
        if (is_long && (index > 0 || is_slow || step.kept_bytes <= 0))
            break;
        count *= is_long ? 1 : STEP_FACTOR;
    }
    if (previous.kept_bytes > 0 && step.kept_bytes > 0)
        m->hosted.kept_bytes = (double)step.kept_bytes / (double)step.execution_count;
    return step.system_call_count == 0 || classify_system_calls(m, &step);
}

/* Saves the `used` spans, to be restored whenever `execution_limit` executions have run. */
static bool save_checkpoint(struct measurement *m, const struct snapshot *used)
{
    struct snapshot *checkpoint = &m->memory.program.checkpoint;
    m->memory.program.execution_count = 0;
    *checkpoint = *used;
    struct error error;
    return snapshot_capture(checkpoint, &m->memory, SNAPSHOT_CHECKPOINT_SLOT, &error) ||
           status_fail(&m->status, STATUS_ERROR, "%s", error.message);
}

/*
 * A benchmark with Iterations() may expect a single call of its function, so its loop is rewound
 * where that is safe. A system call, which a pause would hide, could have an effect outside memory.
 */
static bool prepare_rewinding(struct measurement *m)
{
    struct program_memory *program = &m->memory.program;
    uint64_t limit = hosted_get_iteration_limit(m);
    struct snapshot used;
    if (limit < program->execution_count + EXECUTIONS_PER_COPY * hosted_get_batch_size(m) ||
        m->hosted.system_calls > 0 || m->memory.linker.has_markers ||
        snapshot_select_all(&used, &m->memory, false) > SNAPSHOT_MAX_BYTES)
        return true;
    program->execution_limit = limit - program->execution_count;
    return save_checkpoint(m, &used);
}

/*
 * Gives malloc() free space whose pages are present, and saves the kernel's memory so that it can
 * be restored whenever that space is used up. Memory too large to save only gets the space.
 */
static bool reserve_heap(struct measurement *m)
{
    struct kernel_memory *memory = &m->memory;
    double kept_bytes = m->hosted.kept_bytes;
    double bytes = MAX(MIN(kept_bytes * PREFERRED_EXECUTIONS, MAX_RESERVE_BYTES),
                       MAX(kept_bytes * MIN_EXECUTIONS, MIN_RESERVE_BYTES));
    bytes =
        MIN(bytes, (double)(memory->program.state->heap_end - memory->program.state->heap_top) / 2);
    struct snapshot used;
    bool can_save =
        snapshot_select_all(&used, memory, false) + CHECKPOINT_MARGIN <= SNAPSHOT_MAX_BYTES;
    if (!can_save && bytes > MAX_RESERVE_BYTES)
        return status_fail(&m->status, STATUS_ERROR,
                           "the body keeps %.0f MiB of heap in each execution, which is too much "
                           "to restore; free that memory, in the body or in bc_init",
                           kept_bytes / MiB);
    if (!call_service(m, (uint64_t)bytes))
        return false;
    memory->program.execution_limit = MAX((uint64_t)(bytes / kept_bytes), 1);
    if (!can_save)
        return true;
    used.spans[used.span_count - 1].size += CHECKPOINT_MARGIN;
    return save_checkpoint(m, &used);
}

static bool observe_once(struct measurement *m)
{
    if (m->hosted.is_observed)
        return true;
    m->hosted.is_observed = true;
    uint64_t start = clock_read();
    bool ok = observe_body(m);
    m->deadline_ticks += MIN(clock_read() - start, measurement_get_timeout_ticks(m) / 2);
    return ok;
}

bool hosted_prepare(struct measurement *m)
{
    struct program_memory *program = &m->memory.program;
    /* The user requests single executions without warm-up in order to see the first ones. */
    bool shows_warm_up = measurement_is_single(m) && m->input->options.warm_up_count == 0;
    if (!program->state || shows_warm_up)
        return true;
    if (!observe_once(m))
        return false;
    program->calls_linux = m->hosted.calls_linux;
    /* Memory that is restored for each execution includes the heap. */
    if (program->execution_limit || m->unroll.restore)
        return true;
    return m->hosted.kept_bytes > 0 ? reserve_heap(m) : prepare_rewinding(m);
}

void hosted_add_probe(const struct measurement *m, struct disturbance_probes *probes)
{
    if (!m->memory.program.state)
        return;
    struct probe top = {PROBE_MEMORY, PROGRAM_STATE_ADDRESS(&m->memory, heap_top), UINT64_MAX};
    disturbance_add_probe(probes, (struct disturbance_probe){DISTURBANCE_HEAP, .probe = top});
}

uint64_t hosted_get_max_copies(const struct measurement *m)
{
    uint64_t heap_limit = m->memory.program.execution_limit, limit = hosted_get_iteration_limit(m);
    uint64_t max_copies = MIN(heap_limit ? heap_limit / EXECUTIONS_PER_COPY : UINT64_MAX,
                              limit ? limit / BLOCK_LIMIT_DIVISOR : UINT64_MAX);
    return MAX(max_copies, 1);
}

/* A round has up to three times `copies` executions, and the first of a run is not sampled. */
uint64_t hosted_get_max_rounds(const struct measurement *m, uint64_t copies)
{
    uint64_t limit = m->memory.program.execution_limit;
    return limit ? MAX(limit / (3 * copies), 2) - 1 : UINT64_MAX;
}

static void read_text(struct measurement *m)
{
    const struct runtime_state *state = m->memory.program.state;
    m->hosted.text = arena_copy(&m->arena, state->text, MIN(state->text_length, RUNTIME_TEXT_SIZE));
    m->hosted.is_text_truncated = state->dropped_text_length > 0;
}

bool hosted_finish(struct measurement *m)
{
    if (!m->memory.program.state)
        return true;
    if (!call_service(m, 0))
        return false;
    read_text(m);
    if (m->kernel->benchmark_address) {
        m->hosted.benchmark = gbench_result_create(&m->arena, get_report(m));
        m->work = m->hosted.benchmark->work ?: m->work;
    }
    if (m->hosted.is_observed)
        return true;
    bool ok = observe_once(m);
    m->hosted.calls_linux = false;
    return ok;
}

bool hosted_is_stopped(const struct measurement *m)
{
    return m->memory.program.state && m->memory.program.state->stop != RUNTIME_RUNNING;
}

/* Returns the end of `text`, from the start of a line if possible, as one line. */
static const char *quote_last_lines(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '\n')
        length--;
    size_t start = length;
    /* An uncaught exception prints two lines, of which the second is indented. */
    while (start > 0 && length - start < MAX_QUOTED_BYTES &&
           (text[start - 1] != '\n' || text[start] == ' '))
        start--;
    char *line = arena_copy(arena, text + start, length - start);
    for (char *newline = line; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    return line;
}

bool hosted_report_stop(struct measurement *m)
{
    struct runtime_state *state = m->memory.program.state;
    if (state)
        read_text(m);
    if (!hosted_is_stopped(m))
        return false;
    const char *details =
        state->stop == RUNTIME_ABORTED ? quote_last_lines(&m->arena, m->hosted.text) : "";
    status_set(&m->status, state->stop == RUNTIME_SKIPPED ? STATUS_SKIPPED : STATUS_ERROR,
               "%.*s%s%s", (int)sizeof(state->message), state->message,
               *details ? ", after writing: " : "", details);
    return true;
}

void hosted_check_system_calls(struct measurement *m)
{
    const struct hosted_result *result = &m->hosted;
    const struct event_result *cost =
        &m->result.counts[m->cpu->info.is_emulated ? EVENT_INSTRUCTIONS : EVENT_CYCLES];
    if (result->system_calls == 0 || result->calls_linux || measurement_is_stopped(m))
        return;
    if (cost->is_valid &&
        result->system_calls * SYSTEM_CALL_CYCLES < SYSTEM_CALL_TOLERANCE * cost->summary.value)
        return;
    for (size_t i = 0; i < m->event_count; i++)
        m->result.counts[i].is_noisy = true;
    status_set(&m->status, STATUS_NOISY,
               "the counts include system calls that barecount handles, at another cost than "
               "Linux's; move them out of the body, or put them between BC_PAUSE and BC_RESUME");
}

void hosted_write_result(const struct measurement *m, struct text *out)
{
    const struct hosted_result *result = &m->hosted;
    if (result->system_calls > 0) {
        json_open(out, "system_calls");
        json_put_real(out, "value", result->system_calls);
        json_put_string(out, "names", result->system_call_names);
        json_put_string(out, "served_by", result->calls_linux ? "linux" : "barecount");
        json_close(out);
    }
    if (result->benchmark)
        gbench_result_write_details(result->benchmark, out);
    if (result->kept_bytes > 0)
        json_put_real(out, "kept_bytes", result->kept_bytes);
    if (result->text && *result->text) {
        json_put_string(out, "text", result->text);
        json_put_flag(out, "text_truncated", result->is_text_truncated);
    }
}
