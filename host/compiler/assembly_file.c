#include "host/compiler/assembly_file.h"

#include "host/compiler/pasted/pasted.h"
#include "host/compiler/source/c_unit.h"
#include "host/os/log.h"

#include <sys/stat.h>

#define BYTE_MARKER_SIZE 8

static void describe_kernel(struct kernel *kernel, const char *name,
                            const struct annotations *annotations)
{
    kernel->name = name;
    kernel->fixed_mappings = annotations->mappings;
    kernel->fixed_mapping_count = annotations->mapping_count;
    /* Without a register the loop counts in memory, because the body needs its flags. */
    if (annotations->loop_register >= 0 && kernel->loop_register >= 0)
        kernel->loop_register = annotations->loop_register;
}

static void explain_loops(const struct pasted_text *pasted)
{
    for (size_t i = 0; i < pasted->regions.count; i++) {
        if (pasted->regions.items[i].kind == REGION_KIND_LOOP) {
            log_message("%s: a function with loops gives one iteration of each innermost loop; to "
                        "call the whole function, set its arguments with --init",
                        pasted->listing.source->name);
            return;
        }
    }
}

static bool compile_pasted_text(struct compiler *compiler, const struct pasted_text *pasted,
                                const char *file_name, struct kernel_list *kernels)
{
    struct source source = *pasted->listing.source;
    if (pasted->is_c_kernel) {
        if (*pasted->setup)
            return fail(compiler->error,
                        "%s is a compiled C kernel, whose set-up must be in its "
                        "functions bc_init and bc_once",
                        file_name);
        /* A mangled name or a call of the C++ ABI may need libstdc++. */
        bool is_cxx = strstr(source.text, "_Z") || strstr(source.text, "__cxa_");
        source.language = is_cxx ? LANGUAGE_CXX : LANGUAGE_C;
        source.is_compiler_output = true;
    }
    explain_loops(pasted);
    for (size_t i = 0; i < pasted_count_kernels(pasted); i++) {
        SCOPED_TEXT input = {};
        pasted_write_kernel(pasted, i, &input);
        source.input = text_string(&input);
        struct kernel *kernel = compiler_append_kernel(compiler, kernels);
        if (!compiler_compile_source(compiler, &source, kernel))
            return false;
        const char *name = pasted_get_kernel_name(pasted, i, file_name);
        describe_kernel(kernel, name, &pasted->annotations);
        for (size_t v = 0; v < kernel->variant_count; v++)
            describe_kernel(&kernel->variants[v], name, &pasted->annotations);
    }
    return true;
}

/* Appends `text`, which is for GNU as, to the NASM source `out` as the bytes of `stage`. */
static bool append_nasm_setup(struct compiler *compiler, enum stage stage, const char *text,
                              struct text *out)
{
    if (!text)
        return true;
    struct kernel kernel;
    const char *option = arena_printf(compiler->arena, "--%s", stage_get_name(stage));
    struct snippet snippet = {text, {{STAGE_BODY, option, .text = text}}, 1, .kernel = &kernel};
    if (!compiler_compile_snippets(compiler, &snippet, 1))
        return false;
    const struct fragment *fragment = kernel.fragments;
    if (kernel.fragment_count != 1 || fragment->fixup_count || kernel.variants)
        return fail(compiler->error,
                    "%s for a NASM file cannot have data, parameters or directives; put that code "
                    "in the file, under bc_%s",
                    option, stage_get_name(stage));
    text_printf(out, "bc_%s\n", stage_get_name(stage));
    for (size_t i = 0; i < fragment->size; i++)
        text_printf(out, "db %u\n", fragment->bytes[i]);
    return true;
}

static bool compile_nasm_source(struct compiler *compiler, struct source source,
                                struct kernel_list *kernels)
{
    SCOPED_TEXT input = {};
    if (word_match_pattern(";[ \t]*(LLVM-MCA-(BEGIN|END)|LLVM-EXEGESIS-|OSACA-(BEGIN|END))",
                           source.text, 0, nullptr))
        return fail(compiler->error,
                    "%s: markers and annotations need the syntax of GNU as, in a "
                    ".s file",
                    source.name);
    text_add(&input, source.text);
    if (!append_nasm_setup(compiler, STAGE_ONCE, compiler->job->compile.once, &input) ||
        !append_nasm_setup(compiler, STAGE_INIT, compiler->job->compile.init, &input))
        return false;
    source.input = input.data;
    return compiler_compile_source(compiler, &source, compiler_append_kernel(compiler, kernels));
}

/* Compiles the marked regions of the C or C++ `source`, if its assembly has any. */
static bool compile_c_regions(struct compiler *compiler, const struct source *source,
                              struct kernel_list *kernels)
{
    struct source assembly = {.name = arena_printf(compiler->arena, "%s, compiled", source->name),
                              .language = LANGUAGE_GAS,
                              .directory = source->directory};
    struct pasted_text pasted;
    if (!c_unit_generate_assembly(compiler, source, &assembly.text) ||
        !pasted_analyze_source(compiler, &assembly, &pasted))
        return false;
    if (pasted.is_marked)
        return compile_pasted_text(compiler, &pasted, source->name, kernels);
    log_message("%s: no marker reached the assembly, so the file is an ordinary C kernel; a marker "
                "must be a comment in an asm statement",
                source->name);
    return compiler_compile_source(compiler, source, compiler_append_kernel(compiler, kernels));
}

/* The listings of Microsoft's compiler end in .asm too, and so do some of LLVM's tests. */
static bool is_foreign_to_nasm(const char *text)
{
    return listing_is_masm(text) ||
           (regions_may_be_marked(text) && word_match_pattern("^# *LLVM-", text, 0, nullptr));
}

bool assembly_file_compile(struct compiler *compiler, const struct source *source,
                           struct kernel_list *kernels)
{
    if (language_is_c_family(source->language))
        return compile_c_regions(compiler, source, kernels);
    if (source->language == LANGUAGE_NASM && !is_foreign_to_nasm(source->text))
        return compile_nasm_source(compiler, *source, kernels);
    struct source copy = *source;
    copy.language = source->language == LANGUAGE_NASM ? LANGUAGE_GAS : source->language;
    struct pasted_text pasted;
    return pasted_analyze_source(compiler, &copy, &pasted) &&
           compile_pasted_text(compiler, &pasted, source->name, kernels);
}

bool assembly_file_read_marked_bytes(struct compiler *compiler, const char *path,
                                     struct source *source)
{
    bool is_x86 = compiler_get_isa(compiler) == &isa_x86_64;
    /* mov ebx, 111; fs addr32 nop. On AArch64: mov x1, 111, and the bytes of a NOP reversed. */
    const char *const markers[2][2] = {
        {"\xe1\x0d\x80\xd2\xd5\x03\x20\x1f", "\xc1\x1b\x80\xd2\xd5\x03\x20\x1f"},
        {"\xbb\x6f\0\0\0\x64\x67\x90", "\xbb\xde\0\0\0\x64\x67\x90"}};
    SCOPED_TEXT bytes = {}, text = {};
    struct stat status;
    /* A pipe can be read only once. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !file_read(path, KERNEL_MAX_BYTES, &bytes, &(struct error){}) || !bytes.length ||
        strncmp(bytes.data, "\177ELF", 4) == 0)
        return false;
    const char *end = bytes.data + bytes.length;
    for (const char *start = bytes.data, *stop;
         (start = memmem(start, (size_t)(end - start), markers[is_x86][0], BYTE_MARKER_SIZE)) &&
         (stop = memmem(start, (size_t)(end - start), markers[is_x86][1], BYTE_MARKER_SIZE));
         start = stop) {
        text_add(&text, "# OSACA-BEGIN\n");
        for (const char *byte = start + BYTE_MARKER_SIZE; byte < stop; byte++)
            text_printf(&text, byte == start + BYTE_MARKER_SIZE ? ".byte %u" : ",%u",
                        (uint8_t)*byte);
        text_add(&text, "\n# OSACA-END\n");
    }
    *source = (struct source){.name = path,
                              .text = arena_copy(compiler->arena, text_string(&text), text.length),
                              .language = LANGUAGE_GAS,
                              .is_generated = true,
                              .directory = "."};
    return text.length > 0;
}
