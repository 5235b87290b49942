/*
 * AMD's extended APIC registers in xAPIC mode, which QEMU lacks. Nested paging traps an access to
 * the APIC's page, and the access is then single-stepped on the real page or on a copy in RAM.
 * That is slow, so it starts only when the guest asks which extended LVT entry IBS uses.
 */
#include "sim/apic.h"
#include "sim/model/msr.h"
#include "sim/vcpu.h"

#define REGISTER_BYTES 16

/* An operating system accesses the APIC at each tick, so it is trapped only this many times. */
#define OS_TRAP_COUNT 64

static alignas(PAGE_BYTES) uint32_t shadow_page[PAGE_BYTES / REGISTER_BYTES][4];
static uint64_t remaining_trap_count;
static bool is_mapped, is_shadow_mapped;

void extended_apic_start_trapping(struct vcpu *vcpu)
{
    vcpu->model.ibs.was_lvt_index_read = false;
    if (vcpu->model.options->x2apic)
        return;
    remaining_trap_count = vcpu->model.options->os ? OS_TRAP_COUNT : UINT64_MAX;
    if (!vcpu->vmcb.nested_paging)
        guest_redirect_page(vcpu, APIC_PAGE, 0);
}

static void fill_shadow_page(struct sim_core *model)
{
    shadow_page[APIC_VERSION][0] = apic_read(APIC_VERSION) | APIC_VERSION_EXTENDED_SPACE;
    shadow_page[APIC_EXTENDED_FEATURES][0] =
        (uint32_t)sim_msr_get_value(model, AMD_X2APIC_FEATURES);
    for (size_t i = 0; i < SIM_EXTENDED_LVT_COUNT; i++)
        shadow_page[APIC_EXTENDED_LVT0 + i][0] = (uint32_t)model->ibs.extended_lvts[i];
}

bool extended_apic_handle_fault(struct vcpu *vcpu)
{
    uint64_t offset = vcpu->vmcb.exit_info_2 - APIC_PAGE, index = offset / REGISTER_BYTES;
    if (!remaining_trap_count || offset >= PAGE_BYTES)
        return false;
    is_mapped = true;
    is_shadow_mapped = index == APIC_VERSION || index >= APIC_EXTENDED_FEATURES;
    if (is_shadow_mapped)
        fill_shadow_page(&vcpu->model);
    guest_set_redirection(APIC_PAGE, is_shadow_mapped ? (uint64_t)shadow_page : APIC_PAGE);
    step_start(vcpu);
    return true;
}

void extended_apic_finish_access(struct vcpu *vcpu)
{
    if (!is_mapped)
        return;
    for (uint32_t i = 0; is_shadow_mapped && i < SIM_EXTENDED_LVT_COUNT; i++)
        sim_msr_store(&vcpu->model, sim_msr_find(&vcpu->model, AMD_X2APIC_EXTENDED_LVT0 + i),
                      shadow_page[APIC_EXTENDED_LVT0 + i][0]);
    is_mapped = false;
    guest_set_redirection(APIC_PAGE, 0);
    vcpu->vmcb.nested_paging = --remaining_trap_count > 0;
}
