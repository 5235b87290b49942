#include "pmu/x86_64/counter.h"

#define IA32_PMC0 0xc1
#define IA32_PERFEVTSEL0 0x186
#define IA32_FIXED_CTR_CTRL 0x38d
#define IA32_PERF_GLOBAL_STATUS 0x38e
#define IA32_PERF_GLOBAL_STATUS_RESET 0x390
#define IA32_PERF_GLOBAL_STATUS_SET 0x391
#define IA32_A_PMC0 0x4c1
#define IA32_PMC_GP0_CTR 0x1900
#define IA32_PMC_GP0_CFG_A 0x1901
#define IA32_PMC_FX0_CTR 0x1980

#define AMD_PERF_GLOBAL_STATUS 0xc0000300
#define AMD_PERF_GLOBAL_CTL 0xc0000301
#define AMD_PERF_GLOBAL_STATUS_CLR 0xc0000302
#define AMD_PERF_GLOBAL_STATUS_SET 0xc0000303
#define AMD_PERF_LEGACY_CTL0 0xc0010000
#define AMD_PERF_LEGACY_CTR0 0xc0010004
#define AMD_PERF_CTL0 0xc0010200
#define AMD_PERF_CTR0 0xc0010201

#define FIXED_CTRL_FIELDS (GENMASK(3, 0) | GENMASK(35, 32))

static bool is_amd(const struct pmu *pmu)
{
    return pmu->hardware_driver == &amd_driver;
}

static uint32_t get_control_msr(const struct pmu *pmu, uint64_t counter)
{
    uint32_t n = (uint32_t)counter;
    if (is_amd(pmu))
        return pmu->traits & TRAIT_CORE_EXTENSION ? AMD_PERF_CTL0 + 2 * n
                                                  : AMD_PERF_LEGACY_CTL0 + n;
    if (counter >= PMU_FIRST_FIXED)
        return IA32_FIXED_CTR_CTRL;
    return pmu->version >= 6 ? IA32_PMC_GP0_CFG_A + 4 * n : IA32_PERFEVTSEL0 + n;
}

static uint32_t get_value_msr(const struct pmu *pmu, uint64_t counter)
{
    uint32_t n = counter % PMU_FIRST_FIXED;
    if (is_amd(pmu))
        return pmu->traits & TRAIT_CORE_EXTENSION ? AMD_PERF_CTR0 + 2 * n
                                                  : AMD_PERF_LEGACY_CTR0 + n;
    if (pmu->version >= 6)
        return (counter >= PMU_FIRST_FIXED ? IA32_PMC_FX0_CTR : IA32_PMC_GP0_CTR) + 4 * n;
    if (counter >= PMU_FIRST_FIXED)
        return IA32_FIXED_CTR0 + n;
    return (pmu->state.full_width ? IA32_A_PMC0 : IA32_PMC0) + n;
}

/* Returns the bits of its control MSR that belong to `counter`. */
static uint64_t get_control_mask(uint64_t counter)
{
    return counter < PMU_FIRST_FIXED ? UINT64_MAX
                                     : FIXED_CTRL_FIELDS << 4 * (counter - PMU_FIRST_FIXED);
}

uint64_t msr_get_value(uint32_t index)
{
    uint64_t value;
    return msr_read(index, &value) ? value : 0;
}

uint64_t intel_read_capabilities(const struct pmu *pmu)
{
    return pmu->traits & TRAIT_CAPABILITIES ? msr_get_value(IA32_PERF_CAPABILITIES) : 0;
}

bool msr_update_bits(uint32_t index, uint64_t mask, uint64_t bits)
{
    uint64_t value = 0;
    if (mask != UINT64_MAX && !msr_read(index, &value))
        return false;
    return msr_write(index, (value & ~mask) | (bits & mask));
}

bool counter_read_control(const struct pmu *pmu, uint64_t counter, uint64_t *control)
{
    if (!msr_read(get_control_msr(pmu, counter), control))
        return false;
    *control = FIELD_GET(get_control_mask(counter), *control);
    return true;
}

bool counter_write_control(struct pmu *pmu, uint64_t counter, uint64_t control)
{
    uint64_t field = get_control_mask(counter);
    bool written =
        msr_update_bits(get_control_msr(pmu, counter), field, FIELD_PREP(field, control));
    return counter_read_control(pmu, counter, &pmu->state.controls[counter]) && written &&
           pmu->state.controls[counter] == control;
}

uint64_t counter_get_mask(const struct pmu *pmu, uint64_t counter)
{
    return GENMASK((counter < PMU_FIRST_FIXED ? pmu->width : pmu->fixed_width) - 1, 0);
}

bool counter_read_value(const struct pmu *pmu, uint64_t counter, uint64_t *value)
{
    return msr_read(get_value_msr(pmu, counter), value);
}

bool counter_write_value(const struct pmu *pmu, uint64_t counter, uint64_t value)
{
    return msr_write(get_value_msr(pmu, counter), value & counter_get_mask(pmu, counter));
}

struct probe counter_get_probe(const struct pmu *pmu, uint64_t counter)
{
    uint64_t index =
        counter < PMU_FIRST_FIXED ? counter : RDPMC_FIXED | (counter - PMU_FIRST_FIXED);
    return (struct probe){PROBE_COUNTER, index, counter_get_mask(pmu, counter)};
}

/* Both vendors added the global registers in version 2. */
static uint64_t read_global_msr(const struct pmu *pmu, uint32_t index, uint64_t fallback)
{
    uint64_t value;
    return pmu->version >= 2 && msr_read(index, &value) ? value : fallback;
}

static uint32_t get_global_control_msr(const struct pmu *pmu)
{
    return is_amd(pmu) ? AMD_PERF_GLOBAL_CTL : IA32_PERF_GLOBAL_CTRL;
}

uint64_t counter_get_enabled(const struct pmu *pmu)
{
    return read_global_msr(pmu, get_global_control_msr(pmu), UINT64_MAX);
}

void counter_set_enabled(struct pmu *pmu, uint64_t counters)
{
    pmu->state.enabled = counters;
    if (pmu->version >= 2 && pmu->state.owned)
        msr_update_bits(get_global_control_msr(pmu), pmu->state.owned, counters);
}

uint64_t counter_read_status(const struct pmu *pmu)
{
    return read_global_msr(pmu, is_amd(pmu) ? AMD_PERF_GLOBAL_STATUS : IA32_PERF_GLOBAL_STATUS, 0);
}

void counter_clear_status(const struct pmu *pmu, uint64_t bits)
{
    if (bits && pmu->version >= 2)
        msr_write(is_amd(pmu) ? AMD_PERF_GLOBAL_STATUS_CLR : IA32_PERF_GLOBAL_STATUS_RESET, bits);
}

void counter_set_status(const struct pmu *pmu, uint64_t bits)
{
    /* Before Intel's version 4, that address is the uncore's global control. */
    if (bits && pmu->version >= (is_amd(pmu) ? 2 : 4))
        msr_write(is_amd(pmu) ? AMD_PERF_GLOBAL_STATUS_SET : IA32_PERF_GLOBAL_STATUS_SET, bits);
}

bool undo_log_write_msr(struct msr_undo_log *undo_log, uint32_t index, uint64_t value)
{
    uint64_t old_value;
    if (undo_log->count == ARRAY_SIZE(undo_log->entries))
        return false;
    if (!msr_read(index, &old_value) || !msr_write(index, value))
        return false;
    undo_log->entries[undo_log->count++] = (struct register_write){index, old_value};
    return true;
}

void undo_log_roll_back(struct msr_undo_log *undo_log)
{
    while (undo_log->count) {
        const struct register_write *entry = &undo_log->entries[--undo_log->count];
        msr_write(entry->index, entry->value);
    }
}
