#include "pmu/catalog.h"

#include "lib/libc.h"
#include "lib/parse.h"

extern const uint8_t event_table[], event_table_end[];

struct catalog catalog_get_builtin(void)
{
    return (struct catalog){event_table,
                            (size_t)((uintptr_t)event_table_end - (uintptr_t)event_table)};
}

/* Returns the bytes of `section`: none if it is missing or extends beyond the catalog. */
static struct catalog get_section(const struct catalog *catalog, enum catalog_section section)
{
    struct packed_section extent;
    uint32_t header[2];
    size_t offset = offsetof(struct packed_header, sections) + section * sizeof(extent);
    if (catalog->size < offset + sizeof(extent))
        return (struct catalog){};
    __builtin_memcpy(header, catalog->bytes, sizeof(header));
    __builtin_memcpy(&extent, catalog->bytes + offset, sizeof(extent));
    if (header[0] != CATALOG_MAGIC || section >= header[1] ||
        (uint64_t)extent.offset + extent.size > catalog->size)
        return (struct catalog){};
    return (struct catalog){catalog->bytes + extent.offset, extent.size};
}

static inline bool read_record(const struct catalog *catalog, enum catalog_section section,
                               size_t index, void *record, size_t size)
{
    struct catalog records = get_section(catalog, section);
    if (index >= records.size / size)
        return false;
    __builtin_memcpy(record, records.bytes + index * size, size);
    return true;
}

#define READ_RECORD(catalog, section, index, record)                                               \
    read_record(catalog, section, index, record, sizeof(*(record)))

static const char *get_string(const struct catalog *catalog, uint32_t offset)
{
    struct catalog strings = get_section(catalog, SECTION_STRINGS);
    if (offset >= strings.size || strings.bytes[strings.size - 1] != '\0')
        return "";
    return (const char *)strings.bytes + offset;
}

const char *catalog_get_source(const struct catalog *catalog)
{
    return get_string(catalog, 0);
}

static bool read_set(const struct catalog *catalog, enum catalog_section section, size_t index,
                     struct catalog_set *set)
{
    struct packed_set packed;
    if (!READ_RECORD(catalog, section, index, &packed) ||
        (uint64_t)packed.first_member + packed.count >
            get_section(catalog, SECTION_MEMBERS).size / sizeof(uint32_t))
        return false;
    *set = (struct catalog_set){.catalog = *catalog,
                                .name = get_string(catalog, packed.name),
                                .first_member = packed.first_member,
                                .event_count = packed.count};
    return true;
}

bool catalog_get_set(const struct catalog *catalog, size_t index, struct catalog_set *set)
{
    if (!read_set(catalog, SECTION_SETS, index, set))
        return false;
    READ_RECORD(catalog, SECTION_METRIC_SETS, index, &set->metrics);
    return true;
}

bool catalog_get_name_table(const struct catalog *catalog, size_t index, struct catalog_set *table)
{
    return read_set(catalog, SECTION_NAME_TABLES, index, table);
}

struct catalog_set catalog_find_name_table(const struct catalog *catalog, const char *name)
{
    struct catalog_set table;
    for (size_t i = 0; catalog_get_name_table(catalog, i, &table); i++)
        if (strcasecmp(table.name, name) == 0)
            return table;
    return (struct catalog_set){};
}

bool catalog_get_model(const struct catalog *catalog, size_t index, struct packed_model *model)
{
    return READ_RECORD(catalog, SECTION_MODELS, index, model);
}

bool catalog_get_event(const struct catalog_set *set, size_t index, struct catalog_event *event)
{
    uint32_t member;
    if (index >= set->event_count ||
        !READ_RECORD(&set->catalog, SECTION_MEMBERS, set->first_member + index, &member) ||
        !READ_RECORD(&set->catalog, SECTION_EVENTS, member, &event->fields) ||
        !READ_RECORD(&set->catalog, SECTION_CHOICES, event->fields.choices, &event->choices))
        return false;
    event->name = get_string(&set->catalog, event->fields.name);
    return true;
}

static bool is_matching_model(const struct packed_model *model, const struct catalog_key *key)
{
    return model->vendor == key->vendor && model->family == key->family &&
           model->model == key->model && (model->steppings & BIT(key->stepping % 16)) &&
           (model->type == CORE_UNIFORM || model->type == key->type) &&
           (!model->native_model || !key->native_model || model->native_model == key->native_model);
}

bool catalog_find_set(const struct catalog *catalog, const struct catalog_key *key,
                      struct catalog_set *set)
{
    struct packed_model model;
    for (size_t i = 0; catalog_get_model(catalog, i, &model); i++)
        if (is_matching_model(&model, key))
            return catalog_get_set(catalog, model.set, set);
    return false;
}

/*
 * Returns the index of the first of `count` sorted items whose name is not less than `name`. `read`
 * loads an item into `item` and returns its name, or null on failure.
 */
static inline size_t
find_lower_bound(const struct catalog_set *set, size_t count, const char *name, void *item,
                 const char *(*read)(const struct catalog_set *, size_t, void *))
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *item_name = read(set, middle, item);
        if (item_name && strcasecmp(item_name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const char *read_event(const struct catalog_set *set, size_t index, void *item)
{
    struct catalog_event *event = item;
    return catalog_get_event(set, index, event) ? event->name : nullptr;
}

size_t catalog_find_lower_bound(const struct catalog_set *set, const char *name)
{
    return find_lower_bound(set, set->event_count, name, &(struct catalog_event){}, read_event);
}

bool catalog_find_event(const struct catalog_set *set, const char *name,
                        struct catalog_event *event)
{
    struct catalog_event match;
    if (!catalog_get_event(set, catalog_find_lower_bound(set, name), &match) ||
        strcasecmp(match.name, name) != 0)
        return false;
    *event = match;
    return true;
}

/* NOLINTBEGIN(clang-analyzer-security.ArrayBound): the loop stops at the terminating NUL */
static void expand_description(const struct catalog_set *set, uint32_t description,
                               struct text *out)
{
    const uint8_t *cursor = (const uint8_t *)get_string(&set->catalog, description);
    for (const char *separator = ""; *cursor; separator = " ") {
        size_t number = *cursor++;
        if (number >= SHORT_WORDS && *cursor)
            number = SHORT_WORDS + (number - SHORT_WORDS) * 255 + *cursor++ - 1;
        uint32_t word;
        if (!READ_RECORD(&set->catalog, SECTION_WORDS, number - 1, &word))
            return;
        text_add(out, separator);
        text_add(out, get_string(&set->catalog, word));
    }
}
/* NOLINTEND(clang-analyzer-security.ArrayBound) */

void catalog_describe_event(const struct catalog_set *set, const struct catalog_event *event,
                            struct text *out)
{
    expand_description(set, event->fields.description, out);
}

bool catalog_get_metric(const struct catalog_set *set, size_t index, struct catalog_metric *metric)
{
    uint16_t member;
    struct packed_metric packed;
    if (index >= set->metrics.count ||
        !READ_RECORD(&set->catalog, SECTION_METRIC_MEMBERS, set->metrics.first_member + index,
                     &member) ||
        !READ_RECORD(&set->catalog, SECTION_METRICS, member, &packed))
        return false;
    *metric = (struct catalog_metric){.name = get_string(&set->catalog, packed.name),
                                      .formula = get_string(&set->catalog, packed.formula),
                                      .scale = 1,
                                      .unit = get_string(&set->catalog, packed.scale),
                                      .description = packed.description};
    scan_real(&metric->unit, &metric->scale);
    /* Such as "100%slots" and "1percent of slots". */
    if (metric->unit[0] == '%' || strncmp(metric->unit, "percent", 7) == 0) {
        metric->unit = "%";
        metric->scale /= 100;
    }
    return true;
}

static const char *read_metric(const struct catalog_set *set, size_t index, void *item)
{
    struct catalog_metric *metric = item;
    return catalog_get_metric(set, index, metric) ? metric->name : nullptr;
}

bool catalog_find_metric(const struct catalog_set *set, const char *name,
                         struct catalog_metric *metric)
{
    size_t index = find_lower_bound(set, set->metrics.count, name, metric, read_metric);
    return catalog_get_metric(set, index, metric) && strcasecmp(metric->name, name) == 0;
}

void catalog_describe_metric(const struct catalog_set *set, const struct catalog_metric *metric,
                             struct text *out)
{
    expand_description(set, metric->description, out);
}
