/* Binary searches, `lanes` of them in step. docs/tutorial.md finds out what they wait for. */
#include <barecount.h>

#define KEYS 64

BC_ABOUT("binary searches of a sorted array, with no branch on the data");
BC_PARAM(size, "64M");
BC_PARAM(lanes, "1");
BC_BUFFER(uint32_t, sorted, "size", "64");
BC_WORK("64", "search");

static uint64_t state = 1;
static uint32_t keys[KEYS], places[KEYS];

void bc_once(void)
{
    for (uint32_t i = 0; i < size / 4; i++)
        sorted[i] = 2 * i;
}

static void search(int64_t first, int64_t end)
{
    for (uint32_t left = (uint32_t)(size / 4); left > 1; left -= left / 2)
        for (int64_t i = first; i < end; i++)
            places[i] += -(uint32_t)(sorted[places[i] + left / 2] <= keys[i]) & left / 2;
}

void bc_body(void)
{
    for (int i = 0; i < KEYS; i++) {
        state = state * 6364136223846793005 + 1;
        keys[i] = (uint32_t)((state >> 32) * (uint64_t)(size / 2) >> 32);
        places[i] = 0;
    }
    for (int64_t step = lanes > 1 ? lanes : 1, first = 0; first < KEYS; first += step)
        search(first, first + step < KEYS ? first + step : KEYS);
}

bool bc_check(void)
{
    for (int i = 0; i < KEYS; i++)
        if (places[i] != keys[i] / 2)
            return false;
    return true;
}
