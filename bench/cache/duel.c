#include "bench/cache/duel.h"

#include "bench/cache/prediction.h"

/* The accesses at which two signatures must differ to count as those of two policies. */
#define MIN_POLICY_DISTANCE 4
#define SIGNATURE_ATTEMPTS 3
/* Among few sets, the few leaders need many trials each to saturate the counter of their misses. */
#define MAX_TRAINING_TRIALS 16
#define TOTAL_TRAINING_TRIALS 1024
/* The rest of the time is for the training, which may read each set four times. */
#define READING_TIME_SHARE 0.3

enum set_class { CLASS_FIRST, CLASS_SECOND, CLASS_OTHER };

struct tested_set {
    struct cache_set set;
    struct hit_mask signature;
    enum set_class class;
    bool is_follower;
};

struct duel_search {
    struct cache_probe *probe;
    struct block_access accesses[GENERATED_MAX_ACCESSES];
    struct access_sequence sequence;
    struct tested_set *sets;
    size_t set_count;
    struct hit_mask signatures[2]; /* of the two classes */
};

/* Policies duel over whether to resist thrashing, so the sequence cycles through too many blocks.
 */
static void build_sequence(struct duel_search *search, size_t line_count)
{
    size_t way_count = search->probe->way_count;
    size_t block_count = MIN(way_count + way_count / 2 + 1, line_count);
    search->sequence =
        (struct access_sequence){search->accesses, 5 * block_count, .block_count = block_count};
    for (size_t i = 0; i < search->sequence.count; i++)
        search->accesses[i] = (struct block_access){i < block_count ? ACCESS_LOAD : ACCESS_MEASURE,
                                                    .block = (uint8_t)(i % block_count)};
}

/* Returns false if `tested` stays disturbed. */
static bool read_signature(struct duel_search *search, struct tested_set *tested,
                           unsigned min_trial_count)
{
    struct observation observation;
    for (int attempt = 0; attempt < SIGNATURE_ATTEMPTS; attempt++) {
        if (trial_observe(search->probe, (struct set_group){&tested->set, 1}, &search->sequence,
                          min_trial_count, &observation) != OBSERVATION_DISTURBED) {
            tested->signature = hit_mask_from_observation(&search->sequence, &observation);
            return true;
        }
    }
    return false;
}

static void read_all_signatures(struct duel_search *search, struct set_map *map,
                                struct set_list list)
{
    size_t count = list.count ?: MIN(set_map_get_set_count(map), SET_LIST_MAX_COUNT);
    for (uint32_t i = 0; i < count && !probe_is_stopped(search->probe); i++) {
        struct tested_set tested = {};
        if (set_map_find_set(map, list.count ? list.numbers[i] : i, &tested.set,
                             &(struct error){}) &&
            trial_check_conflicts(search->probe, &tested.set, search->probe->way_count) &&
            read_signature(search, &tested, 0))
            ARENA_PUSH(search->probe->arena, search->sets, search->set_count, tested);
    }
}

/* Returns the most frequent signature that is not near `excluded`, which may be null; or null. */
static const struct hit_mask *find_common_signature(const struct duel_search *search,
                                                    const struct hit_mask *excluded)
{
    const struct hit_mask *best = nullptr;
    size_t best_count = 0;
    for (size_t i = 0; i + best_count < search->set_count; i++) {
        const struct hit_mask *signature = &search->sets[i].signature;
        if (excluded && hit_mask_get_distance(signature, excluded) < MIN_POLICY_DISTANCE)
            continue;
        size_t count = 0;
        for (size_t other = i; other < search->set_count; other++)
            count += hit_mask_get_distance(signature, &search->sets[other].signature) == 0;
        if (count > best_count) {
            best = signature;
            best_count = count;
        }
    }
    return best;
}

static enum set_class classify_signature(const struct duel_search *search,
                                         const struct hit_mask *signature)
{
    unsigned separation = hit_mask_get_distance(&search->signatures[0], &search->signatures[1]);
    enum set_class class = CLASS_FIRST;
    while (class < CLASS_OTHER &&
           4 * hit_mask_get_distance(signature, &search->signatures[class]) > separation)
        class++;
    return class;
}

/*
 * Causes misses in the sets of `class`. Those in its leaders make the followers change to the other
 * policy, so afterwards only the leaders are still of `class`.
 */
static void train_against_class(struct duel_search *search, enum set_class class)
{
    unsigned trial_count =
        (unsigned)MIN(TOTAL_TRAINING_TRIALS / MAX(search->set_count, 1), MAX_TRAINING_TRIALS);
    for (int pass = 0; pass < 2; pass++) {
        for (struct tested_set *tested = search->sets; tested < search->sets + search->set_count;
             tested++) {
            if (tested->class != class)
                continue;
            bool is_read = read_signature(search, tested, pass ? 0 : trial_count);
            if (pass == 0)
                continue;
            tested->class = is_read ? classify_signature(search, &tested->signature) : CLASS_OTHER;
            tested->is_follower = tested->class == !class;
        }
    }
}

static struct duel_result collect_leaders(const struct duel_search *search)
{
    struct duel_result result = {.tested_count = search->set_count};
    for (const struct tested_set *tested = search->sets; tested < search->sets + search->set_count;
         tested++) {
        result.follower_count += tested->is_follower;
        if (tested->is_follower || tested->class >= CLASS_OTHER)
            continue;
        struct set_group *leaders = &result.leaders[tested->class];
        ARENA_PUSH(search->probe->arena, leaders->sets, leaders->count, tested->set);
    }
    bool has_duel = 2 * result.follower_count >= search->set_count && result.leaders[0].count &&
                    result.leaders[1].count;
    return has_duel ? result : (struct duel_result){.tested_count = search->set_count};
}

struct duel_result duel_find_leaders(struct set_map *map, struct set_list list,
                                     double timeout_seconds)
{
    struct duel_search search = {.probe = map->probe};
    build_sequence(&search, map->line_count);
    probe_set_timeout(search.probe, timeout_seconds * READING_TIME_SHARE);
    read_all_signatures(&search, map, list);
    probe_set_timeout(search.probe, timeout_seconds * (1 - READING_TIME_SHARE));
    const struct hit_mask *first = find_common_signature(&search, nullptr);
    const struct hit_mask *second = first ? find_common_signature(&search, first) : nullptr;
    if (!second)
        return (struct duel_result){.tested_count = search.set_count};
    search.signatures[CLASS_FIRST] = *first;
    search.signatures[CLASS_SECOND] = *second;
    for (size_t i = 0; i < search.set_count; i++)
        search.sets[i].class = classify_signature(&search, &search.sets[i].signature);
    train_against_class(&search, CLASS_FIRST);
    train_against_class(&search, CLASS_SECOND);
    return probe_is_stopped(search.probe) ? (struct duel_result){} : collect_leaders(&search);
}
