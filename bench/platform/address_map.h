/* The virtual addresses of a kernel's memory. The unmapped gaps make a stray access fault. */
#pragma once

#include "lib/base.h"

#define CODE_ADDRESS (256 * MiB)
#define CODE_LIMIT (64 * MiB)
#define DATA_ADDRESS (512 * MiB)
#define DATA_LIMIT (512 * MiB)
/* The data fragments of a hosted kernel, whose program covers DATA_ADDRESS. */
#define HOSTED_DATA_ADDRESS (992 * MiB)
#define AREA_ADDRESS(index) (1536 * MiB + (index) * (32 * MiB))
#define AREA_SIZE MiB
#define CONTROL_ADDRESS UINT64_C(0x76540000)

/*
 * Where a process has `address_shift` fewer virtual address bits than ADDRESS_BITS, as on a
 * Raspberry Pi, the buffers' addresses and maximum size are scaled down to fit.
 */
#define ADDRESS_BITS 47
#define BUFFER_LIMIT(address_shift) (BIT(40) >> (address_shift))
#define BUFFER_ADDRESS(index, address_shift) ((BIT(45) + (index) * BIT(41)) >> (address_shift))

/* Indexes for BUFFER_ADDRESS() after those of a kernel's buffers, and of the placements' spacer. */
enum {
    HEAP_INDEX = 12,
    MAIN_STACK_INDEX,
    STAGE_STACK_INDEX,
    CHECKPOINT_INDEX,
    FIRST_SESSION_INDEX
};
