/* The verdict of `selftest`, from records. */
#include "bench/engine/selftest.h"
#include "bench/views/views.h"
#include "tests/unit/support/unit.h"

#define MACHINE "{'type':'machine','planned':1,'state':{}}\n"
#define DIAGNOSTICS(checks, pmu)                                                                   \
    "{'type':'diagnostics','counter_checks':[" checks "],'pmu':{" pmu "}}\n"
#define GOOD_CHECK "{'counter':'counter 0'}"
#define BAD_CHECK "{'counter':'counter 0','failure':'dead'}"
#define RESULT(status, verdict)                                                                    \
    "{'type':'result','kernel':'selftest/x','status':'" status "','message':'why',"                \
    "'counts':{'cycles':{'expect':{'verdict':'" verdict "'}}}}\n"

/* `records` has ' for each ". */
static void assert_verdict(const char *records, bool expected_ok, const char *expected_table)
{
    struct text lines = {}, record = {}, shown = {};
    for (; *records; records++)
        text_append(&lines, *records == '\'' ? "\"" : records, 1);
    struct selftest selftest = {.is_active = true};
    RECORD_EACH (line, lines.data)
        selftest_add_record(&selftest, &line);
    selftest_write_record(&selftest, &record);
    selftest_free(&selftest);

    struct arena arena = {};
    const struct json *parsed = json_parse(&arena, record.data, record.length - 1);
    assert_int_equal(verdict_read(parsed) == VERDICT_FAIL, !expected_ok);
    table_add_selftest(&(struct table){}, parsed, &shown);
    assert_string_equal(shown.data + 1, expected_table);
    arena_free(&arena);
    text_free(&lines);
    text_free(&record);
    text_free(&shown);
}

TEST(test_selftest_passes_if_all_checks_pass)
{
    assert_verdict(MACHINE DIAGNOSTICS(BAD_CHECK "," GOOD_CHECK, "") RESULT("ok", "pass"), true,
                   "selftest: pass (2 of 2 checks passed)\n");
    assert_verdict(
        MACHINE DIAGNOSTICS(GOOD_CHECK, "'unused':[{'counter':'counter 1','reason':'busy'}]")
            RESULT("ok", "pass"),
        true,
        "warning: cpu 0, counter 1 is not used: busy\n"
        "selftest: pass (2 of 2 checks passed)\n");
}

TEST(test_selftest_fails_on_bad_counter_or_failed_result)
{
    assert_verdict(MACHINE DIAGNOSTICS(BAD_CHECK "," BAD_CHECK,
                                       "'unused':[{'counter':'counter 0','reason':'dead'}]")
                       RESULT("ok", "pass"),
                   false,
                   "failed: cpu 0, counter 0: dead\nselftest: fail (1 of 2 checks passed)\n");
    assert_verdict(
        MACHINE RESULT("error", "fail"), false,
        "failed: cpu 0, selftest/x: error: why\nselftest: fail (0 of 1 checks passed)\n");
}

TEST(test_selftest_is_inconclusive_if_check_is_skipped)
{
    assert_verdict(MACHINE RESULT("noisy", "noisy"), true,
                   "unchecked: selftest/x: cycles is too noisy to check\n"
                   "selftest: inconclusive (0 of 1 checks passed)\n");
    assert_verdict(MACHINE RESULT("ok", "not counted"), true,
                   "unchecked: cycles could not be counted\n"
                   "selftest: inconclusive (0 of 1 checks passed)\n");
    assert_verdict(
        MACHINE DIAGNOSTICS("", "'absence':'hidden'") RESULT("ok", "pass"), true,
        "unchecked: no counters: hidden\nselftest: inconclusive (1 of 1 checks passed)\n");
    assert_verdict(MACHINE DIAGNOSTICS(GOOD_CHECK, ""), true,
                   "unchecked: this verdict covers only 0 of the 1 results\n"
                   "selftest: inconclusive (1 of 1 checks passed)\n");
}
