#include "bench/codegen/array_memory.h"

#include "bench/codegen/kernel_memory.h"

#define PAGE_SIZE (4 * KiB)

static_assert(ARRAY_ADDRESS(0) + KERNEL_MAX_ARRAY_VALUES * sizeof(uint64_t) < ARRAY_ADDRESS(1));
static_assert(ARRAY_ADDRESS(0) > AREA_ADDRESS(EMIT_AREAS));
static_assert(ARRAY_ADDRESS(KERNEL_MAX_ARRAYS) < CONTROL_ADDRESS);

/* Adds the capacity of array `index` to `*total_count`. */
static bool map_array(struct kernel_memory *memory, size_t index, uint64_t *total_count,
                      struct error *error)
{
    const struct output_array *array = &memory->linker.kernel->output_arrays[index];
    struct mapped_array *mapped = &memory->arrays[index];
    if (!linker_evaluate(&memory->linker, "the count", array->count, 1, KERNEL_MAX_ARRAY_VALUES,
                         &mapped->capacity, error))
        return false;
    *total_count += mapped->capacity;
    if (*total_count > KERNEL_MAX_ARRAY_VALUES)
        return fail(error, "a kernel's arrays may have at most %lu elements in total",
                    KERNEL_MAX_ARRAY_VALUES);
    uint64_t size = ALIGN_UP(mapped->capacity * element_type_get_size(array->type), PAGE_SIZE);
    struct region region = {
        .address = ARRAY_ADDRESS(index), .size = size, .kind = REGION_DATA, .align = PAGE_SIZE};
    if (!platform_map(memory->cpu, &region, nullptr, error))
        return false;
    mapped->region = region;
    return true;
}

bool array_memory_map(struct kernel_memory *memory, struct error *error)
{
    const struct kernel *kernel = memory->linker.kernel;
    uint64_t total_count = 0;
    for (size_t i = 0; i < kernel->output_array_count; i++)
        if (!map_array(memory, i, &total_count, error))
            return fail_in(error, "array %s", kernel->output_arrays[i].name);
    return true;
}

void array_memory_close(struct kernel_memory *memory)
{
    for (size_t i = KERNEL_MAX_ARRAYS; i-- > 0;) {
        if (memory->arrays[i].region.size > 0)
            platform_unmap(memory->cpu, &memory->arrays[i].region);
        memory->arrays[i] = (struct mapped_array){};
    }
}
