/* An SMBIOS structure table, which must always give valid JSON. */
#include "boot/tables/smbios.h"

#include "lib/json.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    struct text out = {};
    json_open(&out, nullptr);
    smbios_describe(data, size, &out);
    json_close(&out);
    assert(json_parse(&arena, out.data, out.length));
    text_free(&out);
    arena_free(&arena);
    return 0;
}
