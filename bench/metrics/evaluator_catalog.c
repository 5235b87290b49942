/* An evaluator for a CPU model that is known only from the catalog, with a stub PMU driver. */
#include "bench/metrics/evaluator.h"
#include "pmu/driver.h"

static bool has_event(const struct pmu *pmu, const char *name)
{
    return catalog_find_event(&pmu->events, name, &(struct catalog_event){});
}

static bool has_portable_event(const struct pmu *pmu, enum portable_event id,
                               struct catalog_event *)
{
    if (id == PORTABLE_REF_CYCLES)
        return pmu->key.vendor == CATALOG_INTEL || has_event(pmu, "CNT_CYCLES");
    if (id >= PORTABLE_FIRST_TOPDOWN + 4)
        return has_event(pmu, "TOPDOWN.MEMORY_BOUND_SLOTS");
    return id < PORTABLE_SLOTS || has_event(pmu, "TOPDOWN.SLOTS");
}

static bool encode_event(const struct pmu *, const struct event_spec *,
                         const struct catalog_event *, struct event *event)
{
    event->counters = 1;
    return true;
}

struct metric_evaluator evaluator_create_for_model(struct arena *arena,
                                                   const struct metrics *metrics,
                                                   const struct catalog_set *set)
{
    static const struct pmu_driver driver = {"table", has_portable_event, encode_event};
    struct pmu *pmu = arena_alloc(arena, sizeof(*pmu));
    struct packed_model model;
    struct catalog_set model_set;
    pmu->driver = &driver;
    pmu->present = pmu->usable = pmu->slots_per_cycle = 1;
    pmu->events = set ? *set : pmu->events;
    for (size_t i = 0; set && catalog_get_model(&set->catalog, i, &model); i++) {
        if (catalog_get_set(&set->catalog, model.set, &model_set) &&
            model_set.first_member == set->first_member) {
            pmu->key.vendor = model.vendor;
            pmu->key.type = model.type;
        }
    }
    return (struct metric_evaluator){.arena = arena,
                                     .metrics = metrics,
                                     .pmu = pmu,
                                     .has_perf_metrics = true,
                                     .is_catalog_only = true};
}
