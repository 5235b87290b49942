/*
 * The memory of REGION_HEAP regions. A heap takes much of the free memory and uses little of it,
 * and some firmware overwrites all that is freed, a byte at a time. Released blocks are therefore
 * kept for later regions. Call these functions on the boot thread.
 */
#pragma once

#include "bench/platform/platform.h"

/*
 * Returns memory for `region`, preferably on its expected node, and reduces its size to that of the
 * memory. Returns null if too little is free.
 */
uint8_t *program_heaps_allocate(struct region *region);

/* Keeps the block at `memory`, from program_heaps_allocate(), for a later region. */
void program_heaps_release(void *memory);

/* Returns the released blocks to the firmware. Returns false if there were none. */
bool program_heaps_trim(void);
