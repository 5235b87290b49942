/* The directives that control addresses: those of a buffer's mapping, and BC_AT in C. */
#include "host/compiler/c_build.h"

/* BC_AT puts a function in a section whose name is this and then the function's. */
#define FUNCTION_SECTION_PREFIX ".bc.at."

/* Returns the buffer `name`, which may be one of the session, or null after setting the error. */
static struct buffer *find_buffer(struct builder *builder, const char *name)
{
    if (!builder_find_definition(builder, name) && !builder_declare_session_buffer(builder, name))
        return nullptr;
    size_t index = kernel_find_buffer(builder->kernel, name);
    if (index == builder->kernel->buffer_count)
        return fail_null(builder->error, "no buffer '%s' is declared before this", name);
    if (builder->buffers[index].device)
        return fail_null(builder->error, "'%s' is a device, not a buffer", name);
    return &builder->buffers[index];
}

bool directive_handle_address(struct builder *builder, const char **fields)
{
    struct buffer *buffer = find_buffer(builder, fields[0]);
    if (!buffer)
        return false;
    if (buffer->address)
        return fail(builder->error, "'%s' has an address already; bc_alias maps it again",
                    fields[0]);
    buffer->address = fields[1];
    return true;
}

bool directive_handle_executable(struct builder *builder, const char **fields)
{
    struct buffer *buffer = find_buffer(builder, fields[0]);
    if (buffer)
        buffer->is_executable = true;
    return buffer != nullptr;
}

/* The target takes the size of an alias from its original. */
bool directive_handle_alias(struct builder *builder, const char **fields)
{
    const struct buffer *original = find_buffer(builder, fields[1]);
    if (!original ||
        !directive_apply(builder, arena_printf(builder->arena, "buffer %s,1", fields[0])))
        return false;
    builder->buffers[builder->kernel->buffer_count - 1].original = original->name;
    return true;
}

bool directive_handle_physical(struct builder *builder, const char **fields)
{
    struct buffer *buffer = find_buffer(builder, fields[1]);
    if (!buffer)
        return false;
    buffer->needs_physical = true;
    return builder_define_name(builder, fields[0], TARGET_PHYSICAL,
                               (size_t)(buffer - builder->buffers));
}

bool directive_handle_function(struct builder *builder, const char **fields)
{
    const struct object *object = builder->object;
    const struct c_build *build = builder->compiler->c_build;
    if (build && build->is_hosted)
        return fail(builder->error,
                    "BC_AT needs a C kernel that calls no library; otherwise, copy the code into a "
                    "buffer with BC_ADDRESS and BC_EXECUTABLE");
    const char *name = arena_printf(builder->arena, FUNCTION_SECTION_PREFIX "%s", fields[0]);
    for (size_t i = 0; i < object->section_count; i++) {
        if (!object->sections[i].is_code || strcmp(object->sections[i].name, name) != 0)
            continue;
        if (builder->section_fragments[i] == NO_FRAGMENT)
            builder_add_section(builder, i, STAGE_TEXT);
        struct fragment *fragment = &builder->fragments[builder->section_fragments[i]];
        if (fragment->is_fixed)
            return fail(builder->error, "'%s' has an address already", fields[0]);
        fragment->is_fixed = true;
        fragment->address = fields[1];
        return true;
    }
    return fail(builder->error, "BC_AT must be followed by the definition of a function");
}
