/* Generates the code of a harness, and maps it. harness_log.c runs it and reads its log. */
#include "bench/codegen/harness_slots.h"
#include "bench/codegen/register_readings.h"
#include "bench/kernel/gbench_report.h"
#include "lib/libc.h"

struct builder {
    struct harness *harness;
    struct code code;
    struct emit_info info;
    struct error *error;
    struct reading_registers *registers; /* null if the readings are in memory */
};

static bool add_stage(struct builder *builder, struct linker *linker, enum stage stage)
{
    return linker_emit_stage(linker, stage, &builder->code, &builder->info, builder->error);
}

static void add_reset(struct builder *builder)
{
    uint64_t areas[EMIT_AREAS];
    for (size_t i = 0; i < EMIT_AREAS; i++)
        areas[i] = AREA_ADDRESS(i) + AREA_SIZE / 2;
    const struct kernel_memory *memory = builder->harness->memory;
    if (memory->program.state)
        areas[0] = program_memory_get_stack_pointer(memory);
    emit_reset_registers(&builder->code, CONTROL(state), areas);
}

static bool is_basic_block(const struct linker *linker)
{
    return linker->kernel->basic_block.is_enabled;
}

/* Gives every register its initial value for the kernel of `linker`. */
static void add_initial_state(struct builder *builder, const struct linker *linker)
{
    add_reset(builder);
    if (is_basic_block(linker))
        emit_load_registers(&builder->code, UINT32_MAX, CONTROL(block_registers));
}

static void add_register_stores(struct builder *builder, const struct block *block, uint64_t slots)
{
    emit_store_registers(&builder->code, slots);
    if (is_basic_block(block->linker))
        emit_store_stack_pointer(&builder->code, slots);
}

static void add_spill(struct builder *builder)
{
    if (builder->registers)
        register_readings_emit_spill(builder->registers, &builder->code);
    else
        emit_spill_scratch(&builder->code, CONTROL(spill));
}

/* Restores what add_spill() saved, and waits for that to finish. */
static void add_reload(struct builder *builder)
{
    if (builder->registers)
        register_readings_emit_reload(builder->registers, &builder->code);
    else
        emit_reload_scratch(&builder->code, CONTROL(spill));
    emit_fence(&builder->code);
}

/* For the `row` of a marker, this also counts the marker. */
static void add_readings(struct builder *builder, enum row row)
{
    const struct harness *harness = builder->harness;
    if (builder->registers) {
        register_readings_emit_row(builder->registers, harness, row, &builder->code);
        return;
    }
    if (row >= ROW_PAUSED)
        emit_increment_slot(&builder->code,
                            get_slot_address(harness, ROW_MARKER_COUNTS, row == ROW_RESUMED));
    for (size_t i = 0; i < harness->probe_count; i++) {
        size_t probe = get_probe_in_order(harness, row, i);
        uint64_t to = get_slot_address(harness, row, probe);
        emit_read_probe(&builder->code, &harness->probes[probe],
                        row < ROW_PAUSED ? to : CONTROL(reading));
        if (row >= ROW_PAUSED)
            emit_add_slot(&builder->code, CONTROL(reading), to);
    }
}

static void add_disturbance_readings(struct builder *builder)
{
    const struct disturbance_probes *probes = &builder->harness->disturbance_probes;
    for (size_t i = 0; i < probes->count; i++)
        emit_read_probe(&builder->code, &probes->items[i].probe, CONTROL(readings) + 8 * i);
    emit_append_slots(&builder->code, CONTROL(readings), probes->count, CONTROL(log_cursor));
}

static bool is_kernel_block(const struct harness *harness, const struct block *block)
{
    return block->linker == &harness->memory->linker;
}

static uint32_t get_reload_mask(const struct harness *harness, const struct block *block)
{
    return is_kernel_block(harness, block) ? harness->memory->reloaded_registers : 0;
}

static uint32_t get_rewind_mask(const struct harness *harness, const struct block *block)
{
    return is_kernel_block(harness, block) ? harness->memory->block.rewound_registers : 0;
}

/* Returns whether the loop of `block` must not access memory. */
static bool has_register_loop(const struct builder *builder, const struct block *block)
{
    return builder->registers && block->is_looped && is_kernel_block(builder->harness, block);
}

/* Emits the code from the first reading to the first copy. */
static bool add_prologue(struct builder *builder, const struct block *block,
                         const struct loop *loop)
{
    add_readings(builder, ROW_START);
    add_reload(builder);
    if (!add_stage(builder, block->linker, STAGE_LATE_INIT))
        return false;
    emit_load_registers(&builder->code, builder->harness->injected_registers, CONTROL(registers));
    if (get_reload_mask(builder->harness, block) || get_rewind_mask(builder->harness, block))
        add_register_stores(builder, block, CONTROL(registers));
    if (has_register_loop(builder, block))
        register_readings_emit_loop_start(builder->registers, loop, &builder->code);
    else if (block->is_looped)
        emit_loop_start(&builder->code, loop);
    if (builder->harness->starter.msr)
        emit_counter_start(&builder->code, &builder->harness->starter);
    return true;
}

static uint64_t get_alignment(const struct harness *harness, const struct block *block)
{
    uint64_t requested = is_kernel_block(harness, block) ? harness->memory->options->align : 64;
    return MAX(requested, block->linker->body_align);
}

/*
 * Aligns the first copy by padding before the first reading, where the padding is not counted. The
 * prologue is emitted twice: the first time only to find its size.
 */
static bool add_aligned_prologue(struct builder *builder, const struct block *block,
                                 const struct loop *loop)
{
    struct code *code = &builder->code;
    const struct harness *harness = builder->harness;
    uint64_t align = get_alignment(harness, block);
    uint64_t offset = is_kernel_block(harness, block) ? harness->memory->options->align_offset : 0;
    if (align > CODE_LIMIT / 4)
        return fail(builder->error, "code may be aligned to at most %lu MiB", CODE_LIMIT / 4 / MiB);
    if (offset % emit_code_alignment)
        return fail(builder->error, "--align-offset must be a multiple of %zu",
                    emit_code_alignment);

    size_t start = code->bytes.length;
    struct emit_info before = builder->info;
    emit_jump(code, 0);
    size_t jump_size = code->bytes.length - start;
    if (!add_prologue(builder, block, loop))
        return false;
    uint64_t padding = (offset - code_get_pc(code)) & (align - 1);
    text_truncate(&code->bytes, start);
    builder->info.marker_count = before.marker_count;
    builder->info.watched_kernel = before.watched_kernel;

    emit_jump(code, code_get_pc(code) + jump_size + padding);
    emit_nops(code, padding);
    if (!add_prologue(builder, block, loop))
        return false;
    /* This emits nothing, unless the late set-up has alignments of its own. */
    emit_nops(code, (offset - code_get_pc(code)) & (align - 1));
    return true;
}

static void add_cache_flushes(struct builder *builder)
{
    const struct kernel_memory *memory = builder->harness->memory;
    for (size_t i = 1; i < memory->region_count; i++) {
        const struct region *region = &memory->regions[i];
        struct span span = {.size = region->device ? 0 : region->size};
        if (program_memory_has_region(memory, i))
            span = program_memory_get_used_span(memory, i, false);
        if (span.size > 0)
            emit_cache_flush(&builder->code, region->address + span.offset, span.size);
    }
    const struct block_memory *block = &memory->block;
    for (size_t i = 0; i < block->page_count; i++)
        emit_cache_flush(&builder->code, block->pages[i].region.address, block->page_size);
}

/* Empties the arrays that bc_append fills in `kernel`. */
static void add_array_resets(struct builder *builder, const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->output_array_count; i++) {
        if (!kernel->output_arrays[i].is_appended)
            continue;
        emit_clear_slot(&builder->code, CONTROL(array_lengths) + 8 * i);
        emit_clear_slot(&builder->code, CONTROL(append_counts) + 8 * i);
    }
}

static bool add_setup(struct builder *builder, const struct block *block, const struct loop *loop)
{
    const struct harness *harness = builder->harness;
    const struct kernel_memory *memory = harness->memory;
    struct code *code = &builder->code;
    if (is_kernel_block(harness, block))
        snapshot_emit_restore(&memory->restore, memory, code);
    if (is_basic_block(block->linker))
        block_memory_emit_restore(memory, code);
    add_array_resets(builder, block->linker->kernel);
    add_initial_state(builder, block->linker);
    if (builder->registers && builder->registers->iteration_count >= 0)
        register_readings_emit_count_load(builder->registers, loop->count_slot, code);
    if (!add_stage(builder, block->linker, STAGE_INIT))
        return false;
    add_spill(builder);
    if (harness->injected)
        snapshot_emit_restore(harness->injected, memory, code);
    if (block->is_cold)
        add_cache_flushes(builder);
    if (!builder->registers)
        clear_marker_slots(harness, code);
    emit_memory_barrier(code);
    for (size_t i = 0; i < harness->probe_count; i++)
        emit_reset_probe(code, &harness->probes[i], CONTROL(readings));
    return true;
}

static bool add_copies(struct builder *builder, const struct block *block, uint64_t count)
{
    uint32_t reloaded = get_reload_mask(builder->harness, block);
    uint64_t batch_size = reloaded ? 1 : count;
    for (uint64_t copy = 0; copy < count; copy += batch_size) {
        emit_load_registers(&builder->code, reloaded, CONTROL(registers));
        if (!linker_emit_copies(block->linker, batch_size, &builder->code, &builder->info,
                                builder->error))
            return false;
    }
    return true;
}

/* Both blocks of a pair get the same padding, so its cost cancels. Long padding is jumped over. */
static bool add_loop_body(struct builder *builder, const struct block *block)
{
    enum { MAX_EXECUTED_PADDING = 16 };
    struct code *code = &builder->code;
    uint64_t start = code_get_pc(code);
    if (!add_copies(builder, block, block->realign_after))
        return false;
    uint64_t padding = (start - code_get_pc(code)) & (get_alignment(builder->harness, block) - 1);
    uint64_t target = code_get_pc(code) + padding;
    if (padding > MAX_EXECUTED_PADDING)
        emit_jump(code, target);
    emit_nops(code, target - code_get_pc(code));
    if (!add_copies(builder, block, block->copies - block->realign_after))
        return false;
    for (uint64_t i = 0; i < block->spare_reloads; i++)
        emit_load_registers(code, get_reload_mask(builder->harness, block), CONTROL(registers));
    return true;
}

/* Passes `benchmark_arguments[index]` to the next stage of `kernel`, if that is a benchmark. */
static void add_benchmark_argument(struct builder *builder, const struct kernel *kernel,
                                   size_t index)
{
    if (kernel->benchmark_address)
        emit_copy(&builder->code,
                  kernel->benchmark_address + offsetof(struct gbench_report, argument),
                  CONTROL(benchmark_arguments) + 8 * index, sizeof(uint64_t));
}

/* A benchmark has its own loop, so one copy of its body runs all the executions of `block`. */
static struct block get_emitted_block(struct block block)
{
    if (!block.linker->kernel->benchmark_address)
        return block;
    return (struct block){block.linker, 1, .is_cold = block.is_cold,
                          .runs_twice = block.runs_twice};
}

static bool add_block(struct builder *builder, size_t index)
{
    const struct harness *harness = builder->harness;
    const struct block emitted = get_emitted_block(harness->blocks[index]), *block = &emitted;
    struct code *code = &builder->code;
    struct loop loop = {.reg = block->linker->kernel->loop_register,
                        .count_slot = CONTROL(iteration_counts) + 8 * index,
                        .slots = CONTROL(loop),
                        .is_subtracted = harness->blocks[index ^ 1].is_looped};
    if (block->runs_twice) {
        emit_clear_slot(code, CONTROL(executions_left));
        emit_increment_slot(code, CONTROL(executions_left));
        emit_increment_slot(code, CONTROL(executions_left));
    }
    uint64_t start = code_get_pc(code);
    add_benchmark_argument(builder, block->linker->kernel, index);
    if (!add_setup(builder, block, &loop) || !add_aligned_prologue(builder, block, &loop))
        return false;
    uint64_t top = code_get_pc(code);
    if (!add_loop_body(builder, block))
        return false;
    if (has_register_loop(builder, block)) {
        register_readings_emit_loop_end(builder->registers, &loop, top, code);
    } else if (block->is_looped) {
        emit_rewind_registers(code, get_rewind_mask(harness, block), CONTROL(registers));
        emit_loop_end(code, &loop, top);
    }
    if (harness->stores_registers)
        add_register_stores(builder, block, CONTROL(registers) + 8 * index * EMIT_MAX_REGISTERS);
    if (!add_stage(builder, block->linker, STAGE_FINISH))
        return false;
    add_readings(builder, ROW_END);
    if (harness->stores_registers && is_basic_block(block->linker) && block->copies > 0)
        emit_save_state(code, CONTROL(state));
    if (block->runs_twice)
        emit_countdown(code, CONTROL(executions_left), start);
    emit_append_slots(code, CONTROL(readings), count_block_slots(harness), CONTROL(log_cursor));
    return true;
}

static bool add_round(struct builder *builder)
{
    struct harness *harness = builder->harness;
    for (size_t i = 0; i < harness->block_count; i++)
        if (!add_block(builder, i))
            return false;
    if (harness->block_count > 0)
        return true;
    add_benchmark_argument(builder, harness->memory->linker.kernel, 0);
    add_initial_state(builder, &harness->memory->linker);
    if (harness->only_function) {
        emit_call(&builder->code, harness->only_function);
        return true;
    }
    if (!add_stage(builder, &harness->memory->linker, harness->only_stage))
        return false;
    emit_store_result(&builder->code, CONTROL(result));
    if (harness->only_stage == STAGE_ONCE)
        emit_save_state(&builder->code, CONTROL(state));
    return true;
}

static void add_append(struct builder *builder, size_t index)
{
    const struct harness *harness = builder->harness;
    struct bounded_array array = {ARRAY_ADDRESS(index), harness->memory->arrays[index].capacity,
                                  CONTROL(array_lengths) + 8 * index};
    emit_read_probe(&builder->code, &harness->append_probes[index], CONTROL(reading));
    emit_append_element(&builder->code, CONTROL(reading), &array);
    emit_increment_slot(&builder->code, CONTROL(append_counts) + 8 * index);
}

/*
 * Patches the code at `entry` with a jump to an out-of-line reading that jumps back to the end of
 * `marker`, so that the kernel's code keeps its size and its branch targets.
 */
static void add_marker(struct builder *builder, const struct marker *marker, uint64_t entry)
{
    struct code *code = &builder->code;
    marker_patch((uint8_t *)code->bytes.data + (entry - code->address), entry, code_get_pc(code),
                 code->cpu);
    /* A program's markers jump twice, so those that measure their cost must too. */
    if (builder->harness->memory->program.state && entry == marker->address) {
        uint64_t target = code_get_pc(code) + MARKER_SIZE;
        emit_jump(code, target);
        emit_nops(code, target - code_get_pc(code));
    }
    add_spill(builder);
    if (marker->array_number)
        add_append(builder, marker->array_number - 1);
    else
        add_readings(builder, marker->is_pause ? ROW_PAUSED : ROW_RESUMED);
    add_reload(builder);
    emit_jump(code, marker->address + MARKER_SIZE);
}

/* Chooses the registers for the readings, and emits the trap for a kernel that writes them. */
static bool reserve_registers(struct builder *builder)
{
    builder->registers = arena_alloc(&builder->info.arena, sizeof(*builder->registers));
    builder->registers->failure_address = code_get_pc(&builder->code);
    builder->harness->clobber_address = builder->registers->failure_address;
    emit_trap(&builder->code);
    return register_readings_allocate(builder->registers, builder->harness, builder->error);
}

static bool build_harness(struct builder *builder)
{
    struct harness *harness = builder->harness;
    struct code *code = &builder->code;
    const struct cpu_context *cpu = harness->memory->cpu;
    *code = (struct code){.address = CODE_ADDRESS, .cpu = &cpu->info};
    code->is_user_mode = cpu->job->measure.ring == RING_3;
    code->thread_pointer = harness->memory->thread_pointer;
    /* The program's code is not mapped again for each harness, so its markers jump to this table.
     */
    const struct program *program = harness->memory->linker.kernel->program;
    emit_nops(code, program ? program->program_marker_count * MARKER_SIZE : 0);
    emit_nops(code, harness->memory->linker.code_shift);
    if (!add_stage(builder, &harness->memory->linker, STAGE_TEXT))
        return false;
    /* Code that runs off the end of the kernel's own text must not fall into the harness. */
    emit_trap(code);
    if (harness->keeps_readings_in_registers && !reserve_registers(builder))
        return false;

    harness->entry_address = code_get_pc(code);
    emit_set_thread_pointer(code);
    add_disturbance_readings(builder);
    uint64_t top = code_get_pc(code);
    if (!add_round(builder))
        return false;
    add_disturbance_readings(builder);
    emit_countdown(code, CONTROL(rounds_left), top);
    harness->stop_address = code_get_pc(code);
    emit_trap(code);

    for (size_t i = 0; i < builder->info.marker_count; i++) {
        if (code->bytes.length > CODE_LIMIT)
            return fail(builder->error, "too many markers: lower --unroll");
        add_marker(builder, &builder->info.markers[i], builder->info.markers[i].address);
    }
    for (size_t i = 0; program && i < program->program_marker_count; i++) {
        const struct program_marker *marker = &program->program_markers[i];
        add_marker(builder,
                   &(struct marker){marker->address, marker->is_pause, marker->array_number},
                   CODE_ADDRESS + i * MARKER_SIZE);
    }
    return true;
}

static void free_builder(struct builder *builder)
{
    text_free(&builder->code.bytes);
    arena_free(&builder->info.arena);
}

size_t harness_add_probe(struct harness *harness, struct probe probe)
{
    for (size_t i = 0; i < harness->probe_count; i++)
        if (probe.kind == harness->probes[i].kind && probe.index == harness->probes[i].index &&
            probe.mask == harness->probes[i].mask)
            return i;
    harness->probes[harness->probe_count] = probe;
    return harness->probe_count++;
}

bool harness_load(struct harness *harness, struct error *error)
{
    struct builder builder = {.harness = harness, .error = error};
    bool ok = build_harness(&builder);
    if (ok) {
        size_t size = ALIGN_UP(builder.code.bytes.length, 4 * KiB);
        text_repeat(&builder.code.bytes, 0, size - builder.code.bytes.length);
        harness->region = (struct region){
            .address = CODE_ADDRESS, .size = size, .kind = REGION_CODE, .align = 4 * KiB};
        ok = platform_map(harness->memory->cpu, &harness->region, builder.code.bytes.data, error);
    }
    free_builder(&builder);
    return ok;
}

void harness_unload(struct harness *harness)
{
    platform_unmap(harness->memory->cpu, &harness->region);
}

void harness_locate_fault(struct harness *harness, struct fault_info *fault)
{
    static const char *const stage_names[STAGE_COUNT] = {
        "one-time set-up", "set-up", "late set-up", "body", "finish", "check", "text", "data"};
    struct builder builder = {
        .harness = harness, .info.watch_address = fault->run_exit.pc, .error = &(struct error){}};
    fault->is_located =
        build_harness(&builder) && builder.info.watched_kernel == harness->memory->linker.kernel;
    fault->stage = stage_names[builder.info.stage];
    fault->stage_index = builder.info.stage;
    fault->offset = builder.info.offset;
    free_builder(&builder);
}

void harness_get_code_offsets(struct harness *harness, uint32_t *code_offsets)
{
    struct builder builder = {
        .harness = harness, .info.code_offsets = code_offsets, .error = &(struct error){}};
    build_harness(&builder);
    free_builder(&builder);
}
