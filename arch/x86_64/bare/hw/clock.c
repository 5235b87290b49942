#include "arch/x86_64/bare/hw/clock.h"

#define MEGA 1000000
#define PM_TIMER_HZ 3579545
#define PM_TIMER_BITS GENMASK(23, 0)
#define PM_TIMER_SPAN (PM_TIMER_HZ / 50)
#define PM_TIMER_POLLS 2000000
#define STALL_MICROSECONDS 10000
#define ATTEMPT_COUNT 5
/* The approximate precision of the calibration, to which the rate is rounded. */
#define HZ_STEP 100000

static uint32_t read_pm_timer(uint16_t port)
{
    uint32_t value;
    __asm__ volatile("inl %1, %0" : "=a"(value) : "d"(port));
    return value;
}

struct clock_pair {
    uint64_t clock;
    uint32_t timer;
};

/* Reads the TSC and the ACPI timer together. The fastest of a few attempts was not interrupted. */
static struct clock_pair read_clock_pair(uint16_t port)
{
    struct clock_pair best = {};
    uint64_t min_elapsed = UINT64_MAX;
    for (int i = 0; i < ATTEMPT_COUNT; i++) {
        uint64_t before = clock_read();
        uint32_t timer = read_pm_timer(port);
        uint64_t elapsed = clock_read() - before;
        if (elapsed < min_elapsed) {
            min_elapsed = elapsed;
            best = (struct clock_pair){before + elapsed / 2, timer};
        }
    }
    return best;
}

/* Returns the TSC's rate in Hz, or 0 if the timer does not run. */
static uint64_t measure_with_pm_timer(uint16_t port)
{
    struct clock_pair start = read_clock_pair(port);
    for (int i = 0; i < PM_TIMER_POLLS; i++) {
        if (((read_pm_timer(port) - start.timer) & PM_TIMER_BITS) < PM_TIMER_SPAN)
            continue;
        struct clock_pair end = read_clock_pair(port);
        uint64_t ticks = (end.timer - start.timer) & PM_TIMER_BITS;
        return ticks ? (end.clock - start.clock) * PM_TIMER_HZ / ticks : 0;
    }
    return 0;
}

static uint64_t measure_min_stall(const struct services *services, uint64_t microseconds)
{
    uint64_t min_elapsed = UINT64_MAX;
    for (int i = 0; i < ATTEMPT_COUNT; i++) {
        uint64_t before = clock_read();
        services->stall(microseconds);
        uint64_t elapsed = clock_read() - before;
        min_elapsed = MIN(min_elapsed, elapsed);
    }
    return min_elapsed;
}

/* The difference cancels the cost of the call. */
static uint64_t measure_with_stall(const struct services *services)
{
    uint64_t overhead = measure_min_stall(services, 100);
    return (measure_min_stall(services, 100 + STALL_MICROSECONDS) - overhead) * MEGA /
           STALL_MICROSECONDS;
}

struct clock clock_calibrate(const struct cpu_info *cpu, uint16_t pm_timer,
                             const struct services *services)
{
    if (cpu->clock_hz)
        return (struct clock){cpu->clock_hz, "cpuid"};
    struct clock clock = {pm_timer ? measure_with_pm_timer(pm_timer) : 0, "acpi timer"};
    if (!clock.hz)
        clock = (struct clock){measure_with_stall(services), "firmware delay"};
    clock.hz = MAX((clock.hz + HZ_STEP / 2) / HZ_STEP, 1) * HZ_STEP;
    return clock;
}

uint64_t clock_get_deadline(const struct clock *clock, uint64_t microseconds)
{
    return clock_read() + clock->hz * microseconds / MEGA;
}

void clock_wait(const struct clock *clock, uint64_t microseconds)
{
    clock_spin(clock->hz * microseconds / MEGA);
}
