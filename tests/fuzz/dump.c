/* Fuzzes the analysis of GCC's dumps. The input is the two dumps, separated by a NUL. */
#include "host/compiler/source/tree_dump.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    const char *text = arena_copy(&arena, data, size);
    struct tree_dump unit = {text, text + MIN(strlen(text) + 1, size)};
    const char *reason = tree_dump_find_eliminated_work(&arena, &unit, 1, (const char *[]){"n"}, 1);
    assert(!reason || strstr(unit.optimized, "bc_body"));
    for (const char *name; (name = tree_dump_read_function_name(&arena, &text));)
        assert(!strchr(name, '\n'));
    arena_free(&arena);
    return 0;
}
