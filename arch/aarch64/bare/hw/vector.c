#include "arch/aarch64/bare/hw/vector.h"

#include "arch/aarch64/bare/hw/arm.h"
#include "lib/json.h"

#define CPACR_ZEN GENMASK(17, 16)
#define CPACR_FPEN GENMASK(21, 20)
#define CPACR_SMEN GENMASK(25, 24)
/* CPTR_EL2 has the layout of CPACR if VHE is enabled, and otherwise these bits. */
#define CPTR_TZ BIT(8)
#define CPTR_TSM BIT(12)
#define LEN_MAX GENMASK(3, 0)
#define SMCR_EZT0 BIT(30)
#define SMCR_FA64 BIT(31)
#define PFR1_SME GENMASK(27, 24)
#define SMFR0_FA64 BIT(63)

/* Returns the SMCR that traps nothing: ZT0 needs SME2, and full A64 in streaming mode FA64. */
static uint64_t get_permissive_smcr(void)
{
    return LEN_MAX | (FIELD_GET(PFR1_SME, READ(id_aa64pfr1_el1)) >= 2 ? SMCR_EZT0 : 0) |
           (READ(id_aa64smfr0_el1) & SMFR0_FA64 ? SMCR_FA64 : 0);
}

uint64_t vector_get_cpacr(const struct cpu_info *cpu)
{
    return CPACR_FPEN | (cpu_has_feature(cpu, "sve") ? CPACR_ZEN : 0) |
           (cpu_has_feature(cpu, "sme") ? CPACR_SMEN : 0);
}

#define EXCHANGE(el1, el2, value)                                                                  \
    ({                                                                                             \
        uint64_t old_ = READ_CURRENT(el1, el2);                                                    \
        WRITE_CURRENT(el1, el2, value);                                                            \
        EXECUTE("isb");                                                                            \
        old_;                                                                                      \
    })

static uint64_t exchange_traps(uint64_t traps)
{
    return EXCHANGE(cpacr_el1, cptr_el2, traps);
}

static void exchange_lengths(const struct cpu_info *cpu, struct vector_state *state)
{
    if (cpu_has_feature(cpu, "sve"))
        state->zcr = EXCHANGE(zcr_el1, zcr_el2, state->zcr);
    if (cpu_has_feature(cpu, "sme"))
        state->smcr = EXCHANGE(smcr_el1, smcr_el2, state->smcr);
}

static uint64_t get_trap_controls(const struct cpu_info *cpu)
{
    if (get_exception_level() == 1)
        return READ(cpacr_el1) | vector_get_cpacr(cpu);
    if (is_vhe_enabled())
        return READ(cptr_el2) | vector_get_cpacr(cpu);
    return READ(cptr_el2) & ~((cpu_has_feature(cpu, "sve") ? CPTR_TZ : 0) |
                              (cpu_has_feature(cpu, "sme") ? CPTR_TSM : 0));
}

struct vector_state vector_enable(const struct cpu_info *cpu)
{
    struct vector_state state = {.traps = exchange_traps(get_trap_controls(cpu)),
                                 .zcr = LEN_MAX,
                                 .smcr = cpu_has_feature(cpu, "sme") ? get_permissive_smcr() : 0};
    exchange_lengths(cpu, &state);
    return state;
}

void vector_restore(const struct cpu_info *cpu, const struct vector_state *saved)
{
    struct vector_state state = *saved;
    exchange_lengths(cpu, &state);
    exchange_traps(state.traps);
}

void vector_set_max_length(bool sve, bool sme)
{
    if (sve)
        WRITE_EL1(zcr, LEN_MAX);
    if (sme)
        WRITE_EL1(smcr, get_permissive_smcr());
}

void vector_describe(const struct cpu_info *cpu, struct text *out)
{
    bool sve = cpu_has_feature(cpu, "sve");
    int64_t bytes = 16;
    if (sve)
        __asm__ volatile(ASSEMBLE("rdvl %0, #1") : "=r"(bytes));
    const char *widest = sve ? "sve" : "neon";
    json_put_string(out, "vector_state", cpu_has_feature(cpu, "sme") ? "sme" : widest);
    json_put_integer(out, "vector_bits", 8 * bytes);
}
