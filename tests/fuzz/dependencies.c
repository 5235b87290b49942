/* Fuzzes the parser of the Make rule in which a compiler lists the files that it read. */
#include "host/compiler/source/dependencies.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text rule = {}, path = {};
    text_append(&rule, data, size);
    const char *cursor = text_string(&rule);
    for (const char *start = cursor; dependencies_read_path(&cursor, &path); start = cursor)
        assert(path.length <= (size_t)(cursor - start) && strlen(path.data) == path.length);
    assert(*cursor == '\0');
    text_free(&rule);
    text_free(&path);
    return 0;
}
