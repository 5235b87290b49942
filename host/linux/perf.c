/* Manages the one open group of perf events. */
#include "host/linux/perf_device.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/libc.h"
#include "pmu/event_spec.h"

static struct group_member {
    struct event *event; /* valid only during perf_start_events() */
    volatile struct perf_event_mmap_page *page;
    int fd;
    unsigned metric; /* the event's `perf_metric`, or 0 for a plain counter */
    uint32_t index;  /* the rdpmc index plus 1, or 0 while it is not scheduled */
} group[PMU_COUNTERS];
static size_t group_size;
static uint64_t sample_period;

/*
 * Opens an event in the group. Returns 0 or an errno. The leader is pinned, to avoid multiplexing.
 */
static int join_group(struct event *event, const struct perf_encoding *encoding)
{
    struct perf_event_attr attributes = {
        .type = perf_get_device_type(),
        .size = sizeof(attributes),
        .config = encoding->config,
        .config1 = encoding->config1 | (event ? perf_get_driver_config(event) : 0),
        .sample_period = sample_period,
        .disabled = group_size == 0,
        .pinned = group_size == 0,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, group_size ? group[0].fd : -1,
                          PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    void *page = mmap(nullptr, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED) {
        int error_number = errno;
        close(fd);
        return error_number == EPERM ? ENOMEM : error_number; /* the limit on locked memory */
    }
    group[group_size++] = (struct group_member){.event = event, .page = page, .fd = fd};
    return 0;
}

static void remove_last_member(void)
{
    struct group_member *last = &group[--group_size];
    munmap((void *)last->page, (size_t)getpagesize());
    close(last->fd);
}

/* Enables the group. Returns false unless every member is on a counter that rdpmc may read. */
static bool start_group(void)
{
    bool running = ioctl(group[0].fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) == 0;
    for (struct group_member *member = group; member < group + group_size; member++) {
        member->index = member->page->index;
        running = running && member->index && member->page->cap_user_rdpmc;
    }
    return running;
}

static void start_largest_group(void)
{
    while (group_size && !start_group())
        remove_last_member();
}

unsigned perf_count_free_counters(uint64_t config, uint64_t config1, int *error_number)
{
    struct perf_encoding encoding = {.config = config, .config1 = config1};
    *error_number = join_group(nullptr, &encoding);
    for (int status = *error_number; status == 0 && group_size < PMU_FIRST_FIXED - 1;)
        status = join_group(nullptr, &encoding);
    start_largest_group();
    unsigned count = (unsigned)group_size;
    perf_close_events();
    return count;
}

void perf_close_events(void)
{
    while (group_size)
        remove_last_member();
}

bool perf_is_scheduled(void)
{
    for (const struct group_member *member = group; member < group + group_size; member++)
        if (member->page->index != member->index)
            return false;
    return true;
}

void perf_identify(struct cpu_context *cpu)
{
    struct pmu *pmu = &cpu->pmu;
    struct event cycles;
    perf_select_cpu_device(cpu);
    if (!perf_probe_device(cpu))
        return;
    pmu_resolve_event(pmu, "cycles", &cycles);
    if (cycles.reason[0]) {
        pmu_mark_unavailable(pmu, cycles.reason);
        return;
    }

    struct perf_encoding encoding = pmu_encode_for_perf(&cycles);
    int error_number = join_group(&cycles, &encoding);
    if (error_number)
        perf_report_open_error(pmu, error_number);
    else if (start_group())
        perf_reserve_watchdog_counter(pmu, &cycles);
    else if (group[0].page->cap_user_rdpmc)
        pmu_mark_unavailable(pmu, PERF_NO_FREE_COUNTER);
    else
        pmu_mark_unavailable(pmu, perf_forbidden_message);
    perf_close_events();
}

static const struct group_member *find_member(unsigned counter, unsigned metric)
{
    for (const struct group_member *member = group; member < group + group_size; member++)
        if (member->event->counter == counter && member->metric == metric)
            return member;
    return nullptr;
}

static bool requests_both_rings(const struct event *event)
{
    struct event_spec spec;
    return event_spec_parse(event->name, &spec, &(struct error){}) && spec.terms[TERM_USER] &&
           spec.terms[TERM_KERNEL];
}

static bool open_event(struct event *event)
{
    if (event->kind == EVENT_REGISTER)
        return event_reject(event, "reading the event's register needs ring 0: boot the image");
    if (event->kind == EVENT_COUNTER && requests_both_rings(event))
        return event_reject(event, "the event includes ring 0, but the host counts only ring 3");
    if (event->kind != EVENT_COUNTER || find_member(event->counter, event->perf_metric))
        return true;
    struct perf_encoding encoding = pmu_encode_for_perf(event);
    if (!encoding.counts_user)
        return event_reject(event, "the event counts only ring 0, but the host runs in ring 3");
    if (encoding.unsupported_reason)
        return event_reject(event, "%s: boot the image", encoding.unsupported_reason);
    for (unsigned i = 0; i < encoding.format_count; i++)
        if (!perf_has_format(&encoding.formats[i]))
            return event_reject(event, "this Linux cannot set the '%s' field: boot the image",
                                encoding.formats[i].file);
    int error_number = find_member(event->counter, 0) ? 0 : join_group(event, &encoding);
    if (!error_number && event->perf_metric) {
        encoding.config = encoding.perf_metric_config;
        error_number = join_group(event, &encoding);
        if (!error_number)
            group[group_size - 1].metric = event->perf_metric;
    }
    if (error_number == EACCES && encoding.counts_sibling)
        return event_reject(event, "counting both threads of a core needs 'sudo "
                                   "sysctl kernel.perf_event_paranoid=0'");
    return !error_number ||
           event_reject(event, "perf_event_open failed: %s", strerror(error_number));
}

/* Reading the leader's descriptor makes Linux reset the slots counter and PERF_METRICS. */
static void set_probes(struct event *event)
{
    const struct group_member *member = find_member(event->counter, 0);
    const struct group_member *metric = find_member(event->counter, event->perf_metric);
    if (!member || !metric) {
        event_reject(event, "Linux has no counter free: another program is using some");
        event->is_unscheduled = true;
        return;
    }
    uint64_t mask = GENMASK(member->page->pmc_width - 1, 0);
    event->probe = (struct probe){PROBE_COUNTER, member->index - 1, mask};
    uint64_t index = FIELD_PREP(PROBE_RESET_FD, member->fd + 1) | (metric->index - 1);
    if (event->perf_metric)
        event->perf_metrics_probe = (struct probe){PROBE_COUNTER, index, UINT64_MAX};
}

void perf_start_events(struct cpu_context *cpu, struct event *events, size_t count, unsigned pass,
                       struct disturbance_probes *probes)
{
    if (cpu->pmu.usable)
        perf_select_cpu_device(cpu);
    perf_close_events();
    /* Linux accepts PERF_METRICS events only in a group whose leader is the slots event. */
    for (struct event *event = events; event < events + count; event++)
        if (event_is_in_pass(event, pass) && event->perf_metric)
            open_event(event);
    for (struct event *event = events; event < events + count; event++)
        if (event_is_in_pass(event, pass))
            open_event(event);
    start_largest_group();

    for (struct event *event = events; event < events + count; event++)
        if (event_is_in_pass(event, pass) && event->kind == EVENT_COUNTER)
            set_probes(event);
    /*
     * The 64 bits at the page's sequence lock include the counter index. Most interrupts do not
     * change them, so this probe does not make interrupts count as detectable.
     */
    if (group_size && probes->count < ARRAY_SIZE(probes->items))
        probes->items[probes->count++] = (struct disturbance_probe){
            DISTURBANCE_INTERRUPT, {PROBE_MEMORY, (uintptr_t)&group[0].page->lock, UINT64_MAX}, 0};
}

int perf_start_sampling_event(struct cpu_context *cpu, struct event *event)
{
    sample_period = PERF_IDLE_PERIOD;
    perf_start_events(cpu, event, 1, event->pass, &(struct disturbance_probes){});
    sample_period = 0;
    return group_size ? group[0].fd : -1;
}
