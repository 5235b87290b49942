/* Resolves a specification to an event for one core. */
#include "lib/libc.h"
#include "pmu/driver.h"
#include "pmu/event_names.h"

static const struct event_name portable_events[PORTABLE_COUNT] = {
    [PORTABLE_CYCLES] = {"cycles", "Core cycles while not halted"},
    [PORTABLE_INSTRUCTIONS] = {"instructions", "Instructions retired"},
    [PORTABLE_REF_CYCLES] = {"ref-cycles", "Cycles at the nominal clock rate while not halted"},
    [PORTABLE_BRANCHES] = {"branches", "Branch instructions retired"},
    [PORTABLE_BRANCH_MISSES] = {"branch-misses", "Mispredicted branch instructions retired"},
    [PORTABLE_CACHE_REFERENCES] =
        {"cache-references",
         "Requests to the last-level cache on Intel, to L2 on AMD, to L1D on Arm"},
    [PORTABLE_CACHE_MISSES] = {"cache-misses", "Those cache references that missed"},
    [PORTABLE_BUS_CYCLES] = {"bus-cycles", "Cycles of a slow reference clock while not halted"},
    [PORTABLE_SLOTS] = {"slots", "Issue slots, the total of the top-down method"},
    [PORTABLE_FIRST_TOPDOWN] = {"topdown-retiring",
                                "Slots whose operations retired (PERF_METRICS)"},
    {"topdown-bad-spec", "Slots lost to bad speculation (PERF_METRICS)"},
    {"topdown-fe-bound", "Slots that the front end left empty (PERF_METRICS)"},
    {"topdown-be-bound", "Slots that the back end could not take (PERF_METRICS)"},
    {"topdown-heavy-ops", "Retiring slots of instructions with several operations (PERF_METRICS)"},
    {"topdown-br-mispredict", "Bad speculation's slots lost to branches (PERF_METRICS)"},
    {"topdown-fetch-lat", "The front end's empty slots due to its latency (PERF_METRICS)"},
    {"topdown-mem-bound", "The back end's lost slots due to memory (PERF_METRICS)"},
    [PORTABLE_TICKS] = {"ticks", "The constant-rate clock, which needs no counter"},
};

const struct event_name *event_get_builtin(size_t index)
{
    return index < PORTABLE_COUNT ? &portable_events[index]
                                  : register_get_name(index - PORTABLE_COUNT);
}

/* Parses `text` into `spec`, and sets `builtin` to its event_get_builtin() index or NOT_BUILTIN. */
static bool parse_spec(const char *text, struct event_spec *spec, size_t *builtin,
                       struct error *error)
{
    if (!event_spec_parse(text, spec, error))
        return false;
    *builtin = event_name_find_builtin(spec->name);
    if (*builtin != NOT_BUILTIN && spec->unit_masks[0])
        return fail(error, "%s has no unit masks", spec->name);
    if (*builtin != NOT_BUILTIN && *builtin >= PORTABLE_TICKS && spec->given_terms)
        return fail(error, "%s takes no modifiers", spec->name);
    return true;
}

bool event_reject(struct event *event, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!event->reason[0])
        vsnprintf(event->reason, sizeof(event->reason), format, arguments);
    va_end(arguments);
    return false;
}

bool event_is_raw(const char *text)
{
    struct event_spec spec;
    struct error error;
    return event_spec_parse(text, &spec, &error) && spec.form != SPEC_OTHER_PMU &&
           (spec.form != SPEC_NAME || (spec.given_terms & EXTRA_TERMS));
}

bool event_is_same_spec(const char *a, const char *b)
{
    struct event_spec specs[2];
    struct error error;
    if (strcasecmp(a, b) != 0)
        return false;
    /* Letter case matters in perf's modifiers and in a label. */
    return strcmp(a, b) == 0 || !event_spec_parse(a, &specs[0], &error) ||
           !event_spec_parse(b, &specs[1], &error) ||
           (specs[0].given_terms == specs[1].given_terms && specs[0].reason == specs[1].reason &&
            strcmp(specs[0].label, specs[1].label) == 0);
}

bool event_get_label(const char *text, char label[EVENT_NAME_SIZE])
{
    struct event_spec spec;
    if (!strchr(text, '=') || !event_spec_parse(text, &spec, &(struct error){}))
        return false;
    memcpy(label, spec.label, EVENT_NAME_SIZE);
    return label[0];
}

bool event_validate(const char *text, struct error *error)
{
    struct event_spec spec;
    size_t builtin;
    if (!parse_spec(text, &spec, &builtin, error))
        return fail_in(error, "event '%.200s'", text);
    return spec.form == SPEC_OTHER_PMU || event_name_validate(&spec, error);
}

/* Applies the terms that constrain the counter assignment of an encoded `event`, on any CPU. */
static bool apply_modifiers(const struct pmu *pmu, const struct event_spec *spec,
                            struct event *event)
{
    char name[64];
    if (event_spec_has(spec, TERM_ALONE))
        event->alone = spec->terms[TERM_ALONE];
    uint64_t requested = event->counters;
    if (event_spec_has(spec, TERM_COUNTER))
        requested = BIT(spec->terms[TERM_COUNTER]);
    if (!(requested & pmu->present)) {
        pmu_format_counters(requested, name, sizeof(name));
        return event_reject(event, "the event needs %s, which this core lacks", name);
    }
    event->counters &= pmu->present;
    if (!(requested & event->counters)) {
        pmu_format_counters(event->counters, name, sizeof(name));
        return event_reject(event, "the event counts only on %s", name);
    }
    event->counters &= requested;
    return true;
}

static bool resolve_counter(const struct pmu *pmu, struct event_spec *spec, size_t builtin,
                            struct event *event)
{
    struct catalog_event entry = {};
    if (!pmu->driver)
        return event_reject(event, "%s", pmu->unavailable_reason);
    if (!event_name_check_pmu(pmu, spec, event) ||
        (spec->form == SPEC_NAME && !event_name_resolve(pmu, spec, &entry, event)))
        return false;
    bool is_named = spec->form == SPEC_NAME;
    if (!pmu->driver->encode(pmu, spec, is_named ? &entry : nullptr, event))
        return false;
    if (is_named && builtin >= PORTABLE_FIRST_TOPDOWN && builtin <= PORTABLE_LAST_TOPDOWN) {
        if (spec->given_terms & ~RING_TERMS)
            return event_reject(event, "topdown-* events accept only the :u and :k modifiers");
        event->perf_metric = (unsigned)(builtin - PORTABLE_FIRST_TOPDOWN + 1);
        event->counters &= ~PMU_PROGRAMMABLE;
    }
    return apply_modifiers(pmu, spec, event);
}

void pmu_resolve_event(const struct pmu *pmu, const char *text, struct event *event)
{
    struct event_spec spec;
    struct error error;
    size_t builtin;
    *event = (struct event){.name = text, .scale = 1};
    if (!parse_spec(text, &spec, &builtin, &error)) {
        event_reject(event, "%s", error.message);
    } else if (spec.reason) {
        event_reject(event, "%s", spec.reason);
    } else if (builtin == PORTABLE_TICKS) {
        event->kind = EVENT_CLOCK;
        event->probe = (struct probe){.kind = PROBE_CLOCK, .mask = UINT64_MAX};
    } else if (spec.form == SPEC_ADDRESS || (builtin != NOT_BUILTIN && builtin >= PORTABLE_COUNT)) {
        event->kind = EVENT_REGISTER;
        register_resolve_event(pmu, &spec, builtin - PORTABLE_COUNT, event);
    } else if (!resolve_counter(pmu, &spec, builtin, event)) {
        event->counters = 0;
    }
}

static void resolve_on_counters(const struct pmu *pmu, const char *name, uint64_t counters,
                                struct event *event)
{
    pmu_resolve_event(pmu, name, event);
    event->counters &= counters;
}

enum check_reference pmu_plan_check(const struct pmu *pmu, unsigned counter, struct event *event,
                                    struct event *reference)
{
    if (counter < PMU_FIRST_FIXED) {
        resolve_on_counters(pmu, "instructions", BIT(counter), event);
        if (event->counters)
            return REFERENCE_INSTRUCTIONS;
        resolve_on_counters(pmu, "cycles", BIT(counter), event);
        return REFERENCE_NONE;
    }
    const char *name;
    enum check_reference best = pmu_get_fixed_event(pmu, counter - PMU_FIRST_FIXED, &name);
    resolve_on_counters(pmu, name, BIT(counter), event);
    resolve_on_counters(pmu, name, pmu->usable & PMU_PROGRAMMABLE, reference);
    return best == REFERENCE_EVENT && !reference->counters ? REFERENCE_NONE : best;
}
