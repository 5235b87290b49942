/* Access sequences: their notation, the policy models, and `cache seq` on a simulated cache. */
#include "tests/unit/support/simulated_cache.h"
#include "tests/unit/support/unit.h"

static struct arena arena;
static struct error error;

static int free_arena(void **)
{
    arena_free(&arena);
    return 0;
}

FIXTURES(.tear_down = free_arena)

static struct access_sequence parse_valid(const char *text)
{
    struct access_sequence sequence;
    assert_true(sequence_parse(&arena, text, &sequence, &error));
    return sequence;
}

TEST(test_sequence_parse_ignores_spacing_and_case)
{
    struct access_sequence sequence =
        parse_valid("\xef\xbb\xbf A\tb1 \r\n\r\n a? B1_0x10! <WBINVD> 7_3?\n");
    struct text text = {};
    sequence_format(&sequence, &text);
    assert_string_equal(text.data, "A b1 A? b1_16! <wbinvd> 7_3?");
    assert_int_equal(sequence.block_count, 3);
    text_free(&text);
}

TEST(test_sequence_parse_names_the_invalid_access)
{
    static const char *const cases[][2] = {
        {" \n", "is empty"},           {"A ?", "access 2, '?'"}, {"A?!", "at most one ? or !"},
        {"A,B", "then a space"},       {"A_", "a set number"},   {"A_1048576", "a set number"},
        {"<wbinvd>?", "a block name"}, {"A_1_2", "NAME_SET"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_false(sequence_parse(&arena, cases[i][0], &(struct access_sequence){}, &error));
        assert_mentions(error.message, cases[i][1]);
    }
}

TEST(test_sequence_parse_enforces_its_limits)
{
    for (int is_distinct = 0; is_distinct < 2; is_distinct++) {
        struct text text = {};
        for (int i = 0; i < (is_distinct ? SEQUENCE_MAX_BLOCKS : SEQUENCE_MAX_ACCESSES); i++)
            text_printf(&text, "B%d ", i * is_distinct);
        parse_valid(text.data);
        text_add(&text, "X");
        assert_false(sequence_parse(&arena, text.data, &(struct access_sequence){}, &error));
        assert_mentions(error.message, is_distinct ? "128 blocks" : "1024 accesses");
        text_free(&text);
    }
}

TEST(test_set_list_parse_sorts_and_merges)
{
    static const char *const invalid[] = {"", "1,", "3-1", "1-", "a", "1 2", "0-4096", "-1"};
    struct set_list list;
    struct text text = {};
    assert_true(set_list_parse(&arena, "35, 10-14,20,12..15", &list, &error));
    set_list_format(&list, &text);
    assert_string_equal(text.data, "10-15,20,35");
    text_free(&text);
    for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
        assert_false(set_list_parse(&arena, invalid[i], &list, &error));
}

static struct policy find_policy(const char *name, unsigned way_count)
{
    struct policy policies[POLICY_MAX_CANDIDATES];
    char other[POLICY_NAME_SIZE];
    size_t count = policy_list_candidates(way_count, policies), index = 0;
    while (index < count && strcmp(policy_format_name(&policies[index], other), name) != 0)
        index++;
    assert_in_range(index, 0, count - 1);
    return policies[index];
}

/* Each letter is an access to a set of 4 ways. The expected content follows from the definition. */
TEST(test_set_model_access_evicts_as_each_policy_is_defined)
{
    static const char *const cases[][3] = {
        {"LRU", "abcdaef", "aefd"},
        {"FIFO", "abcdaef", "efcd"},
        {"PLRU", "abcdae", "aced"},
        {"PLRUl", "abcdae", "abed"},
        {"MRU", "abcdae", "aecd"},
        {"MRU_N", "abcdbef", "ebfd"},
        {"NRU", "abcdbef", "efcd"},
        {"QLRU_H00_M1_R2_U1", "abc", "-cba"},
        {"QLRU_H00_M3_R0_U0", "abcdaef", "afcd"},
        {"QLRU_H00_M2_R0_U0_UMO", "abcdbefg", "ebfg"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct policy policy = find_policy(cases[i][0], 4);
        struct set_model set;
        char content[5] = "";
        set_model_init(&set, &policy, 4, 0);
        for (const char *block = cases[i][1]; *block; block++)
            set_model_access(&set, (uint32_t)*block);
        for (unsigned way = 0; way < 4; way++)
            content[way] = (char)(set.tags[way] ?: '-');
        assert_string_equal(content, cases[i][2]);
    }
}

static const struct json *run_sequence(struct simulated_cache *cache, unsigned level,
                                       const char *text, const char *sets)
{
    struct cache_experiment experiment = {EXPERIMENT_SEQ, level, .sequence = parse_valid(text)};
    assert_true(set_list_parse(&arena, sets, &experiment.sets, &error));
    return simulated_cache_run(cache, &experiment, 2);
}

static void assert_counts(const struct json *count, int64_t hit_count, int64_t miss_count)
{
    assert_true(json_get_real(count, "hits") == (double)hit_count);
    assert_true(json_get_real(count, "misses") == (double)miss_count);
}

/* L1 alone would keep A, so a miss shows that each access reaches L2. */
TEST(test_experiment_count_hits_reaches_l2_through_l1)
{
    struct simulated_cache cache = {
        .levels = {{8, 64, .policy.family = POLICY_PLRU}, {4, 1024, .policy.family = POLICY_LRU}},
        .error_rate = 0.02,
        .has_scattered_pages = true};
    const struct json *result =
        run_sequence(&cache, 2, "A B C D B? E A? B? B! B? E_7! E? X_9 X_9? <wbinvd> B?", "5-7,200");
    static const int64_t expected[][2] = {{4, 0}, {0, 4}, {4, 0}, {0, 4}, {3, 1}, {1, 0}, {0, 4}};
    const struct json *access = json_first(json_get(result, "accesses"));
    assert_int_equal(cache.status.code, STATUS_OK);
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++, access = access->next)
        assert_counts(access, expected[i][0], expected[i][1]);
    assert_counts(result, 12, 13);
    arena_free(&cache.arena);
}

TEST(test_experiment_count_hits_flags_the_means_of_random_replacement)
{
    struct simulated_cache cache = {.levels = {{4, 64, .policy.family = POLICY_RANDOM}}};
    const struct json *result = run_sequence(&cache, 1, "A B C D E F G A? B? C? D?", "0-63");
    assert_int_equal(cache.status.code, STATUS_NOISY);
    /* A survives each of three replacements with a probability of 3/4. */
    assert_float_equal(json_get_real(json_first(json_get(result, "accesses")), "hits"), 27, 5);
    arena_free(&cache.arena);
}

TEST(test_experiment_count_hits_takes_the_longest_sequence_of_flushes)
{
    struct simulated_cache cache = {.levels = {{4, 64, .policy.family = POLICY_LRU}}};
    struct text text = {};
    for (int i = 0; i < SEQUENCE_MAX_ACCESSES / 4; i++)
        text_printf(&text, "B%d? <wbinvd> <wbinvd> B%d? ", i / 2, i / 2);
    /* Only the first access of each odd group follows a load of its block. */
    assert_counts(run_sequence(&cache, 1, text.data, "0"), 128, 384);
    text_free(&text);
    arena_free(&cache.arena);
}

TEST(test_experiment_execute_rejects_a_set_past_the_last)
{
    struct simulated_cache cache = {.levels = {{4, 64, .policy.family = POLICY_LRU}}};
    assert_null(run_sequence(&cache, 1, "A A_64?", "0"));
    assert_string_equal(cache.status.error.message, "there is no set 64: the sets are 0-63");
    arena_free(&cache.arena);
}
