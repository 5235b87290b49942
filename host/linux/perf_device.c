/* Reads Linux's PMU device and perf settings from /sys and /proc. */
#include "host/linux/perf_device.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "host/os/file.h"
#include "host/os/scoped.h"
#include "lib/libc.h"
#include "lib/parse.h"

static const char *device = "cpu";
static uint32_t device_type = PERF_TYPE_RAW;

bool perf_read_number(const char *path, uint64_t *value)
{
    SCOPED_TEXT text = {};
    bool found = file_read(path, 64 * KiB, &text, &(struct error){});
    const char *cursor = text_string(&text);
    return found && scan_unsigned(&cursor, value);
}

bool perf_select_device(const char *name)
{
    char path[160];
    uint64_t type;
    snprintf(path, sizeof(path), PERF_DEVICES "/%s/type", name);
    if (!perf_read_number(path, &type))
        return false;
    device = name;
    device_type = (uint32_t)type;
    return true;
}

void perf_select_cpu_device(const struct cpu_context *cpu)
{
    device = "cpu";
    device_type = PERF_TYPE_RAW;
    perf_find_device(cpu);
}

bool perf_has_format(const struct perf_format *format)
{
    char path[160];
    SCOPED_TEXT text = {};
    snprintf(path, sizeof(path), PERF_DEVICES "/%s/format/%s", device, format->file);
    return file_read(path, 64 * KiB, &text, &(struct error){}) &&
           strstr(text_string(&text), format->text);
}

bool perf_has_file(const char *name)
{
    char path[160];
    snprintf(path, sizeof(path), PERF_DEVICES "/%s/%s", device, name);
    return access(path, F_OK) == 0;
}

uint64_t perf_read_capability(const char *name)
{
    char path[160];
    uint64_t value = 0;
    snprintf(path, sizeof(path), PERF_DEVICES "/%s/caps/%s", device, name);
    perf_read_number(path, &value);
    return value;
}

uint32_t perf_get_device_type(void)
{
    return device_type;
}

void perf_report_open_error(struct pmu *pmu, int error_number)
{
    bool is_absent = error_number == ENOENT || error_number == ENODEV || error_number == EOPNOTSUPP;
    bool is_denied = error_number == EACCES || error_number == EPERM;
    if (is_absent && cpu_is_guest(&pmu->cpu)) {
        pmu_mark_missing(pmu);
        return;
    }
    uint64_t paranoid = 0;
    perf_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid);
    struct error reason;
    if (is_denied && paranoid > 2)
        error_set(&reason,
                  "perf_event_paranoid is %lu: allow counting with 'sudo sysctl "
                  "kernel.perf_event_paranoid=2'",
                  paranoid);
    else if (is_denied || error_number == ENOSYS)
        error_set(&reason, "perf_event_open is blocked, as in most containers: run outside, or "
                           "with --cap-add PERFMON");
    else if (is_absent)
        error_set(&reason, "this Linux has no driver for the PMU: boot the image");
    else
        error_set(&reason, "perf_event_open fails: %s", strerror(error_number));
    pmu_mark_unavailable(pmu, reason.message);
}

/* The watchdog counts cycles, on the fixed counter if there is one. */
void perf_reserve_watchdog_counter(struct pmu *pmu, const struct event *cycles)
{
    uint64_t is_enabled;
    uint64_t counters = cycles->counters & pmu->usable;
    if (counters && perf_read_number("/proc/sys/kernel/nmi_watchdog", &is_enabled) && is_enabled)
        pmu_disable_counter(pmu, 63 - (unsigned)__builtin_clzll(counters),
                            "reserved by Linux's NMI watchdog (kernel.nmi_watchdog)");
}
