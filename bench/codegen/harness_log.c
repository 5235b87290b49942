/* Runs a loaded harness, and reads the counts from its log. Allocates nothing. */
#include "bench/codegen/harness_slots.h"

static size_t count_round_slots(const struct harness *harness)
{
    return harness->disturbance_probes.count + harness->block_count * count_block_slots(harness);
}

uint64_t harness_get_live_reading(const struct harness *harness, bool at_end, size_t probe)
{
    const uint64_t *slots = harness->memory->control->readings;
    return slots[get_slot_index(harness, at_end ? ROW_END : ROW_START, probe)];
}

bool harness_is_paused(const struct harness *harness)
{
    const uint64_t *slots = harness->memory->control->readings;
    size_t index = get_slot_index(harness, ROW_MARKER_COUNTS, 0);
    return harness->memory->linker.has_markers && slots[index] != slots[index + 1];
}

size_t harness_get_max_rounds(const struct harness *harness)
{
    return (LOG_SLOTS - harness->disturbance_probes.count) / count_round_slots(harness);
}

static uint64_t count_block_executions(const struct harness *harness, size_t index)
{
    const struct block *block = &harness->blocks[index];
    return block->copies *
           (block->is_looped ? harness->memory->control->iteration_counts[index] : 1);
}

/* A block with no copy still runs the set-up, which counts as an execution. */
static uint64_t count_round_executions(const struct harness *harness)
{
    uint64_t count = 0;
    for (size_t i = 0; i < harness->block_count; i++) {
        const struct block *block = &harness->blocks[i];
        if (block->linker == &harness->memory->linker)
            count += MAX(count_block_executions(harness, i), 1) << block->runs_twice;
    }
    return count;
}

static struct run_exit run_harness(const struct harness *harness, size_t round_count)
{
    struct kernel_memory *memory = harness->memory;
    struct cpu_context *cpu = memory->cpu;
    if (memory->program.state) {
        program_memory_reserve_executions(memory, round_count * count_round_executions(harness));
        if (!memory->program.calls_linux || harness->block_count == 0)
            cpu->system_call_address = memory->linker.kernel->program->system_call_address;
    }
    struct run_exit run_exit = platform_run_code(cpu, harness->entry_address);
    cpu->system_call_address = 0;
    return run_exit;
}

bool harness_run_rounds(const struct harness *harness, size_t round_count,
                        struct run_exit *run_exit)
{
    struct control_block *control = harness->memory->control;
    control->rounds_left = round_count;
    control->log_cursor = CONTROL(log);
    control->benchmark_arguments[0] = (uint64_t)harness->memory->linker.kernel->benchmark_id;
    for (size_t i = 0; i < harness->block_count; i++)
        control->benchmark_arguments[i] = count_block_executions(harness, i);
    *run_exit = run_harness(harness, round_count);
    size_t slot_count =
        round_count * count_round_slots(harness) + harness->disturbance_probes.count;
    return run_exit->kind == RUN_EXIT_TRAP && run_exit->pc == harness->stop_address &&
           control->log_cursor == CONTROL(log) + 8 * slot_count;
}

const uint64_t *harness_get_disturbance_readings(const struct harness *harness, size_t round)
{
    return &harness->memory->control->log[round * count_round_slots(harness)];
}

static const uint64_t *get_block_readings(const struct harness *harness, size_t round, size_t block)
{
    return harness_get_disturbance_readings(harness, round) + harness->disturbance_probes.count +
           block * count_block_slots(harness);
}

/* A block may end while paused, with one more pause than resumes. */
bool harness_get_pause_count(const struct harness *harness, size_t round, size_t block,
                             uint64_t *pause_count)
{
    *pause_count = 0;
    if (!harness->memory->linker.has_markers)
        return true;
    const uint64_t *counts =
        get_block_readings(harness, round, block) + get_slot_index(harness, ROW_MARKER_COUNTS, 0);
    *pause_count = counts[0];
    return counts[0] - counts[1] <= 1;
}

uint64_t harness_get_end_reading(const struct harness *harness, size_t round, size_t block,
                                 size_t probe)
{
    return get_block_readings(harness, round, block)[get_slot_index(harness, ROW_END, probe)];
}

uint64_t harness_get_total_count(const struct harness *harness, size_t round, size_t block,
                                 size_t probe)
{
    const uint64_t *slots = get_block_readings(harness, round, block);
    uint64_t start = slots[get_slot_index(harness, ROW_START, probe)];
    return (slots[get_slot_index(harness, ROW_END, probe)] - start) & harness->probes[probe].mask;
}

uint64_t harness_get_count(const struct harness *harness, size_t round, size_t block, size_t probe)
{
    const uint64_t *slots = get_block_readings(harness, round, block);
    uint64_t end = slots[get_slot_index(harness, ROW_END, probe)];
    uint64_t count = end - slots[get_slot_index(harness, ROW_START, probe)];
    if (harness->memory->linker.has_markers) {
        const uint64_t *counts = slots + get_slot_index(harness, ROW_MARKER_COUNTS, 0);
        count += slots[get_slot_index(harness, ROW_PAUSED, probe)];
        count -= slots[get_slot_index(harness, ROW_RESUMED, probe)] + (counts[0] - counts[1]) * end;
    }
    return count & harness->probes[probe].mask;
}
