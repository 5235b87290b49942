#include "bench/render/plot.h"
#include "tests/unit/support/unit.h"

static struct plot plot;
static struct table table;
static struct text out;

/* Apostrophes stand for quotation marks. */
static PRINTF(1) void add_record(const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    for (char *mark; (mark = strchr(line, '\''));)
        *mark = '"';
    struct arena arena = {};
    const struct json *record = json_parse(&arena, line, strlen(line));
    assert_non_null(record);
    if (json_get(record, "step"))
        plot_mark_step(&plot, record);
    else
        plot_add_result(&plot, &table, record, &out);
    arena_free(&arena);
}

static const char *flush_table(void)
{
    static char shown[8192];
    plot_flush(&plot, &table, &out);
    table_flush(&table, &out);
    snprintf(shown, sizeof(shown), "%s", text_string(&out));
    text_free(&out);
    return shown;
}

TEST(test_plot_shows_levels_steps_and_flags)
{
    for (long size = 4096; size <= 1 << 22; size *= 2)
        add_record("{'kernel':'k','params':{'size':%ld},'counts':{'cycles':{'value':%d,"
                   "'source':'estimate','noisy':%s}}}",
                   size, size <= 32768 ? 4 : 14, size == 1 << 21 ? "true" : "false");
    add_record("{'kernel':'k','params':{'size':1},'counts':{'cycles':{'reason':'fault'}}}");
    add_record("{'kernel':'k','name':'L1D size','param':'size','step':49152}");
    add_record("{'kernel':'other','name':'not ours','param':'size','step':8192}");
    const char *shown = flush_table();
    assert_mentions(
        shown, "k: cycles against size\n"
               "      ~14.00  |                       : *      *     *     *     *      ?     *\n");
    assert_mentions(shown, "       ~4.00  |*     *      *     *   :\n");
    assert_mentions(shown, "\n               4K          16K       48K ");
    assert_mentions(shown, "  ? noisy  - 1 with no value  : L1D size at 48K\n");
    assert_mentions(shown, "~ is an estimate");
}

static const char *plot_curves(int values, int curves)
{
    for (int n = 0; n < values * curves; n++)
        add_record(
            "{'kernel':'k','emulated':true,'work_unit':'byte','params':{'a':%d,'b':7,'n':%d},"
            "'counts':{'cycles':{'value':9,'per_work':0.5}}}",
            n % curves, n / curves);
    return flush_table();
}

TEST(test_plot_limits_point_and_curve_counts)
{
    const char *shown = plot_curves(5, 2);
    assert_mentions(shown, "k: cycles per byte against n\n     (0.5000) |");
    assert_mentions(shown, "  * a=0  o a=1\n");
    assert_string_equal(plot_curves(4, 2), "");
    assert_mentions(plot_curves(9, PLOT_MAX_CURVES + 1), "against n (across) and a (down)\n");
}

static const char *plot_grid(int column_count, int row_count, int map_count)
{
    for (int i = 0; i < column_count * row_count * map_count; i++) {
        int x = i % column_count, y = i / column_count % row_count;
        bool is_outlier = x == 1 && y == 0;
        add_record("{'kernel':'k','params':{'m':%d,'y':%d,'x':%d},'counts':{'cycles':{%s}}}",
                   i / column_count / row_count, y, x,
                   x == 2 && y == 0 ? "'reason':'fault'"
                   : is_outlier     ? "'value':900,'noisy':true"
                   : x == y         ? "'value':15"
                                    : "'value':5");
    }
    return flush_table();
}

TEST(test_plot_heat_map_shows_every_point_and_ignores_outlier_in_scale)
{
    const char *shown = plot_grid(33, 8, 1);
    assert_mentions(shown, "k: cycles against x (across) and y (down)\n"
                           "            0 |@M ..............................\n"
                           "            1 |.@...............................\n");
    assert_mentions(shown, "            7 |.......@.........................\n"
                           "              ++-------+-------+-------+-------+\n"
                           "               0       8       16      24      32\n"
                           "               .  5.00\n"
                           "               @  15.00                      M  900.00?\n"
                           "  ? noisy  blank: 1 with no value\n");
}

TEST(test_plot_heat_map_merges_cells_and_limits_map_count)
{
    const char *shown = plot_grid(128, 7, 1);
    assert_mentions(shown, "            6 |...@....");
    assert_mentions(shown, "the highest of several values");
    assert_mentions(plot_grid(9, 8, 2), "\nk m=1: cycles against x (across) and y (down)\n");
    assert_string_equal(plot_grid(9, 8, PLOT_MAX_CURVES + 1), "");
}

TEST(test_plot_gives_each_word_a_curve)
{
    for (int i = 0; i < 10; i++)
        add_record("{'kernel':'k','params':{'op':'%s','n':%d},'counts':{'cycles':{'value':%d}}}",
                   i < 5 ? "sub" : "add", i % 5, i);
    assert_mentions(flush_table(), "  * op=sub  o op=add\n");
}

TEST(test_plot_random_sweep_is_ascii_and_fits_width)
{
    static const char *const numbers[] = {"0", "-3", "1e308", "-1e308", "1e-300", "0.004", "7e18"};
    uint64_t seed = 4;
    for (int round = 0; round < 300; round++) {
        uint64_t kinds = 1 + random_next(&seed) % ARRAY_SIZE(numbers);
        for (int i = 0; i < 12; i++)
            add_record("{'kernel':'k\\u001b','params':{'n':%ld},'counts':{'cycles':{'value':%s}}}",
                       (int64_t)random_next(&seed) >> round % 60,
                       numbers[random_next(&seed) % kinds]);
        add_record("{'kernel':'k\\u001b','name':'\\u001b','param':'n','step':%d}", round - 9);
        char *rest = (char *)flush_table();
        assert_mentions(rest, " against n\n");
        for (const char *at = rest; *at; at++)
            assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
        while (rest)
            assert_in_range(strlen(strsep(&rest, "\n")), 0, TABLE_WIDTH - 1);
    }
}
