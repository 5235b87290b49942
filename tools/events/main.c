/*
 * compile-events OUTPUT [LABEL DIRECTORY...]: merges the directories, of which earlier ones take
 * precedence. Without any, it writes an empty catalog.
 */
#include <errno.h>

#include "tools/events/events.h"

void exit_with_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("compile-events: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void die(const char *message)
{
    exit_with_error("%s", message);
}

static void read_directories(struct source *source, char **directories, size_t count)
{
    bool *is_read = arena_alloc(&source->arena, count);
    for (size_t i = 0; i < count; i++)
        is_read[i] = source_read(source, directories[i]);
    /* Arm's data comes last, since Linux's has metrics and gives its cores their set names. */
    for (size_t i = 0; i < count; i++)
        if (!is_read[i] && !source_read_arm_data(source, directories[i]))
            exit_with_error("%s is neither a Linux source tree nor a checkout of intel/perfmon or "
                            "ARM-software/data",
                            directories[i]);
    source_read_libpfm(source);
}

int main(int count, char **arguments)
{
    static struct source source;
    struct text table = {};
    if (count != 2 && count < 4)
        exit_with_error("usage: compile-events OUTPUT [LABEL DIRECTORY...]");
    if (count > 2)
        read_directories(&source, arguments + 3, (size_t)count - 3);
    source_write_table(&source, count > 2 ? arguments[2] : "", &table);

    FILE *file = fopen(arguments[1], "wb");
    if (!file || fwrite(table.data, 1, table.length, file) != table.length || fclose(file) != 0)
        exit_with_error("%s: %s", arguments[1], strerror(errno));
    text_free(&table);
    return 0;
}
