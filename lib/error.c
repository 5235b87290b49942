#include "lib/error.h"

#include "lib/libc.h"

/* Formats into a copy, so that the arguments may include the old message. */
static void set_message(struct error *error, bool keep_old, const char *format, va_list arguments)
{
    struct error next;
    size_t length = (size_t)vsnprintf(next.message, sizeof(next.message), format, arguments);
    if (keep_old && length + 2 < sizeof(next.message)) {
        size_t free_size = sizeof(next.message) - length;
        snprintf(next.message + length, free_size, ": %.*s", (int)free_size - 3, error->message);
    }
    *error = next;
}

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(error, false, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(error, true, format, arguments);
    va_end(arguments);
}
