/* The table, CSV and folded-stack views of a "profile" record. */
#include "bench/views/view_profile.h"

#include "bench/render/csv.h"
#include "lib/libc.h"
#include "lib/unicode.h"

#define Z_95 1.96
#define PERCENT_WIDTH 8
#define LOCATION_WIDTH 20
#define INSTRUCTION_WIDTH 36
#define REST_WIDTH (TABLE_WIDTH - 1 - PROFILE_SHARE_WIDTH)

const char csv_profile_heading[] =
    "run,target,cpu,kernel,params,event,period,source,emulated,by,function,file,line,offset,text,"
    "samples,percent,margin";

/*
 * Uses the Wilson score interval, which unlike the normal approximation has a width at 0% and 100%.
 * The loop is Newton's method for a square root, since an image has no libm.
 */
double profile_get_margin(double samples, double total)
{
    if (!(total > 0 && samples >= 0 && samples <= total))
        return 0;
    double z2 = Z_95 * Z_95, fraction = samples / total;
    double variance = samples * (1 - fraction) + z2 / 4, root = variance + 1;
    for (int step = 0; step < 40; step++)
        root = (root + variance / root) / 2;
    double centre = (samples + z2 / 2) / (total + z2);
    return 100 * (Z_95 * root / (total + z2) + __builtin_fabs(centre - fraction));
}

static double get_percent(const struct json *profile, const struct json *row, const char *key)
{
    double total = json_get_real(profile, "samples");
    return total > 0 ? 100 * json_get_real(row, key) / total : 0;
}

struct share profile_get_share(double part, double total, double sample_count)
{
    double fraction = total > 0 ? part / total : 0;
    return (struct share){100 * fraction,
                          profile_get_margin(fraction * sample_count, sample_count)};
}

static struct share get_share(const struct json *profile, const struct json *row)
{
    double total = json_get_real(profile, "samples");
    return profile_get_share(json_get_real(row, "samples"), total, total);
}

void profile_add_number(struct table *table, const struct json *profile, double value,
                        struct text *out)
{
    struct quantity percent =
        quantity_read_count(profile, profile, json_get_string(profile, "event"));
    percent.value = value;
    text_printf(out, "%*s", PERCENT_WIDTH, table_format_number(table, &percent, 1).text);
}

void profile_add_share(struct table *table, const struct json *profile, struct share share,
                       struct text *out)
{
    profile_add_number(table, profile, share.percent, out);
    text_printf(out, "%5.1f  ", MAX(share.margin, 0.1));
}

void profile_add_fitted(struct text *out, const char *string, size_t width, bool keep_end)
{
    struct text shown = {};
    text_add_printable(&shown, string);
    const char *start = text_string(&shown), *end = start + shown.length;
    size_t columns = utf8_columns(start);
    bool is_truncated = columns > width;
    if (is_truncated && keep_end) {
        while (columns > width - 3)
            columns -= unicode_columns(utf8_next(&start));
    } else if (is_truncated) {
        columns = 0;
        for (end = start; columns < width - 4;)
            columns += unicode_columns(utf8_next(&end));
    }
    const char *ellipsis = is_truncated ? "..." : "";
    text_printf(out, "%s%.*s%s", keep_end ? ellipsis : "", (int)(end - start), start,
                keep_end ? "" : ellipsis);
    text_repeat(out, ' ', width - columns - strlen(ellipsis));
    text_free(&shown);
}

void profile_add_line(struct text *out, const struct json *row, size_t width)
{
    struct text location = {};
    size_t location_width = MIN(width * 2 / 5, LOCATION_WIDTH);
    const char *file = json_get_string(row, "file"), *slash = strrchr(file, '/');
    text_printf(&location, "%s:%ld", slash ? slash + 1 : file, json_get_integer(row, "line"));
    profile_add_fitted(out, location.data, location_width, true);
    text_add(out, " ");
    profile_add_fitted(out, json_get_string(row, "text"), width - location_width - 1, false);
    text_free(&location);
}

/* The function is left out if it would have only a few columns. */
void profile_add_instruction(struct text *out, const struct json *row, size_t width)
{
    enum { OFFSET_WIDTH = 8, MIN_FUNCTION_WIDTH = 12, MIN_TEXT_WIDTH = 24 };
    size_t rest = width - OFFSET_WIDTH;
    bool has_function = rest >= MIN_TEXT_WIDTH + 2 + MIN_FUNCTION_WIDTH;
    size_t text_width = has_function ? MIN(rest - 2 - MIN_FUNCTION_WIDTH, INSTRUCTION_WIDTH) : rest;
    text_printf(out, "%6x  ", (unsigned)json_get_integer(row, "offset") & 0xffffff);
    profile_add_fitted(out, json_get_string(row, "text"), text_width, false);
    if (!has_function)
        return;
    text_add(out, "  ");
    profile_add_fitted(out, json_get_string(row, "function"), rest - text_width - 2, false);
}

void profile_add_rest(struct table *table, const struct json *profile, double percent,
                      size_t row_count, struct text *out)
{
    profile_add_number(table, profile, percent, out);
    text_printf(out, "       in %zu more, which --format csv lists\n", row_count);
}

static void add_frames(struct text *out, const struct json *stack, const char *separator)
{
    JSON_EACH (frame, json_get(stack, "frames"))
        text_printf(out, "%s%s", frame->string ?: "", frame->next ? separator : "");
}

enum section { FUNCTIONS, LINES, INSTRUCTIONS, STACKS, SECTION_COUNT };

static const struct {
    const char *key, *name, *heading;
} sections[SECTION_COUNT] = {
    {"functions", "function", "total %  function"},
    {"lines", "line", "line"},
    {"instructions", "instruction", "offset  instruction                           function"},
    {"stacks", "stack", "stack"},
};

/* Appends the columns of `row` that follow its percentage and margin. */
static void describe_row(struct table *table, const struct json *profile, enum section section,
                         const struct json *row, struct text *out)
{
    struct text name = {};
    if (section == FUNCTIONS) {
        profile_add_number(table, profile, get_percent(profile, row, "total"), out);
        text_add(out, " ");
        profile_add_fitted(out, json_get_string(row, "name"), REST_WIDTH - PERCENT_WIDTH - 1,
                           false);
    } else if (section == LINES) {
        profile_add_line(out, row, REST_WIDTH);
    } else if (section == INSTRUCTIONS) {
        profile_add_instruction(out, row, REST_WIDTH);
    } else {
        add_frames(&name, row, " > ");
        profile_add_fitted(out, text_string(&name), REST_WIDTH, true);
    }
    text_free(&name);
}

static void add_section(struct table *table, const struct json *profile, enum section section,
                        struct text *out)
{
    const struct json *rows = json_get(profile, sections[section].key);
    size_t count = json_count(rows), shown_count = profile_get_shown_count(count), index = 0;
    double rest = 0;
    /* A snippet is one function, and has no lines. */
    if (count == 0 || (count == 1 && (section == FUNCTIONS || section == STACKS) &&
                       json_count(json_get(profile, "functions")) == 1))
        return;
    text_printf(out, "\n%*s    +-  %s\n", PERCENT_WIDTH - 1, "self %", sections[section].heading);
    JSON_EACH (row, rows) {
        if (index++ >= shown_count) {
            rest += get_percent(profile, row, "samples");
            continue;
        }
        profile_add_share(table, profile, get_share(profile, row), out);
        describe_row(table, profile, section, row, out);
        table_end_line(out);
    }
    if (shown_count < count)
        profile_add_rest(table, profile, rest, count - shown_count, out);
}

void table_add_title(struct table *table, const struct json *record, const char *kind,
                     const char *description, struct text *out)
{
    struct text name = {};
    table_append_name(&name, record);
    if (table->shows_cpu)
        text_printf(&name, " on core %ld", json_get_integer(record, "cpu"));
    text_add(out, "\n");
    table_printf(out, 2, "%s of %.200s: %s", kind, text_string(&name), description);
    text_free(&name);
    /* The next result needs its heading again. */
    text_truncate(&table->heading, 0);
    if (*json_get_string(record, "note"))
        table_add_note(table, "%s", json_get_string(record, "note"));
}

void profile_add_title(struct table *table, const struct json *profile, const char *kind,
                       struct text *out)
{
    char description[256];
    const char *unit = json_get_string(profile, "unit"),
               *method = json_get_string(profile, "method");
    const char *event =
        json_get_string(profile, json_get(profile, "period_event") ? "period_event" : "event");
    const struct json *range = json_get(json_get(profile, "memory"), "range");
    snprintf(description, sizeof(description), "%ld %.20s%ssamples, one for about every %ld %s%s",
             range ? json_get_integer(range, "loads") : json_get_integer(profile, "samples"),
             method, *method ? " " : "", json_get_integer(profile, "period"), *unit ? unit : event,
             *unit ? " on the clock" : "");
    table_add_title(table, profile, kind, description, out);
    table_add_note(table, "+- is the sampling error: 95%% confidence, in percentage points");
}

void table_add_profile(struct table *table, const struct json *profile, struct text *out)
{
    profile_add_title(table, profile, "Profile", out);
    for (enum section section = 0; section < SECTION_COUNT; section++)
        add_section(table, profile, section, out);
    text_add(out, "\n");
    if (json_get_integer(profile, "broken") > 0)
        table_printf(out, 2, "Totals are lower bounds: in %.1f%% of samples a caller was not found",
                     MAX(get_percent(profile, profile, "broken"), 0.1));
}

void profile_put_integer(struct text *out, const struct json *object, const char *key)
{
    text_printf(out, json_get(object, key) ? ",%ld" : ",", json_get_integer(object, key));
}

void profile_start_csv_row(const struct json *profile, const char *prefix, const char *section,
                           struct text *out)
{
    text_add(out, prefix);
    csv_put_kernel(out, profile);
    CSV_PUT(out, profile, "event");
    profile_put_integer(out, profile, "period");
    CSV_PUT(out, profile, "source");
    csv_put_bool(out, profile, "emulated");
    csv_put_text(out, section);
}

static void add_csv_row(const struct json *profile, enum section section, const struct json *row,
                        const char *prefix, struct text *out)
{
    struct text frames = {};
    add_frames(&frames, row, ";");
    profile_start_csv_row(profile, prefix, sections[section].name, out);
    CSV_PUT(out, row, section == FUNCTIONS ? "name" : "function", "file");
    profile_put_integer(out, row, "line");
    profile_put_integer(out, row, "offset");
    csv_put_text(out, section == STACKS ? text_string(&frames) : json_get_string(row, "text"));
    profile_put_integer(out, row, "samples");
    text_printf(out, ",%.2f,%.2f\n", get_percent(profile, row, "samples"),
                get_share(profile, row).margin);
    text_free(&frames);
}

void csv_add_profile(const struct json *profile, const char *prefix, struct text *out)
{
    for (enum section section = 0; section < SECTION_COUNT; section++)
        JSON_EACH (row, json_get(profile, sections[section].key))
            add_csv_row(profile, section, row, prefix, out);
}

/* Appends `name` with commas for semicolons, which would start another frame. */
static void add_frame(struct text *out, const char *name)
{
    size_t start = out->length;
    text_add_printable(out, name);
    for (size_t i = start; i < out->length; i++)
        if (out->data[i] == ';')
            out->data[i] = ',';
}

/* Each profile gets its own root frame, so that a flame graph never sums different events. */
void folded_add_profile(const struct json *profile, struct text *out)
{
    struct text root = {};
    table_append_name(&root, profile);
    text_printf(&root, " [%s%s]", json_get_bool(profile, "emulated") ? "emulated " : "",
                json_get_string(profile, "event"));
    JSON_EACH (stack, json_get(profile, "stacks")) {
        add_frame(out, root.data);
        JSON_EACH (frame, json_get(stack, "frames")) {
            text_add(out, ";");
            add_frame(out, frame->string ?: "");
        }
        text_printf(out, " %ld\n", json_get_integer(stack, "samples"));
    }
    text_free(&root);
}
