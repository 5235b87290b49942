#include "bench/measure/perf_metrics.h"

#define FRACTION_SCALE 255.0

void perf_metrics_share_counter(struct event *events, size_t count)
{
    for (const struct event *metric = events; metric < events + count; metric++)
        for (struct event *slots = events; metric->perf_metric && slots < events + count; slots++)
            if (slots->counters & metric->counters &&
                slots->encodings[0].select == metric->encodings[0].select)
                slots->counters = metric->counters;
}

static double get_slot_count(const struct pass *pass, const struct pass_column *column,
                             size_t round, size_t block)
{
    return (double)harness_get_end_reading(&pass->harness, round, block, column->probe);
}

double perf_metrics_get_count(const struct pass *pass, const struct pass_column *column,
                              size_t round, size_t block)
{
    uint64_t reading = harness_get_end_reading(&pass->harness, round, block, column->metrics_probe);
    uint8_t fraction = (uint8_t)(reading >> 8 * (pass->m->events[column->event].perf_metric - 1));
    return get_slot_count(pass, column, round, block) * fraction / FRACTION_SCALE;
}

void perf_metrics_record_round(const struct pass *pass, struct pass_column *column, size_t round)
{
    double start = get_slot_count(pass, column, round, 1) -
                   (double)harness_get_count(&pass->harness, round, 1, column->probe);
    column->reset_count += start < get_slot_count(pass, column, round, 0);
    for (size_t block = 0; block < 2; block++) {
        double slots = get_slot_count(pass, column, round, block);
        if (column->round_count == 0 || slots < column->min_slots[block])
            column->min_slots[block] = slots;
    }
    column->round_count++;
}

bool perf_metrics_check_reset(const struct pass *pass, const struct pass_column *column)
{
    return 2 * column->reset_count > column->round_count ||
           event_reject(
               &pass->m->events[column->event],
               "the slots were not reset, so the PERF_METRICS fraction includes other code");
}

/* Each block's fraction is rounded, and more samples do not average that error out. */
void perf_metrics_set_resolution(const struct pass_column *column, struct series *series)
{
    double shorter = column->min_slots[0], longer = column->min_slots[1];
    series->resolution = (shorter + longer) / FRACTION_SCALE;
    series->total = longer - shorter;
}
