/*
 * Compiles snippets and raw binary files. Simple snippets share one run of the assembler. If that
 * prints any diagnostic, the batch is bisected until the snippet at fault is assembled alone.
 */
#include "host/compiler/builder.h"
#include "host/compiler/compiler.h"
#include "host/compiler/isa/encoding_cache.h"
#include "host/compiler/syntax/dialect.h"

#include <ctype.h>

#define MAX_BATCH 128
#define MAX_LABELS 16
#define MAX_QUOTED 60

/* The assembler's input has one statement on each line, so that a line number identifies it. */
struct input {
    struct compiler *compiler;
    struct text text;
    struct string_list origins;
    struct memory_file files[SNIPPET_MAX_PARTS];
    size_t file_count;
};

static void add_line(struct input *input, const char *origin, const char *line, size_t length)
{
    text_append(&input->text, line, length);
    text_add(&input->text, "\n");
    ARENA_PUSH(input->compiler->arena, input->origins.items, input->origins.count, origin);
}

static size_t get_statement_length(const struct isa *isa, const char *text)
{
    const char *cursor = text;
    for (bool quoted = false; *cursor && *cursor != '\n' && (quoted || *cursor != ';'); cursor++) {
        if (!quoted && (!strncmp(cursor, isa->comment_prefix, strlen(isa->comment_prefix)) ||
                        !strncmp(cursor, "//", 2)))
            return (size_t)(cursor - text) + strcspn(cursor, "\n");
        if (*cursor == (quoted ? '\\' : '\'') && cursor[1] && cursor[1] != '\n')
            cursor += 1 + (!quoted && cursor[2] == '\'');
        else if (*cursor == '"')
            quoted = !quoted;
    }
    return (size_t)(cursor - text);
}

static bool add_file(struct input *input, const struct snippet_part *part)
{
    struct error *error = input->compiler->error;
    SCOPED_TEXT bytes = {};
    if (!file_read(part->path, KERNEL_MAX_BYTES, &bytes, error))
        return false;
    if (bytes.length >= 4 && memcmp(bytes.data, "\177ELF", 4) == 0)
        return fail(error, "%s is an ELF file, not raw code; objcopy -O binary makes that",
                    part->path);
    if (bytes.length) {
        struct memory_file *file = &input->files[input->file_count++];
        memory_file_create(file, bytes.data, bytes.length);
        const char *line = arena_printf(input->compiler->arena, ".incbin \"%s\"", file->path);
        add_line(input, part->path, line, strlen(line));
    }
    return true;
}

static bool add_part(struct input *input, const struct snippet_part *part, bool is_intel_only)
{
    struct compiler *compiler = input->compiler;
    const struct isa *isa = compiler_get_isa(compiler);
    const char *origin = part->origin;
    const char *directive = arena_printf(compiler->arena, "bc_%s; %s", stage_get_name(part->stage),
                                         is_intel_only ? "" : DIALECT_DETECT);
    add_line(input, origin, directive, strlen(directive));
    if (!part->text)
        return add_file(input, part);
    if (strlen(part->text) > SOURCE_MAX_SIZE)
        return fail(compiler->error, "%s is larger than the limit of %lu MiB", origin,
                    SOURCE_MAX_SIZE / MiB);
    if (part->text[get_statement_length(isa, part->text)])
        origin = arena_printf(compiler->arena, "%s '%.*s%s'", origin, MAX_QUOTED, part->text,
                              strlen(part->text) > MAX_QUOTED ? "..." : "");
    for (const char *cursor = part->text; *cursor; cursor += *cursor != '\0') {
        size_t length = get_statement_length(isa, cursor);
        add_line(input, origin, cursor, length);
        cursor += length;
    }
    return true;
}

/* Fails for an AT&T register, after which GNU as would reverse the operands in Intel syntax. */
static bool reject_att_syntax(struct compiler *compiler, const struct source *source)
{
    const char *masked = statement_mask_comments(compiler->arena, source->text, false);
    const char *word = dialect_detect_syntax(masked).att_word;
    if (!word)
        return true;
    const char *name = arena_copy(compiler->arena, word, word_get_length(word));
    error_set(compiler->error, "%%%s looks like AT&T syntax; start with .att_syntax to use that",
              name);
    return source_locate_error(source, name, compiler->error);
}

static bool create_source(struct input *input, const struct snippet *snippet, struct source *source)
{
    for (size_t i = 0; i < snippet->part_count; i++)
        if (!add_part(input, &snippet->parts[i], snippet->is_intel_only))
            return false;
    *source = (struct source){
        .name = snippet->name,
        .text = arena_copy(input->compiler->arena, input->text.data, input->text.length),
        .language = LANGUAGE_GAS,
        .directory = ".",
        .origins = input->origins.items,
        .is_generated = true,
    };
    return !snippet->is_intel_only || reject_att_syntax(input->compiler, source);
}

static void free_input(struct input *input)
{
    text_free(&input->text);
    for (size_t i = 0; i < input->file_count; i++)
        memory_file_close(&input->files[i]);
}

static bool compile_single(struct compiler *compiler, const struct snippet *snippet)
{
    [[gnu::cleanup(free_input)]] struct input input = {.compiler = compiler};
    struct source source;
    return create_source(&input, snippet, &source) &&
           compiler_compile_source(compiler, &source, snippet->kernel);
}

/* Returns true if `word` cannot affect how the assembler reads another snippet. */
static bool is_batchable_word(const char *word, size_t length)
{
    static const char *const data[] = {".byte", ".word", ".long", ".quad", ".nops"};
    for (size_t i = 0; i < ARRAY_SIZE(data); i++)
        if (length == strlen(data[i]) && memcmp(word, data[i], length) == 0)
            return true;
    return !memchr(word, '.', length) && strncasecmp(word, "bc_", 3) != 0;
}

static bool is_batchable(const struct job *job, const struct snippet *snippet)
{
    for (size_t i = 0; i < job->sweep_count; i++)
        if (job->sweeps[i].words)
            return false;
    for (size_t i = 0; i < snippet->part_count; i++) {
        const char *cursor = snippet->parts[i].text;
        if (!cursor || strpbrk(cursor, "=\"'\\/#"))
            return false;
        for (size_t length; *cursor; cursor += MAX(length, 1))
            if ((length = word_get_length(cursor)) && !is_batchable_word(cursor, length))
                return false;
    }
    return true;
}

/* Appends the named labels of `text` to `labels`. Returns false if renaming them is unsafe. */
static bool find_labels(struct compiler *compiler, const char *text, struct string_list *labels)
{
    struct arena *arena = compiler->arena;
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        for (const char *cursor = line;;) {
            cursor = word_skip_blanks(cursor);
            const char *name = arena_copy(arena, cursor, word_get_length(cursor));
            cursor = word_skip_blanks(cursor + strlen(name));
            if (*cursor++ != ':')
                break;
            if (isdigit((unsigned char)*name))
                continue;
            if (labels->count == MAX_LABELS || compiler_get_isa(compiler)->is_reserved(name))
                return false;
            ARENA_PUSH(arena, labels->items, labels->count, name);
        }
    }
    return true;
}

/* Appends `text` to `out` with `suffix` added to each label, but not to a mnemonic of that name. */
static bool append_with_unique_labels(struct compiler *compiler, const char *text, size_t suffix,
                                      struct text *out)
{
    struct string_list labels = {};
    if (!find_labels(compiler, text, &labels))
        return false;
    bool in_operands = false;
    for (size_t length; *text; text += MAX(length, 1)) {
        length = word_get_length(text);
        text_append(out, text, MAX(length, 1));
        bool is_definition = text[length + strspn(text + length, " \t")] == ':';
        for (size_t i = 0; i < labels.count && (is_definition || in_operands); i++)
            if (strlen(labels.items[i]) == length && !memcmp(labels.items[i], text, length))
                text_printf(out, ".%zu", suffix);
        in_operands = *text != '\n' && (in_operands || (length && !is_definition));
    }
    return true;
}

/* Fails on any error or warning, because a message could not be attributed to one snippet. */
static bool compile_in_one_object(struct compiler *compiler, const struct snippet *snippets,
                                  size_t count)
{
    struct source sources[MAX_BATCH];
    SCOPED_TEXT text = {}, messages = {};
    for (size_t i = 0; i < count; i++) {
        [[gnu::cleanup(free_input)]] struct input input = {.compiler = compiler};
        if (!create_source(&input, &snippets[i], &sources[i]) ||
            !append_with_unique_labels(compiler, sources[i].text, i, &text))
            return false;
    }
    struct source batch = {.name = "-a",
                           .text = text_string(&text),
                           .language = LANGUAGE_GAS,
                           .is_generated = true,
                           .directory = "."};
    SCOPED_FILE file = memory_file_create_empty();
    struct object object;
    if (!toolchain_translate_source(compiler, &batch, &file, &messages) || messages.length)
        return false;
    if (!object_read_elf(compiler, &file, &object))
        return false;
    for (size_t i = 0, first = 0; i < count; first += snippets[i++].part_count) {
        struct builder *builder =
            builder_create(compiler, &sources[i], &object, snippets[i].kernel);
        if (!assembly_build_kernel(builder, first, snippets[i].part_count))
            return source_locate_error(&sources[i], builder->error_token, compiler->error);
    }
    return true;
}

/* Only a session repeats statements. The job must give them no meaning beyond their encoding. */
static bool can_use_cache(const struct compiler *compiler, const struct snippet *snippet)
{
    const struct job *job = compiler->job;
    for (size_t i = 1; i < snippet->part_count; i++)
        if (snippet->parts[i].stage <= snippet->parts[i - 1].stage)
            return false;
    return job->session.id && job->sweep_count == 0 && !job->compile.block &&
           !compiler_needs_debug_info(compiler) && compiler_get_isa(compiler) == &isa_x86_64 &&
           is_batchable(job, snippet);
}

static bool build_from_cache(struct compiler *compiler, const struct snippet *snippet)
{
    struct arena *arena = compiler->arena;
    const struct isa *isa = compiler_get_isa(compiler);
    struct fragment *fragments = arena_alloc(arena, snippet->part_count * sizeof(*fragments));
    for (size_t i = 0; i < snippet->part_count; i++) {
        SCOPED_TEXT bytes = {};
        if (!encoding_cache_find(snippet->parts[i].text, &bytes) || bytes.length == 0 ||
            bytes.length > KERNEL_MAX_BYTES / SNIPPET_MAX_PARTS)
            return false;
        fragments[i] = (struct fragment){snippet->parts[i].stage,
                                         (uint8_t *)arena_copy(arena, bytes.data, bytes.length),
                                         .size = bytes.length};
        isa_add_markers(arena, isa, &fragments[i]);
    }
    struct kernel *kernel = snippet->kernel;
    *kernel = (struct kernel){.name = snippet->name,
                              .arch = isa->name,
                              .fragments = fragments,
                              .fragment_count = snippet->part_count};
    if (!isa_inspect_kernel(arena, isa, kernel, &(const char *){}, &(struct error){}))
        return false;
    kernel->loop_register = isa->choose_loop_register(kernel);
    return true;
}

/* Fails without a message if `snippet` needs any diagnostic. */
static bool compile_through_cache(struct compiler *compiler, const struct snippet *snippet)
{
    if (build_from_cache(compiler, snippet))
        return true;
    if (!compile_in_one_object(compiler, snippet, 1)) {
        *compiler->error = (struct error){""};
        return false;
    }
    const struct kernel *kernel = snippet->kernel;
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        const struct fragment *fragment = &kernel->fragments[i];
        if (kernel->fragment_count == snippet->part_count && fragment->fixup_count == 0)
            encoding_cache_add(snippet->parts[i].text, fragment->bytes, fragment->size);
    }
    return true;
}

static bool compile_batch(struct compiler *compiler, const struct snippet *snippets, size_t count)
{
    if (count == 1 && can_use_cache(compiler, snippets) &&
        compile_through_cache(compiler, snippets))
        return true;
    if (count == 1)
        return compile_single(compiler, snippets);
    if (compile_in_one_object(compiler, snippets, count))
        return true;
    *compiler->error = (struct error){""};
    return compile_batch(compiler, snippets, count / 2) &&
           compile_batch(compiler, snippets + count / 2, count - count / 2);
}

bool compiler_compile_snippets(struct compiler *compiler, const struct snippet *snippets,
                               size_t count)
{
    for (size_t first = 0, size; first < count; first += size) {
        size = 0;
        while (size < MIN(count - first, MAX_BATCH) &&
               is_batchable(compiler->job, &snippets[first + size]))
            size++;
        size = MAX(size, 1);
        if (!compile_batch(compiler, snippets + first, size))
            return false;
    }
    return true;
}
