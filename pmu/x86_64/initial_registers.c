#include "pmu/initial_registers.h"

#include "lib/json.h"
#include "lib/libc.h"
#include "pmu/x86_64/counter.h"

/* The undo log may hold an MSR twice, and only the first entry has its initial value. */
static bool is_first_entry(const struct msr_undo_log *undo_log, unsigned entry)
{
    unsigned first = 0;
    while (undo_log->entries[first].index != undo_log->entries[entry].index)
        first++;
    return first == entry;
}

void pmu_describe_saved_globals(const struct pmu *pmu, struct text *out)
{
    const struct msr_undo_log *undo_log = &pmu->state.acquire_log;
    uint64_t capabilities;
    json_put_hex(out, "enabled", pmu->state.saved_enabled);
    json_put_hex(out, "status", pmu->state.saved_status);
    if (pmu->traits & TRAIT_CAPABILITIES && msr_read(IA32_PERF_CAPABILITIES, &capabilities))
        json_put_hex(out, "capabilities", capabilities);
    for (unsigned i = 0; i < undo_log->count; i++) {
        char name[24];
        snprintf(name, sizeof(name), "msr 0x%x", (unsigned)undo_log->entries[i].index);
        if (is_first_entry(undo_log, i))
            json_put_hex(out, name, undo_log->entries[i].value);
    }
}
