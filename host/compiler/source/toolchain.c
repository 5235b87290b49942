/* Preprocesses and assembles a source. The tools' inputs and outputs are memory files. */
#include "host/compiler/source/translation.h"

#include "host/compiler/source/dependencies.h"

#define CONSTANT_DIGITS 40

bool translation_run_tool(struct translation *translation, const char *const *arguments,
                          const char *path)
{
    struct compiler *compiler = translation->compiler;
    SCOPED_TEXT output = {}, formatted = {};
    struct text *messages = translation->messages ? translation->messages : &output;
    bool ok = dependencies_run_tool(arguments, messages, compiler->error);
    source_rewrite_diagnostics(translation->source, path, &output, &formatted);
    if (!formatted.length)
        return ok || fail_in(compiler->error, "%s", translation->source->name);
    text_truncate(&formatted, formatted.length - 1);
    if (!ok)
        return fail(compiler->error, "%s", formatted.data);
    compiler_add_warning(compiler, formatted.data);
    return true;
}

/*
 * Returns the macro expansion of constant `index`, which exists only for #if. The zero-padded
 * spelling occurs in no real source, so the name can be restored after preprocessing. A deferred
 * constant expands to a token that #if rejects.
 */
static const char *format_constant(struct compiler *compiler, size_t index)
{
    int64_t value = compiler->constants[index].value;
    if (compiler->constants[index].is_deferred)
        return arena_printf(compiler->arena, "0_withheld_%zu_", index);
    return arena_printf(compiler->arena, value < 0 ? "(-0x%0*lxLL)" : "0x%0*lxLL",
                        (int)(CONSTANT_DIGITS + index),
                        value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static const char *replace_all(struct arena *arena, const char *text, const char *old,
                               const char *replacement)
{
    SCOPED_TEXT out = {};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        text_append(&out, text, (size_t)(found - text));
        text_add(&out, replacement);
    }
    return arena_printf(arena, "%s%s", text_string(&out), text);
}

void translation_add_constants(struct compiler *compiler, struct string_list *arguments)
{
    for (size_t i = 0; i < compiler->constant_count; i++)
        ADD_ARGUMENTS(compiler->arena, arguments,
                      arena_printf(compiler->arena, "-D%s=%s", compiler->constants[i].name,
                                   format_constant(compiler, i)));
}

const char *translation_restore_constants(struct compiler *compiler, const char *text)
{
    for (size_t i = 0; i < compiler->constant_count; i++)
        text = replace_all(compiler->arena, text, format_constant(compiler, i),
                           compiler->constants[i].name);
    return text;
}

/* Replaces the assembly source `*text` by the output of the preprocessor. */
static bool preprocess_assembly(struct translation *translation, const char **text)
{
    struct compiler *compiler = translation->compiler;
    SCOPED_FILE input, expanded = memory_file_create_empty();
    memory_file_create(&input, *text, strlen(*text));
    struct string_list arguments = {};
    ADD_ARGUMENTS(compiler->arena, &arguments, compiler_get_tool(compiler, "gcc"), "-iquote",
                  translation->source->directory, "-E", "-o", expanded.path);
    translation_add_constants(compiler, &arguments);
    ADD_ARGUMENTS(compiler->arena, &arguments, "-x", "assembler-with-cpp", input.path);
    if (!translation_run_tool(translation, arguments.items, input.path))
        return false;
    struct bytes output = memory_file_read(compiler->arena, &expanded);
    *text = translation_restore_constants(compiler, (const char *)output.data);
    return true;
}

void translation_add_line_directive(struct text *text, const char *directive, const char *name)
{
    text_printf(text, "%s \"", directive);
    for (; *name; name++)
        text_printf(text, strchr("\"\\\n", *name) ? "\\%03o" : "%c", (unsigned char)*name);
    text_add(text, "\"\n");
}

bool toolchain_translate_source(struct compiler *compiler, const struct source *source,
                                struct memory_file *object, struct text *messages)
{
    struct translation translation = {
        .compiler = compiler, .source = source, .object = object, .messages = messages};
    translation.needs_debug_info = compiler_needs_debug_info(compiler) && !source->is_generated;
    enum language language = source->language;
    if (language == LANGUAGE_NASM && compiler_get_isa(compiler) != &isa_x86_64)
        return fail(compiler->error,
                    "%s: NASM is only for x86_64; code for %s must be in GNU as or C", source->name,
                    job_get_arch(compiler->job));
    SCOPED_TEXT text = {};
    if (language == LANGUAGE_GAS_CPP)
        translation_add_line_directive(&text, "#line 1", source->name);
    else if (translation.needs_debug_info)
        translation_add_line_directive(&text, language == LANGUAGE_NASM ? "%line 0+1" : "# 1",
                                       source->name);
    text_add(&text, source->input ?: source->text);
    const char *input = text_string(&text);
    if (language == LANGUAGE_GAS_CPP && !preprocess_assembly(&translation, &input))
        return false;
    return translation_run_assembler(&translation, input);
}
