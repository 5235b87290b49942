#include "bench/job/session_options.h"

#include "lib/libc.h"
#include "lib/parse.h"

#define MAX_OPERATIONS 65536

static bool scan_name(const char **cursor, struct arena *arena, const char **name)
{
    size_t length = 0;
    while (digit_value((*cursor)[length]) < 36 || (*cursor)[length] == '_')
        length++;
    if (length == 0 || length > SESSION_MAX_NAME || digit_value(**cursor) < 10)
        return false;
    *name = arena_copy(arena, *cursor, length);
    *cursor += length;
    return true;
}

/* If `*cursor` is at `separator`, advances past it and the size that must follow it. */
static bool scan_field(const char **cursor, char separator, uint64_t *value)
{
    if (**cursor != separator)
        return true;
    ++*cursor;
    return scan_size(cursor, value);
}

static bool parse_bytes(const char *digits, struct arena *arena, struct buffer_operation *operation)
{
    size_t length = strlen(digits);
    uint8_t *bytes = arena_alloc(arena, length / 2);
    for (size_t i = 0; i < length; i += 2) {
        unsigned high = digit_value(digits[i]), low = digit_value(digits[i + 1]);
        if (high >= 16 || low >= 16)
            return false;
        bytes[i / 2] = (uint8_t)(high << 4 | low);
    }
    operation->bytes = bytes;
    operation->size = length / 2;
    return true;
}

static bool parse_operation(const char *text, struct arena *arena,
                            struct buffer_operation *operation)
{
    if (!scan_name(&text, arena, &operation->name))
        return false;
    switch (operation->action) {
    case BUFFER_CREATE:
        return scan_field(&text, '=', &operation->size) && operation->size > 0 &&
               scan_field(&text, ',', &operation->page_size) && !*text;
    case BUFFER_WRITE:
        return scan_field(&text, '+', &operation->offset) && *text == '=' &&
               parse_bytes(text + 1, arena, operation);
    case BUFFER_READ:
        return scan_field(&text, '+', &operation->offset) && *text == ',' &&
               scan_field(&text, ',', &operation->size) && !*text;
    default:
        return !*text;
    }
}

bool session_add_operation(struct session_options *session, struct arena *arena,
                           enum buffer_action action, const char *text, struct error *error)
{
    static const char *const syntaxes[] = {
        [BUFFER_CREATE] = "NAME=SIZE[,PAGES], such as lines=4M,2M",
        [BUFFER_WRITE] = "NAME[+OFFSET]=BYTES, such as lines+64=00ff",
        [BUFFER_READ] = "NAME[+OFFSET],SIZE, such as lines+64,8",
        [BUFFER_FREE] = "a NAME",
    };
    struct buffer_operation operation = {.action = action};
    if (!parse_operation(text, arena, &operation))
        return fail(error, "'%.80s' is not %s; a name is an identifier of at most %d characters",
                    text, syntaxes[action], SESSION_MAX_NAME);
    uint64_t page_size = operation.page_size;
    if (page_size && page_size != 4 * KiB && page_size != 2 * MiB && page_size != GiB)
        return fail(error, "the page size is %lu, and must be 4K, 2M or 1G", page_size);
    if (action == BUFFER_READ || action == BUFFER_WRITE) {
        uint64_t *total = action == BUFFER_READ ? &session->read_size : &session->written_size;
        if (operation.size > SESSION_MAX_TRANSFER - *total)
            return fail(error, "a request may transfer at most %lu MiB in each direction",
                        SESSION_MAX_TRANSFER / MiB);
        *total += operation.size;
    }
    if (session->operation_count == MAX_OPERATIONS)
        return fail(error, "a request may have at most %d buffer options", MAX_OPERATIONS);
    ARENA_PUSH(arena, session->operations, session->operation_count, operation);
    return true;
}
