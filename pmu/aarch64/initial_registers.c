#include "pmu/initial_registers.h"

#include "lib/json.h"
#include "pmu/aarch64/pmuv3.h"

#define NAME_REGISTER(name) [name] = #name,

void pmu_describe_saved_globals(const struct pmu *pmu, struct text *out)
{
    static const char *const names[SYSREG_COUNT] = {WRITABLE_REGISTERS(NAME_REGISTER)};
    const struct msr_undo_log *undo_log = &pmu->state.acquire_log;
    for (unsigned i = 0; i < undo_log->count; i++)
        json_put_hex(out, names[undo_log->entries[i].index], undo_log->entries[i].value);
    json_put_hex(out, "PMCEID0_EL0", sysreg_read(PMCEID0_EL0));
    json_put_hex(out, "PMCEID1_EL0", sysreg_read(PMCEID1_EL0));
}
