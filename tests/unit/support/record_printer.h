/* Formats records that tests give as strings. */
#pragma once

#include "bench/report/printer.h"
#include "lib/libc.h"

/* Calls printer_add_record() for the record in `line`, which may end with a newline. */
static inline bool print_line(struct printer *printer, const char *line, struct text *out,
                              struct error *error)
{
    [[gnu::cleanup(record_free)]] struct record record =
        record_from_line(line, strcspn(line, "\n"));
    return printer_add_record(printer, &record, out, error);
}
