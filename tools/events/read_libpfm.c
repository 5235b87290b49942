/* Reads the x86 core events of the installed libpfm4, by asking it to encode each name. */
#include <perfmon/pfmlib.h>

#include "pmu/libpfm_tables.h"
#include "pmu/x86_64/perfmon.h"
#include "tools/events/events.h"

/* Longer lists hold complete offcore responses, which libpfm4 does not combine. */
#define MAX_COMBINED_UNIT_MASKS 80

/* Encodes `name` of `table` into `fields`. Returns false if libpfm4 rejects it. */
static bool encode_name(const char *table, const char *name, struct packed_event *fields)
{
    char string[512];
    uint64_t codes[4] = {};
    pfm_pmu_encode_arg_t argument = {.codes = codes, .count = 4, .size = sizeof(argument)};
    snprintf(string, sizeof(string), "%s::%s", table, name);
    if (pfm_get_os_event_encoding(string, PFM_PLM3, PFM_OS_NONE, &argument) != PFM_SUCCESS)
        return false;
    uint64_t select = codes[0];
    uint64_t high_code = strncmp(table, "amd", 3) ? 0 : FIELD_GET(EVTSEL_AMD_EVENT_HIGH, select);
    *fields = (struct packed_event){
        .extra_value = codes[1],
        .code = (uint16_t)(FIELD_GET(EVTSEL_EVENT, select) | high_code << 8),
        .umask = (uint16_t)FIELD_GET(EVTSEL_UMASK, select),
        .cmask = (uint8_t)FIELD_GET(EVTSEL_CMASK, select),
        .flags = (uint8_t)((select & EVTSEL_EDGE ? FLAG_EDGE : 0) |
                           (select & EVTSEL_INV ? FLAG_INVERT : 0) |
                           (select & EVTSEL_ANY ? FLAG_ANY_THREAD : 0)),
    };
    return true;
}

/* Returns the `packed_event.extra_fields` of a unit mask that sets `bits` of the extra MSR. */
static uint8_t get_extra_fields(const char *table, uint64_t bits)
{
    enum { FIELD_COUNT = 5, REQUEST_FIELDS = 3 };
    unsigned fields = 0;
    for (unsigned i = 0; i < FIELD_COUNT; i++)
        fields |= bits & libpfm_get_field_bits(1U << i) ? 1U << i : 0;
    /* Before Sandy Bridge, the second byte is the response. */
    bool has_short_request = strncmp(table, "nhm", 3) == 0 || strncmp(table, "wsm", 3) == 0;
    return (uint8_t)(!has_short_request && (fields & REQUEST_FIELDS) ? fields | REQUEST_FIELDS
                                                                     : fields);
}

static bool is_same_encoding(const struct packed_event *a, const struct packed_event *b)
{
    return a->code == b->code && a->umask == b->umask && a->cmask == b->cmask &&
           a->flags == b->flags && a->extra_value == b->extra_value;
}

/* Returns the index of the combinable mask with the most mismatches among those, or `count`. */
static size_t find_worst_mask(const struct source_event *masks, size_t count,
                              bool is_mismatch[][MAX_COMBINED_UNIT_MASKS])
{
    size_t worst = count, worst_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t mismatch_count = 0;
        for (size_t j = 0; j < count && masks[i].fields.is_combinable; j++)
            mismatch_count += is_mismatch[i][j] && masks[j].fields.is_combinable;
        if (mismatch_count > worst_count) {
            worst = i;
            worst_count = mismatch_count;
        }
    }
    return worst;
}

/*
 * Marks those of the `count` unit masks of one event as combinable that libpfm4 accepts in some
 * pair. Then unmarks masks until it encodes every marked pair as libpfm_combine_unit_masks() does.
 */
static void mark_combinable(const char *table, struct source_event *masks, size_t count)
{
    bool is_mismatch[MAX_COMBINED_UNIT_MASKS][MAX_COMBINED_UNIT_MASKS] = {};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count; j++) {
            char name[400];
            struct packed_event expected, sum = masks[i].fields;
            snprintf(name, sizeof(name), "%s%s", masks[i].name, strchr(masks[j].name, '.'));
            if (!encode_name(table, name, &expected))
                continue;
            masks[i].fields.is_combinable = masks[j].fields.is_combinable = true;
            /* A pair that the function refuses is not a mismatch: its user gets a reason. */
            is_mismatch[i][j] = is_mismatch[j][i] =
                libpfm_combine_unit_masks(&sum, &masks[j].fields) &&
                !is_same_encoding(&sum, &expected);
        }
    }
    for (size_t worst; (worst = find_worst_mask(masks, count, is_mismatch)) < count;)
        masks[worst].fields.is_combinable = false;
}

/* Adds libpfm4's event `index` to `set`: with its default unit masks, and with each one. */
static void read_event(struct arena *arena, struct source_set *set, int index)
{
    pfm_event_info_t info = {.size = sizeof(info)};
    if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
        exit_with_error("libpfm4 does not describe event %d of %s", index, set->name);
    struct source_event event = {arena_printf(arena, "%s", info.name), .description = ""};
    if (encode_name(set->name, event.name, &event.fields))
        ARENA_PUSH(arena, set->events, set->event_count, event);
    size_t first = set->event_count;
    for (int i = 0; i < info.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        event.name = arena_printf(arena, "%s.%s", info.name, mask.name);
        if (!encode_name(set->name, event.name, &event.fields))
            continue;
        if (event.fields.extra_value)
            event.fields.extra_fields = get_extra_fields(set->name, mask.code);
        ARENA_PUSH(arena, set->events, set->event_count, event);
    }
    if (set->event_count > first && set->event_count - first <= MAX_COMBINED_UNIT_MASKS)
        mark_combinable(set->name, set->events + first, set->event_count - first);
}

void source_read_libpfm(struct source *source)
{
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    unsetenv("LIBPFM_FORCE_PMU");
    if (pfm_initialize() != PFM_SUCCESS)
        exit_with_error("cannot initialize libpfm4");
    /* The library can have more PMUs than its header's PFM_PMU_MAX. */
    for (unsigned id = 0; id < 4 * PFM_PMU_MAX; id++) {
        pfm_pmu_info_t info = {.size = sizeof(info)};
        if (pfm_get_pmu_info(id, &info) != PFM_SUCCESS || !libpfm_find_table(info.name) ||
            strncmp(info.name, "arm", 3) == 0)
            continue;
        struct source_set set = {.name = libpfm_find_table(info.name)->name};
        for (int index = info.first_event; index != -1; index = pfm_get_event_next(index))
            read_event(&source->arena, &set, index);
        if (set.event_count)
            ARENA_PUSH(&source->arena, source->name_tables, source->name_table_count, set);
    }
    pfm_terminate();
}
