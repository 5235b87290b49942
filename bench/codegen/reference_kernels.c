#include "bench/codegen/reference_kernels.h"

#include "arch/emit.h"

const struct plan_item *reference_create_item(struct arena *arena, enum reference reference)
{
    static const uint8_t two_markers[2 * MARKER_SIZE];
    static const struct fixup markers[] = {{.kind = FIXUP_PAUSE},
                                           {.offset = MARKER_SIZE, .kind = FIXUP_RESUME}};
    static const struct instruction_chain *const chains[] = {&emit_add_chain, &emit_multiply_chain,
                                                             &emit_nop_chain, &emit_nop_chain};
    const struct instruction_chain *chain = chains[reference];

    struct fragment *fragment = arena_alloc(arena, sizeof(*fragment));
    *fragment = (struct fragment){
        .stage = STAGE_BODY, .bytes = chain->bytes, .size = chain->size, .instruction_count = 1};
    if (reference == REFERENCE_MARKERS)
        *fragment = (struct fragment){.stage = STAGE_BODY,
                                      .bytes = two_markers,
                                      .size = sizeof(two_markers),
                                      .fixups = markers,
                                      .fixup_count = ARRAY_SIZE(markers)};

    struct kernel *kernel = arena_alloc(arena, sizeof(*kernel));
    *kernel = (struct kernel){.name = "reference",
                              .arch = arch_name,
                              .requirements = "",
                              .loop_register = chain->loop_register,
                              .fragments = fragment,
                              .fragment_count = 1};
    struct plan_item *item = arena_alloc(arena, sizeof(*item));
    item->kernel = kernel;
    return item;
}
