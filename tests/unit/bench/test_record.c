/* The record view: its type, its iterator and its field editor. */
#include "bench/record/record.h"
#include "tests/unit/support/unit.h"

/* Appends a result with the JSON `members` to `out`. Apostrophes stand for quotation marks. */
static void add_result(struct text *out, const char *members)
{
    size_t start = record_open(out, "result");
    for (; *members; members++)
        text_append(out, *members == '\'' ? "\"" : members, 1);
    record_close(out, start);
}

TEST(test_record_each_visits_each_line_with_its_type)
{
    static const enum record_type expected[] = {RECORD_MACHINE, RECORD_OTHER, RECORD_OTHER,
                                                RECORD_OTHER, RECORD_TALLY};
    size_t count = 0;
    RECORD_EACH (record, "{\"type\":\"machine\"}\n{\"type\":\"results\"}\n\n{\"type\":\"end\n"
                         "{\"type\":\"tally\"}") {
        assert_int_equal(record.type, expected[count++]);
        assert_ptr_equal(record_get_json(&record), record_get_json(&record));
    }
    assert_int_equal(count, ARRAY_SIZE(expected));
}

TEST(test_record_set_field_edits_only_the_top_level)
{
    static const char *const cases[][2] = {
        {"", ",'index':42"},
        {",'index':7", ",'index':42"},
        {",'index':[1,{'a':2}],'b':3", ",'index':42,'b':3"},
        {",'params':{'n':1,'index':7},'index':7", ",'params':{'n':1,'index':7},'index':42"},
        {",'a':'\\'}],\\'index\\':\\\\','index':7", ",'a':'\\'}],\\'index\\':\\\\','index':42"},
        {",'indexes':7", ",'indexes':7,'index':42"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct text original = {}, expected = {}, actual = {};
        add_result(&original, cases[i][0]);
        add_result(&expected, cases[i][1]);
        RECORD_EACH (record, original.data) {
            assert_non_null(record_get_json(&record));
            record_set_integer(&record, "index", 42);
            assert_int_equal(json_get_integer(record_get_json(&record), "index"), 42);
            record_append(&record, &actual);
        }
        assert_string_equal(actual.data, expected.data);
        text_free(&original);
        text_free(&expected);
        text_free(&actual);
    }
}
