/*
 * Compiles hexadecimal machine code into kernels. The assembler runs at most once, for --init and
 * --once: each block replaces the body of that template.
 */
#include "host/compiler/hex_kernel.h"

#include "host/compiler/block/adapt.h"
#include "host/compiler/block/hex.h"

#include <ctype.h>

#define BLANKS " \t\r"
#define WORD_BYTES 4

static bool has_extension(const char *path, const char *expected)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, expected) == 0;
}

bool hex_kernel_is_request(const struct request *request)
{
    return request->kind == REQUEST_HEX ||
           (request->kind == REQUEST_NAME &&
            (has_extension(request->text, ".hex") || has_extension(request->text, ".csv")));
}

/* Only two mnemonics of either architecture are an even number of hexadecimal digits. */
bool hex_kernel_is_bytes(const char *text)
{
    SCOPED_TEXT bytes = {};
    return !strcasestr(text, "fadd") && !strcasestr(text, "fabd") &&
           hex_parse_bytes(text, strlen(text), false, &bytes, &(struct error){}) &&
           bytes.length > 0;
}

static bool create_template(struct compiler *compiler, struct snippet snippet,
                            struct kernel *template)
{
    static const struct fragment body = {.stage = STAGE_BODY, .size = 1};
    *template = (struct kernel){
        .arch = compiler_get_isa(compiler)->name, .fragments = &body, .fragment_count = 1};
    template->basic_block.is_enabled = compiler->job->compile.block;
    if (snippet.part_count == 0)
        return true;
    snippet.kernel = template;
    snippet.parts[snippet.part_count++] =
        (struct snippet_part){.stage = STAGE_BODY, .origin = "--hex", .text = "nop"};
    return compiler_compile_snippets(compiler, &snippet, 1);
}

/* A kernel is named by its code, in the form that hex_parse_bytes() reads back. */
static const char *format_name(struct arena *arena, const struct text *bytes, bool has_words)
{
    static const char digits[] = "0123456789abcdef";
    char *name = arena_alloc(arena, 3 * bytes->length), *out = name;
    for (size_t i = 0; i < bytes->length; i++) {
        uint8_t byte = (uint8_t)bytes->data[has_words ? i ^ (WORD_BYTES - 1) : i];
        if (has_words && i > 0 && i % WORD_BYTES == 0)
            *out++ = ' ';
        *out++ = digits[byte >> 4];
        *out++ = digits[byte & 0xf];
    }
    return name;
}

static void replace_body(struct compiler *compiler, struct kernel *kernel, const struct text *bytes)
{
    size_t size = kernel->fragment_count * sizeof(*kernel->fragments);
    struct fragment *fragments =
        memcpy(arena_alloc(compiler->arena, size), kernel->fragments, size);
    struct fragment *body = &fragments[kernel->fragment_count - 1];
    while (body->stage != STAGE_BODY || body->size == 0)
        body--;
    *body = (struct fragment){
        .stage = STAGE_BODY,
        .bytes = (const uint8_t *)arena_copy(compiler->arena, bytes->data, bytes->length),
        .size = bytes->length};
    isa_add_markers(compiler->arena, compiler_get_isa(compiler), body);
    kernel->fragments = fragments;
}

/* Sets `kernel` to a copy of `template` whose body is `bytes`. */
static bool fill_template(struct compiler *compiler, const struct kernel *template,
                          const struct text *bytes, struct kernel *kernel)
{
    const struct isa *isa = compiler_get_isa(compiler);
    *kernel = *template;
    kernel->name = format_name(compiler->arena, bytes, isa == &isa_aarch64);
    replace_body(compiler, kernel, bytes);
    if (kernel->basic_block.is_enabled)
        block_adapt_kernel(compiler->arena, isa, kernel, &(struct string_list){});
    if (!isa_inspect_kernel(compiler->arena, isa, kernel, &(const char *){}, compiler->error))
        return false;
    kernel->loop_register = isa->choose_loop_register(kernel);
    return true;
}

/* Compiles the `length` characters of `text`. If they have no byte, leaves `kernel` unnamed. */
static bool compile_text(struct compiler *compiler, const struct kernel *template, const char *text,
                         size_t length, struct kernel *kernel)
{
    const struct isa *isa = compiler_get_isa(compiler);
    bool has_words = isa == &isa_aarch64;
    SCOPED_TEXT bytes = {};
    if (!hex_parse_bytes(text, length, has_words, &bytes, compiler->error))
        return false;
    if (bytes.length == 0)
        return true;
    if (block_is_truncated(isa, (const uint8_t *)bytes.data, bytes.length))
        return fail(compiler->error, "the %zu bytes end inside an %s instruction", bytes.length,
                    isa->name);
    if (!template->variants)
        return fill_template(compiler, template, &bytes, kernel);
    size_t count = template->variant_count;
    struct kernel *variants = arena_alloc(compiler->arena, count * sizeof(*variants));
    for (size_t i = 0; i < count; i++) {
        if (!fill_template(compiler, &template->variants[i], &bytes, &variants[i]))
            return false;
        variants[i].variants = variants;
    }
    *kernel = *variants;
    return true;
}

/* Returns whether `line` has no block, and no other column that has a value. */
static bool is_blank(const char *line, size_t block_length)
{
    const char *end = line + strspn(line, BLANKS HEX_CSV_DELIMITERS);
    return end >= line + block_length && strchr("\n#/", *end);
}

/* Returns whether `line` names its columns: its second has a letter where a number should start. */
static bool is_heading(const char *line, size_t block_length)
{
    const char *second = line + block_length;
    return *second && strchr(HEX_CSV_DELIMITERS, *second) &&
           isalpha((unsigned char)second[1 + strspn(second + 1, BLANKS "\"")]);
}

static bool compile_file(struct compiler *compiler, const struct kernel *template, const char *path,
                         struct kernel_list *kernels)
{
    struct source source;
    if (!source_load(compiler, path, &source))
        return false;
    bool is_csv = has_extension(path, ".csv"), has_block = false;
    enum hex_layout layout = is_csv ? HEX_CSV : hex_detect_layout(source.text);
    const struct kernel *first_invalid = nullptr;
    size_t number = 1;
    for (const char *line = source.text; *line; line += strcspn(line, "\n") + 1, number++) {
        size_t length = hex_get_block_length(line, layout);
        if (is_blank(line, length))
            continue;
        if (kernels->count == JOB_MAX_RESULTS)
            return fail(compiler->error, "%s has more than the limit of %d blocks; split it", path,
                        JOB_MAX_RESULTS);
        struct kernel kernel = {};
        bool is_valid = compile_text(compiler, template, line, length, &kernel);
        if (!is_valid && kernels->count == 0 && is_heading(line, length))
            continue;
        struct kernel *added = compiler_append_kernel(compiler, kernels);
        *added = kernel;
        has_block |= is_valid && kernel.name;
        if (is_valid && kernel.name)
            continue;
        *added = (struct kernel){.name = arena_printf(compiler->arena, "%s:%zu", path, number),
                                 .arch = template->arch};
        if (is_valid)
            added->skip_reason = "the block is empty";
        else
            added->error_message = arena_printf(compiler->arena, "%s", compiler->error->message);
        if (!is_valid && !first_invalid)
            first_invalid = added;
    }
    if (!has_block && first_invalid)
        return fail(compiler->error, "%s: %s", first_invalid->name, first_invalid->error_message);
    return has_block || fail(compiler->error, "%s has no block of hexadecimal bytes", path);
}

bool hex_kernel_compile_request(struct compiler *compiler, const struct request *request,
                                const struct snippet *setup, struct kernel_list *kernels)
{
    struct kernel template;
    if (!create_template(compiler, *setup, &template))
        return false;
    if (request->kind != REQUEST_HEX)
        return compile_file(compiler, &template, request->text, kernels);
    struct kernel *kernel = compiler_append_kernel(compiler, kernels);
    if (!compile_text(compiler, &template, request->text, strlen(request->text), kernel))
        return fail_in(compiler->error, "--hex");
    return kernel->name || fail(compiler->error, "--hex: the text has no bytes");
}
