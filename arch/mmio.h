/* Access to memory-mapped device registers. */
#pragma once

#include "lib/base.h"

/*
 * Returns `address` as a pointer for one access. The compiler cannot relate it to any other
 * address, so it cannot use a load or store with writeback. On AArch64 such an instruction traps
 * with no syndrome (ESR_EL2.ISV is 0), and KVM cannot emulate it.
 */
static inline volatile void *mmio_get_pointer(uint64_t address)
{
    __asm__ volatile("" : "+r"(address));
    return (volatile void *)address;
}

/* Each of these is an lvalue, to be evaluated once for each access. */
#define MMIO8(address) (*(volatile uint8_t *)mmio_get_pointer(address))
#define MMIO32(address) (*(volatile uint32_t *)mmio_get_pointer(address))

/* Writes the low 32 bits of `value` to the register at `address`. */
static inline void mmio_write32(uint64_t address, uint64_t value)
{
    MMIO32(address) = (uint32_t)value;
}
