/* Routines of the C library, as a kernel or, with ORDINARY_PROGRAM, as a program that times one. */
#include <barecount.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COUNT = 256, SAMPLE_COUNT = 101, CALLS_PER_SAMPLE = 200 };

#ifdef ORDINARY_PROGRAM
static int64_t routine;
#else
BC_PARAM(routine, "0..4+1");
#endif

static _Alignas(4096) double values[COUNT], copy[COUNT];

static int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

void bc_once(void)
{
    for (int i = 0; i < COUNT; i++)
        copy[i] = values[i] = i * 37 % 101 * 0.1;
}

void bc_body(void)
{
    char text[32];
    if (routine == 0)
        BC_KEEP(memcmp((const void *)values, (const void *)copy, sizeof(values)) == 0);
    for (int i = 0; routine == 1 && i < COUNT; i++)
        copy[i] = exp(values[i]);
    if (routine == 2)
        qsort(memcpy(copy, values, sizeof(copy)), COUNT / 8, sizeof(*copy), compare_doubles);
    for (size_t size = 16; routine == 3 && size <= 512; size += 16) {
        void *block = malloc(size);
        BC_KEEP(block);
        free(block);
    }
    if (routine == 4)
        BC_KEEP(snprintf(text, sizeof(text), "%.6f %d", values[1], COUNT));
}

#ifdef ORDINARY_PROGRAM
static double read_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Prints the median nanoseconds of one call of the routine that `argv[1]` selects. */
int main(int argc, char **argv)
{
    void (*volatile body)(void) = bc_body;
    double samples[SAMPLE_COUNT];
    routine = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    bc_once();
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        double start = read_nanoseconds();
        for (int call = 0; call < CALLS_PER_SAMPLE; call++)
            body();
        samples[i] = (read_nanoseconds() - start) / CALLS_PER_SAMPLE;
    }
    qsort(samples, SAMPLE_COUNT, sizeof(*samples), compare_doubles);
    printf("%f\n", samples[SAMPLE_COUNT / 2]);
    return 0;
}
#endif
