#include "../routine.h"

#define LINE_COUNT (50 * WORK_PERCENT)

BC_ABOUT("sums one word of each cache line in 320 KiB, which exceeds the L1 cache");
BC_BUFFER(uint64_t, words, "8192 * 64", "64");

void bc_once(void)
{
    for (size_t line = 0; line < LINE_COUNT; line++)
        words[8 * line] = line;
}

void bc_body(void)
{
    uint64_t sum = 0;
    for (size_t line = 0; line < LINE_COUNT; line++)
        sum += words[8 * line];
    BC_KEEP(sum);
}
