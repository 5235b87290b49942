/* Chooses the CPU topology of a guest, and pins its virtual CPUs to the host's. */
#include "host/linux/platform.h"
#include "host/target/guest.h"
#include "lib/libc.h"
#include "lib/parse.h"

#include <glob.h>
#include <poll.h>
#include <unistd.h>

#define MAX_THREADS 255 /* QEMU needs an IOMMU for more */
#define DEFAULT_CPU_COUNT 4

#define PIN_POLL_MICROSECONDS 2000
#define PIN_POLLS 5000

bool guest_parse_topology(struct guest_topology *topology, const char *option)
{
    static const char *const names[] = {"sockets=", "cores=", "threads="};
    uint64_t *const fields[] = {&topology->sockets, &topology->cores, &topology->threads};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (strncasecmp(option, names[i], strlen(names[i])) != 0)
            continue;
        if (!parse_unsigned(option + strlen(names[i]), fields[i]) || *fields[i] == 0)
            *fields[i] = UINT64_MAX;
        return true;
    }
    return false;
}

bool guest_fit_topology(struct guest_topology *topology, const struct plan *plan,
                        struct error *error)
{
    const struct job *job = plan->job;
    const struct cpu_list *list = &job->cpus.list, *corunners = &job->cpus.corunner_list;
    uint64_t cpu_count = MAX(MAX(list->end, corunners->end), 1);
    if (list->has_all || list->types || corunners->has_all || corunners->types ||
        (plan->has_cpu_groups && !job->cpus.list_text))
        cpu_count = MAX(cpu_count, DEFAULT_CPU_COUNT);
    if (!topology->threads)
        topology->threads = plan->corunner && job->cpus.corunner_list_hash == AUTOMATIC ? 2 : 1;
    topology->sockets = MAX(topology->sockets, 1);
    bool valid = topology->threads <= MAX_THREADS && topology->sockets <= MAX_THREADS;
    /* A power of two where that fits, since OVMF can stall under -icount with other numbers. */
    if (valid && !topology->cores) {
        uint64_t threads_per_core_slot = topology->sockets * topology->threads,
                 cores = (cpu_count - 1) / threads_per_core_slot + 1;
        uint64_t rounded = cores == 1 ? 1 : BIT(64 - __builtin_clzll(cores - 1));
        topology->cores = rounded * threads_per_core_slot <= MAX_THREADS ? rounded : cores;
    }
    return (valid && topology->cores <= MAX_THREADS &&
            guest_count_threads(topology) <= MAX_THREADS) ||
           fail(error,
                "--on qemu: sockets=, cores= and threads= must be integers, and a guest has "
                "from 1 to %d threads in all",
                MAX_THREADS);
}

/* Pins the threads of `qemu` that are named as virtual CPUs. Returns how many it pinned. */
static size_t pin_threads(const struct guest *guest, pid_t qemu)
{
    char pattern[64], name[32];
    [[gnu::cleanup(globfree)]] glob_t tasks = {};
    size_t pinned_count = 0;
    snprintf(pattern, sizeof(pattern), "/proc/%d/task/*", qemu);
    glob(pattern, GLOB_NOSORT, nullptr, &tasks);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        const char *cursor = name + strlen("CPU ");
        uint64_t number;
        if (!linux_read_line(name, sizeof(name), "%s/comm", tasks.gl_pathv[i]) ||
            strncmp(name, "CPU ", strlen("CPU ")) != 0 || !scan_digits(&cursor, 10, &number) ||
            number >= guest->pin_count)
            continue;
        pid_t thread = (pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, nullptr, 10);
        cpu_set_t affinity = linux_make_cpu_set(&guest->pins[number], 1);
        pinned_count += sched_setaffinity(thread, sizeof(affinity), &affinity) == 0;
    }
    return pinned_count;
}

/*
 * The threads appear before the firmware starts, which lasts a second or more, so polling is in
 * time.
 */
static bool pin_all_threads(const struct guest *guest, struct subprocess *qemu, struct error *error)
{
    struct pollfd closed = {.fd = qemu->output};
    for (int i = 0; i < PIN_POLLS; i++) {
        /* If QEMU has exited, the caller reports why. */
        if (pin_threads(guest, qemu->pid) == guest->pin_count || poll(&closed, 1, 0) > 0)
            return true;
        usleep(PIN_POLL_MICROSECONDS);
    }
    subprocess_kill(qemu);
    return fail(error, "cannot pin each of the guest's cores: QEMU shows no thread for each");
}

/*
 * QEMU inherits the affinity, so a single CPU is pinned from the start. The command then moves off
 * those CPUs.
 */
bool guest_spawn(const struct guest *guest, const char *const *argv, struct subprocess *qemu,
                 struct error *error)
{
    const struct subprocess_options options = {.input_path = guest->input_path,
                                               .searches_sbin = true};
    if (!guest->pins)
        return subprocess_spawn(qemu, argv, options, error);
    cpu_set_t old_affinity, affinity = linux_make_cpu_set(guest->pins, guest->pin_count);
    if (sched_getaffinity(0, sizeof(old_affinity), &old_affinity) != 0 ||
        sched_setaffinity(0, sizeof(affinity), &affinity) != 0)
        return fail(error, "cannot pin the guest to core %u", guest->pins[0].number);
    bool ok = subprocess_spawn(qemu, argv, options, error);
    linux_avoid_cpus(old_affinity, guest->pins, guest->pin_count);
    return ok && (guest->pin_count == 1 || pin_all_threads(guest, qemu, error));
}
