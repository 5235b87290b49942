/* Applies what bc_address, bc_alias, bc_executable and bc_physical ask of a buffer's mapping. */
#pragma once

#include "bench/platform/platform.h"

struct kernel_memory;

/* Returns true if one of those directives names buffer `index`, which then starts at a page. */
bool buffer_mapping_is_custom(const struct kernel *kernel, size_t index);

/*
 * Adjusts `region`, whose size and page size are set, for buffer `index` of `memory`. The buffers
 * before it must be mapped.
 */
bool buffer_mapping_configure(const struct kernel_memory *memory, size_t index,
                              struct region *region, struct error *error);
