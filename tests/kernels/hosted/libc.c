/* Uses each part of the C library that needs its start-up. bc_check() verifies the results. */
#include <barecount.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>

BC_PARAM(size, "100");
BC_BUFFER(char, text, "size + 1", "64");
BC_INPUT(input, "input.txt");
BC_OUTPUT(length, "byte");
BC_OUTPUT(random_byte, "");

static _Thread_local int thread_local_value = 7;
static int constructed_value, file_value;
static bool has_range_error, has_cleared_mapping, has_clock;
static volatile double argument = 1;
static double power;

__attribute__((constructor)) static void construct(void)
{
    constructed_value = 5;
}

static int compare_bytes(const void *first, const void *second)
{
    return *(const char *)first - *(const char *)second;
}

static bool check_mapping(void)
{
    enum { SIZE = 1 << 16 };
    for (int i = 0; i < 2; i++) {
        char *mapping =
            mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED || mapping[SIZE - 1]++ != 0 || munmap(mapping, SIZE) != 0)
            return false;
    }
    return true;
}

static void read_file(void)
{
    char line[32] = "";
    FILE *file = fopen("input.txt", "r");
    if (!file)
        return;
    if (fgets(line, sizeof(line), file))
        file_value = (int)strtol(line, NULL, 10);
    fclose(file);
}

void bc_once(void)
{
    struct timespec first, second;
    clock_gettime(CLOCK_MONOTONIC, &first);
    for (int64_t i = 0; i < size; i++)
        text[i] = (char)('z' - i % 26);
    qsort(text, (size_t)size, 1, compare_bytes);
    errno = 0;
    has_range_error = isinf(exp(1000 * argument)) && errno == ERANGE;
    has_cleared_mapping = check_mapping();
    read_file();
    if (getrandom(&random_byte, 1, 0) != 1)
        abort();
    printf("size %d\nno newline", (int)size);
    clock_gettime(CLOCK_MONOTONIC, &second);
    has_clock = second.tv_sec > first.tv_sec || second.tv_nsec > first.tv_nsec;
}

void bc_body(void)
{
    char *copy = strdup(text);
    length = strlen(copy);
    BC_KEEP(copy);
    free(copy);
    power = exp(argument);
    /* The harness must give the thread pointer back after a reading. */
    BC_PAUSE();
    thread_local_value |= 8;
    BC_RESUME();
    thread_local_value |= 16;
}

bool bc_check(void)
{
    return thread_local_value == 31 && constructed_value == 5 && text[0] == 'a' &&
           fabs(power - 2.718281828) < 1e-8 && has_range_error && has_cleared_mapping &&
           has_clock && file_value == 42 && input_size == 15 && input[3] == 'f';
}
