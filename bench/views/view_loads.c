/* The table and CSV views of a "profile" record of `--memory-access`. */
#include "bench/render/csv.h"
#include "bench/stats/stats.h"
#include "bench/views/view_profile.h"
#include "lib/libc.h"

#define Z_95 1.96
#define NUMBER_WIDTH 8
#define LABEL_WIDTH (TABLE_WIDTH - 2 - 2 * PROFILE_SHARE_WIDTH - NUMBER_WIDTH)
#define NAME_WIDTH 14
#define BAR_WIDTH (LABEL_WIDTH - NAME_WIDTH)
#define MAX_MAP_BINS 32

const char csv_loads_heading[] =
    "run,target,cpu,kernel,params,event,period,source,emulated,by,name,address,size,function,file,"
    "line,offset,text,samples,percent,margin,wait_percent,wait_margin,mean_latency,tlb_misses";

static struct share get_load_share(const struct json *profile, const struct json *row)
{
    double total = json_get_real(profile, "samples");
    return profile_get_share(json_get_real(row, "samples"), total, total);
}

/*
 * Returns the share of `row` in the sum of all latencies of `memory`. Its variance is that of a
 * ratio estimator, which is too small for few samples, so the margin of their share is its minimum.
 */
static struct share get_wait_share(const struct json *memory, const struct json *row)
{
    double total = json_get_real(memory, "cycles"), squares = json_get_real(row, "cycles_squared");
    if (!(total > 0))
        return (struct share){};
    double fraction = json_get_real(row, "cycles") / total;
    double other_squares = json_get_real(memory, "cycles_squared") - squares;
    double variance =
        (1 - fraction) * (1 - fraction) * squares + fraction * fraction * other_squares;
    double margin = 100 * Z_95 * stats_get_square_root(MAX(variance, 0)) / total;
    return (struct share){100 * fraction,
                          MAX(margin, profile_get_margin(0, json_get_real(memory, "timed")))};
}

static double get_mean_latency(const struct json *row)
{
    return json_get_real(row, "cycles") / json_get_real(row, "timed");
}

static void add_bar(struct text *out, const char *label, double percent)
{
    profile_add_fitted(out, label, NAME_WIDTH, false);
    if (percent > 0 && percent <= 100)
        text_repeat(out, '#', (size_t)(percent * BAR_WIDTH / 100 + 0.5));
}

static void describe_source(struct text *out, const struct json *profile, const struct json *row)
{
    add_bar(out, json_get_string(row, "name"), get_load_share(profile, row).percent);
}

static void describe_name(struct text *out, const struct json *, const struct json *row)
{
    profile_add_fitted(out, json_get_string(row, "name"), LABEL_WIDTH, false);
}

static void describe_cache_line(struct text *out, const struct json *, const struct json *row)
{
    struct text name = {};
    int64_t offset = json_get_integer(row, "offset");
    if (json_get(row, "buffer"))
        text_printf(&name, "%s %c 0x%lx", json_get_string(row, "buffer"), offset < 0 ? '-' : '+',
                    offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
    else
        text_add(&name, json_get_string(row, "address"));
    text_printf(&name, "  %s", json_get_string(row, "symbol"));
    profile_add_fitted(out, name.data, LABEL_WIDTH, false);
    text_free(&name);
}

static void describe_line(struct text *out, const struct json *, const struct json *row)
{
    profile_add_line(out, row, LABEL_WIDTH);
}

static void describe_instruction(struct text *out, const struct json *, const struct json *row)
{
    profile_add_instruction(out, row, LABEL_WIDTH);
}

enum section { SOURCES, BUFFERS, SYMBOLS, CACHE_LINES, LINES, INSTRUCTIONS, SECTION_COUNT };

static const struct {
    const char *key, *name, *heading;
    void (*describe)(struct text *out, const struct json *profile, const struct json *row);
} sections[SECTION_COUNT] = {
    {"sources", "source", "data source", describe_source},
    {"buffers", "buffer", "buffer", describe_name},
    {"symbols", "symbol", "symbol", describe_name},
    {"cache_lines", "cache_line", "cache line", describe_cache_line},
    {"lines", "line", "line", describe_line},
    {"instructions", "instruction", "offset  instruction", describe_instruction},
};

static void add_row(struct table *table, const struct json *profile, enum section section,
                    const struct json *row, struct text *out)
{
    profile_add_share(table, profile, get_load_share(profile, row), out);
    if (json_get_real(row, "timed") > 0) {
        profile_add_share(table, profile, get_wait_share(json_get(profile, "memory"), row), out);
        profile_add_number(table, profile, get_mean_latency(row), out);
    } else {
        text_printf(out, "%*s ", PROFILE_SHARE_WIDTH + NUMBER_WIDTH - 1, "-");
    }
    text_add(out, " ");
    sections[section].describe(out, profile, row);
    table_end_line(out);
}

static void add_section(struct table *table, const struct json *profile, enum section section,
                        struct text *out)
{
    const struct json *rows = json_get(json_get(profile, "memory"), sections[section].key);
    size_t count = json_count(rows), shown_count = profile_get_shown_count(count), index = 0;
    double rest = 0;
    if (count == 0)
        return;
    text_printf(out, "\nloads %%    +-   wait %%    +-  latency  %s\n", sections[section].heading);
    JSON_EACH (row, rows) {
        if (index++ < shown_count)
            add_row(table, profile, section, row, out);
        else
            rest += get_load_share(profile, row).percent;
    }
    if (shown_count < count)
        profile_add_rest(table, profile, rest, count - shown_count, out);
}

static struct share get_latency_share(const struct json *memory, const struct json *bin)
{
    double timed = json_get_real(memory, "timed");
    return profile_get_share(json_get_real(bin, "samples"), timed, timed);
}

static void format_latency_bin(char label[48], const struct json *bin)
{
    snprintf(label, 48, "%ld..%ld", json_get_integer(bin, "min"), json_get_integer(bin, "max"));
}

static void add_latencies(struct table *table, const struct json *profile, struct text *out)
{
    const struct json *memory = json_get(profile, "memory"), *bins = json_get(memory, "latencies");
    bool is_miss = strcmp(json_get_string(memory, "latency"), "miss") == 0;
    if (json_count(bins))
        text_printf(out, "\n%s %%    +-  latency in cycles\n", is_miss ? " miss" : "loads");
    JSON_EACH (bin, bins) {
        char label[48];
        format_latency_bin(label, bin);
        profile_add_share(table, profile, get_latency_share(memory, bin), out);
        add_bar(out, label, get_latency_share(memory, bin).percent);
        table_end_line(out);
    }
}

/* Appends a character for each bin of `map`: a space for no samples, up to '#' for the most. */
static void add_map(struct text *out, const struct json *map)
{
    static const char levels[] = ".:+*#";
    double peak = 0;
    size_t count = 0;
    JSON_EACH (bin, map)
        peak = MAX(peak, bin->number);
    text_add(out, "|");
    for (const struct json *bin = json_first(map); bin && count++ < MAX_MAP_BINS; bin = bin->next) {
        double level = bin->number / peak * (sizeof(levels) - 1);
        text_repeat(out, level > 0 ? levels[MIN((size_t)level, sizeof(levels) - 2)] : ' ', 1);
    }
    text_add(out, "|");
}

static void add_maps(const struct json *buffers, struct text *out)
{
    size_t count = 0;
    JSON_EACH (buffer, buffers) {
        if (!json_get(buffer, "map") || count++ >= PROFILE_MAX_ROWS)
            continue;
        if (count == 1)
            text_printf(out, "\n  %-24s%10s  loads from its start to its end\n", "buffer", "size");
        struct text size = {};
        text_add_size(&size, json_get_integer(buffer, "size"));
        text_add(out, "  ");
        profile_add_fitted(out, json_get_string(buffer, "name"), 24, false);
        text_printf(out, "%10.10s  ", size.data);
        add_map(out, json_get(buffer, "map"));
        table_end_line(out);
        text_free(&size);
    }
}

static struct share get_range_share(const struct json *profile, const struct json *range)
{
    double total = json_get_real(range, "loads");
    return profile_get_share(json_get_real(profile, "samples"), total, total);
}

static void add_range(struct table *table, const struct json *profile, const struct json *range,
                      struct text *out)
{
    struct text label = {};
    text_printf(&label, "%s: %ld of %ld sampled loads", json_get_string(range, "name"),
                json_get_integer(profile, "samples"), json_get_integer(range, "loads"));
    text_add(out, "\nloads %    +-  address range, to which the other tables are limited\n");
    profile_add_share(table, profile, get_range_share(profile, range), out);
    profile_add_fitted(out, label.data, TABLE_WIDTH - 1 - PROFILE_SHARE_WIDTH, true);
    table_end_line(out);
    text_free(&label);
}

void table_add_loads(struct table *table, const struct json *profile, struct text *out)
{
    const struct json *memory = json_get(profile, "memory");
    profile_add_title(table, profile, "Loads", out);
    if (json_get(memory, "range"))
        add_range(table, profile, json_get(memory, "range"), out);
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        add_section(table, profile, section, out);
        if (section == SOURCES)
            add_latencies(table, profile, out);
        if (section == BUFFERS)
            add_maps(json_get(memory, "buffers"), out);
    }
    text_add(out, "\n");
    if (json_get_bool(memory, "truncated"))
        table_printf(out, 2, "A table was full, so rows that were first sampled late are missing");
    table_add_note(table,
                   "wait is the share of the sum of all sampled latencies, and latency their "
                   "mean in cycles");
}

/* Appends the cells from "by" to "text". */
static void start_csv_row(const struct json *profile, const char *prefix, const char *section,
                          const char *name, const struct json *row, struct text *out)
{
    profile_start_csv_row(profile, prefix, section, out);
    csv_put_text(out, name);
    CSV_PUT(out, row, "address");
    profile_put_integer(out, row, "size");
    CSV_PUT(out, row, "function", "file");
    profile_put_integer(out, row, "line");
    profile_put_integer(out, row, "offset");
    CSV_PUT(out, row, "text");
}

/* `counts` has the samples, of which `share` is the share, and perhaps their latencies. */
static void end_csv_row(const struct json *memory, const struct json *counts, struct share share,
                        struct text *out)
{
    struct share wait = get_wait_share(memory, counts);
    profile_put_integer(out, counts, "samples");
    text_printf(out, ",%.2f,%.2f", share.percent, share.margin);
    if (json_get_real(counts, "timed") > 0)
        text_printf(out, ",%.2f,%.2f,%.2f", wait.percent, wait.margin, get_mean_latency(counts));
    else
        text_add(out, ",,,");
    profile_put_integer(out, counts, "tlb_misses");
    text_add(out, "\n");
}

void csv_add_loads(const struct json *profile, const char *prefix, struct text *out)
{
    const struct json *memory = json_get(profile, "memory"), *range = json_get(memory, "range");
    if (range) {
        start_csv_row(profile, prefix, "range", json_get_string(range, "name"), range, out);
        end_csv_row(memory, profile, get_range_share(profile, range), out);
    }
    JSON_EACH (bin, json_get(memory, "latencies")) {
        char label[48];
        format_latency_bin(label, bin);
        start_csv_row(profile, prefix, "latency", label, bin, out);
        end_csv_row(memory, bin, get_latency_share(memory, bin), out);
    }
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        JSON_EACH (row, json_get(memory, sections[section].key)) {
            start_csv_row(profile, prefix, sections[section].name,
                          json_get_string(row, section == CACHE_LINES ? "buffer" : "name"), row,
                          out);
            end_csv_row(memory, row, get_load_share(profile, row), out);
        }
    }
}
