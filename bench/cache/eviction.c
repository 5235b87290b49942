#include "bench/cache/eviction.h"

#include "bench/cache/replacement.h"
#include "lib/libc.h"

#define VOTE_LEAD 2
#define TARGET_LOADS 3
#define MIN_LAPS 3
/* A short list gets more laps, after which a full set gives up the target under any policy. */
#define MIN_LOADS 256
#define MAX_GATHERED (2 * CACHE_MAX_WAYS)

bool page_list_contains(struct page_list list, uint32_t page)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.pages[i] == page)
            return true;
    return false;
}

bool eviction_check_page(struct cache_probe *probe, uint32_t page_offset, struct page_list fillers,
                         struct page_list list, uint32_t target_page)
{
    probe_begin(probe, page_offset, fillers);
    /* A line that has never hit may be the next victim, which any one line of its set evicts. */
    for (int i = 0; i < TARGET_LOADS; i++) {
        probe_evict_inner(probe);
        probe_add(probe, OPCODE_LOAD, target_page);
    }
    for (size_t lap = 0; lap < MAX(MIN_LAPS, MIN_LOADS / (list.count + fillers.count + 1)); lap++) {
        probe_evict_inner(probe);
        probe_add_all(probe, OPCODE_LOAD, list);
    }
    size_t index = probe_add(probe, OPCODE_MEASURE, target_page);
    int lead = 0;
    while (lead > -VOTE_LEAD && lead < VOTE_LEAD && !probe_is_stopped(probe))
        if (probe_run(probe))
            lead += probe_is_hit(probe, index) ? -1 : 1;
    return lead == VOTE_LEAD;
}

static void swap_pages(uint32_t *pages, size_t a, size_t b)
{
    uint32_t page = pages[a];
    pages[a] = pages[b];
    pages[b] = page;
}

/* The pool starts with provisional fillers, which may have any colour, and then the eviction set.
 */
struct search_state {
    struct cache_probe *probe;
    const struct colour_search *search;
    uint32_t *pages; /* the pool after those fillers */
    size_t page_count;
};

static bool is_evicted_by_prefix(const struct search_state *state, size_t count, uint32_t page)
{
    const struct colour_search *search = state->search;
    return eviction_check_page(state->probe, search->page_offset,
                               (struct page_list){search->pool.pages, search->filler_count},
                               (struct page_list){state->pages, count}, page);
}

/* Returns whether two tests of `page` against the first `count` pages both give `is_evicted`. */
static bool confirm_page(const struct search_state *state, size_t count, uint32_t page,
                         bool is_evicted)
{
    for (int i = 0; i < 2; i++)
        if (is_evicted_by_prefix(state, count, page) != is_evicted)
            return false;
    return !probe_is_stopped(state->probe);
}

/*
 * The shortest prefix that evicts the target ends with a page of its colour. Moves such pages to
 * the front until they suffice, and returns their count, or 0. An error only adds a harmless page.
 */
static size_t gather_eviction_set(const struct search_state *state)
{
    uint32_t target = state->search->target_page;
    size_t limit = MIN(state->page_count, state->search->max_prefix_count);
    for (size_t count = 1; count <= MAX_GATHERED && !probe_is_stopped(state->probe); count++) {
        size_t low = count - 1, high = limit;
        while (low + 1 < high) {
            size_t middle = (low + high) / 2;
            *(is_evicted_by_prefix(state, middle, target) ? &high : &low) = middle;
        }
        swap_pages(state->pages, count - 1, high - 1);
        if (confirm_page(state, count, target, true))
            return count;
    }
    return 0;
}

static struct page_list copy_pages(struct arena *arena, const uint32_t *pages, size_t count)
{
    size_t size = count * sizeof(*pages);
    return (struct page_list){memcpy(arena_alloc(arena, size), pages, size), count};
}

/* Fillers that overflow the set of the probe's certain hits would make every run fail. */
static bool check_fillers(const struct search_state *state)
{
    const struct colour_search *search = state->search;
    probe_begin(state->probe, search->page_offset,
                (struct page_list){search->pool.pages, search->filler_count});
    for (int i = 0; i < 2; i++)
        if (!probe_run(state->probe))
            return false;
    return true;
}

/*
 * The first pages that are found join the eviction set, which then overflows the set by far. A page
 * that the provisional fillers evict alone may have any colour.
 */
bool eviction_search_colour(struct cache_probe *probe, const struct colour_search *search,
                            struct page_colour *colour)
{
    struct search_state state = {probe, search, search->pool.pages + search->filler_count,
                                 search->pool.count - search->filler_count};
    size_t first = check_fillers(&state) ? gather_eviction_set(&state) : 0, end = first;
    if (first == 0)
        return false;
    for (size_t i = first; i < state.page_count && end - first < search->line_count; i++)
        if (confirm_page(&state, MIN(end, 2 * first), state.pages[i], true) &&
            !is_evicted_by_prefix(&state, 0, state.pages[i]))
            swap_pages(state.pages, end++, i);
    size_t filler_end = end;
    for (size_t i = end; i < state.page_count && filler_end - end < search->filler_count; i++)
        if (confirm_page(&state, MIN(end, first + MAX_GATHERED), state.pages[i], false))
            swap_pages(state.pages, filler_end++, i);
    if (end - first < search->line_count || filler_end - end < search->filler_count)
        return false;
    colour->lines = copy_pages(probe->arena, state.pages + first, end - first);
    colour->fillers = copy_pages(probe->arena, state.pages + end, search->filler_count);
    return true;
}

void eviction_extend_colour(struct cache_probe *probe, uint32_t page_offset, struct page_list pool,
                            struct page_colour *colour)
{
    struct page_list known = colour->lines;
    colour->lines = (struct page_list){};
    for (size_t i = 0; i < known.count + pool.count && !probe_is_stopped(probe); i++) {
        uint32_t page = i < known.count ? known.pages[i] : pool.pages[i - known.count];
        if (i < known.count ||
            (!page_list_contains(known, page) &&
             eviction_check_page(probe, page_offset, colour->fillers, known, page)))
            ARENA_PUSH(probe->arena, colour->lines.pages, colour->lines.count, page);
    }
    if (probe_is_stopped(probe))
        colour->lines = known;
}

unsigned eviction_measure_ways(struct cache_probe *probe, const struct cache_set *set)
{
    size_t limit = MIN(set->colour->lines.count, CACHE_MAX_WAYS + 1);
    size_t count = MIN(MAX(probe->geometries[probe->level].way_count, 1), limit);
    while (count > 0 && !trial_check_capacity(probe, set, count))
        count--;
    while (count > 0 && count < limit && trial_check_capacity(probe, set, count + 1))
        count++;
    return count < limit ? (unsigned)count : 0;
}
