/* The table, CSV and folded-stack views of profile and trace records. */
#include "bench/views/views.h"
#include "lib/unicode.h"
#include "tests/unit/support/record_printer.h"
#include "tests/unit/support/unit.h"

#define LONG                                                                                       \
    "a;b\\u001b[2J\\n\\u4e2d\\u4e2d_very_long_name_of_a_function_that_goes_on_and_on_and_on_and_"  \
    "on"

static const char profile[] =
    "{\"type\":\"profile\",\"kernel\":\"=" LONG "\",\"params\":{\"n\":2048},\"event\":\"time\","
    "\"unit\":\"ns\",\"period\":100,\"samples\":1000,\"source\":\"estimate\",\"note\":\"Late.\","
    "\"functions\":[{\"name\":\"" LONG "\",\"samples\":700,\"total\":700},"
    "{\"name\":\"g\",\"samples\":300,\"total\":1000}],"
    "\"lines\":[{\"file\":\"" LONG "\",\"line\":3,\"text\":\"" LONG "\",\"samples\":1000}],"
    "\"instructions\":[{\"offset\":16,\"text\":\"" LONG "\",\"function\":\"" LONG
    "\",\"samples\":9}],"
    "\"stacks\":[{\"frames\":[\"g\",\"" LONG
    "\"],\"samples\":700},{\"frames\":[\"g\"],\"samples\":300}]}";

static const char trace[] =
    "{\"type\":\"trace\",\"kernel\":\"k\",\"axis\":\"ns\",\"source\":\"pmu\","
    "\"at\":[0,1000,2000,3000,4000],\"counts\":{\"misses\":[0,0,80,120,121],\"none\":[0,0,0,0,0]},"
    "\"left_out\":{\"aperf\":\"why\"}}";

static struct text out;

static const char *print_record(enum format format, const char *record)
{
    struct printer printer = {.format = format};
    struct error error;
    text_truncate(&out, 0);
    print_line(&printer, record, &out, &error);
    printer_flush(&printer, &out);
    return text_string(&out);
}

static void assert_fits_a_terminal(const char *text)
{
    assert_null(strchr(text, '\033'));
    for (size_t columns = 0; *text;) {
        uint32_t code = utf8_next(&text);
        columns = code == '\n' ? 0 : columns + unicode_columns(code);
        assert_true(columns < TABLE_WIDTH);
    }
}

TEST(test_profile_views_mark_estimates_and_escape_names)
{
    const char *table = print_record(FORMAT_TABLE, profile);
    assert_fits_a_terminal(table);
    assert_mentions(table, "  ~30.0   2.9   ~100.0  g\n");
    assert_mentions(table, "100 ns on the clock");
    assert_mentions(table, "\nLate.\n");
    assert_mentions(print_record(FORMAT_CSV, profile),
                    ",time,100,estimate,no,function,g,,,,,300,30.00,2.91,2048\n");
    assert_mentions(text_string(&out), ",\"'=a;b");

    size_t lines = 0, separators = 0;
    for (const char *at = print_record(FORMAT_FOLDED, profile); *at; at++) {
        lines += *at == '\n';
        separators += *at == ';';
    }
    assert_int_equal(lines, 2);
    assert_int_equal(separators, 3);
    assert_mentions(text_string(&out), " n=2K [time];g 300\n");
}

TEST(test_trace_views_show_rates)
{
    assert_mentions(print_record(FORMAT_TABLE, trace), "misses: 121 in all\n"
                                                       "       80.00  | #\n"
                                                       "      per us  | #\n"
                                                       "              | ##\n"
                                                       "           0  | ##.\n"
                                                       "none: 0 in all\n");
    assert_mentions(text_string(&out), "leaves out aperf: why");
    assert_mentions(print_record(FORMAT_CSV, trace), ",pmu,no,misses,ns,3000.0,120.0,40.0\n");
}

TEST(test_views_accept_corrupted_records)
{
    static const enum format formats[] = {FORMAT_CSV, FORMAT_FOLDED, FORMAT_TABLE};
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        char record[sizeof(profile)];
        snprintf(record, sizeof(record), "%s", i % 2 ? profile : trace);
        for (int k = 0; k < 3; k++)
            record[random_next(&seed) % strlen(record)] = "09e-."[random_next(&seed) % 5];
        for (size_t f = 0; f < ARRAY_SIZE(formats); f++)
            assert_null(strchr(print_record(formats[f], record), '\033'));
    }
}

TEST(test_profile_get_margin_has_95_percent_coverage)
{
    enum { TRIALS = 1000, SAMPLES = 500 };
    static const double fractions[] = {0.002, 0.1, 0.5, 0.98};
    uint64_t seed = 2;
    for (size_t i = 0; i < ARRAY_SIZE(fractions); i++) {
        unsigned covered_count = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            double hits = 0;
            for (int k = 0; k < SAMPLES; k++)
                hits += (double)random_next(&seed) / 0x1p64 < fractions[i];
            covered_count += 100 * __builtin_fabs(hits / SAMPLES - fractions[i]) <=
                             profile_get_margin(hits, SAMPLES);
        }
        assert_true(covered_count >= TRIALS * 93 / 100);
    }
    assert_float_equal(profile_get_margin(5000, 10000), 0.98, 0.001);
}
