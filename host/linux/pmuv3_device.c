#include "host/linux/pmuv3_device.h"

#include "host/linux/perf_device.h"
#include "host/linux/platform.h"
#include "host/os/file.h"
#include "host/os/scoped.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "pmu/aarch64/pmuv3.h"

#include <glob.h>

/* A real core must also have cache and branch events. The three numbered events count stalls. */
#define QEMU_EVENTS                                                                                \
    (BIT(SW_INCR) | BIT(INST_RETIRED) | BIT(CPU_CYCLES) | BIT(0x23) | BIT(0x24) | BIT(0x3c))

static bool read_device(const char *directory, struct pmuv3_device *device)
{
    char path[PATH_MAX];
    SCOPED_TEXT cpus = {};
    snprintf(path, sizeof(path), "%s/cpus", directory);
    bool valid = file_read(path, 64 * KiB, &cpus, &(struct error){});
    text_truncate(&cpus, strcspn(text_string(&cpus), "\n"));
    valid = valid && cpu_list_parse(text_string(&cpus), &device->cpus, &(struct error){});
    snprintf(device->name, sizeof(device->name), "%s", basename(directory));
    snprintf(device->cpus_text, sizeof(device->cpus_text), "%s", text_string(&cpus));
    return valid;
}

bool pmuv3_find_device(const char *root, unsigned cpu, struct pmuv3_device *device)
{
    char pattern[PATH_MAX];
    [[gnu::cleanup(globfree)]] glob_t directories = {};
    snprintf(pattern, sizeof(pattern), "%s" PERF_DEVICES "/armv[89]_*", root);
    glob(pattern, 0, nullptr, &directories);
    for (size_t i = 0; i < directories.gl_pathc; i++)
        if (read_device(directories.gl_pathv[i], device) && cpu_list_has_number(&device->cpus, cpu))
            return true;
    return false;
}

struct pmuv3_events pmuv3_read_events(const char *root, const struct pmuv3_device *device)
{
    char pattern[PATH_MAX], line[256];
    [[gnu::cleanup(globfree)]] glob_t files = {};
    struct pmuv3_events events = {};
    snprintf(pattern, sizeof(pattern), "%s" PERF_DEVICES "/%s/events/*", root, device->name);
    glob(pattern, 0, nullptr, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        uint64_t code;
        if (!linux_read_line(line, sizeof(line), "%s", files.gl_pathv[i]) ||
            strncmp(line, "event=", 6) != 0 || !parse_unsigned(line + 6, &code))
            continue;
        events.common |= code < 64 ? BIT(code) : 0;
        events.extended |= code - 0x4000 < 64 ? BIT(code - 0x4000) : 0;
    }
    return events;
}

bool pmuv3_is_emulated(struct pmuv3_events events)
{
    return events.common && !(events.common & ~QEMU_EVENTS);
}
