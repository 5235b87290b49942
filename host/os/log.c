#include "host/os/log.h"

#include "host/os/scoped.h"
#include "lib/libc.h"

void die(const char *message)
{
    fprintf(stderr, "barecount: %s\n", message);
    exit(1);
}

void log_format_message(const char *message, struct text *out)
{
    SCOPED_ARENA arena = {};
    text_add(out, "barecount: ");
    for (char *rest = arena_copy(&arena, message, strlen(message)); rest && *rest;) {
        text_add_printable(out, strsep(&rest, "\n"));
        text_add(out, "\n");
    }
}

void log_message(const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        die("out of memory");
    va_end(arguments);

    SCOPED_TEXT formatted = {};
    log_format_message(message, &formatted);
    fputs(formatted.data, stderr);
    free(message);
}
