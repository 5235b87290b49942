/* Fuzzes the analysis of pasted assembly, and its translation, which must keep the line count. */
#include "host/compiler/pasted/pasted.h"
#include "host/compiler/syntax/dialect.h"
#include "tests/fuzz/fuzz.h"

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum target_arch arch = ARCH_X86_64; arch <= ARCH_AARCH64; arch++) {
        SCOPED_ARENA arena = {};
        SCOPED_TEXT out = {};
        struct error error;
        struct job job = {.compile = {.arch = arch, .block = size % 2}};
        struct compiler compiler = {.arena = &arena, .job = &job, .error = &error};
        const char *text = source_normalize_text(&arena, arena_copy(&arena, data, size));
        struct dialect dialect = {&arena, &error, .is_x86 = arch == ARCH_X86_64};
        if (dialect_translate_text(&dialect, text, true, &out))
            assert(count_lines(text_string(&out)) == count_lines(text));

        struct source source = {"fuzz.s", text,
                                .language = size % 3 ? LANGUAGE_GAS : LANGUAGE_GAS_CPP};
        struct pasted_text pasted;
        if (!pasted_analyze_source(&compiler, &source, &pasted))
            continue;
        for (size_t i = 0; i < pasted_count_kernels(&pasted); i++) {
            pasted_write_kernel(&pasted, i, &out);
            assert(*pasted_get_kernel_name(&pasted, i, source.name));
        }
    }
    return 0;
}
