/* Opens the perf events of PEBS, IBS and branch records, whose samples arrive in a ring buffer. */

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/linux/perf_device.h"
#include "host/linux/perf_sample.h"
#include "lib/libc.h"

#define RING_PAGES (1 + 4)

/*
 * IBS also counts in Linux, so a period must be much longer than this bound on the ops or cycles
 * from restarting it in a signal handler until the benchmark runs again.
 */
#define IBS_SIGNAL_COST 8192

/* Values of precise_ip: no skid, and no bias between instructions either. */
enum { PRECISE_ZERO_SKID = 2, PRECISE_UNBIASED = 3 };

static struct perf_ring ring;
static int leader_fd = -1, sample_fd = -1;

static size_t get_ring_size(void)
{
    return RING_PAGES * (size_t)getpagesize();
}

static bool read_sample(struct precise_sample *sample)
{
    return perf_read_sample(&ring, sample);
}

static void close_events(void)
{
    if (ring.page)
        munmap((void *)ring.page, get_ring_size());
    if (sample_fd >= 0)
        close(sample_fd);
    if (leader_fd >= 0)
        close(leader_fd);
    ring.page = nullptr;
    leader_fd = sample_fd = -1;
}

/* The first event is pinned and disabled. Returns the descriptor, or -1 with errno set. */
static int open_event(struct perf_event_attr attributes, const struct precise_plan *plan)
{
    attributes.type = perf_get_device_type();
    attributes.size = sizeof(attributes);
    attributes.disabled = attributes.pinned = leader_fd < 0;
    attributes.exclude_kernel = !plan->includes_kernel;
    attributes.exclude_hv = !plan->is_ibs;
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

static int open_sampling_event(enum precise_kind kind, const struct precise_plan *plan)
{
    bool is_pebs = kind != PRECISE_BRANCHES && !plan->is_ibs;
    struct perf_event_attr attributes = {
        .config = plan->config,
        .config1 = plan->config1,
        .config2 = plan->config2,
        .sample_period = PERF_IDLE_PERIOD,
        .sample_type = perf_get_sample_type(kind),
        .branch_sample_type =
            kind == PRECISE_BRANCHES ? PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER : 0,
        .precise_ip = is_pebs ? PRECISE_UNBIASED : 0,
        .wakeup_events = 1, /* otherwise Linux collects many PEBS records for one interrupt */
    };
    int fd = open_event(attributes, plan);
    attributes.precise_ip = PRECISE_ZERO_SKID;
    return fd < 0 && is_pebs ? open_event(attributes, plan) : fd;
}

static bool reject_open_error(struct sampler *sampler, const struct precise_plan *plan,
                              int error_number)
{
    if (plan->includes_kernel && (error_number == EACCES || error_number == EPERM))
        return event_reject(sampler->event, "IBS also samples Linux itself: allow that with 'sudo "
                                            "sysctl kernel.perf_event_paranoid=1'");
    if (plan->is_ibs && error_number == EINVAL)
        return event_reject(sampler->event,
                            "IBS for one process needs Linux 6.2 or later: boot the image");
    return event_reject(sampler->event, "perf_event_open rejects %s for this event: %s",
                        sampler->method.name, strerror(error_number));
}

static bool open_events(struct sampler *sampler, const struct precise_plan *plan)
{
    if (plan->leader_config &&
        (leader_fd = open_event((struct perf_event_attr){.config = plan->leader_config}, plan)) < 0)
        return reject_open_error(sampler, plan, errno);
    sample_fd = open_sampling_event(sampler->precise_kind, plan);
    if (sample_fd < 0)
        return reject_open_error(sampler, plan, errno);
    void *page = mmap(nullptr, get_ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, sample_fd, 0);
    if (page == MAP_FAILED)
        return event_reject(sampler->event, "cannot map the buffer of samples: %s",
                            strerror(errno));
    ring = (struct perf_ring){page, sampler->precise_kind, plan->is_ibs};
    return true;
}

/* A pinned event that Linux cannot schedule reads as the end of a file. */
static bool start_events(struct sampler *sampler)
{
    int fd = leader_fd >= 0 ? leader_fd : sample_fd;
    uint64_t count;
    return (ioctl(fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) == 0 &&
            read(fd, &count, sizeof(count)) > 0) ||
           event_reject(sampler->event, "another program is using %s or its counters",
                        sampler->method.name);
}

const char *platform_open_precise_sampler(struct cpu_context *cpu, struct sampler *sampler)
{
    struct precise_plan plan = {};
    if (!cpu->pmu.driver)
        return cpu->pmu.unavailable_reason;
    perf_close_events();
    if (!perf_plan_precise(cpu, sampler, &plan) || !open_events(sampler, &plan) ||
        !start_events(sampler)) {
        close_events();
        return sampler->event->reason;
    }
    sampler->skid = plan.is_ibs ? IBS_SIGNAL_COST : 0;
    return sampler_attach(
        sampler, (struct overflow_source){sample_fd, sampler->skid, read_sample, close_events});
}
