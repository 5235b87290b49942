/* The memory system that an experiment runs on: a CPU's, or in the tests a simulated one. */
#pragma once

#include "arch/access_loop.h"

#define DEVICE_MAX_OPERATIONS 81920
#define DEVICE_PAGE_SIZE 4096

struct cache_operation {
    uint32_t offset; /* in the device's buffer */
    enum access_opcode opcode;
    uint32_t reading; /* of an OPCODE_MEASURE, after the run; it is greater for a miss */
};

struct cache_device {
    /*
     * Executes the `count` `operations`, and itself uses no memory near `page_offset` in any page.
     * Returns false if the device has failed, or the job was cancelled.
     */
    bool (*run)(struct cache_device *device, struct cache_operation *operations, size_t count,
                uint32_t page_offset);
    /* Returns the time since any fixed instant. */
    double (*get_seconds)(struct cache_device *device);

    uint32_t page_count;       /* of the buffer, in units of DEVICE_PAGE_SIZE */
    uint64_t contiguous_bytes; /* the size of its aligned, physically contiguous parts */
    uint32_t resolution;       /* of a reading of the clock; 0 for a counter */
    bool is_isolated;          /* no other thread uses the caches */
};
