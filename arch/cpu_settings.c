#include "arch/cpu_settings.h"

#include "lib/json.h"
#include "lib/libc.h"
#include "lib/parse.h"

const char *const speculation_names[SPECULATION_COUNT] = {"ssbd", "psfd", "stibp"};

#define CLOCK "barecount times with the TSC"
#define INTERRUPTS "barecount ends timeouts and starts cores with the local APIC"
#define COUNTERS "barecount programs the counters; choose events with -e"
#define SANDBOX "barecount's sandbox depends on it"
#define MEMORY_TYPES "barecount depends on the memory types; choose one with --memory"
#define IRREVERSIBLE "only a reset can undo a write to it"

/* The MSRs that a job may not set. Intel's and AMD's addresses do not overlap. */
static const struct {
    uint32_t first, last;
    const char *reason;
} reserved_msrs[] = {
    {0x10, 0x10, CLOCK},                    /* TIME_STAMP_COUNTER */
    {0x1b, 0x1b, INTERRUPTS},               /* APIC_BASE */
    {0x3a, 0x3a, IRREVERSIBLE},             /* FEATURE_CONTROL */
    {0x3b, 0x3b, CLOCK},                    /* TSC_ADJUST */
    {0x79, 0x79, IRREVERSIBLE},             /* BIOS_UPDT_TRIG */
    {0xc1, 0xca, COUNTERS},                 /* PMCx */
    {0xe7, 0xe8, COUNTERS},                 /* MPERF and APERF */
    {0x174, 0x176, SANDBOX},                /* SYSENTER */
    {0x186, 0x18f, COUNTERS},               /* PERFEVTSELx */
    {0x1a6, 0x1a7, COUNTERS},               /* OFFCORE_RSP */
    {0x1c4, 0x1c5, SANDBOX},                /* XFD and XFD_ERR */
    {0x1c8, 0x1c9, COUNTERS},               /* LBR_SELECT and LASTBRANCH_TOS */
    {0x1cc, 0x1d4, SANDBOX},                /* FRED */
    {0x1d9, 0x1d9, COUNTERS},               /* DEBUGCTL */
    {0x200, 0x277, MEMORY_TYPES},           /* the MTRRs and PAT */
    {0x2ff, 0x2ff, MEMORY_TYPES},           /* MTRR_DEF_TYPE */
    {0x309, 0x310, COUNTERS},               /* FIXED_CTRx */
    {0x329, 0x329, COUNTERS},               /* PERF_METRICS */
    {0x38d, 0x390, COUNTERS},               /* FIXED_CTR_CTRL and the global registers */
    {0x3e0, 0x3e3, COUNTERS},               /* OMR */
    {0x3f1, 0x3f7, COUNTERS},               /* PEBS */
    {0x4c1, 0x4ca, COUNTERS},               /* A_PMCx */
    {0x600, 0x600, COUNTERS},               /* DS_AREA */
    {0x6a0, 0x6a8, SANDBOX},                /* CET */
    {0x6e0, 0x6e0, INTERRUPTS},             /* TSC_DEADLINE */
    {0x770, 0x770, IRREVERSIBLE},           /* PM_ENABLE */
    {0x800, 0x8ff, INTERRUPTS},             /* the x2APIC */
    {0x1328, 0x1329, COUNTERS},             /* SNOOP_RSP */
    {0x14ce, 0x14cf, COUNTERS},             /* LBR_CTL and LBR_DEPTH */
    {0x1900, 0x19ff, COUNTERS},             /* the counters of version 6 */
    {0xc0000080, 0xc0000084, SANDBOX},      /* EFER and SYSCALL */
    {0xc00000e7, 0xc00000e9, COUNTERS},     /* MPERF, APERF and IRPERF */
    {0xc0000100, 0xc0000102, SANDBOX},      /* the FS and GS bases */
    {0xc0000104, 0xc0000104, CLOCK},        /* TSC_RATIO */
    {0xc000010e, 0xc000010f, COUNTERS},     /* LBR_SELECT and DBG_EXTN_CFG */
    {0xc0000300, 0xc0000303, COUNTERS},     /* the global registers */
    {0xc0010000, 0xc0010007, COUNTERS},     /* the legacy counters */
    {0xc0010010, 0xc0010010, MEMORY_TYPES}, /* SYSCFG */
    {0xc0010016, 0xc001001d, MEMORY_TYPES}, /* the IORRs and TOP_MEM */
    {0xc0010020, 0xc0010020, IRREVERSIBLE}, /* PATCH_LOADER */
    {0xc0010200, 0xc001020b, COUNTERS},     /* PERF_CTLx and PERF_CTRx */
    {0xc00102b1, 0xc00102b1, IRREVERSIBLE}, /* CPPC_ENABLE */
    {0xc0011030, 0xc001103d, COUNTERS},     /* IBS */
};

static bool check_address(uint64_t index, struct error *error)
{
    if (index > UINT32_MAX)
        return fail(error, "the address 0x%lx has more than 32 bits", index);
    for (size_t i = 0; i < ARRAY_SIZE(reserved_msrs); i++)
        if (index >= reserved_msrs[i].first && index <= reserved_msrs[i].last)
            return fail(error, "MSR 0x%lx cannot be set: %s", index, reserved_msrs[i].reason);
    return true;
}

static bool merge_msr(struct cpu_settings *settings, struct msr_setting setting,
                      struct error *error)
{
    size_t i = 0;
    while (i < settings->msr_count && settings->msrs[i].index != setting.index)
        i++;
    if (i == MAX_MSR_SETTINGS)
        return fail(error, "a job may set at most %d MSRs", MAX_MSR_SETTINGS);
    settings->msr_count = MAX(settings->msr_count, i + 1);
    setting.value |= settings->msrs[i].value & ~setting.mask;
    setting.mask |= settings->msrs[i].mask;
    settings->msrs[i] = setting;
    return true;
}

/* Reads `separator` and then a number into `value`. */
static bool scan_field(const char **cursor, char separator, uint64_t *value)
{
    if (**cursor != separator)
        return false;
    ++*cursor;
    return scan_unsigned(cursor, value);
}

static bool add_msr(struct cpu_settings *settings, const char *item, size_t length,
                    struct error *error)
{
    const char *cursor = item;
    uint64_t index, value, mask = UINT64_MAX;
    if (!scan_unsigned(&cursor, &index) || !scan_field(&cursor, '=', &value) ||
        (*cursor == '/' && !scan_field(&cursor, '/', &mask)) || cursor != item + length)
        return fail(error,
                    "'%.*s' is not ADDRESS=VALUE or ADDRESS=VALUE/MASK in 64-bit numbers, such as "
                    "0x1a4=0xf",
                    (int)MIN(length, 60), item);
    if (mask == 0)
        return fail(error, "the mask of MSR 0x%lx is 0, so it would set no bit", index);
    if (value & ~mask)
        return fail(error, "the value 0x%lx has bits outside the mask 0x%lx", value, mask);
    return check_address(index, error) &&
           merge_msr(settings, (struct msr_setting){(uint32_t)index, value, mask}, error);
}

bool cpu_settings_add_msrs(struct cpu_settings *settings, const char *list, struct error *error)
{
    for (;;) {
        size_t length = strcspn(list, ",");
        if (!add_msr(settings, list, length, error))
            return false;
        if (!list[length])
            return true;
        list += length + 1;
    }
}

bool cpu_settings_add_speculation(struct cpu_settings *settings, const char *list,
                                  struct error *error)
{
    static const struct switch_names names = {"speculation control", speculation_names,
                                              .count = SPECULATION_COUNT};
    return switch_list_parse(list, &names, &settings->speculation, error);
}

bool cpu_settings_check_arch(const struct cpu_settings *settings, const char *arch,
                             struct error *error)
{
    if (strcmp(arch, "x86_64") == 0)
        return true;
    if (settings->msr_count > 0)
        return fail(error,
                    "--msr: AArch64 has no MSRs; a kernel can write a system register itself");
    return !(settings->speculation.required & ~BIT(SPECULATION_SSBD)) ||
           fail(error, "--speculation: AArch64 has only ssbd; psfd and stibp are x86 controls");
}

void speculation_write_state(enum speculation_control control, bool is_on, struct text *out)
{
    json_put_string(out, speculation_names[control], is_on ? "on" : "off");
}
