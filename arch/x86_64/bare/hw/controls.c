/* Controls lfence serialization, the XCR0 state components and the CPUID limit. */
#include "arch/x86_64/bare/hw/controls.h"

#include "arch/x86_64/registers.h"
#include "lib/libc.h"

#define MSR_DE_CFG 0xc0011029
#define DE_CFG_LFENCE_SERIALIZING BIT(1)
#define CPUID_80000021_EAX_LFENCE_ALWAYS_SERIALIZING BIT(2)

const char *lfence_make_serializing(struct msr_overrides *overrides, const struct cpu_info *cpu)
{
    /* Families 0Fh and 11h have no DE_CFG, and need none. */
    if (cpu->vendor != VENDOR_AMD || cpu->family <= 0xf || cpu->family == 0x11 ||
        cpuid_get_leaf(0x80000021, 0).eax & CPUID_80000021_EAX_LFENCE_ALWAYS_SERIALIZING)
        return "serialising";
    uint64_t saved;
    if (msr_read(MSR_DE_CFG, &saved) &&
        msr_override_set(overrides, MSR_DE_CFG, DE_CFG_LFENCE_SERIALIZING,
                         DE_CFG_LFENCE_SERIALIZING))
        return saved & DE_CFG_LFENCE_SERIALIZING ? "serialising" : "made serialising";
    return cpu_is_guest(cpu) ? "unknown" : "not serialising";
}

/* MPX is left off because it changes what branches do, and protection keys have no use here. */
uint64_t xcr0_choose(uint64_t supported)
{
    static const struct {
        uint64_t bits, needs;
    } groups[] = {{XCR0_AVX, 0}, {XCR0_AVX512, XCR0_AVX}, {XCR0_AMX, 0}, {XCR0_APX, 0}};

    uint64_t chosen = XCR0_X87_SSE;
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        uint64_t all = groups[i].bits | groups[i].needs;
        if ((supported & all) == all)
            chosen |= groups[i].bits;
    }
    return chosen;
}

const char *xcr0_get_name(uint64_t xcr0)
{
    if (xcr0 & XCR0_AMX)
        return "amx";
    if (xcr0 & XCR0_AVX512)
        return "avx512";
    return xcr0 & XCR0_AVX ? "avx" : "sse";
}

void cpuid_remove_limit(struct msr_overrides *overrides)
{
    enum { LIMIT_CPUID_BIT = 22, MAX_LIMITED_LEAF = 3 };
    struct cpuid vendor = cpuid_get_leaf(0, 0);
    if (vendor.eax <= MAX_LIMITED_LEAF && memcmp(&vendor.ebx, "Genu", sizeof(vendor.ebx)) == 0)
        msr_override_set(overrides, MSR_MISC_ENABLE, BIT(LIMIT_CPUID_BIT), 0);
}
