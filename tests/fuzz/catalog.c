/* Fuzzes the catalog reader: corruption may give wrong results, but no out-of-bounds access. */
#include "pmu/catalog.h"

#include "tests/fuzz/fuzz.h"

/* How much of each list to read, since a damaged count may be huge. */
#define MAX_ITEMS 8

static void walk_set(const struct catalog_set *set, struct text *out)
{
    struct catalog_event event, match;
    text_add(out, set->name);
    for (size_t i = 0; i < MAX_ITEMS && catalog_get_event(set, i, &event); i++) {
        catalog_describe_event(set, &event, out);
        if (catalog_find_event(set, event.name, &match))
            assert(!strcasecmp(match.name, event.name));
    }
    struct catalog_metric metric;
    for (size_t i = 0; i < MAX_ITEMS && catalog_get_metric(set, i, &metric); i++) {
        catalog_describe_metric(set, &metric, out);
        text_add(out, metric.unit);
        catalog_find_metric(set, metric.name, &metric);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct catalog table = {data, size};
    struct text out = {};
    struct catalog_set set;
    struct packed_model model;
    text_add(&out, catalog_get_source(&table));
    for (size_t i = 0; i < MAX_ITEMS && catalog_get_set(&table, i, &set); i++)
        walk_set(&set, &out);
    for (size_t i = 0; i < MAX_ITEMS && catalog_get_model(&table, i, &model); i++) {
        struct catalog_key key = {
            .vendor = model.vendor, .family = model.family, .model = model.model};
        if (catalog_find_set(&table, &key, &set))
            walk_set(&set, &out);
    }
    text_free(&out);
    return 0;
}
