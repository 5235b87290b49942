/* The table and CSV views of the records of `barecount compare`. */
#include "bench/views/views.h"

#include "bench/render/csv.h"
#include "lib/libc.h"

#define LABEL_WIDTH 26
#define ROW_FORMAT "%13s%13s%11s%10s"

static const char *const sides[] = {"old", "new"};

void table_add_comparison(struct table *, const struct json *comparison, struct text *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
        const struct json *side = json_get(comparison, sides[i]);
        table_printf(out, 5, "%s: %s, from %s on %s", sides[i], json_get_string(side, "file"),
                     json_get_string(side, "cpu"), json_get_string(side, "target"));
    }
    JSON_EACH (warning, json_get(comparison, "warnings"))
        if (warning->type == JSON_STRING)
            table_printf(out, 4, "warning: %s", warning->string);
}

/* Appends the kernel's name if `change` is its first row. */
static void add_title(struct table *table, const struct json *change, struct text *out)
{
    struct text title = {};
    const struct json *old_params = json_get(change, "old_params");
    const char *key = json_get(change, "old_kernel") ? "old_kernel" : "kernel";
    if (json_get(change, "old_kernel") || old_params) {
        table_append_kernel(&title, json_get_string(change, key),
                            old_params ?: json_get(change, "params"));
        text_add(&title, "  ->  ");
    }
    table_append_name(&title, change);
    text_add(&title, " ");
    text_add_printable(&title, json_get_string(change, "place"));
    table_end_line(&title);
    text_truncate(&title, title.length - 1);
    if (table->heading.length == 0)
        text_printf(out, "\n%*s" ROW_FORMAT "\n", LABEL_WIDTH, "", "old ", "new ", "change ",
                    "spread");
    if (table_set_heading(table, title.data))
        table_wrap(out, title.data, 4);
    text_free(&title);
}

static struct cell format_side(struct table *table, const struct json *change, const char *key)
{
    const struct json *side = json_get(change, key);
    if (!side)
        return (struct cell){"- "};
    struct json count = *side;
    count.key = json_get_string(change, "what");
    struct cell cell = table_format_value(table, change, &count, "value"), bound;
    snprintf(bound.text, sizeof(bound.text), "<=%.40s", cell.text);
    return json_get(side, "bound") ? bound : cell;
}

/* Formats half of the wider of the two ranges, as a percentage of the old value. */
static struct cell format_spread(const struct json *change)
{
    double max_range = 0;
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
        const struct json *side = json_get(change, sides[i]);
        max_range = MAX(max_range, json_get_real(side, "high") - json_get_real(side, "low"));
    }
    struct cell cell = {""};
    if (json_get_bool(change, "unconfirmed"))
        return (struct cell){"unknown"};
    if (json_get(change, "percent_uncertainty"))
        snprintf(cell.text, sizeof(cell.text), "+-%.1f%%",
                 json_get_real(change, "percent_uncertainty"));
    else if (json_get(change, "percent"))
        snprintf(cell.text, sizeof(cell.text), "+-%.1f%%",
                 50 * max_range / __builtin_fabs(json_get_real(json_get(change, "old"), "value")));
    return cell;
}

static bool is_undecided(const struct json *record)
{
    return strcmp(json_get_string(record, "gate"), "undecided") == 0;
}

static struct cell format_change(const struct json *change)
{
    struct cell cell;
    double percent = json_get_real(change, "percent");
    char mark = json_get_bool(change, "noisy") ? '?' : ' ';
    if (json_get(change, "percent") &&
        (strcmp(json_get_string(change, "verdict"), "same") != 0 || is_undecided(change)))
        snprintf(cell.text, sizeof(cell.text), "%s%.1f%%%c", percent > 0 ? "+" : "", percent, mark);
    else
        snprintf(cell.text, sizeof(cell.text), "%.8s%c", json_get_string(change, "verdict"), mark);
    return cell;
}

static void add_gate_reason(const struct json *change, struct text *out)
{
    if (!json_get(change, "gate_reason"))
        return;
    char interval[80] = "";
    if (json_get(change, "percent_low"))
        snprintf(interval, sizeof(interval), " at %.1f%% to %.1f%%",
                 json_get_real(change, "percent_low"), json_get_real(change, "percent_high"));
    table_printf(out, 6, "    %s%s: %s", is_undecided(change) ? "UNDECIDED" : "fails", interval,
                 json_get_string(change, "gate_reason"));
}

void table_add_change(struct table *table, const struct json *change, struct text *out)
{
    add_title(table, change, out);
    struct text label = {}, row = {};
    text_printf(&row, "  %s%s%s", json_get_string(change, "what"),
                *json_get_string(change, "unit") ? ", " : "", json_get_string(change, "unit"));
    text_add_printable(&label, row.data);
    table_start_line(out, label.data, LABEL_WIDTH);
    text_truncate(&row, 0);
    text_printf(&row, ROW_FORMAT "%s", format_side(table, change, "old").text,
                format_side(table, change, "new").text, format_change(change).text,
                format_spread(change).text, json_get_bool(change, "fails") ? "  FAILS" : "");
    text_add_printable(out, row.data);
    table_end_line(out);
    add_gate_reason(change, out);
    if (json_get_bool(change, "unconfirmed"))
        table_add_note(table,
                       "An unknown spread is of a kernel that had under 3 placements, so chance "
                       "may have made the change: measure with --placements 5");
    text_free(&label);
    text_free(&row);
}

void table_add_tally(struct table *table, const struct json *tally, struct text *out)
{
    text_add(out, table->notes.length ? "" : "\n");
    table_flush(table, out);
    table_printf(out, 4, "%ld higher, %ld lower, %ld the same within their spread",
                 json_get_integer(tally, "higher"), json_get_integer(tally, "lower"),
                 json_get_integer(tally, "same"));
    if (json_get_integer(tally, "unconfirmed"))
        table_printf(out, 4, "%ld of the changes may be chance, since the spread is unknown",
                     json_get_integer(tally, "unconfirmed"));
    if (json_get_integer(tally, "noisy"))
        table_printf(out, 4, "%ld of these had a noisy result, marked ?",
                     json_get_integer(tally, "noisy"));
    if (json_get_integer(tally, "lost"))
        table_printf(out, 4, "%ld could not be measured any more", json_get_integer(tally, "lost"));
    if (json_get_integer(tally, "removed") || json_get_integer(tally, "added"))
        table_printf(out, 4, "%ld only in the old run, and %ld only in the new; --all lists them",
                     json_get_integer(tally, "removed"), json_get_integer(tally, "added"));
    if (json_get_bool(tally, "incomplete"))
        table_printf(out, 4, "A run is incomplete");
    if (json_get_integer(tally, "undecided"))
        table_printf(out, 4, "%ld could not be decided", json_get_integer(tally, "undecided"));
    const char *outcome = is_undecided(tally) ? "undecided" : "passed";
    if (json_get(tally, "failed"))
        table_printf(out, 4, "The gate of %.1f%% is %s", json_get_real(tally, "fail_above"),
                     json_get_integer(tally, "failed") ? "failed" : outcome);
}

const char csv_change_heading[] =
    "kernel,params,place,what,unit,old,old_low,old_high,old_source,old_noisy,old_bound,"
    "new,new_low,new_high,new_source,new_noisy,new_bound,percent,verdict,unconfirmed,fails,message,"
    "noisy,gate,gate_reason,percent_low,percent_high,variant";

void csv_add_change(const struct json *change, const char *, struct text *out)
{
    struct text row = {};
    csv_put_kernel(&row, change);
    CSV_PUT(&row, change, "place", "what", "unit");
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
        const struct json *side = json_get(change, sides[i]);
        CSV_PUT(&row, side, "value", "low", "high", "source");
        csv_put_bool(&row, side, "noisy");
        CSV_PUT(&row, side, "bound");
    }
    CSV_PUT(&row, change, "percent", "verdict");
    csv_put_bool(&row, change, "unconfirmed");
    csv_put_bool(&row, change, "fails");
    CSV_PUT(&row, json_get(change, "new"), "reason");
    csv_put_bool(&row, change, "noisy");
    CSV_PUT(&row, change, "gate", "gate_reason", "percent_low", "percent_high", "variant");
    text_printf(out, "%s\n", row.data + 1);
    text_free(&row);
}
