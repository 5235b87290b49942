#include "bench/engine/corunner_record.h"

#include "bench/measure/cpu_group.h"
#include "bench/measure/result_record.h"

/* A rate whose uncertainty exceeds this fraction is noisy. */
#define RATE_TOLERANCE 0.05

/* Returns the work of `member` in each tick, multiplied by `scale`. */
static struct quantity get_member_rate(const struct group_member *member, double scale)
{
    struct quantity rate = interval_sums_get_rate(&member->round_ticks);
    rate.value *= member->round_work * scale;
    rate.uncertainty *= member->round_work * scale;
    rate.is_noisy = cpu_group_was_preempted(member);
    return rate;
}

/* The uncertainties add up, since co-runners that share a resource do not vary independently. */
static struct quantity get_total_rate(const struct cpu_group *group, double scale)
{
    struct quantity total = {.is_estimate = true};
    for (size_t i = group->measuring_count; i < group->size; i++) {
        struct quantity rate = get_member_rate(&group->members[i], scale);
        total.value += rate.value;
        total.uncertainty += rate.uncertainty;
        quantity_merge_flags(&total, &rate);
    }
    total.is_noisy |= total.uncertainty > RATE_TOLERANCE * total.value;
    return total;
}

void corunner_write_rate(const struct measurement *m, const struct step *step, struct text *out)
{
    if (!m->status.is_complete || !cpu_group_times_corunners(m))
        return;
    const struct cpu_group *group = m->group;
    const struct kernel *kernel = step->corunner_item->kernel;
    struct text unit = {};
    double scale = result_get_rate_unit(kernel->work ? kernel->work_unit : "execution", &unit) *
                   (double)m->cpu->clock_hz / 1e9;
    struct quantity total = get_total_rate(group, scale);
    json_open(out, "with_rate");
    quantity_write(&total, out);
    if (!total.reason) {
        json_put_string(out, "unit", unit.data);
        json_open_array(out, "per_cpu");
        for (size_t i = group->measuring_count; i < group->size; i++)
            json_put_real(out, nullptr, get_member_rate(&group->members[i], scale).value);
        json_close_array(out);
    }
    json_close(out);
    text_free(&unit);
}
