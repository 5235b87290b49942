/*
 * Controls turbo and the clock ratio. HWP and CPPC are used if they are enabled, but are never
 * enabled here, since only a reset disables them.
 */
#include "arch/x86_64/bare/hw/controls.h"
#include "arch/x86_64/registers.h"
#include "lib/json.h"
#include "lib/libc.h"

#define CPUID_1_ECX_EIST BIT(7)
#define CPUID_1_EDX_ACPI BIT(22)
#define CPUID_6_EAX_TURBO BIT(1)
#define CPUID_6_EAX_HWP BIT(7)
#define CPUID_6_ECX_APERF_MPERF BIT(0)
#define CPUID_D_1_EAX_XSAVEOPT BIT(0)
#define CPUID_80000007_EDX_HW_PSTATE BIT(7)
#define CPUID_80000007_EDX_CPB BIT(9)
#define CPUID_80000008_EBX_CPPC BIT(27)

#define MSR_PLATFORM_INFO 0xce
#define PLATFORM_INFO_MAX_NON_TURBO GENMASK(15, 8)
#define PLATFORM_INFO_TDP_LEVELS GENMASK(34, 33)
#define MSR_MPERF 0xe7
#define MSR_APERF 0xe8
#define MSR_PERF_STATUS 0x198
#define PERF_STATUS_STATE GENMASK(15, 0)
#define MSR_PERF_CTL 0x199
#define PERF_CTL_RATIO GENMASK(15, 8)
#define PERF_CTL_TURBO_DISENGAGE BIT(32)
#define MSR_THERM_STATUS 0x19c
#define THERM_STATUS_NOW (BIT(0) | BIT(2)) /* the sensor, and PROCHOT# */
#define THERM_STATUS_LOG (BIT(1) | BIT(3))
#define THERM_STATUS_OTHER_LOGS UINT64_C(0xaaa0)
#define MISC_ENABLE_EIST BIT(16)
#define MISC_ENABLE_TURBO_DISABLE BIT(38)
#define MSR_MISC_PWR_MGMT 0x1aa
#define MISC_PWR_MGMT_OUT_OF_BAND (BIT(8) | BIT(18))
#define MSR_TURBO_RATIO_LIMIT 0x1ad
#define TURBO_RATIO_LIMIT_1C GENMASK(7, 0)
#define MSR_UNCORE_RATIO_LIMIT 0x620
#define UNCORE_MAX_RATIO GENMASK(6, 0)
#define UNCORE_MIN_RATIO GENMASK(14, 8)
#define MSR_UNCORE_PERF_STATUS 0x621
#define UNCORE_RATIO GENMASK(6, 0)
#define MSR_CONFIG_TDP_NOMINAL 0x648 /* levels 1 and 2 follow */
#define CONFIG_TDP_NOMINAL_RATIO GENMASK(7, 0)
#define CONFIG_TDP_LEVEL_RATIO GENMASK(23, 16)
#define MSR_CONFIG_TDP_CONTROL 0x64b
#define CONFIG_TDP_LEVEL GENMASK(1, 0)
#define MSR_PM_ENABLE 0x770
#define MSR_HWP_CAPABILITIES 0x771
#define HWP_HIGHEST GENMASK(7, 0)
#define HWP_GUARANTEED GENMASK(15, 8)
#define MSR_HWP_REQUEST 0x774
#define HWP_PACKAGE_CONTROL BIT(42)

#define MSR_HWCR 0xc0010015
#define HWCR_CPB_DIS BIT(25)
#define MSR_PSTATE_CONTROL 0xc0010062
#define MSR_PSTATE_STATUS 0xc0010063
#define PSTATE_NUMBER GENMASK(2, 0)
#define MSR_HW_PSTATE_STATUS 0xc0010293
#define HW_PSTATE_FID_DID GENMASK(13, 0)
#define MSR_CPPC_CAPABILITY 0xc00102b0
#define CPPC_NOMINAL GENMASK(23, 16)
#define CPPC_HIGHEST GENMASK(31, 24)
#define MSR_CPPC_ENABLE 0xc00102b1
#define MSR_CPPC_REQUEST 0xc00102b3

/* HWP and CPPC requests both start with two limits and a desired level, in a differing order. */
#define REQUEST_LIMIT_A GENMASK(7, 0)
#define REQUEST_LIMIT_B GENMASK(15, 8)
#define REQUEST_DESIRED GENMASK(23, 16)
#define REQUEST_LEVELS GENMASK(23, 0)

/*
 * The clock is observed for up to MAX_WINDOWS intervals of WINDOW_TICKS, until MATCHING_WINDOWS in
 * a row match the request.
 */
#define WINDOW_TICKS 1000000
#define MAX_WINDOWS 64
#define MATCHING_WINDOWS 3
#define APERF_TOLERANCE 0.03
/* On a hybrid part, an HWP level of a P-core is from 0.78 to 0.87 of a ratio. */
#define MIN_RATIO_PER_HYBRID_LEVEL 0.77
#define MAX_RATIO_PER_HYBRID_LEVEL 0.88

/* Returns the field `mask` of MSR `index`, or 0 if the MSR is absent. */
static uint64_t read_field(uint32_t index, uint64_t mask)
{
    uint64_t value;
    return msr_read(index, &value) ? FIELD_GET(mask, value) : 0;
}

/* A set bit turns turbo off. The index is 0 on a CPU with no turbo. */
struct turbo_switch {
    uint32_t index;
    uint64_t bit;
};

static struct turbo_switch find_turbo_switch(const struct cpu_info *cpu)
{
    /* Intel's bit also hides the feature from CPUID. */
    if (cpu->vendor == VENDOR_INTEL && (cpuid_get_leaf(6, 0).eax & CPUID_6_EAX_TURBO ||
                                        read_field(MSR_MISC_ENABLE, MISC_ENABLE_TURBO_DISABLE)))
        return (struct turbo_switch){MSR_MISC_ENABLE, MISC_ENABLE_TURBO_DISABLE};
    if (cpu->vendor == VENDOR_AMD && cpuid_get_leaf(0x80000007, 0).edx & CPUID_80000007_EDX_CPB)
        return (struct turbo_switch){MSR_HWCR, HWCR_CPB_DIS};
    return (struct turbo_switch){};
}

static const char *get_turbo_state(const struct cpu_info *cpu)
{
    if (cpu_is_guest(cpu) || cpu->vendor == VENDOR_OTHER)
        return "unknown";
    struct turbo_switch turbo = find_turbo_switch(cpu);
    uint64_t value;
    if (!turbo.index)
        return "absent";
    if (!msr_read(turbo.index, &value))
        return "unknown";
    return value & turbo.bit ? "off" : "on";
}

enum governor { GOVERNOR_NONE, GOVERNOR_HWP, GOVERNOR_SPEEDSTEP, GOVERNOR_CPPC, GOVERNOR_PSTATE };

static enum governor find_intel_governor(void)
{
    if (cpuid_get_leaf(6, 0).eax & CPUID_6_EAX_HWP && read_field(MSR_PM_ENABLE, BIT(0)))
        return GOVERNOR_HWP;
    /* PERF_CTL takes a plain ratio from Sandy Bridge and Goldmont on, which XSAVEOPT marks. */
    if (cpuid_get_leaf(1, 0).ecx & CPUID_1_ECX_EIST &&
        read_field(MSR_MISC_ENABLE, MISC_ENABLE_EIST) &&
        cpuid_get_leaf(0xd, 1).eax & CPUID_D_1_EAX_XSAVEOPT)
        return GOVERNOR_SPEEDSTEP;
    return GOVERNOR_NONE;
}

static enum governor find_governor(const struct cpu_info *cpu)
{
    if (cpu_is_guest(cpu) || cpu->vendor == VENDOR_OTHER)
        return GOVERNOR_NONE;
    if (cpu->vendor == VENDOR_INTEL)
        return find_intel_governor();
    if (cpuid_get_leaf(0x80000008, 0).ebx & CPUID_80000008_EBX_CPPC &&
        read_field(MSR_CPPC_ENABLE, BIT(0)))
        return GOVERNOR_CPPC;
    return cpuid_get_leaf(0x80000007, 0).edx & CPUID_80000007_EDX_HW_PSTATE ? GOVERNOR_PSTATE
                                                                            : GOVERNOR_NONE;
}

static void request_level(struct msr_overrides *overrides, uint32_t index, uint64_t level,
                          uint64_t clear)
{
    if (level)
        msr_override_set(overrides, index, REQUEST_LEVELS | clear,
                         FIELD_PREP(REQUEST_LIMIT_A, level) | FIELD_PREP(REQUEST_LIMIT_B, level) |
                             FIELD_PREP(REQUEST_DESIRED, level));
}

/* The highest ratio below turbo. With a configurable TDP, it is that of the level in force. */
static uint64_t get_base_ratio(void)
{
    uint64_t ratio = 0;
    if (read_field(MSR_PLATFORM_INFO, PLATFORM_INFO_TDP_LEVELS)) {
        uint32_t level = (uint32_t)read_field(MSR_CONFIG_TDP_CONTROL, CONFIG_TDP_LEVEL);
        ratio = read_field(MSR_CONFIG_TDP_NOMINAL + level,
                           level ? CONFIG_TDP_LEVEL_RATIO : CONFIG_TDP_NOMINAL_RATIO);
    }
    return ratio ? ratio : read_field(MSR_PLATFORM_INFO, PLATFORM_INFO_MAX_NON_TURBO);
}

static void request_ratio(struct msr_overrides *overrides, bool turbo)
{
    uint64_t ratio = get_base_ratio();
    uint64_t highest = turbo ? read_field(MSR_TURBO_RATIO_LIMIT, TURBO_RATIO_LIMIT_1C) : 0;
    if (ratio)
        msr_override_set(overrides, MSR_PERF_CTL,
                         PERF_CTL_RATIO | (turbo ? PERF_CTL_TURBO_DISENGAGE : 0),
                         FIELD_PREP(PERF_CTL_RATIO, MAX(ratio, highest)));
}

static void pin_clock(struct msr_overrides *overrides, const struct cpu_info *cpu, bool turbo)
{
    switch (find_governor(cpu)) {
    case GOVERNOR_HWP:
        request_level(overrides, MSR_HWP_REQUEST,
                      read_field(MSR_HWP_CAPABILITIES, turbo ? HWP_HIGHEST : HWP_GUARANTEED),
                      HWP_PACKAGE_CONTROL);
        break;
    case GOVERNOR_CPPC:
        request_level(overrides, MSR_CPPC_REQUEST,
                      read_field(MSR_CPPC_CAPABILITY, turbo ? CPPC_HIGHEST : CPPC_NOMINAL), 0);
        break;
    case GOVERNOR_SPEEDSTEP:
        request_ratio(overrides, turbo);
        break;
    case GOVERNOR_PSTATE:
        msr_override_set(overrides, MSR_PSTATE_CONTROL, PSTATE_NUMBER, 0);
        break;
    case GOVERNOR_NONE:
        break;
    }
}

static bool enable_turbo(struct msr_overrides *overrides, const struct cpu_info *cpu,
                         struct error *error)
{
    if (cpu_is_guest(cpu))
        return fail(error, "--turbo on: under a hypervisor the host controls turbo");
    struct turbo_switch turbo = find_turbo_switch(cpu);
    /* The second lookup detects an Intel part that has no turbo although its bit was set. */
    if (!turbo.index || !msr_override_set(overrides, turbo.index, turbo.bit, 0) ||
        !find_turbo_switch(cpu).index)
        return fail(error, "--turbo on: this CPU has no turbo, or its firmware has locked it off");
    return true;
}

bool frequency_apply(struct msr_overrides *overrides, const struct cpu_info *cpu,
                     enum turbo_mode turbo_mode, struct error *error)
{
    if (turbo_mode == TURBO_ON && !enable_turbo(overrides, cpu, error))
        return false;
    if (cpu_is_guest(cpu))
        return true;
    struct turbo_switch turbo = find_turbo_switch(cpu);
    if (turbo.index)
        msr_override_pin(overrides, turbo.index, turbo.bit);
    if (turbo.index && turbo_mode == TURBO_OFF)
        msr_override_set(overrides, turbo.index, turbo.bit, turbo.bit);
    if (turbo_mode != TURBO_KEEP)
        pin_clock(overrides, cpu, turbo_mode == TURBO_ON);
    return true;
}

/* Stores the requested level in `level`. Returns false if the request is a range or unknown. */
static bool read_request(enum governor governor, uint64_t *level)
{
    uint64_t value = 0;
    if (governor == GOVERNOR_HWP || governor == GOVERNOR_CPPC) {
        msr_read(governor == GOVERNOR_HWP ? MSR_HWP_REQUEST : MSR_CPPC_REQUEST, &value);
        *level = FIELD_GET(REQUEST_LIMIT_A, value);
        return *level && *level == FIELD_GET(REQUEST_LIMIT_B, value) &&
               !(value & HWP_PACKAGE_CONTROL);
    }
    if (governor == GOVERNOR_SPEEDSTEP) {
        *level = read_field(MSR_PERF_CTL, PERF_CTL_RATIO);
        return *level != 0;
    }
    bool readable = governor == GOVERNOR_PSTATE && msr_read(MSR_PSTATE_CONTROL, &value);
    *level = FIELD_GET(PSTATE_NUMBER, value);
    return readable;
}

/* The observed clock while this thread was busy. */
struct observation {
    bool is_known, matches;
    uint64_t ratio;         /* Intel's; 0 on AMD */
    double aperf_per_mperf; /* AMD's; 0 on Intel, or without those registers */
};

/* Keeps the core busy for one window. Returns APERF over MPERF, or 0 without those registers. */
static double spin_for_window(void)
{
    bool has_aperf = cpuid_get_leaf(6, 0).ecx & CPUID_6_ECX_APERF_MPERF;
    uint64_t mperf = has_aperf ? read_field(MSR_MPERF, UINT64_MAX) : 0;
    uint64_t aperf = has_aperf ? read_field(MSR_APERF, UINT64_MAX) : 0;
    clock_spin(WINDOW_TICKS);
    mperf = has_aperf ? read_field(MSR_MPERF, UINT64_MAX) - mperf : 0;
    return mperf ? (double)(read_field(MSR_APERF, UINT64_MAX) - aperf) / (double)mperf : 0;
}

static struct observation observe_intel(const struct cpu_info *cpu, enum governor governor,
                                        uint64_t level)
{
    spin_for_window();
    uint64_t ratio = read_field(MSR_PERF_STATUS, PERF_CTL_RATIO);
    bool is_scaled = governor == GOVERNOR_HWP && cpu->type == CORE_PERFORMANCE;
    bool matches = ratio == level ||
                   (is_scaled && (double)ratio + 1 > MIN_RATIO_PER_HYBRID_LEVEL * (double)level &&
                    (double)ratio - 1 < MAX_RATIO_PER_HYBRID_LEVEL * (double)level);
    return (struct observation){ratio != 0, matches, .ratio = ratio};
}

/* MPERF runs at the rate of P0, which is also that of CPPC's nominal level. */
static struct observation observe_amd(enum governor governor, uint64_t level)
{
    double observed = spin_for_window(), expected = 1;
    struct observation observation = {observed > 0, true, .aperf_per_mperf = observed};
    uint64_t status;
    if (governor == GOVERNOR_CPPC) {
        expected = (double)level / (double)MAX(read_field(MSR_CPPC_CAPABILITY, CPPC_NOMINAL), 1);
    } else {
        observation.is_known = msr_read(MSR_PSTATE_STATUS, &status);
        observation.matches = observation.is_known && FIELD_GET(PSTATE_NUMBER, status) == level;
    }
    if (observed > 0 && (governor == GOVERNOR_CPPC || level == 0))
        observation.matches &= __builtin_fabs(observed - expected) <= APERF_TOLERANCE * expected;
    return observation;
}

/* Waits for a request for `level` to take effect, and returns the last window's observation. */
static struct observation observe_clock(const struct cpu_info *cpu, enum governor governor,
                                        uint64_t level)
{
    struct observation observation;
    unsigned window_count = 0, match_count = 0;
    do {
        observation = cpu->vendor == VENDOR_INTEL ? observe_intel(cpu, governor, level)
                                                  : observe_amd(governor, level);
        match_count = observation.matches ? match_count + 1 : 0;
    } while (observation.is_known && match_count < MATCHING_WINDOWS &&
             ++window_count < MAX_WINDOWS);
    observation.matches = match_count == MATCHING_WINDOWS;
    return observation;
}

static void describe_uncore(struct text *out)
{
    uint64_t max_ratio = read_field(MSR_UNCORE_RATIO_LIMIT, UNCORE_MAX_RATIO);
    uint64_t ratio = read_field(MSR_UNCORE_PERF_STATUS, UNCORE_RATIO);
    if (!max_ratio || !ratio)
        return;
    bool is_pinned =
        ratio == max_ratio && ratio == read_field(MSR_UNCORE_RATIO_LIMIT, UNCORE_MIN_RATIO);
    json_put_string(out, "uncore_clock", is_pinned ? "pinned" : "free");
    json_put_integer(out, "uncore_ratio", (int64_t)ratio);
}

void frequency_describe(const struct cpu_info *cpu, struct text *out)
{
    static const char *const governors[] = {"none", "hwp", "speedstep", "cppc", "p-state"};
    const char *turbo = get_turbo_state(cpu);
    json_put_string(out, "turbo", turbo);

    enum governor governor = find_governor(cpu);
    uint64_t level;
    bool is_fixed = read_request(governor, &level);
    bool is_bare_intel = cpu->vendor == VENDOR_INTEL && !cpu_is_guest(cpu);
    bool is_out_of_band = is_bare_intel && read_field(MSR_MISC_PWR_MGMT, MISC_PWR_MGMT_OUT_OF_BAND);
    struct observation observed =
        is_fixed ? observe_clock(cpu, governor, level) : (struct observation){};
    const char *clock = "pinned";
    if (is_out_of_band || (observed.is_known && !observed.matches) ||
        (governor != GOVERNOR_NONE && (!is_fixed || strcmp(turbo, "on") == 0)))
        clock = "free";
    else if (!observed.is_known || strcmp(turbo, "unknown") == 0)
        clock = "unknown";
    json_put_string(out, "clock", clock);
    const char *control = is_out_of_band ? "out of band" : governors[governor];
    json_put_string(out, "clock_control", cpu_is_guest(cpu) ? "unknown" : control);
    if (is_fixed)
        json_put_integer(out, "clock_request", (int64_t)level);
    if (observed.ratio)
        json_put_integer(out, "observed_ratio", (int64_t)observed.ratio);
    if (observed.aperf_per_mperf > 0)
        json_put_real(out, "aperf_per_mperf", observed.aperf_per_mperf);
    if (is_bare_intel)
        describe_uncore(out);
}

static void add_msr_probe(struct disturbance_probes *probes, enum disturbance kind, uint32_t index,
                          uint64_t mask)
{
    struct disturbance_probe probe = {kind,
                                      {PROBE_REGISTER, index, mask},
                                      .active_mask = kind == DISTURBANCE_THROTTLE ? mask : 0};
    if (msr_read(index, &(uint64_t){}))
        disturbance_add_probe(probes, probe);
}

void frequency_add_probes(const struct cpu_info *cpu, struct disturbance_probes *probes)
{
    if (cpu_is_guest(cpu))
        return;
    if (cpu->vendor == VENDOR_INTEL) {
        if (cpuid_get_leaf(1, 0).edx & CPUID_1_EDX_ACPI)
            add_msr_probe(probes, DISTURBANCE_THROTTLE, MSR_THERM_STATUS,
                          THERM_STATUS_NOW | THERM_STATUS_LOG);
        /* Nehalem and Westmere keep the ratio in the low byte. */
        bool is_low_byte = cpu_has_feature(cpu, "sse4_2") &&
                           !(cpuid_get_leaf(0xd, 1).eax & CPUID_D_1_EAX_XSAVEOPT);
        if (cpuid_get_leaf(1, 0).ecx & CPUID_1_ECX_EIST)
            add_msr_probe(probes, DISTURBANCE_CLOCK_RATIO, MSR_PERF_STATUS,
                          is_low_byte ? PERF_STATUS_STATE : PERF_CTL_RATIO);
    } else if (find_governor(cpu) != GOVERNOR_NONE) {
        if (cpu->family >= 0x17)
            add_msr_probe(probes, DISTURBANCE_CLOCK_RATIO, MSR_HW_PSTATE_STATUS, HW_PSTATE_FID_DID);
        else
            add_msr_probe(probes, DISTURBANCE_CLOCK_RATIO, MSR_PSTATE_STATUS, PSTATE_NUMBER);
    }
}

void frequency_clear_throttle_log(void)
{
    uint64_t status;
    if (msr_read(MSR_THERM_STATUS, &status) && status & THERM_STATUS_LOG)
        msr_write(MSR_THERM_STATUS, status & THERM_STATUS_OTHER_LOGS);
}
