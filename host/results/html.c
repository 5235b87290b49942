#include "host/results/html.h"

/* A browser parses a comment about twice as fast as a script element. */
#define OPEN_BLOCK "<!--records\n"
#define CLOSE_BLOCK "-->\n"

/* A browser keeps a comment as one string, whose length is limited. */
#define BLOCK_SIZE MiB

extern const char page_head[];

void html_add_record(struct html_page *page, const struct record *record, struct text *out)
{
    if (!page->is_started || page->block_size > BLOCK_SIZE) {
        text_add(out, page->is_started ? CLOSE_BLOCK : page_head);
        text_add(out, OPEN_BLOCK);
        *page = (struct html_page){.is_started = true};
    }
    record_append(record, out);
    page->block_size += record->length;
}

void html_finish(struct html_page *page, struct text *out)
{
    if (page->is_started)
        text_add(out, CLOSE_BLOCK "</body>\n</html>\n");
}
