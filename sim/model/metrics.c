/*
 * Models PERF_METRICS. Each byte is one category's fraction, in 255ths, of the slots since the last
 * reset, so the difference of two reads is meaningless.
 */
#include "sim/model/msr.h"

#define SLOTS SIM_FIXED(3)
#define SLOTS_AND_METRICS (BIT(SLOTS) | GLOBAL_METRICS)

static unsigned get_byte_count(const struct sim_core *core)
{
    return sim_has_trait(core->cpu, SIM_METRICS_2) ? SIM_METRIC_COUNT : SIM_METRIC_COUNT / 2;
}

void sim_add_slots(struct sim_core *core, uint64_t slots)
{
    struct sim_metrics *metrics = &core->metrics;
    if (!(core->global_control & GLOBAL_METRICS))
        return;
    for (unsigned i = 0; i < get_byte_count(core); i++)
        metrics->slots[i] +=
            (double)slots * (double)core->scenario.named[SIM_NAMED_METRIC + i] / SIM_ONE;
}

static uint64_t read_metrics(struct sim_core *core, const struct sim_msr *msr)
{
    uint64_t slots = sim_read_counter(core, SLOTS), value = 0;
    if (!core->metrics.is_synchronized)
        return sim_next_random(core);
    for (unsigned i = 0; i < get_byte_count(core) && slots; i++)
        value |= (uint64_t)MIN(255 * core->metrics.slots[i] / (double)slots + 0.5, 255) << 8 * i;
    return slots ? value : *msr->storage;
}

/*
 * Intel defines the result only if PERF_METRICS and fixed counter 3 are both disabled, and the
 * counter is written first.
 */
static void write_metrics(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    *msr->storage = value;
    core->metrics.is_synchronized = !(core->global_control & SLOTS_AND_METRICS);
    for (unsigned i = 0; i < SIM_METRIC_COUNT; i++)
        core->metrics.slots[i] =
            (double)core->counters[SLOTS].value * (uint8_t)(value >> 8 * i) / 255;
}

void sim_add_metrics_msr(struct sim_core *core)
{
    static const struct sim_msr_type type = {.read = read_metrics, .write = write_metrics};
    sim_msr_add(core, MSR_PERF_METRICS, &type, 0, UINT64_MAX);
    core->metrics.is_synchronized = !core->options->junk;
}
