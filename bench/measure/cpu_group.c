#include "bench/measure/cpu_group.h"

/* The `barrier_count` of a member that runs a background load, and so passes every barrier. */
#define BARRIER_EXEMPT UINT32_MAX

/* A member that was preempted for more than this fraction of its time was no steady load. */
#define MAX_PREEMPTED_FRACTION 0.1

/* A sampling window is extended until each co-runner has this many rounds, for at most this long.
 */
#define MIN_TIMED_ROUNDS 12
#define MIN_EMULATED_ROUNDS 3
#define MAX_WINDOW_SECONDS 1.0

#define LOAD(object) __atomic_load_n(&(object), __ATOMIC_SEQ_CST)
#define STORE(object, value) __atomic_store_n(&(object), value, __ATOMIC_SEQ_CST)
#define ADD(object, value) __atomic_add_fetch(&(object), value, __ATOMIC_SEQ_CST)

typedef bool member_predicate(const struct group_member *peer, const struct group_member *own);

static struct group_member *get_own_member(const struct measurement *m)
{
    return &m->group->members[m->rank];
}

static bool is_true_for_all(const struct measurement *m, size_t count, member_predicate *predicate)
{
    for (size_t i = 0; i < count; i++)
        if (!predicate(&m->group->members[i], get_own_member(m)))
            return false;
    return true;
}

static void wake_peers(const struct measurement *m)
{
    for (size_t i = 0; i < m->group->size; i++)
        if (i != m->rank)
            platform_wake(m->group->members[i].cpu);
}

static bool abort_for_peer(struct measurement *m)
{
    m->status.aborted_by_peer = true;
    return status_fail(&m->status, STATUS_ERROR, "another core of the group stopped");
}

/*
 * Sleeps until `predicate` holds for the first `count` members. The member that makes it true finds
 * it so without sleeping, and wakes the others.
 */
static bool wait_until(struct measurement *m, size_t count, member_predicate *predicate,
                       bool ignores_failures)
{
    if (is_true_for_all(m, count, predicate))
        wake_peers(m);
    while (!is_true_for_all(m, count, predicate))
        if ((LOAD(m->group->failure_count) && !ignores_failures) || !platform_wait(m->cpu))
            return abort_for_peer(m);
    return true;
}

static bool has_arrived(const struct group_member *peer, const struct group_member *own)
{
    return LOAD(peer->barrier_count) >= own->barrier_count;
}

/* Adds the current times, multiplied by `sign`, to the totals of this member. */
static void account_time(const struct measurement *m, double sign)
{
    if (!m->group)
        return;
    get_own_member(m)->preempted_seconds += sign * platform_get_preempted_seconds(m->cpu);
    get_own_member(m)->seconds += sign * ticks_to_seconds(m->cpu, clock_read());
}

void cpu_group_enter_critical(struct measurement *m)
{
    account_time(m, -1);
    platform_enter_critical(m->cpu, m->deadline_ticks);
}

void cpu_group_leave_critical(struct measurement *m)
{
    platform_leave_critical(m->cpu);
    account_time(m, 1);
}

void cpu_group_signal_arrival(struct measurement *m)
{
    if (m->group)
        ADD(get_own_member(m)->barrier_count, 1);
}

bool cpu_group_has_arrived(const struct measurement *m)
{
    return !m->group ||
           (is_true_for_all(m, m->group->size, has_arrived) && !LOAD(m->group->absent_count));
}

bool cpu_group_wait_barrier(struct measurement *m)
{
    if (!m->group)
        return true;
    cpu_group_signal_arrival(m);
    /* Members that are done sleep until they know whether a background load is needed. */
    for (size_t i = 0; i < m->group->measuring_count; i++)
        if (LOAD(m->group->members[i].is_done))
            platform_wake(m->group->members[i].cpu);
    return wait_until(m, m->group->size, has_arrived, false);
}

bool cpu_group_poll(struct measurement *m)
{
    if (platform_has_pending_requests(m->cpu)) {
        ADD(m->group->absent_count, 1);
        platform_leave_critical(m->cpu);
        platform_service_requests(m->cpu);
        platform_enter_critical(m->cpu, m->deadline_ticks);
        ADD(m->group->absent_count, -1U);
    }
    return !LOAD(m->group->failure_count) || abort_for_peer(m);
}

static bool is_done(const struct group_member *peer, const struct group_member *)
{
    return LOAD(peer->is_done);
}

/* Returns whether `peer` is done, or has started a pass that `own` does not have. */
static bool has_decided(const struct group_member *peer, const struct group_member *own)
{
    return is_done(peer, own) || LOAD(peer->barrier_count) > own->barrier_count;
}

bool cpu_group_is_done(const struct measurement *m)
{
    return is_true_for_all(m, m->group->measuring_count, is_done);
}

bool cpu_group_finish_sampling(struct measurement *m)
{
    STORE(get_own_member(m)->is_done, true);
    return wait_until(m, m->group->measuring_count, has_decided, false);
}

void cpu_group_start_background_load(struct measurement *m, uint64_t execution_count)
{
    get_own_member(m)->round_work = (double)execution_count * (double)MAX(m->work, 1);
    STORE(get_own_member(m)->barrier_count, BARRIER_EXEMPT);
    wake_peers(m);
}

bool cpu_group_times_corunners(const struct measurement *m)
{
    return m->group && m->group->size > m->group->measuring_count &&
           m->kernel->grouping != GROUPING_PAIRS;
}

/* Only the first window is extended, by at most a quarter of the time that is left. */
void cpu_group_toggle_window(struct measurement *m)
{
    if (m->rank != 0 || !cpu_group_times_corunners(m) || ADD(m->group->window, 1) != 1)
        return;
    uint64_t now = clock_read(), ticks_left = MAX(m->deadline_ticks, now) - now;
    m->group->window_deadline_ticks =
        now + MIN(seconds_to_ticks(m->cpu, MAX_WINDOW_SECONDS), ticks_left / 4);
}

/* Rounds are timed end to end, so the rate is the real load, with the set-up and the harness. */
void cpu_group_time_round(struct measurement *m)
{
    struct group_member *own = get_own_member(m);
    if (m->rank < m->group->measuring_count)
        return;
    uint64_t now = clock_read();
    unsigned window = LOAD(m->group->window);
    if (window % 2 && window == own->last_window)
        interval_sums_add(&own->round_ticks, (double)(now - own->last_round_ticks));
    own->last_window = window;
    own->last_round_ticks = now;
}

bool cpu_group_has_timed_corunners(const struct measurement *m)
{
    if (m->rank != 0 || !cpu_group_times_corunners(m) ||
        clock_read() >= m->group->window_deadline_ticks)
        return true;
    size_t min_count = m->cpu->info.is_emulated ? MIN_EMULATED_ROUNDS : MIN_TIMED_ROUNDS;
    for (size_t i = m->group->measuring_count; i < m->group->size; i++)
        if (LOAD(m->group->members[i].round_ticks.count) < min_count)
            return false;
    return true;
}

bool cpu_group_was_preempted(const struct group_member *member)
{
    return member->preempted_seconds > MAX_PREEMPTED_FRACTION * member->seconds;
}

bool cpu_group_has_smt_sibling(const struct measurement *m)
{
    for (size_t i = 0; m->group && i < m->group->size; i++)
        if (i != m->rank && cpu_shares_core(&m->group->members[i].cpu->location, &m->cpu->location))
            return true;
    return false;
}

static bool has_closed(const struct group_member *peer, const struct group_member *)
{
    return LOAD(peer->is_closed);
}

/* Returns the member that failed first, preferring any to one that only waited; or null. */
static const struct group_member *find_first_failure(const struct cpu_group *group)
{
    const struct group_member *first = nullptr;
    for (size_t i = 0; i < group->size; i++) {
        const struct group_member *member = &group->members[i];
        if (member->failure_rank && (!first || member->failure_rank < first->failure_rank))
            first = member;
    }
    return first;
}

/* A co-runner has no result of its own, so its status goes into the results of its peers. */
static bool propagate_failure(struct measurement *m, const struct group_member *failed)
{
    bool is_corunner = failed >= m->group->members + m->group->measuring_count;
    m->status.fault = (struct fault_info){};
    return status_fail(&m->status, is_corunner ? failed->status : STATUS_SKIPPED, "%s core %u: %s",
                       is_corunner ? "the co-runner on" : "skipped after a failure on",
                       failed->cpu->location.number, failed->error.message);
}

static void check_preemption(struct measurement *m)
{
    for (size_t i = 0; i < m->group->size; i++) {
        const struct group_member *peer = &m->group->members[i];
        if (i == m->rank || !cpu_group_was_preempted(peer))
            continue;
        for (size_t event = 0; event < m->event_count; event++)
            m->result.counts[event].is_noisy = true;
        status_set(&m->status, STATUS_NOISY, "core %u ran other programs for %.0f%% of the time",
                   peer->cpu->location.number,
                   100 * MIN(peer->preempted_seconds / peer->seconds, 1));
        return;
    }
}

bool cpu_group_close(struct measurement *m, bool ok)
{
    if (!m->group)
        return ok;
    struct group_member *own = get_own_member(m);
    /* A member that only stopped for a peer's failure does not report one of its own. */
    if (!ok && (!m->status.aborted_by_peer || m->status.code == STATUS_TIMEOUT)) {
        own->status = m->status.code;
        own->error = m->status.error;
        /* A member that only timed out while it waited ranks after all others. */
        own->failure_rank =
            ADD(m->group->failure_count, 1) + (m->status.aborted_by_peer ? m->group->size : 0);
        wake_peers(m);
    }
    STORE(own->is_closed, true);
    if (!wait_until(m, m->group->size, has_closed, true))
        return false;
    const struct group_member *failed = find_first_failure(m->group);
    if (!failed && ok)
        check_preemption(m);
    if (!failed || failed == own || (!ok && !m->status.aborted_by_peer))
        return ok;
    return propagate_failure(m, failed);
}
