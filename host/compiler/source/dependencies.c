#include "host/compiler/source/dependencies.h"

#include "host/os/file_guard.h"
#include "host/os/scoped.h"
#include "host/os/subprocess.h"
#include "lib/libc.h"

static const struct memory_file *log_file;

void dependencies_set_log(const struct memory_file *file)
{
    log_file = file;
}

/* Make reads 2N+1 backslashes before a blank as N backslashes and a literal blank. */
static void read_backslashes(const char **cursor, struct text *path)
{
    size_t count = strspn(*cursor, "\\");
    char next = *(*cursor += count);
    bool is_blank = next == ' ' || next == '\t';
    text_repeat(path, '\\', is_blank ? count / 2 : count - (next == '#' || next == '\n'));
    if (is_blank && count % 2)
        text_append(path, (*cursor)++, 1);
}

bool dependencies_read_path(const char **cursor, struct text *path)
{
    text_truncate(path, 0);
    while (**cursor) {
        if (**cursor == '\\') {
            read_backslashes(cursor, path);
        } else if (!strchr(" \t\n", **cursor)) {
            *cursor += strncmp(*cursor, "$$", 2) == 0;
            text_append(path, (*cursor)++, 1);
        } else if (path->length == 0) {
            ++*cursor;
        } else {
            break;
        }
    }
    return path->length > 0;
}

bool dependencies_is_memory_file(const char *path)
{
    return strncmp(path, MEMORY_FILE_DIRECTORY, strlen(MEMORY_FILE_DIRECTORY)) == 0;
}

void dependencies_read_rule(struct arena *arena, const struct memory_file *rule,
                            const char *excluded_directory, struct string_list *paths)
{
    SCOPED_TEXT path = {};
    const char *cursor = (const char *)memory_file_read(arena, rule).data;
    while (dependencies_read_path(&cursor, &path)) {
        bool is_excluded = excluded_directory && strstr(path.data, excluded_directory);
        if (!is_excluded && !dependencies_is_memory_file(path.data) && access(path.data, F_OK) == 0)
            ADD_ARGUMENTS(arena, paths, arena_copy(arena, path.data, path.length));
    }
}

bool dependencies_register(const struct string_list *paths, struct error *error)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (log_file)
            file_write_descriptor(log_file->descriptor, paths->items[i],
                                  strlen(paths->items[i]) + 1);
        struct stat status;
        if (stat(paths->items[i], &status) == 0 &&
            !file_guard_add_input(paths->items[i], &status, error))
            return false;
    }
    return true;
}

/* A cross tool has a prefix, as in aarch64-linux-gnu-as. */
static bool is_tool(const char *program, const char *tool)
{
    const char *dash = strrchr(program, '-');
    return strcmp(dash ? dash + 1 : program, tool) == 0;
}

bool dependencies_run_tool(const char *const arguments[], struct text *output, struct error *error)
{
    /* Under gcc, the preprocessor and the assembler each write a rule. */
    SCOPED_FILE preprocessor_rule = memory_file_create_empty();
    SCOPED_FILE assembler_rule = memory_file_create_empty();
    SCOPED_ARENA arena = {};
    struct string_list command = {};
    subprocess_add_arguments(&arena, &command, arguments);
    if (is_tool(arguments[0], "gcc"))
        ADD_ARGUMENTS(&arena, &command, "-MD", "-MF", preprocessor_rule.path,
                      arena_printf(&arena, "-Wa,--MD,%s", assembler_rule.path));
    else if (is_tool(arguments[0], "as"))
        ADD_ARGUMENTS(&arena, &command, "--MD", assembler_rule.path);
    else if (is_tool(arguments[0], "nasm"))
        ADD_ARGUMENTS(&arena, &command, "-MD", assembler_rule.path);

    if (!subprocess_execute(command.items, SUBPROCESS_LIMITED, output, error))
        return false;
    struct string_list paths = {};
    dependencies_read_rule(&arena, &preprocessor_rule, nullptr, &paths);
    dependencies_read_rule(&arena, &assembler_rule, nullptr, &paths);
    if (dependencies_register(&paths, error))
        return true;
    /* Callers show a failed tool's output in preference to `error`. */
    text_truncate(output, 0);
    return false;
}
