/* list events [PATTERN] [--model CPU] */
#include "bench/list/catalog_query.h"
#include "lib/libc.h"
#include "lib/text_wrap.h"
#include "pmu/driver.h"
#include "pmu/linux_events.h"

#define INDENT 4

static void write_paragraph(struct text *out, const char *string, size_t first_indent)
{
    struct text line = {};
    text_repeat(&line, ' ', first_indent);
    text_add(&line, string);
    text_wrap(out, TERMINAL_WIDTH, INDENT, text_string(&line));
    text_free(&line);
}

/*
 * Writes `name` and `description` if the query matches, and returns whether it did. A pattern
 * without wildcards also searches descriptions.
 */
static bool write_if_match(struct catalog_query *query, const char *name, const char *description)
{
    bool has_wildcard = query->glob == query->pattern;
    if (!glob_match(query->glob, name) && (has_wildcard || !glob_match(query->glob, description))) {
        if (!query->match_count)
            nearest_update(&query->nearest, name);
        return false;
    }
    list_begin_match(query);
    write_paragraph(query->out, name, 0);
    if (description[0])
        write_paragraph(query->out, description, INDENT);
    return true;
}

/* Writes the terms that encode `event` in cpu/.../ syntax, and then its counter constraints. */
static void write_encoding(struct text *out, const struct catalog_event *event)
{
    const struct packed_event *fields = &event->fields;
    struct text line = {};
    text_printf(&line, "event=0x%02x", fields->code);
    if (fields->umask)
        text_printf(&line, ",umask=0x%02x", fields->umask);
    if (fields->cmask)
        text_printf(&line, ",cmask=%u", fields->cmask);
    text_add(&line, fields->flags & FLAG_EDGE ? ",edge" : "");
    text_add(&line, fields->flags & FLAG_INVERT ? ",inv" : "");
    text_add(&line, fields->flags & FLAG_EQUAL ? ",eq" : "");
    text_add(&line, fields->flags & FLAG_ANY_THREAD ? ",any" : "");
    uint32_t msr = event->choices.items[0].extra_msr;
    if (msr) {
        text_printf(&line, ",%s=", event_term_get_name(event_term_from_msr(msr)));
        text_printf(&line, fields->flags & FLAG_NEEDS_VALUE ? "VALUE" : "0x%lx",
                    fields->extra_value);
    }
    if (fields->fixed)
        text_printf(&line, "; fixed counter %u", fields->fixed - 1U);
    const char *separator = count_set_bits(fields->counters) > 1 ? "; counters " : "; counter ";
    EACH_COUNTER (counter, fields->counters) {
        text_printf(&line, "%s%lu", separator, counter);
        separator = ",";
    }
    text_add(&line, fields->flags & FLAG_ALONE ? "; alone" : "");
    text_add(&line, fields->flags & FLAG_DEPRECATED ? "; deprecated" : "");
    write_paragraph(out, text_string(&line), INDENT);
    text_free(&line);
}

static void write_event_set(struct catalog_query *query, const struct catalog_set *set)
{
    struct catalog_event event;
    struct text description = {};
    query->heading = arena_printf(&query->arena, "Events of %.24s, from %.44s:", set->name,
                                  catalog_get_source(&set->catalog));
    for (size_t i = 0; catalog_get_event(set, i, &event); i++) {
        text_truncate(&description, 0);
        catalog_describe_event(set, &event, &description);
        if (write_if_match(query, event.name, text_string(&description)))
            write_encoding(query->out, &event);
    }
    text_free(&description);
}

bool list_write_events(struct catalog_query *query, struct error *error)
{
    query->heading = "Built-in events, wherever the core has them:";
    for (size_t i = 0; event_get_builtin(i); i++)
        write_if_match(query, event_get_builtin(i)->name, event_get_builtin(i)->description);
    query->heading = "perf's events, wherever Linux defines them for the core:";
    for (size_t i = 0; linux_event_get_name(i); i++)
        write_if_match(query, linux_event_get_name(i)->name, linux_event_get_name(i)->description);
    for (size_t i = 0; i < query->set_count; i++)
        write_event_set(query, &query->sets[i]);
    if (query->match_count)
        return true;
    if (query->nearest.best)
        return fail(error, "no event matches '%s'; did you mean %s?", query->pattern,
                    query->nearest.best);
    return fail(error, "no event's name or description matches '%s'", query->pattern);
}
