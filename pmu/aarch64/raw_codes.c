#include "pmu/raw_codes.h"

#include "pmu/aarch64/pmuv3.h"

struct raw_code_space pmu_get_code_space(const struct pmu *pmu)
{
    return (struct raw_code_space){pmu->minor_version > 0 ? 0x10000 : 0x400, 1};
}

uint64_t pmu_make_raw_code(unsigned number, unsigned)
{
    return number;
}

void pmu_mark_unsafe_umasks(const struct pmu *, unsigned number, bool unsafe[PMU_UMASKS])
{
    unsafe[0] = number == CHAIN;
}
