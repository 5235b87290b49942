#include "bench/cache/age_graph.h"

#include "lib/libc.h"

#define TRIAL_COUNT 16

struct access_sequence age_graph_create_sequence(struct arena *arena, unsigned way_count)
{
    struct access_sequence sequence = {.block_count = way_count};
    for (unsigned i = 0; i <= way_count; i++)
        ARENA_PUSH(arena, sequence.accesses, sequence.count,
                   (struct block_access){ACCESS_LOAD, .block = (uint8_t)(i % way_count)});
    return sequence;
}

/* Sets `*hit_rate` for the last access of `sequence`. Returns false if `probe` stopped. */
static bool measure_last_access(struct cache_probe *probe, struct set_group group,
                                const struct access_sequence *sequence, double *hit_rate)
{
    struct observation observation;
    while (trial_observe(probe, group, sequence, TRIAL_COUNT, &observation) ==
           OBSERVATION_DISTURBED)
        if (probe_is_stopped(probe))
            return false;
    *hit_rate = (double)observation.hit_counts[sequence->count - 1] / observation.trial_count;
    return true;
}

bool age_graph_measure(struct cache_probe *probe, struct set_group group,
                       const struct access_sequence *sequence, struct age_graph *graph)
{
    size_t block_count = sequence->block_count;
    size_t line_count = MIN(group.sets->colour->lines.count, SEQUENCE_MAX_BLOCKS);
    size_t point_count = 1 + MIN(2 * (size_t)probe->way_count, line_count - block_count);
    *graph =
        (struct age_graph){*sequence, point_count,
                           arena_alloc(probe->arena, block_count * point_count * sizeof(double))};
    struct block_access *accesses =
        arena_alloc(probe->arena, (sequence->count + point_count) * sizeof(*accesses));
    memcpy(accesses, sequence->accesses, sequence->count * sizeof(*accesses));
    for (size_t age = 0; age < point_count; age++) {
        size_t last = sequence->count + age;
        struct access_sequence extended = {accesses, last + 1, .block_count = block_count + age};
        for (size_t block = 0; block < block_count; block++) {
            accesses[last] = (struct block_access){ACCESS_MEASURE, .block = (uint8_t)block};
            if (!measure_last_access(probe, group, &extended,
                                     &graph->hit_rates[block * point_count + age]))
                return false;
        }
        accesses[last] = (struct block_access){ACCESS_LOAD, .block = (uint8_t)(block_count + age)};
    }
    return true;
}
