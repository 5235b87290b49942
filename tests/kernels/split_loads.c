/* Splits its loads 70/20/10 over three buffers. */
#include <barecount.h>

BC_BUFFER(char, large, "64K", "4K");
BC_BUFFER(char, medium, "16K", "4K");
BC_BUFFER(char, small, "4K", "4K");

/* Loads `line_count` cache lines of `buffer`, in the same instructions for each buffer. */
static inline void read_lines(const volatile char *buffer, int64_t line_count)
{
    for (int64_t i = 0; i < line_count; i++)
        (void)buffer[64 * i];
}

void bc_body(void)
{
    read_lines(large, 448);
    read_lines(medium, 128);
    read_lines(small, 64);
}
