/*
 * Keeps the control block and the areas mapped between the kernels of a session. Creating their
 * shared memory again would take a quarter of a short request.
 */
#pragma once

#include "bench/platform/platform.h"

/* Returns true if the cache takes over the mapping of `region` on `cpu`, which is not used again.
 */
bool area_cache_keep(const struct cpu_context *cpu, const struct region *region);

/* If the cache has a mapping that suits `region` on `cpu`, zeroes it, sets `region` and returns
 * true. */
bool area_cache_take(const struct cpu_context *cpu, struct region *region);

/* Unmaps what the cache holds. Call it before mapping anything else, such as code, or forking. */
void area_cache_flush(void);
