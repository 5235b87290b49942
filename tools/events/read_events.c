/* Parses events in Intel's or Linux's JSON layout. Every field is a string, and may be missing. */
#include <ctype.h>

#include "lib/parse.h"
#include "tools/events/events.h"

#define FIRST_FIXED 32 /* some of Linux's files number the fixed counters from here */

struct number_list {
    uint64_t items[16];
    size_t count;
};

const char *entry_get_field(const struct entry *entry, const char *key)
{
    json_object *value = nullptr;
    if (!json_object_object_get_ex(entry->object, key, &value))
        json_object_object_get_ex(entry->standard, key, &value);
    return value ? json_object_get_string(value) : "";
}

[[noreturn]] static void reject_field(const struct entry *entry, const char *key)
{
    exit_with_error("%s: %s: cannot use \"%s\" as its %s", entry->path,
                    entry_get_field(entry, "EventName"), entry_get_field(entry, key), key);
}

/* Parses the comma-separated field `key`. The unused items of the result are 0. */
static struct number_list parse_numbers(const struct entry *entry, const char *key,
                                        uint64_t max_value)
{
    struct number_list list = {};
    for (const char *cursor = entry_get_field(entry, key); *(cursor += strspn(cursor, ", "));) {
        uint64_t value;
        if (list.count == ARRAY_SIZE(list.items) || !scan_unsigned(&cursor, &value) ||
            value > max_value)
            reject_field(entry, key);
        list.items[list.count++] = value;
    }
    return list;
}

static uint64_t parse_number(const struct entry *entry, const char *key, uint64_t max_value)
{
    return parse_numbers(entry, key, max_value).items[0];
}

static uint16_t parse_counter_set(const struct entry *entry, const char *key)
{
    struct number_list list = parse_numbers(entry, key, 15);
    uint16_t set = 0;
    for (size_t i = 0; i < list.count; i++)
        set |= (uint16_t)BIT(list.items[i]);
    return set;
}

/*
 * A fixed event's unit mask is its counter's index plus 1. The oldest files have no unit mask for
 * these events, and number the counters from 1.
 */
static void read_counters(const struct entry *entry, struct packed_event *fields)
{
    const char *counter = entry_get_field(entry, "Counter");
    uint64_t index = 0;
    if (strncasecmp(counter, "Fixed counter ", 14) == 0) {
        if (!parse_unsigned(counter + 14, &index))
            reject_field(entry, "Counter");
    } else if (parse_unsigned(counter, &index) && index >= FIRST_FIXED) {
        index -= FIRST_FIXED - 1;
    } else {
        fields->counters = parse_counter_set(entry, "Counter");
        fields->counters_without_smt = parse_counter_set(entry, "CounterHTOff");
        return;
    }
    /* Some of Linux's files omit the unit mask of the instructions event on fixed counter 0. */
    uint64_t fixed = fields->umask ? fields->umask : MAX(index, 1);
    if (fixed > 16)
        reject_field(entry, "Counter");
    fields->umask = fields->fixed = (uint8_t)fixed;
    fields->code = 0;
}

/* Returns the index, among an event's codes or unit masks, of the one that selects `extra_msr`. */
static size_t get_choice_index(uint64_t extra_msr)
{
    if (extra_msr >= MSR_OMR_0 && extra_msr < MSR_OMR_0 + 4)
        return extra_msr - MSR_OMR_0;
    return extra_msr == MSR_OFFCORE_RSP_1 || extra_msr == MSR_SNOOP_RSP_1;
}

static void read_choices(const struct entry *entry, struct source_event *event)
{
    struct number_list codes = parse_numbers(entry, "EventCode", UINT16_MAX);
    struct number_list umasks = parse_numbers(entry, "UMask", UINT16_MAX);
    struct number_list extras = parse_numbers(entry, "MSRIndex", UINT16_MAX);
    event->fields.code = (uint16_t)codes.items[0];
    event->fields.umask = (uint16_t)umasks.items[0];
    if (!extras.items[0]) {
        if (codes.count < 2 && umasks.count < 2 && strcasecmp(event->name, "OFFCORE_RESPONSE") != 0)
            return;
        extras = (struct number_list){{MSR_OFFCORE_RSP_0, MSR_OFFCORE_RSP_1}, 2};
        event->fields.flags |= FLAG_NEEDS_VALUE;
    }
    if (extras.count > ARRAY_SIZE(event->choices.items))
        reject_field(entry, "MSRIndex");
    for (size_t i = 0; i < extras.count; i++) {
        size_t position = get_choice_index(extras.items[i]);
        uint64_t code = codes.items[position < codes.count ? position : 0];
        uint64_t umask = umasks.items[position < umasks.count ? position : 0];
        /* Linux keeps only the first unit mask. The others are the next bits. */
        if (position && codes.count == 1 && umasks.count == 1 && umask == 1)
            umask <<= position;
        event->choices.items[i] =
            (struct catalog_choice){(uint16_t)extras.items[i], (uint8_t)code, (uint8_t)umask};
    }
    event->fields.code = event->choices.items[0].code;
    event->fields.umask = (event->fields.umask & 0xff00) | event->choices.items[0].umask;
    event->fields.extra_value = parse_number(entry, "MSRValue", UINT64_MAX);
}

/* Linux's copy drops TakenAlone. These are the events on which Intel's files set it. */
static bool is_taken_alone(const struct entry *entry)
{
    const char *name = entry_get_field(entry, "EventName");
    uint64_t extra_msr = parse_number(entry, "MSRIndex", UINT16_MAX);
    if (strcmp(name, "INST_RETIRED.PREC_DIST") == 0)
        return strstr(entry->path, "/sandybridge/") || strstr(entry->path, "/jaketown/");
    return extra_msr == MSR_PEBS_LD_LAT || extra_msr == MSR_PEBS_FRONTEND ||
           strcmp(name, "MEM_TRANS_RETIRED.PRECISE_STORE") == 0 ||
           strcmp(name, "MEM_UOPS_RETIRED.STORE_LATENCY") == 0;
}

static uint8_t read_flags(const struct entry *entry)
{
    static const struct {
        const char *key;
        uint8_t flag;
    } keys[] = {
        {"EdgeDetect", FLAG_EDGE}, {"Invert", FLAG_INVERT},    {"AnyThread", FLAG_ANY_THREAD},
        {"Equal", FLAG_EQUAL},     {"TakenAlone", FLAG_ALONE}, {"Deprecated", FLAG_DEPRECATED},
    };
    uint8_t flags = 0;
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        if (parse_number(entry, keys[i].key, 1))
            flags |= keys[i].flag;
    if (strcmp(entry_get_field(entry, "ProgrammingRestriction"), "MSRIndex-UMask-Counter") == 0)
        flags |= FLAG_TIED;
    if (!entry_get_field(entry, "TakenAlone")[0] && is_taken_alone(entry))
        flags |= FLAG_ALONE;
    return flags;
}

static const char *read_description(struct arena *arena, const struct entry *entry)
{
    struct entry without_standard = {entry->path, entry->object, nullptr};
    const char *description = entry_get_field(entry, "BriefDescription");
    const char *errata = entry_get_field(entry, "Errata");
    if (!description[0])
        description = entry_get_field(&without_standard, "PublicDescription");
    if (!description[0])
        description = entry_get_field(entry, "PublicDescription");
    if (!errata[0] || strcmp(errata, "null") == 0 || strcmp(errata, "0") == 0 ||
        strstr(description, errata))
        return arena_printf(arena, "%s", description);
    return arena_printf(arena, "%s (%s%s)", description,
                        strncmp(errata, "Errata", 6) == 0 ? "" : "Errata ", errata);
}

static struct source_event read_event(struct arena *arena, const struct entry *entry)
{
    struct source_event event = {
        .name = arena_printf(arena, "%s", entry_get_field(entry, "EventName")),
        .description = read_description(arena, entry),
        .fields.cmask = (uint8_t)parse_number(entry, "CounterMask", UINT8_MAX),
        .fields.flags = read_flags(entry),
    };
    read_choices(entry, &event);
    uint64_t umask2 =
        parse_number(entry, "UMaskExt", UINT8_MAX) | parse_number(entry, "UMask2", UINT8_MAX);
    event.fields.umask |= (uint16_t)(umask2 << 8);
    read_counters(entry, &event.fields);
    return event;
}

json_object *source_read_json(const char *path)
{
    json_object *root = json_object_from_file(path);
    if (!root)
        exit_with_error("%s: cannot read the file as JSON", path);
    return root;
}

size_t get_array_length(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* Intel's files wrap the array in an object. Some of Linux's hold no events at all. */
static json_object *find_events(json_object *root)
{
    json_object *array;
    return json_object_object_get_ex(root, "Events", &array) ? array : root;
}

char *convert_to_lower(char *string)
{
    for (char *letter = string; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return string;
}

void source_read_standard_events(struct arena *arena, json_object *standard, const char *path)
{
    json_object *root = source_read_json(path), *array = find_events(root);
    for (size_t i = 0; i < get_array_length(array); i++) {
        struct entry entry = {path, json_object_array_get_idx(array, i), nullptr};
        const char *name = entry_get_field(&entry, "EventName");
        if (!name[0])
            name = entry_get_field(&entry, "MetricName");
        if (name[0])
            json_object_object_add(standard, convert_to_lower(arena_printf(arena, "%s", name)),
                                   json_object_get(entry.object));
    }
    json_object_put(root);
}

static void add_if_uncore(struct source *source, const struct entry *entry)
{
    const char *name = entry_get_field(entry, "EventName"), *unit = entry_get_field(entry, "Unit");
    if (!name[0] || !unit[0] || strncmp(unit, "cpu", 3) == 0 || strncasecmp(name, "UNC_", 4) == 0)
        return;
    struct source_event event = {arena_printf(&source->arena, "%s", name), .description = ""};
    ARENA_PUSH(&source->arena, source->uncore.events, source->uncore.event_count, event);
}

void source_read_events(struct source *source, struct source_set *set, const char *path,
                        const char *unit, json_object *standard)
{
    json_object *root = source_read_json(path), *array = find_events(root);
    for (size_t i = 0; i < get_array_length(array); i++) {
        struct entry entry = {path, json_object_array_get_idx(array, i), nullptr};
        char *key = arena_printf(&source->arena, "%s", entry_get_field(&entry, "ArchStdEvent"));
        json_object_object_get_ex(standard, convert_to_lower(key), &entry.standard);
        add_if_uncore(source, &entry);
        const char *entry_unit = entry_get_field(&entry, "Unit");
        if (strcmp(entry_unit[0] ? entry_unit : "cpu", unit) != 0)
            continue;
        source_add_linux_metric(source, set, &entry);
        if (entry_get_field(&entry, "EventName")[0])
            ARENA_PUSH(&source->arena, set->events, set->event_count,
                       read_event(&source->arena, &entry));
    }
    json_object_put(root);
}
