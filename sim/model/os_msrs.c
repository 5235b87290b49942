/* The MSRs that an operating system accesses unconditionally, and the image never does. */
#include "sim/model/msr.h"

#define IA32_PACKAGE_THERM_INTERRUPT 0x1b2

#define AMD_SYSCFG 0xc0010010
#define AMD_NB_CFG 0xc001001f
#define AMD_VM_CR 0xc0010114
#define AMD_VM_HSAVE_PA 0xc0010117

void sim_add_os_msrs(struct sim_core *core)
{
    if (sim_is_amd(core->cpu)) {
        sim_msr_add(core, AMD_SYSCFG, &sim_data, 0, UINT64_MAX);
        sim_msr_add(core, AMD_NB_CFG, &sim_data, 0, UINT64_MAX);
    } else if (core->cpu->features->leaf6_eax & LEAF6_EAX_PTM) {
        sim_msr_add(core, IA32_PACKAGE_THERM_INTERRUPT, &sim_data, 0,
                    GENMASK(25, 8) | GENMASK(2, 0) | BIT(4));
    }
    if (sim_has_svm(core->options)) {
        sim_msr_add(core, AMD_VM_CR, &sim_read_only, 0, 0);
        sim_msr_add(core, AMD_VM_HSAVE_PA, &sim_data, 0, UINT64_MAX);
    }
}
