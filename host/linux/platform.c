/* Opens and describes the measured CPUs on Linux. */
#include "host/linux/platform.h"

#include "bench/platform/address_map.h"
#include "host/linux/numa.h"
#include "host/linux/perf.h"
#include "host/linux/speculation.h"
#include "host/os/file.h"
#include "lib/json.h"
#include "lib/libc.h"
#include "lib/parse.h"

#include <errno.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define DEVICE_TREE "/sys/firmware/devicetree/base/"
#define CALIBRATION_NS 100000

bool linux_read_line(char *line, size_t size, const char *path_format, ...)
{
    char path[128];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);

    FILE *file = fopen(path, "re");
    bool found = file && fgets(line, (int)size, file);
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn() stops at the NUL */
    line[found ? strcspn(line, "\n") : 0] = '\0';
    if (file)
        fclose(file);
    return found;
}

cpu_set_t linux_make_cpu_set(const struct cpu_location *locations, size_t count)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (size_t i = 0; i < count; i++)
        CPU_SET(locations[i].number, &set);
    return set;
}

bool linux_pin_to_cpu(unsigned number)
{
    cpu_set_t set = linux_make_cpu_set(&(struct cpu_location){.number = number}, 1);
    return sched_setaffinity(0, sizeof(set), &set) == 0;
}

void linux_avoid_cpus(cpu_set_t allowed, const struct cpu_location *locations, size_t count)
{
    cpu_set_t rest = allowed;
    for (size_t i = 0; i < count; i++)
        CPU_CLR(locations[i].number, &rest);
    sched_setaffinity(0, sizeof(rest), CPU_COUNT(&rest) > 0 ? &rest : &allowed);
}

struct clock_sample {
    double nanoseconds, ticks;
};

/* Keeps the fastest of four attempts, because an interrupt can separate the two reads. */
static struct clock_sample read_both_clocks(void)
{
    struct clock_sample best = {};
    for (uint64_t attempt = 0, min_span = UINT64_MAX; attempt < 4; attempt++) {
        struct timespec now;
        uint64_t before = clock_read();
        clock_gettime(CLOCK_MONOTONIC_RAW, &now);
        uint64_t span = clock_read() - before;
        if (span < min_span)
            best = (struct clock_sample){(double)now.tv_sec * 1e9 + (double)now.tv_nsec,
                                         (double)before + (double)span / 2};
        min_span = MIN(min_span, span);
    }
    return best;
}

static uint64_t calibrate_clock(void)
{
    struct clock_sample start = read_both_clocks(), end = start;
    while (end.nanoseconds - start.nanoseconds < CALIBRATION_NS)
        end = read_both_clocks();
    double megahertz = (end.ticks - start.ticks) * 1e3 / (end.nanoseconds - start.nanoseconds);
    return (uint64_t)(megahertz + 0.5) * 1000000;
}

/* Returns the first option of `job` that needs ring 0, or null. */
static const char *find_privileged_option(const struct job *job)
{
    if (job->measure.ring == RING_0)
        return "--ring 0";
    if (job->measure.memory_type != MEMORY_WRITE_BACK)
        return "--memory";
    if (job->machine.prefetch.text)
        return "--prefetch";
    return job_has_option(job, OPTION_TURBO) && job->machine.turbo != TURBO_KEEP ? "--turbo"
                                                                                 : nullptr;
}

bool linux_check_job(const struct job *job, struct error *error)
{
    if (job->machine.settings.msr_count > 0)
        return fail(error, "--msr needs the bare machine, since a process cannot have MSRs of its "
                           "own: boot an image, or use --speculation");
    const char *option = find_privileged_option(job);
    return !option ||
           fail(error, "%s needs the bare machine: boot an image, or use --on kvm or qemu", option);
}

unsigned linux_get_initial_cpu(const struct job *job, const cpu_set_t *allowed)
{
    const struct cpu_list *list = &job->cpus.list;
    if (list->end && list->lowest < CPU_SETSIZE && CPU_ISSET(list->lowest, allowed))
        return list->lowest;
    unsigned current = (unsigned)MAX(sched_getcpu(), 0);
    const struct cpu_list *corunners = &job->cpus.corunner_list;
    for (unsigned other = 0; cpu_list_has_number(corunners, current) && other < CPU_SETSIZE;
         other++)
        if (CPU_ISSET(other, allowed) && !cpu_list_has_number(corunners, other))
            current = other;
    return current;
}

static bool open_cpu(struct cpu_context *cpu, const cpu_set_t *allowed, struct error *error)
{
    if (!linux_pin_to_cpu(cpu->location.number))
        return fail(error, "this process may not run on core %u", cpu->location.number);
    cpu->state = xrealloc(nullptr, sizeof(*cpu->state));
    *cpu->state = (struct cpu_state){.allowed = *allowed,
                                     .deadline = linux_get_deadline(cpu->location.number)};

    cpu->node = linux_get_current_node();
    char line[32];
    /* The stack is at the top of the address space. */
    int bits = 64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0));
    cpu->address_shift = (unsigned)MAX(ADDRESS_BITS - bits, 0);
    linux_identify_cpu(&cpu->info);
    if (linux_read_line(line, sizeof(line), CPU_FILE "microcode/version", cpu->location.number))
        parse_unsigned(line, &cpu->info.microcode);
    pmu_identify(&cpu->pmu, &cpu->info);
    perf_identify(cpu);
    return true;
}

bool platform_open(struct cpu_context *cpu, const struct job *job, struct error *error)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return fail(error, "cannot read this process's CPU affinity: %s", strerror(errno));
    unsigned number = linux_get_initial_cpu(job, &allowed);
    *cpu = (struct cpu_context){.location = linux_get_cpu_location(number), .job = job};
    if (!linux_check_job(job, error) || !linux_check_node(job->machine.node, error) ||
        !open_cpu(cpu, &allowed, error))
        return false;
    cpu->clock_hz = cpu->info.clock_hz ? cpu->info.clock_hz : calibrate_clock();
    linux_enable_vectors();
    linux_install_trap_handlers();
    return true;
}

bool platform_open_secondary(struct cpu_context *cpu, const struct cpu_context *initial_cpu,
                             struct error *error)
{
    cpu->clock_hz = initial_cpu->clock_hz;
    return open_cpu(cpu, &initial_cpu->state->allowed, error);
}

/* The controls belong to the process, so only the first CPU's call changes any. */
bool platform_apply_settings(struct cpu_context *cpu, struct error *error)
{
    const struct switch_list *request = &cpu->job->machine.settings.speculation;
    if (request->required)
        cpu->state->saved_speculation = linux_get_speculation();
    return linux_set_speculation(request, error);
}

void platform_close_secondary(struct cpu_context *cpu)
{
    linux_set_speculation(&cpu->state->saved_speculation, &(struct error){});
    free(cpu->state);
}

void platform_close(struct cpu_context *cpu)
{
    sched_setaffinity(0, sizeof(cpu_set_t), &cpu->state->allowed);
    platform_close_secondary(cpu);
}

void platform_start_counters(struct cpu_context *cpu, struct event *events, size_t count,
                             unsigned pass, struct disturbance_probes *probes)
{
    *probes = (struct disturbance_probes){};
    perf_start_events(cpu, events, count, pass, probes);
}

void platform_stop_counters(struct cpu_context *)
{
    perf_close_events();
}

/* A sibling list starts with its lowest CPU, so this is true once for each core or socket. */
static bool is_first_sibling(unsigned cpu, const char *level)
{
    char line[16];
    return linux_read_line(line, sizeof(line), CPU_FILE "topology/%s_siblings_list", cpu, level) &&
           strtoul(line, nullptr, 10) == cpu;
}

static void describe_topology(struct text *out)
{
    int64_t socket_count = 0, core_count = 0;
    for (unsigned cpu = 0, end = (unsigned)sysconf(_SC_NPROCESSORS_CONF); cpu < end; cpu++) {
        if (is_first_sibling(cpu, "thread")) {
            core_count++;
            socket_count += is_first_sibling(cpu, "core");
        }
    }
    json_open(out, "topology");
    if (core_count > 0) {
        json_put_integer(out, "sockets", socket_count);
        json_put_integer(out, "cores", core_count);
    }
    json_put_integer(out, "threads", sysconf(_SC_NPROCESSORS_ONLN));
    if (linux_count_nodes() > 1)
        json_put_integer(out, "nodes", linux_count_nodes());
    json_close(out);
}

void platform_describe_cpu(const struct cpu_context *cpu, struct text *out)
{
    char line[128];
    if (linux_read_line(line, sizeof(line), CPU_FILE "cpufreq/scaling_governor",
                        cpu->location.number))
        json_put_string(out, "governor", line);
    linux_describe_speculation(out);
}

/* A process cannot read the privileged registers. */
void platform_describe_registers(const struct cpu_context *, struct text *)
{
}

/* Each property is a list of strings. */
static void describe_tree(struct text *out)
{
    char line[128];
    struct text list = {};
    if (linux_read_line(line, sizeof(line), DEVICE_TREE "model"))
        json_put_string(out, "model", line);
    if (file_read(DEVICE_TREE "compatible", 4 * KiB, &list, &(struct error){})) {
        json_open_array(out, "compatible");
        for (size_t at = 0; at < list.length; at += strlen(list.data + at) + 1)
            json_put_string(out, nullptr, list.data + at);
        json_close_array(out);
    }
    text_free(&list);
}

void platform_describe(const struct cpu_context *cpu, struct text *out)
{
    static const char *const board[][2] = {
        {"system_vendor", "sys_vendor"},    {"system", "product_name"},
        {"vendor", "board_vendor"},         {"name", "board_name"},
        {"firmware_vendor", "bios_vendor"}, {"firmware", "bios_version"},
        {"firmware_date", "bios_date"},
    };
    char line[128];
    json_put_string(out, "target", "host");
    describe_topology(out);
    json_open(out, "board");
    describe_tree(out);
    for (size_t i = 0; i < ARRAY_SIZE(board); i++)
        if (linux_read_line(line, sizeof(line), "/sys/class/dmi/id/%s", board[i][1]))
            json_put_string(out, board[i][0], line);
    json_close(out);

    struct utsname system;
    json_open(out, "state");
    if (uname(&system) == 0)
        json_put_string(out, "linux", system.release);
    platform_describe_cpu(cpu, out);
    json_put_string(out, "interrupts", "on");
    json_put_string(out, "other_cores", "running");
    json_close(out);
}
