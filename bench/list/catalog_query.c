#include "bench/list/catalog_query.h"

#include "bench/list/model_aliases.h"
#include "lib/libc.h"
#include "pmu/pmu.h"

static void add_set(struct catalog_query *query, const struct catalog_set *set)
{
    for (size_t i = 0; i < query->set_count; i++)
        if (query->sets[i].first_member == set->first_member)
            return;
    ARENA_PUSH(&query->arena, query->sets, query->set_count, *set);
}

/*
 * Selects the event set of every core type of this CPU, not only of the core that runs the command.
 */
static void select_local_sets(struct catalog_query *query, const struct catalog *catalog,
                              struct error *warning)
{
    struct cpu_info cpu;
    struct pmu pmu;
    struct packed_model model;
    struct catalog_set set;
    cpu_identify(&cpu);
    pmu_identify(&pmu, &cpu);
    for (size_t i = 0; catalog_get_model(catalog, i, &model); i++) {
        pmu.key.type = model.type;
        pmu.key.native_model = model.native_model;
        if (cpu.vendor != VENDOR_OTHER && model.model == pmu.key.model &&
            model.family == pmu.key.family && catalog_find_set(catalog, &pmu.key, &set))
            add_set(query, &set);
    }
    if (!query->set_count)
        error_set(warning,
                  "%s has no events for this CPU (family 0x%x, model 0x%x): build again after "
                  "make update-events, or see --model list",
                  catalog_get_source(catalog), cpu.family, cpu.model);
}

/* "Sapphire Rapids" becomes "SapphireRapids". */
static const char *strip_separators(struct arena *arena, const char *name)
{
    char *stripped = arena_alloc(arena, strlen(name) + 1);
    for (char *end = stripped; *name; name++)
        if (!strchr(" -_", *name))
            *end++ = *name;
    return stripped;
}

/*
 * Matches exactly at `level` 0, by dash-separated parts at 1 (Arm's sets have names such as
 * cortex-a57-a72), and by prefix at 2.
 */
static bool is_match(struct arena *arena, const char *pattern, const char *name, unsigned level)
{
    const char *dash = strrchr(pattern, '-');
    if (level == 0)
        return glob_match(strip_separators(arena, pattern), strip_separators(arena, name));
    if (level == 1 && dash)
        return glob_match(arena_printf(arena, "%.*s*%s-*", (int)(dash - pattern), pattern, dash),
                          arena_printf(arena, "%s-", name));
    if (level == 1)
        return glob_match(arena_printf(arena, "%s-*", pattern), name);
    return glob_match(arena_printf(arena, "%s*", strip_separators(arena, pattern)),
                      strip_separators(arena, name));
}

static bool select_named_sets(struct catalog_query *query, const struct catalog *catalog,
                              const char *model, struct error *error)
{
    struct nearest nearest = {.name = model};
    struct catalog_set set;
    const char *alias = strip_separators(&query->arena, model);
    for (unsigned level = 0; level < 3 && !query->set_count; level++) {
        for (size_t i = 0; catalog_get_set(catalog, i, &set); i++) {
            nearest_update(&nearest, set.name);
            if (is_match(&query->arena, model, set.name, level) ||
                (level == 0 && model_alias_has_set(alias, set.name)))
                add_set(query, &set);
        }
    }
    if (query->set_count)
        return true;
    if (nearest.best)
        return fail(error, "no events for the model '%s'; did you mean %s?", model, nearest.best);
    return fail(error, "no events for the model '%s'; --model list names them all", model);
}

bool list_select_models(struct catalog_query *query, const char *model, struct error *warning,
                        struct error *error)
{
    struct catalog catalog = catalog_get_builtin();
    if (!catalog_get_source(&catalog)[0]) {
        error_set(model[0] ? error : warning, NO_EVENT_DATA);
        return !model[0];
    }
    if (model[0])
        return select_named_sets(query, &catalog, model, error);
    select_local_sets(query, &catalog, warning);
    return true;
}

void list_begin_match(struct catalog_query *query)
{
    if (query->heading)
        text_printf(query->out, "%s%s\n\n", query->match_count ? "\n" : "", query->heading);
    query->heading = nullptr;
    query->match_count++;
}
