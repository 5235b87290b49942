/* Formats errors and the tools' diagnostics with locations in the user's source. */
#include "host/compiler/source/source.h"
#include "lib/parse.h"

#include <ctype.h>

#define MEMORY_FILE_PREFIX "/proc/self/fd/"
#define MAX_QUOTED 160
#define MAX_MESSAGES 100

/* Appends "LOCATION: message" and the source line. `line_number` counts from 1; 0 means unknown. */
static void format_diagnostic(const struct source *source, size_t line_number, const char *message,
                              struct text *out)
{
    const char *line = source->text;
    for (size_t i = 1; i < line_number && *line; i++)
        line += strcspn(line, "\n") + 1;
    if (line_number == 0 || !*line) {
        text_printf(out, source->origins ? "'%.200s': %s\n" : "%s: %s\n", source->name, message);
        return;
    }
    line += strspn(line, " \t");
    if (source->origins)
        text_printf(out, "%s: %s\n    ", source->origins[line_number - 1], message);
    else
        text_printf(out, "%s:%zu: %s\n    ", source->name, line_number, message);
    for (size_t i = 0; line[i] != '\n' && i < MAX_QUOTED; i++)
        text_append(out, line[i] == '\t' ? " " : &line[i], 1);
    text_add(out, "\n");
}

/* Returns the number of the first line that uses `token` outside a comment or declaration, or 0. */
static size_t find_line_using(const struct source *source, const char *token)
{
    const char *comment = language_is_c_family(source->language) ? "/" : "#";
    if (source->language == LANGUAGE_NASM)
        comment = ";";
    SCOPED_TEXT copy = {};
    size_t line_number = 1;
    for (const char *line = source->text; *line; line += strcspn(line, "\n") + 1, line_number++) {
        text_truncate(&copy, 0);
        text_append(&copy, line, strcspn(line, "\n"));
        const char *text = word_skip_blanks(text_string(&copy)), *use = word_find(text, token);
        bool declares = !strncasecmp(text, "bc_", 3) && strncasecmp(text, "bc_set", 6) != 0;
        if (use && !declares && use[strlen(token)] != ':' && use < text + strcspn(text, comment))
            return line_number;
    }
    return 0;
}

bool source_locate_error(const struct source *source, const char *token, struct error *error)
{
    SCOPED_TEXT message = {};
    format_diagnostic(source, token ? find_line_using(source, token) : 0, error->message, &message);
    return fail(error, "%.*s", (int)message.length - 1, message.data);
}

/* If `line` starts with "`path`:LINE:", sets `*line_number` and returns the rest; else null. */
static const char *parse_location(const char *line, const char *path, uint64_t *line_number)
{
    const char *cursor = line + strlen(path) + 1;
    if (strncmp(line, path, strlen(path)) != 0 || cursor[-1] != ':' ||
        !scan_digits(&cursor, 10, line_number) || *cursor != ':')
        return nullptr;
    return cursor + 1 + strspn(cursor + 1, " ");
}

/*
 * An assembler reports an error in a directive at the prelude's macro, and gives the user's line in
 * the next message. `*pending` holds the first message until then.
 */
static void rewrite_diagnostic(const struct source *source, const char *path, const char *line,
                               const char **pending, struct text *out)
{
    uint64_t line_number;
    const char *message = parse_location(line, path, &line_number);
    if (!message)
        message = parse_location(line, source->name, &line_number);
    /* gcc prints a column too, and quotes the source line itself. */
    if (message && !language_is_c_family(source->language) && !isdigit((unsigned char)*message)) {
        format_diagnostic(source, line_number, *pending ? *pending : message, out);
        *pending = nullptr;
    } else if (strncmp(line, MEMORY_FILE_PREFIX, strlen(MEMORY_FILE_PREFIX)) == 0 &&
               strstr(line, ": ")) {
        message = strstr(line, ": ") + 2;
        if (!*pending && !strstr(message, "Assembler messages") && !strstr(message, " here"))
            *pending = message;
    } else if (*line && !strstr(line, ": Assembler messages:")) {
        text_printf(out, "%s\n", line);
    }
}

void source_rewrite_diagnostics(const struct source *source, const char *path,
                                struct text *tool_output, struct text *out)
{
    const char *pending = nullptr;
    char *rest = tool_output->data;
    for (size_t count = 0; rest && count < MAX_MESSAGES; count++)
        rewrite_diagnostic(source, path, strsep(&rest, "\n"), &pending, out);
    if (pending)
        format_diagnostic(source, 0, pending, out);
    if (rest && *rest)
        text_add(out, "(further messages are left out)\n");
}
