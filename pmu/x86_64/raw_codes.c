#include "pmu/raw_codes.h"

#include "lib/libc.h"
#include "pmu/x86_64/perfmon.h"

struct raw_code_space pmu_get_code_space(const struct pmu *pmu)
{
    return (struct raw_code_space){pmu->hardware_driver == &amd_driver ? 0x1000 : 0x100,
                                   PMU_UMASKS};
}

uint64_t pmu_make_raw_code(unsigned number, unsigned umask)
{
    return AMD_EVENT(number) | FIELD_PREP(EVTSEL_UMASK, umask);
}

/* Intel's event 0 names the fixed counters. The listed events need an extra MSR on some core. */
static bool is_unsafe_number(const struct pmu *pmu, unsigned number)
{
    static const uint8_t extra_msr_events[] = {0x27, 0x2a, 0x2b, 0xb7, 0xbb, 0xc6, 0xcd, 0xd6};
    if (pmu->hardware_driver == &amd_driver)
        return number == AMD_MERGE_EVENT;
    return number == 0 || (!pmu->events.event_count &&
                           memchr(extra_msr_events, (int)number, sizeof(extra_msr_events)));
}

/* A superset of a unit mask with an extra MSR would depend on that MSR's stale contents. */
void pmu_mark_unsafe_umasks(const struct pmu *pmu, unsigned number, bool unsafe[PMU_UMASKS])
{
    bool plain[PMU_UMASKS] = {};
    struct catalog_event entry;
    memset(unsafe, is_unsafe_number(pmu, number), PMU_UMASKS);
    for (size_t i = 0; catalog_get_event(&pmu->events, i, &entry); i++) {
        const struct catalog_choice *choices = entry.choices.items;
        if (!choices[0].extra_msr && !entry.fields.fixed && entry.fields.code == number &&
            entry.fields.umask < PMU_UMASKS)
            plain[entry.fields.umask] = true;
        for (size_t n = 0; n < MAX_ENCODINGS && choices[n].extra_msr; n++)
            for (unsigned umask = 0; choices[n].code == number && umask < PMU_UMASKS; umask++)
                unsafe[umask] |= (umask & choices[n].umask) == choices[n].umask;
    }
    for (unsigned umask = 0; number && umask < PMU_UMASKS; umask++)
        unsafe[umask] &= !plain[umask];
}
