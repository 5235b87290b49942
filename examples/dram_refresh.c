/*
 * The interval between DRAM refreshes. Loads of one flushed line take about equally long, except
 * those that wait for a refresh.
 *
 *     barecount run examples/dram_refresh.c
 *
 * The peak in the histogram of `stalls` is the period, in ticks of the clock. Expect 7.8 us for
 * DDR3 and DDR4, and 3.9 us for DDR5 or for hot memory.
 */
#include "timed_load.h"

BC_ABOUT("intervals between the loads that a DRAM refresh stalls");
BC_PARAM(loads, "8192");
BC_BUFFER(uint8_t, line, "64", "64");
BC_OUTPUT_ARRAY(uint32_t, latency, "loads", "ticks");
BC_OUTPUT_ARRAY(uint64_t, stalls, "loads", "ticks");

static uint32_t stall_ticks;

static uint32_t time_miss(void)
{
    flush_line(line);
    return time_load(line);
}

/* A refresh takes 160 ns or more, so a stalled load is well above the mean. */
void bc_once(void)
{
    uint64_t total = 0;
    for (int64_t i = 0; i < loads; i++)
        total += time_miss();
    stall_ticks = (uint32_t)(total * 3 / 2 / (uint64_t)loads);
}

void bc_body(void)
{
    for (int64_t i = 0; i < loads; i++) {
        latency[i] = time_miss();
        if (latency[i] > stall_ticks)
            BC_APPEND(stalls);
    }
}
