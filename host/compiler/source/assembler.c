/* Runs GNU as and NASM. Their inputs and outputs are memory files. */
#include "host/compiler/source/translation.h"
#include "host/compiler/syntax/dialect.h"
#include "host/compiler/syntax/rewrite.h"

#include <unistd.h>

#define MAX_INCLUDES 256
#define MAX_LISTING_SIZE (128 * MiB)

struct assembly {
    struct rewriter rewriter; /* must be first: redirect_include() casts a pointer to it */
    struct translation *translation;
    struct dialect dialect;
    struct memory_file prelude_file, input_file;
    struct include {
        const char *path;
        struct memory_file copy;
    } includes[MAX_INCLUDES];
    size_t include_count;
    bool expands_bare_size_word;
};

/* An included file has its own syntax, unless a directive has selected one. */
static bool rewrite_included_text(struct assembly *assembly, const char *text, struct text *out)
{
    struct rewriter *rewriter = &assembly->rewriter;
    if (rewriter->is_nasm)
        return rewrite_assembly(rewriter, text, out);
    bool was_att = rewriter->att_syntax;
    struct dialect dialect = assembly->dialect;
    dialect.is_att = dialect.prefers_att = was_att;
    SCOPED_TEXT translated = {};
    if (!dialect_translate_text(&dialect, text, true, &translated))
        return false;
    if (!dialect.has_directive && dialect.is_att != was_att)
        text_add(&translated, was_att ? DIALECT_ATT "\n" : DIALECT_INTEL "\n");
    return rewrite_assembly(rewriter, text_string(&translated), out);
}

/*
 * Replaces `*path` by a rewritten copy of the included file. Like both assemblers, this searches
 * the current directory first. A missing file is left for the assembler to report.
 */
static bool redirect_include(struct rewriter *rewriter, const char **path)
{
    struct assembly *assembly = (struct assembly *)rewriter;
    struct compiler *compiler = assembly->translation->compiler;
    const char *directory = assembly->translation->source->directory, *resolved = *path;
    if (access(resolved, R_OK) != 0)
        resolved = arena_printf(rewriter->arena, "%s/%s", directory, *path);
    if (access(resolved, R_OK) != 0)
        return true;
    for (size_t i = 0; i < assembly->include_count; i++) {
        if (strcmp(assembly->includes[i].path, resolved) == 0) {
            *path = assembly->includes[i].copy.path;
            return true;
        }
    }
    if (assembly->include_count == MAX_INCLUDES)
        return fail(compiler->error, "a source may include at most %d files", MAX_INCLUDES);
    struct include *include = &assembly->includes[assembly->include_count++];
    *include = (struct include){.path = resolved, .copy = memory_file_create_empty()};
    *path = include->copy.path;

    struct source source;
    SCOPED_TEXT text = {};
    translation_add_line_directive(&text, rewriter->is_nasm ? "%line 0+1" : "# 1", resolved);
    if (!source_load(compiler, resolved, &source))
        return false;
    if (!rewrite_included_text(assembly, source.text, &text))
        return fail_in(compiler->error, "%s", resolved);
    if (!file_write_descriptor(include->copy.descriptor, text.data, text.length))
        die("out of memory");
    return true;
}

/* In a --link file, a parameter's name is the address of a C variable, unless a conditional tests
 * it. */
static bool should_define(const struct source *source, const struct constant *constant)
{
    return !source->is_linked ||
           word_follows_pattern("[.%](if|elseif|elif|rep)[^\n;#]*[^\\\n;#[:alnum:]_.]",
                                source->text, constant->name);
}

/*
 * Appends the definition of `constant` to the text `before` the source. A deferred constant gets
 * its value `after` the source; for GNU as it is a product, which cannot be evaluated any sooner.
 */
static void define_constant(const struct constant *constant, bool is_nasm, struct text *before,
                            struct text *after)
{
    const char *name = constant->name;
    int64_t value = constant->value;
    if (is_nasm && constant->is_deferred) {
        text_printf(before, "%%define bc.value.%s %s\n", name, name);
        text_printf(after, "%s equ %ld\n", name, value);
    } else if (is_nasm) {
        text_printf(before, "%s equ %ld\n%%define bc.value.%s %ld\n", name, value, name, value);
    } else if (constant->is_deferred) {
        text_printf(before, ".equiv %s, .Lbc.value.%s * .Lbc.one.%s\n", name, name, name);
        text_printf(after, ".equiv .Lbc.value.%s, %ld\n.equiv .Lbc.one.%s, 1\n", name, value, name);
    } else {
        text_printf(before, ".equiv %s, %ld\n", name, value);
    }
}

static bool create_inputs(struct assembly *assembly, const char *text)
{
    struct compiler *compiler = assembly->translation->compiler;
    const struct source *source = assembly->translation->source;
    const struct isa *isa = compiler_get_isa(compiler);
    bool is_nasm = assembly->rewriter.is_nasm, ok = true;
    SCOPED_TEXT prelude = {}, input = {}, translated = {};
    if (!is_nasm) {
        if (!dialect_translate_text(&assembly->dialect, text, !source->is_generated, &translated))
            ok = source_locate_error(source, assembly->dialect.error_token, compiler->error);
        text = text_string(&translated);
    }
    if (ok && isa == &isa_x86_64)
        ok = rewrite_assembly(&assembly->rewriter, text, &input) ||
             fail_in(compiler->error, source->origins ? "'%.200s'" : "%s", source->name);
    else
        text_add(&input, text);
    text_printf(&prelude, "%s%s", is_nasm ? nasm_prelude : gas_directives,
                is_nasm ? "" : isa->prelude);
    if (assembly->rewriter.subtracts_labels)
        text_add(&prelude, is_nasm ? "..@" MARK_DISTANCE " equ 0\n" : MARK_DISTANCE " = 0\n");
    for (size_t i = 0; i < compiler->constant_count; i++)
        if (should_define(source, &compiler->constants[i]))
            define_constant(&compiler->constants[i], is_nasm, &prelude, &input);
    memory_file_create(&assembly->prelude_file, prelude.data, prelude.length);
    memory_file_create(&assembly->input_file, text_string(&input), input.length);
    return ok;
}

/*
 * Fails if a macro expansion has a size word without `ptr`. In the listing, expanded statements
 * follow a tab and '>'.
 */
static bool check_expansions(struct assembly *assembly, const char *listing_path)
{
    struct rewriter *rewriter = &assembly->rewriter;
    SCOPED_TEXT listing = {}, rewritten = {};
    bool ok = file_read(listing_path, MAX_LISTING_SIZE, &listing, rewriter->error);
    rewriter->redirect_include = nullptr;
    rewriter->att_syntax = false;
    for (char *rest = listing.data; ok && rest;) {
        const char *line = strchr(strsep(&rest, "\n"), '\t');
        if (!line)
            continue;
        line += strspn(line, "\t> ");
        rewriter->added_ptr_count = 0;
        ok = rewrite_assembly(rewriter, line, &rewritten);
        if (ok && rewriter->added_ptr_count)
            ok = fail(rewriter->error,
                      "GNU as would read a size word that comes from a macro's argument as a "
                      "number, and add it to the address; write 'ptr' after it\n    %.160s",
                      line);
    }
    assembly->expands_bare_size_word = !ok;
    return ok || fail_in(rewriter->error, "%s", assembly->translation->source->name);
}

static bool run_gas(struct assembly *assembly)
{
    struct translation *translation = assembly->translation;
    struct compiler *compiler = translation->compiler;
    struct string_list arguments = {};
    const struct isa *isa = compiler_get_isa(compiler);
    SCOPED_FILE listing = memory_file_create_empty();
    bool needs_listing = assembly->rewriter.passes_size_word;
    ADD_ARGUMENTS(compiler->arena, &arguments, compiler_get_tool(compiler, "as"),
                  isa->assembler_flag, "-I", translation->source->directory, "-o",
                  translation->object->path, assembly->prelude_file.path, assembly->input_file.path,
                  translation->needs_debug_info ? "--gdwarf-4" : nullptr);
    if (needs_listing)
        ADD_ARGUMENTS(compiler->arena, &arguments,
                      arena_printf(compiler->arena, "-almcn=%s", listing.path),
                      "--listing-rhs-width=4096");
    bool ok = translation_run_tool(translation, arguments.items, assembly->input_file.path);
    if (needs_listing && !check_expansions(assembly, listing.path))
        return false;
    return ok;
}

/*
 * Without -O0, `mov r10, 1` becomes `mov r10d, 1`. Without label-orphan, a misspelt instruction
 * alone on a line would be accepted as a label.
 */
static bool run_nasm(struct assembly *assembly)
{
    struct translation *translation = assembly->translation;
    const char *include_flag =
        arena_printf(translation->compiler->arena, "-I%s/", translation->source->directory);
    return translation_run_tool(translation,
                                WORDS("nasm", "-felf64", "-O0", "-w+error=label-orphan",
                                      include_flag, "-P", assembly->prelude_file.path, "-o",
                                      translation->object->path, assembly->input_file.path,
                                      translation->needs_debug_info ? "-gdwarf" : nullptr),
                                assembly->input_file.path);
}

/* How a run of the assembler reads the text. */
enum attempt { ATTEMPT_NONE, ATTEMPT_PLAIN, ATTEMPT_COMPLETE_ARGUMENTS, ATTEMPT_ATT };

/* Sets `*retry` to an attempt that might succeed if `attempt` fails. */
static bool try_assembly(struct translation *translation, const char *text, enum attempt attempt,
                         enum attempt *retry)
{
    struct compiler *compiler = translation->compiler;
    bool is_nasm = translation->source->language == LANGUAGE_NASM;
    struct assembly *assembly = arena_alloc(compiler->arena, sizeof(*assembly));
    assembly->rewriter =
        (struct rewriter){.arena = compiler->arena,
                          .error = compiler->error,
                          .is_nasm = is_nasm,
                          .completes_arguments = attempt == ATTEMPT_COMPLETE_ARGUMENTS,
                          .redirect_include = redirect_include};
    assembly->translation = translation;
    assembly->dialect = (struct dialect){.arena = compiler->arena,
                                         .error = compiler->error,
                                         .is_x86 = compiler_get_isa(compiler) == &isa_x86_64,
                                         .prefers_att = attempt == ATTEMPT_ATT};
    bool ok = create_inputs(assembly, text) && (is_nasm ? run_nasm : run_gas)(assembly);
    rewriter_free(&assembly->rewriter);
    memory_file_close(&assembly->prelude_file);
    memory_file_close(&assembly->input_file);
    for (size_t i = 0; i < assembly->include_count; i++)
        memory_file_close(&assembly->includes[i].copy);
    *retry = assembly->dialect.has_unknown_syntax ? ATTEMPT_ATT : ATTEMPT_NONE;
    if (assembly->expands_bare_size_word)
        *retry = ATTEMPT_COMPLETE_ARGUMENTS;
    return ok;
}

bool translation_run_assembler(struct translation *translation, const char *text)
{
    struct error *error = translation->compiler->error;
    enum attempt retry;
    if (try_assembly(translation, text, ATTEMPT_PLAIN, &retry))
        return true;
    /* A caller that collects the messages assembles several snippets, which need not agree. */
    if (retry == ATTEMPT_NONE || translation->messages)
        return false;
    /*
     * If the retry fails too, report the first error. In AT&T syntax a missing operand size is only
     * a warning, so that attempt must print nothing.
     */
    struct error first = *error;
    SCOPED_TEXT messages = {};
    translation->messages = retry == ATTEMPT_ATT ? &messages : nullptr;
    bool ok = try_assembly(translation, text, retry, &retry) && !messages.length;
    translation->messages = nullptr;
    *error = ok ? (struct error){""} : first;
    return ok;
}
