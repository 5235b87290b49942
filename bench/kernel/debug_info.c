#include "bench/kernel/debug_info.h"

uint32_t kernel_get_code_offset(const struct kernel *kernel, size_t fragment_index)
{
    size_t code_offset = 0;
    for (size_t i = 0; i < fragment_index; i++)
        code_offset += kernel->fragments[i].size;
    return (uint32_t)code_offset;
}

uint32_t kernel_get_code_size(const struct kernel *kernel)
{
    size_t size = 0;
    for (size_t i = 0; i < kernel->fragment_count && kernel->fragments[i].stage != STAGE_DATA; i++)
        size += kernel->fragments[i].size;
    for (size_t i = 0; kernel->program && i < kernel->program->segment_count; i++) {
        const struct segment *segment = &kernel->program->segments[i];
        if (segment->is_code)
            size = segment->address + segment->size - PROGRAM_ADDRESS;
    }
    return (uint32_t)size;
}

static void add_stages(struct arena *arena, const struct kernel *kernel, struct debug_info *info)
{
    for (uint32_t stage = 0, first = 0; stage < STAGE_DATA; stage++) {
        while (first < kernel->fragment_count && kernel->fragments[first].stage < stage)
            first++;
        ARENA_PUSH(arena, info->functions, info->function_count,
                   arena_printf(arena, "bc_%s", stage_get_name(stage)));
        ARENA_PUSH(arena, info->scopes, info->scope_count,
                   (struct debug_scope){stage, DEBUG_NONE, DEBUG_NONE});
        struct debug_row row = {
            .scope = stage, .line = DEBUG_NONE, .callee = DEBUG_NONE, .text = ""};
        row.code_offset = kernel_get_code_offset(kernel, first);
        ARENA_PUSH(arena, info->rows, info->row_count, row);
    }
}

bool debug_info_read(struct arena *arena, const struct kernel *kernel, struct debug_info *info)
{
    if (kernel->program)
        return debug_info_parse(arena, kernel->program->debug_info, info);
    if (kernel->debug_info)
        return debug_info_parse(arena, kernel->debug_info, info);
    *info = (struct debug_info){};
    add_stages(arena, kernel, info);
    return true;
}

const struct debug_row *debug_info_find_row(const struct debug_info *info, uint32_t code_offset)
{
    size_t low = 0;
    for (size_t high = info->row_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (info->rows[middle].code_offset <= code_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &info->rows[low - 1] : nullptr;
}

uint32_t debug_info_get_function(const struct debug_info *info, uint32_t scope)
{
    while (info->scopes[scope].parent != DEBUG_NONE)
        scope = info->scopes[scope].parent;
    return info->scopes[scope].function;
}
