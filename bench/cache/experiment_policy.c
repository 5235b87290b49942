/* `cache policy`: the test for set duelling, the policy, and the age graph. */
#include "bench/cache/age_graph.h"
#include "bench/cache/duel.h"
#include "bench/cache/experiment.h"

#define FRESH_COUNT 1000
#define BRIEF_FRESH_COUNT 100
/* Shares of the timeout. */
#define DUEL_TIME_SHARE 0.3
#define AGE_TIME_SHARE 0.15

static void put_policy(struct text *out, const char *key, const struct policy *policy)
{
    char name[POLICY_NAME_SIZE];
    json_put_string(out, key, policy_format_name(policy, name));
}

static void write_ranking(const struct policy_result *result, unsigned way_count, struct text *out)
{
    struct ranked_policy ranking[MAX_RANKED_POLICIES];
    size_t count = identify_rank_policies(result, way_count, ranking);
    json_open_array(out, "candidates");
    for (size_t i = 0; i < count; i++) {
        json_open(out, nullptr);
        put_policy(out, "policy", &ranking[i].policy);
        json_put_real(out, "agreement", ranking[i].agreement);
        json_close(out);
    }
    json_close_array(out);
}

static void write_verdict(struct experiment_run *run, const struct policy_result *result)
{
    static const char *const verdicts[] = {"undecided", "identified", "none"};
    struct text *out = &run->fields;
    json_put_string(out, "verdict", verdicts[result->verdict]);
    if (result->verdict == POLICY_UNDECIDED) {
        const struct probe_statistics *statistics = &run->probe.statistics;
        status_mark_noisy(run->status,
                          "undecided: no candidate was confirmed in the time allowed, and %lu%% of "
                          "the trials were disturbed",
                          100 * statistics->disturbed_count / MAX(statistics->trial_count, 1));
        return;
    }
    put_policy(out, result->verdict == POLICY_NONE ? "closest" : "policy", result->policies);
    if (result->verdict == POLICY_IDENTIFIED) {
        json_open_array(out, "equivalent");
        for (size_t i = 1; i < result->policy_count; i++)
            put_policy(out, nullptr, &result->policies[i]);
        json_close_array(out);
    }
    if (result->explanation)
        json_put_string(out, "note", result->explanation);
    json_put_integer(out, "fresh", (int64_t)result->fresh_count);
    json_put_integer(out, "predicted", (int64_t)result->predicted_count);
    write_ranking(result, run->probe.way_count, out);
}

static void write_duel(struct experiment_run *run, const struct duel_result *duel)
{
    struct text *out = &run->fields;
    json_open(out, "duel");
    if (duel->tested_count == 0)
        json_put_string(out, "reason", "too few trials were undisturbed in the time allowed");
    json_put_integer(out, "tested", (int64_t)duel->tested_count);
    json_put_integer(out, "followers", (int64_t)duel->follower_count);
    json_open_array(out, "leaders");
    for (size_t i = 0; duel->follower_count > 0 && i < ARRAY_SIZE(duel->leaders); i++) {
        probe_set_timeout(&run->probe, run->timeout_seconds * (1 - DUEL_TIME_SHARE) / 2);
        struct policy_result result = identify_policy(&run->probe, duel->leaders[i], FRESH_COUNT);
        json_open(out, nullptr);
        experiment_write_sets(run, duel->leaders[i]);
        write_verdict(run, &result);
        json_close(out);
    }
    json_close_array(out);
    json_close(out);
}

void experiment_find_policy(struct experiment_run *run, struct set_group group)
{
    struct cache_probe *probe = &run->probe;
    if (run->experiment->is_brief) {
        run->policy = identify_policy(probe, group, BRIEF_FRESH_COUNT);
        write_verdict(run, &run->policy);
        return;
    }
    double deadline_seconds = probe->deadline_seconds;
    struct duel_result duel =
        duel_find_leaders(&run->map, run->experiment->sets, run->timeout_seconds * DUEL_TIME_SHARE);
    write_duel(run, &duel);
    if (duel.follower_count > 0) {
        json_put_string(&run->fields, "verdict", "duel");
        return;
    }
    probe->deadline_seconds = deadline_seconds - run->timeout_seconds * AGE_TIME_SHARE;
    run->policy = identify_policy(probe, group, FRESH_COUNT);
    write_verdict(run, &run->policy);
    struct access_sequence sequence = age_graph_create_sequence(probe->arena, probe->way_count);
    probe->deadline_seconds = deadline_seconds;
    if (run->policy.verdict != POLICY_UNDECIDED)
        experiment_write_age_graph(run, group, &sequence);
}
