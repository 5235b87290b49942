/* The table of a whole run: its header, the rows of sweeps, its notes and the chart of ratios. */
#include "bench/metrics/shares.h"
#include "bench/report/printer.h"
#include "lib/unicode.h"
#include "tests/unit/support/unit.h"

#define NO_PMU "no PMU in this guest"
#define MACHINE(target)                                                                            \
    "'version':'1','target':'" target "','cpu':{'brand':'Toy','hypervisor':'none'},"               \
    "'pmu':{'absence':'" NO_PMU "'},'state':{'turbo':'on','prefetchers':'off'}"
#define OK "'status':'ok','passes':1,"

static struct printer printer;
static struct text out;

/* Prints a record of `type`. Apostrophes in its formatted members stand for quotation marks. */
static PRINTF(2) void add_record(const char *type, const char *format, ...)
{
    char members[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(members, sizeof(members), format, arguments);
    va_end(arguments);
    for (char *mark; (mark = strchr(members, '\''));)
        *mark = '"';
    struct text line = {};
    record_open(&line, type);
    text_printf(&line, ",%s", members);
    record_close(&line, 0);
    RECORD_EACH (record, line.data) {
        shares_enforce_range(&record);
        assert_true(printer_add_record(&printer, &record, &out, &(struct error){}));
    }
    text_free(&line);
}

static const char *finish_table(void)
{
    static char shown[1 << 16];
    printer_flush(&printer, &out);
    snprintf(shown, sizeof(shown), "%s", text_string(&out));
    text_free(&out);
    printer = (struct printer){};
    return shown;
}

static size_t count_mentions(const char *text, const char *substring)
{
    size_t count = 0;
    for (; (text = strstr(text, substring)); text++)
        count++;
    return count;
}

static void add_estimated_result(int size, const char *message)
{
    add_record("result",
               "'kernel':'k','params':{'size':%d,'width':8},'status':'%s','message':'%s',"
               "'passes':1,'counts':{'cycles':{'value':%d,'uncertainty':1,'source':'estimate',"
               "'noisy':%s},'instructions':{'reason':'" NO_PMU "'}}",
               size, *message ? "noisy" : "ok", message, 100 * size, *message ? "true" : "false");
}

TEST(test_table_of_one_host_result_is_brief)
{
    add_record("machine", MACHINE("host"));
    add_estimated_result(1, "");
    assert_string_equal(finish_table(), "barecount 1 on host\n"
                                        "CPU     Toy\n"
                                        "State   prefetchers off\n\n"
                                        "kernel                            cycles\n"
                                        "k size=1 width=8                 ~100.00\n\n"
                                        "~ is an estimate from the clock, not a count\n"
                                        "- instructions: " NO_PMU "\n");
}

TEST(test_table_has_full_header_for_image_or_if_verbose)
{
    for (int is_verbose = 0; is_verbose < 2; is_verbose++) {
        printer.table.is_verbose = is_verbose;
        add_record("machine", "%s", is_verbose ? MACHINE("host") : MACHINE("uefi"));
        add_estimated_result(1, "");
        add_estimated_result(2, "");
        const char *shown = finish_table();
        assert_mentions(shown, "State   turbo on, prefetchers off\n");
        assert_int_equal(count_mentions(shown, NO_PMU), 1);
        assert_int_equal(count_mentions(shown, "k size=2 width=8"), is_verbose);
    }
}

TEST(test_sweep_has_one_row_for_each_value_and_each_cause_once)
{
    add_estimated_result(1, "3 of 9 samples were disturbed");
    add_estimated_result(2, "");
    assert_mentions(out.data, "200.00");
    add_estimated_result(3, "r01 drifts from 1.00 to 2.00");
    add_estimated_result(4, "12 of 90 samples were disturbed");
    assert_string_equal(
        finish_table(),
        "\nk width=8\n"
        "  size     cycles     +-\n"
        "     1    ~100.00?  1.0%? [1]\n"
        "     2    ~200.00   0.5%\n"
        "     3    ~300.00?  0.3%? [2]\n"
        "     4    ~400.00?  0.2%? [1]\n\n"
        "[1] noisy: 3 of 9 samples were disturbed (numbers from the first such row)\n"
        "[2] noisy: r01 drifts from 1.00 to 2.00\n"
        "~ is an estimate from the clock, not a count\n"
        "- instructions: " NO_PMU "\n");
}

TEST(test_sweep_keeps_failures_details_and_order)
{
    add_record("result", "'kernel':'first','params':{'n':1}," OK "'counts':{'a':{'value':1}}");
    for (int n = 1; n <= 2; n++)
        add_record("result",
                   "'kernel':'k','params':{'n':%d}," OK "'setup':'renewed',"
                   "'counts':{'a':{'value':7}},'outputs':{'sum':{'value':%d,'unit':'B'}}",
                   n, n);
    add_record("result", "'kernel':'k','params':{'n':3},'status':'fault','message':'ud2'");
    add_record("result", "'kernel':'k','params':{'n':4},'status':'skipped','message':'too big'");
    add_record("result", "'kernel':'last','params':{'n':1}," OK "'counts':{'a':{'value':2}}");
    const char *shown = finish_table();
    assert_mentions(shown, "first n=1                           1.00\n\nk\n"
                           "     n          a     sum, B\n"
                           "     1       7.00       1.00 [1]\n"
                           "     2       7.00       2.00 [1]\n"
                           "     3          -          -\n"
                           "  fault: ud2\n"
                           "     4          -          - [2]\n\nkernel ");
    assert_mentions(shown, "last n=1                            2.00\n\n"
                           "[1] the body uses up its set-up: renewed for each execution\n"
                           "[2] skipped: too big\n");
}

TEST(test_sweep_gives_advice_without_verdict_once)
{
    for (int size = 1; size <= 3; size++) {
        add_estimated_result(size, "");
        add_record("advice", "'reason':'ipc: " NO_PMU "','try':['another machine']");
    }
    const char *shown = finish_table();
    assert_mentions(shown, "0.3%\n\n~ is an estimate");
    assert_int_equal(count_mentions(shown, "no verdict: ipc has no value\ntry: another"), 1);
    assert_int_equal(count_mentions(shown, NO_PMU), 1);
}

TEST(test_sweep_random_results_show_every_value_and_fit_width)
{
    uint64_t seed = 5;
    for (int round = 0; round < 100; round++) {
        uint64_t event_count = 1 + random_next(&seed) % 12, name_length = random_next(&seed) % 30;
        for (uint64_t row = 0; row < 4; row++) {
            struct text counts = {};
            for (uint64_t event = 0; event < event_count; event++)
                text_printf(&counts, "%s'e\\u001b%0*lu':{'value':%lu}", event ? "," : "",
                            (int)name_length, event, 1000 + 100 * row + event);
            add_record("result", "'kernel':'k','params':{'a':%lu,'b':'w%lu'}," OK "'counts':{%s}",
                       random_next(&seed) % 3, random_next(&seed) % 2, counts.data);
            text_free(&counts);
        }
        char *shown = (char *)finish_table(), value[32];
        for (uint64_t i = 0; i < 4 * event_count; i++) {
            snprintf(value, sizeof(value), " %lu.00", 1000 + 100 * (i % 4) + i / 4);
            assert_int_equal(count_mentions(shown, value), 1);
        }
        assert_null(strchr(shown, '\033'));
        while (shown)
            assert_in_range(utf8_columns(strsep(&shown, "\n")), 0, TABLE_WIDTH - 1);
    }
}

TEST(test_ratios_chart_shows_whether_interval_includes_baseline)
{
    static const char *const builds[][2] = {
        {"old", "null"},
        {"same", "{'event':'cycles','value':1.02,'uncertainty':0.04}"},
        {"slow", "{'event':'cycles','value':1.2,'uncertainty':0.03}"},
        {"fast", "{'event':'cycles','value':0.8,'uncertainty':0.03,'noisy':true}"}};
    for (size_t i = 0; i < ARRAY_SIZE(builds); i++)
        add_record("result",
                   "'kernel':'k','variant':'%s','first_variant':'old'," OK
                   "'counts':{'cycles':{'value':1}},'ratio':%s",
                   builds[i][0], builds[i][1]);
    assert_mentions(
        finish_table(),
        "  same                                             ----*----\n"
        "  slow                                               |                ---*---\n"
        "  fast                        ---?---                |\n"
        "                              +----------------------|----------------------+\n"
        "                              0.770                  1                  1.230\n");
}

TEST(test_shares_enforce_range_clamps_or_removes_only_shares)
{
    printer.format = FORMAT_JSON;
    add_record("result", "'metrics':{'a':{'value':103,'unit':'%%','topdown':1,'flag':'x'},"
                         "'b':{'value':-6,'unit':'%%','topdown':2,'parent':'a'},"
                         "'c':{'value':20,'unit':'%%','topdown':3,'parent':'b'},"
                         "'d':{'value':20,'unit':'%%','topdown':2,'parent':'a'},"
                         "'halted':{'value':300,'unit':'%%','measurement':'idle'},"
                         "'overhead':{'value':300,'unit':'%%','measurement':'mine'}}");
    const char *shown = finish_table();
    assert_mentions(shown, "\"a\":{\"computed\":103.0,\"value\":100.0,\"uncertainty\":3.0,");
    assert_mentions(shown, "\"b\":{\"computed\":-6.0,\"reason\":");
    assert_mentions(shown, "\"c\":{\"computed\":20.0,\"reason\":");
    assert_mentions(shown, "\"d\":{\"value\":20.0,");
    assert_mentions(shown, "\"halted\":{\"computed\":300.0,\"reason\":");
    assert_mentions(shown, "\"overhead\":{\"value\":300.0,");
    assert_null(strstr(shown, "flag"));
}
