#include "arch/arch.h"

/* Without the barrier, the count may be read ahead of earlier instructions. */
uint64_t clock_read(void)
{
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

/* On most cores yield is a nop, but it makes an emulator schedule the next CPU. */
void cpu_relax(void)
{
    __asm__ volatile("isb; yield");
}
