#include "bench/instructions/port_events.h"

#include "bench/record/schema.h"
#include "lib/libc.h"

#define COLUMN(name, ...) {#name, {__VA_ARGS__}},

/* The first column is retired uops, in which a fused pair counts once. */
static const struct column {
    const char *name, *events[5];
} columns[] = {{"uops",
                {"UOPS_RETIRED.SLOTS", "UOPS_RETIRED.RETIRE_SLOTS", "UOPS_RETIRED.ALL",
                 "ex_ret_ops", "ex_ret_cops"}},
               PORT_COLUMNS(COLUMN)};

static const char *find_event(const struct pmu *pmu, const struct column *column)
{
    struct catalog_event event;
    for (size_t i = 0; pmu->usable && i < ARRAY_SIZE(column->events) && column->events[i]; i++)
        if (catalog_find_event(&pmu->events, column->events[i], &event))
            return column->events[i];
    return nullptr;
}

struct string_list port_events_list(struct measurement *m)
{
    const struct string_list *requested = &m->cpu->job->measure.events;
    struct string_list events = {};
    for (size_t i = 0; i < requested->count; i++)
        ARENA_PUSH(&m->arena, events.items, events.count, requested->items[i]);
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        const char *name = find_event(&m->cpu->pmu, &columns[i]);
        if (name)
            ARENA_PUSH(&m->arena, events.items, events.count, name);
    }
    return events;
}

static struct quantity get_count(const struct measurement *m, const char *name, double copies)
{
    struct quantity count = {.reason = m->cpu->pmu.usable
                                           ? "no event for this count is known on this CPU"
                                           : "there is no PMU"};
    for (size_t i = 0; name && i < m->event_count; i++)
        if (strcasecmp(m->events[i].name, name) == 0)
            count = measurement_get_quantity(m, i);
    count.value /= copies;
    count.uncertainty /= copies;
    return count;
}

static void write_count(const char *key, const struct quantity *count, bool is_upper_bound,
                        struct text *out)
{
    json_open(out, key);
    quantity_write(count, out);
    if (is_upper_bound && !count->reason)
        json_put_string(out, "bound", "upper");
    json_close(out);
}

/* The ports are written as plain numbers, so their flags are merged into those of "uops". */
void port_events_write(const struct measurement *m, double copies, bool is_upper_bound,
                       struct text *out)
{
    const struct pmu *pmu = &m->cpu->pmu;
    const struct string_list *requested = &m->cpu->job->measure.events;
    struct quantity uops = get_count(m, find_event(pmu, &columns[0]), copies);
    if (!uops.reason) {
        json_open(out, "ports");
        for (size_t i = 1; i < ARRAY_SIZE(columns); i++) {
            struct quantity port = get_count(m, find_event(pmu, &columns[i]), copies);
            if (port.reason)
                continue;
            json_put_real(out, columns[i].name, port.value);
            quantity_merge_flags(&uops, &port);
        }
        json_close(out);
    }
    write_count("uops", &uops, is_upper_bound, out);
    if (requested->count == 0)
        return;
    json_open(out, "counts");
    for (size_t i = 0; i < requested->count; i++) {
        struct quantity count = get_count(m, requested->items[i], copies);
        write_count(requested->items[i], &count, is_upper_bound, out);
    }
    json_close(out);
}
