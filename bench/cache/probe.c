#include "bench/cache/probe.h"

#include "bench/stats/random.h"
#include "lib/libc.h"

/* No list of pages contains this one. */
#define BASELINE_PAGE 0
#define BASELINE_READINGS 4
#define BASELINE_SMOOTHING 16
#define CALIBRATION_TARGETS 8
#define CALIBRATION_ROUNDS 16
#define COARSE_CALIBRATION_ROUNDS 256
#define MAX_SWEEP_PAGES 8192
#define MAX_REPEAT_COUNT 256

void probe_init(struct cache_probe *probe, double timeout_seconds)
{
    probe->operations =
        arena_alloc(probe->arena, DEVICE_MAX_OPERATIONS * sizeof(*probe->operations));
    probe->readings = arena_alloc(probe->arena, DEVICE_MAX_OPERATIONS * sizeof(double));
    probe->repeat_count = 1;
    probe_set_timeout(probe, timeout_seconds);
}

void probe_set_timeout(struct cache_probe *probe, double timeout_seconds)
{
    probe->deadline_seconds = probe->device->get_seconds(probe->device) + timeout_seconds;
}

bool probe_is_stopped(const struct cache_probe *probe)
{
    return probe->has_failed || probe->device->get_seconds(probe->device) > probe->deadline_seconds;
}

static size_t add_operation(struct cache_probe *probe, enum access_opcode opcode, uint32_t offset)
{
    if (probe->operation_count == DEVICE_MAX_OPERATIONS)
        die("a cache experiment exceeds DEVICE_MAX_OPERATIONS");
    probe->operations[probe->operation_count] = (struct cache_operation){offset, .opcode = opcode};
    return probe->operation_count++;
}

/* A measured load follows one from the other half of its page, which absorbs a TLB miss. */
size_t probe_add(struct cache_probe *probe, enum access_opcode opcode, uint32_t page)
{
    uint32_t offset = page * DEVICE_PAGE_SIZE + probe->page_offset;
    if (opcode == OPCODE_MEASURE)
        add_operation(probe, OPCODE_LOAD, offset ^ DEVICE_PAGE_SIZE / 2);
    return add_operation(probe, opcode, offset);
}

void probe_add_all(struct cache_probe *probe, enum access_opcode opcode, struct page_list list)
{
    for (size_t i = 0; i < list.count; i++)
        probe_add(probe, opcode, list.pages[i]);
    if (opcode == OPCODE_FLUSH)
        add_operation(probe, OPCODE_BARRIER, 0);
}

void probe_evict_inner(struct cache_probe *probe)
{
    probe_add_all(probe, OPCODE_LOAD, probe->fillers);
}

void probe_begin(struct cache_probe *probe, uint32_t page_offset, struct page_list fillers)
{
    probe->operation_count = 0;
    probe->page_offset = page_offset;
    probe->fillers = fillers;
    probe_add(probe, OPCODE_LOAD, BASELINE_PAGE);
    for (int i = 0; i < BASELINE_READINGS; i++) {
        probe_evict_inner(probe);
        probe_add(probe, OPCODE_MEASURE, BASELINE_PAGE);
    }
    probe_add_all(probe, OPCODE_FLUSH, (struct page_list){(uint32_t[]){BASELINE_PAGE}, 1});
    probe->baseline_end = probe->operation_count;
}

static bool run_once(struct cache_probe *probe)
{
    struct cache_device *device = probe->device;
    probe->has_failed =
        probe->has_failed ||
        !device->run(device, probe->operations, probe->operation_count, probe->page_offset);
    return !probe->has_failed;
}

/* Each reading is limited, so that one interrupt or load from memory does not decide a mean. */
static bool run_repeatedly(struct cache_probe *probe)
{
    double limit = probe->baseline + probe->miss_penalty + probe->device->resolution;
    double weight = 1.0 / probe->repeat_count;
    memset(probe->readings, 0, probe->operation_count * sizeof(double));
    for (unsigned repeat = 0; repeat < probe->repeat_count && run_once(probe); repeat++)
        for (size_t i = 0; i < probe->operation_count; i++)
            if (probe->operations[i].opcode == OPCODE_MEASURE)
                probe->readings[i] += weight * MIN(probe->operations[i].reading, limit);
    return !probe->has_failed;
}

size_t probe_count_misses(const struct cache_probe *probe, size_t first, size_t end)
{
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        count += probe->operations[i].opcode == OPCODE_MEASURE && !probe_is_hit(probe, i);
    return count;
}

/* Moves the baseline towards the certain hits. Returns false if they were far from it. */
static bool update_baseline(struct cache_probe *probe)
{
    size_t miss_count = probe_count_misses(probe, 0, probe->baseline_end);
    double limit = probe->miss_penalty / 2, deviation = 0;
    for (size_t i = 0; i < probe->baseline_end; i++)
        if (probe->operations[i].opcode == OPCODE_MEASURE)
            deviation += MAX(-limit, MIN(probe->readings[i] - probe->baseline, limit));
    probe->baseline += deviation / BASELINE_SMOOTHING;
    probe->statistics.baseline_count += BASELINE_READINGS;
    probe->statistics.baseline_miss_count += miss_count;
    return __builtin_fabs(deviation / BASELINE_READINGS) < probe->miss_penalty / 4;
}

bool probe_run(struct cache_probe *probe)
{
    return run_repeatedly(probe) && update_baseline(probe);
}

double probe_get_error_rate(const struct cache_probe *probe)
{
    const struct probe_statistics *statistics = &probe->statistics;
    return (double)statistics->baseline_miss_count / (double)MAX(statistics->baseline_count, 1);
}

static int compare_readings(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Returns the mean of `readings`, each limited to `resolution` from the one of `rank`. Sorts them.
 */
static double get_typical_reading(uint32_t *readings, size_t count, size_t rank, double resolution)
{
    qsort(readings, count, sizeof(*readings), compare_readings);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += MAX(readings[rank] - resolution, MIN(readings[i], readings[rank] + resolution));
    return sum / (double)count;
}

/*
 * Reads CALIBRATION_TARGETS `hits` and `misses`. The latter must come from the next level, which is
 * the fastest that a miss can be, so only those of the last level are flushed.
 */
static void sample_readings(struct cache_probe *probe, struct page_list pool, uint32_t *hits,
                            uint32_t *misses)
{
    size_t hit_indexes[CALIBRATION_TARGETS], miss_indexes[CALIBRATION_TARGETS];
    size_t first = random_get_below(&probe->seed, (uint32_t)(pool.count / 4 - CALIBRATION_TARGETS));
    struct page_list targets = {pool.pages + first, CALIBRATION_TARGETS};
    struct page_list sweep = {pool.pages + pool.count / 4,
                              MIN(pool.count / 4 * 3, MAX_SWEEP_PAGES)};
    probe->operation_count = 0;
    for (size_t i = 0; i < CALIBRATION_TARGETS; i++) {
        probe_add(probe, OPCODE_LOAD, targets.pages[i]);
        probe_evict_inner(probe);
        hit_indexes[i] = probe_add(probe, OPCODE_MEASURE, targets.pages[i]);
    }
    if (probe->level == CACHE_MAX_LEVEL)
        probe_add_all(probe, OPCODE_FLUSH, targets);
    /* A policy that resists thrashing gives up old lines only for those that hit. */
    for (size_t i = 0; probe->level < CACHE_MAX_LEVEL && i < sweep.count; i++) {
        probe_add(probe, OPCODE_LOAD, sweep.pages[i]);
        probe_add(probe, OPCODE_LOAD, sweep.pages[i - MIN(i, probe->fillers.count / 2)]);
        probe_add(probe, OPCODE_LOAD, sweep.pages[i - MIN(i, probe->fillers.count)]);
    }
    for (size_t i = 0; i < CALIBRATION_TARGETS; i++)
        miss_indexes[i] = probe_add(probe, OPCODE_MEASURE, targets.pages[i]);
    run_once(probe);
    for (size_t i = 0; i < CALIBRATION_TARGETS; i++) {
        hits[i] = probe->operations[hit_indexes[i]].reading;
        misses[i] = probe->operations[miss_indexes[i]].reading;
    }
}

static void measure_penalty(struct cache_probe *probe, struct page_list pool, size_t round_count)
{
    size_t count = round_count * CALIBRATION_TARGETS;
    uint32_t *hits = xrealloc(nullptr, 2 * count * sizeof(*hits)), *misses = hits + count;
    for (size_t i = 0; i < count; i += CALIBRATION_TARGETS)
        sample_readings(probe, pool, hits + i, misses + i);
    double resolution = probe->device->resolution;
    probe->baseline = get_typical_reading(hits, count, count / 2, resolution);
    probe->miss_penalty =
        get_typical_reading(misses, count, count / 2, resolution) - probe->baseline;
    /* Other threads slow some misses, as do distant slices of L3. The threshold is for the fastest.
     */
    size_t rank = count / (probe->level == 1 ? 4 : 16);
    double fast_penalty = get_typical_reading(misses, count, rank, resolution) - probe->baseline;
    if (fast_penalty > MAX(2 * probe->level * resolution, probe->miss_penalty / 8))
        probe->miss_penalty = fast_penalty;
    free(hits);
}

bool probe_calibrate(struct cache_probe *probe, struct error *error)
{
    double resolution = probe->device->resolution;
    struct page_list pool = probe->calibration.pool;
    probe_begin(probe, probe->calibration.page_offset, probe->calibration.fillers);
    measure_penalty(probe, pool, CALIBRATION_ROUNDS);
    probe->repeat_count = 1;
    if (probe->miss_penalty > 2 * resolution)
        return true;
    if (resolution == 0)
        return fail(error, "the counter does not tell a hit from a miss");
    /* A reading's standard deviation is up to half a step. That of a mean is 1/6 of the penalty. */
    measure_penalty(probe, pool, COARSE_CALIBRATION_ROUNDS);
    double ratio = 3 * resolution / probe->miss_penalty;
    if (probe->miss_penalty <= 0 || ratio * ratio > MAX_REPEAT_COUNT)
        return fail(error,
                    "a miss takes %.1f ticks more than a hit, which a clock with steps of %.0f "
                    "cannot resolve",
                    probe->miss_penalty, resolution);
    probe->repeat_count = probe->miss_penalty > 2 * resolution ? 1 : 1 + (unsigned)(ratio * ratio);
    return true;
}
