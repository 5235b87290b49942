#include "host/compiler/source/driver.h"

#include "arch/arch.h"
#include "host/os/subprocess.h"

#define FLAG_SEPARATORS " \t\r\n"
/* Change it when the layout or meaning of a cache entry changes. */
#define CACHE_FORMAT "1"

/* What affects gcc, clang or ld, and is not visible in the output of -###. */
static const char *const environment_names[] = {
    "PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "SOURCE_DATE_EPOCH",
    "GNUTARGET",
    "LDEMULATION",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_MESSAGES",
};

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

void driver_add_list(struct arena *arena, struct string_list *arguments,
                     const struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        ADD_ARGUMENTS(arena, arguments, list->items[i]);
}

/* Returns the next word at `*cursor` and advances past it, or returns null at the end. */
static const char *read_flag(struct arena *arena, const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, FLAG_SEPARATORS);
    *cursor = start + strcspn(start, FLAG_SEPARATORS);
    return *start ? arena_copy(arena, start, (size_t)(*cursor - start)) : nullptr;
}

static bool is_link_file(const char *flag)
{
    return flag[0] != '-' && word_match_pattern("\\.(a|o|so(\\.[0-9]+)*)$", flag, 0, nullptr);
}

/* Sorts the words of `cflags`, which may be the output of pkg-config, into the lists of `driver`.
 */
static void parse_flags(struct arena *arena, const char *cflags, struct driver *driver)
{
    bool is_cxx = strcmp(driver->language, "c++") == 0;
    bool is_whole = false;
    for (const char *flag; (flag = read_flag(arena, &cflags));) {
        const char *archive = nullptr;
        if (has_prefix(flag, "-l")) {
            archive = flag[2] ? flag + 2 : read_flag(arena, &cflags);
            ADD_ARGUMENTS(arena, &driver->libraries, archive);
        } else if (has_prefix(flag, "-L")) {
            ADD_ARGUMENTS(arena, &driver->library_directories,
                          flag[2] ? flag + 2 : read_flag(arena, &cflags));
        } else if (word_match_pattern("^-Wl,--?(no-)?whole-archive$", flag, 0, nullptr)) {
            is_whole = !strstr(flag, "no-");
        } else if (strcmp(flag, "-Wl,-Bdynamic") == 0) {
            continue;
        } else if (strcmp(flag, "-Xlinker") == 0) {
            ADD_ARGUMENTS(arena, &driver->link_flags, flag, read_flag(arena, &cflags));
        } else if (has_prefix(flag, "-Wl,") || has_prefix(flag, "-fuse-ld=") ||
                   has_prefix(flag, "-static") || strcmp(flag, "-rdynamic") == 0) {
            ADD_ARGUMENTS(arena, &driver->link_flags, flag);
        } else if (is_link_file(flag)) {
            archive = flag;
            ADD_ARGUMENTS(arena, &driver->link_files, archive);
        } else if (!has_prefix(flag, "-std=") || (strstr(flag, "++") != nullptr) == is_cxx) {
            /* A kernel may have files in both languages, and each takes only its own -std. */
            ADD_ARGUMENTS(arena, &driver->flags, flag);
            if (strcmp(flag, "-flto") == 0 || has_prefix(flag, "-flto="))
                driver->uses_lto = true;
            else if (strcmp(flag, "-fno-lto") == 0)
                driver->uses_lto = false;
        }
        if (is_whole)
            ADD_ARGUMENTS(arena, &driver->whole_archives, archive);
    }
}

bool driver_is_whole_archive(const struct driver *driver, const char *name)
{
    for (size_t i = 0; i < driver->whole_archives.count; i++)
        if (strcmp(driver->whole_archives.items[i], name) == 0)
            return true;
    return false;
}

void driver_add_flag_files(struct arena *arena, const struct string_list *flags,
                           struct string_list *probes)
{
    for (size_t i = 0; i < flags->count; i++) {
        char *rest = arena_printf(arena, "%s", flags->items[i]);
        for (const char *part; (part = strsep(&rest, "=,@"));)
            if (*part && *part != '-')
                ADD_ARGUMENTS(arena, probes, part);
    }
}

void driver_add_program_to_key(struct cache_key *key, const char *program)
{
    SCOPED_ARENA arena = {};
    char *rest = arena_printf(&arena, "%s", getenv("PATH") ?: "/usr/bin:/bin");
    for (const char *directory; !strchr(program, '/') && (directory = strsep(&rest, ":"));) {
        const char *path = arena_printf(&arena, "%s/%s", *directory ? directory : ".", program);
        if (access(path, X_OK) == 0)
            program = path;
    }
    cache_key_add_file(key, program);
}

bool driver_run_untranslated(const char *const *arguments, struct text *output, struct error *error)
{
    SCOPED_ARENA arena = {};
    const char *locale = getenv("LC_ALL");
    locale = locale ? arena_printf(&arena, "%s", locale) : nullptr;
    setenv("LC_ALL", "C", true);
    struct subprocess_options options = SUBPROCESS_LIMITED;
    options.timeout_seconds = DRIVER_LIBRARY_TIMEOUT_SECONDS;
    bool ok = subprocess_execute(arguments, options, output, error);
    if (locale)
        setenv("LC_ALL", locale, true);
    else
        unsetenv("LC_ALL");
    return ok;
}

struct string_list driver_start_command(const struct compiler *compiler,
                                        const struct driver *driver)
{
    struct arena *arena = compiler->arena;
    const char *arch = job_get_arch(compiler->job);
    struct string_list arguments = {};
    ADD_ARGUMENTS(arena, &arguments, driver->program);
    if (driver->is_clang)
        ADD_ARGUMENTS(arena, &arguments, "-Qunused-arguments");
    if (driver->is_clang && strcmp(arch, arch_name) != 0)
        ADD_ARGUMENTS(arena, &arguments, arena_printf(arena, "--target=%s-linux-gnu", arch));
    return arguments;
}

/* Reads the output of -###: the version, and an indented command line for each program. */
static void read_description(struct arena *arena, const char *description, struct driver *driver)
{
    char *rest = arena_printf(arena, "%s", description);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (line[0] == ' ') {
            const char *end_characters = line[1] == '"' ? "\"" : " ";
            line += 1 + (line[1] == '"');
            driver_add_program_to_key(&driver->identity, strsep(&line, end_characters));
        } else if (has_prefix(line, "gcc version ") || strstr(line, "clang version ")) {
            driver->is_clang = !has_prefix(line, "gcc");
            for (char *end = strchr(line, '\0'); end[-1] == ' ';)
                *--end = '\0';
            driver->version = line;
        }
    }
}

/*
 * The driver's own account of a compilation sees through wrapper scripts, and expands
 * -march=native, specs and configuration files. The compilation itself reports an invalid flag.
 */
static bool identify_driver(struct compiler *compiler, struct driver *driver)
{
    struct arena *arena = compiler->arena;
    struct string_list arguments = driver_start_command(compiler, driver);
    driver_add_list(arena, &arguments, &driver->flags);
    ADD_ARGUMENTS(arena, &arguments, "-###", "-pipe", "-c", "-o", "/dev/null", "-x",
                  driver->language, "/dev/null");
    SCOPED_TEXT description = {};
    struct error error = {""};
    if (!driver_run_untranslated(arguments.items, &description, &error) && !description.length)
        return fail(compiler->error, "%s%s", compiler->job->compile.cc ? "--cc: " : "",
                    error.message);
    read_description(arena, text_string(&description), driver);
    if (!driver->version && !*error.message)
        return fail(compiler->error, "--cc: %s is neither gcc nor clang", driver->program);

    struct cache_key *key = &driver->identity;
    cache_key_add_string(key, CACHE_FORMAT);
    cache_key_add_string(key, text_string(&description));
    cache_key_add_list(key, &arguments);
    driver_add_program_to_key(key, driver->program);
    for (size_t i = 0; i < ARRAY_SIZE(environment_names); i++)
        cache_key_add_string(key, getenv(environment_names[i]));
    char *directory = getcwd(nullptr, 0);
    cache_key_add_string(key, directory);
    free(directory);
    return true;
}

const struct driver *driver_get(struct compiler *compiler, enum language language)
{
    const struct driver **slot = &compiler->drivers[language == LANGUAGE_CXX];
    if (*slot)
        return *slot;
    struct arena *arena = compiler->arena;
    const struct compile_options *options = &compiler->job->compile;
    const char *program = options->cc ?: "gcc";
    struct driver *driver = arena_alloc(arena, sizeof(*driver));
    bool needs_prefix =
        !strchr(program, '/') && word_match_pattern("^g(cc|\\+\\+)", program, 0, nullptr);
    driver->program = needs_prefix ? compiler_get_tool(compiler, program) : program;
    driver->language = language == LANGUAGE_CXX ? "c++" : "c";
    driver->is_clang = strstr(basename(program), "clang");
    driver_add_list(arena, &driver->libraries, &options->libraries);
    driver_add_list(arena, &driver->library_directories, &options->library_directories);
    driver_add_list(arena, &driver->link_files, &options->links);
    parse_flags(arena, options->cflags ?: "", driver);
    if (identify_driver(compiler, driver))
        *slot = driver;
    return *slot;
}

const char *driver_query(struct compiler *compiler, const struct driver *driver,
                         const char *const *words)
{
    struct arena *arena = compiler->arena;
    struct string_list arguments = driver_start_command(compiler, driver);
    driver_add_list(arena, &arguments, &driver->flags);
    subprocess_add_arguments(arena, &arguments, words);
    struct cache_key key = driver->identity;
    cache_key_add_list(&key, &arguments);
    struct cache_entry entry = {};
    if (cache_load(arena, key, &entry))
        return (const char *)entry.values[0].data;
    SCOPED_TEXT output = {};
    if (!driver_run_untranslated(arguments.items, &output, &(struct error){}) || !output.length)
        return "";
    const char *answer = arena_copy(arena, output.data, output.length - 1);
    entry.values[0] = (struct bytes){(const uint8_t *)answer, output.length - 1};
    cache_store(key, &entry);
    return answer;
}
