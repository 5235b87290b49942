/* Tests how precise samples are attributed to data, code and branches, and how they are shown. */
#include "bench/profile/branch_profile.h"
#include "bench/profile/load_profile.h"
#include "bench/views/view_profile.h"
#include "tests/unit/support/record_printer.h"
#include "tests/unit/support/unit.h"

/* The loaded code, in instructions of 4 bytes: the set-up, the body, the harness and a function. */
enum : uint64_t { SET_UP = 0x1000, BODY = 0x1008, AFTER_BODY = 0x1010, FUNCTION = 0x1020 };
enum : uint64_t { SMALL = 0x10020, LARGE = 0x20000, HEAP = 0x100000, HANDLER = 0xffff0000 };

static struct arena arena;
static struct text out;
static uint32_t code_offsets[0x30];
static struct debug_row rows[] = {
    {0, 4, 0, 0, 1, .text = "call f"},
    {4, 4, 0, 0, 1, .text = "call f"},
    {8, 4, 1, 1, DEBUG_NONE, {.base = FRAME_SP}, .text = "load"},
    {12, 4, 1, 2, DEBUG_NONE, {.base = FRAME_SP}, .text = "ret"},
};
static const struct debug_info info = {
    .functions = (const char *[]){"bc_body", "f"},
    .files = (const char *[]){"k.c"},
    .scopes = (struct debug_scope[]){{0, DEBUG_NONE, DEBUG_NONE}, {1, DEBUG_NONE, DEBUG_NONE}},
    .lines = (struct debug_line[]){{0, 1, .text = "f();"},
                                   {0, 2, .text = "=*p;\033[2J and a comment that is long enough"},
                                   {0, 3, .text = "}"}},
    .rows = rows,
    .function_count = 2,
    .file_count = 1,
    .scope_count = 2,
    .line_count = 3,
    .row_count = 4};
static const struct kernel kernel = {
    .fragments = (struct fragment[]){{STAGE_BODY, .size = 8}, {STAGE_TEXT, .size = 8}},
    .fragment_count = 2};
static const struct unwinder unwinder = {
    .debug_info = &info, SET_UP, sizeof(code_offsets) / 4, code_offsets, .body_end = 8};
static const struct data_map map = {{(struct data_range[]){{"small", SMALL, 100, false},
                                                           {"Large", LARGE, 64 * KiB, false},
                                                           {"[heap]", HEAP, 64 * GiB, true}},
                                     3},
                                    {(struct data_range[]){{"table", LARGE + 64, 8, false},
                                                           {"twin", LARGE + 72, 8, false},
                                                           {"twin", LARGE + 80, 8, false}},
                                     3}};
static struct histogram histogram;

static int set_up(void **)
{
    for (uint32_t i = 0; i < 8; i++) {
        code_offsets[BODY - SET_UP + i] = 1 + i;
        code_offsets[FUNCTION - SET_UP + i] = 9 + i;
    }
    arena_free(&arena);
    histogram_init(&histogram, &arena, &kernel, &info);
    text_truncate(&out, 0);
    return 0;
}

FIXTURES(.set_up = set_up)

static void open_record(size_t sample_count)
{
    text_printf(&out,
                "{\"type\":\"profile\",\"kernel\":\"k\",\"event\":\"e\",\"period\":9,"
                "\"source\":\"emulated\",\"method\":\"M\",\"samples\":%zu",
                sample_count);
}

/* Closes the record in `out`, and returns it in `format`. A table must fit a terminal. */
static const char *print_record(enum format format)
{
    struct printer printer = {.format = format};
    struct text text = {};
    print_line(&printer, arena_printf(&arena, "%s}", out.data), &text, &(struct error){});
    printer_flush(&printer, &text);
    const char *copy = arena_copy(&arena, text.data, text.length);
    text_free(&text);
    for (const char *line = copy; format == FORMAT_TABLE && *line; line = strchr(line, '\n') + 1)
        assert_true(strcspn(line, "\n") < TABLE_WIDTH && line[strcspn(line, "\n\033")] == '\n');
    return copy;
}

TEST(test_count_table_matches_array_until_full)
{
    uint64_t seed = 1, expected[150] = {};
    struct count_table table;
    count_table_init(&table, &arena, 100);
    for (int i = 0; i < 5000; i++) {
        uint64_t index = random_next(&seed) % ARRAY_SIZE(expected);
        struct count_row *row = count_table_find_row(&table, index << 32);
        assert_true(row || (table.row_count == 100 && !expected[index]));
        if (row)
            row->count = ++expected[index];
    }
    count_table_sort(&table);
    assert_true(table.is_truncated && table.row_count == 100);
    for (size_t i = 0; i < table.row_count; i++) {
        assert_int_equal(table.rows[i].count, expected[table.rows[i].key >> 32]);
        assert_true(i == 0 || table.rows[i].count <= table.rows[i - 1].count);
    }
}

TEST(test_data_map_finds_addresses_and_names)
{
    struct error error;
    const struct data_range *regions = map.regions.items;
    assert_null(data_ranges_find_address(&map.regions, SMALL - 1));
    assert_ptr_equal(data_ranges_find_address(&map.regions, SMALL + 99), &regions[0]);
    assert_null(data_ranges_find_address(&map.regions, SMALL + 100));
    assert_ptr_equal(data_map_find_name(&map, "large", &error), &regions[1]);
    assert_ptr_equal(data_map_find_name(&map, "HEAP", &error), &regions[2]);
    assert_ptr_equal(data_map_find_name(&map, "table", &error), map.symbols.items);
    assert_null(data_map_find_name(&map, "twin", &error));
    assert_mentions(error.message, "2 symbols");
    assert_null(data_map_find_name(&map, "hea", &error));
    assert_mentions(error.message, "'hea'; its regions are [heap], Large, small");
    assert_null(data_map_find_name(&map, "", &error));
}

TEST(test_debug_info_keeps_data_symbols)
{
    struct debug_info written = info, parsed;
    written.symbols = (struct debug_symbol[]){{"a", 3, 8, 16}, {"b", DEBUG_NONE, 1 << 29, 1}};
    for (written.symbol_count = 0; written.symbol_count <= 2; written.symbol_count += 2) {
        text_truncate(&out, 0);
        debug_info_write(&written, &out);
        assert_true(debug_info_parse(&arena, out.data, &parsed));
        assert_int_equal(parsed.symbol_count, written.symbol_count);
    }
    assert_string_equal(parsed.symbols[1].name, "b");
    assert_true(parsed.symbols[1].fragment == DEBUG_NONE && parsed.symbols[1].offset == 1 << 29);
    assert_true(parsed.symbols[0].fragment == 3 && parsed.symbols[0].size == 16);
}

TEST(test_unwind_precise_stack_takes_callers_only_from_same_function)
{
    struct call_stack stack;
    struct interrupted_frame frame = {.pc = FUNCTION + 4, .lr = BODY + 4};
    assert_true(unwind_precise_stack(&unwinder, &frame, FUNCTION, &stack));
    assert_true(stack.is_complete && stack.depth == 2 && stack.code_offset == 8);
    frame.pc = BODY + 4;
    assert_true(unwind_precise_stack(&unwinder, &frame, FUNCTION, &stack));
    assert_true(!stack.is_complete && stack.depth == 1 && stack.functions[0] == 1);
    frame.pc = AFTER_BODY;
    assert_true(unwind_precise_stack(&unwinder, &frame, BODY + 4, &stack) && stack.is_complete);
    assert_false(unwind_precise_stack(&unwinder, &frame, AFTER_BODY, &stack));
}

/* Writes the record of 700 L1 hits, 200 L2 hits and 100 DRAM accesses, in three regions. */
static void write_loads(const struct data_range *range)
{
    struct load_profile loads;
    struct call_stack stack = {.code_offset = 8, .row = &rows[2]};
    size_t count = 0;
    load_profile_init(&loads, &arena, &map, range, 1000);
    for (uint64_t i = 0; i < 1000; i++) {
        struct load_sample load = {LARGE + 64, DATA_L1, 5, false};
        if (i % 10 >= 7)
            load = (struct load_sample){HEAP + i / 10 * 1024, DATA_L2, 15, false};
        if (i % 10 == 9)
            load = (struct load_sample){SMALL, DATA_DRAM, 135, true};
        count += load_profile_add_sample(&loads, &load, &stack);
    }
    open_record(count);
    load_profile_write(&loads, &histogram, &(struct precise_method){}, &out);
}

TEST(test_load_profile_splits_loads_and_latency)
{
    write_loads(nullptr);
    assert_mentions(out.data, "\"size\":131072,\"map_step\":4096,\"map\":[8,8,");
    assert_mentions(out.data, "\"cache_line_count\":102");
    const char *table = print_record(FORMAT_TABLE);
    assert_mentions(table,
                    "  (70.0)  2.9    (17.5)  2.6     (5.0) L1            ##################\n");
    assert_mentions(table, "  (10.0)  2.0    (67.5)  4.6   (135.0) small\n");
    assert_mentions(table, "   (0.0)  0.4  64..127\n  (10.0)  2.0  128..255      ###\n");
    assert_mentions(table, "128K  |#########################       |\n");
    assert_mentions(table, "(5.0) Large + 0x40  table\n");
    assert_mentions(table, "(135.0) small - 0x20\n");
    const char *csv = print_record(FORMAT_CSV);
    assert_mentions(csv, ",buffer,small,0x10020,100,,,,,,100,10.00,2.02,67.50,4.61,135.00,100\n");
    assert_mentions(csv, ",latency,4..7,,,,,,,,700,70.00,2.91,,,,\n");
}

TEST(test_load_profile_limits_tables_to_range)
{
    write_loads(&map.regions.items[2]);
    const char *table = print_record(FORMAT_TABLE);
    assert_mentions(table, "  (20.0)  2.6  [heap]: 200 of 1000 sampled loads\n");
    assert_mentions(table, " (100.0)  1.9   (100.0)  1.9    (15.0) L2  ");
    assert_null(strstr(table, "DRAM"));
    set_up(nullptr);
    write_loads(&map.symbols.items[1]);
    assert_mentions(print_record(FORMAT_TABLE), "   (0.0)  0.4  twin: 0 of 1000 sampled loads\n");
}

/* Newest first: a call from the body that has returned, and before it one from the set-up. */
static const struct precise_sample branch_stack = {.branch_count = 6,
                                                   .branches = {{HANDLER, HANDLER + 8, true},
                                                                {AFTER_BODY + 4, SET_UP, false},
                                                                {FUNCTION + 4, AFTER_BODY, true},
                                                                {BODY + 4, FUNCTION, false},
                                                                {FUNCTION + 4, SET_UP + 4, true},
                                                                {SET_UP, FUNCTION, false}}};

TEST(test_branch_profile_attributes_fused_pair_to_its_jump)
{
    const struct precise_sample fused = {.branch_count = 1, .branches = {{FUNCTION, BODY, true}}};
    struct branch_profile branches;
    const char *text = rows[2].text;
    rows[2].text = "cmp eax, ebx";
    branch_profile_init(&branches, &arena, &unwinder, false);
    branch_profile_add_sample(&branches, &fused, true);
    branch_profile_write(&branches, &histogram, &out);
    rows[2].text = text;
    assert_mentions(out.data, "\"line\":3");
    assert_null(strstr(out.data, "cmp eax"));
}

TEST(test_branch_profile_excludes_set_up_and_harness)
{
    struct branch_profile branches;
    branch_profile_init(&branches, &arena, &unwinder, false);
    for (int i = 0; i < 100; i++)
        assert_true(branch_profile_add_sample(&branches, &branch_stack, i % 2));
    assert_false(branch_profile_add_sample(&branches, &(struct precise_sample){}, true));
    open_record(100);
    branch_profile_write(&branches, &histogram, &out);
    assert_mentions(out.data, "{\"samples\":100,\"taken\":200,\"mispredicted\":100,");
    const char *table = print_record(FORMAT_TABLE);
    assert_mentions(table, "  (50.0)  9.6   (100.0)  3.7  k.c:3 ");
    assert_mentions(table,
                    "miss %    +-   rate %    +-  line\n (100.0)  3.7   (100.0)  3.7  k.c:3 ");
    assert_mentions(print_record(FORMAT_CSV),
                    ",branch,bc_body,k.c,1,4,call f,f,2,0,100,100,50.00,9.62,0,0.00,3.70\n");
}

TEST(test_branch_profile_stops_at_pause_marker)
{
    struct branch_profile branches;
    struct precise_sample sample = {.branch_count = 3,
                                    .branches = {{BODY + 4, FUNCTION, false},
                                                 {AFTER_BODY + 4, BODY + 4, false},
                                                 {BODY, FUNCTION, false}}};
    branch_profile_init(&branches, &arena, &unwinder, true);
    assert_false(branch_profile_add_sample(&branches, &sample, false));
    assert_true(branch_profile_add_sample(&branches, &sample, true));
    assert_int_equal(branches.total.count, 1);
}
