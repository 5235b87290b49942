/* Compares the image's C library with the system's. The build prefixes its symbols with bare_. */
#include "tests/unit/support/unit.h"

extern typeof(snprintf) bare_snprintf;
extern typeof(qsort) bare_qsort;
extern typeof(memmove) bare_memmove;
extern typeof(memset) bare_memset;
extern typeof(strcasecmp) bare_strcasecmp;
extern typeof(strstr) bare_strstr;
extern typeof(strcspn) bare_strcspn;
extern typeof(strspn) bare_strspn;

#define ASSERT_SAME_FORMAT(size, ...)                                                              \
    do {                                                                                           \
        char actual[128] = "";                                                                     \
        char expected[128] = "";                                                                   \
        assert_int_equal(bare_snprintf(actual, size, __VA_ARGS__),                                 \
                         snprintf(expected, size, __VA_ARGS__));                                   \
        assert_string_equal(actual, expected);                                                     \
    } while (0)

TEST(test_snprintf_matches_libc)
{
    uint64_t seed = 3;
    for (int i = 0; i < 5000; i++) {
        uint64_t wide = random_next(&seed) >> random_next(&seed) % 64;
        int narrow = (int)wide;
        size_t size = random_next(&seed) % 128;
        double real = (double)(int32_t)random_next(&seed) / 1024;
        ASSERT_SAME_FORMAT(size, "%ld|%lu|%lx|%zu|%016lX", (long)-wide, wide, wide, wide, wide);
        ASSERT_SAME_FORMAT(size, "%d|%5d|%-7u|%08x|%07d|%c%%", narrow, narrow, narrow, narrow,
                           narrow, 'x');
        ASSERT_SAME_FORMAT(size, "%.2f|%.0f|%f|%12.3f", real, real, real, real);
        ASSERT_SAME_FORMAT(size, "%*s|%-9s|%.*s", narrow % 12, "ab", "cd", narrow % 6, "efgh");
    }
}

static int compare_uint16(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

TEST(test_qsort_matches_libc)
{
    uint64_t seed = 4;
    for (size_t count = 0; count < 200; count++) {
        uint16_t actual[200];
        uint16_t expected[200];
        for (size_t i = 0; i < count; i++)
            actual[i] = expected[i] = (uint16_t)(random_next(&seed) % 300);
        bare_qsort(actual, count, 2, compare_uint16);
        qsort(expected, count, 2, compare_uint16);
        assert_memory_equal(actual, expected, 2 * count);
    }
}

TEST(test_memmove_and_memset_match_libc)
{
    uint64_t seed = 5;
    uint8_t actual[256];
    uint8_t expected[256];
    for (int i = 0; i < 2000; i++) {
        for (size_t at = 0; at < sizeof(actual); at++)
            actual[at] = expected[at] = (uint8_t)at;
        size_t to = random_next(&seed) % 100;
        size_t from = random_next(&seed) % 100;
        size_t size = random_next(&seed) % 150;
        bare_memmove(actual + to, actual + from, size);
        memmove(expected + to, expected + from, size);
        assert_memory_equal(actual, expected, sizeof(actual));
        bare_memset(actual + from, i, size);
        memset(expected + from, i, size);
        assert_memory_equal(actual, expected, sizeof(actual));
    }
}

TEST(test_string_searches_match_libc)
{
    uint64_t seed = 6;
    for (int i = 0; i < 5000; i++) {
        char a[8] = "";
        char b[4] = "";
        for (size_t at = 0; at < 7; at++) {
            a[at] = "aAbB_\xe9"[random_next(&seed) % 7];
            b[at % 3] = "aAbB_\xe9"[random_next(&seed) % 7];
        }
        assert_int_equal(bare_strcasecmp(a, b) < 0, strcasecmp(a, b) < 0);
        assert_int_equal(bare_strcasecmp(a, b) == 0, strcasecmp(a, b) == 0);
        assert_ptr_equal(bare_strstr(a, b), strstr(a, b));
        assert_int_equal(bare_strcspn(a, b), strcspn(a, b));
        assert_int_equal(bare_strspn(a, b), strspn(a, b));
    }
}
