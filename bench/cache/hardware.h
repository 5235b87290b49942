/* The cache device of a real CPU: it runs operations through the emitted interpreter. */
#pragma once

#include "bench/cache/device.h"
#include "bench/measure/measurement.h"

struct hardware_device {
    struct cache_device device;
    struct measurement *m; /* whose status has the cause of any failure */
    struct region buffer, nodes, code;
    uint32_t handlers[OPCODE_COUNT];
    struct event miss_event; /* its name is null unless the readings come from its counter */
};

/*
 * Maps a buffer of `page_count` pages on the CPU of `m`. Readings count the misses of the cache
 * `counted_level` if there is a suitable counter, and otherwise, or if that is 0, clock ticks.
 * Returns false if `m` stopped. Call hardware_close() in either case.
 */
bool hardware_open(struct hardware_device *hardware, struct measurement *m, uint32_t page_count,
                   unsigned counted_level);

/* Stops the counter of `hardware`, and unmaps its memory. */
void hardware_close(struct hardware_device *hardware);
