/* The memory that a kernel requests at fixed addresses. */
#pragma once

#include "lib/error.h"

struct kernel_memory;

/*
 * Appends a region to `memory` for each fixed mapping of its kernel, and fills it. Returns false
 * and sets `error` if an address is in use, or if the target cannot map it.
 */
bool fixed_memory_map(struct kernel_memory *memory, struct error *error);
