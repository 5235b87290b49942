/*
 * The latency of a load that hits in L1, and of one that goes to DRAM, as two histograms.
 *
 *     barecount run examples/latency_histogram.c
 *
 * Both include the cost of reading the clock, so their difference is the miss penalty.
 */
#include "timed_load.h"

BC_ABOUT("histograms of the latency of cache hits and misses");
BC_PARAM(loads, "1000");
BC_BUFFER(uint8_t, lines, "256K", "4K");
BC_OUTPUT_ARRAY(uint32_t, hit, "loads", "ticks");
BC_OUTPUT_ARRAY(uint32_t, miss, "loads", "ticks");

/* A step of more than a page gives the prefetchers no stream to follow. */
enum { LINE_COUNT = 4096, LINE_STEP = 67, LINE_BYTES = 64 };

void bc_body(void)
{
    for (int64_t i = 0; i < loads; i++) {
        const uint8_t *line = lines + i * LINE_STEP % LINE_COUNT * LINE_BYTES;
        /* The first load fills the TLB, so that the miss includes no page walk. */
        time_load(line);
        hit[i] = time_load(line);
        flush_line(line);
        miss[i] = time_load(line);
    }
}
