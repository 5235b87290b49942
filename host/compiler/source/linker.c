#include "host/compiler/source/linker.h"

#include "host/compiler/source/dependencies.h"
#include "host/os/subprocess.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* The values of a cache entry. */
enum { VALUE_IMAGE, VALUE_MESSAGES, VALUE_ARCHIVES };

/* The state of reading the linker's output, in which --trace lists files among the messages. */
struct trace {
    struct arena *arena;
    struct string_list files, archives;
    struct text messages;
};

static void add_unique(struct arena *arena, struct string_list *list, const char *item)
{
    for (size_t i = list->count; i-- > 0;)
        if (strcmp(list->items[i], item) == 0)
            return;
    ADD_ARGUMENTS(arena, list, item);
}

/*
 * Copies `tool_output` to `out` with the path of each of `files` replaced by its input's name. The
 * linker also prints a bare descriptor number before ":(", which is dropped.
 */
static void restore_file_names(const struct memory_file *files, const struct link_inputs *inputs,
                               const char *tool_output, struct text *out)
{
    while (*tool_output) {
        size_t i = 0, length = strspn(tool_output, "0123456789");
        if (length && strncmp(tool_output + length, ":(", 2) == 0)
            tool_output += length + 1;
        for (; i < inputs->count; i++) {
            length = strlen(files[i].path);
            if (length && strncmp(tool_output, files[i].path, length) == 0 &&
                !word_get_length(tool_output + length))
                break;
        }
        if (i < inputs->count)
            text_add(out, inputs->items[i].name);
        else
            text_append(out, tool_output, length = 1);
        tool_output += length;
    }
}

/* Returns the archive of a traced member, "(ARCHIVE)MEMBER" or "ARCHIVE(MEMBER)", or else null. */
static const char *parse_member(struct arena *arena, const char *line)
{
    const char *open = strrchr(line, '('), *close = strrchr(line, ')'), *path = nullptr;
    if (*line == '(' && close)
        path = arena_copy(arena, line + 1, (size_t)(close - line - 1));
    else if (open && close && !close[1])
        path = arena_copy(arena, line, (size_t)(open - line));
    return path && access(path, F_OK) == 0 ? path : nullptr;
}

static void read_trace_line(struct trace *trace, const char *line)
{
    const char *archive = parse_member(trace->arena, line);
    if (archive) {
        add_unique(trace->arena, &trace->archives, archive);
        add_unique(trace->arena, &trace->files, archive);
    } else if (*line && access(line, F_OK) == 0) {
        if (!dependencies_is_memory_file(line))
            add_unique(trace->arena, &trace->files, line);
    } else if (strstr(line, ": ") || *line == '>') {
        /* Any other line is a temporary file of LTO. */
        text_printf(&trace->messages, "%s\n", line);
    }
}

static uint64_t hash_file(const char *path)
{
    SCOPED_DESCRIPTOR descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return 0;
    size_t size = (size_t)status.st_size;
    void *content = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    if (content == MAP_FAILED)
        return 0;
    uint64_t hash = cache_hash_bytes((struct bytes){content, size});
    munmap(content, size);
    return hash;
}

/* Returns a line of hash and path for each archive in `inputs`, and each other that was used. */
static struct bytes describe_archives(struct trace *trace, const struct link_inputs *inputs)
{
    struct string_list paths = {};
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].path)
            add_unique(trace->arena, &paths, inputs->items[i].path);
    for (size_t i = 0; i < trace->archives.count; i++) {
        /* The driver's own paths have many ".." components. */
        const char *path = trace->archives.items[i];
        char real_path[PATH_MAX];
        if (*path == '/' && strstr(path, "/../") && realpath(path, real_path))
            path = arena_printf(trace->arena, "%s", real_path);
        add_unique(trace->arena, &paths, path);
    }
    SCOPED_TEXT lines = {};
    for (size_t i = 0; i < paths.count; i++)
        text_printf(&lines, "%016lx %s\n", hash_file(paths.items[i]), paths.items[i]);
    return (struct bytes){(uint8_t *)arena_copy(trace->arena, text_string(&lines), lines.length),
                          lines.length};
}

/* Returns the command line, in which each object among the inputs is a new one of `files`. */
static struct string_list get_arguments(struct arena *arena, const struct link_command *command,
                                        struct memory_file *files, const char *output_path)
{
    const char *prefix = command->runs_driver ? "-Wl," : "";
    struct string_list arguments = {};
    driver_add_list(arena, &arguments, &command->arguments);
    /* A second --trace lists the members of archives. */
    const char *trace = arena_printf(arena, "%s--trace", prefix);
    ADD_ARGUMENTS(arena, &arguments, "-o", output_path, trace, trace,
                  arena_printf(arena, "%s--start-group", prefix));
    for (size_t i = 0; i < command->inputs.count; i++) {
        const struct link_input *input = &command->inputs.items[i];
        files[i] = (struct memory_file){.descriptor = -1};
        if (!input->path)
            memory_file_create(&files[i], input->object.data, input->object.size);
        if (input->is_whole)
            ADD_ARGUMENTS(arena, &arguments, arena_printf(arena, "%s--whole-archive", prefix));
        ADD_ARGUMENTS(arena, &arguments, input->path ?: files[i].path);
        if (input->is_whole)
            ADD_ARGUMENTS(arena, &arguments, arena_printf(arena, "%s--no-whole-archive", prefix));
    }
    driver_add_list(arena, &arguments, &command->libraries);
    ADD_ARGUMENTS(arena, &arguments, arena_printf(arena, "%s--end-group", prefix));
    return arguments;
}

static bool run_command(struct compiler *compiler, const struct link_command *command,
                        struct cache_entry *entry)
{
    struct arena *arena = compiler->arena;
    const struct link_inputs *inputs = &command->inputs;
    struct memory_file *files = arena_alloc(arena, inputs->count * sizeof(*files));
    SCOPED_FILE image = memory_file_create_empty();
    SCOPED_TEXT output = {}, messages = {};
    struct string_list arguments = get_arguments(arena, command, files, image.path);
    bool ok = driver_run_untranslated(arguments.items, &output, compiler->error);
    struct trace trace = {.arena = arena};
    for (char *rest = arena_copy(arena, text_string(&output), output.length); rest;)
        read_trace_line(&trace, strsep(&rest, "\n"));
    restore_file_names(files, inputs, text_string(&trace.messages), &messages);
    text_free(&trace.messages);
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].path)
            add_unique(arena, &trace.files, inputs->items[i].path);
        else
            memory_file_close(&files[i]);
    entry->inputs = trace.files;
    entry->values[VALUE_MESSAGES] = (struct bytes){
        (uint8_t *)arena_copy(arena, text_string(&messages), messages.length), messages.length};
    if (!ok)
        return messages.length
                   ? fail(compiler->error, "%.*s", (int)messages.length - 1, messages.data)
                   : false;
    entry->values[VALUE_IMAGE] = memory_file_read(arena, &image);
    entry->values[VALUE_ARCHIVES] = describe_archives(&trace, inputs);
    return true;
}

static struct cache_key get_key(struct compiler *compiler, const struct link_command *command)
{
    struct cache_key key = command->driver->identity;
    driver_add_program_to_key(
        &key, command->runs_driver
                  ? driver_query(compiler, command->driver, WORDS("-print-prog-name=ld"))
                  : command->arguments.items[0]);
    cache_key_add_list(&key, &command->arguments);
    cache_key_add_list(&key, &command->libraries);
    for (size_t i = 0; i < command->inputs.count; i++) {
        const struct link_input *input = &command->inputs.items[i];
        cache_key_add_string(&key, input->name);
        cache_key_add_string(&key, input->path);
        cache_key_add(&key, &input->is_whole, sizeof(input->is_whole));
        cache_key_add(&key, input->object.data, input->object.size);
    }
    return key;
}

static void add_probes(struct arena *arena, const struct link_command *command,
                       struct cache_entry *entry)
{
    const struct string_list *directories = &command->search_directories;
    for (size_t i = 0; i < entry->inputs.count; i++)
        for (size_t d = 0; d < directories->count; d++)
            ADD_ARGUMENTS(arena, &entry->probes,
                          arena_printf(arena, "%s/%s", directories->items[d],
                                       basename(entry->inputs.items[i])));
    driver_add_flag_files(arena, &command->driver->link_flags, &entry->probes);
}

/* Parses `lines`, the result of describe_archives(). */
static void read_libraries(struct arena *arena, struct bytes lines, struct link_result *result)
{
    for (char *rest = lines.size ? arena_copy(arena, lines.data, lines.size - 1) : nullptr; rest;) {
        char *path;
        uint64_t hash = strtoull(strsep(&rest, "\n"), &path, 16);
        if (*path == ' ')
            ARENA_PUSH(arena, result->libraries, result->library_count,
                       (struct library){path + 1, (int64_t)hash});
    }
}

bool linker_run(struct compiler *compiler, const struct link_command *command,
                struct link_result *result)
{
    struct cache_key key = get_key(compiler, command);
    struct cache_entry entry = {.start_time = cache_get_time()};
    bool ok = cache_load(compiler->arena, key, &entry);
    if (!ok && run_command(compiler, command, &entry)) {
        add_probes(compiler->arena, command, &entry);
        cache_store(key, &entry);
        ok = true;
    }
    *result = (struct link_result){.image = entry.values[VALUE_IMAGE],
                                   .messages = (const char *)entry.values[VALUE_MESSAGES].data};
    read_libraries(compiler->arena, entry.values[VALUE_ARCHIVES], result);
    return ok && dependencies_register(&entry.inputs, compiler->error);
}
