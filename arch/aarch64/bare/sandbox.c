#include "arch/aarch64/bare/sandbox.h"

#include "arch/aarch64/bare/hw/arm.h"
#include "arch/aarch64/bare/hw/vector.h"

#define SCTLR_M BIT(0)
#define SCTLR_C BIT(2)
#define SCTLR_SA BIT(3)
#define SCTLR_SA0 BIT(4)
#define SCTLR_I BIT(12)
#define SCTLR_DZE BIT(14)
#define SCTLR_UCT BIT(15)
#define SCTLR_NTWE BIT(18)
#define SCTLR_UCI BIT(26)
#define SCTLR_RES1 (BIT(11) | BIT(20) | BIT(22) | BIT(23) | BIT(28) | BIT(29))

/* One half of TCR: 48 bits, with write-back and inner shareable walks. */
#define TCR_HALF (16 | BIT(8) | BIT(10) | GENMASK(13, 12))
#define TCR_UPPER GENMASK(31, 16)
#define TCR_TG1_4K BIT(31)
#define TCR_IPS GENMASK(34, 32)
#define TCR_DS BIT(59)
#define MMFR0_PARANGE GENMASK(3, 0)
#define PARANGE_48_BITS 5

#define SPSR_EL1H 5
#define SPSR_F BIT(6)
#define SPSR_I BIT(7)
#define SPSR_D BIT(9)

#define HCR_IMO BIT(4)
#define HCR_TSC BIT(19)
#define HCR_RW BIT(31)
#define HCR_APK BIT(40)
#define HCR_API BIT(41)

#define CNTKCTL_COUNTERS GENMASK(1, 0)
/* EL1 may read the physical count, but not access the physical timer, which the firmware uses. */
#define CNTHCTL_EL1PCTEN BIT(0)
#define CNTHCTL_E2H_EL1PCTEN BIT(10)

#define DATA_PAGES 2 /* the parameters and the frame */

static bool map_trampoline(struct sandbox *sandbox, struct error *error)
{
    uint64_t params = (uint64_t)sandbox->params;
    const struct page_range ranges[] = {
        {TRAMPOLINE_BASE, (uint64_t)trampoline_start, PAGE_SIZE, ACCESS_EXECUTE},
        {TRAMPOLINE_BASE + TRAMPOLINE_FRAME, params + PAGE_SIZE, PAGE_SIZE, ACCESS_WRITE},
        {TRAMPOLINE_BASE + TRAMPOLINE_PARAMS, params, PAGE_SIZE, .access = 0},
    };
    return paging_map_ranges(&sandbox->space, ranges, ARRAY_SIZE(ranges), error);
}

/* TCR.DS matches that of firmware at EL1, since the trampoline is mapped in both regimes. */
static struct regime make_kernel_regime(const struct sandbox *sandbox, const struct cpu_info *cpu)
{
    uint64_t range = MIN(FIELD_GET(MMFR0_PARANGE, READ(id_aa64mmfr0_el1)), PARANGE_48_BITS);
    return (struct regime){
        .sctlr = SCTLR_RES1 | SCTLR_M | SCTLR_C | SCTLR_I | SCTLR_SA | SCTLR_SA0 | SCTLR_DZE |
                 SCTLR_UCT | SCTLR_NTWE | SCTLR_UCI,
        .tcr = TCR_HALF | FIELD_PREP(TCR_UPPER, TCR_HALF) | TCR_TG1_4K |
               FIELD_PREP(TCR_IPS, range) | (sandbox->space.flags & SPACE_LPA2 ? TCR_DS : 0),
        .ttbr0 = (uint64_t)sandbox->space.root,
        .mair = MAIR_OWN_VALUE,
        .vbar = TRAMPOLINE_BASE,
        .cpacr = vector_get_cpacr(cpu),
    };
}

bool sandbox_create(struct sandbox *sandbox, const struct services *services,
                    const struct cpu_info *cpu, struct error *error)
{
    bool from_el2 = get_exception_level() == 2;
    *sandbox = (struct sandbox){
        .space = {services, .table_limit = UINT64_MAX, .levels = 4,
                  .flags = !from_el2 && READ(tcr_el1) & TCR_DS ? SPACE_LPA2 : 0},
        .params = services->allocate(DATA_PAGES, UINT64_MAX, false),
        /* Without SSBS, no load may pass an earlier store whose address is not yet known. */
        .spsr = SPSR_D | SPSR_F | (cpu_has_feature(cpu, "ssbs") ? SPSR_SSBS : 0),
        .has_sve = cpu_has_feature(cpu, "sve"),
        .has_sme = cpu_has_feature(cpu, "sme"),
    };
    if (!sandbox->params || !paging_create(&sandbox->space))
        return fail(error, "no memory is left for the sandbox");
    *sandbox->params = (struct trampoline_params){.kernel = make_kernel_regime(sandbox, cpu),
                                                  .from_el2 = from_el2,
                                                  .has_sme = sandbox->has_sme,
                                                  .has_sve = sandbox->has_sve};
    return map_trampoline(sandbox, error);
}

void sandbox_destroy(struct sandbox *sandbox)
{
    paging_destroy(&sandbox->space);
    if (sandbox->params)
        sandbox->space.services->release(sandbox->params, DATA_PAGES);
}

#define EACH_OF_REGIME(action)                                                                     \
    action(sctlr), action(tcr), action(ttbr0), action(mair), action(vbar), action(cpacr)

static struct regime read_regime(void)
{
    struct regime regime;
#define GET(name) regime.name = READ_EL1(name)
    EACH_OF_REGIME(GET);
    return regime;
}

static void write_regime(const struct regime *regime)
{
#define PUT(name) WRITE_EL1(name, regime->name)
    EACH_OF_REGIME(PUT);
    EXECUTE("dsb ishst; isb; tlbi vmalle1; dsb nsh; isb");
}

static struct trap read_el1_trap(uint64_t vector)
{
    return (struct trap){vector % TRAP_KINDS, READ_EL1(esr), READ_EL1(elr),
                         .address = READ_EL1(far)};
}

/* Adds the upper half to the firmware's regime. The trampoline switches the rest. */
static struct trap run_from_el1(struct trampoline_params *params, const struct regime *firmware,
                                uint64_t entry, uint64_t spsr)
{
    params->harness = *firmware;
    params->harness.tcr = (firmware->tcr & ~TCR_UPPER) | (params->kernel.tcr & TCR_UPPER);
    params->harness.mair = (firmware->mair & ~MAIR_OWN_MASK) | MAIR_OWN_VALUE;
    write_regime(&params->harness);
    WRITE(elr_el1, entry);
    WRITE(spsr_el1, spsr);
    return read_el1_trap(trampoline_run(params).el1_vector);
}

/* Interrupts and SMCs are routed to EL2, whatever the kernel has masked. */
static struct trap run_from_el2(struct trampoline_params *params, uint64_t entry, uint64_t spsr,
                                bool routes_irq_to_el1)
{
    uint64_t hcr = READ(hcr_el2), vbar = READ(vbar_el2), cnthctl = READ(cnthctl_el2);
    WRITE(hcr_el2, (hcr & HCR_E2H) | HCR_RW | HCR_TSC | HCR_APK | HCR_API |
                       (spsr & SPSR_I || routes_irq_to_el1 ? 0 : HCR_IMO));
    WRITE(cnthctl_el2, hcr & HCR_E2H ? CNTHCTL_E2H_EL1PCTEN : CNTHCTL_EL1PCTEN);
    WRITE(vbar_el2, trampoline_el2_vectors);
    write_regime(&params->kernel);
    WRITE(elr_el2, entry);
    WRITE(spsr_el2, spsr);
    struct trampoline_exit exit = trampoline_run(params);
    struct trap trap = {exit.el2_vector % TRAP_KINDS, READ(esr_el2), READ(elr_el2),
                        .address = READ(far_el2)};
    WRITE(hcr_el2, hcr);
    WRITE(cnthctl_el2, cnthctl);
    WRITE(vbar_el2, vbar);
    bool is_forwarded =
        trap.kind == TRAP_SYNCHRONOUS && trap.pc == trampoline_get_address(trampoline_after_hvc);
    return is_forwarded ? read_el1_trap(exit.el1_vector) : trap;
}

/* The registers that sandbox_run() saves, besides the regime. */
struct saved_state {
    uint64_t daif, fpcr, fpsr, sp_el0, tpidr_el0, tpidrro_el0, tpidr_el1, mdscr_el1;
    uint64_t ttbr1, cntkctl;
};

#define EACH_SHARED(action)                                                                        \
    action(fpcr), action(fpsr), action(sp_el0), action(tpidr_el0), action(tpidrro_el0),            \
        action(tpidr_el1), action(mdscr_el1), action(daif)
#define SAVE(name) saved.name = READ(name)
#define RESTORE(name) WRITE(name, saved.name)

struct trap sandbox_run(struct sandbox *sandbox, uint64_t entry, bool is_user, bool interruptible)
{
    struct trampoline_params *params = sandbox->params;
    struct regime regime = read_regime();
    struct saved_state saved = {.ttbr1 = READ_EL1(ttbr1), .cntkctl = READ_EL1(cntkctl)};
    EACH_SHARED(SAVE);
    EXECUTE("msr daifset, #15");
    vector_set_max_length(sandbox->has_sve, sandbox->has_sme);
    WRITE_EL1(cntkctl, CNTKCTL_COUNTERS);
    WRITE_EL1(ttbr1, sandbox->space.root);
    EXECUTE("dsb ishst; isb");

    uint64_t spsr = sandbox->spsr | (is_user ? 0 : SPSR_EL1H) | (interruptible ? 0 : SPSR_I);
    struct trap trap = params->from_el2
                           ? run_from_el2(params, entry, spsr, sandbox->routes_irq_to_el1)
                           : run_from_el1(params, &regime, entry, spsr);
    uint64_t sp_el1 = params->from_el2 ? READ(sp_el1) : params->exit_sp;
    trap.sp = is_user ? READ(sp_el0) : sp_el1;
    trap.fp = params->exit_fp;
    trap.lr = params->exit_lr;

    /* The firmware's TTBR1 may be invalid, so its TCR must first disable walks through it. */
    write_regime(&regime);
    WRITE_EL1(ttbr1, saved.ttbr1);
    WRITE_EL1(cntkctl, saved.cntkctl);
    EACH_SHARED(RESTORE);
    return trap;
}
