/* Merges the data of several directories. Sets are identified by name, and earlier data wins. */
#include "tools/events/events.h"

struct source_set *source_find_set(const struct source *source, const char *name)
{
    for (size_t i = 0; i < source->set_count; i++)
        if (strcmp(source->sets[i].name, name) == 0)
            return &source->sets[i];
    return nullptr;
}

/* source_write_table() keeps the first event of each name. */
static void append_events(struct arena *arena, struct source_set *set,
                          const struct source_set *older)
{
    for (size_t i = 0; i < older->event_count; i++)
        ARENA_PUSH(arena, set->events, set->event_count, older->events[i]);
}

/* Returns the index in `source` of the set that `older` was merged into. */
static uint16_t merge_set(struct source *source, const struct source_set *older)
{
    struct source_set *set = source_find_set(source, older->name);
    if (!set) {
        ARENA_PUSH(&source->arena, source->sets, source->set_count, *older);
        return (uint16_t)(source->set_count - 1);
    }
    append_events(&source->arena, set, older);
    /* Formulas refer to each other, so a set has those of one source. Linux's are complete. */
    if (older->metric_count &&
        (!set->metric_count || (set->has_perfmon_metrics && !older->has_perfmon_metrics))) {
        set->metrics = older->metrics;
        set->metric_count = older->metric_count;
        set->has_perfmon_metrics = older->has_perfmon_metrics;
    }
    return (uint16_t)(set - source->sets);
}

static void add_model(struct source *source, struct packed_model row)
{
    for (size_t i = 0; i < source->model_count; i++)
        if (memcmp(&source->models[i], &row, sizeof(row)) == 0)
            return;
    ARENA_PUSH(&source->arena, source->models, source->model_count, row);
}

bool source_read(struct source *source, const char *directory)
{
    struct source older = {.arena = source->arena};
    source_read_mapfiles(&older, directory);
    source->arena = older.arena;
    uint16_t *indexes = arena_alloc(&source->arena, older.set_count * sizeof(*indexes));
    for (size_t i = 0; i < older.set_count; i++)
        indexes[i] = merge_set(source, &older.sets[i]);
    for (size_t i = 0; i < older.model_count; i++) {
        older.models[i].set = indexes[older.models[i].set];
        add_model(source, older.models[i]);
    }
    append_events(&source->arena, &source->uncore, &older.uncore);
    return older.set_count;
}
