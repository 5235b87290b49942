/* Reads the SVE vector length. It is separate from cpu.c, which is tested on any architecture. */
#include "arch/arch.h"

bool cpu_has_vectors(const struct cpu_info *cpu, unsigned bytes)
{
    uint64_t length = 0;
    if (cpu_has_feature(cpu, "sve"))
        __asm__ volatile(".arch armv8.2-a+sve\nrdvl %0, #1" : "=r"(length));
    return bytes == 16 || bytes == length;
}
