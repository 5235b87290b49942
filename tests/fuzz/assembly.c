/* Fuzzes the rewriting of assembly for GNU as and NASM, which must preserve the line count. */
#include "host/compiler/syntax/rewrite.h"
#include "tests/fuzz/fuzz.h"

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static bool keep_include(struct rewriter *, const char **)
{
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int nasm = 0; nasm < 2; nasm++) {
        struct arena arena = {};
        struct error error;
        struct text out = {};
        struct rewriter rewriter = {&arena, &error, nasm, .redirect_include = keep_include};
        const char *text = arena_copy(&arena, data, size);
        if (rewrite_assembly(&rewriter, text, &out))
            assert(count_lines(text_string(&out)) == count_lines(text));
        rewriter_free(&rewriter);
        text_free(&out);
        arena_free(&arena);
    }
    return 0;
}
