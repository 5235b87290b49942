/* seal: adds a record checksum to each line of standard input, which must be a JSON object. */
#include "bench/record/record.h"
#include "lib/libc.h"

int main(void)
{
    struct text record = {};
    char *line = nullptr;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        const char *end = strrchr(line, '}');
        text_truncate(&record, 0);
        text_append(&record, line, end ? (size_t)(end - line) : 0);
        record_close(&record, 0);
        fputs(record.data, stdout);
    }
    free(line);
    text_free(&record);
    return fflush(stdout) != 0;
}
