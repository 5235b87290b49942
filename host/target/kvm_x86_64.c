/* KVM on an x86-64 host. */
#include "host/linux/perf_device.h"
#include "host/os/scoped.h"
#include "host/target/kvm.h"

#include <fcntl.h>
#include <unistd.h>

static bool file_exists(const char *path)
{
    int descriptor = kvm_open_system_file(path, O_PATH);
    return descriptor >= 0 && close(descriptor) == 0;
}

static bool is_parameter_disabled(const char *path)
{
    SCOPED_DESCRIPTOR descriptor = kvm_open_system_file(path, O_RDONLY);
    char value;
    return descriptor >= 0 && read(descriptor, &value, 1) == 1 && value == 'N';
}

static bool check_pmu(const struct job *, const struct cpu_location *, size_t, struct error *error)
{
    if (file_exists(PERF_DEVICES "/cpu_core") && file_exists(PERF_DEVICES "/cpu_atom"))
        return fail(error, "no guest PMU: KVM offers none on a hybrid CPU");
    if (!file_exists(PERF_DEVICES "/cpu") && !file_exists(PERF_DEVICES "/cpu_core"))
        return fail(error, "no guest PMU: Linux sees none on this machine, which is usual inside "
                           "a virtual machine");
    if (is_parameter_disabled("/sys/module/kvm/parameters/enable_pmu"))
        return fail(error, "no guest PMU: the module kvm has enable_pmu=N");
    return true;
}

const struct kvm_arch kvm_x86_64 = {
    /* Probing the SATA ports takes the firmware thousands of exits. */
    .machine = "q35,sata=off",
    /* Without host-cache-info, the guest's CPUID describes caches that QEMU makes up. */
    .processor = KVM_PROCESSOR("host,pmu=on,host-cache-info=on"),
    .no_device_remedy = "turn virtualisation on in the firmware's setup, and load the module "
                        "kvm_intel or kvm_amd",
    .check_pmu = check_pmu,
};
