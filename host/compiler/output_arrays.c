/*
 * bc_output_array and bc_append. The marker of an append is 4 bytes that identify it, and then the
 * 32-bit address of the array.
 */
#include "host/compiler/output_arrays.h"

#define MARKER_PREFIX_SIZE sizeof(uint32_t)

bool arrays_handle_declaration(struct builder *builder, const char **fields)
{
    size_t *count = &builder->kernel->output_array_count;
    enum element_type type = element_type_parse(fields[1]);
    if (type == ELEMENT_TYPE_COUNT)
        return fail(builder->error,
                    "'%.100s' is not an element type; use u8, u16, u32, u64, i8, i16, i32, i64, "
                    "f32 or f64, or in C their names in <stdint.h>, float or double",
                    fields[1]);
    if (*count == KERNEL_MAX_ARRAYS)
        return fail(builder->error, "a kernel may have at most %d arrays", KERNEL_MAX_ARRAYS);
    if (!builder_define_name(builder, fields[0], TARGET_ABSOLUTE, ARRAY_ADDRESS(*count)))
        return false;
    builder->output_arrays[(*count)++] = (struct output_array){
        .name = fields[0], .type = type, .count = fields[2], .unit = fields[3]};
    return true;
}

bool arrays_handle_append(struct builder *builder, const char **fields)
{
    for (size_t i = 0; i < builder->kernel->output_array_count; i++)
        if (strcmp(builder->output_arrays[i].name, fields[0]) == 0)
            return true;
    return fail(builder->error, "no earlier bc_output_array declares '%.100s'", fields[0]);
}

uint64_t arrays_get_marker(const struct isa *isa, size_t index)
{
    return ARRAY_ADDRESS(index) << 32 | isa->append_marker;
}

/* Turns `fixup` into a FIXUP_APPEND if it is the address in a marker of `fragment`. */
static void convert_marker(struct builder *builder, const struct fragment *fragment,
                           struct fixup *fixup)
{
    if (fixup->kind != FIXUP_UNSIGNED_32 || fixup->target != TARGET_ABSOLUTE ||
        fixup->offset < MARKER_PREFIX_SIZE || fragment->stage == STAGE_DATA)
        return;
    size_t offset = fixup->offset - MARKER_PREFIX_SIZE;
    if (memcmp(fragment->bytes + offset, &builder->isa->append_marker, MARKER_PREFIX_SIZE) != 0)
        return;
    for (size_t i = 0; i < builder->kernel->output_array_count; i++) {
        if ((uint64_t)fixup->addend != ARRAY_ADDRESS(i))
            continue;
        *fixup = (struct fixup){offset, FIXUP_APPEND, TARGET_ABSOLUTE, .index = i};
        builder->output_arrays[i].is_appended = true;
    }
}

static bool check_appended_array(struct builder *builder, struct output_array *array)
{
    if (array->type != ELEMENT_U64)
        return fail(builder->error, "bc_append %s: the array's type is %s, and must be u64",
                    array->name, element_type_get_name(array->type));
    array->unit = *array->unit ? array->unit : "ticks";
    /* Each execution must start with an empty array, or the cost of an append would vary. */
    builder->kernel->is_single = true;
    return true;
}

bool arrays_resolve_appends(struct builder *builder)
{
    const struct kernel *kernel = builder->kernel;
    if (kernel->output_array_count == 0)
        return true;
    if (kernel->grouping == GROUPING_GROWING)
        return fail(builder->error, "bc_output_array belongs to one CPU's result, and bc_team "
                                    "growing reports only totals");
    for (size_t i = 0; i < builder->fragment_count; i++) {
        const struct fragment *fragment = &builder->fragments[i];
        for (size_t f = 0; f < fragment->fixup_count; f++)
            convert_marker(builder, fragment, (struct fixup *)&fragment->fixups[f]);
    }
    for (size_t i = 0; i < kernel->output_array_count; i++)
        if (builder->output_arrays[i].is_appended &&
            !check_appended_array(builder, &builder->output_arrays[i]))
            return false;
    return true;
}
