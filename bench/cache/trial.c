#include "bench/cache/trial.h"

#include "bench/stats/random.h"
#include "lib/libc.h"

/* With 2% of the readings wrong, a lead of 4 is wrong once in 6 million accesses. */
#define MIN_VOTE_LEAD 4
#define MAX_VOTE_TRIALS 24
#define RESET_LAPS 4
#define CAPACITY_TRIALS 24
#define CAPACITY_PASSES 3
#define CONFLICT_TRIALS 4
#define MAX_ERROR_RATE 0.03
#define MIN_QUIET_RATIO 0.8

struct trial_builder {
    struct cache_probe *probe;
    const uint32_t *pages;
    /* The blocks that an inner cache may hold. */
    bool is_in_inner_cache[SEQUENCE_MAX_BLOCKS];
};

static struct trial_builder begin_trial(struct cache_probe *probe, const struct cache_set *set)
{
    probe_begin(probe, set->page_offset, set->colour->fillers);
    return (struct trial_builder){probe, .pages = set->colour->lines.pages};
}

/* The last level may be a victim cache, which receives a line only when L2 evicts it. */
static size_t add_access(struct trial_builder *builder, enum access_opcode opcode, size_t block)
{
    struct cache_probe *probe = builder->probe;
    if (probe->level > 1 &&
        (builder->is_in_inner_cache[block] || probe->level == CACHE_MAX_LEVEL)) {
        probe_evict_inner(probe);
        memset(builder->is_in_inner_cache, 0, sizeof(builder->is_in_inner_cache));
    }
    builder->is_in_inner_cache[block] = true;
    return probe_add(probe, opcode, builder->pages[block]);
}

static void add_flushes(struct trial_builder *builder, size_t first_block, size_t count)
{
    probe_add_all(builder->probe, OPCODE_FLUSH,
                  (struct page_list){(uint32_t *)builder->pages + first_block, count});
    memset(builder->is_in_inner_cache + first_block, 0, count);
}

static void add_lap(struct trial_builder *builder, enum access_opcode opcode, size_t block_count)
{
    for (size_t block = 0; block < block_count; block++)
        add_access(builder, opcode, block);
}

/* Replaces other programs' lines. A policy that resists thrashing keeps only lines that hit. */
static void add_sweep(struct trial_builder *builder, size_t block_count)
{
    for (size_t block = 0; block < block_count; block++) {
        add_access(builder, OPCODE_LOAD, block);
        add_access(builder, OPCODE_LOAD, block);
    }
}

/* Flushes `used_count` blocks, and loads and measures `line_count` of them. */
static void add_control(struct trial_builder *builder, size_t used_count, size_t line_count)
{
    add_flushes(builder, 0, used_count);
    add_lap(builder, OPCODE_LOAD, line_count);
    add_lap(builder, OPCODE_MEASURE, line_count);
}

/*
 * Empties a set that add_control() has filled. A flush may leave a way's age as it was, so the way
 * that is filled last is first made the oldest. Then no line ages while the set fills again.
 */
static void add_reset(struct trial_builder *builder, size_t way_count)
{
    for (int lap = 0; lap < RESET_LAPS; lap++)
        add_lap(builder, OPCODE_LOAD, way_count - 1);
    add_flushes(builder, 0, way_count);
}

/* For the ACCESS_FLUSH_ALL at `index`: flushes the blocks that were used since the previous one. */
static void add_pending_flushes(struct trial_builder *builder,
                                const struct access_sequence *sequence, size_t index)
{
    while (index-- > 0 && sequence->accesses[index].kind != ACCESS_FLUSH_ALL)
        add_flushes(builder, sequence->accesses[index].block, 1);
}

/* Stores the index of the operation of each load of `sequence` in `indexes`. */
static void add_sequence(struct trial_builder *builder, const struct access_sequence *sequence,
                         uint32_t *indexes)
{
    for (size_t i = 0; i < sequence->count; i++) {
        const struct block_access *access = &sequence->accesses[i];
        if (access->kind == ACCESS_FLUSH_ALL)
            add_pending_flushes(builder, sequence, i);
        else if (access->kind == ACCESS_FLUSH)
            add_flushes(builder, access->block, 1);
        else
            indexes[i] = (uint32_t)add_access(
                builder, access->kind == ACCESS_LOAD ? OPCODE_LOAD : OPCODE_MEASURE, access->block);
    }
}

/* Adds one trial to `observation`. Returns false, and adds nothing, if it was disturbed. */
static bool run_trial(struct cache_probe *probe, const struct cache_set *set,
                      const struct access_sequence *sequence, struct observation *observation)
{
    uint32_t indexes[SEQUENCE_MAX_ACCESSES];
    size_t used_count = MAX(sequence->block_count, probe->way_count);
    struct trial_builder builder = begin_trial(probe, set);
    add_sweep(&builder, probe->way_count);
    add_control(&builder, used_count, probe->way_count);
    add_reset(&builder, probe->way_count);
    size_t first = probe->operation_count;
    add_sequence(&builder, sequence, indexes);
    size_t end = probe->operation_count;
    add_control(&builder, used_count, probe->way_count);

    bool is_clean = probe_run(probe) && !probe_count_misses(probe, probe->baseline_end, first) &&
                    !probe_count_misses(probe, end, probe->operation_count);
    probe->statistics.trial_count++;
    probe->statistics.disturbed_count += !is_clean;
    observation->trial_count += is_clean;
    for (size_t i = 0; is_clean && i < sequence->count; i++)
        if (sequence->accesses[i].kind == ACCESS_MEASURE)
            observation->hit_counts[i] += probe_is_hit(probe, indexes[i]);
    return is_clean;
}

bool observation_is_decided(const struct observation *observation, size_t index)
{
    unsigned hit_count = observation->hit_counts[index], total = observation->trial_count;
    unsigned minority = MIN(hit_count, total - hit_count);
    return total >= 2 * minority + MIN_VOTE_LEAD && total >= 4 * minority;
}

static bool is_stable(const struct observation *observation, size_t access_count)
{
    for (size_t i = 0; i < access_count; i++)
        if (!observation_is_decided(observation, i))
            return false;
    return true;
}

/* A trial that passes among many that fail is probably disturbed between its controls. */
enum observation_status trial_observe(struct cache_probe *probe, struct set_group group,
                                      const struct access_sequence *sequence,
                                      unsigned min_trial_count, struct observation *observation)
{
    observation->trial_count = 0;
    memset(observation->hit_counts, 0, sequence->count * sizeof(*observation->hit_counts));
    for (unsigned disturbed_count = 0; disturbed_count <= 6 + 3 * observation->trial_count;) {
        const struct cache_set *set =
            &group.sets[random_get_below(&probe->seed, (uint32_t)group.count)];
        if (probe_is_stopped(probe))
            break;
        disturbed_count += !run_trial(probe, set, sequence, observation);
        if (observation->trial_count < min_trial_count)
            continue;
        if (is_stable(observation, sequence->count))
            return OBSERVATION_STABLE;
        if (observation->trial_count >= MAX_VOTE_TRIALS)
            return OBSERVATION_UNSTABLE;
    }
    return OBSERVATION_DISTURBED;
}

/* With too many lines each lap has a miss, so a false pass needs two misread ones. */
bool trial_check_capacity(struct cache_probe *probe, const struct cache_set *set, size_t line_count)
{
    struct trial_builder builder = begin_trial(probe, set);
    add_sweep(&builder, line_count);
    add_control(&builder, line_count, line_count);
    add_lap(&builder, OPCODE_MEASURE, line_count);
    unsigned pass_count = 0;
    for (int i = 0; i < CAPACITY_TRIALS && pass_count < CAPACITY_PASSES; i++)
        pass_count += probe_run(probe) &&
                      !probe_count_misses(probe, probe->baseline_end, probe->operation_count);
    return pass_count == CAPACITY_PASSES;
}

bool trial_check_conflicts(struct cache_probe *probe, const struct cache_set *set,
                           unsigned way_count)
{
    size_t line_count = MIN(set->colour->lines.count, 3 * (size_t)way_count);
    size_t max_hit_count = way_count + way_count / 4;
    struct trial_builder builder = begin_trial(probe, set);
    add_lap(&builder, OPCODE_LOAD, line_count);
    for (size_t block = line_count; block-- > 0;)
        add_access(&builder, OPCODE_MEASURE, block);
    for (int clean_count = 0; clean_count < CONFLICT_TRIALS && !probe_is_stopped(probe);) {
        if (!probe_run(probe))
            continue;
        if (line_count <=
            max_hit_count + probe_count_misses(probe, probe->baseline_end, probe->operation_count))
            return true;
        clean_count++;
    }
    return false;
}

bool trial_was_quiet(const struct cache_probe *probe, const struct probe_statistics *start)
{
    double expected_count = (double)(probe->statistics.trial_count - start->trial_count);
    double passed_count =
        expected_count - (double)(probe->statistics.disturbed_count - start->disturbed_count);
    for (unsigned reading = 0; reading < 2 * probe->way_count; reading++)
        expected_count *= 1 - MIN(probe_get_error_rate(probe), MAX_ERROR_RATE);
    return passed_count >= MIN_QUIET_RATIO * expected_count;
}
