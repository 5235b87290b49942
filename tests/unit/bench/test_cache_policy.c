/* `cache policy` against a simulated cache. ALL_CACHE_POLICIES=1 tests every candidate and size. */
#include "bench/cache/prediction.h"
#include "tests/unit/support/simulated_cache.h"
#include "tests/unit/support/unit.h"

#define ERROR_RATE 0.02
#define TIMEOUT_SECONDS 1

static const struct cache_experiment brief_policy = {
    EXPERIMENT_POLICY, 1, .sets = {(uint32_t[]){0, 1, 2, 3}, 4}, .is_brief = true};

static bool is_exhaustive(void)
{
    return getenv("ALL_CACHE_POLICIES") != nullptr;
}

static struct simulated_cache create_l1(unsigned way_count, struct policy policy, uint64_t seed)
{
    return (struct simulated_cache){
        .levels = {{way_count, 64, .policy = policy}}, .error_rate = ERROR_RATE, .seed = seed};
}

static bool is_named(const struct json *result, const char *name)
{
    JSON_EACH (other, json_get(result, "equivalent"))
        if (strcmp(other->string, name) == 0)
            return true;
    return strcmp(json_get_string(result, "policy"), name) == 0;
}

static void assert_named(const struct simulated_cache *cache, const struct json *result,
                         const struct simulated_level *level)
{
    char name[POLICY_NAME_SIZE];
    if (cache->status.code != STATUS_OK ||
        !is_named(result, policy_format_name(&level->policy, name)))
        fail_msg("%s with %u ways gave '%s' '%s%s' %s", policy_format_name(&level->policy, name),
                 level->way_count, json_get_string(result, "verdict"),
                 json_get_string(result, "policy"), json_get_string(result, "closest"),
                 cache->status.error.message);
    assert_true(100 * json_get_integer(result, "predicted") >=
                95 * json_get_integer(result, "fresh"));
}

/* The name that is shown must behave as the simulated policy does, on sequences of another seed. */
static void assert_equivalent(const struct simulated_cache *cache)
{
    const struct simulated_level *level = cache->levels;
    uint64_t seed = 99;
    unsigned different_count = 0;
    for (int i = 0; i < 100; i++) {
        struct block_access accesses[GENERATED_MAX_ACCESSES];
        struct access_sequence sequence = prediction_generate_sequence(
            &seed, level->way_count, 3 * (size_t)level->way_count, accesses);
        struct hit_mask expected =
            prediction_simulate(&level->policy, level->way_count, &sequence, 0);
        struct hit_mask named =
            prediction_simulate(cache->run.policy.policies, level->way_count, &sequence, 0);
        different_count += hit_mask_get_distance(&expected, &named) > 0;
    }
    assert_in_range(different_count, 0, 1);
}

static void check_candidate(unsigned way_count, struct policy policy, uint64_t seed)
{
    struct simulated_cache cache = create_l1(way_count, policy, seed);
    const struct json *result = simulated_cache_run(&cache, &brief_policy, TIMEOUT_SECONDS);
    assert_named(&cache, result, cache.levels);
    assert_int_equal(json_get_integer(result, "ways"), way_count);
    assert_equivalent(&cache);
    arena_free(&cache.arena);
}

TEST(test_identify_policy_names_each_candidate_despite_wrong_readings)
{
    for (unsigned way_count = 4; way_count <= 16; way_count++) {
        struct policy policies[POLICY_MAX_CANDIDATES];
        size_t count = policy_list_candidates(way_count, policies);
        for (size_t i = 0; i < count; i++) {
            bool is_qlru = policies[i].family == POLICY_QLRU;
            bool is_sampled = is_qlru
                                  ? (i + 29 * (size_t)way_count) % 331 == 0 && way_count % 3 == 1
                                  : policies[i].family == way_count % POLICY_QLRU;
            if (is_sampled || is_exhaustive())
                check_candidate(way_count, policies[i], 1000 * (uint64_t)way_count + i);
        }
    }
}

TEST(test_identify_policy_names_random_replacement)
{
    for (unsigned way_count = 4; way_count <= 16; way_count += is_exhaustive() ? 1 : 16) {
        struct simulated_cache cache =
            create_l1(way_count, (struct policy){.family = POLICY_RANDOM}, way_count);
        assert_named(&cache, simulated_cache_run(&cache, &brief_policy, TIMEOUT_SECONDS),
                     cache.levels);
        arena_free(&cache.arena);
    }
}

/* The policies below start from LRU, whose `ages` are ranks. */
static bool is_full_miss(const struct set_model *set, uint32_t tag)
{
    return set_model_find_way(set, tag) == set->way_count &&
           set->valid_mask == BIT(set->way_count) - 1;
}

static bool replace_rank(struct set_model *set, unsigned rank, uint32_t tag)
{
    for (unsigned way = 0; is_full_miss(set, tag) && way < set->way_count; way++)
        if (set->ages[way] == rank)
            set_model_flush(set, set->tags[way]);
    return set_model_access(set, tag);
}

/* A foreign line ages like any other, since the victim is one of the older half. */
static bool access_second_oldest(struct simulated_cache *, struct set_model *set, unsigned,
                                 uint32_t tag)
{
    return replace_rank(set, set->way_count - 1 - tag / 64 % 2, tag);
}

static bool access_not_most_recent(struct simulated_cache *cache, struct set_model *set, unsigned,
                                   uint32_t tag)
{
    return replace_rank(set, 1 + random_get_below(&cache->seed, set->way_count - 1), tag);
}

/* Inserts a line in the middle of the LRU order. */
static bool access_middle_insertion(struct simulated_cache *, struct set_model *set, unsigned,
                                    uint32_t tag)
{
    if (set_model_access(set, tag))
        return true;
    unsigned rank = MIN(set->way_count / 2, (unsigned)__builtin_popcount(set->valid_mask) - 1);
    for (unsigned way = 0; way < set->way_count; way++)
        if (set->ages[way] <= rank)
            set->ages[way] = (uint8_t)(set->ages[way] ? set->ages[way] - 1U : rank);
    return false;
}

/* FIFO, except that a hit on the oldest line renews it. */
static bool access_renewed_fifo(struct simulated_cache *, struct set_model *set, unsigned,
                                uint32_t tag)
{
    unsigned way = set_model_find_way(set, tag);
    return (way < set->way_count && set->ages[way] < set->way_count - 1) ||
           set_model_access(set, tag);
}

TEST(test_identify_policy_says_none_for_other_policies)
{
    custom_access *const policies[] = {access_middle_insertion, access_renewed_fifo,
                                       access_not_most_recent, access_second_oldest};
    for (size_t i = 0; i < ARRAY_SIZE(policies); i++) {
        for (unsigned way_count = 4; way_count <= 16; way_count++) {
            if (way_count != 8 - i && !is_exhaustive())
                continue;
            struct simulated_cache cache = create_l1(way_count, (struct policy){}, way_count);
            cache.levels->access = policies[i];
            const struct json *result = simulated_cache_run(&cache, &brief_policy, TIMEOUT_SECONDS);
            if (strcmp(json_get_string(result, "verdict"), "none") != 0)
                fail_msg("policy %zu with %u ways gave '%s' '%s' %s", i, way_count,
                         json_get_string(result, "verdict"), json_get_string(result, "policy"),
                         cache.status.error.message);
            assert_null(json_get(result, "policy"));
            arena_free(&cache.arena);
        }
    }
}

TEST(test_identify_policy_is_right_or_undecided_beside_a_busy_thread)
{
    static const double rates[] = {0.002, 0.01, 0.03, 0.1};
    unsigned identified_count = 0, undecided_count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(rates) * (is_exhaustive() ? 70 : 1); i++) {
        struct policy policies[POLICY_MAX_CANDIDATES];
        policy_list_candidates(8, policies);
        struct simulated_cache cache =
            create_l1(8, policies[(3 + i / ARRAY_SIZE(rates) * 9) % 320], i);
        cache.intrusion_rate = rates[i % ARRAY_SIZE(rates)];
        const struct json *result = simulated_cache_run(&cache, &brief_policy, 0.1);
        if (cache.status.code == STATUS_OK) {
            assert_named(&cache, result, cache.levels);
            identified_count++;
        } else {
            assert_mentions(cache.status.error.message, "undecided");
            assert_null(json_get(result, "policy"));
            undecided_count++;
        }
        arena_free(&cache.arena);
    }
    assert_true(identified_count > 0 && undecided_count > 0);
}

TEST(test_identify_policy_averages_a_coarse_clock)
{
    struct simulated_cache cache = create_l1(4, (struct policy){.family = POLICY_PLRU}, 1);
    cache.device.resolution = 12;
    assert_named(&cache, simulated_cache_run(&cache, &brief_policy, TIMEOUT_SECONDS), cache.levels);
    assert_true(cache.run.probe.repeat_count > 1);
    arena_free(&cache.arena);
}

TEST(test_experiment_gives_a_reason_if_misses_take_no_longer)
{
    struct simulated_cache cache = create_l1(4, (struct policy){}, 1);
    cache.has_flat_latency = true;
    cache.device.resolution = 1;
    assert_null(simulated_cache_run(&cache, &brief_policy, TIMEOUT_SECONDS));
    assert_mentions(cache.status.error.message, "cannot resolve");
    arena_free(&cache.arena);
}

TEST(test_identify_policy_reaches_l2_by_address_and_by_search)
{
    static const struct policy skylake_l2 = {POLICY_QLRU, .insertion_age = 1, .victim_rule = 2,
                                             .update_rule = 1};
    for (int is_scattered = 0; is_scattered < 2; is_scattered++) {
        struct simulated_cache cache = {
            .levels = {{8, 64, .policy.family = POLICY_PLRU}, {4, 512, .policy = skylake_l2}},
            .error_rate = ERROR_RATE,
            .keeps_flushed_ages = true,
            .has_scattered_pages = is_scattered};
        const struct json *result = simulated_cache_run(
            &cache, &(struct cache_experiment){EXPERIMENT_POLICY, 2, .is_brief = true},
            TIMEOUT_SECONDS);
        assert_named(&cache, result, &cache.levels[1]);
        assert_string_equal(json_get_string(result, "eviction_sets"),
                            is_scattered ? "search" : "address");
        arena_free(&cache.arena);
    }
}

TEST(test_experiment_measures_the_ways_of_l3)
{
    struct simulated_cache cache = {.levels = {{4, 64, .policy.family = POLICY_PLRU},
                                               {4, 512, .policy.family = POLICY_LRU},
                                               {11, 2048, .policy.family = POLICY_NRU}},
                                    .has_scattered_pages = true};
    const struct json *result = simulated_cache_run(
        &cache, &(struct cache_experiment){EXPERIMENT_WAYS, .level = 3}, TIMEOUT_SECONDS);
    assert_string_equal(cache.status.error.message, "");
    assert_int_equal(json_get_integer(result, "ways"), 11);
    arena_free(&cache.arena);
}

TEST(test_experiment_measures_ways_that_the_cpu_misreports)
{
    static const unsigned reported_counts[] = {0, 4, 12};
    for (size_t i = 0; i < ARRAY_SIZE(reported_counts); i++) {
        struct simulated_cache cache = {.device.is_isolated = true,
                                        .levels = {{8, 64, .policy.family = POLICY_LRU}}};
        cache.geometries[1] =
            (struct cache_geometry){reported_counts[i], reported_counts[i] ? 64 : 0, 64};
        const struct json *result = simulated_cache_run(
            &cache, &(struct cache_experiment){EXPERIMENT_WAYS, .level = 1}, TIMEOUT_SECONDS);
        assert_int_equal(json_get_integer(result, "ways"), 8);
        arena_free(&cache.arena);
    }
}

/* Sets 1 and 33 insert at age 1, sets 6 and 38 at age 3, and the others follow a saturating
 * counter. */
static bool access_duelling(struct simulated_cache *cache, struct set_model *set, unsigned number,
                            uint32_t tag)
{
    int leader = (number % 32 == 1) - (number % 32 == 6);
    set->policy.insertion_age = (leader ? leader < 0 : cache->duel_counter > 0) ? 3 : 1;
    bool is_hit = set_model_access(set, tag);
    cache->duel_counter = MAX(-512, MIN(cache->duel_counter + (is_hit ? 0 : leader), 511));
    return is_hit;
}

TEST(test_duel_find_leaders_names_both_policies)
{
    struct policy policy = {POLICY_QLRU, 1, 1, .insertion_age = 1};
    struct simulated_cache cache = {.levels = {{4, 64, policy, .access = access_duelling}},
                                    .error_rate = ERROR_RATE};
    const struct json *result =
        simulated_cache_run(&cache, &(struct cache_experiment){EXPERIMENT_POLICY, .level = 1}, 10);
    const struct json *duel = json_get(result, "duel");
    assert_string_equal(json_get_string(result, "verdict"), "duel");
    assert_int_equal(json_get_integer(duel, "followers"), 60);
    assert_int_equal(json_count(json_get(duel, "leaders")), 2);
    JSON_EACH (leaders, json_get(duel, "leaders")) {
        bool is_first = is_named(leaders, "QLRU_H11_M1_R0_U0");
        assert_true(is_first || is_named(leaders, "QLRU_H11_M3_R0_U0"));
        assert_string_equal(json_get_string(leaders, "sets"), is_first ? "1,33" : "6,38");
    }
    arena_free(&cache.arena);
}

TEST(test_experiment_find_policy_draws_the_ages_of_lru_and_finds_no_duel)
{
    struct simulated_cache cache = create_l1(4, (struct policy){.family = POLICY_LRU}, 1);
    const struct json *result = simulated_cache_run(
        &cache, &(struct cache_experiment){EXPERIMENT_POLICY, .level = 1}, TIMEOUT_SECONDS);
    assert_int_equal(json_get_integer(result, "fresh"), 1000);
    assert_int_equal(json_get_integer(json_get(result, "duel"), "tested"), 64);
    assert_null(json_first(json_get(json_get(result, "duel"), "leaders")));
    const struct json *block = json_first(json_get(json_get(result, "age_graph"), "blocks"));
    /* After B0 B1 B2 B3 B0, the first fresh block evicts B1, and the fourth B0. */
    for (unsigned i = 0; i < 4; i++, block = block->next) {
        unsigned age = 0;
        JSON_EACH (rate, json_get(block, "hit_rates"))
            assert_int_equal(rate->number > 0.5, age++ < (i ?: 4));
        assert_int_equal(age, 9);
    }
    arena_free(&cache.arena);
}
