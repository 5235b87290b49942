/* Resolves a name that no measurement defines to an event or a vendor metric of the CPU. */
#include "bench/metrics/evaluator.h"
#include "lib/libc.h"

#define LAST_COMMON_EVENT 0x3f

/*
 * Returns the raw code of the Arm common event `name`, or null. The catalog lists only the
 * model-specific events of some cores, and the PMU reports which common ones it implements.
 */
static const char *get_arm_common_code(const struct metric_evaluator *evaluator, const char *name)
{
    const struct pmu *pmu = evaluator->pmu;
    struct catalog_set common;
    struct catalog_event entry;
    if (pmu->key.vendor != CATALOG_ARM || evaluator->is_catalog_only ||
        !catalog_find_set(&pmu->events.catalog, &(struct catalog_key){.vendor = CATALOG_ARM},
                          &common) ||
        !catalog_find_event(&common, name, &entry) || entry.fields.code > LAST_COMMON_EVENT)
        return nullptr;
    return arena_printf(evaluator->arena, "r%x", entry.fields.code);
}

/*
 * Most alternatives name another CPU's events. This test avoids pmu_resolve_event()'s slow search
 * for a spelling suggestion for each.
 */
static bool is_missing_from_catalog(const struct pmu *pmu, const char *spec)
{
    struct catalog_event entry;
    return pmu->driver && pmu->events.event_count && spec[strcspn(spec, "._")] &&
           !spec[strcspn(spec, "/:")] && !catalog_find_event(&pmu->events, spec, &entry);
}

static size_t find_or_add_input(struct metric_evaluator *evaluator, const char *spec)
{
    for (size_t i = 0; i < evaluator->input_count; i++)
        if (strcasecmp(evaluator->inputs[i]->name, spec) == 0)
            return i;
    struct event *event = arena_alloc(evaluator->arena, sizeof(*event));
    const struct pmu *pmu = evaluator->pmu;
    const char *local_spec =
        is_missing_from_catalog(pmu, spec) ? get_arm_common_code(evaluator, spec) : spec;
    if (local_spec)
        pmu_resolve_event(pmu, local_spec, event);
    else
        event_reject(event, "%s has no such event", pmu->events.name);
    event->name = spec;
    ARENA_PUSH(evaluator->arena, evaluator->inputs, evaluator->input_count, event);
    return evaluator->input_count - 1;
}

void input_set_add(struct arena *arena, struct input_set *set, size_t input)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] == input)
            return;
    ARENA_PUSH(arena, set->items, set->count, input);
}

static void bind_event(struct metric_evaluator *evaluator, struct metric_operand *operand)
{
    const struct pmu *pmu = evaluator->pmu;
    const char *spec = metrics_get_event_spec(evaluator->arena, operand->name);
    size_t input = find_or_add_input(evaluator, spec);
    const char *reason = evaluator->inputs[input]->reason;
    input_set_add(evaluator->arena, &operand->inputs, input);
    operand->is_bound = true;
    /* With no counter, cycles are estimated. */
    if (!reason[0] || strcasecmp(spec, "cycles") == 0 ||
        (evaluator->is_catalog_only && evaluator->inputs[input]->kind == EVENT_REGISTER))
        return;
    if (!pmu->driver)
        operand->reason = reason;
    else if (pmu->events.event_count &&
             strncmp(reason, pmu->events.name, strlen(pmu->events.name)) == 0)
        operand->reason = arena_printf(evaluator->arena, "%s has no %s", pmu->events.name, spec);
    else
        operand->reason = arena_printf(evaluator->arena, "%s: %s", spec, reason);
}

/*
 * Replaces each division in `formula` with d_ratio. Vendors split a percentage by ratios such as
 * hits / (hits + misses). A small kernel often has neither, and its part is then 0.
 */
static void allow_zero_divisors(struct formula *formula)
{
    if (formula->kind == FORMULA_OPERATOR && strcmp(formula->text, "/") == 0) {
        formula->kind = FORMULA_CALL;
        formula->text = "d_ratio";
    }
    for (struct formula *operand = formula->operands; operand; operand = operand->next)
        allow_zero_divisors(operand);
}

static __attribute__((noinline)) void parse_vendor_formula(struct metric_evaluator *evaluator,
                                                           struct metric_operand *operand)
{
    struct error error;
    operand->formula = formula_parse(evaluator->arena, operand->vendor.formula, &error);
    if (!operand->formula)
        operand->reason = arena_printf(evaluator->arena, "the vendor's formula for %s: %s",
                                       operand->name, error.message);
    else if (strcmp(operand->vendor.unit, "%") == 0)
        allow_zero_divisors((struct formula *)operand->formula);
}

/*
 * Returns a formula of programmable counters for the top-down event `name`, or null if none is
 * needed because PERF_METRICS is usable, or none exists.
 */
static const char *get_fallback_formula(const struct metric_evaluator *evaluator, const char *name)
{
    static const char *const fallbacks[][2] = {
        {"retiring", "UOPS_RETIRED.SLOTS"},
        {"be-bound", "TOPDOWN.BACKEND_BOUND_SLOTS"},
        {"fe-bound", "IDQ_BUBBLES.CORE if has_event(IDQ_BUBBLES.CORE) else "
                     "IDQ_UOPS_NOT_DELIVERED.CORE"},
        {"bad-spec", "slots - 'topdown-retiring' - 'topdown-be-bound' - 'topdown-fe-bound'"},
        {"heavy-ops", "UOPS_RETIRED.HEAVY"},
        {"br-mispredict", "TOPDOWN.BR_MISPREDICT_SLOTS"},
        {"mem-bound", "TOPDOWN.MEMORY_BOUND_SLOTS"},
        {"fetch-lat", "IDQ_BUBBLES.FETCH_LATENCY if has_event(IDQ_BUBBLES.FETCH_LATENCY) else "
                      "slots / cycles * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE"},
    };
    const char *kind = strstr(name, "topdown-");
    struct catalog_event entry;
    if (!kind || !catalog_find_event(&evaluator->pmu->events, fallbacks[1][1], &entry))
        return nullptr;
    struct event *event = arena_alloc(evaluator->arena, sizeof(*event));
    pmu_resolve_event(evaluator->pmu, metrics_get_event_spec(evaluator->arena, name), event);
    bool needs_fallback = event->reason[0] || !evaluator->has_perf_metrics;
    kind += strlen("topdown-");
    for (size_t i = 0; needs_fallback && i < ARRAY_SIZE(fallbacks); i++)
        if (strncmp(kind, fallbacks[i][0], strlen(fallbacks[i][0])) == 0)
            return fallbacks[i][1];
    return nullptr;
}

struct metric_operand *evaluator_resolve_name(struct metric_evaluator *evaluator, const char *name)
{
    for (size_t i = 0; i < evaluator->external_count; i++)
        if (strcasecmp(evaluator->externals[i]->name, name) == 0)
            return evaluator->externals[i];
    struct metric_operand *operand = arena_alloc(evaluator->arena, sizeof(*operand));
    ARENA_PUSH(evaluator->arena, evaluator->externals, evaluator->external_count, operand);
    operand->name = name;
    struct catalog_metric *vendor = &operand->vendor;
    if (metrics_find_constant(name) == CONSTANT_DURATION)
        *vendor = (struct catalog_metric){name, "ticks / hz", .scale = 1, .unit = "s"};
    else if (!catalog_find_metric(&evaluator->pmu->events, name, vendor))
        *vendor = (struct catalog_metric){name, get_fallback_formula(evaluator, name), .scale = 1,
                                          .unit = ""};
    if (operand->vendor.formula)
        parse_vendor_formula(evaluator, operand);
    else if (name[0] == '#')
        operand->reason =
            arena_printf(evaluator->arena, "%s is not supported for a single core", name);
    else
        bind_event(evaluator, operand);
    return operand;
}
