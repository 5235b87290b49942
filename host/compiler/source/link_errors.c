#include "host/compiler/source/link_errors.h"

#include "host/os/log.h"
#include "host/os/subprocess.h"

#define UNDEFINED_PREFIX ": undefined reference to `"
#define FUNCTION_PREFIX ": in function `"

static struct string_list split_lines(struct arena *arena, const char *messages)
{
    struct string_list lines = {};
    for (char *rest = arena_printf(arena, "%s", messages); rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        regmatch_t program;
        if (word_match_pattern("^([^ :]*[/-])?ld(\\.[a-z]+)?: ", line, 1, &program))
            line += program.rm_eo;
        ADD_ARGUMENTS(arena, &lines, line);
    }
    return lines;
}

static bool is_symbol_trace(const char *line)
{
    return strstr(line, ": reference to ") || strstr(line, ": definition of ");
}

/* glibc warns of each function that would load a shared library, even if it is never called. */
static bool is_noise(const char *line)
{
    return is_symbol_trace(line) || strstr(line, "in statically linked applications") ||
           strncmp(line, "collect2: ", strlen("collect2: ")) == 0 ||
           strstr(line, "error: linker command failed") ||
           strstr(line, "does not take linker garbage collection");
}

/*
 * Returns the object of a reference, from its `line` or from `context`, the last line that named a
 * function. A reference from data has no such line, and starts with its object.
 */
static const char *get_object_name(struct arena *arena, const char *line, const char *context)
{
    const char *section = strstr(line, ":(.");
    bool is_data = section && word_match_pattern("^:\\(\\.[^)]*(data|array)", section, 0, nullptr);
    if (context && !is_data)
        return arena_copy(arena, context, (size_t)(strstr(context, FUNCTION_PREFIX) - context));
    return arena_copy(arena, line, strcspn(line, ":"));
}

/* Appends the undefined symbols among `lines` to `list`, and returns their number. */
static size_t list_undefined(struct arena *arena, const struct string_list *lines,
                             struct text *list)
{
    const char *context = nullptr, *previous_object = "";
    size_t count = 0;
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i], *name = strstr(line, UNDEFINED_PREFIX);
        if (strstr(line, FUNCTION_PREFIX))
            context = line;
        if (!name)
            continue;
        name += strlen(UNDEFINED_PREFIX);
        const char *object = get_object_name(arena, line, context);
        if (strcmp(object, previous_object) != 0)
            text_printf(list, "\n  %s needs:", object);
        text_printf(list, "\n    %.*s", (int)strlen(name) - 1, name);
        previous_object = object;
        count++;
    }
    return count;
}

void link_errors_report(struct compiler *compiler, const char *messages)
{
    struct string_list lines = split_lines(compiler->arena, messages);
    SCOPED_TEXT list = {}, others = {};
    size_t count = list_undefined(compiler->arena, &lines, &list);
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        bool is_listed =
            count && (strstr(line, FUNCTION_PREFIX) || strstr(line, "undefined reference"));
        if (!is_listed && !is_noise(line))
            text_printf(&others, "%s%s", others.length ? "\n" : "", line);
    }
    if (strstr(messages, "plugin needed to handle lto object")) {
        error_set(compiler->error, "an object was compiled by gcc with -flto, so only that gcc can "
                                   "link it; give it with --cc");
    } else if (count) {
        log_message("undefined symbols:%s", list.data);
        error_set(compiler->error,
                  "%zu %s not defined; add a library with -l NAME, or a file with --link%s%s",
                  count, count == 1 ? "symbol is" : "symbols are", others.length ? "\n" : "",
                  text_string(&others));
    } else if (others.length) {
        error_set(compiler->error, "%s", others.data);
    }
}

void link_errors_add_warnings(struct compiler *compiler, const char *messages)
{
    struct string_list lines = split_lines(compiler->arena, messages);
    for (size_t i = 0; i < lines.count; i++)
        if (strstr(lines.items[i], "warning: ") && !is_noise(lines.items[i]) &&
            !strstr(lines.items[i], "serial compilation"))
            compiler_add_warning(compiler, lines.items[i]);
}

const char *link_errors_find_member(struct arena *arena, const char *messages, const char *name)
{
    struct string_list lines = split_lines(arena, messages);
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i], *end = strstr(line, "): ");
        if (end && is_symbol_trace(end) && strcmp(strrchr(line, ' ') + 1, name) == 0 &&
            !strstr(line, "(symbol from plugin)"))
            return arena_copy(arena, line, (size_t)(end + 1 - line));
    }
    return nullptr;
}
