/* The AArch64 part of perf_device.h, for Linux's PMUv3 driver. */
#include "host/linux/perf_aarch64.h"

#include "host/linux/perf_device.h"
#include "host/linux/platform.h"
#include "host/linux/pmuv3_device.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "pmu/aarch64/pmuv3.h"
#include "pmu/overflow.h"

#define CONFIG1_LONG BIT(0)
#define CONFIG1_RDPMC BIT(1)

const char perf_forbidden_message[] =
    "Linux forbids reading counters: allow it with 'sudo sysctl kernel.perf_user_access=1'";

static struct {
    struct pmuv3_device device;
    bool exists, long_counters;
} selected;

static struct {
    struct pmuv3_events events;
    unsigned version, counter_count;
} probed;

uint64_t perf_emulate_sysreg(enum sysreg name)
{
    if (name == PMCEID0_EL0)
        return (uint32_t)probed.events.common | probed.events.extended << 32;
    if (name == PMCEID1_EL0)
        return probed.events.common >> 32 | (probed.events.extended & GENMASK(63, 32));
    if (name == PMCR_EL0)
        return FIELD_PREP(PMCR_N, probed.counter_count);
    return name == ID_AA64DFR0_EL1 ? FIELD_PREP(DFR0_PMUVER, probed.version) : 0;
}

/* Linux gives a process a 64-bit count only if a single hardware counter has 64 bits. */
uint64_t perf_get_driver_config(const struct event *event)
{
    bool is_long = event->counter == CYCLE_COUNTER || selected.long_counters;
    return CONFIG1_RDPMC | (is_long ? CONFIG1_LONG : 0);
}

void perf_find_device(const struct cpu_context *cpu)
{
    selected.exists = pmuv3_find_device("", cpu->location.number, &selected.device) &&
                      perf_select_device(selected.device.name);
    selected.long_counters = cpu->pmu.width == 64;
}

static const char *get_unsupported_reason(struct cpu_context *cpu)
{
    uint64_t allowed;
    if (!selected.exists && cpu->info.is_emulated)
        return "this emulator gives Linux no PMU";
    if (!selected.exists)
        return "Linux has no PMUv3 for this core: a hypervisor may hide it, or "
               "the firmware's tables may leave it out";
    probed.events = pmuv3_read_events("", &selected.device);
    cpu->info.is_emulated |= !cpu_is_guest(&cpu->info) && pmuv3_is_emulated(probed.events);
    if (!perf_read_number("/proc/sys/kernel/perf_user_access", &allowed))
        return "a process can read Arm's counters only from Linux 5.17 on: boot the image";
    return allowed ? nullptr : perf_forbidden_message;
}

static unsigned probe_version(void)
{
    if (perf_count_free_counters(INST_RETIRED, CONFIG1_RDPMC | CONFIG1_LONG, &(int){}))
        return PMUVER_V3P5;
    return probed.events.extended ? PMUVER_V3P1 : PMUVER_V3;
}

bool perf_probe_device(struct cpu_context *cpu)
{
    memset(&probed, 0, sizeof(probed));
    int error_number = 0;
    const char *reason = get_unsupported_reason(cpu);
    probed.counter_count =
        reason ? 0 : perf_count_free_counters(INST_RETIRED, CONFIG1_RDPMC, &error_number);
    if (probed.counter_count)
        probed.version = probe_version();
    pmu_identify(&cpu->pmu, &cpu->info);
    selected.long_counters = cpu->pmu.width == 64;
    if (error_number)
        perf_report_open_error(&cpu->pmu, error_number);
    else if (!probed.counter_count)
        pmu_mark_unavailable(&cpu->pmu, reason ? reason : PERF_NO_FREE_COUNTER);
    char line[32];
    uint64_t slots;
    if (selected.exists &&
        linux_read_line(line, sizeof(line), PERF_DEVICES "/%s/caps/slots", selected.device.name) &&
        parse_unsigned(line, &slots))
        cpu->pmu.slots_per_cycle = (unsigned)slots;
    return probed.counter_count > 0;
}

/* There is no driver for Arm, so this only passes on the image's reason. */
bool perf_plan_precise(struct cpu_context *cpu, struct sampler *sampler, struct precise_plan *)
{
    struct precise_session session = {.pmu = &cpu->pmu, .kind = sampler->precise_kind};
    pmu_plan_precise(&session);
    return event_reject(sampler->event, "%s", session.events[0].reason);
}
