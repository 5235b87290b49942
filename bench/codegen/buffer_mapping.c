#include "bench/codegen/buffer_mapping.h"

#include "bench/codegen/kernel_memory.h"

#define PAGE_SIZE (4 * KiB)

static bool is_aliased(const struct kernel *kernel, size_t index)
{
    for (size_t i = index + 1; i < kernel->buffer_count; i++)
        if (kernel->buffers[i].original &&
            kernel_find_buffer(kernel, kernel->buffers[i].original) == index)
            return true;
    return false;
}

bool buffer_mapping_is_custom(const struct kernel *kernel, size_t index)
{
    const struct buffer *buffer = &kernel->buffers[index];
    return buffer->address || buffer->original || buffer->is_executable || buffer->needs_physical ||
           is_aliased(kernel, index);
}

/* Unless its page size is required, a buffer gets small pages where large ones cannot start. */
static bool set_address(const struct kernel_memory *memory, const char *expression,
                        struct region *region, struct error *error)
{
    if (region->is_shared)
        return fail(error, "a shared buffer cannot have bc_address; give that to an alias of it");
    if (!linker_evaluate(&memory->linker, "the address", expression, 0, BIT(ADDRESS_BITS),
                         &region->address, error))
        return false;
    if (!region->is_page_size_required && region->address % region->requested_page_size)
        region->requested_page_size = PAGE_SIZE;
    uint64_t align = MAX(region->requested_page_size, region->align);
    if (region->address % align)
        return fail(error, "0x%lx is not a multiple of %lu, the alignment or the page size",
                    region->address, align);
    return fixed_code_check_range(memory->cpu, region->address,
                                  ALIGN_UP(region->size, region->requested_page_size), error);
}

static void set_original(const struct region *original, struct region *region)
{
    region->original = original;
    region->size = original->size;
    region->requested_page_size = MAX(original->page_size, PAGE_SIZE);
    region->is_page_size_required = false;
}

bool buffer_mapping_configure(const struct kernel_memory *memory, size_t index,
                              struct region *region, struct error *error)
{
    const struct kernel *kernel = memory->linker.kernel;
    const struct buffer *buffer = &kernel->buffers[index];
    if (region->is_persistent && (buffer->address || buffer->is_executable))
        return fail(error, "a buffer of the session is already mapped; give bc_address and "
                           "bc_executable to an alias of it");
    region->is_aliased = is_aliased(kernel, index);
    region->is_executable = buffer->is_executable;
    region->needs_physical = buffer->needs_physical;
    if (buffer->original)
        set_original(&memory->buffers[kernel_find_buffer(kernel, buffer->original)], region);
    return !buffer->address || set_address(memory, buffer->address, region, error);
}
