#include "bench/codegen/kernel_memory.h"
#include "lib/libc.h"

#define PAGE_SIZE (4 * KiB)
#define LARGE_PAGE_SIZE (2 * MiB)
#define STACK_SIZE (8 * MiB)
#define MAX_HEAP_SIZE (64 * GiB)
/* The part of a stack that is assumed to be in use. */
#define USED_STACK_SIZE (64 * KiB)
/* Each placement moves the stages' stack by a multiple of this, within a page. */
#define STACK_SHIFT (13 * 64 + 16)

static_assert(PROGRAM_ADDRESS > CODE_ADDRESS + CODE_LIMIT &&
              PROGRAM_ADDRESS + PROGRAM_LIMIT < HOSTED_DATA_ADDRESS);

/* Replaces each marker in `code`, a copy of `segment`, with a jump to its entry in the harness. */
static void patch_markers(const struct kernel_memory *memory, const struct segment *segment,
                          uint8_t *code)
{
    const struct program *program = memory->linker.kernel->program;
    for (size_t i = 0; i < program->program_marker_count; i++) {
        uint64_t address = program->program_markers[i].address;
        if (program_find_segment(program, address, MARKER_SIZE) == segment)
            marker_patch(code + (address - segment->address), address,
                         CODE_ADDRESS + i * MARKER_SIZE, &memory->cpu->info);
    }
}

static bool load_code(struct kernel_memory *memory, const struct segment *segment,
                      struct error *error)
{
    struct region region = {segment->address, segment->size, REGION_CODE, .align = PAGE_SIZE};
    if (memory->linker.kernel->program->program_marker_count == 0)
        return kernel_memory_add_region(memory, region, segment->bytes, error);
    uint8_t *code = memcpy(xrealloc(nullptr, segment->size), segment->bytes, segment->size);
    patch_markers(memory, segment, code);
    bool ok = kernel_memory_add_region(memory, region, code, error);
    free(code);
    return ok;
}

static bool load_data(struct kernel_memory *memory, const struct segment *segment,
                      struct error *error)
{
    struct region region = {segment->address, segment->size, REGION_DATA, .align = PAGE_SIZE};
    if (!kernel_memory_add_region(memory, region, nullptr, error))
        return false;
    uint8_t *view = memory->regions[memory->region_count - 1].view;
    /* Linux would otherwise allocate each page at its first use, which may be in a sample. */
    for (size_t offset = 0; offset < segment->size; offset += PAGE_SIZE)
        ((volatile uint8_t *)view)[offset] = 0;
    memcpy(view, segment->bytes, segment->byte_count);
    return true;
}

/* Returns the new region, or null on failure. */
static const struct region *add_uninitialized(struct kernel_memory *memory, size_t index,
                                              uint64_t size, struct error *error)
{
    struct region region = {
        .address = BUFFER_ADDRESS(index, memory->cpu->address_shift),
        .size = MIN(size, BUFFER_LIMIT(memory->cpu->address_shift)),
        .kind = REGION_HEAP,
        .align = PAGE_SIZE,
        .requested_page_size = memory->options->page_size == PAGES_4K ? PAGE_SIZE : LARGE_PAGE_SIZE,
    };
    if (!kernel_memory_add_region(memory, region, nullptr, error))
        return nullptr;
    return &memory->regions[memory->region_count - 1];
}

bool program_memory_load(struct kernel_memory *memory, struct error *error)
{
    const struct program *program = memory->linker.kernel->program;
    struct program_memory *loaded = &memory->program;
    loaded->segments = &memory->regions[memory->region_count];
    for (size_t i = 0; i < program->segment_count; i++) {
        const struct segment *segment = &program->segments[i];
        if (!(segment->is_code ? load_code : load_data)(memory, segment, error))
            return false;
    }
    loaded->main_stack = add_uninitialized(memory, MAIN_STACK_INDEX, STACK_SIZE, error);
    if (loaded->main_stack)
        loaded->stage_stack = add_uninitialized(memory, STAGE_STACK_INDEX, STACK_SIZE, error);
    return loaded->stage_stack != nullptr;
}

bool program_memory_prepare_start(struct kernel_memory *memory, struct error *error)
{
    const struct kernel *kernel = memory->linker.kernel;
    struct program_memory *loaded = &memory->program;
    const struct region *heap = add_uninitialized(memory, HEAP_INDEX, MAX_HEAP_SIZE, error);
    if (!heap)
        return fail_in(error, "the heap");
    loaded->heap = heap;
    for (size_t i = 0; i < kernel->patch_count; i++) {
        uint64_t value = linker_resolve_fixup(&memory->linker, &kernel->patches[i]);
        memcpy(kernel_memory_get_view(memory, kernel->patches[i].offset, sizeof(value)), &value,
               sizeof(value));
    }
    struct runtime_state *state = loaded->state = (struct runtime_state *)kernel_memory_get_view(
        memory, kernel->program->state_address, sizeof(*state));
    state->heap_start = state->heap_top = heap->address;
    state->heap_end = heap->address + heap->size;
    state->main_stack_top = loaded->main_stack->address + loaded->main_stack->size;
    state->runs_main = kernel->runs_main;
    state->clock_hz = memory->cpu->clock_hz;
    loaded->can_call_linux = platform_open_runtime(memory->cpu, state);
    return true;
}

void program_memory_close(struct kernel_memory *memory)
{
    snapshot_close(&memory->program.checkpoint, memory);
    if (memory->program.state)
        platform_close_runtime(memory->program.state);
    memory->program.state = nullptr;
}

uint64_t program_memory_get_stack_pointer(const struct kernel_memory *memory)
{
    const struct region *stack = memory->program.stage_stack;
    return stack->address + stack->size -
           (uint64_t)memory->options->placement_index * STACK_SHIFT % PAGE_SIZE;
}

bool program_memory_has_region(const struct kernel_memory *memory, size_t index)
{
    const struct program_memory *loaded = &memory->program;
    const struct region *region = &memory->regions[index];
    return loaded->heap && (region == loaded->heap ||
                            (region >= loaded->segments && region <= loaded->stage_stack));
}

struct span program_memory_get_used_span(const struct kernel_memory *memory, size_t index,
                                         bool is_mutable_only)
{
    const struct program_memory *loaded = &memory->program;
    const struct region *region = &memory->regions[index];
    struct span span = {.region_index = index};
    if (region == loaded->heap) {
        uint64_t used = MIN(loaded->state->heap_top - region->address, region->size);
        span.size = ALIGN_UP(used, PAGE_SIZE);
    } else if (region == loaded->main_stack && is_mutable_only &&
               memory->linker.kernel->benchmark_address) {
        /* The benchmark function is suspended on this stack, at any depth. */
        span.size = region->size;
    } else if (region >= loaded->main_stack) {
        span.offset = region->size - USED_STACK_SIZE;
        span.size = is_mutable_only && region == loaded->stage_stack ? 0 : USED_STACK_SIZE;
    } else {
        const struct program *program = memory->linker.kernel->program;
        const struct segment *segment = &program->segments[region - loaded->segments];
        span.size = (is_mutable_only ? segment->is_writable : !segment->is_code) ? region->size : 0;
    }
    return span;
}

void program_memory_reserve_executions(struct kernel_memory *memory, uint64_t execution_count)
{
    struct program_memory *loaded = &memory->program;
    if (loaded->checkpoint.span_count > 0 &&
        loaded->execution_count + execution_count > loaded->execution_limit) {
        snapshot_restore(&loaded->checkpoint, memory);
        loaded->execution_count = 0;
    }
    loaded->execution_count += execution_count;
}
