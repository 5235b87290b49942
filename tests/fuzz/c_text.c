/* Fuzzes the scanner that finds a function's statements and loops in C or C++ text. */
#include "host/compiler/source/c_text.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    const char *source = arena_copy(&arena, data, size);
    const char *text = c_text_mask_comments(&arena, source);
    assert(strlen(text) == strlen(source));
    const char *body = c_text_find_body(&arena, text, "f");
    assert(!body || *body == '{');
    if (body && c_text_has_loop_over(&arena, body, "n"))
        assert(c_text_reaches_loop(&arena, text, body) && c_text_has_computation(body));
    arena_free(&arena);
    return 0;
}
