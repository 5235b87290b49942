#include "bench/codegen/kernel_memory.h"

#include "bench/builtin/builtin_kernels.h"
#include "bench/codegen/buffer_mapping.h"
#include "bench/codegen/fixed_memory.h"
#include "bench/codegen/session_buffers.h"
#include "lib/libc.h"

#define PAGE_SIZE (4 * KiB)
#define LARGE_PAGE_SIZE (2 * MiB)

bool kernel_memory_add_region(struct kernel_memory *memory, struct region region, const void *code,
                              struct error *error)
{
    region.size = ALIGN_UP(region.size, PAGE_SIZE);
    memory->regions[memory->region_count] = region;
    if (!platform_map(memory->cpu, &memory->regions[memory->region_count], code, error))
        return false;
    memory->region_count++;
    return true;
}

static bool add_data(struct kernel_memory *memory, uint64_t address, uint64_t size,
                     struct error *error)
{
    struct region region = {
        .address = address, .size = size, .kind = REGION_DATA, .align = PAGE_SIZE};
    return kernel_memory_add_region(memory, region, nullptr, error);
}

/* Each placement moves each buffer by a different odd multiple of its alignment. */
static uint64_t get_buffer_shift(const struct kernel_memory *memory, size_t index, uint64_t align)
{
    uint64_t unit = memory->linker.kernel->buffers[index].align ? MAX(align, 64) : PAGE_SIZE;
    return unit > 16 * PAGE_SIZE || buffer_mapping_is_custom(memory->linker.kernel, index)
               ? 0
               : memory->options->placement_index * (2 * index + 11) % 32 * unit;
}

void kernel_memory_choose_page_size(struct region *region, uint64_t required_size,
                                    enum page_size pages)
{
    static const uint64_t sizes[] = {[PAGES_4K] = PAGE_SIZE, LARGE_PAGE_SIZE, GiB};
    region->requested_page_size = required_size ? required_size : sizes[pages];
    region->is_page_size_required = region->requested_page_size != 0;
    if (!region->is_page_size_required)
        region->requested_page_size = region->size >= LARGE_PAGE_SIZE ? LARGE_PAGE_SIZE : PAGE_SIZE;
}

static bool evaluate_page_size(const struct linker *linker, const char *text, uint64_t *size,
                               struct error *error)
{
    *size = 0;
    if (text && !linker_evaluate(linker, "the page size", text, 0, GiB, size, error))
        return false;
    return *size == 0 || *size == PAGE_SIZE || *size == LARGE_PAGE_SIZE || *size == GiB ||
           fail(error, "the page size is %lu, and must be 4K, 2M, 1G or 0", *size);
}

/* Returns the buffer of the session that buffer `index` of `kernel` refers to, or null. */
static const struct session_buffer *find_session_buffer(const struct kernel *kernel, size_t index)
{
    const struct session_buffer *buffer = session_buffer_find(kernel->buffers[index].name);
    return buffer && !kernel->buffers[index].device && !kernel->buffers[index].original &&
                   !builtin_has_kernel(kernel)
               ? buffer
               : nullptr;
}

/* Call it before filling the static data, which may hold these addresses. */
static void link_session_buffers(struct linker *linker)
{
    for (size_t i = 0; i < linker->kernel->buffer_count; i++) {
        const struct session_buffer *buffer = find_session_buffer(linker->kernel, i);
        if (buffer)
            linker->buffer_addresses[i] = buffer->region.address;
    }
}

/* Fails unless `existing` can be a buffer of the kernel that needs `size` and `page_size`. */
static bool check_session_buffer(const struct kernel_memory *memory,
                                 const struct session_buffer *existing, uint64_t size,
                                 uint64_t page_size, struct error *error)
{
    const struct region *region = &existing->region;
    uint64_t node = memory->cpu->job->machine.node;
    if (size > existing->size)
        return fail(error, "the kernel needs %lu bytes, and the session's buffer has %lu", size,
                    existing->size);
    if (page_size && page_size != region->page_size)
        return fail(error, "the session's buffer was not created with pages of %lu KiB",
                    page_size / KiB);
    if (node != AUTOMATIC && region->node.is_known && region->node.id != node)
        return fail(error, "--node %lu: the session's buffer is on node %u", node, region->node.id);
    return true;
}

/* Maps the session's other buffers, which the kernel may reach by their addresses. */
static bool add_undeclared_buffers(struct kernel_memory *memory, struct error *error)
{
    for (size_t i = 0; i < SESSION_MAX_BUFFERS; i++) {
        const struct session_buffer *buffer = session_buffer_get(i);
        if (buffer && !kernel_memory_get_view(memory, buffer->region.address, 1) &&
            !builtin_has_kernel(memory->linker.kernel) &&
            !kernel_memory_add_region(memory, buffer->region, nullptr, error))
            return fail_in(error, "buffer %s", buffer->name);
    }
    return true;
}

bool kernel_memory_is_undeclared(const struct kernel_memory *memory, const struct region *region)
{
    return region->is_persistent && region >= memory->buffers + memory->linker.kernel->buffer_count;
}

static void evict_buffer(struct region *cached, struct cpu_context *cpu)
{
    if (cached->size > 0)
        platform_unmap(cpu, cached);
    *cached = (struct region){};
}

void buffer_cache_clear(struct buffer_cache *cache, struct cpu_context *cpu)
{
    for (size_t i = KERNEL_MAX_BUFFERS; i-- > 0;)
        evict_buffer(&cache->regions[i], cpu);
}

/* Moves cached buffer `index` to `memory`, cleared, if it matches `request`; else unmaps it. */
static bool reuse_buffer(struct kernel_memory *memory, size_t index, const struct region *request)
{
    struct region *cached = &memory->buffer_cache->regions[index];
    if (cached->size != ALIGN_UP(request->size, PAGE_SIZE) || cached->align != request->align ||
        cached->requested_page_size != request->requested_page_size ||
        cached->is_page_size_required != request->is_page_size_required ||
        cached->is_shared != request->is_shared || cached->device || request->device ||
        buffer_mapping_is_custom(memory->linker.kernel, index)) {
        evict_buffer(cached, memory->cpu);
        return false;
    }
    memset(cached->view, 0, cached->size);
    memory->regions[memory->region_count++] = *cached;
    *cached = (struct region){};
    return true;
}

/* Moves `region` to the buffer cache of `memory`, if it is one of the kernel's own buffers. */
static bool keep_buffer(struct kernel_memory *memory, const struct region *region)
{
    for (size_t i = 0; memory->buffer_cache && i < KERNEL_MAX_BUFFERS; i++) {
        if (region->address != BUFFER_ADDRESS(i, memory->linker.address_shift))
            continue;
        if (buffer_mapping_is_custom(memory->linker.kernel, i))
            return false;
        memory->buffer_cache->regions[i] = *region;
        return true;
    }
    return false;
}

static bool add_buffer(struct kernel_memory *memory, size_t index, struct error *error)
{
    struct linker *linker = &memory->linker;
    const struct buffer *buffer = &linker->kernel->buffers[index];
    struct region region = {.address = BUFFER_ADDRESS(index, linker->address_shift),
                            .kind = REGION_BUFFER,
                            .is_shared = buffer->is_shared,
                            .device = buffer->device};
    uint64_t page_size;
    if (!linker_evaluate(linker, "the size", buffer->size, 1, BUFFER_LIMIT(linker->address_shift),
                         &region.size, error))
        return false;
    if (!linker_evaluate_alignment(linker, buffer->align, &region.align, error) ||
        !evaluate_page_size(linker, buffer->page_size, &page_size, error))
        return false;
    const struct session_buffer *existing = find_session_buffer(linker->kernel, index);
    if (existing && !check_session_buffer(memory, existing, region.size, page_size, error))
        return false;
    kernel_memory_choose_page_size(&region, page_size, memory->options->page_size);
    if (existing)
        region = existing->region;
    else
        region.size += linker->buffer_shifts[index] = get_buffer_shift(memory, index, region.align);
    region.align = MAX(region.align, PAGE_SIZE);
    if (!buffer_mapping_configure(memory, index, &region, error))
        return false;
    linker->buffer_addresses[index] = region.address + linker->buffer_shifts[index];
    if (!existing && memory->buffer_cache && reuse_buffer(memory, index, &region))
        return true;
    bool ok = kernel_memory_add_region(memory, region, nullptr, error);
    linker->physical_addresses[index] = memory->buffers[index].physical;
    memory->is_unsupported = memory->buffers[index].is_unsupported &&
                             (page_size || region.needs_physical || region.is_executable);
    return ok;
}

static bool add_areas(struct kernel_memory *memory, struct error *error)
{
    struct region area = {
        .size = AREA_SIZE, .kind = REGION_DATA, .align = PAGE_SIZE, .is_area = true};
    for (size_t i = 0; i < EMIT_AREAS; i++) {
        area.address = AREA_ADDRESS(i);
        if (!kernel_memory_add_region(memory, area, nullptr, error))
            return false;
    }
    return true;
}

bool kernel_memory_open(struct kernel_memory *memory, struct arena *arena, struct cpu_context *cpu,
                        const struct measure_options *options, const struct plan_item *item,
                        struct group_rank group_rank, struct error *error)
{
    *memory = (struct kernel_memory){memory->buffer_cache, .cpu = cpu, .options = options};
    if (!linker_init(arena, &memory->linker, item, error) ||
        !add_data(memory, CONTROL_ADDRESS, sizeof(struct control_block), error))
        return false;
    linker_set_placement(&memory->linker, options->placement_index);
    memory->linker.group_rank = group_rank;
    memory->linker.address_shift = cpu->address_shift;
    link_session_buffers(&memory->linker);
    memory->control = (struct control_block *)memory->regions[0].view;
    emit_init_state(memory->control->state);

    if (item->kernel->basic_block.is_enabled)
        block_memory_init(memory, arena);
    else if (!add_areas(memory, error))
        return false;
    if (memory->linker.data_size > 0) {
        memory->data = &memory->regions[memory->region_count];
        if (!add_data(memory, memory->linker.data_address, memory->linker.data_size, error))
            return false;
    }
    if (!array_memory_map(memory, error))
        return false;
    if (item->kernel->program && !program_memory_load(memory, error))
        return false;
    memory->buffers = &memory->regions[memory->region_count];
    for (size_t i = 0; i < item->kernel->buffer_count; i++)
        if (!add_buffer(memory, i, error))
            return fail_in(error, "buffer %s", item->kernel->buffers[i].name);
    if (!add_undeclared_buffers(memory, error) || !fixed_memory_map(memory, error))
        return false;
    if (!fixed_code_map(memory, arena, error))
        return false;
    /* The data may hold a buffer's address, which depends on its shift. */
    if (memory->data && !linker_fill_data(&memory->linker, memory->data->view, error))
        return false;
    return !item->kernel->program || program_memory_prepare_start(memory, error);
}

uint8_t *kernel_memory_get_view(const struct kernel_memory *memory, uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < memory->region_count; i++) {
        const struct region *region = &memory->regions[i];
        if (size <= region->size && address - region->address <= region->size - size)
            return region->view + (address - region->address);
    }
    return nullptr;
}

/* Code and small data stay in the caches, unless the user is measuring their node. */
const struct region *kernel_memory_find_misplaced(const struct kernel_memory *memory)
{
    for (size_t i = 0; i < memory->region_count; i++) {
        const struct region *region = &memory->regions[i];
        if (kernel_memory_is_undeclared(memory, region))
            continue;
        if (region->is_misplaced && (region->kind == REGION_BUFFER || region->size > AREA_SIZE ||
                                     memory->cpu->job->machine.node != AUTOMATIC))
            return region;
    }
    return nullptr;
}

void kernel_memory_close(struct kernel_memory *memory)
{
    program_memory_close(memory);
    fixed_code_unmap(memory);
    snapshot_close(&memory->restore, memory);
    block_memory_close(memory);
    array_memory_close(memory);
    while (memory->region_count > 0) {
        struct region *region = &memory->regions[--memory->region_count];
        if (!keep_buffer(memory, region))
            platform_unmap(memory->cpu, region);
    }
}
