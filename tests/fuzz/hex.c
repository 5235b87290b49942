/* Fuzzes the parser of --hex, and of the lines of .hex and .csv files. */
#include "host/compiler/block/hex.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text file = {}, bytes = {}, words = {};
    struct error error;
    text_append(&file, data, size);
    const char *text = text_string(&file);
    enum hex_layout layout = size % 3 ? hex_detect_layout(text) : HEX_CSV;
    for (const char *line = text; *line; line += *line == '\n') {
        size_t length = hex_get_block_length(line, layout);
        assert(length <= strcspn(line, "\n"));
        text_truncate(&bytes, 0);
        text_truncate(&words, 0);
        bool is_valid = hex_parse_bytes(line, length, false, &bytes, &error);
        assert(hex_parse_bytes(line, length, true, &words, &error) == is_valid);
        assert(bytes.length == words.length && 2 * bytes.length <= length);
        line += strcspn(line, "\n");
    }
    text_free(&file);
    text_free(&bytes);
    text_free(&words);
    return 0;
}
