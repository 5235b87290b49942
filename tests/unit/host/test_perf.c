/*
 * Tests host/linux/perf.c against a fake Linux, where an event's descriptor is a memfd with its
 * mmap page.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/measure/event_deferral.h"
#include "host/linux/perf.h"
#include "lib/parse.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

static struct fake_linux {
    int open_errno;          /* perf_event_open fails with this for every event */
    uint64_t invalid_config; /* and with EINVAL for this config */
    size_t free_counters;
    bool no_rdpmc;
    const char *files[4][2]; /* a path pattern and the file's content */
    struct open_event {
        struct perf_event_attr attributes;
        int descriptor, leader;
        struct perf_event_mmap_page page;
    } events[8];
    size_t count; /* in the newest group */
} fake;

static struct cpu_context cpu;
static struct event events[6];
static struct disturbance_probes probes;

long __wrap_syscall(long number, struct perf_event_attr *attributes, int thread, int cpu_number,
                    int leader);
int __wrap_ioctl(int descriptor, unsigned long request);
bool __wrap_file_read(const char *path, size_t limit, struct text *content, struct error *error);

static void write_page(const struct open_event *event)
{
    assert_int_equal(pwrite(event->descriptor, &event->page, sizeof(event->page), 0),
                     sizeof(event->page));
}

static bool is_open(const struct open_event *event)
{
    return fcntl(event->descriptor, F_GETFD) >= 0;
}

long __wrap_syscall(long number, struct perf_event_attr *attributes, int thread, int cpu_number,
                    int leader)
{
    assert_true(number == SYS_perf_event_open && thread == 0 && cpu_number == -1);
    errno = attributes->config == fake.invalid_config ? EINVAL : fake.open_errno;
    if (errno)
        return -1;
    fake.count = leader < 0 ? 0 : fake.count;
    struct open_event *event = &fake.events[fake.count++];
    *event = (struct open_event){*attributes,
                                 memfd_create("event", 0),
                                 leader,
                                 {.cap_user_rdpmc = !fake.no_rdpmc, .pmc_width = 48}};
    write_page(event);
    return event->descriptor;
}

/* Linux schedules a whole group or none of it, on counters of its own choice. */
int __wrap_ioctl(int descriptor, unsigned long request)
{
    assert_true(descriptor == fake.events[0].descriptor && request == PERF_EVENT_IOC_ENABLE);
    while (!is_open(&fake.events[fake.count - 1]))
        fake.count--;
    for (size_t i = 0; i < fake.count; i++) {
        fake.events[i].page.index =
            fake.count > fake.free_counters || fake.no_rdpmc ? 0 : 8 - (uint32_t)i;
        write_page(&fake.events[i]);
    }
    return 0;
}

bool __wrap_file_read(const char *path, size_t, struct text *content, struct error *)
{
    for (size_t i = 0; i < ARRAY_SIZE(fake.files) && fake.files[i][0]; i++) {
        if (glob_match(fake.files[i][0], path)) {
            text_add(content, fake.files[i][1]);
            return true;
        }
    }
    return false;
}

#define IDENTIFY(cpu, ...) identify_pmu(cpu, &(struct fake_linux){__VA_ARGS__})

static void identify_pmu(const char *model, const struct fake_linux *settings)
{
    fake = *settings;
    cpu.pmu = *fake_pmu_select(model);
    perf_identify(&cpu);
    assert_true(!fake.count || !is_open(&fake.events[0]));
}

#define START_EVENTS(...) start_events((const char *[]){__VA_ARGS__, nullptr})

static void start_events(const char *const *specs)
{
    size_t count = 0;
    for (; specs[count]; count++)
        pmu_resolve_event(&cpu.pmu, specs[count], &events[count]);
    assert_int_equal(pmu_assign_counters(&cpu.pmu, events, count), 1);
    probes = (struct disturbance_probes){};
    perf_start_events(&cpu, events, count, 0, &probes);
}

TEST(test_perf_identify_reports_remedy_for_errno)
{
    IDENTIFY("icelake", .open_errno = EACCES, .files = {{"*/perf_event_paranoid", "4\n"}});
    assert_null(cpu.pmu.driver);
    assert_mentions(cpu.pmu.unavailable_reason, "is 4: allow counting with 'sudo sysctl");
    IDENTIFY("icelake", .open_errno = EPERM, .files = {{"*/perf_event_paranoid", "-1\n"}});
    assert_mentions(cpu.pmu.unavailable_reason, "containers");
    IDENTIFY("zen4", .open_errno = ENOENT);
    assert_mentions(cpu.pmu.unavailable_reason, "no driver");
    IDENTIFY("icelake", .free_counters = 8, .no_rdpmc = true);
    assert_mentions(cpu.pmu.unavailable_reason, "/rdpmc");
    IDENTIFY("icelake", .free_counters = 0);
    assert_mentions(cpu.pmu.unavailable_reason, "another program");
}

TEST(test_perf_identify_selects_device_by_core_type)
{
    IDENTIFY("alderlake-e", .free_counters = 8,
             .files = {{"*/cpu_core/type", "4\n"}, {"*/cpu_atom/type", "10\n"}});
    assert_int_equal(fake.events[0].attributes.type, 10);
    IDENTIFY("meteorlake-e", .free_counters = 8,
             .files = {{"*/cpu_lowpower/type", "11\n"}, {"*/cpu_atom/type", "10\n"}});
    assert_int_equal(fake.events[0].attributes.type, 11);
    IDENTIFY("zen2", .free_counters = 8);
    assert_int_equal(fake.events[0].attributes.type, PERF_TYPE_RAW);
    assert_int_equal(fake.events[0].attributes.config, 0x76);
}

TEST(test_perf_identify_reserves_watchdog_counter)
{
    IDENTIFY("zen4", .free_counters = 5, .files = {{"*/nmi_watchdog", "1\n"}});
    assert_int_equal(cpu.pmu.usable, 0x1f);
    IDENTIFY("icelake", .free_counters = 8, .files = {{"*/nmi_watchdog", "1\n"}});
    assert_int_equal(cpu.pmu.present & ~cpu.pmu.usable, BIT(PMU_FIRST_FIXED + 1));
}

TEST(test_perf_start_events_opens_one_pinned_group)
{
    IDENTIFY("icelake", .free_counters = 8,
             .files = {{"*/cpu/format/offcore_rsp", "config1:0-63\n"}});
    START_EVENTS("cycles", "slots", "ref-cycles", "r01b7:offcore_rsp=0x10001:c2", "cpu-cycles",
                 "ticks");
    const uint64_t configs[] = {0x3c, 0x400, 0x300, 0x20001b7};
    assert_int_equal(fake.count, ARRAY_SIZE(configs));
    for (size_t i = 0; i < fake.count; i++) {
        const struct open_event *event = &fake.events[i];
        assert_int_equal(event->attributes.config, configs[i]);
        assert_true(event->attributes.exclude_kernel && !event->attributes.exclude_user);
        assert_int_equal(event->attributes.pinned, i == 0);
        assert_int_equal(event->leader, i ? fake.events[0].descriptor : -1);
        assert_int_equal(events[i].probe.index, 7 - i);
        assert_int_equal(events[i].probe.mask, BIT(48) - 1);
    }
    assert_int_equal(fake.events[3].attributes.config1, 0x10001);
    assert_int_equal(events[4].probe.index, events[0].probe.index);
    assert_true(!events[5].reason[0] && events[5].probe.kind == PROBE_CLOCK);
    perf_close_events();
    assert_false(is_open(&fake.events[0]) || is_open(&fake.events[3]));
}

TEST(test_perf_start_events_makes_slots_the_leader)
{
    IDENTIFY("sapphirerapids", .free_counters = 8, .invalid_config = 0x8100);
    START_EVENTS("cycles", "topdown-mem-bound", "topdown-bad-spec", "cpu/topdown-mem-bound/",
                 "topdown-retiring");
    const uint64_t configs[] = {0x400, 0x8700, 0x8000, 0x3c};
    assert_int_equal(fake.count, ARRAY_SIZE(configs));
    for (size_t i = 0; i < fake.count; i++)
        assert_int_equal(fake.events[i].attributes.config, configs[i]);
    assert_int_equal(events[1].probe.index, 7);
    assert_int_equal(events[1].perf_metrics_probe.index,
                     (uint64_t)(fake.events[0].descriptor + 1) << 32 | 6);
    assert_int_equal(events[3].perf_metrics_probe.index, events[1].perf_metrics_probe.index);
    assert_mentions(events[2].reason, "perf_event_open failed");
    perf_close_events();
}

TEST(test_perf_detects_context_switch_and_rescheduling)
{
    IDENTIFY("zen4", .free_counters = 6);
    START_EVENTS("cycles", "instructions");
    assert_int_equal(probes.count, 1);
    const volatile uint64_t *sequence = (const uint64_t *)probes.items[0].probe.index;
    uint64_t before = *sequence;
    fake.events[0].page.lock += 2;
    write_page(&fake.events[0]);
    assert_true((*sequence ^ before) & probes.items[0].probe.mask);
    assert_true(perf_is_scheduled());
    fake.events[1].page.index = 0;
    write_page(&fake.events[1]);
    assert_false(perf_is_scheduled());
    perf_close_events();
}

TEST(test_perf_start_events_gives_reason_if_unsupported)
{
    IDENTIFY("lunarlake-p", .free_counters = 1, .invalid_config = 0xc5,
             .files = {{"*/format/umask", "config:8-15\n"}});
    START_EVENTS("cycles", "branches:k", "aperf", "branch-misses", "r00c4:umask2=1",
                 "instructions");
    const char *reasons[] = {"",        "ring 3",         "ring 0", "Invalid argument",
                             "'umask'", "no counter free"};
    assert_string_equal(events[0].reason, "");
    for (size_t i = 1; i < ARRAY_SIZE(reasons); i++)
        assert_mentions(events[i].reason, reasons[i]);
    assert_true(events[5].is_unscheduled && !events[3].is_unscheduled);
    assert_true(perf_is_scheduled());
    START_EVENTS("cycles", "cycles:uk");
    assert_true(!events[0].reason[0] && strstr(events[1].reason, "includes ring 0"));
    START_EVENTS("r01cd:ldlat=4");
    assert_mentions(events[0].reason, "only when it samples");
    assert_int_equal(probes.count, 0);
}

TEST(test_perf_start_events_names_sysctl_for_any_thread)
{
    IDENTIFY("skylake", .free_counters = 4, .files = {{"*/format/any", "config:21\n"}});
    fake.open_errno = EACCES;
    START_EVENTS("branches:t", "branch-misses");
    assert_mentions(events[0].reason, "perf_event_paranoid=0");
    assert_mentions(events[1].reason, "Permission denied");
}

/* Linux runs only two of Haswell's four counters beside a memory event, if SMT is on. */
TEST(test_defer_unscheduled_events_adds_pass)
{
    static struct event_result counts[3];
    IDENTIFY("haswell", .free_counters = 2);
    START_EVENTS("r81d0", "r82d0", "r01d1");
    struct measurement m = {
        .events = events, .result.counts = counts, .event_count = 3, .pass_count = 1};
    deferral_move_unscheduled(&m, 0);
    assert_true(m.pass_count == 2 && event_is_in_pass(&events[1], 0) &&
                event_is_in_pass(&events[2], 1));

    fake.free_counters = 0;
    perf_start_events(&cpu, events, 3, 1, &probes);
    deferral_move_unscheduled(&m, 1);
    assert_int_equal(m.pass_count, 2);
    assert_mentions(events[2].reason, "no counter free");
}
