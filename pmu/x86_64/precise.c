/* Selects the x86 driver for precise sampling. */
#include "pmu/x86_64/precise_drivers.h"

#define LEAF_7_EDX_ARCH_LBR BIT(19)

bool precise_override_msr(struct precise_session *session, uint32_t index, uint64_t mask,
                          uint64_t bits)
{
    uint64_t value = (msr_get_value(index) & ~mask) | bits;
    return undo_log_write_msr(&session->pmu->state.pass_log, index, value) ||
           precise_reject(session, "the core rejects the value 0x%lx for MSR 0x%x of %s", value,
                          index, session->method.name);
}

bool precise_assign_counters(struct precise_session *session)
{
    unsigned pass_count = pmu_assign_counters(session->pmu, session->events, session->event_count);
    for (size_t i = 0; i < session->event_count; i++)
        if (session->events[i].reason[0])
            return i > 0 && precise_reject(session, "%s", session->events[i].reason);
    return pass_count == 1 ||
           precise_reject(session, "%s needs two counters, and only one of them is free",
                          session->method.name);
}

static const struct precise_driver *get_driver(const struct pmu *pmu, enum precise_kind kind)
{
    if (pmu->driver == &amd_driver)
        return kind == PRECISE_BRANCHES ? &amd_lbr_driver : &ibs_driver;
    if (kind != PRECISE_BRANCHES)
        return &pebs_driver;
    return cpuid_get_leaf(7, 0).edx & LEAF_7_EDX_ARCH_LBR ? &arch_lbr_driver : &lbr_stack_driver;
}

const struct precise_driver *pmu_plan_precise(struct precise_session *session)
{
    const struct pmu *pmu = session->pmu;
    const struct precise_driver *driver = get_driver(pmu, session->kind);
    /* KVM, for one, empties a guest's branch records without notice when the host needs them. */
    if (cpu_is_guest(&pmu->cpu))
        precise_reject(session, "a hypervisor does not reliably pass on PEBS, IBS or branch "
                                "records: boot the image on the machine itself");
    else if (!pmu->driver)
        precise_reject(session, "%s", pmu->unavailable_reason);
    else if (driver->plan(session))
        return driver;
    return nullptr;
}
