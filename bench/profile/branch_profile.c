#include "bench/profile/branch_profile.h"

#include "lib/json.h"
#include "lib/libc.h"

#define MAX_ROWS 8192

void branch_profile_init(struct branch_profile *branches, struct arena *arena,
                         const struct unwinder *unwinder, bool has_markers)
{
    *branches = (struct branch_profile){.unwinder = unwinder, .has_markers = has_markers};
    count_table_init(&branches->lines, arena, MAX_ROWS);
    count_table_init(&branches->edges, arena, MAX_ROWS);
}

/* Counts `branch` of the stack with the number `stack` in `row`, which may be null. */
static void count_branch(struct count_row *row, const struct branch_record *branch, uint64_t stack)
{
    if (!row)
        return;
    row->count++;
    row->mispredicted += branch->is_mispredicted;
    row->stack_count += row->last_stack != stack;
    row->last_stack = stack;
}

/*
 * Returns the row of the branch that was recorded at `address`. If an x86 instruction is fused with
 * the conditional jump after it, AMD's records have the address of the first.
 */
static const struct debug_row *find_branch_row(const struct unwinder *unwinder, uint64_t address,
                                               uint32_t *code_offset)
{
    static const char *const fusible[] = {"cmp ", "test ", "add ", "sub ", "and ",
                                          "or ",  "xor ",  "inc ", "dec "};
    const struct debug_row *row = unwind_find_row(unwinder, address, code_offset);
    for (size_t i = 0; row->text && i < ARRAY_SIZE(fusible); i++)
        if (strncmp(row->text, fusible[i], strlen(fusible[i])) == 0)
            return unwind_find_row(unwinder, address + row->size, code_offset) ?: row;
    return row;
}

static void add_branch(struct branch_profile *branches, const struct branch_record *branch,
                       uint64_t stack)
{
    uint32_t from, to;
    const struct debug_row *row = find_branch_row(branches->unwinder, branch->from, &from);
    if (!unwind_find_row(branches->unwinder, branch->to, &to))
        to = DEBUG_NONE;
    count_branch(&branches->total, branch, stack);
    count_branch(count_table_find_row(&branches->edges, (uint64_t)from << 32 | to), branch, stack);
    if (row->line != DEBUG_NONE)
        count_branch(count_table_find_row(&branches->lines, row->line), branch, stack);
}

/*
 * The set-up and the body may call the same function. Going back in time, a return shows which of
 * them the earlier branches belong to: it is the body if the return address follows its code.
 */
static bool was_measured_before(const struct unwinder *unwinder, const struct branch_record *branch,
                                bool is_measured)
{
    enum code_kind target = unwind_classify_address(unwinder, branch->to);
    if (target == CODE_BODY || unwind_classify_address(unwinder, branch->to - 1) == CODE_BODY)
        return true;
    return is_measured && target != CODE_HARNESS;
}

bool branch_profile_add_sample(struct branch_profile *branches, const struct precise_sample *sample,
                               bool is_measured)
{
    uint64_t stack = branches->total.stack_count + 1, mispredicted = branches->total.mispredicted;
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct branch_record *branch = &sample->branches[i];
        enum code_kind source = unwind_classify_address(branches->unwinder, branch->from);
        /* A marker jumps through the harness, and what precedes it may have been paused. */
        if (branches->has_markers && (!is_measured || source == CODE_HARNESS))
            break;
        is_measured =
            source == CODE_BODY || was_measured_before(branches->unwinder, branch, is_measured);
        if (is_measured && (source == CODE_BODY || source == CODE_FUNCTION))
            add_branch(branches, branch, stack);
    }
    branches->mispredicted_stack_count += branches->total.mispredicted > mispredicted;
    return branches->total.stack_count == stack;
}

static void put_counts(const struct count_row *row, struct text *out)
{
    json_put_integer(out, "samples", (int64_t)row->stack_count);
    json_put_integer(out, "taken", (int64_t)row->count);
    json_put_integer(out, "mispredicted", (int64_t)row->mispredicted);
}

static void describe_edge(const struct histogram *histogram, uint64_t key, struct text *out)
{
    histogram_describe_instruction(histogram, (uint32_t)(key >> 32), out);
    if ((uint32_t)key == DEBUG_NONE)
        return;
    json_open(out, "target");
    histogram_describe_instruction(histogram, (uint32_t)key, out);
    json_close(out);
}

static void write_table(struct count_table *table, bool has_edges,
                        const struct histogram *histogram, struct text *out)
{
    count_table_sort(table);
    json_open_array(out, has_edges ? "edges" : "lines");
    for (const struct count_row *row = table->rows; row < table->rows + table->row_count; row++) {
        json_open(out, nullptr);
        if (has_edges)
            describe_edge(histogram, row->key, out);
        else
            histogram_describe_line(histogram, (uint32_t)row->key, out);
        put_counts(row, out);
        json_close(out);
    }
    json_close_array(out);
}

void branch_profile_write(struct branch_profile *branches, const struct histogram *histogram,
                          struct text *out)
{
    json_open(out, "branches");
    put_counts(&branches->total, out);
    json_put_integer(out, "mispredicted_samples", (int64_t)branches->mispredicted_stack_count);
    json_put_flag(out, "truncated", branches->lines.is_truncated || branches->edges.is_truncated);
    write_table(&branches->lines, false, histogram, out);
    write_table(&branches->edges, true, histogram, out);
    json_close(out);
}
