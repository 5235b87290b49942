/* A kernel whose check compares the built-in string functions with plain loops. */
#include <barecount.h>
#include <string.h>

#ifndef SPACE
#define SPACE 6000
#endif
#ifndef MIDDLE
#define MIDDLE 200
#endif
#define REACH (MIDDLE * 7 / 20)

static uint8_t real[SPACE];
static volatile uint8_t model[SPACE], saved[SPACE];

static void fill(size_t end)
{
    for (size_t i = 0; i < end; i++)
        real[i] = model[i] = (uint8_t)(i * 7 + i / 251);
}

static bool agree(size_t end)
{
    for (size_t i = 0; i < end; i++)
        if (real[i] != model[i])
            return false;
    return true;
}

static bool moves(size_t size, size_t to)
{
    fill(size + 2 * MIDDLE);
    for (size_t i = 0; i < size; i++)
        saved[i] = model[MIDDLE + i];
    for (size_t i = 0; i < size; i++)
        model[to + i] = saved[i];
    void *result = memmove(real + to, real + MIDDLE, size);
    return result == real + to && agree(size + 2 * MIDDLE);
}

static bool sets(size_t size)
{
    fill(size + MIDDLE);
    for (size_t i = 0; i < size; i++)
        model[3 + i] = 0xa5;
    int wide = 0x7a5;
    BC_HIDE(wide);
    return memset(real + 3, wide, size) == real + 3 && agree(size + MIDDLE);
}

static bool compares(size_t size)
{
    static uint8_t other[SPACE];
    fill(size + 1);
    memcpy(other, real, size);
    other[size] = (uint8_t)~real[size];
    bool right = memcmp(other, real, size) == 0;
    for (size_t i = size; i-- > 0;) {
        other[i] ^= 0x80;
        int order = memcmp(other, real, size);
        right &= order != 0 && (order > 0) == (other[i] > real[i]);
    }
    return right;
}

void bc_body(void)
{
}

bool bc_check(void)
{
    bool right = true;
    for (size_t size = 0; size < SPACE - 2 * MIDDLE; size += size < 140 ? 1 : 477) {
        right &= sets(size) && compares(size);
        for (size_t to = MIDDLE - REACH; to <= MIDDLE + REACH; to++)
            right &= moves(size, to);
    }
    return right;
}
