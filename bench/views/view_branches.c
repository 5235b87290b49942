/*
 * The table and CSV views of a "profile" record of `--branches`. The branches in one stack are not
 * independent, so every margin is computed from a number of stacks.
 */
#include "bench/render/csv.h"
#include "bench/views/view_profile.h"
#include "lib/libc.h"

#define LABEL_WIDTH (TABLE_WIDTH - 1 - 2 * PROFILE_SHARE_WIDTH)

const char csv_branches_heading[] =
    "run,target,cpu,kernel,params,event,period,source,emulated,by,function,file,line,offset,text,"
    "to_function,to_line,to_offset,samples,taken,percent,margin,mispredicted,"
    "mispredicted_percent,mispredicted_margin";

/* Returns the share of `row` in the taken branches, or with `of_misses` in the mispredicted ones.
 */
static struct share get_share(const struct json *branches, const struct json *row, bool of_misses)
{
    const char *key = of_misses ? "mispredicted" : "taken";
    return profile_get_share(
        json_get_real(row, key), json_get_real(branches, key),
        json_get_real(branches, of_misses ? "mispredicted_samples" : "samples"));
}

static struct share get_miss_rate(const struct json *row)
{
    return profile_get_share(json_get_real(row, "mispredicted"), json_get_real(row, "taken"),
                             json_get_real(row, "samples"));
}

struct ranked_row {
    const struct json *json;
    struct share share;
    size_t index;
};

static int compare_rows(const void *a, const void *b)
{
    const struct ranked_row *one = a, *other = b;
    if (one->share.percent != other->share.percent)
        return one->share.percent < other->share.percent ? 1 : -1;
    return (one->index > other->index) - (one->index < other->index);
}

/* Stores those of `rows` that have a share in `ranked`, highest first. Returns their number. */
static size_t rank_rows(const struct json *branches, const struct json *rows, bool of_misses,
                        struct ranked_row *ranked)
{
    size_t count = 0;
    JSON_EACH (row, rows) {
        ranked[count] = (struct ranked_row){row, get_share(branches, row, of_misses), count};
        count += ranked[count].share.percent > 0;
    }
    qsort(ranked, count, sizeof(*ranked), compare_rows);
    return count;
}

static void add_row(struct table *table, const struct json *profile, const struct ranked_row *row,
                    struct text *out)
{
    profile_add_share(table, profile, row->share, out);
    profile_add_share(table, profile, get_miss_rate(row->json), out);
    if (json_get(row->json, "offset"))
        profile_add_instruction(out, row->json, LABEL_WIDTH);
    else
        profile_add_line(out, row->json, LABEL_WIDTH);
    table_end_line(out);
}

/* Appends the table of the array `key`, ranked by taken branches or with `of_misses` by misses. */
static void add_section(struct table *table, const struct json *profile, const char *key,
                        bool of_misses, struct text *out)
{
    const struct json *branches = json_get(profile, "branches"), *rows = json_get(branches, key);
    struct ranked_row *ranked = xrealloc(nullptr, json_count(rows) * sizeof(*ranked));
    size_t count = rank_rows(branches, rows, of_misses, ranked);
    size_t shown_count = profile_get_shown_count(count);
    double rest = 0;
    if (count > 0)
        text_printf(out, "\n%5s %%    +-   rate %%    +-  %s\n", of_misses ? "miss" : "taken",
                    strcmp(key, "lines") == 0 ? "line" : "offset  branch");
    for (size_t i = 0; i < count; i++) {
        if (i < shown_count)
            add_row(table, profile, &ranked[i], out);
        else
            rest += ranked[i].share.percent;
    }
    if (shown_count < count)
        profile_add_rest(table, profile, rest, count - shown_count, out);
    free(ranked);
}

void table_add_branches(struct table *table, const struct json *profile, struct text *out)
{
    const struct json *branches = json_get(profile, "branches");
    bool has_lines = json_count(json_get(branches, "lines")) > 0;
    profile_add_title(table, profile, "Branches", out);
    text_add(out, "\n rate %    +-\n");
    profile_add_share(table, profile, get_miss_rate(branches), out);
    text_printf(out, "of %ld recorded branches\n", json_get_integer(branches, "taken"));
    add_section(table, profile, "lines", false, out);
    add_section(table, profile, "edges", false, out);
    add_section(table, profile, has_lines ? "lines" : "edges", true, out);
    text_add(out, "\n");
    if (json_get_bool(branches, "truncated"))
        table_printf(out, 2, "A table was full, so rows that were first sampled late are missing");
    table_add_note(table,
                   "taken and miss are shares of all taken and of all mispredicted branches; "
                   "rate is the mispredicted part of the row's own taken branches");
}

static void add_csv_row(const struct json *profile, const char *prefix, const char *section,
                        const struct json *row, struct text *out)
{
    const struct json *target = json_get(row, "target");
    struct share share = get_share(json_get(profile, "branches"), row, false);
    struct share rate = get_miss_rate(row);
    profile_start_csv_row(profile, prefix, section, out);
    CSV_PUT(out, row, "function", "file");
    profile_put_integer(out, row, "line");
    profile_put_integer(out, row, "offset");
    CSV_PUT(out, row, "text");
    CSV_PUT(out, target, "function");
    profile_put_integer(out, target, "line");
    profile_put_integer(out, target, "offset");
    profile_put_integer(out, row, "samples");
    profile_put_integer(out, row, "taken");
    text_printf(out, ",%.2f,%.2f", share.percent, share.margin);
    profile_put_integer(out, row, "mispredicted");
    text_printf(out, ",%.2f,%.2f\n", rate.percent, rate.margin);
}

void csv_add_branches(const struct json *profile, const char *prefix, struct text *out)
{
    JSON_EACH (row, json_get(json_get(profile, "branches"), "lines"))
        add_csv_row(profile, prefix, "line", row, out);
    JSON_EACH (row, json_get(json_get(profile, "branches"), "edges"))
        add_csv_row(profile, prefix, "branch", row, out);
}
