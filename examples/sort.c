/* A sort changes its input, so bc_init() makes a new one: barecount run examples/sort.c */
#include <barecount.h>

BC_ABOUT("heapsort of random 32-bit keys");
BC_PARAM(n, "1000");
BC_BUFFER(uint32_t, keys, "n * 4", "64");
BC_WORK("n", "key");

static uint64_t state = 1;

/* New keys each time, or the branch predictor would learn the whole sort. */
void bc_init(void)
{
    for (int64_t i = 0; i < n; i++) {
        state = state * 6364136223846793005 + 1;
        keys[i] = (uint32_t)(state >> 32);
    }
}

static void sift(int64_t hole, int64_t end, uint32_t key)
{
    for (int64_t child; (child = 2 * hole + 1) < end; hole = child) {
        child += child + 1 < end && keys[child + 1] > keys[child];
        if (keys[child] <= key)
            break;
        keys[hole] = keys[child];
    }
    keys[hole] = key;
}

void bc_body(void)
{
    for (int64_t i = n / 2; i-- > 0;)
        sift(i, n, keys[i]);
    for (int64_t end = n - 1; end > 0; end--) {
        uint32_t last = keys[end];
        keys[end] = keys[0];
        sift(0, end, last);
    }
}

bool bc_check(void)
{
    for (int64_t i = 1; i < n; i++)
        if (keys[i - 1] > keys[i])
            return false;
    return true;
}
