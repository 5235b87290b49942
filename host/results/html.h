/*
 * The HTML report: the scripts of page/, followed by the records that they draw, a line each. A
 * report is therefore written as records arrive, opens even if truncated, and reads back as a log.
 */
#pragma once

#include "bench/record/record.h"

/* A zeroed page has not been started. `block_size` is the bytes in the open comment. */
struct html_page {
    bool is_started;
    size_t block_size;
};

/*
 * Appends `record`, which must contain no '<' or '>', to `out`, after the page's head if it is the
 * first.
 */
void html_add_record(struct html_page *page, const struct record *record, struct text *out);

/* Appends the closing tags to `out`, if `page` was started. */
void html_finish(struct html_page *page, struct text *out);
