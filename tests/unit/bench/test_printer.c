#include "bench/record/record.h"
#include "lib/unicode.h"
#include "tests/unit/support/record_printer.h"
#include "tests/unit/support/unit.h"

static struct text out;

/* Prints one result. Apostrophes in `members` stand for quotation marks. */
static const char *print_result(enum format format, const char *members)
{
    struct text record = {};
    record_open(&record, "result");
    text_printf(&record, ",%s", members);
    for (char *mark; (mark = strchr(record.data, '\''));)
        *mark = '"';
    record_close(&record, 0);
    assert_true(record_is_intact(record.data, record.length - 1));

    struct printer printer = {.format = format};
    struct error error;
    text_truncate(&out, 0);
    assert_true(print_line(&printer, record.data, &out, &error));
    printer_flush(&printer, &out);
    text_free(&record);
    return out.data;
}

#define RESULT "'kernel':'k','status':'ok','passes':1,"

TEST(test_table_marks_estimated_and_noisy_values_and_omits_empty_columns)
{
    print_result(FORMAT_TABLE,
                 RESULT "'counts':{'cycles':{'value':3,'source':'estimate'},"
                        "'a':{'value':2,'source':'pmu'},'b':{'reason':'no such luck'},"
                        "'c':{'value':4,'source':'pmu','noisy':true}}");
    assert_mentions(out.data, " ~3.00       2.00       4.00?\n");
    assert_mentions(out.data, " cycles          a          c\n");
    assert_mentions(out.data, "- b: no such luck\n");
    assert_mentions(out.data, "~ is an estimate");
}

TEST(test_table_shows_an_uncertainty_only_where_it_is_large)
{
    print_result(FORMAT_TABLE,
                 RESULT "'counts':{'cycles':{'value':300,'uncertainty':9,'source':'pmu'},"
                        "'rare':{'value':5,'uncertainty':2,'source':'pmu'},"
                        "'common':{'value':100,'uncertainty':2,'source':'pmu'}}");
    assert_mentions(out.data, "uncertainty: 9.00 cycles either way\n");
    assert_mentions(out.data, "uncertainty: 2.00 rare either way\n");
    assert_null(strstr(out.data, "common either way"));
}

TEST(test_table_marks_emulated_values_except_instructions)
{
    print_result(FORMAT_TABLE, RESULT "'counts':{'cycles':{'value':6,'source':'emulated'},"
                                      "'instructions':{'value':2,'source':'emulated'}}");
    assert_mentions(out.data, " (6.00)         2.00\n");
    assert_mentions(out.data, "comes from the emulator");
}

TEST(test_csv_escapes_text_and_leaves_missing_values_empty)
{
    print_result(FORMAT_CSV,
                 "'kernel':'=x, \\'y\\'\\u001b','status':'ok','passes':1,'params':{'n':4},"
                 "'counts':{'a':{'value':-1.5,'min':-2,'max':0,'source':'pmu'},"
                 "'b':{'reason':'none'}}");
    assert_mentions(
        out.data,
        "\n0,,0,\"'=x, \"\"y\"\"\\x1b\",n=4,ok,a,-1.5,-2.0,0.0,,,,pmu,no,,,,,,,,,,,,,,,,,4\n");
    assert_mentions(out.data, ",ok,b,,,,,,,,no,none,,,,,,,,,,,,,,,,4\n");
}

static void add_random_name(struct text *members, uint64_t *seed)
{
    static const char *const parts[] = {"x", "word ", "\\u001b", "\\u4e2d", "\\n", "LONG_NAME."};
    for (uint64_t n = 1 + random_next(seed) % (random_next(seed) % 2 ? 3 : 60); n > 0; n--)
        text_add(members, parts[random_next(seed) % ARRAY_SIZE(parts)]);
}

TEST(test_table_random_result_is_printable_and_fits_width)
{
    uint64_t seed = 9;
    for (int i = 0; i < 500; i++) {
        struct text members = {};
        text_add(&members, "'status':'noisy','passes':1,'emulated':true,'kernel':'");
        add_random_name(&members, &seed);
        text_add(&members, "','message':'");
        add_random_name(&members, &seed);
        text_add(&members, "','counts':{'cycles':{'reason':'r'}");
        for (uint64_t n = random_next(&seed) % 6; n > 0; n--) {
            text_add(&members, ",'");
            add_random_name(&members, &seed);
            text_printf(&members, "':{'value':-%lu,'source':'estimate','noisy':true}",
                        random_next(&seed) >> (16 + random_next(&seed) % 48));
        }
        text_add(&members, "}");
        print_result(FORMAT_TABLE, members.data);
        assert_null(strchr(out.data, '\033'));
        for (char *rest = out.data; rest;)
            assert_in_range(utf8_columns(strsep(&rest, "\n")), 0, TABLE_WIDTH - 1);
        text_free(&members);
    }
}

TEST(test_record_is_intact_detects_any_changed_byte)
{
    struct text record = {};
    record_close(&record, record_open(&record, "end"));
    for (size_t i = 0; i < record.length - 1; i++) {
        record.data[i] ^= 1;
        assert_false(record_is_intact(record.data, record.length - 1));
        record.data[i] ^= 1;
        assert_false(record_is_intact(record.data, i));
    }
    text_free(&record);
}

TEST(test_printer_rejects_later_format)
{
    static const char line[] = "{\"type\":\"machine\",\"format\":2}";
    struct printer printer = {.format = FORMAT_TABLE};
    struct error error;
    assert_false(print_line(&printer, line, &out, &error));
    assert_mentions(error.message, "format 2");
}
