/* Fuzzes the JSON form of a hosted kernel's program, as a job carries it. */
#include "bench/kernel/program.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    struct text text = {};
    struct program program, copy;
    struct error error;
    if (program_read(&arena, arena_copy(&arena, data, size), &program, &error)) {
        program_write(&program, &text);
        bool ok = program_read(&arena, text.data, &copy, &error);
        assert(ok && copy.segment_count == program.segment_count);
    }
    text_free(&text);
    arena_free(&arena);
    return 0;
}
