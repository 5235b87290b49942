#include "bench/measure/event_deferral.h"

static bool can_defer(const struct measurement *m, const struct event *event)
{
    return !event->is_deferred && !m->group;
}

void deferral_discard_counter(struct measurement *m, unsigned pass, uint64_t counter,
                              bool may_retry, const char *reason)
{
    bool has_moved = false;
    for (size_t i = 0; i < m->event_count; i++) {
        struct event *event = &m->events[i];
        if (!event_is_on_counter(event, pass, counter))
            continue;
        m->result.counts[i] = (struct event_result){};
        if (may_retry && can_defer(m, event)) {
            event->pass = m->pass_count;
            event->is_deferred = has_moved = true;
        } else {
            event_reject(event, "%s", reason);
        }
    }
    m->pass_count += has_moved;
}

void deferral_move_unscheduled(struct measurement *m, unsigned pass)
{
    uint64_t counters = 0;
    for (struct event *event = m->events; event < m->events + m->event_count; event++) {
        if (!event->is_unscheduled || !can_defer(m, event))
            continue;
        event->is_unscheduled = false;
        event->reason[0] = '\0';
        counters |= BIT(event->counter);
    }
    for (uint64_t counter = 0; counter < PMU_COUNTERS; counter++)
        if (counters & BIT(counter))
            deferral_discard_counter(m, pass, counter, true, "");
}
