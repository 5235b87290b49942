#include "host/compiler/source/c_unit.h"

#include "host/compiler/isa/embedded_headers.h"
#include "host/compiler/source/dependencies.h"
#include "host/compiler/source/include_path.h"
#include "host/compiler/source/translation.h"

/* The values of a cache entry. */
enum { VALUE_OUTPUT, VALUE_ORIGINAL_DUMP, VALUE_OPTIMIZED_DUMP, VALUE_WARNINGS };

/* One run of the driver. */
struct invocation {
    struct compiler *compiler;
    const struct driver *driver;
    const struct source *source;
    struct string_list flags; /* without any temporary path, so that they can be part of a key */
    const char *language, *text;
    bool writes_dumps;
};

struct string_list c_unit_get_flags(const struct compiler *compiler, const struct driver *driver,
                                    bool is_hosted)
{
    struct arena *arena = compiler->arena;
    const struct isa *isa = compiler_get_isa(compiler);
    struct string_list flags = {};
    /* Distributions enable hardening that would be measured too. */
    ADD_ARGUMENTS(arena, &flags, "-O2", "-fno-pie", "-fno-stack-protector",
                  "-fno-stack-clash-protection", "-U_FORTIFY_SOURCE", isa->c_flag);
    if (!is_hosted)
        ADD_ARGUMENTS(arena, &flags, "-fno-asynchronous-unwind-tables", "-fno-math-errno",
                      isa->freestanding_flag);
    driver_add_list(arena, &flags, &driver->flags);
    return flags;
}

/* After an error, clang reports last that it cannot remove its outputs, which are memory files. */
static void drop_removal_errors(struct text *messages)
{
    regmatch_t line;
    if (word_match_pattern("^[^ ]+: error: unable to remove file", text_string(messages), 1, &line))
        text_truncate(messages, (size_t)line.rm_so);
}

/* Runs the driver with the embedded headers in `headers`, and fills in `entry` but for its probes.
 */
static bool run_driver(const struct invocation *invocation, const char *headers,
                       struct cache_entry *entry)
{
    struct compiler *compiler = invocation->compiler;
    struct arena *arena = compiler->arena;
    const struct source *source = invocation->source;
    SCOPED_FILE input, output = memory_file_create_empty();
    SCOPED_FILE original = memory_file_create_empty(), optimized = memory_file_create_empty();
    SCOPED_FILE rule = memory_file_create_empty(), assembler_rule = memory_file_create_empty();
    memory_file_create(&input, invocation->text, strlen(invocation->text));
    struct string_list arguments = driver_start_command(compiler, invocation->driver);
    ADD_ARGUMENTS(arena, &arguments, "-iquote", source->directory, "-I", headers,
                  arena_printf(arena, "-fdebug-prefix-map=%s=" EMBEDDED_HEADERS_NAME, headers));
    driver_add_list(arena, &arguments, &invocation->flags);
    if (invocation->writes_dumps)
        ADD_ARGUMENTS(arena, &arguments,
                      arena_printf(arena, "-fdump-tree-original=%s", original.path),
                      arena_printf(arena, "-fdump-tree-optimized-vops=%s", optimized.path));
    if (!invocation->driver->is_clang)
        ADD_ARGUMENTS(arena, &arguments, arena_printf(arena, "-Wa,--MD,%s", assembler_rule.path));
    ADD_ARGUMENTS(arena, &arguments, "-MD", "-MF", rule.path, "-o", output.path, "-x",
                  invocation->language, input.path);

    struct subprocess_options options = SUBPROCESS_LIMITED;
    if (source->is_linked || source->language == LANGUAGE_CXX)
        options.timeout_seconds = DRIVER_LIBRARY_TIMEOUT_SECONDS;
    SCOPED_TEXT messages = {}, formatted = {};
    bool ok = subprocess_execute(arguments.items, options, &messages, compiler->error);
    drop_removal_errors(&messages);
    source_rewrite_diagnostics(source, input.path, &messages, &formatted);
    size_t length = formatted.length - (formatted.length > 0);
    const char *diagnostics = arena_copy(arena, text_string(&formatted), length);
    if (!ok && strstr(diagnostics, "cc1plus") && strstr(diagnostics, "cannot execute"))
        return fail(compiler->error, "%s: %s has no C++ compiler; install its g++ package",
                    source->name, invocation->driver->program);
    if (!ok)
        return length ? fail(compiler->error, "%s", diagnostics)
                      : fail_in(compiler->error, "%s", source->name);
    entry->values[VALUE_WARNINGS] = (struct bytes){(const uint8_t *)diagnostics, length};
    entry->values[VALUE_OUTPUT] = memory_file_read(arena, &output);
    entry->values[VALUE_ORIGINAL_DUMP] = memory_file_read(arena, &original);
    entry->values[VALUE_OPTIMIZED_DUMP] = memory_file_read(arena, &optimized);
    dependencies_read_rule(arena, &rule, headers, &entry->inputs);
    dependencies_read_rule(arena, &assembler_rule, headers, &entry->inputs);
    return true;
}

static struct cache_key get_key(const struct invocation *invocation)
{
    struct cache_key key = invocation->driver->identity;
    for (const struct temporary_file *header = embedded_headers; header->name; header++)
        cache_key_add_string(&key, header->content);
    cache_key_add_string(&key, invocation->source->name);
    cache_key_add_string(&key, invocation->source->directory);
    cache_key_add_string(&key, invocation->language);
    cache_key_add_string(&key, invocation->text);
    cache_key_add_list(&key, &invocation->flags);
    return key;
}

/* Fills in `entry` with the results of `invocation`, from the cache if possible. */
static bool run_cached(const struct invocation *invocation, struct cache_entry *entry)
{
    struct compiler *compiler = invocation->compiler;
    struct cache_key key = get_key(invocation);
    if (!cache_load(compiler->arena, key, entry)) {
        /* `#include <barecount.h>` needs a real directory. */
        struct temporary_directory headers;
        if (!temporary_directory_create(&headers, embedded_headers, compiler->error))
            return false;
        *entry = (struct cache_entry){.start_time = cache_get_time()};
        bool ok = run_driver(invocation, headers.path, entry);
        temporary_directory_remove(&headers);
        if (!ok)
            return false;
        if (compiler->is_probing)
            entry->values[VALUE_OUTPUT] = (struct bytes){};
        if (include_path_add_probes(compiler, invocation->driver, invocation->source,
                                    invocation->text, entry))
            cache_store(key, entry);
    }
    if (entry->values[VALUE_WARNINGS].size)
        compiler_add_warning(compiler, (const char *)entry->values[VALUE_WARNINGS].data);
    return dependencies_register(&entry->inputs, compiler->error);
}

/* -fno-math-errno changes the functions of math.h, and -mno-outline-atomics those of stdatomic.h.
 */
static bool is_flag_dependent(const struct string_list *headers)
{
    for (size_t i = 0; i < headers->count; i++)
        if (word_is_one_of(basename(headers->items[i]), WORDS("math.h", "stdatomic.h")))
            return true;
    return false;
}

static struct string_list get_step_flags(const struct invocation *invocation, bool is_hosted)
{
    struct compiler *compiler = invocation->compiler;
    struct string_list flags = {},
                       common = c_unit_get_flags(compiler, invocation->driver, is_hosted);
    if (invocation->source->language == LANGUAGE_C)
        ADD_ARGUMENTS(compiler->arena, &flags, "-Werror=implicit-function-declaration");
    /* A comparison of words that was not evaluated by the substitution would always be true. */
    if (invocation->source->has_words)
        ADD_ARGUMENTS(compiler->arena, &flags, "-Werror=undef");
    if (!invocation->source->is_generated)
        ADD_ARGUMENTS(compiler->arena, &flags, compiler_needs_debug_info(compiler) ? "-g" : "-g1");
    driver_add_list(compiler->arena, &flags, &common);
    return flags;
}

/* Replaces the text of `invocation` by the preprocessor's output for the compiler's constants. */
static bool preprocess_text(struct invocation *invocation, bool is_hosted, struct c_unit *unit)
{
    struct compiler *compiler = invocation->compiler;
    invocation->flags = get_step_flags(invocation, is_hosted);
    translation_add_constants(compiler, &invocation->flags);
    ADD_ARGUMENTS(compiler->arena, &invocation->flags, "-E", compiler->is_probing ? "-w" : nullptr);
    struct cache_entry entry;
    if (!run_cached(invocation, &entry))
        return false;
    unit->is_flag_dependent = is_flag_dependent(&entry.inputs);
    if (!compiler->is_probing)
        invocation->text =
            translation_restore_constants(compiler, (const char *)entry.values[VALUE_OUTPUT].data);
    invocation->language =
        invocation->source->language == LANGUAGE_CXX ? "c++-cpp-output" : "cpp-output";
    return true;
}

bool c_unit_compile(struct compiler *compiler, const struct source *source, bool is_hosted,
                    struct c_unit *unit)
{
    *unit = (struct c_unit){};
    const struct driver *driver = driver_get(compiler, source->language);
    if (!driver)
        return false;
    SCOPED_TEXT text = {};
    translation_add_line_directive(&text, "#line 1", source->name);
    text_add(&text, source->text);
    struct invocation invocation = {.compiler = compiler,
                                    .driver = driver,
                                    .source = source,
                                    .language = driver->language,
                                    .text = text.data};
    if ((compiler->constant_count || compiler->is_probing) &&
        !preprocess_text(&invocation, is_hosted, unit))
        return false;
    if (compiler->is_probing)
        return true;
    invocation.writes_dumps = !driver->is_clang && source->language == LANGUAGE_C;
    invocation.flags = get_step_flags(&invocation, is_hosted);
    /* A fat object also has the sections and symbols that declare the kernel. */
    ADD_ARGUMENTS(compiler->arena, &invocation.flags, "-pipe", "-c",
                  driver->uses_lto ? "-ffat-lto-objects" : "-fno-lto");
    struct cache_entry entry;
    if (!run_cached(&invocation, &entry))
        return false;
    unit->object = entry.values[VALUE_OUTPUT];
    unit->is_flag_dependent |= is_flag_dependent(&entry.inputs);
    if (invocation.writes_dumps)
        unit->dump = (struct tree_dump){(const char *)entry.values[VALUE_ORIGINAL_DUMP].data,
                                        (const char *)entry.values[VALUE_OPTIMIZED_DUMP].data};
    return true;
}

bool c_unit_generate_assembly(struct compiler *compiler, const struct source *source,
                              const char **text)
{
    const struct driver *driver = driver_get(compiler, source->language);
    if (!driver)
        return false;
    SCOPED_TEXT input = {};
    translation_add_line_directive(&input, "#line 1", source->name);
    text_add(&input, source->text);
    struct invocation invocation = {.compiler = compiler,
                                    .driver = driver,
                                    .source = source,
                                    .language = driver->language,
                                    .text = input.data};
    invocation.flags = get_step_flags(&invocation, false);
    ADD_ARGUMENTS(compiler->arena, &invocation.flags, "-S", "-fno-lto");
    struct cache_entry entry;
    if (!run_cached(&invocation, &entry))
        return false;
    *text = arena_printf(compiler->arena, "%s\n", (const char *)entry.values[VALUE_OUTPUT].data);
    return true;
}
