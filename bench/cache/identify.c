#include "bench/cache/identify.h"

#include "bench/cache/prediction.h"
#include "bench/cache/random_fit.h"
#include "lib/libc.h"

/* A candidate is eliminated once it has lost so many more sequences than the best one. */
#define ELIMINATION_MARGIN 3
#define MAX_SELECTION_ROUNDS 60
/* The simulations to spend on choosing a sequence, and the sequences that prove an equivalence. */
#define CHOICE_SIMULATIONS 256
#define EQUIVALENCE_SEQUENCES 400
#define OBSERVATION_ATTEMPTS 3
#define NONE_CONFIRMATIONS 2
#define SAMPLE_COUNT 12
/* A score is final after so many sequences if the best candidate has failed on half of them. */
#define MIN_FRESH_COUNT 24
/* If the time runs out, a score on so many sequences is enough to name a policy. */
#define MIN_NAMING_COUNT 100

struct candidate {
    struct policy policy;
    unsigned loss_count; /* sequences that another candidate predicted better */
    size_t predicted_count;
    struct hit_mask prediction; /* for the current sequence */
};

struct selection {
    struct cache_probe *probe;
    struct set_group group;
    struct candidate candidates[POLICY_MAX_CANDIDATES]; /* those that remain, the simplest first */
    size_t candidate_count;
    struct block_access accesses[GENERATED_MAX_ACCESSES];
    struct access_sequence sequence;
    struct observation observation;
    size_t unstable_count; /* fresh sequences whose trials disagreed */
};

/*
 * Generates the sequence of `seed` and predicts it. Returns the number of pairs of candidates that
 * it tells apart.
 */
static size_t prepare_sequence(struct selection *selection, uint64_t *seed)
{
    unsigned way_count = selection->probe->way_count;
    size_t max_block_count = MIN(selection->group.sets->colour->lines.count, 3 * (size_t)way_count);
    selection->sequence =
        prediction_generate_sequence(seed, way_count, max_block_count, selection->accesses);
    size_t pair_count = 0;
    for (size_t i = 0; i < selection->candidate_count; i++) {
        struct candidate *candidate = &selection->candidates[i];
        candidate->prediction =
            prediction_simulate(&candidate->policy, way_count, &selection->sequence, 0);
        for (const struct candidate *other = selection->candidates; other < candidate; other++)
            pair_count +=
                memcmp(&other->prediction, &candidate->prediction, sizeof(struct hit_mask)) != 0;
    }
    return pair_count;
}

/* Prepares the random sequence that best tells the candidates apart. Returns false if none does. */
static bool choose_sequence(struct selection *selection)
{
    uint64_t *seed = &selection->probe->seed, best_seed = 0;
    size_t best_pair_count = 0,
           min_count = MIN(1 + CHOICE_SIMULATIONS / selection->candidate_count, 16);
    for (size_t i = 0; i < (best_pair_count ? min_count : EQUIVALENCE_SEQUENCES); i++) {
        uint64_t start_seed = *seed;
        size_t pair_count = prepare_sequence(selection, seed);
        if (pair_count > best_pair_count) {
            best_pair_count = pair_count;
            best_seed = start_seed;
        }
    }
    return best_pair_count > 0 && prepare_sequence(selection, &best_seed) > 0;
}

/* Waits out disturbances. Returns OBSERVATION_DISTURBED only if the probe has stopped. */
static enum observation_status observe_sequence(struct selection *selection)
{
    enum observation_status status;
    do
        status = trial_observe(selection->probe, selection->group, &selection->sequence, 0,
                               &selection->observation);
    while (status == OBSERVATION_DISTURBED && !probe_is_stopped(selection->probe));
    return status;
}

static unsigned get_min_distance(const struct selection *selection, const struct hit_mask *observed)
{
    unsigned distance = GENERATED_MAX_ACCESSES;
    for (size_t i = 0; i < selection->candidate_count; i++)
        distance =
            MIN(distance, hit_mask_get_distance(&selection->candidates[i].prediction, observed));
    return distance;
}

/*
 * Observes the sequence, and stores its hits in `*observed`. An outcome that no candidate predicts
 * may come from a disturbance that the controls missed, so it stands only if it repeats.
 */
static enum observation_status confirm_sequence(struct selection *selection,
                                                struct hit_mask *observed)
{
    struct hit_mask previous = {};
    for (int attempt = 0; attempt < OBSERVATION_ATTEMPTS; attempt++) {
        enum observation_status status = observe_sequence(selection);
        *observed = hit_mask_from_observation(&selection->sequence, &selection->observation);
        if (status == OBSERVATION_DISTURBED)
            return status;
        if (status == OBSERVATION_UNSTABLE)
            continue;
        if (get_min_distance(selection, observed) == 0 ||
            (attempt > 0 && hit_mask_get_distance(observed, &previous) == 0))
            return status;
        previous = *observed;
    }
    return OBSERVATION_UNSTABLE;
}

/* Charges a loss to each candidate that is further from `observed` than the closest one. */
static void eliminate_candidates(struct selection *selection, const struct hit_mask *observed)
{
    struct candidate *candidates = selection->candidates;
    unsigned min_distance = get_min_distance(selection, observed), min_loss_count = ~0U;
    for (size_t i = 0; i < selection->candidate_count; i++) {
        candidates[i].loss_count +=
            hit_mask_get_distance(&candidates[i].prediction, observed) > min_distance;
        min_loss_count = MIN(min_loss_count, candidates[i].loss_count);
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < selection->candidate_count; i++)
        if (candidates[i].loss_count < min_loss_count + ELIMINATION_MARGIN)
            candidates[kept_count++] = candidates[i];
    selection->candidate_count = kept_count;
}

static void select_candidates(struct selection *selection)
{
    struct policy policies[POLICY_MAX_CANDIDATES];
    selection->candidate_count = policy_list_candidates(selection->probe->way_count, policies);
    for (size_t i = 0; i < selection->candidate_count; i++)
        selection->candidates[i] = (struct candidate){.policy = policies[i]};
    for (int round = 0; round < MAX_SELECTION_ROUNDS && !probe_is_stopped(selection->probe) &&
                        selection->candidate_count > 1 && choose_sequence(selection);
         round++) {
        struct hit_mask observed;
        if (confirm_sequence(selection, &observed) != OBSERVATION_DISTURBED)
            eliminate_candidates(selection, &observed);
    }
}

static const struct candidate *find_best(const struct selection *selection)
{
    const struct candidate *best = selection->candidates;
    for (size_t i = 1; i < selection->candidate_count; i++)
        if (selection->candidates[i].loss_count < best->loss_count)
            best = &selection->candidates[i];
    return best;
}

static void keep_sample(const struct selection *selection, struct policy_result *result)
{
    struct access_sequence *copy = &result->sample_sequences[result->sample_count];
    struct block_access *accesses = copy->accesses;
    *copy = selection->sequence;
    copy->accesses = memcpy(accesses, selection->accesses, sizeof(selection->accesses));
    result->sample_observations[result->sample_count++] = selection->observation;
}

static void list_policies(const struct selection *selection, struct policy_result *result)
{
    const struct candidate *best = find_best(selection);
    result->predicted_count = best->predicted_count;
    result->policies = nullptr;
    result->policy_count = 0;
    for (size_t i = 0; i < selection->candidate_count; i++)
        if (selection->candidates[i].loss_count == best->loss_count)
            ARENA_PUSH(selection->probe->arena, result->policies, result->policy_count,
                       selection->candidates[i].policy);
}

/* Runs fresh sequences, which also separate any remaining candidates that differ only rarely. */
static void score_candidates(struct selection *selection, size_t fresh_count,
                             struct policy_result *result)
{
    result->fresh_count = result->sample_count = selection->unstable_count = 0;
    while (result->fresh_count < fresh_count &&
           (result->fresh_count < MIN_FRESH_COUNT ||
            2 * find_best(selection)->predicted_count > result->fresh_count)) {
        struct hit_mask observed;
        prepare_sequence(selection, &selection->probe->seed);
        enum observation_status status = confirm_sequence(selection, &observed);
        if (status == OBSERVATION_DISTURBED)
            break;
        result->fresh_count++;
        if (result->sample_count < SAMPLE_COUNT)
            keep_sample(selection, result);
        selection->unstable_count += status == OBSERVATION_UNSTABLE;
        if (status == OBSERVATION_UNSTABLE)
            continue;
        for (size_t i = 0; i < selection->candidate_count; i++)
            selection->candidates[i].predicted_count +=
                hit_mask_get_distance(&selection->candidates[i].prediction, &observed) == 0;
        eliminate_candidates(selection, &observed);
    }
    list_policies(selection, result);
}

static double get_agreement(const struct policy_result *result, const struct policy *policy,
                            unsigned way_count)
{
    size_t measured_count = 0, wrong_count = 0;
    for (size_t i = 0; i < result->sample_count; i++) {
        const struct access_sequence *sequence = &result->sample_sequences[i];
        struct hit_mask predicted = prediction_simulate(policy, way_count, sequence, 0);
        struct hit_mask observed =
            hit_mask_from_observation(sequence, &result->sample_observations[i]);
        measured_count += sequence->count - sequence->block_count;
        wrong_count += hit_mask_get_distance(&predicted, &observed);
    }
    return 1 - (double)wrong_count / (double)measured_count;
}

/* Makes the policy that agrees best with the samples of `result` the only candidate. */
static void select_closest(struct selection *selection, const struct policy_result *result)
{
    struct policy policies[POLICY_MAX_CANDIDATES];
    unsigned way_count = selection->probe->way_count;
    size_t policy_count = policy_list_candidates(way_count, policies);
    double best_agreement = -1;
    for (size_t i = 0; i < policy_count; i++) {
        double agreement = get_agreement(result, &policies[i], way_count);
        if (agreement > best_agreement)
            selection->candidates[0] = (struct candidate){.policy = policies[i]};
        best_agreement = MAX(best_agreement, agreement);
    }
    selection->candidate_count = 1;
}

static bool has_predicted(const struct policy_result *result)
{
    return result->fresh_count >= MIN_NAMING_COUNT &&
           (double)result->predicted_count >= MIN_PREDICTED_RATIO * (double)result->fresh_count;
}

/*
 * A failure to predict is evidence against all candidates only if nothing else explains it. A
 * disturbance may have eliminated the right one, or the calibration may be stale.
 */
static enum policy_verdict explain_failure(struct selection *selection, size_t fresh_count,
                                           struct policy_result *result)
{
    struct cache_probe *probe = selection->probe;
    struct probe_statistics start = probe->statistics;
    /* The means of a coarse clock hide whether the trials agree. */
    if (!probe_calibrate(probe, &(struct error){}) || probe->repeat_count > 1 ||
        result->sample_count == 0)
        return POLICY_UNDECIDED;
    select_closest(selection, result);
    score_candidates(selection, fresh_count, result);
    if (probe_is_stopped(probe) || has_predicted(result) || !trial_was_quiet(probe, &start))
        return POLICY_UNDECIDED;
    if (2 * selection->unstable_count < result->fresh_count - result->predicted_count)
        return POLICY_NONE;
    enum policy_verdict verdict = random_fit_check(probe, selection->group, result);
    if (verdict == POLICY_NONE)
        result->explanation = "repeats of a sequence differ, but not as under random replacement";
    return verdict;
}

struct policy_result identify_policy(struct cache_probe *probe, struct set_group group,
                                     size_t fresh_count)
{
    struct selection *selection = arena_alloc(probe->arena, sizeof(*selection));
    struct policy_result result = {
        .sample_sequences =
            arena_alloc(probe->arena, SAMPLE_COUNT * sizeof(struct access_sequence)),
        .sample_observations = arena_alloc(probe->arena, SAMPLE_COUNT * sizeof(struct observation)),
    };
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        result.sample_sequences[i].accesses =
            arena_alloc(probe->arena, sizeof(selection->accesses));
    selection->probe = probe;
    selection->group = group;
    for (unsigned none_count = 0; !probe_is_stopped(probe);) {
        result.explanation = nullptr;
        select_candidates(selection);
        score_candidates(selection, fresh_count, &result);
        result.verdict = has_predicted(&result) ? POLICY_IDENTIFIED
                                                : explain_failure(selection, fresh_count, &result);
        none_count = result.verdict == POLICY_NONE ? none_count + 1 : 0;
        if (result.verdict == POLICY_IDENTIFIED || none_count == NONE_CONFIRMATIONS)
            return result;
    }
    result.verdict = POLICY_UNDECIDED;
    return result;
}

static bool is_listed(const struct policy_result *result, const struct policy *policy)
{
    char name[POLICY_NAME_SIZE], other[POLICY_NAME_SIZE];
    policy_format_name(policy, name);
    for (size_t i = 0; i < result->policy_count; i++)
        if (strcmp(policy_format_name(&result->policies[i], other), name) == 0)
            return true;
    return false;
}

size_t identify_rank_policies(const struct policy_result *result, unsigned way_count,
                              struct ranked_policy ranking[MAX_RANKED_POLICIES])
{
    if (result->sample_count == 0)
        return 0;
    struct policy policies[POLICY_MAX_CANDIDATES];
    size_t policy_count = policy_list_candidates(way_count, policies), count = 1;
    ranking[0] = (struct ranked_policy){*result->policies,
                                        get_agreement(result, result->policies, way_count)};
    for (const struct policy *policy = policies; policy < policies + policy_count; policy++) {
        if (is_listed(result, policy))
            continue;
        struct ranked_policy entry = {*policy, get_agreement(result, policy, way_count)};
        size_t index = count;
        for (; index > 1 && ranking[index - 1].agreement < entry.agreement; index--)
            if (index < MAX_RANKED_POLICIES)
                ranking[index] = ranking[index - 1];
        if (index < MAX_RANKED_POLICIES)
            ranking[index] = entry;
        count = MIN(count + 1, MAX_RANKED_POLICIES);
    }
    return count;
}
