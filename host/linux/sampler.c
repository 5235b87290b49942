/* Delivers sampling interrupts as SIGPROF, from a perf counter's overflow or from a timer. */
#include "host/linux/perf.h"
#include "host/linux/platform.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000
/* On some CPUs, Linux rejects a shorter sample period. */
#define MIN_PERIOD 128

static struct sampler *active_sampler;
static volatile sig_atomic_t is_sampling;
static struct overflow_source counter = {.fd = -1};
static timer_t timer;
static bool has_timer;

bool platform_has_timer(void)
{
    return true;
}

/*
 * The benchmark kernel may have changed the thread pointer, so this must not use thread-local data.
 */
static void handle_signal(int, siginfo_t *, void *context)
{
    struct interrupted_frame registers = linux_read_registers(context);
    bool has_sample = !counter.read_sample || counter.read_sample(&active_sampler->sample);
    if (has_sample && is_sampling)
        active_sampler->on_sample(active_sampler, &registers);
}

static void install_handler(struct sampler *sampler)
{
    active_sampler = sampler;
    struct sigaction action = {.sa_sigaction = handle_signal};
    /* The handler of SIGALRM does not return, so it must not interrupt this one. */
    sigaddset(&action.sa_mask, SIGALRM);
    linux_catch_signal(SIGPROF, action);
}

const char *sampler_attach(struct sampler *sampler, struct overflow_source source)
{
    counter = source;
    install_handler(sampler);
    if (fcntl(counter.fd, F_SETOWN, getpid()) != 0 || fcntl(counter.fd, F_SETSIG, SIGPROF) != 0 ||
        fcntl(counter.fd, F_SETFL, O_ASYNC) != 0)
        return "cannot enable overflow signals for the counter";
    return nullptr;
}

const char *platform_open_sampler(struct cpu_context *cpu, struct sampler *sampler,
                                  struct event *events, size_t count, unsigned pass)
{
    if (sampler->event) {
        int fd = perf_start_sampling_event(cpu, sampler->event);
        return fd < 0 ? sampler->event->reason
                      : sampler_attach(sampler, (struct overflow_source){.fd = fd});
    }
    install_handler(sampler);
    platform_start_counters(cpu, events, count, pass, &(struct disturbance_probes){});
    struct sigevent notification = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    has_timer = timer_create(CLOCK_MONOTONIC, &notification, &timer) == 0;
    return has_timer ? nullptr : "timer_create failed for the sampling timer";
}

void platform_close_sampler(struct cpu_context *cpu)
{
    if (has_timer)
        timer_delete(timer);
    has_timer = false;
    struct overflow_source source = counter;
    counter = (struct overflow_source){.fd = -1};
    if (source.close)
        source.close();
    platform_stop_counters(cpu);
}

void platform_schedule_interrupt(struct cpu_context *cpu, uint64_t period)
{
    is_sampling = period > 0;
    if (counter.fd >= 0) {
        period = period ? MAX(period, counter.min_period ?: MIN_PERIOD) : PERF_IDLE_PERIOD;
        ioctl(counter.fd, PERF_EVENT_IOC_PERIOD, &period);
        return;
    }
    long delay_ns = (long)((double)period * NS_PER_SECOND / (double)cpu->clock_hz) + (period > 0);
    struct itimerspec once = {.it_value = {delay_ns / NS_PER_SECOND, delay_ns % NS_PER_SECOND}};
    timer_settime(timer, 0, &once, nullptr);
}
