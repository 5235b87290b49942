#include "host/compiler/source/include_path.h"

#include "host/os/subprocess.h"

#include <fcntl.h>

#define MAX_HEADER_BYTES (128 * MiB)

struct scan {
    struct arena *arena;
    struct string_list directories; /* every directory that the preprocessor may search */
    struct cache_entry *entry;
};

static void add_directory(struct scan *scan, const char *path, size_t length)
{
    ADD_ARGUMENTS(scan->arena, &scan->directories, arena_copy(scan->arena, path, length));
}

/* Reads the output of -v. A directory that does not exist now may be created later. */
static bool read_search_list(struct scan *scan, const char *output)
{
    static const char missing[] = "ignoring nonexistent directory \"";
    for (const char *line = output; (line = strstr(line, missing));) {
        line += strlen(missing);
        add_directory(scan, line, strcspn(line, "\n") - 1);
    }
    const char *line = strstr(output, "search starts here:");
    const char *end = strstr(output, "\nEnd of search list");
    while (line && end && (line = strchr(line, '\n')) < end)
        if (*++line == ' ')
            add_directory(scan, line + 1, strcspn(line + 1, "\n"));
    return line && end;
}

static void add_probe(struct scan *scan, const char *directory, const char *name)
{
    ADD_ARGUMENTS(scan->arena, &scan->entry->probes,
                  *name == '/' ? name : arena_printf(scan->arena, "%s/%s", directory, name));
}

static void add_search_probes(struct scan *scan, const char *name)
{
    for (size_t i = 0; i < scan->directories.count; i++)
        add_probe(scan, scan->directories.items[i], name);
}

/*
 * Adds the candidates of each header name that follows `keyword` in `text`, a file in `directory`.
 * A name in an inactive conditional only adds needless probes.
 */
static void scan_header_names(struct scan *scan, const char *text, const char *keyword,
                              const char *directory)
{
    for (const char *cursor = text; (cursor = strstr(cursor, keyword));) {
        cursor += word_get_length(cursor);
        cursor += strspn(cursor, " \t(");
        if (*cursor != '"' && *cursor != '<')
            continue;
        const char *name = arena_copy(scan->arena, cursor + 1, strcspn(cursor + 1, "\">\n"));
        if (*cursor == '"')
            add_probe(scan, directory, name);
        add_search_probes(scan, name);
    }
}

static bool scan_text(struct scan *scan, const char *text, const char *directory)
{
    scan_header_names(scan, text, "include", directory);
    scan_header_names(scan, text, "embed", directory);
    for (const char *const *word =
             WORDS("__DATE__", "__TIME__", "__TIMESTAMP__", ".incbin", ".include");
         *word; word++)
        if (strstr(text, *word))
            return false;
    return true;
}

/* Covers a header that a macro or -include names, by its name relative to each search directory. */
static void add_relative_names(struct scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->directories.count; i++) {
        const char *directory = scan->directories.items[i];
        size_t length = strlen(directory);
        length -= length && directory[length - 1] == '/';
        if (strncmp(path, directory, length) == 0 && path[length] == '/')
            add_search_probes(scan, path + length + 1);
    }
}

static bool scan_header(struct scan *scan, const char *path)
{
    SCOPED_DESCRIPTOR descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    SCOPED_TEXT text = {};
    const char *slash = strrchr(path, '/');
    add_relative_names(scan, path);
    return file_read_descriptor(descriptor, MAX_HEADER_BYTES, &text) &&
           scan_text(scan, text_string(&text),
                     slash ? arena_copy(scan->arena, path, (size_t)(slash - path)) : ".");
}

bool include_path_add_probes(struct compiler *compiler, const struct driver *driver,
                             const struct source *source, const char *text,
                             struct cache_entry *entry)
{
    for (size_t i = 0; i < driver->flags.count; i++)
        if (word_match_pattern("^-f.*(profile|branch-probabilities|modules)",
                               driver->flags.items[i], 0, nullptr))
            return false;
    struct scan scan = {.arena = compiler->arena, .entry = entry};
    add_directory(&scan, source->directory, strlen(source->directory));
    const char *const *words =
        WORDS("-v", "-E", "-o", "/dev/null", "-x", driver->language, "/dev/null");
    if (!read_search_list(&scan, driver_query(compiler, driver, words)) ||
        !scan_text(&scan, text, source->directory))
        return false;
    for (size_t i = 0; i < entry->inputs.count; i++)
        if (!scan_header(&scan, entry->inputs.items[i]))
            return false;
    driver_add_flag_files(scan.arena, &driver->flags, &entry->probes);
    return true;
}
