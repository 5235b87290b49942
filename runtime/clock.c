/* The clocks of a program in an image. Each is the time since the CPU's clock was reset. */
#include "runtime/runtime.h"

#include <sys/time.h>
#include <time.h>

#define NS_PER_SECOND 1000000000
#define NS_PER_MICROSECOND 1000

static struct timespec read_time(void)
{
    uint64_t ticks = runtime_read_clock(), hz = bc_runtime_state.clock_hz;
    return (struct timespec){(time_t)(ticks / hz), (long)(ticks % hz * NS_PER_SECOND / hz)};
}

static long convert_to_nanoseconds(struct timespec time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

long runtime_serve_clock_gettime(const long *arguments)
{
    *(struct timespec *)arguments[1] = read_time();
    return 0;
}

long runtime_serve_clock_getres(const long *arguments)
{
    if (arguments[1])
        *(struct timespec *)arguments[1] = (struct timespec){.tv_nsec = 1};
    return 0;
}

long runtime_serve_gettimeofday(const long *arguments)
{
    struct timespec now = read_time();
    if (arguments[0])
        *(struct timeval *)arguments[0] =
            (struct timeval){now.tv_sec, now.tv_nsec / NS_PER_MICROSECOND};
    return 0;
}

long runtime_serve_time(const long *arguments)
{
    time_t now = read_time().tv_sec;
    if (arguments[0])
        *(time_t *)arguments[0] = now;
    return now;
}

long runtime_serve_clock_nanosleep(const long *arguments)
{
    long deadline = convert_to_nanoseconds(*(const struct timespec *)arguments[2]);
    if (!(arguments[1] & TIMER_ABSTIME))
        deadline += convert_to_nanoseconds(read_time());
    while (convert_to_nanoseconds(read_time()) < deadline)
        continue;
    return 0;
}

long runtime_serve_nanosleep(const long *arguments)
{
    return runtime_serve_clock_nanosleep((long[]){CLOCK_MONOTONIC, 0, arguments[0]});
}
