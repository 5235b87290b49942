#include "arch/x86_64/bare/hw/vector.h"

#include "arch/x86_64/bare/hw/controls.h"
#include "arch/x86_64/bare/hw/x86.h"

#define CPUID_1_ECX_XSAVE BIT(26)
#define CPUID_D_1_EAX_XFD BIT(4)
#define MSR_XFD 0x1c4

static uint64_t read_xcr0(void)
{
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (uint64_t)high << 32 | low;
}

void vector_enable(struct vector_state *state, struct msr_overrides *overrides)
{
    *state = (struct vector_state){.saved_cr4 = READ_REGISTER(cr4)};
    if (!(cpuid_get_leaf(1, 0).ecx & CPUID_1_ECX_XSAVE))
        return;
    WRITE_REGISTER(cr4, state->saved_cr4 | CR4_OSXSAVE);
    state->saved_xcr0 = read_xcr0();

    /* A hypervisor may advertise components that it rejects in XSETBV. */
    uint64_t requested = xcr0_choose(cpuid_get_leaf(0xd, 0).eax);
    if (!xcr0_write(requested) && !xcr0_write(requested & (XCR0_X87_SSE | XCR0_AVX)))
        xcr0_write(XCR0_X87_SSE);
    state->xcr0 = read_xcr0();
    if (state->xcr0 & XCR0_AMX && cpuid_get_leaf(0xd, 1).eax & CPUID_D_1_EAX_XFD)
        msr_override_set(overrides, MSR_XFD, XCR0_AMX, 0);
}

void vector_restore(const struct vector_state *state)
{
    if (state->xcr0)
        xcr0_write(state->saved_xcr0);
    WRITE_REGISTER(cr4, state->saved_cr4);
}

void vector_reset(const struct vector_state *state)
{
    /* An XSAVE area whose header holds no component. XRSTOR loads its MXCSR all the same. */
    static const alignas(64) uint32_t initial[144] = {[6] = 0x1f80};
    if (!state->xcr0)
        return;
    if (read_xcr0() != state->xcr0)
        xcr0_write(state->xcr0);
    uint32_t wide = (uint32_t)(state->xcr0 & ~XCR0_X87_SSE);
    __asm__ volatile("xrstor %0" : : "m"(initial), "a"(wide), "d"(0));
}
