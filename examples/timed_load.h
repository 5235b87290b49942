/* Flushes a cache line and times a load, on x86-64 and AArch64. */
#include <barecount.h>

/* Evicts the line at `address` from all caches, and waits until that is done. */
static inline void flush_line(const void *address)
{
#ifdef __aarch64__
    __asm__ __volatile__("dc civac, %0; dsb sy" : : "r"(address) : "memory");
#else
    __asm__ __volatile__("clflush (%0); mfence; lfence" : : "r"(address) : "memory");
#endif
}

/* Returns the low 32 bits of the clock. No load overlaps the reading. */
static inline uint32_t read_clock(void)
{
    uint64_t ticks;
#ifdef __aarch64__
    __asm__ __volatile__("dsb ld; isb; mrs %0, cntvct_el0; isb" : "=r"(ticks) : : "memory");
#else
    __asm__ __volatile__("lfence; rdtsc; lfence" : "=a"(ticks) : : "rdx", "memory");
#endif
    return (uint32_t)ticks;
}

/* Returns the ticks that a load from `address` takes, with one reading of the clock. */
static inline uint32_t time_load(const uint8_t *address)
{
    uint32_t start = read_clock();
    BC_KEEP(*(const volatile uint8_t *)address);
    return read_clock() - start;
}
