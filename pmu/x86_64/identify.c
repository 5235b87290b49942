/* Chooses the driver and the event set of an x86 core, or explains why it has no PMU. */
#include "lib/libc.h"
#include "pmu/x86_64/intel.h"

const char *pmu_guess_missing_reason(const struct cpu_info *cpu)
{
    bool is_kvm = strncmp(cpu->hypervisor, "KVM", 3) == 0;
    if (strncmp(cpu->hypervisor, "TCG", 3) == 0 || (cpu->is_emulated && !cpu_is_guest(cpu)))
        return "plain QEMU (TCG) emulates no performance counters";
    if (is_kvm && intel_is_hybrid_model(cpu))
        return "KVM gives guests no PMU on a hybrid Intel host: use --on host there, or boot the "
               "image";
    if (is_kvm)
        return "KVM gives this guest no PMU: that requires '-cpu host', kvm.enable_pmu=Y and a "
               "host that has one";
    if (cpu_is_guest(cpu))
        return "the hypervisor hides the PMU: look for virtual performance counters in this "
               "machine's settings";
    return "this CPU has no PMU that CPUID describes, or firmware has turned it off";
}

void pmu_identify(struct pmu *pmu, const struct cpu_info *cpu)
{
    bool is_amd = cpu->vendor == VENDOR_AMD || strcmp(cpu->vendor_name, "HygonGenuine") == 0;
    memset(pmu, 0, sizeof(*pmu));
    pmu->cpu = *cpu;
    pmu->key = (struct catalog_key){.vendor = is_amd ? CATALOG_AMD : CATALOG_INTEL,
                                    .family = cpu->family,
                                    .model = cpu->model,
                                    .stepping = cpu->stepping,
                                    .type = cpu->type};
    if (is_amd ? amd_identify(pmu) : intel_identify(pmu))
        pmu->driver = pmu->hardware_driver = is_amd ? &amd_driver : &intel_driver;
    else
        pmu_mark_missing(pmu);

    struct catalog catalog = catalog_get_builtin();
    if (cpu->vendor != VENDOR_OTHER)
        catalog_find_set(&catalog, &pmu->key, &pmu->events);
}

enum check_reference pmu_get_fixed_event(const struct pmu *pmu, unsigned number, const char **name)
{
    static const char *const pseudo_encodings[MAX_FIXED] = {"r0100", "r0200", "r0300", "r0400",
                                                            "r0500", "r0600", "r0700", "r0800"};
    *name = pseudo_encodings[number];
    /* A guest's TSC may be scaled, and keeps running during the VM exit of each counter read. */
    if (number == FIXED_REF_CYCLES)
        return cpu_is_guest(&pmu->cpu) ? REFERENCE_NONE : REFERENCE_CLOCK;
    return number == FIXED_INSTRUCTIONS ? REFERENCE_INSTRUCTIONS : REFERENCE_EVENT;
}
