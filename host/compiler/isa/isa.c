#include "host/compiler/isa/isa.h"

#include "arch/arch.h"

const struct isa *isa_find_by_name(const char *arch)
{
    return strcmp(arch, isa_aarch64.name) == 0 ? &isa_aarch64 : &isa_x86_64;
}

const char *isa_get_tool(struct arena *arena, const struct isa *isa, const char *tool)
{
    bool is_native = strcmp(isa->name, arch_name) == 0;
    return is_native ? tool : arena_printf(arena, "%s-linux-gnu-%s", isa->name, tool);
}

const struct fixup *isa_next_fixup(const struct fragment *fragment, size_t *index, size_t end)
{
    if (*index == fragment->fixup_count || fragment->fixups[*index].offset >= end)
        return nullptr;
    return &fragment->fixups[(*index)++];
}

static int compare_fixup_offsets(const void *a, const void *b)
{
    size_t first = ((const struct fixup *)a)->offset, second = ((const struct fixup *)b)->offset;
    return (first > second) - (first < second);
}

void isa_add_markers(struct arena *arena, const struct isa *isa, struct fragment *fragment)
{
    struct fixup *fixups = nullptr;
    size_t count = 0;
    while (count < fragment->fixup_count)
        ARENA_PUSH(arena, fixups, count, fragment->fixups[count]);
    for (size_t offset = 0; fragment->stage != STAGE_DATA && offset < fragment->size; offset++) {
        const char *marker = isa_get_marker(isa, fragment, offset);
        if (!marker)
            continue;
        enum fixup_kind kind = strcmp(marker, "bc_pause") == 0 ? FIXUP_PAUSE : FIXUP_RESUME;
        ARENA_PUSH(arena, fixups, count, (struct fixup){.offset = offset, .kind = kind});
    }
    if (count)
        qsort(fixups, count, sizeof(*fixups), compare_fixup_offsets);
    fragment->fixups = fixups;
    fragment->fixup_count = count;
}

bool isa_inspect_kernel(struct arena *arena, const struct isa *isa, struct kernel *kernel,
                        const char **error_token, struct error *error)
{
    struct fragment *fragments = (struct fragment *)kernel->fragments;
    for (size_t i = 0; i < kernel->fragment_count && fragments[i].stage != STAGE_DATA; i++) {
        fragments[i].instruction_count = 0;
        if (!isa->inspect_fragment(kernel, &fragments[i], error_token, error))
            return false;
        isa_map_features(arena, isa, &fragments[i]);
    }
    return true;
}
