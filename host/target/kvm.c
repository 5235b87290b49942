/*
 * `--on kvm`: runs the image in a virtual machine that has some of the host's CPUs and their PMUs.
 */
#include "host/target/kvm.h"

#include "bench/plan/schedule.h"
#include "host/linux/platform.h"
#include "host/os/scoped.h"
#include "lib/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <unistd.h>

int kvm_open_system_file(const char *path, int flags)
{
    char full_path[PATH_MAX];
    snprintf(full_path, sizeof(full_path), "%s%s", get_system_root(), path);
    return open(full_path, flags | O_CLOEXEC);
}

static bool check_access(const struct kvm_arch *arch, struct error *error)
{
    SCOPED_DESCRIPTOR descriptor = kvm_open_system_file("/dev/kvm", O_RDWR);
    if (descriptor >= 0)
        return true;
    if (errno == ENOENT)
        return fail(error, "there is no /dev/kvm: %s", arch->no_device_remedy);
    return fail(error, "no access to /dev/kvm (%s): join the group kvm", strerror(errno));
}

static bool choose_cpus(struct schedule *schedule, const struct plan *plan, struct error *error)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return fail(error, "cannot learn which cores this process may use: %s", strerror(errno));
    struct cpu_location *locations;
    size_t count = linux_list_cpus(&allowed, &locations);
    bool built = schedule_build(schedule, plan, locations, count,
                                linux_get_initial_cpu(plan->job, &allowed), error);
    free(locations);
    return built;
}

static int configure_guest(const struct kvm_arch *arch, struct arena *arena,
                           const struct schedule *schedule, struct guest *guest,
                           struct error *error)
{
    if (!check_access(arch, error) ||
        !arch->check_pmu(schedule->plan->job, schedule->locations, schedule->cpu_count, error)) {
        error_prefix(error, "--on kvm");
        return EXIT_FAILED;
    }
    SCOPED_TEXT options = {};
    text_add(&options, "--sites ");
    cpu_map_format(schedule->locations, schedule->cpu_count, &options);
    text_add(&options, "\n");
    /* Without --cpus an image measures on its first CPU, which here may be the co-runner's. */
    if (!schedule->plan->job->cpus.list_text && !schedule->plan->has_cpu_groups)
        text_printf(&options, "--cpus %u\n",
                    schedule->locations[schedule->primary_cpu_index].number);
    size_t pins_size = schedule->cpu_count * sizeof(*schedule->locations);
    *guest = (struct guest){
        .machine = arch->machine,
        .target = "kvm",
        .processor = arch->processor,
        .image_options = arena_copy(arena, options.data, options.length),
        .needs_pmu = true,
        .topology = {1, schedule->cpu_count, 1},
        .pins = memcpy(arena_alloc(arena, pins_size), schedule->locations, pins_size),
        .pin_count = schedule->cpu_count,
        .default_pin = schedule->plan->has_cpu_groups ? 0 : schedule->primary_cpu_index,
        .boot_seconds = 15 + (double)schedule->cpu_count,
    };
    return EXIT_MEASURED;
}

int kvm_configure_guest(const struct kvm_arch *arch, struct arena *arena, const struct plan *plan,
                        struct guest *guest, struct error *error)
{
    [[gnu::cleanup(schedule_free)]] struct schedule schedule = {};
    if (!choose_cpus(&schedule, plan, error))
        return EXIT_USAGE;
    return configure_guest(arch, arena, &schedule, guest, error);
}

int guest_configure_kvm(struct arena *arena, const struct plan *plan, const char *,
                        struct guest *guest, struct error *error)
{
    const struct kvm_arch *arch = strcmp(arch_name, "aarch64") == 0 ? &kvm_aarch64 : &kvm_x86_64;
    return kvm_configure_guest(arch, arena, plan, guest, error);
}
