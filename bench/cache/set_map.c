#include "bench/cache/set_map.h"

#include "bench/cache/eviction.h"
#include "bench/cache/replacement.h"
#include "bench/stats/random.h"
#include "lib/libc.h"

#define MIN_FILLERS 16
#define MAX_FILLERS 48
#define SPARE_PAGES 192
#define MAX_PREFIX_PAGES 8192
#define ADDRESS_ATTEMPTS 3
#define MAX_CALIBRATION_FAILURES 3
/* A number of ways that the CPU does not report must be measured so many times in a row. */
#define CONFIRMATION_COUNT 3
/* Odd, so that successive attempts visit every set of a page. */
#define ATTEMPT_STRIDE 23

/* Generous values stand in for a geometry that the CPU does not report. */
static unsigned get_way_count(const struct cache_geometry *geometries, unsigned level)
{
    return geometries[level].way_count ?: 8 * MIN(level, 2);
}

static unsigned count_colours(const struct cache_geometry *geometries, unsigned level)
{
    const struct cache_geometry *geometry = &geometries[level];
    if (!geometry->set_count)
        return 1U << (3 * level - 1);
    return (geometry->set_count * geometry->line_size - 1) / DEVICE_PAGE_SIZE + 1;
}

/* The pool of L3 has one colour of L2, and that of L2 has every colour of L1. */
static size_t count_fillers(const struct cache_geometry *geometries, unsigned level)
{
    if (level == 1)
        return 0;
    size_t line_count = get_way_count(geometries, level - 1);
    line_count *= level == 2 ? count_colours(geometries, 1) : 1;
    return MAX(MIN_FILLERS, MIN(2 * line_count, MAX_FILLERS));
}

size_t set_map_count_lines(const struct cache_geometry *geometries, unsigned level,
                           size_t block_count)
{
    return MAX(block_count, MIN(3 * get_way_count(geometries, level), SEQUENCE_MAX_BLOCKS));
}

uint64_t set_map_count_pages(const struct cache_geometry *geometries, unsigned level,
                             size_t line_count)
{
    uint64_t per_colour = (line_count + get_way_count(geometries, level)) * 3 / 2 + 16;
    return count_colours(geometries, level) * per_colour + SPARE_PAGES;
}

unsigned set_map_get_sets_per_page(const struct set_map *map)
{
    const struct cache_geometry *geometry = &map->probe->geometries[map->probe->level];
    return MIN(DEVICE_PAGE_SIZE / geometry->line_size, geometry->set_count ?: DEVICE_PAGE_SIZE);
}

unsigned set_map_get_set_count(const struct set_map *map)
{
    return map->probe->geometries[map->probe->level].set_count ?: set_map_get_sets_per_page(map);
}

static uint32_t get_page_offset(const struct set_map *map, uint32_t number)
{
    return number % set_map_get_sets_per_page(map) *
           map->probe->geometries[map->probe->level].line_size;
}

/* A random order keeps stride prefetchers idle. */
static void shuffle_pages(struct page_list list, uint64_t *seed)
{
    for (size_t i = 1; i < list.count; i++) {
        uint32_t other = random_get_below(seed, (uint32_t)i + 1), page = list.pages[i];
        list.pages[i] = list.pages[other];
        list.pages[other] = page;
    }
}

static void init_map(struct set_map *map)
{
    struct cache_probe *probe = map->probe;
    size_t colour_count = count_colours(probe->geometries, probe->level);
    map->colours = arena_alloc(probe->arena, colour_count * sizeof(struct page_colour *));
    for (uint32_t page = 1; page < probe->device->page_count; page++)
        ARENA_PUSH(probe->arena, map->all_pages.pages, map->all_pages.count, page);
    if (probe->level < CACHE_MAX_LEVEL)
        return;
    struct cache_probe *inner_probe = arena_alloc(probe->arena, sizeof(*inner_probe));
    *inner_probe = *probe;
    inner_probe->level--;
    map->inner = arena_alloc(probe->arena, sizeof(*map->inner));
    *map->inner =
        (struct set_map){inner_probe, set_map_count_lines(probe->geometries, inner_probe->level, 0),
                         .takes_all_lines = true};
}

/* Sets `*pool` to the pages that can have the colour of the set `number`. */
static bool get_pool(struct set_map *map, uint32_t number, struct page_list *pool,
                     struct error *error)
{
    *pool = map->all_pages;
    if (!map->inner)
        return true;
    struct cache_set inner_set;
    map->inner->probe->deadline_seconds = map->probe->deadline_seconds;
    bool is_found =
        set_map_find_set(map->inner, number % set_map_get_set_count(map->inner), &inner_set, error);
    map->probe->has_failed |= map->inner->probe->has_failed;
    if (!is_found)
        return fail_in(error, "L2, whose sets the search of L3 needs");
    *pool = inner_set.colour->lines;
    return pool->count >= SPARE_PAGES ||
           fail(error, "too few pages of one L2 set were found in the time allowed");
}

/* Takes the pages whose physical address selects the colour `index`, if the index is not hashed. */
static void select_by_address(struct set_map *map, unsigned index, struct page_colour *colour)
{
    struct cache_probe *probe = map->probe;
    unsigned colour_count = count_colours(probe->geometries, probe->level);
    *colour = (struct page_colour){};
    for (uint32_t page = 1; page < probe->device->page_count; page++) {
        bool is_line = page % colour_count == index;
        struct page_list *list = is_line ? &colour->lines : &colour->fillers;
        if (is_line ? map->takes_all_lines || list->count < map->line_count
                    : list->count < count_fillers(probe->geometries, probe->level))
            ARENA_PUSH(probe->arena, list->pages, list->count, page);
    }
    shuffle_pages(colour->lines, &probe->seed);
    shuffle_pages(colour->fillers, &probe->seed);
}

static bool has_known_colour(struct set_map *map, uint32_t page_offset, uint32_t page)
{
    struct cache_probe *probe = map->probe;
    for (size_t i = 0; i < count_colours(probe->geometries, probe->level); i++) {
        const struct page_colour *colour = map->colours[i];
        if (colour && page_list_contains(colour->lines, page))
            return true;
        if (colour &&
            eviction_check_page(probe, page_offset, colour->fillers,
                                (struct page_list){colour->lines.pages, map->line_count}, page))
            return true;
    }
    return false;
}

static bool search_new_colour(struct set_map *map, uint32_t page_offset, struct page_list pool,
                              struct page_colour *colour)
{
    struct cache_probe *probe = map->probe;
    while (pool.count > SPARE_PAGES / 2 &&
           has_known_colour(map, page_offset, pool.pages[pool.count - 1]))
        pool.count--;
    size_t colour_count = count_colours(probe->geometries, probe->level) /
                          (map->inner ? count_colours(probe->geometries, 2) : 1);
    size_t prefix_count =
        MAX(colour_count, 1) * (2 * get_way_count(probe->geometries, probe->level) + 8);
    struct colour_search search = {
        .page_offset = page_offset,
        .target_page = pool.pages[pool.count - 1],
        .pool = {pool.pages, pool.count - 1},
        .filler_count = count_fillers(probe->geometries, probe->level),
        .line_count = map->line_count,
        .max_prefix_count = MIN(prefix_count, MAX_PREFIX_PAGES),
    };
    return eviction_search_colour(probe, &search, colour);
}

/* The attempts to find one colour. */
struct colour_attempts {
    unsigned count, calibration_failure_count;
    unsigned way_count, agreement_count; /* of the latest attempts that found lines */
};

/*
 * Another thread's lines make a set seem smaller, and lines that stay in L2 make one of L3 seem
 * larger, however often it is measured.
 */
static bool is_way_count_credible(const struct cache_probe *probe,
                                  const struct colour_attempts *attempts)
{
    unsigned expected = probe->way_count ?: probe->geometries[probe->level].way_count;
    if (attempts->way_count == 0 || attempts->way_count == expected || probe->way_count)
        return attempts->way_count && attempts->way_count == expected;
    return attempts->agreement_count >= CONFIRMATION_COUNT &&
           (attempts->way_count > expected ? probe->level < CACHE_MAX_LEVEL || !expected
                                           : probe->device->is_isolated);
}

static bool should_try_address(const struct set_map *map, const struct colour_attempts *attempts)
{
    const struct cache_probe *probe = map->probe;
    uint64_t colour_count = count_colours(probe->geometries, probe->level);
    if (probe->way_count)
        return map->is_by_address;
    if (map->inner || !probe->geometries[probe->level].set_count ||
        (probe->level > 1 && colour_count == 1))
        return false;
    return colour_count == 1 ||
           (attempts->count < ADDRESS_ATTEMPTS &&
            colour_count * DEVICE_PAGE_SIZE <= probe->device->contiguous_bytes);
}

/* The lines overflow this level several times, but should stay in the next. */
static void select_calibration_lines(struct cache_probe *probe, uint32_t page_offset,
                                     struct page_list pool)
{
    size_t filler_count = count_fillers(probe->geometries, probe->level);
    size_t capacity = (size_t)count_colours(probe->geometries, probe->level) *
                      get_way_count(probe->geometries, probe->level);
    probe->calibration = (struct calibration_lines){
        page_offset,
        {pool.pages, filler_count},
        {pool.pages + filler_count, MIN(pool.count - filler_count, 5 * capacity + 64)}};
}

/* Makes one attempt to fill in the colour of `set`. Sets `error` if it learns why that fails. */
static bool try_colour(struct set_map *map, struct cache_set set, struct page_colour *colour,
                       struct page_list pool, struct colour_attempts *attempts, struct error *error)
{
    struct cache_probe *probe = map->probe;
    shuffle_pages(pool, &probe->seed);
    select_calibration_lines(probe, set.page_offset, pool);
    if ((!probe->way_count || attempts->count > 0) && !probe_calibrate(probe, error)) {
        attempts->calibration_failure_count++;
        return false;
    }
    map->is_by_address = should_try_address(map, attempts);
    if (map->is_by_address)
        select_by_address(map, set.number / set_map_get_sets_per_page(map), colour);
    else if (!search_new_colour(map, set.page_offset, pool, colour))
        return false;
    unsigned way_count = eviction_measure_ways(probe, &set);
    /* Addresses that give more ways than the CPU reports are spread over several sets. */
    if (map->is_by_address && probe->level > 1 &&
        way_count > get_way_count(probe->geometries, probe->level))
        return false;
    attempts->agreement_count =
        way_count == attempts->way_count ? attempts->agreement_count + 1 : 1;
    attempts->way_count = way_count;
    if (way_count && way_count != (probe->way_count ?: probe->geometries[probe->level].way_count))
        error_set(error, "a set held %u lines instead of %u: another thread may be using the cache",
                  way_count, probe->way_count ?: get_way_count(probe->geometries, probe->level));
    return is_way_count_credible(probe, attempts) && trial_check_conflicts(probe, &set, way_count);
}

static bool find_colour(struct set_map *map, uint32_t number, struct page_colour *colour,
                        struct error *error)
{
    struct page_list pool;
    struct colour_attempts attempts = {};
    if (!get_pool(map, number, &pool, error))
        return false;
    error_set(error, "no eviction set was found in the time allowed");
    for (; !probe_is_stopped(map->probe) &&
           attempts.calibration_failure_count < MAX_CALIBRATION_FAILURES;
         attempts.count++) {
        uint32_t page_offset = get_page_offset(map, number + attempts.count * ATTEMPT_STRIDE);
        if (try_colour(map, (struct cache_set){number, page_offset, colour}, colour, pool,
                       &attempts, error)) {
            map->probe->way_count = attempts.way_count;
            if (map->takes_all_lines && !map->is_by_address)
                eviction_extend_colour(map->probe, page_offset, pool, colour);
            return true;
        }
    }
    return false;
}

bool set_map_find_set(struct set_map *map, uint32_t number, struct cache_set *set,
                      struct error *error)
{
    if (!map->colours)
        init_map(map);
    struct page_colour **slot = &map->colours[number / set_map_get_sets_per_page(map)];
    if (!*slot) {
        struct page_colour *colour = arena_alloc(map->probe->arena, sizeof(*colour));
        if (!find_colour(map, number, colour, error))
            return false;
        *slot = colour;
    }
    *set = (struct cache_set){number, get_page_offset(map, number), *slot};
    return true;
}

bool set_map_find_group(struct set_map *map, struct set_list list, struct set_group *group,
                        struct error *error)
{
    *group = (struct set_group){};
    for (uint32_t i = 0; i < (list.count ?: set_map_get_sets_per_page(map)); i++) {
        struct cache_set set;
        if (!set_map_find_set(map, list.count ? list.numbers[i] : i, &set, error))
            return false;
        if (trial_check_conflicts(map->probe, &set, map->probe->way_count))
            ARENA_PUSH(map->probe->arena, group->sets, group->count, set);
        else if (list.count)
            return fail(error, "no eviction set was found for set %u", set.number);
    }
    return group->count > 0 || fail(error, "no eviction set was found in the time allowed");
}
