#include "bench/engine/session_job.h"

#include "bench/codegen/session_buffers.h"
#include "bench/measure/result_record.h"
#include "lib/libc.h"

/* The session that owns the buffers. */
static uint64_t current_session_id;

struct creation {
    struct error *error;
    struct session_buffer *created[SESSION_MAX_BUFFERS];
    size_t created_count;
    bool is_done;
};

static bool check_existing(const struct session_buffer *buffer,
                           const struct buffer_operation *operation, struct error *error)
{
    return (buffer->size == operation->size &&
            (!operation->page_size || operation->page_size == buffer->region.page_size)) ||
           fail(error,
                "--buffer: %s exists with %lu bytes and another size or page size; free it first",
                buffer->name, buffer->size);
}

static void create_buffers(struct task *task)
{
    struct creation *creation = task->context;
    const struct session_options *session = &task->cpu->job->session;
    for (size_t i = 0; i < session->operation_count; i++) {
        const struct buffer_operation *operation = &session->operations[i];
        struct session_buffer *buffer = session_buffer_find(operation->name);
        if (operation->action != BUFFER_CREATE)
            continue;
        if (buffer && !check_existing(buffer, operation, creation->error))
            return;
        if (buffer)
            continue;
        buffer = session_buffer_create(task->cpu, operation, creation->error);
        if (!buffer) {
            error_prefix(creation->error, "--buffer %s", operation->name);
            return;
        }
        creation->created[creation->created_count++] = buffer;
    }
    creation->is_done = true;
}

static bool check_ranges(const struct session_options *session, struct error *error)
{
    for (size_t i = 0; i < session->operation_count; i++) {
        const struct buffer_operation *operation = &session->operations[i];
        const struct session_buffer *buffer = session_buffer_find(operation->name);
        if (!buffer)
            return fail(error, "the session has no buffer %s; create it with --buffer %s=SIZE",
                        operation->name, operation->name);
        if (operation->size > buffer->size || operation->offset > buffer->size - operation->size)
            return fail(error, "%lu bytes at offset %lu are outside the %lu bytes of buffer %s",
                        operation->size, operation->offset, buffer->size, buffer->name);
    }
    return true;
}

/* Starts the record of `buffer`, and returns its offset in `out`. */
static size_t open_record(const struct session_buffer *buffer, const char *action, struct text *out)
{
    size_t start = record_open(out, "buffer");
    json_put_string(out, "name", buffer->name);
    json_put_string(out, "action", action);
    return start;
}

static void write_description(const struct session_buffer *buffer, struct text *out)
{
    size_t start = open_record(buffer, "create", out);
    json_put_hex(out, "address", buffer->region.address);
    json_put_integer(out, "size", (int64_t)buffer->size);
    result_write_pages(&buffer->region, out);
    record_close(out, start);
}

bool session_begin_job(struct cpu_pool *pool, struct text *out, struct error *error)
{
    const struct session_options *session = &pool->schedule.plan->job->session;
    if (session->id != current_session_id && session->expects_buffers)
        return fail(error, SESSION_LOST_MESSAGE);
    if (!session->expects_buffers)
        session_buffer_free_all();
    current_session_id = session->id;
    if (session->operation_count == 0)
        return true;

    struct creation creation = {.error = error};
    struct task task = {pool->cpus[pool->schedule.primary_cpu_index], create_buffers,
                        .context = &creation};
    if (!platform_run_tasks(&task, 1, error) || !creation.is_done ||
        !check_ranges(session, error)) {
        while (creation.created_count > 0)
            session_buffer_free(creation.created[--creation.created_count]);
        return false;
    }
    for (size_t i = 0; i < session->operation_count; i++) {
        const struct buffer_operation *operation = &session->operations[i];
        const struct session_buffer *buffer = session_buffer_find(operation->name);
        if (operation->action == BUFFER_CREATE)
            write_description(buffer, out);
        if (operation->action == BUFFER_WRITE)
            memcpy(buffer->region.view + operation->offset, operation->bytes, operation->size);
    }
    return true;
}

static void write_contents(const struct buffer_operation *operation, struct text *out)
{
    static const char digits[] = "0123456789abcdef";
    const struct session_buffer *buffer = session_buffer_find(operation->name);
    const uint8_t *bytes = buffer->region.view + operation->offset;
    char *data = xrealloc(nullptr, 2 * operation->size + 1);
    for (size_t i = 0; i < operation->size; i++) {
        data[2 * i] = digits[bytes[i] >> 4];
        data[2 * i + 1] = digits[bytes[i] & 0xf];
    }
    data[2 * operation->size] = '\0';
    size_t start = open_record(buffer, "read", out);
    json_put_integer(out, "offset", (int64_t)operation->offset);
    json_put_string(out, "data", data);
    record_close(out, start);
    free(data);
}

void session_end_job(const struct job *job, struct text *out)
{
    const struct session_options *session = &job->session;
    for (size_t i = 0; i < session->operation_count; i++)
        if (session->operations[i].action == BUFFER_READ)
            write_contents(&session->operations[i], out);
    for (size_t i = 0; i < session->operation_count; i++) {
        struct session_buffer *buffer = session_buffer_find(session->operations[i].name);
        if (session->operations[i].action != BUFFER_FREE || !buffer)
            continue;
        record_close(out, open_record(buffer, "free", out));
        session_buffer_free(buffer);
    }
}
