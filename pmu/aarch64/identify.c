/* Identifies the PMUv3 counters and the event set of a core, or explains why it has no PMU. */
#include "lib/libc.h"
#include "pmu/aarch64/pmuv3.h"

const char *pmu_guess_missing_reason(const struct cpu_info *cpu)
{
    if (cpu->is_emulated)
        return "this emulated CPU has no PMU: QEMU needs pmu=on";
    if (cpu_is_guest(cpu))
        return "the hypervisor hides the PMU: look for virtual performance counters in this "
               "machine's settings";
    if (FIELD_GET(DFR0_PMUVER, sysreg_read(ID_AA64DFR0_EL1)) == PMUVER_IMPDEF)
        return "this core's PMU is implementation-defined, not PMUv3";
    return "this core has no PMUv3, or firmware has turned it off";
}

static void find_event_set(struct pmu *pmu)
{
    struct catalog catalog = catalog_get_builtin();
    pmu->key = (struct catalog_key){.vendor = CATALOG_ARM,
                                    .family = pmu->cpu.family,
                                    .model = pmu->cpu.model,
                                    .type = pmu->cpu.type};
    if (catalog_find_set(&catalog, &pmu->key, &pmu->events))
        return;
    pmu->traits |= TRAIT_COMMON_NAMES;
    catalog_find_set(&catalog, &(struct catalog_key){.vendor = CATALOG_ARM}, &pmu->events);
}

void pmu_identify(struct pmu *pmu, const struct cpu_info *cpu)
{
    static const uint8_t minor_versions[PMUVER_IMPDEF] = {0, 0, 0, 0, 1, 4, 5, 7,
                                                          8, 9, 9, 9, 9, 9, 9};
    memset(pmu, 0, sizeof(*pmu));
    pmu->cpu = *cpu;
    find_event_set(pmu);
    uint64_t version = FIELD_GET(DFR0_PMUVER, sysreg_read(ID_AA64DFR0_EL1));
    if (version == PMUVER_NONE || version == PMUVER_IMPDEF) {
        pmu_mark_missing(pmu);
        return;
    }
    pmu->driver = pmu->hardware_driver = &pmuv3_driver;
    pmu->version = 3;
    pmu->minor_version = minor_versions[version];
    pmu->width = version >= PMUVER_V3P5 ? 64 : 32;
    pmu->fixed_width = 64;
    pmu->present = pmu->usable =
        (BIT(FIELD_GET(PMCR_N, sysreg_read(PMCR_EL0))) - 1) | BIT(CYCLE_COUNTER);
    pmu->pmceid[0] = sysreg_read(PMCEID0_EL0);
    pmu->pmceid[1] = sysreg_read(PMCEID1_EL0);
    if (version >= PMUVER_V3P4)
        pmu->slots_per_cycle = (unsigned)FIELD_GET(PMMIR_SLOTS, sysreg_read(PMMIR_EL1));
}

enum check_reference pmu_get_fixed_event(const struct pmu *, unsigned, const char **name)
{
    *name = "cycles";
    return REFERENCE_EVENT;
}
