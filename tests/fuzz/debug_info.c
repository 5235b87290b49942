/* Fuzzes the parser of debug information. What it accepts must be usable, and writable again. */
#include "bench/kernel/debug_info.h"
#include "lib/encode.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    struct text text = {};
    struct debug_info info;
    base64_append(&text, data, size);
    if (debug_info_parse(&arena, text_string(&text), &info)) {
        for (size_t i = 0; i < info.row_count; i++) {
            assert(debug_info_find_row(&info, info.rows[i].code_offset) == &info.rows[i]);
            assert(debug_info_get_function(&info, info.rows[i].scope) < info.function_count);
        }
        text_truncate(&text, 0);
        debug_info_write(&info, &text);
        assert(debug_info_parse(&arena, text.data, &info));
    }
    text_free(&text);
    arena_free(&arena);
    return 0;
}
