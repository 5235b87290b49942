/* Interns the functions, files and lines of the debug information. */
#include "host/compiler/debug/debug_info.h"
#include "host/compiler/isa/embedded_headers.h"

#include <search.h>
#include <sys/stat.h>

#define MAX_LINE_TEXT 120

struct name_entry {
    const char *name, *file;
    uint32_t number, index;
};

static int compare_entries(const void *a, const void *b)
{
    const struct name_entry *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    return order ? order : (first->number > second->number) - (first->number < second->number);
}

/*
 * Returns the entry of `tree` with the name and number of `key`, after adding `key` if it is new.
 */
static struct name_entry *intern_entry(struct arena *arena, void **tree, struct name_entry key)
{
    struct name_entry **found = tfind(&key, tree, compare_entries);
    if (found)
        return *found;
    key.name = arena_copy(arena, key.name, strlen(key.name));
    found =
        tsearch(memcpy(arena_alloc(arena, sizeof(key)), &key, sizeof(key)), tree, compare_entries);
    if (!found)
        die("out of memory");
    return *found;
}

static uint32_t add_function(struct debug_state *state, const char *name, const char *file)
{
    struct arena *arena = state->arena;
    struct debug_info *info = &state->info;
    struct name_entry *entry =
        intern_entry(arena, &state->function_tree,
                     (struct name_entry){.name = name, .index = (uint32_t)info->function_count});
    if (entry->index == info->function_count)
        ARENA_PUSH(arena, info->functions, info->function_count, entry->name);
    if (file && !entry->file)
        entry->file = arena_copy(arena, file, strlen(file));
    if (!file || strcmp(file, entry->file) == 0)
        return entry->index;
    return add_function(state, arena_printf(arena, "%s (%s)", name, file), nullptr);
}

uint32_t debug_add_scope(struct debug_state *state, const char *name, const char *file,
                         uint32_t parent)
{
    struct debug_info *info = &state->info;
    struct debug_scope scope = {add_function(state, name, file), parent, DEBUG_NONE};
    ARENA_PUSH(state->arena, info->scopes, info->scope_count, scope);
    return (uint32_t)info->scope_count - 1;
}

static bool is_system_header(const struct debug_state *state, const char *path)
{
    if (strcmp(path, state->source->name) == 0)
        return false;
    return word_match_pattern(
        "^(" EMBEDDED_HEADERS_NAME
        "/|/(usr|opt|nix)/(.*/)?include/|/.*/(include/c\\+\\+|sysroot|lib/gcc|lib/clang)/)",
        path, 0, nullptr);
}

/* Returns the index of the file `path`. If it is unreadable, its lines have no text. */
static uint32_t add_file(struct debug_state *state, const char *path)
{
    struct debug_info *info = &state->info;
    size_t count = info->file_count;
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(info->files[i], path) == 0)
            return i;
    struct source source;
    struct stat status;
    struct string_list lines = {};
    struct error ignored;
    struct compiler reader = {.arena = state->arena, .error = &ignored};
    if (strcmp(path, state->source->name) == 0)
        source = *state->source;
    else if (!state->is_detailed || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
             !source_load(&reader, path, &source))
        source.text = "";
    for (const char *line = source.text; *line; line += strcspn(line, "\n") + 1)
        ARENA_PUSH(state->arena, lines.items, lines.count, line);
    ARENA_PUSH(state->arena, state->files, count,
               (struct source_file){lines, is_system_header(state, path)});
    ARENA_PUSH(state->arena, info->files, info->file_count,
               arena_copy(state->arena, path, strlen(path)));
    return (uint32_t)count - 1;
}

bool debug_is_memory_file_name(const char *path)
{
    return !basename(path)[strspn(basename(path), "0123456789")];
}

uint32_t debug_add_line(struct debug_state *state, const char *file, uint32_t number)
{
    struct arena *arena = state->arena;
    struct debug_info *info = &state->info;
    struct name_entry *entry = intern_entry(
        arena, &state->line_tree,
        (struct name_entry){.name = file, .number = number, .index = (uint32_t)info->line_count});
    if (entry->index < info->line_count)
        return entry->index;
    struct debug_line line = {.file = add_file(state, file), .number = number, .text = ""};
    const struct string_list *lines = &state->files[line.file].lines;
    line.is_system = state->files[line.file].is_system;
    if (state->is_detailed && number <= lines->count) {
        const char *text = word_skip_blanks(lines->items[number - 1]);
        size_t length = MIN(strcspn(text, "\n"), MAX_LINE_TEXT);
        while (length > 0 && strchr(" \t", text[length - 1]))
            length--;
        char *copy = arena_copy(arena, text, length);
        for (char *tab = copy; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        line.text = copy;
    }
    ARENA_PUSH(arena, info->lines, info->line_count, line);
    return entry->index;
}

static void free_nothing(void *)
{
}

void debug_free_names(struct debug_state *state)
{
    tdestroy(state->function_tree, free_nothing);
    tdestroy(state->line_tree, free_nothing);
}
