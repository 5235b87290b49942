/*
 * Assigns events to counters in the minimum number of passes. With N passes, each counter and each
 * extra MSR can serve N events, so choosing them is a matching with capacities, and binary search
 * finds the least N. Each event is then an edge between its counter and its extra MSR, and by
 * König's theorem N colours (the passes) always suffice for the edges of such a bipartite graph.
 */
#include "lib/arena.h"
#include "lib/libc.h"
#include "pmu/bipartite_matching.h"
#include "pmu/driver.h"

/* An event with `tripled` set uses counters 0 and 1, and needs this one to be idle. */
#define THIRD_COUNTER 2

/* An event that needs a counter, and is the first with its encoding. */
struct item {
    struct event *event;
    uint64_t counters; /* the usable counters that it allows */
    /* the extra MSRs that it allows, as a mask of indexes into `assignment.extras` */
    uint64_t extras;
    unsigned extra; /* the chosen index */
};

struct assignment {
    struct arena arena;
    struct item *items;
    size_t item_count;
    unsigned alone_count;
    uint32_t extras[MATCHING_SLOTS];
    unsigned extra_count;
    struct matching_class *classes;

    /* The schedules: for each counter and each extra MSR, the item that uses it in each pass. */
    unsigned pass_count;
    struct item **on_counter[MATCHING_SLOTS], **on_extra[MATCHING_SLOTS];
};

static unsigned get_extra_index(struct assignment *state, uint32_t extra_msr)
{
    for (unsigned i = 0; i < state->extra_count; i++)
        if (state->extras[i] == extra_msr)
            return i;
    if (state->extra_count == MATCHING_SLOTS)
        die("events name more extra registers than any CPU has");
    state->extras[state->extra_count] = extra_msr;
    return state->extra_count++;
}

static uint64_t get_usable_counters(const struct pmu *pmu, struct event *event)
{
    uint64_t counters = event->counters & pmu->usable;
    if (event->paired)
        counters &= pmu->usable >> 1;
    if (counters)
        return counters;
    uint64_t disabled =
        (event->counters | (event->paired ? event->counters << 1 : 0)) & ~pmu->usable;
    if (!pmu->driver)
        return event_reject(event, "%s", pmu->unavailable_reason);
    char name[32];
    pmu_format_counters(BIT(get_lowest_bit(disabled)), name, sizeof(name));
    return event_reject(event, "the event needs %s, which is disabled: %s", name,
                        pmu->disabled_reasons[get_lowest_bit(disabled)]);
}

static void add_item(struct assignment *state, struct event *event, uint64_t counters)
{
    struct item *item = &state->items[state->item_count++];
    *item = (struct item){.event = event, .counters = counters};
    for (unsigned i = 0; i < event->encoding_count; i++)
        if (event->encodings[i].extra_msr)
            item->extras |= BIT(get_extra_index(state, event->encodings[i].extra_msr));
    /* TakenAlone does not apply to fixed counters, so a fixed one saves a pass. */
    if (event->alone && (counters & ~PMU_PROGRAMMABLE))
        item->counters &= ~PMU_PROGRAMMABLE;
    else if (event->alone)
        state->alone_count++;
}

static bool is_alone(const struct item *item)
{
    return item->event->alone && (item->counters & PMU_PROGRAMMABLE);
}

static bool is_pair(const struct item *item)
{
    return !is_alone(item) && item->event->paired;
}

static bool is_single(const struct item *item)
{
    return !is_alone(item) && !item->event->paired;
}

#define EACH_ITEM(item, state, test)                                                               \
    for (struct item *item = (state)->items; item < (state)->items + (state)->item_count; item++)  \
        if (test(item))

static struct matching make_matching(const struct assignment *state, unsigned pass_count)
{
    struct matching matching = {.classes = state->classes};
    for (unsigned slot = 0; slot < MATCHING_SLOTS; slot++)
        matching.capacity[slot] = pass_count;
    return matching;
}

static bool match_counters(struct assignment *state, struct matching *matching,
                           bool (*is_selected)(const struct item *))
{
    EACH_ITEM (item, state, is_selected)
        if (!matching_add_item(matching, item->counters))
            return false;
    EACH_ITEM (item, state, is_selected)
        item->event->counter = matching_assign_slot(matching, item->counters);
    return true;
}

/*
 * Matches items to counters that each serve `pass_count` of them. Pairs are matched first, leaving
 * capacity for the events that allow only one counter. That is optimal, because on CPUs that pair
 * counters every other event allows any counter.
 */
static bool choose_counters(struct assignment *state, unsigned pass_count)
{
    unsigned pinned[MATCHING_SLOTS] = {};
    unsigned tripled_count = 0;
    EACH_ITEM (item, state, is_pair)
        tripled_count += item->event->tripled;
    EACH_ITEM (item, state, is_single)
        if (count_set_bits(item->counters) == 1)
            pinned[get_lowest_bit(item->counters)]++;
    struct matching pairs = make_matching(state, pass_count);
    for (unsigned slot = 0; slot < MATCHING_SLOTS; slot += 2)
        pairs.capacity[slot] -= MIN(pass_count, MAX(pinned[slot], pinned[slot + 1]));
    if (!match_counters(state, &pairs, is_pair))
        return false;

    struct matching singles = make_matching(state, pass_count);
    singles.preferred = ~PMU_PROGRAMMABLE;
    for (unsigned slot = 0; slot < MATCHING_SLOTS; slot++) {
        if (slot < PMU_FIRST_FIXED)
            singles.assigned[slot] = pairs.load[slot & ~1U];
        else
            singles.capacity[slot] += state->alone_count;
        singles.capacity[slot] -= singles.assigned[slot];
    }
    singles.capacity[THIRD_COUNTER] -= tripled_count;
    singles.assigned[THIRD_COUNTER] += tripled_count;
    return match_counters(state, &singles, is_single);
}

static bool has_extra(const struct item *item)
{
    return is_single(item) && item->extras;
}

static uint64_t get_allowed_extras(struct assignment *state, const struct item *item)
{
    const struct event *event = item->event;
    return event->tied ? BIT(get_extra_index(state, event->encodings[event->counter].extra_msr))
                       : item->extras;
}

static bool choose_extras(struct assignment *state, unsigned pass_count)
{
    struct matching matching = make_matching(state, pass_count);
    EACH_ITEM (item, state, has_extra)
        if (!matching_add_item(&matching, get_allowed_extras(state, item)))
            return false;
    EACH_ITEM (item, state, has_extra) {
        struct event *event = item->event;
        item->extra = matching_assign_slot(&matching, get_allowed_extras(state, item));
        event->encoding_index = 0;
        while (event->encodings[event->encoding_index].extra_msr != state->extras[item->extra])
            event->encoding_index++;
    }
    return true;
}

static bool choose_resources(struct assignment *state, unsigned pass_count)
{
    return choose_counters(state, pass_count) && choose_extras(state, pass_count);
}

/* Chooses counters and extra MSRs. Returns the pass count, not counting TakenAlone events. */
static unsigned minimize_passes(struct assignment *state)
{
    unsigned high = (unsigned)state->item_count;
    for (unsigned low = 0; low < high;) {
        unsigned middle = (low + high) / 2;
        if (choose_resources(state, middle))
            high = middle;
        else
            low = middle + 1;
    }
    choose_resources(state, high);
    return high;
}

/* Returns the schedule of one counter or extra MSR, and allocates it on first use. */
static struct item **get_schedule(struct assignment *state, struct item ***schedules,
                                  unsigned index)
{
    if (!schedules[index])
        schedules[index] = arena_alloc(&state->arena, state->pass_count * sizeof(struct item *));
    return schedules[index];
}

static unsigned find_free_pass(struct item *const *schedule)
{
    unsigned pass = 0;
    while (schedule[pass])
        pass++;
    return pass;
}

static void set_occupant(struct assignment *state, struct item *item, struct item *occupant)
{
    const struct event *event = item->event;
    get_schedule(state, state->on_counter, event->counter)[event->pass] = occupant;
    if (event->paired)
        get_schedule(state, state->on_counter, event->counter + 1)[event->pass] = occupant;
    if (event->tripled)
        get_schedule(state, state->on_counter, THIRD_COUNTER)[event->pass] = occupant;
    if (item->extras)
        get_schedule(state, state->on_extra, item->extra)[event->pass] = occupant;
}

/*
 * Moves `item` to `target_pass`, and recursively any conflicting item to the pass that it leaves.
 */
static void swap_passes(struct assignment *state, struct item *item, unsigned target_pass)
{
    const struct event *event = item->event;
    set_occupant(state, item, nullptr);
    struct item *next = state->on_counter[event->counter][target_pass];
    if (!next)
        next = state->on_extra[item->extra][target_pass];
    if (next)
        swap_passes(state, next, event->pass);
    item->event->pass = target_pass;
    set_occupant(state, item, item);
}

/* Colours one edge: gives `item` a pass in which its counter and its extra MSR are both free. */
static void assign_pass(struct assignment *state, struct item *item)
{
    unsigned pass = find_free_pass(get_schedule(state, state->on_counter, item->event->counter));
    if (item->extras) {
        struct item **schedule = get_schedule(state, state->on_extra, item->extra);
        if (schedule[pass])
            swap_passes(state, schedule[pass], find_free_pass(schedule));
    }
    item->event->pass = pass;
    set_occupant(state, item, item);
}

static bool is_plain(const struct item *item)
{
    return is_single(item) && !item->extras;
}

/* Returns the number of passes. */
static unsigned assign_items(struct assignment *state)
{
    unsigned pass = minimize_passes(state);
    state->pass_count = pass + state->alone_count;
    EACH_ITEM (item, state, is_pair)
        assign_pass(state, item);
    EACH_ITEM (item, state, has_extra)
        assign_pass(state, item);
    EACH_ITEM (item, state, is_plain)
        assign_pass(state, item);
    EACH_ITEM (item, state, is_alone) {
        struct event *event = item->event;
        event->pass = pass++;
        event->counter = get_lowest_bit(item->counters);
        event->encoding_index = event->tied ? event->counter : 0;
    }
    return pass;
}

/* Orders events so that those which can share a counter compare equal. */
static int compare_encodings(const struct event *a, const struct event *b)
{
    uint64_t keys[2][5 + MAX_ENCODINGS] = {};
    for (size_t i = 0; i < 2; i++) {
        const struct event *event = i ? b : a;
        uint64_t *key = keys[i];
        *key++ = event->counters;
        *key++ = event->extra_value;
        *key++ = event->alone;
        *key++ = event->paired;
        *key++ = event->encodings[0].extra_msr;
        for (unsigned n = 0; n < event->encoding_count; n++)
            *key++ = event->encodings[n].select;
    }
    return memcmp(keys[0], keys[1], sizeof(keys[0]));
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = *(struct event *const *)left;
    const struct event *b = *(struct event *const *)right;
    int order = compare_encodings(a, b);
    return order ? order : (a > b) - (a < b);
}

static bool needs_counter(const struct event *event)
{
    return !event->reason[0] && event->counters;
}

/* Returns, for each event that needs a counter, the first event with the same encoding. */
static struct event **find_originals(struct arena *arena, struct event *events, size_t count)
{
    struct event **sorted = arena_alloc(arena, count * sizeof(struct event *));
    struct event **originals = arena_alloc(arena, count * sizeof(struct event *));
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        if (needs_counter(&events[i]))
            sorted[length++] = &events[i];
    qsort(sorted, length, sizeof(struct event *), compare_events);
    for (size_t i = 0, first = 0; i < length; i++) {
        if (compare_encodings(sorted[first], sorted[i]) != 0)
            first = i;
        originals[sorted[i] - events] = sorted[first];
    }
    return originals;
}

unsigned pmu_assign_counters(const struct pmu *pmu, struct event *events, size_t count)
{
    struct assignment state = {};
    state.items = arena_alloc(&state.arena, count * sizeof(struct item));
    state.classes = arena_alloc(&state.arena, count * sizeof(struct matching_class));
    struct event **originals = find_originals(&state.arena, events, count);
    for (struct event *event = events; event < events + count; event++) {
        event->pass = event->counter = event->encoding_index = 0;
        event->is_deferred = event->is_unscheduled = false;
        uint64_t counters = needs_counter(event) ? get_usable_counters(pmu, event) : 0;
        if (counters && originals[event - events] == event)
            add_item(&state, event, counters);
    }

    unsigned pass_count = assign_items(&state);
    pass_count = MAX(pass_count, 1);
    for (struct event *event = events; event < events + count; event++) {
        const struct event *original = originals[event - events];
        if (original) {
            event->pass = original->pass;
            event->counter = original->counter;
            event->encoding_index = original->encoding_index;
        } else if (!event->reason[0] && event->write_count) {
            /* The writes could change what any other event counts, even on a fixed counter. */
            event->pass = pass_count++;
        }
    }
    arena_free(&state.arena);
    return pass_count;
}
