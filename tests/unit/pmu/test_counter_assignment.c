#include "pmu/driver.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

#define FIXED(n) BIT(PMU_FIRST_FIXED + (n))
#define MAX_BRUTE_FORCE_EVENTS 8

static uint64_t get_used_counters(const struct event *event)
{
    return BIT(event->counter) | (event->paired ? BIT(event->counter + 1) : 0);
}

static bool is_allowed(const struct pmu *pmu, const struct event *event)
{
    return (event->counters & BIT(event->counter)) && !(get_used_counters(event) & ~pmu->usable) &&
           event->encoding_index < event->encoding_count &&
           (!event->tied || event->encoding_index == event->counter);
}

/* The conflict rules, written independently of the algorithm. */
static bool has_conflict(const struct event *a, const struct event *b)
{
    uint32_t extra = a->encodings[a->encoding_index].extra_msr;
    bool both_programmable = a->counter < PMU_FIRST_FIXED && b->counter < PMU_FIRST_FIXED;
    return a->pass == b->pass &&
           ((get_used_counters(a) & get_used_counters(b)) ||
            /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `encoding_index` is valid */
            (extra && extra == b->encodings[b->encoding_index].extra_msr) ||
            (both_programmable && (a->alone || b->alone)));
}

static void assert_valid(const struct pmu *pmu, const struct event *events, size_t count,
                         unsigned pass_count)
{
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(events[i].reason, "");
        assert_true(events[i].pass < pass_count && is_allowed(pmu, &events[i]));
        for (size_t j = 0; j < i; j++)
            if (has_conflict(&events[i], &events[j]))
                fail_msg("events %zu and %zu clash", j, i);
    }
}

/* Tries every counter, encoding and pass. Passes are interchangeable, so it uses them in order. */
static bool brute_force(const struct pmu *pmu, struct event *events, size_t done, size_t count,
                        unsigned used_passes, unsigned pass_count)
{
    if (done == count)
        return true;
    struct event *event = &events[done];
    for (event->pass = 0; event->pass < MIN(used_passes + 1, pass_count); event->pass++) {
        EACH_COUNTER (counter, event->counters) {
            event->counter = (unsigned)counter;
            for (event->encoding_index = 0; event->encoding_index < event->encoding_count;
                 event->encoding_index++) {
                bool is_free = is_allowed(pmu, event);
                for (size_t j = 0; j < done && is_free; j++)
                    is_free = !has_conflict(event, &events[j]);
                if (is_free && brute_force(pmu, events, done + 1, count,
                                           MAX(used_passes, event->pass + 1), pass_count))
                    return true;
            }
        }
    }
    return false;
}

static struct event make_event(uint64_t number, uint64_t counters)
{
    return (struct event){.counters = counters, .encodings = {{number, 0}}, .encoding_count = 1};
}

static void add_encodings(struct event *event, uint64_t extras)
{
    uint64_t select = event->encodings[0].select;
    event->encoding_count = 0;
    EACH_COUNTER (extra, extras)
        event->encodings[event->encoding_count++] =
            (struct event_encoding){select, 0x1a6 + (uint32_t)extra};
}

static uint64_t make_random_subset(uint64_t *seed, uint64_t set)
{
    uint64_t subset = 0;
    while (!subset)
        subset = random_next(seed) & set;
    return subset;
}

static struct event make_random_intel(uint64_t *seed, uint64_t number, uint64_t usable)
{
    uint64_t kind = random_next(seed) % 12;
    struct event event = make_event(number, make_random_subset(seed, usable & PMU_PROGRAMMABLE));
    if (kind < 2)
        event.counters = (kind ? event.counters : 0) | FIXED(random_next(seed) % 2);
    else if (kind < 8)
        add_encodings(&event, make_random_subset(seed, 7));
    event.alone = random_next(seed) % 10 == 0;
    return event;
}

static struct event make_random_tied(uint64_t *seed, uint64_t number, uint64_t usable)
{
    struct event event = make_event(number, make_random_subset(seed, usable & PMU_PROGRAMMABLE));
    event.tied = random_next(seed) % 2;
    if (event.tied)
        add_encodings(&event, 15);
    return event;
}

static struct event make_random_amd(uint64_t *seed, uint64_t number, uint64_t usable)
{
    bool paired = random_next(seed) % 2;
    struct event event = make_event(number, paired ? usable & usable >> 1 & 0x15 : usable);
    if (random_next(seed) % 3 == 0)
        event.counters = BIT(get_highest_bit(make_random_subset(seed, event.counters)));
    event.paired = paired;
    event.alone = random_next(seed) % 16 == 0;
    return event;
}

typedef struct event generator(uint64_t *seed, uint64_t number, uint64_t usable);

static void compare_with_brute_force(generator *generate, uint64_t always, uint64_t sometimes)
{
    static struct pmu pmu;
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        struct event events[MAX_BRUTE_FORCE_EVENTS];
        size_t count = 1 + random_next(&seed) % MAX_BRUTE_FORCE_EVENTS;
        pmu.usable = always | (random_next(&seed) & sometimes);
        for (size_t i = 0; i < count; i++)
            events[i] = generate(&seed, i, pmu.usable);
        unsigned pass_count = pmu_assign_counters(&pmu, events, count);
        assert_valid(&pmu, events, count, pass_count);
        assert_true(brute_force(&pmu, events, 0, count, 0, pass_count));
        if (brute_force(&pmu, events, 0, count, 0, pass_count - 1))
            fail_msg("round %d: %u passes, but fewer will do", round, pass_count);
    }
}

TEST(test_assign_counters_minimizes_passes_with_extra_msrs)
{
    compare_with_brute_force(make_random_intel, 0x3 | FIXED(0) | FIXED(1), 0xc);
}

TEST(test_assign_counters_minimizes_passes_with_tied_encodings)
{
    compare_with_brute_force(make_random_tied, 0x5, 0xa);
}

TEST(test_assign_counters_minimizes_passes_with_pairs)
{
    compare_with_brute_force(make_random_amd, 0x3, 0x3c);
}

TEST(test_assign_counters_handles_max_event_count)
{
    enum { EVENT_COUNT = 2048 };
    static struct event events[EVENT_COUNT];
    static struct pmu pmu = {.usable = 0xff | FIXED(0) | FIXED(1)};
    uint64_t seed = 2;
    for (size_t i = 0; i < EVENT_COUNT; i++)
        events[i] = make_random_intel(&seed, i, pmu.usable);
    assert_valid(&pmu, events, EVENT_COUNT, pmu_assign_counters(&pmu, events, EVENT_COUNT));

    for (size_t i = 0; i < EVENT_COUNT; i++) {
        events[i] = make_event(i, i < EVENT_COUNT / 2 ? 0xff : 0xf);
        if (i % 4 == 0)
            add_encodings(&events[i], 3);
    }
    assert_int_equal(pmu_assign_counters(&pmu, events, EVENT_COUNT), EVENT_COUNT / 8);
    assert_valid(&pmu, events, EVENT_COUNT, EVENT_COUNT / 8);
}

static struct event assigned[8];

#define ASSIGN(pmu, ...)                                                                           \
    assign_events(pmu, (const char *[]){"cycles", "instructions", __VA_ARGS__, nullptr})

static unsigned assign_events(const struct pmu *pmu, const char *const *names)
{
    size_t count = 0;
    for (; names[count]; count++)
        pmu_resolve_event(pmu, names[count], &assigned[count]);
    return pmu_assign_counters(pmu, assigned, count);
}

TEST(test_assign_counters_puts_cycles_and_instructions_in_first_pass)
{
    for (size_t i = 0; fake_cpu_get_name(i); i++) {
        struct pmu *pmu = fake_pmu_select(fake_cpu_get_name(i));
        ASSIGN(pmu, "r01c4", "r02c4", "r08c4", "r10c4", "r20c4", "r40c4");
        assert_int_equal(assigned[0].pass + assigned[1].pass, 0);
        if (pmu->present & FIXED(0))
            assert_int_equal(BIT(assigned[0].counter) | BIT(assigned[1].counter),
                             FIXED(0) | FIXED(1));
    }
}

TEST(test_assign_counters_shares_counter_for_equal_encodings)
{
    struct pmu *pmu = fake_pmu_select("k10");
    assert_int_equal(ASSIGN(pmu, "r76", "rc0", "branches", "rc2", "cycles:u"), 1);
    assert_int_equal(assigned[2].counter, assigned[0].counter);
    assert_int_equal(assigned[5].counter, assigned[4].counter);
    assert_int_not_equal(assigned[6].counter, assigned[0].counter);
}

TEST(test_assign_counters_isolates_events_that_write_msrs)
{
    struct pmu *pmu = fake_pmu_select("skylake");
    assert_int_equal(ASSIGN(pmu, "msr/0x706,0x700=1/", "aperf", "msr/0x706,0x700=2/", "ticks"), 3);
    const unsigned expected[] = {0, 0, 1, 0, 2, 0};
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
        assert_int_equal(assigned[i].pass, expected[i]);
}

TEST(test_assign_counters_avoids_disabled_counters)
{
    struct pmu *pmu = fake_pmu_select("haswell");
    assert_int_equal(ASSIGN(pmu, "r0148", "branches", "branch-misses", "cache-misses"), 1);
    pmu_disable_counter(pmu, 2, "dead");
    pmu_disable_counter(pmu, PMU_FIRST_FIXED + 1, "dead");
    assert_int_equal(pmu_assign_counters(pmu, assigned, 6), 2);
    assert_string_equal(assigned[2].reason, "the event needs counter 2, which is disabled: dead");
    assert_in_range(assigned[0].counter, 0, 3);

    pmu_mark_unavailable(pmu, "gone");
    assert_int_equal(pmu_assign_counters(pmu, assigned, 6), 1);
    assert_string_equal(assigned[0].reason, "gone");
    assert_int_equal(pmu_assign_counters(pmu, assigned, 0), 1);
}
