/* Fuzzes the statement parser of the encoding cache. The input is machine code, a NUL and text. */
#include "host/compiler/isa/encoding_cache.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = {}, bytes = {};
    text_append(&input, data, size);
    size_t code_size = strlen(text_string(&input));
    const char *text = text_string(&input) + MIN(code_size + 1, size);
    encoding_cache_add(text, data, code_size);
    if (encoding_cache_find(text, &bytes))
        assert(bytes.length <= 15 * strlen(text));
    text_free(&input);
    text_free(&bytes);
    return 0;
}
