#include "bench/codegen/register_readings.h"

/* It is not 0, so that clearing all the registers changes the sum. */
#define REGISTER_SUM 0x5bd1e995
#define ACCUMULATOR emit_scratch_registers[0]

struct allocator {
    uint32_t free_mask;
    size_t needed_count;
};

/* Returns the lowest free register, which prefers the general ones, or -1 if there is none. */
static int allocate_register(struct allocator *allocator, bool is_needed)
{
    allocator->needed_count += is_needed;
    if (!is_needed || !allocator->free_mask)
        return -1;
    int reg = __builtin_ctz(allocator->free_mask);
    allocator->free_mask &= allocator->free_mask - 1;
    return reg;
}

/* Returns the mask of the reservable registers that no code within a sample of `kernel` uses. */
static uint32_t get_free_mask(const struct kernel *kernel)
{
    uint32_t mask = emit_reservable_registers;
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        const struct fragment *fragment = &kernel->fragments[i];
        if (fragment->size > 0 && fragment->stage != STAGE_ONCE && fragment->stage != STAGE_CHECK &&
            fragment->stage != STAGE_DATA)
            mask &= (uint32_t)fragment->unused_register_mask;
    }
    return kernel->loop_register < 0 ? mask : mask & ~(1U << kernel->loop_register);
}

static size_t count_registers(uint32_t mask)
{
    size_t count = 0;
    for (; mask; mask &= mask - 1)
        count++;
    return count;
}

static bool is_kernel_looped(const struct harness *harness)
{
    for (size_t i = 0; i < harness->block_count; i++)
        if (harness->blocks[i].is_looped && harness->blocks[i].linker == &harness->memory->linker)
            return true;
    return false;
}

static bool check_kernel(const struct kernel *kernel, struct error *error)
{
    if (kernel->program)
        return fail(error, "--readings registers cannot measure a kernel that is linked with the C "
                           "library, whose code may use any register");
    return !kernel->basic_block.is_enabled ||
           fail(error, "--readings registers cannot measure a basic block (--block), whose "
                       "registers are reloaded from memory");
}

static void allocate_summed_registers(struct reading_registers *registers,
                                      const struct harness *harness, struct allocator *allocator)
{
    uint32_t free_mask = allocator->free_mask;
    registers->iteration_count = allocate_register(allocator, is_kernel_looped(harness));
    registers->negated_iteration_count = allocate_register(allocator, is_kernel_looped(harness));
    registers->checksum = allocate_register(allocator, true);
    for (size_t i = 0; i < harness->probe_count; i++)
        registers->starts[i] = allocate_register(allocator, true);
    for (size_t i = 0; i < ARRAY_SIZE(registers->marker_counts); i++)
        registers->marker_counts[i] =
            allocate_register(allocator, harness->memory->linker.has_markers);
    registers->summed_mask = free_mask & ~allocator->free_mask;
}

bool register_readings_allocate(struct reading_registers *registers, const struct harness *harness,
                                struct error *error)
{
    const struct kernel *kernel = harness->memory->linker.kernel;
    if (!check_kernel(kernel, error))
        return false;
    struct allocator allocator = {.free_mask = get_free_mask(kernel)};
    size_t free_count = count_registers(allocator.free_mask);
    allocate_summed_registers(registers, harness, &allocator);
    for (size_t i = 0; i < EMIT_SCRATCH_COUNT; i++)
        registers->saved_scratch[i] = allocate_register(&allocator, true);
    if (allocator.needed_count > free_count)
        return fail(error,
                    "--readings registers needs %zu of the registers %s, and the kernel leaves %zu "
                    "of them unused; use fewer of them, or count fewer events",
                    allocator.needed_count, emit_reservable_register_names, free_count);
    /* After the copies, the kernel's registers are free too. */
    allocator.free_mask = emit_storage_registers & ~registers->summed_mask;
    for (size_t i = 0; i < harness->probe_count; i++)
        registers->ends[i] = allocate_register(&allocator, true);
    return true;
}

void register_readings_emit_spill(const struct reading_registers *registers, struct code *code)
{
    for (size_t i = 0; i < EMIT_SCRATCH_COUNT; i++)
        emit_move_register(code, registers->saved_scratch[i], emit_scratch_registers[i]);
}

void register_readings_emit_reload(const struct reading_registers *registers, struct code *code)
{
    for (size_t i = 0; i < EMIT_SCRATCH_COUNT; i++)
        emit_move_register(code, emit_scratch_registers[i], registers->saved_scratch[i]);
}

void register_readings_emit_count_load(const struct reading_registers *registers, uint64_t slot,
                                       struct code *code)
{
    register_readings_emit_spill(registers, code);
    emit_load_accumulator(code, slot);
    emit_move_register(code, registers->iteration_count, ACCUMULATOR);
    emit_negate_accumulator(code);
    emit_move_register(code, registers->negated_iteration_count, ACCUMULATOR);
    register_readings_emit_reload(registers, code);
}

/* Adds the accumulator to `reg`, and subtracts it from the checksum. */
static void add_to_register(const struct reading_registers *registers, int reg, struct code *code)
{
    emit_add_register(code, reg, ACCUMULATOR);
    emit_negate_accumulator(code);
    emit_add_register(code, registers->checksum, ACCUMULATOR);
}

/* A marker in the set-up may have changed the registers since emit_reset_registers(). */
static void clear_registers(const struct reading_registers *registers, size_t probe_count,
                            struct code *code)
{
    emit_set_accumulator(code, 0);
    for (size_t i = 0; i < probe_count; i++)
        emit_move_register(code, registers->starts[i], ACCUMULATOR);
    for (size_t i = 0; i < ARRAY_SIZE(registers->marker_counts); i++)
        if (registers->marker_counts[i] >= 0)
            emit_move_register(code, registers->marker_counts[i], ACCUMULATOR);
    emit_set_accumulator(code, REGISTER_SUM);
    emit_move_register(code, registers->checksum, ACCUMULATOR);
}

static void store_register(int reg, uint64_t slot, struct code *code)
{
    if (reg < 0)
        return;
    emit_move_register(code, ACCUMULATOR, reg);
    emit_store_accumulator(code, slot);
}

static void verify_sum(const struct reading_registers *registers, struct code *code)
{
    emit_set_accumulator(code, -(uint64_t)REGISTER_SUM);
    for (uint32_t mask = registers->summed_mask; mask; mask &= mask - 1)
        emit_add_register(code, ACCUMULATOR, __builtin_ctz(mask));
    emit_branch_unless_zero(code, registers->checksum, registers->failure_address);
}

static void store_readings(const struct reading_registers *registers, const struct harness *harness,
                           struct code *code)
{
    clear_marker_slots(harness, code);
    for (size_t i = 0; i < harness->probe_count; i++) {
        store_register(registers->starts[i], get_slot_address(harness, ROW_START, i), code);
        store_register(registers->ends[i], get_slot_address(harness, ROW_END, i), code);
    }
    for (size_t i = 0; i < ARRAY_SIZE(registers->marker_counts); i++)
        store_register(registers->marker_counts[i], get_slot_address(harness, ROW_MARKER_COUNTS, i),
                       code);
    verify_sum(registers, code);
}

static void read_probe(const struct reading_registers *registers, const struct harness *harness,
                       enum row row, size_t probe, struct code *code)
{
    emit_read_accumulator(code, &harness->probes[probe]);
    if (row == ROW_PAUSED)
        emit_negate_accumulator(code);
    if (row != ROW_END)
        add_to_register(registers, registers->starts[probe], code);
    else if (registers->ends[probe] >= 0)
        emit_move_register(code, registers->ends[probe], ACCUMULATOR);
    else
        emit_store_accumulator(code, get_slot_address(harness, ROW_END, probe));
}

void register_readings_emit_row(const struct reading_registers *registers,
                                const struct harness *harness, enum row row, struct code *code)
{
    if (row == ROW_START)
        clear_registers(registers, harness->probe_count, code);
    if (row >= ROW_PAUSED) {
        emit_set_accumulator(code, 1);
        add_to_register(registers, registers->marker_counts[row == ROW_RESUMED], code);
    }
    for (size_t i = 0; i < harness->probe_count; i++)
        read_probe(registers, harness, row, get_probe_in_order(harness, row, i), code);
    if (row == ROW_END)
        store_readings(registers, harness, code);
}

void register_readings_emit_loop_start(const struct reading_registers *registers,
                                       const struct loop *loop, struct code *code)
{
    if (loop->reg >= 0)
        emit_move_register(code, loop->reg, registers->iteration_count);
}

static void decrement_register(int reg, bool is_negated, struct code *code)
{
    emit_move_register(code, ACCUMULATOR, reg);
    if (is_negated)
        emit_negate_accumulator(code);
    emit_decrement_accumulator(code);
    if (is_negated)
        emit_negate_accumulator(code);
    emit_move_register(code, reg, ACCUMULATOR);
}

void register_readings_emit_loop_end(const struct reading_registers *registers,
                                     const struct loop *loop, uint64_t top, struct code *code)
{
    if (loop->reg >= 0) {
        emit_loop_end(code, loop, top);
        return;
    }
    /* If the kernel has overwritten the count, the loop may never end, so check that now. */
    register_readings_emit_spill(registers, code);
    emit_move_register(code, ACCUMULATOR, registers->iteration_count);
    emit_add_register(code, ACCUMULATOR, registers->negated_iteration_count);
    emit_branch_unless_zero(code, registers->checksum, registers->failure_address);
    register_readings_emit_reload(registers, code);
    decrement_register(registers->negated_iteration_count, true, code);
    decrement_register(registers->iteration_count, false, code);
    emit_branch_unless_zero(code, registers->saved_scratch[0], top);
}
