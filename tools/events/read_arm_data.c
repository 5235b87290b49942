/* Reads a checkout of ARM-software/data, which has one file for each of Arm's own cores. */
#include <glob.h>

#include "lib/parse.h"
#include "tools/events/events.h"

static bool has_model(const struct source *source, const struct packed_model *row)
{
    for (size_t i = 0; i < source->model_count; i++)
        if (source->models[i].vendor == CATALOG_ARM && source->models[i].family == row->family &&
            source->models[i].model == row->model)
            return true;
    return false;
}

static void add_events(struct arena *arena, struct source_set *set, const struct entry *core)
{
    json_object *events = json_object_object_get(core->object, "events");
    for (size_t i = 0; i < get_array_length(events); i++) {
        struct entry entry = {core->path, json_object_array_get_idx(events, i), nullptr};
        const char *name = entry_get_field(&entry, "name");
        const char *text = entry_get_field(&entry, "description");
        uint64_t code;
        /* Some entries have no name, or only a bit of the trace unit's event bus. */
        if (!name[0] || !parse_unsigned(entry_get_field(&entry, "code"), &code) ||
            code > UINT16_MAX)
            continue;
        const char *end = strstr(text, " This event ");
        struct source_event event = {
            .name = arena_printf(arena, "%s", name),
            .description = arena_copy(arena, text, end ? (size_t)(end - text) : strcspn(text, ".")),
            .fields.code = (uint16_t)code,
        };
        ARENA_PUSH(arena, set->events, set->event_count, event);
    }
}

static void add_core(struct source *source, const struct entry *core)
{
    const char *name = strrchr(core->path, '/') + 1;
    uint64_t id; /* the implementer, and then 12 bits of part number */
    if (!glob_match("pmuv3*", entry_get_field(core, "pmu_architecture")) ||
        !parse_unsigned(entry_get_field(core, "cpuid"), &id))
        return;
    struct packed_model row = {.vendor = CATALOG_ARM,
                               .family = (uint16_t)(id >> 12),
                               .model = id & 0xfff,
                               .steppings = UINT16_MAX,
                               .set = (uint16_t)source->set_count};
    struct source_set set = {.name = arena_copy(&source->arena, name, strcspn(name, "."))};
    add_events(&source->arena, &set, core);
    if (!set.event_count || has_model(source, &row))
        return;
    /* Linux gives the name neoverse-v3 to the V3AE. */
    const struct source_set *namesake = source_find_set(source, set.name);
    if (namesake) {
        row.set = (uint16_t)(namesake - source->sets);
        ARENA_PUSH(&source->arena, source->models, source->model_count, row);
        return;
    }
    const struct source_set *common = source_find_set(source, "arm-common");
    if (common) {
        set.metrics = common->metrics;
        set.metric_count = common->metric_count;
    }
    ARENA_PUSH(&source->arena, source->sets, source->set_count, set);
    ARENA_PUSH(&source->arena, source->models, source->model_count, row);
}

bool source_read_arm_data(struct source *source, const char *directory)
{
    glob_t files;
    if (glob(arena_printf(&source->arena, "%s/pmu/*.json", directory), 0, nullptr, &files) != 0)
        return false;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct entry core = {files.gl_pathv[i], source_read_json(files.gl_pathv[i]), nullptr};
        add_core(source, &core);
        json_object_put(core.object);
    }
    globfree(&files);
    return true;
}
