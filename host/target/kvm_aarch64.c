/* KVM on an AArch64 host. */
#include "host/linux/pmuv3_device.h"
#include "host/target/kvm.h"

/*
 * KVM backs all of a guest's counters with the PMU device of the core on which QEMU created the
 * guest. On a core of another device they stay at 0, and KVM reports no error.
 */
static bool check_pmu(const struct job *job, const struct cpu_location *locations, size_t cpu_count,
                      struct error *error)
{
    struct pmuv3_device first = {}, other;
    for (size_t i = 0; i < cpu_count; i++) {
        if (!pmuv3_find_device(get_system_root(), locations[i].number, i ? &other : &first))
            return fail(error,
                        "no guest PMU: Linux has no PMUv3 device for core %u: a hypervisor may "
                        "hide it, or the firmware's tables may leave it out",
                        locations[i].number);
        if (i > 0 && !cpu_list_has_number(&first.cpus, locations[i].number))
            return fail(error,
                        "cores %u and %u have different PMUs (%s and %s), and a guest can use only "
                        "one: choose cores of one type, as with --cpus %s or --cpus %s",
                        locations[0].number, locations[i].number, first.name, other.name,
                        first.cpus_text, other.cpus_text);
    }
    /* QEMU 7.2 ignores MDCR_EL2.TPM for a read at EL0, which so gets the host's counter. */
    if (job->measure.ring == RING_3 &&
        pmuv3_is_emulated(pmuv3_read_events(get_system_root(), &first)))
        return fail(error, "--ring 3 would read the wrong counters, as this machine's PMU is "
                           "emulated by QEMU: use --ring 0, or --on host");
    return true;
}

const struct kvm_arch kvm_aarch64 = {
    /* QEMU's default is a GICv2, which most hosts with a GICv3 cannot provide. */
    .machine = "virt,gic-version=host",
    .processor = KVM_PROCESSOR("host,pmu=on"),
    .no_device_remedy = "Linux needs CONFIG_KVM, and firmware that starts it at EL2, which is "
                        "rare inside a virtual machine; 'dmesg | grep -i kvm' gives the cause",
    .check_pmu = check_pmu,
};
