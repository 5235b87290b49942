/* The verdict of the self-test, as the last lines of the table. */
#include "bench/views/views.h"

void table_add_selftest(struct table *, const struct json *record, struct text *out)
{
    static const char *const lists[][2] = {
        {"warnings", "warning"}, {"unchecked", "unchecked"}, {"failures", "failed"}};
    text_add(out, "\n");
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        JSON_EACH (item, json_get(record, lists[i][0]))
            table_printf(out, 4, "%s: %s", lists[i][1], item->string ?: "");
    table_printf(out, 4, "selftest: %s (%ld of %ld checks passed)",
                 json_get_string(record, "verdict"), json_get_integer(record, "passed"),
                 json_get_integer(record, "checks"));
}
