#include "bench/views/view_summary.h"

#include "bench/render/csv.h"
#include "bench/views/views.h"
#include "lib/libc.h"
#include "lib/unicode.h"

#define GUTTER 3
#define COLUMN_WIDTH 40
/* Lines reserved for the notes and messages after the page. */
#define CLOSING_LINES 8
#define MAX_PAGE_WIDTH 160

/* How a figure's value is formatted. It is divided by `scale`. */
struct style {
    double scale;
    int precision;
    const char *unit;
};

static bool is_integer(double value)
{
    return __builtin_fabs(value) < 0x1p53 && value == (double)(int64_t)value;
}

static struct style choose_style(const struct json *figure, double value)
{
    static const struct style byte_styles[] = {{1, 0, "bytes"}, {KiB, 0, "KiB"}, {MiB, 0, "MiB"}};
    struct style style = {.scale = 1, .unit = json_get_string(figure, "unit")};
    bool is_bytes = strcmp(style.unit, "byte") == 0;
    if (is_bytes)
        style = byte_styles[(value >= KiB) + (value >= 2 * MiB)];
    double magnitude = __builtin_fabs(value / style.scale);
    /* Sizes and the locations of steps are exact, so an integer gets no decimals. */
    if (!((is_bytes || json_get(figure, "step")) && is_integer(magnitude)))
        style.precision = (magnitude < 100) + (magnitude < 10);
    return style;
}

static void add_value(struct table *table, const struct quantity *value, const struct style *style,
                      struct text *out)
{
    bool is_boolean = strcmp(style->unit, "yes/no") == 0;
    struct quantity shown = *value;
    shown.value = is_boolean ? 0 : value->value / style->scale;
    struct cell cell = table_format_number(table, &shown, is_boolean ? 0 : style->precision);
    const char *text = cell_trim(&cell), *digit = strchr(text, '0');
    if (is_boolean)
        text_printf(out, "%.*s%s%s", (int)(digit - text), text, value->value != 0 ? "yes" : "no",
                    digit + 1);
    else
        text_add(out, text);
    if (value->is_noisy)
        table_add_note(
            table, "? is derived from noisy results: run the figure's kernel by name to see them");
    if (is_boolean)
        return;
    static const double powers_of_ten[] = {1, 10, 100};
    if (value->uncertainty > style->scale / powers_of_ten[style->precision] / 2)
        text_printf(out, "+-%.*f", style->precision, value->uncertainty / style->scale);
    text_add(out, *style->unit ? " " : "");
    text_add_printable(out, style->unit);
}

/* Appends the size that the CPU reports and the confirmation mark of `figure`, with their notes. */
static void add_annotations(struct table *table, const struct json *figure, bool has_value,
                            struct style style, struct text *out)
{
    double claim = json_get_real(figure, "claim");
    if (claim > 0) {
        /* Beside a value, the claim has that value's unit. Alone, it gets a K or an M. */
        if (!has_value)
            style = choose_style(figure, claim);
        claim /= style.scale;
        text_printf(out, " [%.*f%.*s]", is_integer(claim) ? 0 : 2, claim,
                    !has_value && style.scale > 1, style.unit);
        table_add_note(table, "[ ] is what the CPU claims");
    }
    const char *verdict = json_get_string(json_get(figure, "confirmed"), "verdict");
    if (strcmp(verdict, "yes") == 0) {
        text_add(out, " *");
        table_add_note(table, "* a counter confirms the step");
    } else if (*verdict) {
        text_add(out, " !");
        table_add_note(table, "! %s: %s did not rise at the step", json_get_string(figure, "name"),
                       json_get_string(json_get(figure, "confirmed"), "event"));
    }
    if (*json_get_string(figure, "note"))
        table_add_note(table, "%s: %s", json_get_string(figure, "kernel"),
                       json_get_string(figure, "note"));
}

bool summary_hide_result(struct summary_page *page, const struct json *result)
{
    page->is_hiding_rows =
        json_get_bool(result, "summarised") && !status_is_failure(status_read(result));
    return page->is_hiding_rows;
}

void summary_add_figure(struct summary_page *page, struct table *table, const struct json *figure)
{
    struct arena *arena = &page->arena;
    struct quantity value = quantity_read(figure, figure);
    const char *group = table_copy_printable(arena, json_get_string(figure, "group"));
    struct summary_entry entry = {
        .heading = group, .name = table_copy_printable(arena, json_get_string(figure, "name"))};
    if (table->shows_cpu)
        entry.heading = arena_printf(arena, "%s, cpu %ld", group, json_get_integer(figure, "cpu"));
    struct text text = {};
    struct style style = choose_style(figure, value.value);
    if (!value.reason) {
        if (json_get(figure, "text"))
            table_append_word(table, &value, json_get_string(figure, "text"), &text);
        else
            add_value(table, &value, &style, &text);
        add_annotations(table, figure, true, style, &text);
        entry.text = arena_copy(arena, text.data, text.length);
    } else {
        text_add(&text, entry.name);
        add_annotations(table, figure, false, style, &text);
        entry.name = arena_copy(arena, text.data, text.length);
        entry.reason = table_copy_printable(arena, value.reason);
    }
    text_free(&text);
    ARENA_PUSH(arena, page->entries, page->count, entry);
}

/* The column layout of the page, and the position of the next figure on the current line. */
struct layout {
    size_t width, column_count;
    size_t column, used_width;
};

static void end_line(struct layout *layout, struct text *out)
{
    text_add(out, layout->used_width ? "\n" : "");
    layout->column = layout->used_width = 0;
}

/* An entry that is wider than its column shifts the next one to the right. */
static void add_figure(const struct summary_entry *entry, struct layout *layout, struct text *out)
{
    size_t width = utf8_columns(entry->name) + 1 + utf8_columns(entry->text);
    if (layout->column == layout->column_count ||
        layout->used_width + GUTTER + width >= layout->width)
        end_line(layout, out);
    if (width >= layout->width) {
        table_printf(out, 4, "%s %s", entry->name, entry->text);
        return;
    }
    size_t start = layout->used_width ? layout->used_width + GUTTER : 0;
    size_t next_column = (layout->column + 1) * (layout->width - 1 + GUTTER) / layout->column_count;
    size_t end = MAX(next_column - GUTTER, start + width);
    text_repeat(out, ' ', start - layout->used_width);
    text_add(out, entry->name);
    text_repeat(out, ' ', end - start - width + 1);
    text_add(out, entry->text);
    layout->used_width = end;
    layout->column++;
}

/*
 * Appends one paragraph for the entries of a group that lack a value for the same reason as
 * `first`, and clears their `reason`.
 */
static void add_missing(struct summary_entry *first, const struct summary_entry *end,
                        struct text *out)
{
    struct text line = {};
    const char *reason = first->reason;
    text_printf(&line, "- %s:", reason);
    for (struct summary_entry *entry = first; entry < end; entry++) {
        if (!entry->reason || strcmp(entry->reason, reason) != 0 ||
            strcmp(entry->heading, first->heading) != 0)
            continue;
        text_printf(&line, "%s %s", entry == first ? "" : ";", entry->name);
        entry->reason = nullptr;
    }
    table_wrap(out, line.data, 2);
    text_free(&line);
}

/* Appends the entries from `first` to `end` that share the heading of `first`, and clears them. */
static void add_group(struct summary_entry *first, const struct summary_entry *end,
                      struct layout *layout, struct text *out)
{
    const char *heading = first->heading;
    size_t used = utf8_columns(heading) + strlen("==  ");
    if (used < layout->width) {
        text_printf(out, "== %s ", heading);
        text_repeat(out, '=', layout->width - 1 - used);
        table_end_line(out);
    } else {
        table_wrap(out, heading, 4);
    }
    for (struct summary_entry *entry = first; entry < end; entry++) {
        if (entry->text && strcmp(entry->heading, heading) == 0) {
            add_figure(entry, layout, out);
            entry->text = nullptr;
        }
    }
    end_line(layout, out);
    for (struct summary_entry *entry = first; entry < end; entry++)
        if (entry->reason && strcmp(entry->heading, heading) == 0)
            add_missing(entry, end, out);
}

/* Appends all entries of `page` to `out` in `layout`. Returns the number of lines. */
static size_t add_page(struct summary_page *page, struct layout layout, struct text *out)
{
    size_t size = page->count * sizeof(*page->entries), start = out->length, line_count = 0;
    struct summary_entry *pending = memcpy(arena_alloc(&page->arena, size), page->entries, size);
    for (size_t i = 0; i < page->count; i++)
        if (pending[i].text || pending[i].reason)
            add_group(&pending[i], pending + page->count, &layout, out);
    for (size_t i = start; i < out->length; i++)
        line_count += out->data[i] == '\n';
    return line_count;
}

void summary_flush(struct summary_page *page, struct text *out)
{
    page->is_hiding_rows = false;
    if (page->count == 0)
        return;
    text_add(out, "\n");
    size_t width = MIN(MAX(page->screen.columns, TABLE_WIDTH), MAX_PAGE_WIDTH), start = out->length;
    struct layout layout = {.width = width, .column_count = width / COLUMN_WIDTH};
    size_t line_count = add_page(page, layout, out);
    /* Columns narrower than any entry pack the entries without padding. */
    if (page->screen.rows && line_count + CLOSING_LINES > page->screen.rows) {
        text_truncate(out, start);
        layout.column_count = width / (GUTTER + 2);
        add_page(page, layout, out);
    }
    arena_free(&page->arena);
    *page = (struct summary_page){};
}

const char csv_figure_heading[] = "run,target,cpu,group,kernel,figure,value,uncertainty,unit,"
                                  "source,noisy,claim,confirmed,confirmed_by,message,text";

void csv_add_figure(const struct json *figure, const char *prefix, struct text *out)
{
    const struct json *confirmed = json_get(figure, "confirmed");
    text_add(out, prefix);
    CSV_PUT(out, figure, "group", "kernel", "name", "value", "uncertainty", "unit", "source");
    csv_put_bool(out, figure, "noisy");
    CSV_PUT(out, figure, "claim");
    CSV_PUT(out, confirmed, "verdict", "event");
    CSV_PUT(out, figure, json_get(figure, "reason") ? "reason" : "note", "text");
    text_add(out, "\n");
}
