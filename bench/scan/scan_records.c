/* Writes the `response` and `scan` records. */
#include "bench/scan/scan_state.h"
#include "lib/libc.h"

#define MODIFIER_FLAGS (FLAG_EDGE | FLAG_INVERT | FLAG_ANY_THREAD | FLAG_EQUAL)
/* A later event is preferred only if its penalty is lower by this factor. */
#define PENALTY_MARGIN 1.05

/* The catalog's best event for each unit mask of one event number. */
struct umask_names {
    struct packed_event fields[PMU_UMASKS];
    const char *names[PMU_UMASKS];
};

/* Lower is better: an event without modifiers first, then one that is not deprecated. */
static unsigned get_name_rank(const struct packed_event *fields)
{
    return 2U * (fields->cmask || fields->flags & MODIFIER_FLAGS) +
           !!(fields->flags & FLAG_DEPRECATED);
}

static void find_names(const struct pmu *pmu, unsigned number, struct umask_names *names)
{
    struct catalog_event entry;
    for (size_t i = 0; catalog_get_event(&pmu->events, i, &entry); i++) {
        const struct packed_event *fields = &entry.fields;
        if (fields->code != number || fields->umask >= PMU_UMASKS || fields->fixed ||
            entry.choices.items[0].extra_msr)
            continue;
        if (!names->names[fields->umask] ||
            get_name_rank(fields) < get_name_rank(&names->fields[fields->umask])) {
            names->names[fields->umask] = entry.name;
            names->fields[fields->umask] = *fields;
        }
    }
}

static bool has_same_encoding(const struct event *a, const struct event *b)
{
    return a->encodings[0].select == b->encodings[0].select && !a->encodings[0].extra_msr &&
           !b->encodings[0].extra_msr;
}

/* Appends to `name` the code's event name for -e, if any, with modifiers that undo a threshold. */
static void add_name(const struct scan *scan, const struct umask_names *names, unsigned umask,
                     const struct event *event, struct text *name)
{
    const struct packed_event *fields = &names->fields[umask];
    const struct event *named = scan->named_events.events;
    if (names->names[umask])
        text_printf(name, "%s%s%s%s%s%s", names->names[umask], fields->cmask ? ":c0" : "",
                    fields->flags & FLAG_EDGE ? ":e0" : "",
                    fields->flags & FLAG_INVERT ? ":i0" : "",
                    fields->flags & FLAG_ANY_THREAD ? ":any=0" : "",
                    fields->flags & FLAG_EQUAL ? ":eq=0" : "");
    for (size_t i = 0; !name->length && i < scan->named_events.event_count; i++, named++)
        if (has_same_encoding(named, event) && !event_is_raw(named->name))
            text_add(name, named->name);
}

/* Lower is better: an integer `ratio` first, then the nearest to 1. */
static double get_ratio_penalty(double ratio)
{
    double integer = (double)(uint64_t)MIN(ratio + 0.5, 1e9);
    bool is_integer = __builtin_fabs(ratio - integer) < 0.02 * MIN(integer, 5);
    return MAX(ratio, 1 / ratio) * (is_integer ? 1 : 100);
}

/* Writes "tracks": the named event that `signature` is best explained as a multiple of, if any. */
static void write_tracks(const struct scan *scan, const struct event *event,
                         const struct scan_count *signature, struct text *out)
{
    const struct scan_batch *named = &scan->named_events;
    const char *best = nullptr;
    double best_ratio = 0;
    for (size_t i = 0; i < named->event_count; i++) {
        double ratio = signature_get_ratio(signature, &named->counts[i * scan->kernel_count],
                                           scan->kernel_count);
        if (ratio <= 0 || has_same_encoding(&named->events[i], event))
            continue;
        if (!best || PENALTY_MARGIN * get_ratio_penalty(ratio) < get_ratio_penalty(best_ratio)) {
            best = named->events[i].name;
            best_ratio = ratio;
        }
    }
    if (!best)
        return;
    json_open(out, "tracks");
    json_put_string(out, "event", best);
    json_put_real(out, "ratio", best_ratio);
    json_close(out);
}

static void write_counts(const struct scan *scan, const struct scan_count *signature,
                         struct text *out)
{
    json_open(out, "counts");
    for (size_t k = 0; k < scan->kernel_count; k++) {
        const struct unroll_config *unroll = &scan->kernels[k].unroll;
        double copies = (double)unroll->factor * (double)MAX(unroll->loop_count, 1);
        double value = scan_count_is_significant(&signature[k]) ? signature[k].value / copies : 0;
        if (signature[k].is_valid)
            json_put_real(out, scan->kernels[k].name, value);
    }
    json_close(out);
}

static void write_response(const struct scan *scan, const struct umask_set *set, unsigned umask,
                           const struct text *name, struct text *out)
{
    size_t start = record_open(out, "response");
    json_put_string(out, "code", set->events[umask]->name);
    if (name->length)
        json_put_string(out, "name", name->data);
    enum count_source source = scan->cpu->info.is_emulated ? SOURCE_EMULATED : SOURCE_PMU;
    json_put_string(out, "source", count_source_get_name(source));
    json_put_integer(out, "cpu", scan->cpu->location.number);
    write_tracks(scan, set->events[umask], set->signatures[umask], out);
    write_counts(scan, set->signatures[umask], out);
    record_close(out, start);
}

void scan_write_responses(struct scan *scan, const struct umask_set *set, struct text *out)
{
    struct umask_names *names = nullptr;
    struct text name = {};
    for (unsigned umask = 0; umask < PMU_UMASKS; umask++) {
        const struct event *event = set->events[umask];
        if (!event)
            continue;
        scan->rejected_count += event->reason[0] != 0;
        scan->tried_count += event->reason[0] == 0;
        if (!signature_is_significant(set->signatures[umask], scan->kernel_count))
            continue;
        if (!names) {
            names = memset(xrealloc(nullptr, sizeof(*names)), 0, sizeof(*names));
            find_names(&scan->cpu->pmu, set->number, names);
        }
        text_truncate(&name, 0);
        add_name(scan, names, umask, event, &name);
        if (!name.length && umask_is_explained(set->signatures, umask, scan->kernel_count)) {
            scan->folded_count++;
        } else {
            scan->listed_count++;
            write_response(scan, set, umask, &name, out);
        }
    }
    text_free(&name);
    free(names);
}

void scan_write_progress(const struct scan *scan, struct text *out)
{
    const struct cpu_context *cpu = scan->cpu;
    size_t start = record_open(out, "scan");
    json_put_integer(out, "cpu", cpu->location.number);
    json_put_integer(out, "next", scan->next_number);
    json_put_integer(out, "numbers", scan->code_space.number_count);
    json_put_bool(out, "done", scan->is_done);
    if (scan->failure_reason)
        json_put_string(out, "reason", scan->failure_reason);
    json_put_integer(out, "tried", (int64_t)scan->tried_count);
    json_put_integer(out, "avoided", (int64_t)scan->avoided_count);
    json_put_integer(out, "refused", (int64_t)scan->rejected_count);
    json_put_integer(out, "listed", (int64_t)scan->listed_count);
    json_put_integer(out, "folded", (int64_t)scan->folded_count);
    json_put_bool(out, "has_names", cpu->pmu.events.event_count > 0);
    if (!cpu->info.is_emulated)
        json_put_real(out, "seconds", ticks_to_seconds(cpu, clock_read() - scan->start_ticks));
    json_open(out, "left_out");
    for (size_t k = 0; k < scan->kernel_count; k++)
        if (scan->kernels[k].drop_reason)
            json_put_string(out, scan->kernels[k].name, scan->kernels[k].drop_reason);
    json_close(out);
    record_close(out, start);
}
