#include "tests/unit/support/simulated_cache.h"

#include "bench/stats/random.h"

#define LINE_SIZE 64
#define LINES_PER_PAGE (DEVICE_PAGE_SIZE / LINE_SIZE)
#define FOREIGN_TAG 0x80000000
#define OPERATION_SECONDS 20e-9
#define RUN_SECONDS 10e-6

/* The ticks of a load that L1, L2, L3 and memory serve. */
static const uint32_t latencies[] = {48, 56, 100, 260};

static bool draw_event(struct simulated_cache *cache, double probability)
{
    return probability > 0 && random_get_below(&cache->seed, 1000000) < probability * 1e6;
}

static bool access_level(struct simulated_cache *cache, struct simulated_level *level,
                         uint32_t line)
{
    unsigned number = line % level->set_count;
    struct set_model *set = &level->sets[number];
    return level->access ? level->access(cache, set, number, line) : set_model_access(set, line);
}

/* Returns the index of the level that serves `line`. */
static unsigned load_line(struct simulated_cache *cache, uint32_t line)
{
    unsigned index = 0;
    while (index < CACHE_MAX_LEVEL && cache->levels[index].way_count &&
           !access_level(cache, &cache->levels[index], line))
        index++;
    return index;
}

static uint32_t measure_line(struct simulated_cache *cache, uint32_t line)
{
    unsigned index = load_line(cache, line);
    if (draw_event(cache, cache->error_rate))
        index = index < cache->tested_level ? cache->tested_level : cache->tested_level - 1;
    uint32_t ticks = latencies[cache->has_flat_latency ? 0 : MIN(index, CACHE_MAX_LEVEL)],
             step = cache->device.resolution;
    return step > 1 ? (ticks + random_get_below(&cache->seed, step)) / step * step : ticks;
}

static void flush_line(struct simulated_cache *cache, uint32_t line)
{
    for (struct simulated_level *level = cache->levels; level < cache->levels + CACHE_MAX_LEVEL;
         level++) {
        if (!level->way_count)
            continue;
        struct set_model *set = &level->sets[line % level->set_count];
        if (cache->keeps_flushed_ages)
            set->valid_mask &= ~(uint32_t)BIT(set_model_find_way(set, line));
        else
            set_model_flush(set, line);
    }
}

static bool run_operations(struct cache_device *device, struct cache_operation *operations,
                           size_t count, uint32_t)
{
    struct simulated_cache *cache = (struct simulated_cache *)device;
    struct simulated_level *tested = &cache->levels[cache->tested_level - 1];
    for (struct cache_operation *operation = operations; operation < operations + count;
         operation++) {
        uint32_t line = cache->frames[operation->offset / DEVICE_PAGE_SIZE] * LINES_PER_PAGE +
                        operation->offset % DEVICE_PAGE_SIZE / LINE_SIZE;
        if (draw_event(cache, cache->intrusion_rate))
            access_level(cache, tested,
                         FOREIGN_TAG + line % tested->set_count +
                             tested->set_count * random_get_below(&cache->seed, 1000));
        if (operation->opcode == OPCODE_LOAD)
            load_line(cache, line);
        else if (operation->opcode == OPCODE_MEASURE)
            operation->reading = measure_line(cache, line);
        else if (operation->opcode == OPCODE_FLUSH)
            flush_line(cache, line);
    }
    cache->seconds += RUN_SECONDS + (double)count * OPERATION_SECONDS;
    return true;
}

static double get_seconds(struct cache_device *device)
{
    return ((struct simulated_cache *)device)->seconds;
}

static void init_level(struct simulated_cache *cache, struct simulated_level *level)
{
    level->sets = arena_alloc(&cache->arena, level->set_count * sizeof(*level->sets));
    for (unsigned number = 0; number < level->set_count; number++) {
        set_model_init(&level->sets[number], &level->policy, level->way_count,
                       random_next(&cache->seed));
        for (unsigned i = 0; i < 4 * level->way_count; i++)
            set_model_access(&level->sets[number],
                             FOREIGN_TAG + random_get_below(&cache->seed, 2 * level->way_count));
    }
}

static void map_pages(struct simulated_cache *cache)
{
    cache->frames = arena_alloc(&cache->arena, cache->device.page_count * sizeof(*cache->frames));
    for (uint32_t page = 0; page < cache->device.page_count; page++) {
        uint32_t other =
            cache->has_scattered_pages ? random_get_below(&cache->seed, page + 1) : page;
        cache->frames[page] = cache->frames[other];
        cache->frames[other] = page;
    }
    cache->device.contiguous_bytes = cache->has_scattered_pages ? DEVICE_PAGE_SIZE : 2 * MiB;
}

const struct json *simulated_cache_run(struct simulated_cache *cache,
                                       const struct cache_experiment *experiment,
                                       double timeout_seconds)
{
    for (unsigned i = 0; i < CACHE_MAX_LEVEL; i++) {
        struct simulated_level *level = &cache->levels[i];
        if (!cache->geometries[i + 1].line_size)
            cache->geometries[i + 1] =
                (struct cache_geometry){level->way_count, level->set_count, LINE_SIZE};
        init_level(cache, level);
    }
    cache->tested_level = experiment->level;
    cache->device.run = run_operations;
    cache->device.get_seconds = get_seconds;
    cache->device.page_count =
        (uint32_t)set_map_count_pages(cache->geometries, experiment->level,
                                      experiment_count_lines(experiment, cache->geometries));
    map_pages(cache);
    cache->run = (struct experiment_run){
        experiment,
        {&cache->device, &cache->arena, experiment->level, cache->geometries, .seed = cache->seed},
        timeout_seconds,
        .status = &cache->status};
    experiment_execute(&cache->run);
    const struct json *fields =
        json_parse(&cache->arena, text_string(&cache->run.fields), cache->run.fields.length);
    text_free(&cache->run.fields);
    return fields;
}
