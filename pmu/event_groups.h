/* Groups events that must be counted in the same pass, such as the two operands of a ratio. */
#pragma once

#include "lib/arena.h"
#include "lib/string_list.h"
#include "pmu/pmu.h"

/* Events that fit in one pass, as indexes into `event_grouping.events`. Groups may overlap. */
struct event_group {
    size_t *members, count;
};

struct event_grouping {
    struct arena *arena;
    const struct pmu *pmu;
    struct event *const *events;
    struct event_group *groups;
    size_t count;
};

/*
 * Adds the `count` events at `indexes` to the group of `grouping` that lacks the fewest of them and
 * still fits in one pass. If there is none and `may_create` is set, creates a group. Returns the
 * group's number, starting at 1, or 0 if the events do not fit.
 */
unsigned event_group_add(struct event_grouping *grouping, const size_t *indexes, size_t count,
                         bool may_create);

/*
 * Adds the user's groups `texts`, whose members are among the first `count` events of `grouping`.
 * Rejects the members of a group that does not fit in one pass, unless the group is weak or their
 * index is below `required_count`. Returns the number of each event's first such group, or 0.
 */
unsigned *event_group_add_listed(struct event_grouping *grouping, const struct string_list *texts,
                                 size_t count, size_t required_count);

/*
 * Like pmu_assign_counters(), where `groups[i]` is the group number of `events[i]`, or 0. Each
 * group gets its own pass, and the ungrouped events share further passes. The group of `events[0]`
 * comes first, since its cycle count is the reference for later passes. Returns the pass count.
 */
unsigned pmu_assign_groups(const struct pmu *pmu, struct event *events, const unsigned *groups,
                           size_t count);
