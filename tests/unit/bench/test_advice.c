#include "bench/advisor/advice.h"
#include "tests/unit/support/unit.h"

static struct arena arena;

/*
 * Returns a result with metrics such as "cycles=3 halted%=50". ? marks noisy, and ^ top-down level
 * 1.
 */
static const char *make_result(const char *figures)
{
    struct text out = {};
    size_t start = record_open(&out, "result");
    text_add(&out, ",\"kernel\":\"k\",\"passes\":1,\"measurements\":[\"x\"],\"advise\":true");
    json_open(&out, "metrics");
    for (char *cursor = arena_printf(&arena, "%s", figures), *word;
         (word = strsep(&cursor, " "));) {
        const char *value = strchr(word, '=') + 1, *unit = strchr(word, '%') ? "%" : "";
        json_open(&out, arena_copy(&arena, word, strcspn(word, "%=")));
        json_put_real(&out, "value", strtod(value, nullptr));
        json_put_string(&out, "unit", unit);
        json_put_bool(&out, "noisy", strchr(value, '?'));
        json_put_integer(&out, "topdown", strchr(value, '^') != nullptr);
        json_close(&out);
    }
    json_close(&out);
    record_close(&out, start);
    const char *line = arena_copy(&arena, out.data, out.length - 1);
    text_free(&out);
    return line;
}

static const struct json *get_advice(const char *user_rules, const char *figures)
{
    static struct rules *builtin;
    struct error error;
    struct text out = {};
    builtin = builtin ? builtin : rules_create(&arena);
    struct rules *rules = user_rules ? rules_create(&arena) : builtin;
    if (user_rules && !rules_parse(rules, &arena, "mine", user_rules, &error))
        fail_msg("%s", error.message);
    const char *line = make_result(figures);
    advice_write(rules, &(struct advice_cache){}, json_parse(&arena, line, strlen(line)), &out);
    assert_true(record_is_intact(out.data, out.length - 1));
    const struct json *advice = json_parse(&arena, out.data, out.length);
    text_free(&out);
    return advice;
}

static const char *get_first_string(const struct json *advice, const char *list)
{
    return json_count(json_get(advice, list)) ? json_first(json_get(advice, list))->string : "";
}

#define BACK_END "frontend_bound%=2 bad_speculation%=1 backend_bound%=90 retiring%=7 "
#define ARM "cycles=100 instructions=3 stalled_frontend%=1 stalled_backend%=95 mispredicts=0 "

TEST(test_advice_write_verdict_is_limited_by_available_metrics)
{
    static const char *const cases[][2] = {
        {"cycles=3", ""},
        {"cycles=3 instructions=1 ipc=0.33 halted%=0", ""},
        {BACK_END "cycles=9", "bound by the back end"},
        {BACK_END "memory_bound%=80 core_bound%=10", "bound by memory"},
        {BACK_END "memory_bound%=10 core_bound%=80",
         "bound by execution: ports or a dependency chain"},
        {"frontend_bound%=2 bad_speculation%=-90 backend_bound%=181 retiring%=7", ""},
        {"frontend_bound%=2 bad_speculation%=-90^ backend_bound%=181^ retiring%=7 cycles=9 "
         "mispredicts=1 misses_in_flight=9",
         ""},
        {"frontend_bound%=10 bad_speculation%=1 backend_bound%=9 retiring%=80",
         "bound by the amount of work: the core hardly stalls"},
        {"frontend_bound%=14 bad_speculation%=14 backend_bound%=19 retiring%=53",
         "no single limit stands out"},
        {"frontend_bound%=5 bad_speculation%=70 backend_bound%=5 machine_clears%=69 "
         "branch_mispredicts%=1",
         "bound by speculation: machine clears"},
        /* A front end that is empty mostly after mispredictions, as on Zen. */
        {"frontend_bound%=50 bad_speculation%=30 backend_bound%=5 cycles=30 mispredicts=1",
         "bound by speculation: mispredicted branches"},
        {ARM "from_l2=0 from_l3=2 from_memory=0", "probably bound by memory latency: L3"},
        {ARM "from_l2=0 from_l3=0 from_memory=4", "probably bound by memory bandwidth"},
        {ARM "from_l2=0 from_l3=0 from_memory=0",
         "probably bound by execution: ports or a dependency chain"},
        {"cycles=300 ipc=0.003 from_l2=0 from_l3=0 from_memory=1 misses_in_flight=1",
         "probably bound by memory latency: DRAM"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct json *advice = get_advice(nullptr, cases[i][0]);
        assert_string_equal(json_get_string(advice, "verdict"), cases[i][1]);
        if (!*cases[i][1])
            assert_string_equal(get_first_string(advice, "run"), "overview");
    }
    assert_true(json_get_bool(get_advice(nullptr, "halted%=90?"), "noisy"));
}

#define ZEN BACK_END "memory_bound%=88 core_bound%=2 stalled_on_load%=95 from_l2=0 "
#define CORE BACK_END "memory_bound%=1 core_bound%=89 instructions=1 cycles=14 "
#define INTEL BACK_END "memory_bound%=88 core_bound%=2 l2_bound%=1 l3_bound%=1 dram_bound%=0 "

TEST(test_advice_write_classifies_edge_cases)
{
    static const char *const cases[][2] = {
        /* A server's memory and another die's cache, far slower than the typical figures. */
        {ZEN "cycles=650 instructions=1 from_l3=0 from_memory=1", "bound by memory latency: DRAM"},
        {ZEN "cycles=700 instructions=90 from_l3=0 from_memory=1 misses_in_flight=0.9",
         "bound by memory latency: DRAM"},
        {ZEN "cycles=300 instructions=1 from_l3=1 from_memory=0 misses_in_flight=1",
         "bound by memory latency: L3"},
        {ZEN "cycles=4 instructions=1 from_l3=0 from_memory=0 misses_in_flight=0",
         "bound by memory latency: L1"},
        /*
         * AMD's memory_bound ignores stores, and is a fraction of the stalls however rare those
         * are.
         */
        {CORE "uops=1 stalled_on_load%=0 stalled_on_stores%=90 misses_in_flight=12 from_l2=0 "
              "from_l3=0 from_memory=0.01",
         "bound by memory bandwidth: stores"},
        {BACK_END "memory_bound%=80 core_bound%=10 stalled_on_load%=0.4 cycles=1 uops=1",
         "bound by execution: ports or a dependency chain"},
        {INTEL "l1_bound%=80 cycles=40 dtlb_walks=1 misses_in_flight=0.3",
         "bound by memory latency: page walks"},
        {INTEL "l1_bound%=80 cycles=5 dtlb_walks=0 misses_in_flight=0",
         "bound by memory latency: L1"},
        {INTEL "l1_bound%=0 misses_in_flight=4", "probably bound by memory bandwidth"},
        /* Six accumulators where eight are needed. */
        {CORE "uops=21 busiest_port%=75", "bound by execution: ports or a dependency chain"},
        {CORE "uops=21 busiest_port%=99 divider%=30", "bound by execution ports"},
        {CORE "uops=1 busiest_port%=7 divider%=30",
         "bound by a dependency chain through the divider"},
        {CORE "uops=8 busiest_port%=20 divider%=0", "probably bound by a dependency chain"},
        {"halted%=90 ring=3", "idle, or inside the operating system, most of the time"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(json_get_string(get_advice(nullptr, cases[i][0]), "verdict"),
                            cases[i][1]);
}

TEST(test_advice_write_names_largest_topdown_category)
{
    for (uint64_t round = 0, seed = 8; round < 500; round++) {
        double shares[4], sum = 0;
        for (size_t i = 0; i < 4; i++)
            sum += shares[i] = (double)(1 + random_next(&seed) % (1 + random_next(&seed) % 1000));
        for (size_t i = 0; i < 4; i++)
            shares[i] *= 100 / sum;
        double memory = shares[2] * (double)(random_next(&seed) % 101) / 100;
        const char *verdict = json_get_string(
            get_advice(nullptr,
                       arena_printf(&arena,
                                    "frontend_bound%%=%f bad_speculation%%=%f backend_bound%%=%f "
                                    "retiring%%=%f memory_bound%%=%f core_bound%%=%f",
                                    shares[0], shares[1], shares[2], shares[3], memory,
                                    shares[2] - memory)),
            "verdict");
        double largest = MAX(MAX(shares[0], shares[1]), shares[2]);
        assert_true(*verdict);
        assert_int_equal(!!strstr(verdict, "front end"),
                         shares[0] == largest && largest > 15 && shares[0] != shares[1]);
        assert_true(!strstr(verdict, "speculation") || shares[1] == largest);
        assert_true(!strstr(verdict, "memory") || (shares[2] == largest && memory > 20));
        assert_true(largest <= 20 || strstr(verdict, "bound by"));
    }
}

TEST(test_advice_write_prefers_user_rules_and_lists_undecided)
{
    static const char rules[] =
        "let slow = cycles > 5\n"
        "rule locked\n when locks > 1\n needs mine.txt\n"
        "rule too slow\n when slow and\n back > 0.5\n show cycles\n try less\n"
        "hint\n when cycles > 8\n try much less\n";
    const struct json *advice = get_advice(rules, BACK_END "cycles=9 instructions=1");
    assert_string_equal(json_get_string(advice, "verdict"), "too slow");
    assert_true(json_get_real(json_first(json_get(advice, "figures")), "value") == 9);
    assert_string_equal(json_first(json_get(advice, "try"))->next->string, "much less");
    assert_string_equal(get_first_string(advice, "run"), "mine.txt");
    assert_string_equal(get_first_string(advice, "undecided"), "mine:2: locks: not measured");
    assert_string_equal(json_get_string(get_advice(rules, BACK_END "cycles=4"), "verdict"),
                        "bound by the back end");
}

TEST(test_advice_write_with_cache_equals_advice_without)
{
    static const char *const counts[] = {"{\"value\":1}", "{\"value\":9}", "{\"reason\":\"a\"}",
                                         "{\"reason\":\"b\"}", "{\"value\":9,\"noisy\":true}"};
    struct rules *rules = rules_create(&arena);
    assert_true(rules_parse(rules, &arena, "mine",
                            "rule slow\n when cycles > 5 and n < 1\n"
                            "rule shown\n when instructions > 5\n show ticks\n",
                            &(struct error){}));
    struct advice_cache cache = {};
    for (uint64_t round = 0, seed = 3, choices[4] = {}; round < 500; round++) {
        choices[random_next(&seed) % 4] = random_next(&seed) % ARRAY_SIZE(counts);
        const char *line = arena_printf(
            &arena,
            "{\"passes\":1,\"index\":%lu,\"params\":{\"n\":%lu},"
            "\"counts\":{\"cycles\":%s,\"instructions\":%s,\"ticks\":%s}}",
            round, choices[0] % 2, counts[choices[1]], counts[choices[2]], counts[choices[3]]);
        struct text cached = {}, expected = {};
        struct advice_cache empty = {};
        advice_write(rules, &cache, json_parse(&arena, line, strlen(line)), &cached);
        advice_write(rules, &empty, json_parse(&arena, line, strlen(line)), &expected);
        assert_string_equal(cached.data, expected.data);
        arena_free(&empty.arena);
        text_free(&cached);
        text_free(&expected);
    }
    arena_free(&cache.arena);
}

TEST(test_rules_parse_reports_error_line)
{
    static const char *const cases[][2] = {
        {"\n", "mine has no rules"},
        {"when 1", "mine:1: 'when' is not rule, hint or let"},
        {"\nrule a\n try b\nrule c\n when 1", "mine:2: this block needs a `when` line"},
        {"let a\n\n", "mine:1: this block needs a formula"},
        {"rule\n when 1", "mine:1: expected a text"},
        {"rule a\n when log(2)", "mine:2: there is no function log"},
        {"rule a\n when has()", "takes one name"},
        {"hint extra\n when 1", "'extra' has no meaning here"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error error;
        assert_false(rules_parse(rules_create(&arena), &arena, "mine", cases[i][0], &error));
        assert_mentions(error.message, cases[i][1]);
    }
}

/* Appends r to `log` for a result, s for saved advice and a for new advice. */
static bool log_record(void *log, struct record *record, struct error *)
{
    const char *advice =
        !strcmp(json_get_string(record_get_json(record), "verdict"), "saved") ? "s" : "a";
    text_add(log, record->type == RECORD_RESULT ? "r" : advice);
    return true;
}

TEST(test_advisor_add_record_advises_each_result_once)
{
    static const struct {
        unsigned place;
        bool advise;
        const char *expected;
    } cases[] = {{CONTEXT_REPORT, false, "rsrara"},
                 {CONTEXT_REPORT, true, "rarara"},
                 {CONTEXT_RUN, false, "rarara"}};
    const char *result = make_result("halted%=90");
    const char *lines = arena_printf(
        &arena, "%s\n{\"type\":\"advice\",\"verdict\":\"saved\"}\n%s\n%s", result, result, result);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct advisor advisor;
        struct text log = {};
        struct sink sink = advisor_init(
            &advisor, &(struct job){.context = cases[i].place, .output.advise = cases[i].advise},
            (struct sink){log_record, &log});
        RECORD_EACH (record, lines)
            assert_true(sink_write(&sink, &record, nullptr));
        assert_true(advisor_finish(&advisor, nullptr));
        assert_string_equal(log.data, cases[i].expected);
        text_free(&log);
    }
}
