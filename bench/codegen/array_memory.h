/*
 * Maps a kernel's output arrays. They are not among the kernel's regions, so they are neither
 * flushed, restored nor taken for consumed input.
 */
#pragma once

#include "bench/kernel/output_array.h"
#include "bench/platform/platform.h"

struct kernel_memory;

struct mapped_array {
    struct region region; /* its size is 0 while it is not mapped */
    uint64_t capacity;    /* in elements */
};

/* Maps the arrays of the kernel of `memory`. Returns false with `error` set on failure. */
bool array_memory_map(struct kernel_memory *memory, struct error *error);

/* Unmaps those arrays of `memory` that are mapped. */
void array_memory_close(struct kernel_memory *memory);
