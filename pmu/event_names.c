#include "pmu/event_names.h"

#include "lib/libc.h"
#include "pmu/driver.h"
#include "pmu/libpfm_tables.h"

#define FULL_NAME_SIZE (2 * EVENT_NAME_SIZE)

/* Alternative names of built-in events and of Linux's. */
static const char *const aliases[][2] = {
    /* perf's */
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
    {"tsc", "ticks"},
    {"smi", "smi-count"},
    /* libpfm4's for the same events */
    {"PERF_COUNT_HW_CPU_CYCLES", "cycles"},
    {"PERF_COUNT_HW_INSTRUCTIONS", "instructions"},
    {"PERF_COUNT_HW_REF_CPU_CYCLES", "ref-cycles"},
    {"PERF_COUNT_HW_BRANCH_INSTRUCTIONS", "branches"},
    {"PERF_COUNT_HW_BRANCH_MISSES", "branch-misses"},
    {"PERF_COUNT_HW_CACHE_REFERENCES", "cache-references"},
    {"PERF_COUNT_HW_CACHE_MISSES", "cache-misses"},
    {"PERF_COUNT_HW_BUS_CYCLES", "bus-cycles"},
    {"PERF_COUNT_HW_STALLED_CYCLES_FRONTEND", "stalled-cycles-frontend"},
    {"PERF_COUNT_HW_STALLED_CYCLES_BACKEND", "stalled-cycles-backend"},
    /* LIKWID's */
    {"INSTR_RETIRED_ANY", "instructions"},
    {"CPU_CLK_UNHALTED_CORE", "cycles"},
    {"CPU_CLOCK_UNHALTED_THREAD_P", "cycles"},
    {"CPU_CLOCKS_UNHALTED", "cycles"},
    {"CPU_CLK_UNHALTED_REF", "ref-cycles"},
    {"ACTUAL_CPU_CLOCK", "aperf"},
    {"MAX_CPU_CLOCK", "mperf"},
    {"PWR_PKG_ENERGY", "energy-pkg"},
    {"PWR_PP0_ENERGY", "energy-cores"},
    {"PWR_PP1_ENERGY", "energy-gpu"},
    {"PWR_DRAM_ENERGY", "energy-ram"},
    {"PWR_PLATFORM_ENERGY", "energy-psys"},
    {"RAPL_PKG_ENERGY", "energy-pkg"},
    {"RAPL_CORE_ENERGY", "energy-core"},
};

/* libpfm4's table for any Intel core, which it generates from CPUID. */
#define ARCHITECTURAL_TABLE "ix86arch"
static const struct architectural_name {
    const char *name;
    enum portable_event portable;
} architectural_names[] = {
    {"UNHALTED_CORE_CYCLES", PORTABLE_CYCLES},
    {"INSTRUCTION_RETIRED", PORTABLE_INSTRUCTIONS},
    {"UNHALTED_REFERENCE_CYCLES", PORTABLE_BUS_CYCLES},
    {"LLC_REFERENCES", PORTABLE_CACHE_REFERENCES},
    {"LLC_MISSES", PORTABLE_CACHE_MISSES},
    {"BRANCH_INSTRUCTIONS_RETIRED", PORTABLE_BRANCHES},
    {"MISPREDICTED_BRANCH_RETIRED", PORTABLE_BRANCH_MISSES},
};

static const char *resolve_alias(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        if (strcasecmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    return name;
}

size_t event_name_find_builtin(const char *name)
{
    name = resolve_alias(name);
    for (size_t i = 0; event_get_builtin(i); i++)
        if (strcasecmp(name, event_get_builtin(i)->name) == 0)
            return i;
    return NOT_BUILTIN;
}

bool event_name_is_generic(const char *name)
{
    return event_name_find_builtin(name) != NOT_BUILTIN ||
           linux_event_find(resolve_alias(name), &(struct linux_event){});
}

/* Writes the name and the unit masks of `spec` to `name`, with `separator` between them. */
static void format_name(const struct event_spec *spec, char separator, char name[FULL_NAME_SIZE])
{
    snprintf(name, FULL_NAME_SIZE, "%s%s", spec->name, spec->unit_masks);
    for (char *cursor = name + strlen(spec->name); *cursor; cursor++)
        *cursor = *cursor == ':' ? separator : *cursor;
}

bool event_name_find_linux(const struct event_spec *spec, struct linux_event *event)
{
    char name[FULL_NAME_SIZE];
    /* L1D and ITLB are also events of libpfm4's, which has longer names for perf's caches. */
    if ((spec->unit_masks[0] && !glob_match(LIBPFM_CACHE_EVENTS, spec->name)) ||
        libpfm_find_table(spec->pmu_name))
        return false;
    format_name(spec, ':', name);
    return linux_event_find(resolve_alias(name), event);
}

static const struct architectural_name *find_architectural(const struct event_spec *spec)
{
    for (size_t i = 0; i < ARRAY_SIZE(architectural_names) && !spec->unit_masks[0]; i++)
        if (strcasecmp(spec->name, architectural_names[i].name) == 0)
            return &architectural_names[i];
    return nullptr;
}

/* Returns true if `likwid_name` is `name` with underscores in place of its dots. */
static bool is_likwid_spelling(const char *likwid_name, const char *name)
{
    for (; *name; name++, likwid_name++)
        if (strncasecmp(likwid_name, *name == '.' ? "_" : name, 1) != 0)
            return false;
    return !*likwid_name;
}

/* Finds the event of `set` that LIKWID would call `name`. Returns false unless there is just one.
 */
static bool find_likwid_name(const struct catalog_set *set, const char *name,
                             struct catalog_event *entry)
{
    char prefix[FULL_NAME_SIZE];
    struct catalog_event candidate;
    size_t match_count = 0, length = strcspn(name, "_");
    if (!name[length] || strchr(name, '.'))
        return false;
    snprintf(prefix, sizeof(prefix), "%.*s", (int)length, name);
    for (size_t i = catalog_find_lower_bound(set, prefix);
         catalog_get_event(set, i, &candidate) && strncasecmp(candidate.name, name, length) == 0;
         i++) {
        if (is_likwid_spelling(name, candidate.name)) {
            *entry = candidate;
            match_count++;
        }
    }
    return match_count == 1;
}

/*
 * Finds the event of `spec` in libpfm4's `table`, and combines its unit masks. `is_combinable` is
 * set to false if the result may not be libpfm4's.
 */
static bool find_libpfm_name(const struct catalog_set *table, const struct event_spec *spec,
                             struct catalog_event *entry, bool *is_combinable)
{
    *is_combinable = true;
    if (!spec->unit_masks[0])
        return catalog_find_event(table, spec->name, entry);
    for (const char *cursor = spec->unit_masks; *cursor;) {
        char name[FULL_NAME_SIZE];
        struct catalog_event next;
        bool is_first = cursor == spec->unit_masks;
        size_t length = strcspn(++cursor, ":");
        snprintf(name, sizeof(name), "%s.%.*s", spec->name, (int)length, cursor);
        cursor += length;
        if (!catalog_find_event(table, name, is_first ? entry : &next))
            return false;
        if (!is_first)
            *is_combinable &= entry->fields.is_combinable && next.fields.is_combinable &&
                              libpfm_combine_unit_masks(&entry->fields, &next.fields);
    }
    return true;
}

/* Reads set `index` of the vendors' sets, or of the name tables, into `set`. */
static bool get_any_set(size_t index, bool is_name_table, struct catalog_set *set)
{
    struct catalog catalog = catalog_get_builtin();
    return (is_name_table ? catalog_get_name_table : catalog_get_set)(&catalog, index, set);
}

/* Runs the next statement for each of the vendors' sets and each name table. */
#define EACH_SET(set)                                                                              \
    for (unsigned kind_ = 0; kind_ < 2; kind_++)                                                   \
        for (size_t index_ = 0; get_any_set(index_, kind_, set); index_++)

bool event_name_has_unit_mask(const char *name, const char *unit_mask)
{
    char full_name[FULL_NAME_SIZE];
    struct catalog_set set;
    snprintf(full_name, sizeof(full_name), "%s.%s", name, unit_mask);
    EACH_SET(&set)
    if (catalog_find_event(&set, full_name, &(struct catalog_event){}))
        return true;
    return false;
}

static bool report_unknown_event(const struct event_spec *spec, struct error *error)
{
    char name[FULL_NAME_SIZE], dotted_name[FULL_NAME_SIZE];
    format_name(spec, ':', name);
    format_name(spec, '.', dotted_name);
    struct catalog catalog = catalog_get_builtin();
    struct nearest nearest = {.name = dotted_name};
    struct catalog_set set;
    for (size_t i = 0; event_get_builtin(i); i++)
        suggestion_offer_name(&nearest, event_get_builtin(i)->name);
    for (size_t i = 0; linux_event_get_name(i); i++)
        suggestion_offer_name(&nearest, linux_event_get_name(i)->name);
    EACH_SET(&set)
    suggestion_offer_set(&nearest, &set);
    /* Beyond this distance, a name is more likely another event than a misspelling. */
    enum { MAX_DISTANCE = 2 };
    if (nearest.best && nearest.distance <= MAX_DISTANCE && !strchr(name, '*'))
        return fail(error, "unknown event '%s'; did you mean %s?", name, nearest.best);
    if (!catalog_get_source(&catalog)[0])
        return fail(error, "unknown event '%s': %s", name, NO_EVENT_DATA);
    return fail(error, "unknown event '%s'; 'barecount list events PATTERN' searches them", name);
}

static bool is_arm_pmu(const char *name)
{
    return glob_match("armv?_*", name);
}

bool event_name_validate(const struct event_spec *spec, struct error *error)
{
    const char *prefix = spec->pmu_name;
    if (prefix[0] && !is_arm_pmu(prefix) && !libpfm_find_table(prefix) &&
        strcasecmp(prefix, ARCHITECTURAL_TABLE) != 0)
        return fail(error,
                    "unknown libpfm4 PMU '%s'; without '%s::' the name is looked up for the "
                    "measured core",
                    prefix, prefix);
    char name[FULL_NAME_SIZE];
    format_name(spec, '.', name);
    if (spec->form != SPEC_NAME || event_name_find_builtin(name) != NOT_BUILTIN ||
        event_name_find_linux(spec, &(struct linux_event){}) || find_architectural(spec))
        return true;
    struct catalog_set set;
    struct catalog_event entry;
    EACH_SET(&set)
    if (catalog_find_event(&set, name, &entry) || find_libpfm_name(&set, spec, &entry, &(bool){}))
        return true;
    EACH_SET(&set)
    if (find_likwid_name(&set, name, &entry))
        return true;
    return report_unknown_event(spec, error);
}

static bool is_named_pmu(const struct pmu *pmu, const char *name)
{
    if (strcasecmp(name, ARCHITECTURAL_TABLE) == 0)
        return pmu->key.vendor == CATALOG_INTEL;
    if (!is_arm_pmu(name)) {
        const struct libpfm_table *table = libpfm_find_table(name);
        return table && libpfm_table_has_set(table, pmu->events.name);
    }
    /* Linux has armv8_pmuv3_0 for any core, and armv8_cortex_a72 for the set cortex-a57-a72. */
    char pattern[EVENT_NAME_SIZE], set_name[EVENT_NAME_SIZE];
    snprintf(pattern, sizeof(pattern), "*-%s-*", strrchr(name, '_') + 1);
    snprintf(set_name, sizeof(set_name), "%s-", pmu->events.name ? pmu->events.name : "");
    return pmu->key.vendor == CATALOG_ARM &&
           (glob_match("*_pmuv3*", name) || glob_match(pattern, set_name));
}

bool event_name_check_pmu(const struct pmu *pmu, const struct event_spec *spec, struct event *event)
{
    if (spec->pmu_name[0] && !is_named_pmu(pmu, spec->pmu_name))
        return event_reject(event, "the event is for the PMU %s, and this core is %s",
                            spec->pmu_name, pmu->events.name ? pmu->events.name : "not known");
    if (spec->core_type == CORE_UNIFORM)
        return true;
    if (spec->core_type != pmu->key.type)
        return event_reject(event, "this is not %s core",
                            spec->core_type == CORE_PERFORMANCE ? "a performance"
                                                                : "an efficiency");
    return spec->is_low_power == pmu_is_low_power_core(pmu) ||
           event_reject(event, "this is %sa low-power core, whose PMU is cpu_lowpower",
                        spec->is_low_power ? "not " : "");
}

/* Returns the table of libpfm4's that `spec` names, or else the one for `pmu`. It may be empty. */
static struct catalog_set find_libpfm_table(const struct pmu *pmu, const struct event_spec *spec)
{
    struct catalog_set set = catalog_find_name_table(&pmu->events.catalog, spec->pmu_name);
    for (size_t i = 0; !spec->pmu_name[0] && !set.event_count && libpfm_get_table(i); i++)
        if (libpfm_table_has_set(libpfm_get_table(i), pmu->events.name))
            set = catalog_find_name_table(&pmu->events.catalog, libpfm_get_table(i)->name);
    return set;
}

static void set_default_term(struct event_spec *spec, enum event_term term, uint64_t value)
{
    if (event_spec_has(spec, term))
        return;
    spec->given_terms |= BIT(term);
    spec->terms[term] = value;
}

/* Marks `spec` as a translated raw code, with `extra_value` unless the user gave one. */
static void finish_translation(struct event_spec *spec, uint64_t extra_value)
{
    spec->form = SPEC_CODE;
    spec->is_translated = true;
    if (extra_value && !(spec->given_terms & EXTRA_TERMS))
        set_default_term(spec, TERM_CONFIG1, extra_value);
}

/*
 * Returns true if libpfm4's `fields` select something else than `vendor`, the vendor's event of
 * the same name or null. Thresholds and overlapping unit masks are variants of one event.
 */
static bool is_conflicting(const struct packed_event *fields, bool has_unit_mask,
                           const struct catalog_event *vendor)
{
    if (!fields->code) /* a fixed counter */
        return vendor ? vendor->fields.fixed != fields->umask : has_unit_mask;
    if (!vendor || vendor->fields.fixed)
        return false;
    if (vendor->choices.items[0].extra_msr)
        return !fields->extra_value;
    const struct packed_event *expected = &vendor->fields;
    bool has_disjoint_masks =
        fields->umask && expected->umask && !(fields->umask & expected->umask);
    return fields->code != expected->code || fields->extra_value ||
           (has_disjoint_masks && !fields->cmask);
}

static bool translate_libpfm_event(const struct pmu *pmu, const struct catalog_event *entry,
                                   struct event_spec *spec, struct event *event)
{
    const struct packed_event *fields = &entry->fields;
    struct catalog_event vendor;
    bool has_vendor = catalog_find_event(&pmu->events, entry->name, &vendor);
    if (pmu->key.vendor == CATALOG_INTEL &&
        is_conflicting(fields, strchr(entry->name, '.'), has_vendor ? &vendor : nullptr))
        return event_reject(event, "libpfm4's code for it contradicts the vendor's data: write %s",
                            has_vendor ? vendor.name : "a raw code");
    const uint64_t values[TERM_COUNT] = {
        [TERM_UMASK] = fields->umask,
        [TERM_CMASK] = fields->cmask,
        [TERM_EDGE] = !!(fields->flags & FLAG_EDGE),
        [TERM_INV] = !!(fields->flags & FLAG_INVERT),
        [TERM_ANY] = !!(fields->flags & FLAG_ANY_THREAD),
    };
    for (enum event_term term = 0; term < TERM_COUNT; term++) {
        if (!values[term])
            continue;
        set_default_term(spec, term, values[term]);
        if (spec->terms[term] != values[term])
            return event_reject(event, "libpfm4's event has %s=%lu, which a modifier cannot change",
                                event_term_get_name(term), values[term]);
    }
    set_default_term(spec, TERM_EVENT, fields->code);
    finish_translation(spec, fields->extra_value);
    return true;
}

static bool translate_linux_event(const struct pmu *pmu, const struct linux_event *linux_event,
                                  struct event_spec *spec)
{
    struct linux_code code = linux_event_get_code(pmu, linux_event);
    if (!code.config)
        return false;
    set_default_term(spec, TERM_CONFIG, code.config);
    finish_translation(spec, code.config1);
    return true;
}

static bool reject_missing_name(const struct pmu *pmu, const char *name, struct event *event)
{
    if (!pmu->events.event_count)
        return event_reject(event,
                            "the event table has no names for this core (family 0x%x, model "
                            "0x%x): use a raw code, or build again after make update-events",
                            pmu->key.family, pmu->key.model);
    const char *renamed = suggestion_find_renamed(&pmu->events, name);
    return event_reject(event, "%s has no such event%s%s", pmu->events.name,
                        renamed ? "; the nearest is " : "", renamed ? renamed : "");
}

/* A name that several tools know is looked up first where its spelling comes from. */
static bool resolve_model_name(const struct pmu *pmu, struct event_spec *spec,
                               struct catalog_event *entry, struct event *event)
{
    char name[FULL_NAME_SIZE];
    format_name(spec, '.', name);
    bool is_libpfm_spelling =
        spec->unit_masks[0] || (spec->pmu_name[0] && !is_arm_pmu(spec->pmu_name));
    bool is_vendor_name = !is_libpfm_spelling && catalog_find_event(&pmu->events, name, entry);
    if ((spec->has_likwid_counter || !(is_vendor_name || is_libpfm_spelling)) &&
        likwid_has_other_code(name, pmu->events.name))
        return event_reject(event, "LIKWID's code for it differs from the vendor's: write the "
                                   "vendor's name or a raw code");
    if (is_vendor_name)
        return true;
    struct catalog_set table = find_libpfm_table(pmu, spec);
    bool is_combinable;
    if (find_libpfm_name(&table, spec, entry, &is_combinable))
        return is_combinable ? translate_libpfm_event(pmu, entry, spec, event)
                             : event_reject(event, "these unit masks cannot be combined");
    *entry = (struct catalog_event){};
    const struct architectural_name *architectural = find_architectural(spec);
    if (architectural && pmu->key.vendor == CATALOG_INTEL) {
        /* The tables for single models, unlike the architectural one, use the fixed counter. */
        bool is_fixed = architectural->portable == PORTABLE_BUS_CYCLES &&
                        strcasecmp(spec->pmu_name, ARCHITECTURAL_TABLE) != 0;
        if (pmu->driver->get_portable(pmu, is_fixed ? PORTABLE_REF_CYCLES : architectural->portable,
                                      entry))
            return true;
    }
    if (catalog_find_event(&pmu->events, name, entry) ||
        find_likwid_name(&pmu->events, name, entry))
        return true;
    if (find_likwid_name(&table, name, entry))
        return translate_libpfm_event(pmu, entry, spec, event);
    return reject_missing_name(pmu, name, event);
}

bool event_name_resolve(const struct pmu *pmu, struct event_spec *spec, struct catalog_event *entry,
                        struct event *event)
{
    size_t builtin = event_name_find_builtin(spec->name);
    struct linux_event linux_event;
    if (builtin != NOT_BUILTIN) {
        /* Cores without PERF_METRICS may have programmable top-down events. */
        linux_event = (struct linux_event){.name = event_get_builtin(builtin)->name};
        return pmu->driver->get_portable(pmu, (enum portable_event)builtin, entry) ||
               translate_linux_event(pmu, &linux_event, spec) ||
               event_reject(event, "this %s has no %s event", CORE_NOUN(pmu), spec->name);
    }
    if (event_name_find_linux(spec, &linux_event))
        return translate_linux_event(pmu, &linux_event, spec) ||
               event_reject(event, "Linux defines no %s event for this core", spec->name);
    return resolve_model_name(pmu, spec, entry, event);
}
