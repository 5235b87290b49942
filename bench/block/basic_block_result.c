/* Says in a result what --block did, what it could not do, and when it would help. */
#include "bench/block/basic_block.h"
#include "bench/builtin/builtin_kernels.h"
#include "lib/libc.h"

/* Rewinding that takes less than this fraction of an iteration cancels between the blocks. */
#define NEGLIGIBLE_REWIND_FRACTION 0.05

static void widen_uncertainty(struct event_result *count, double fraction)
{
    count->summary.uncertainty = MAX(count->summary.uncertainty, fraction * count->summary.value);
}

/* Beside only a few copies, rewinding may be hidden in the longer block and not in the shorter. */
static void add_rewind_uncertainty(struct measurement *m)
{
    const struct event_result *cycles = &m->result.counts[EVENT_CYCLES];
    double iteration_cycles = cycles->summary.value * (double)m->unroll.factor;
    double rewind_cycles = 0;
    for (uint32_t mask = m->memory.block.rewound_registers; mask; mask &= mask - 1)
        rewind_cycles += emit_rewind_cycles / 2.0;
    if (!cycles->is_valid || m->cpu->info.is_emulated || iteration_cycles <= 0 ||
        rewind_cycles < NEGLIGIBLE_REWIND_FRACTION * iteration_cycles)
        return;
    for (size_t i = 0; i < m->event_count; i++)
        if (i == EVENT_CYCLES || m->result.counts[i].is_from_clock)
            widen_uncertainty(&m->result.counts[i], rewind_cycles / iteration_cycles);
    widen_uncertainty(&m->result.duration, rewind_cycles / iteration_cycles);
}

static void mark_counts_noisy(struct measurement *m, const char *message)
{
    for (size_t i = 0; i < m->event_count; i++)
        m->result.counts[i].is_noisy |= i != EVENT_INSTRUCTIONS;
    m->result.duration.is_noisy = true;
    status_set(&m->status, STATUS_NOISY, "%s", message);
}

void basic_block_check_result(struct measurement *m)
{
    const struct block_memory *block = &m->memory.block;
    if (!m->kernel->basic_block.is_enabled || measurement_is_stopped(m))
        return;
    add_rewind_uncertainty(m);
    if (block->has_assists)
        mark_counts_noisy(m, "the x87 stack overflows or underflows, or an x87 operand is not a "
                             "normal number, so this includes microcode assists");
    else if (block->has_unmapped_accesses)
        mark_counts_noisy(m, "a prefetch or masked access has an address at which no page can be "
                             "mapped, so this may include page walks");
    else if (!block_memory_fits_l1(block, 0))
        mark_counts_noisy(m, "the block touches too many pages to stay in the L1 cache and TLB, "
                             "so this may include misses");
}

void basic_block_add_hint(struct measurement *m)
{
    const struct fault_info *fault = &m->status.fault;
    const struct run_exit *run_exit = &fault->run_exit;
    const struct kernel *kernel = m->kernel;
    /* A kernel that declares its own memory or functions was written for barecount. */
    if (kernel->basic_block.is_enabled || kernel->buffer_count > 0 ||
        linker_has_stage(&m->memory.linker, STAGE_TEXT) || kernel->is_hosted ||
        builtin_has_kernel(kernel) || m->status.aborted_by_peer)
        return;
    bool is_in_body = fault->is_located && fault->stage_index == STAGE_BODY;
    bool has_left_body = run_exit->has_fault_address && run_exit->fault_address == run_exit->pc;
    bool depends_on_state = run_exit->kind == RUN_EXIT_TIMEOUT || run_exit->has_fault_address ||
                            run_exit->is_divide_error;
    if (has_left_body || (is_in_body && depends_on_state))
        status_set(&m->status, m->status.code, "%s; for code lifted from a program, try --block",
                   m->status.error.message);
}

static void write_changes(const char *changes, struct text *out)
{
    json_open_array(out, "changes");
    for (const char *line = changes; line && *line; line += *line == '\n') {
        struct text change = {};
        text_append(&change, line, strcspn(line, "\n"));
        json_put_string(out, nullptr, text_string(&change));
        line += change.length;
        text_free(&change);
    }
    json_close_array(out);
}

void basic_block_write_record(const struct measurement *m, struct text *out)
{
    static const char *const value_names[VALUES_COUNT] = {
        [VALUES_POINTERS] = "pointers",
        [VALUES_SMALL_INDEXES] = "small indexes",
        [VALUES_SMALL_LOADS] = "small indexes and loads",
        [VALUES_HIGH_POINTERS] = "high pointers",
        [VALUES_CALLED] = "stack as after a call",
        [VALUES_FLOATS] = "floating-point loads",
        [VALUES_CONTROL_WORDS] = "control words",
    };
    const struct block_memory *block = &m->memory.block;
    if (!m->kernel->basic_block.is_enabled)
        return;
    json_open(out, "basic_block");
    write_changes(m->kernel->basic_block.changes, out);
    if (m->status.is_complete) {
        json_put_string(out, "values", value_names[block->values]);
        json_put_integer(out, "pages", (int64_t)block->used_page_count);
        json_put_bool(out, "rewound", block->rewound_registers != 0);
        json_put_bool(out, "flush_denormals", true);
    }
    json_close(out);
}
