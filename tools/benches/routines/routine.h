/* What the routines of the repeatability benchmarks share. They are C11, like all C kernels. */
#pragma once

#include <barecount.h>

/* The benchmarks of the gate plant a regression by defining this as 103 or 104. */
#ifndef WORK_PERCENT
#define WORK_PERCENT 100
#endif

static inline uint32_t generate_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* Fills `text` with words, numbers and line feeds, identically in every run. */
static inline void fill_text(uint8_t *text, size_t length)
{
    static const char *const tokens[] = {"the ", "cycles ", "17, ",  "-3 ",
                                         "of ",  "1024\n",  "line ", "65535 "};
    uint64_t state = 1;
    for (size_t i = 0; i < length;)
        for (const char *token = tokens[generate_random(&state) >> 29]; *token && i < length;)
            text[i++] = (uint8_t)*token++;
}
