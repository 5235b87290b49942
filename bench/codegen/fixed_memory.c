#include "bench/codegen/fixed_memory.h"

#include "bench/codegen/kernel_memory.h"
#include "lib/libc.h"

#define PAGE_SIZE (4 * KiB)

static void fill_memory(uint8_t *view, const struct fixed_mapping *mapping)
{
    size_t filled = MIN(mapping->pattern_size, mapping->size);
    memcpy(view, mapping->pattern, filled);
    for (size_t size; filled < mapping->size; filled += size) {
        size = MIN(filled, mapping->size - filled);
        memcpy(view + filled, view, size);
    }
}

bool fixed_memory_map(struct kernel_memory *memory, struct error *error)
{
    const struct kernel *kernel = memory->linker.kernel;
    const struct region *first = &memory->regions[memory->region_count];
    for (size_t i = 0; i < kernel->fixed_mapping_count; i++) {
        const struct fixed_mapping *mapping = &kernel->fixed_mappings[i];
        struct region region = {
            .address = (uint64_t)mapping->address,
            .size = mapping->size,
            .kind = REGION_DATA,
            .align = PAGE_SIZE,
            .original = mapping->memory_index < i ? &first[mapping->memory_index] : nullptr,
        };
        if (!kernel_memory_add_region(memory, region, nullptr, error))
            return fail_in(error, "MEM-MAP at %lu", region.address);
        if (!region.original)
            fill_memory(first[i].view, mapping);
    }
    return true;
}
