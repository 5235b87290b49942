#include "bench/codegen/session_buffers.h"

#include "bench/codegen/kernel_memory.h"
#include "lib/libc.h"

static struct session_buffer buffers[SESSION_MAX_BUFFERS];

struct session_buffer *session_buffer_get(size_t index)
{
    return buffers[index].name[0] ? &buffers[index] : nullptr;
}

struct session_buffer *session_buffer_find(const char *name)
{
    for (size_t i = 0; i < SESSION_MAX_BUFFERS; i++)
        if (buffers[i].name[0] && strcmp(buffers[i].name, name) == 0)
            return &buffers[i];
    return nullptr;
}

struct session_buffer *session_buffer_create(struct cpu_context *cpu,
                                             const struct buffer_operation *operation,
                                             struct error *error)
{
    size_t index = 0;
    while (index < SESSION_MAX_BUFFERS && session_buffer_get(index))
        index++;
    if (index == SESSION_MAX_BUFFERS)
        return fail_null(error, "a session may have at most %d buffers", SESSION_MAX_BUFFERS);
    if (operation->size > BUFFER_LIMIT(cpu->address_shift))
        return fail_null(error, "the size may be at most %lu GiB",
                         BUFFER_LIMIT(cpu->address_shift) / GiB);
    struct region region = {
        .address = BUFFER_ADDRESS(FIRST_SESSION_INDEX + index, cpu->address_shift),
        .size = ALIGN_UP(operation->size, 4 * KiB),
        .kind = REGION_BUFFER,
        .align = 4 * KiB,
        .is_persistent = true,
    };
    kernel_memory_choose_page_size(&region, operation->page_size, cpu->job->measure.page_size);
    if (!platform_map(cpu, &region, nullptr, error))
        return nullptr;
    struct session_buffer *buffer = &buffers[index];
    *buffer = (struct session_buffer){.size = operation->size, .region = region};
    snprintf(buffer->name, sizeof(buffer->name), "%s", operation->name);
    platform_unmap(cpu, &region);
    return buffer;
}

void session_buffer_free(struct session_buffer *buffer)
{
    platform_free_persistent(&buffer->region);
    *buffer = (struct session_buffer){};
}

void session_buffer_free_all(void)
{
    for (size_t i = 0; i < SESSION_MAX_BUFFERS; i++)
        if (session_buffer_get(i))
            session_buffer_free(&buffers[i]);
}
