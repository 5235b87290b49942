/* Fuzzes the printer in each format, with lines of JSON that are given correct checksums. */
#include "bench/record/record.h"
#include "bench/report/printer.h"
#include "host/results/gbench_json.h"
#include "tests/fuzz/fuzz.h"

static void print_line(struct printer *printer, struct gbench_document *document, const char *line,
                       struct text *out)
{
    if (!*line)
        return;
    const char *checksum = strstr(line, ",\"crc\":");
    struct text record = {};
    struct error error;
    text_append(&record, line, checksum ? (size_t)(checksum - line) : strlen(line));
    record_close(&record, 0);
    RECORD_EACH (sealed, record.data)
        if (record_is_intact(sealed.text, sealed.length) &&
            printer_add_record(printer, &sealed, out, &error) && printer->format == FORMAT_JSON)
            gbench_add_record(document, &sealed);
    text_free(&record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    struct gbench_document document = {};
    json_parse(&arena, (const char *)data, size);
    for (enum format format = FORMAT_TABLE; format <= FORMAT_CSV; format++) {
        struct printer printer = {.format = format};
        struct text out = {};
        for (char *rest = arena_copy(&arena, data, size); rest;)
            print_line(&printer, &document, strsep(&rest, "\n"), &out);
        printer_flush(&printer, &out);
        assert(format != FORMAT_TABLE || !strchr(text_string(&out), '\033'));
        text_free(&out);
    }
    struct text gbench = {};
    gbench_finish(&document, &gbench);
    assert(gbench.length == 0 || json_parse(&arena, gbench.data, gbench.length));
    text_free(&gbench);
    arena_free(&arena);
    return 0;
}
