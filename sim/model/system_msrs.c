/* The MSRs outside the PMU: clocks, power, thermal status, prefetchers and microcode. */
#include "sim/model/msr.h"

/* In units of 100 MHz. */
enum { MIN_RATIO = 4, BASE_RATIO = 10, TURBO_RATIO = 14 };

#define TICKS_PER_MILLISECOND 1000000

static uint64_t read_tsc(struct sim_core *core, const struct sim_msr *)
{
    return core->time + core->tsc_adjust;
}

static void write_tsc(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    *msr->storage = value - core->time;
}

/* Energy advances once a millisecond, so a short window sees either none or far too much. */
static uint64_t read_energy(struct sim_core *core, const struct sim_msr *msr)
{
    return (uint32_t)(*msr->storage + core->time / TICKS_PER_MILLISECOND * msr->argument);
}

/* A log bit is cleared by a 0 and kept by a 1. */
static void write_thermal_status(struct sim_core *, const struct sim_msr *msr, uint64_t value)
{
    *msr->storage &= value | ~msr->writable;
}

static void write_once(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    if (value & ~*msr->storage)
        core->host->log_line("violation: set the write-once enable bit of MSR 0x%x", msr->address);
    *msr->storage |= value;
}

static bool is_hwp_enabled(struct sim_core *core, const struct sim_msr *)
{
    return sim_msr_get_value(core, IA32_PM_ENABLE);
}

static uint64_t read_ratio(struct sim_core *core, const struct sim_msr *)
{
    uint64_t control = sim_msr_get_value(core, IA32_PERF_CTL);
    uint64_t ratio = FIELD_GET(PERF_CTL_RATIO, control);
    bool turbo = core->cpu->features->leaf6_eax & LEAF6_EAX_TURBO &&
                 !(sim_msr_get_value(core, IA32_MISC_ENABLE) & MISC_ENABLE_TURBO_DISABLE);
    if (is_hwp_enabled(core, nullptr))
        ratio = FIELD_GET(HWP_REQUEST_MAXIMUM, sim_msr_get_value(core, IA32_HWP_REQUEST));
    else if (control & PERF_CTL_TURBO_DISENGAGE)
        turbo = false;
    uint64_t max_ratio = turbo ? TURBO_RATIO : BASE_RATIO;
    ratio = MAX(MIN_RATIO, MIN(ratio, max_ratio));
    if (core->options->stuck_ratio)
        ratio = core->options->stuck_ratio;
    return FIELD_PREP(PERF_CTL_RATIO, core->disturbances.slow_clock ? ratio * 2 / 3 : ratio);
}

static uint64_t read_pstate(struct sim_core *core, const struct sim_msr *)
{
    return sim_msr_get_value(core, AMD_PSTATE_CONTROL) + core->disturbances.slow_clock;
}

static const struct sim_msr_type tsc = {.read = read_tsc, .write = write_tsc, .is_control = true};
static const struct sim_msr_type energy = {.read = read_energy};
static const struct sim_msr_type thermal_status = {.write = write_thermal_status};
static const struct sim_msr_type enable_once = {.write = write_once, .is_control = true};
static const struct sim_msr_type hwp_read_only = {.is_usable = is_hwp_enabled};
static const struct sim_msr_type hwp_control = {
    .write = sim_msr_store, .is_usable = is_hwp_enabled, .is_control = true};
static const struct sim_msr_type hwp_status = {.write = write_thermal_status,
                                               .is_usable = is_hwp_enabled};
static const struct sim_msr_type ratio_status = {.read = read_ratio};
static const struct sim_msr_type pstate_status = {.read = read_pstate};

static void add_constant(struct sim_core *core, uint32_t address, uint64_t value)
{
    sim_msr_add(core, address, &sim_read_only, value, 0);
}

static void add_energy(struct sim_core *core, uint32_t address, unsigned per_millisecond)
{
    uint64_t start = core->options->wrap ? UINT32_MAX - 100 * per_millisecond : 0x12345678;
    sim_msr_add(core, address, &energy, start, 0)->argument = per_millisecond;
}

static void add_intel_thermal(struct sim_core *core)
{
    uint32_t power = core->cpu->features->leaf6_eax;
    uint64_t logs = 0x2aa | (power & LEAF6_EAX_PLN ? 0x800 : 0);
    uint64_t core_logs = logs | (sim_has_hwp(core->options) ? 0xa000 : 0);
    /* A valid reading of 50 degrees below the limit. */
    sim_msr_add(core, IA32_THERM_STATUS, &thermal_status, 0x88320000, core_logs)->ignored |=
        core_logs >> 1;
    if (power & LEAF6_EAX_PTM)
        sim_msr_add(core, IA32_PACKAGE_THERM_STATUS, &thermal_status, 0x88320000, logs)->ignored |=
            logs >> 1;
    sim_msr_add(core, IA32_THERM_INTERRUPT, &sim_control, 0, GENMASK(24, 8) | GENMASK(4, 0));
    sim_msr_add(core, IA32_CLOCK_MODULATION, &sim_control, 0, GENMASK(4, 0));
}

static void add_intel_clock(struct sim_core *core)
{
    sim_msr_add(core, IA32_PERF_STATUS, &ratio_status, 0, 0);
    sim_msr_add(core, IA32_PERF_CTL, &sim_control, FIELD_PREP(PERF_CTL_RATIO, TURBO_RATIO),
                GENMASK(15, 0) | PERF_CTL_TURBO_DISENGAGE);
    if (core->cpu->features->leaf6_ecx & LEAF6_ECX_ENERGY_BIAS)
        sim_msr_add(core, IA32_ENERGY_PERF_BIAS, &sim_control, 6, GENMASK(3, 0));
    if (!sim_has_hwp(core->options))
        return;
    sim_msr_add(core, IA32_PM_ENABLE, &enable_once, core->options->hwp, BIT(0));
    sim_msr_add(core, IA32_HWP_CAPABILITIES, &hwp_read_only,
                TURBO_RATIO | BASE_RATIO << 8 | 6 << 16 | MIN_RATIO << 24, 0);
    sim_msr_add(core, IA32_HWP_REQUEST, &hwp_control, MIN_RATIO | TURBO_RATIO << 8 | BIT(31),
                GENMASK(42, 0));
    sim_msr_add(core, IA32_HWP_STATUS, &hwp_status, 0, BIT(0) | BIT(2));
}

const uint16_t sim_residency_msrs[] = {MSR_CORE_C1_RESIDENCY, MSR_CORE_C3_RESIDENCY,
                                       MSR_CORE_C6_RESIDENCY, MSR_CORE_C7_RESIDENCY};

/* The package never sleeps. */
static void add_residency(struct sim_core *core, uint16_t address)
{
    struct sim_msr *msr = sim_msr_add(core, address, &sim_read_only, (uint64_t)address << 12, 0);
    for (size_t state = 0; state < SIM_C_STATES; state++)
        if (address == sim_residency_msrs[state]) {
            msr->storage = &core->residencies[state];
            *msr->storage = state ? msr->value : 0;
        }
}

static void add_nehalem_msrs(struct sim_core *core)
{
    const struct sim_uarch *design = core->cpu->uarch;
    sim_msr_bind(core, MSR_SMI_COUNT, &sim_read_only, &core->smi_count, 0);
    add_constant(core, MSR_PLATFORM_INFO, BASE_RATIO << 8 | (uint64_t)MIN_RATIO << 40);
    add_constant(core, MSR_TURBO_RATIO_LIMIT, TURBO_RATIO * 0x01010101);
    add_constant(core, MSR_TEMPERATURE_TARGET, 100 << 16);
    if (design->prefetchers)
        sim_msr_add(core, MSR_PREFETCH_CONTROL, &sim_control, 0, design->prefetchers);
    for (const uint16_t *address = design->residencies; *address; address++)
        add_residency(core, *address);
}

static void add_intel_shared(struct sim_core *core, uint64_t misc_bits, uint64_t debug_bits)
{
    /* Fast strings, thermal control, SpeedStep, MONITOR, the leaf limit, xTPR and NX. */
    misc_bits |= BIT(0) | BIT(3) | BIT(16) | BIT(18) | BIT(22) | BIT(23) | BIT(34);
    sim_msr_add(core, IA32_MISC_ENABLE, &sim_control,
                0x850889 | (sim_has_pebs(core) ? 0 : MISC_ENABLE_PEBS_UNAVAILABLE) |
                    (core->options->cpuid_limit ? MISC_ENABLE_LIMIT_CPUID : 0),
                misc_bits);
    sim_msr_bind(core, IA32_DEBUGCTL, &sim_control, &core->debugctl, GENMASK(1, 0) | debug_bits);
    sim_msr_add(core, IA32_BIOS_SIGN_ID, sim_is_kvm(core->cpu) ? &sim_write_ignored : &sim_data,
                (uint64_t)core->cpu->id.microcode << 32, UINT64_MAX);
    add_constant(core, IA32_PLATFORM_ID, 0);
    add_constant(core, IA32_FEATURE_CONTROL, BIT(0));
}

static void add_intel_msrs(struct sim_core *core)
{
    const struct sim_cpu *cpu = core->cpu;
    uint64_t core2_prefetchers = BIT(9) | BIT(19) | BIT(37) | BIT(39);
    uint64_t misc =
        sim_has_trait(cpu, SIM_SMI_COUNT) ? MISC_ENABLE_TURBO_DISABLE : core2_prefetchers;
    uint64_t debug = GENMASK(8, 6);
    if (sim_get_perfmon_version(cpu) >= 2)
        debug |= GENMASK(11, 9) | DEBUGCTL_FREEZE_ON_PMI;
    if (cpu->uarch->capabilities & CAPABILITY_SMM_FREEZE)
        debug |= DEBUGCTL_FREEZE_WHILE_SMM;
    add_intel_shared(core, misc, debug);
    add_intel_thermal(core);
    add_intel_clock(core);
    if (sim_has_trait(cpu, SIM_SMI_COUNT))
        add_nehalem_msrs(core);
    if (sim_has_trait(cpu, SIM_RAPL)) {
        add_constant(core, MSR_RAPL_POWER_UNIT, 0xa0e03); /* 2^-14 J */
        add_energy(core, MSR_PKG_ENERGY_STATUS, 320);
        add_energy(core, MSR_PP0_ENERGY_STATUS, 160);
        add_energy(core, MSR_DRAM_ENERGY_STATUS, 48);
    }
}

/* P0 to P2 are 1000, 800 and 600 MHz, in each family's own encoding. */
static void add_amd_pstates(struct sim_core *core)
{
    static const uint16_t k10[] = {0x44, 0x40, 0x88}, zen[] = {0x828, 0x820, 0x818},
                          zen5[] = {200, 160, 120};
    unsigned family = sim_get_family(core->cpu);
    const uint16_t *zen_clocks = family < 0x1a ? zen : zen5,
                   *clocks = family < 0x17 ? k10 : zen_clocks;
    add_constant(core, AMD_PSTATE_LIMIT, 2 << 4);
    sim_msr_add(core, AMD_PSTATE_CONTROL, &sim_control, 0, GENMASK(2, 0));
    sim_msr_add(core, AMD_PSTATE_STATUS, &pstate_status, 0, 0);
    for (uint32_t n = 0; n < (family < 0x17 ? 5 : 8); n++)
        sim_msr_add(core, AMD_PSTATE_DEF0 + n, &sim_control, n < 3 ? BIT(63) | clocks[n] : 0,
                    BIT(63) | GENMASK(41, 0));
}

static void add_amd_shared(struct sim_core *core, uint64_t hwcr_bits)
{
    core->hwcr = BIT(24); /* the TSC runs at P0's rate */
    core->de_cfg = sim_has_trait(core->cpu, SIM_LAZY_LFENCE) ? 0 : DE_CFG_LFENCE_SERIALIZE;
    sim_msr_bind(core, AMD_HWCR, &sim_control, &core->hwcr, hwcr_bits)->ignored = core->hwcr;
    sim_msr_bind(core, AMD_DE_CFG, &sim_control, &core->de_cfg, DE_CFG_LFENCE_SERIALIZE);
    sim_msr_bind(core, IA32_DEBUGCTL, &sim_control, &core->debugctl, GENMASK(5, 0));
    add_constant(core, IA32_BIOS_SIGN_ID, core->cpu->id.microcode);
}

static void add_amd_msrs(struct sim_core *core)
{
    bool is_zen = sim_get_family(core->cpu) >= 0x17;
    add_amd_shared(core, GENMASK(9, 3) | BIT(18) | (is_zen ? HWCR_CPB_DIS | HWCR_IRPERF_EN : 0));
    add_amd_pstates(core);
    if (is_zen) {
        sim_msr_bind(core, AMD_IRPERF, &sim_data, &core->irperf, UINT64_MAX);
        add_constant(core, AMD_RAPL_POWER_UNIT, 0xa1003); /* 2^-16 J */
        add_energy(core, AMD_PACKAGE_ENERGY, 1280);
        add_energy(core, AMD_CORE_ENERGY, 640);
    }
    if (core->cpu->uarch->prefetchers)
        sim_msr_add(core, AMD_PREFETCH_CONTROL, &sim_control, 0, core->cpu->uarch->prefetchers);
    if (sim_has_hwp(core->options)) {
        /* Highest, nominal, lowest non-linear and lowest performance, from the top byte down. */
        add_constant(core, AMD_CPPC_CAPABILITY, 0xa6784830);
        sim_msr_add(core, AMD_CPPC_ENABLE, &enable_once, core->options->hwp, BIT(0));
        sim_msr_add(core, AMD_CPPC_REQUEST, &sim_control, 0x30a6, GENMASK(31, 0));
    }
}

/* KVM answers reads of these with zero, whatever the host does. */
static void add_kvm_msrs(struct sim_core *core)
{
    static const uint16_t zeros[] = {
        MSR_SMI_COUNT,          IA32_PERF_CTL,         MSR_RAPL_POWER_UNIT,  MSR_PKG_ENERGY_STATUS,
        MSR_DRAM_ENERGY_STATUS, MSR_PP0_ENERGY_STATUS, MSR_PP1_ENERGY_STATUS};
    for (size_t i = 0; i < ARRAY_SIZE(zeros); i++)
        add_constant(core, zeros[i], 0);
    add_constant(core, IA32_PERF_STATUS, 1000 | UINT64_C(4) << 40);
    add_constant(core, MSR_PLATFORM_INFO, BIT(31));
    if (sim_is_amd(core->cpu))
        add_amd_shared(core, BIT(3) | BIT(6) | BIT(8) | BIT(18));
    else
        add_intel_shared(core, MISC_ENABLE_TURBO_DISABLE, 0);
}

/* The controls change no count. An OS sees none, or it would use IBPB, which is not modelled. */
static void add_speculation_control(struct sim_core *core)
{
    const struct sim_cpu *cpu = core->cpu;
    bool has_psfd =
        sim_is_amd(cpu) ? sim_get_family(cpu) >= 0x19 : sim_has_trait(cpu, SIM_REF_EVENT);
    uint64_t ibrs_stibp_ssbd = GENMASK(2, 0);
    if (!core->options->os && sim_has_trait(cpu, SIM_RAPL | SIM_KVM))
        sim_msr_add(core, IA32_SPEC_CTRL, &sim_control, 0,
                    ibrs_stibp_ssbd | (has_psfd ? SPEC_CTRL_PSFD : 0));
}

void sim_add_system_msrs(struct sim_core *core)
{
    if (core->cpu->features->leaf6_ecx & LEAF6_ECX_APERF_MPERF) {
        sim_msr_bind(core, IA32_APERF, &sim_data, &core->aperf, UINT64_MAX);
        sim_msr_bind(core, IA32_MPERF, &sim_data, &core->mperf, UINT64_MAX);
    }
    sim_msr_bind(core, IA32_TIME_STAMP_COUNTER, &tsc, &core->tsc_adjust, UINT64_MAX);
    add_speculation_control(core);
    if (sim_is_kvm(core->cpu))
        add_kvm_msrs(core);
    else if (sim_is_amd(core->cpu))
        add_amd_msrs(core);
    else
        add_intel_msrs(core);
}
