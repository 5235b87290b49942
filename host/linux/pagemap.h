/* Finds the physical address of a buffer through /proc/self/pagemap. */
#pragma once

#include "bench/platform/platform.h"

/*
 * Sets `physical` of the mapped `region`. Fails, and marks it as unsupported, if Linux hides the
 * address or the pages are not contiguous.
 */
bool linux_find_physical(struct region *region, struct error *error);
