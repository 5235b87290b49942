#include "pmu/event_groups.h"

#include "lib/libc.h"
#include "pmu/driver.h"
#include "pmu/event_list.h"

/* MSR events and aliases need no counter of their own, but each one costs a read. */
#define MAX_GROUP_SIZE 40

static bool has_member(const struct event_group *group, size_t event)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->members[i] == event)
            return true;
    return false;
}

static size_t count_missing(const struct event_group *group, const size_t *indexes, size_t count)
{
    size_t missing = 0;
    for (size_t i = 0; i < count; i++)
        missing += !has_member(group, indexes[i]);
    return missing;
}

/* A cheap test that rejects most candidate groups before pmu_assign_counters() has to run. */
static bool has_too_many_events(const struct pmu *pmu, const struct event *const *events,
                                size_t count)
{
    unsigned needed = 0;
    for (size_t i = 0; i < count; i++) {
        bool needs_counter = events[i]->counters && !(events[i]->counters & ~PMU_PROGRAMMABLE);
        for (size_t j = 0; needs_counter && j < i; j++)
            needs_counter = events[j]->encodings[0].select != events[i]->encodings[0].select;
        needed += needs_counter;
    }
    return needed > count_set_bits(pmu->usable & PMU_PROGRAMMABLE);
}

static bool can_add_events(const struct event_grouping *grouping, const struct event_group *group,
                           const size_t *indexes, size_t count)
{
    const struct event *candidates[MAX_GROUP_SIZE];
    size_t total = 0;
    if (group->count + count_missing(group, indexes, count) > MAX_GROUP_SIZE)
        return false;
    for (size_t i = 0; i < group->count; i++)
        candidates[total++] = grouping->events[group->members[i]];
    for (size_t i = 0; i < count; i++)
        if (!has_member(group, indexes[i]))
            candidates[total++] = grouping->events[indexes[i]];
    if (has_too_many_events(grouping->pmu, candidates, total))
        return false;
    struct event *copies = xrealloc(nullptr, total * sizeof(*copies));
    for (size_t i = 0; i < total; i++)
        copies[i] = *candidates[i];
    bool fits = pmu_assign_counters(grouping->pmu, copies, total) == 1;
    free(copies);
    return fits;
}

static struct event_group *find_group(const struct event_grouping *grouping, const size_t *indexes,
                                      size_t count)
{
    for (size_t missing = 0; missing <= count; missing++)
        for (size_t i = 0; i < grouping->count; i++)
            if (count_missing(&grouping->groups[i], indexes, count) == missing &&
                (!missing || can_add_events(grouping, &grouping->groups[i], indexes, count)))
                return &grouping->groups[i];
    return nullptr;
}

unsigned event_group_add(struct event_grouping *grouping, const size_t *indexes, size_t count,
                         bool may_create)
{
    if (!count || count > MAX_GROUP_SIZE)
        return 0;
    struct event_group *group = find_group(grouping, indexes, count);
    if (!group) {
        if (!may_create || !can_add_events(grouping, &(struct event_group){}, indexes, count))
            return 0;
        ARENA_PUSH(grouping->arena, grouping->groups, grouping->count, (struct event_group){});
        group = &grouping->groups[grouping->count - 1];
    }
    for (size_t i = 0; i < count; i++)
        if (!has_member(group, indexes[i]))
            ARENA_PUSH(grouping->arena, group->members, group->count, indexes[i]);
    return (unsigned)(group - grouping->groups) + 1;
}

/* Returns the distinct events among the first `count` of `grouping` that `specs` names. */
static struct event_group find_members(const struct event_grouping *grouping, size_t count,
                                       const struct string_list *specs)
{
    struct event_group group = {};
    for (size_t i = 0; i < count; i++) {
        bool is_member = false;
        for (size_t j = 0; j < specs->count && !is_member; j++)
            is_member = event_is_same_spec(grouping->events[i]->name, specs->items[j]);
        if (is_member && !grouping->events[i]->reason[0])
            ARENA_PUSH(grouping->arena, group.members, group.count, i);
    }
    return group;
}

unsigned *event_group_add_listed(struct event_grouping *grouping, const struct string_list *texts,
                                 size_t count, size_t required_count)
{
    unsigned *numbers = arena_alloc(grouping->arena, count * sizeof(*numbers));
    for (size_t i = 0; i < texts->count; i++) {
        struct listed_group listed;
        if (!event_list_parse_group(grouping->arena, texts->items[i], &listed, &(struct error){}))
            continue;
        struct event_group group = find_members(grouping, count, &listed.members);
        unsigned number = event_group_add(grouping, group.members, group.count, true);
        for (size_t j = 0; j < group.count; j++) {
            size_t index = group.members[j];
            if (!numbers[index])
                numbers[index] = number;
            if (!numbers[index] && !listed.is_weak && index >= required_count)
                event_reject(grouping->events[index],
                             "its group does not fit on the counters in one pass: "
                             "split the group, or add :W to allow more passes");
        }
    }
    return numbers;
}

/*
 * Assigns the events of `group` to passes from `first_pass`, and returns the pass count. That is
 * more than 1 for group 0, or if a counter has been disabled since the group was formed.
 */
static unsigned assign_group(const struct pmu *pmu, struct event *events, const unsigned *groups,
                             size_t count, unsigned group, unsigned first_pass)
{
    struct event *members = xrealloc(nullptr, MAX(count, 1) * sizeof(*members));
    size_t size = 0;
    bool is_counted = false;
    for (size_t i = 0; i < count; i++)
        if (groups[i] == group)
            members[size++] = events[i];
    unsigned pass_count = pmu_assign_counters(pmu, members, size);
    for (size_t i = 0, next = 0; i < count; i++) {
        if (groups[i] != group)
            continue;
        events[i] = members[next++];
        events[i].pass += events[i].reason[0] ? 0 : first_pass;
        is_counted |= !events[i].reason[0];
    }
    free(members);
    return is_counted ? pass_count : 0;
}

unsigned pmu_assign_groups(const struct pmu *pmu, struct event *events, const unsigned *groups,
                           size_t count)
{
    unsigned last = 0, pass_count = 0;
    for (size_t i = 0; i < count; i++)
        last = MAX(last, groups[i]);
    unsigned first = count ? groups[0] : 0;
    for (unsigned i = first; i <= first + last; i++)
        pass_count += assign_group(pmu, events, groups, count, i % (last + 1), pass_count);
    return MAX(pass_count, 1);
}
