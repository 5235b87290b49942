/* Registers are named as in Arm's GIC specifications, in their non-secure view. */
#include "arch/aarch64/bare/hw/gic.h"

#include "arch/aarch64/bare/hw/arm.h"
#include "arch/mmio.h"
#include "arch/ports.h"

/* A redistributor's second frame has the distributor's layout, for its core's own interrupts. */
enum { GICD_CTLR = 0, GICD_TYPER = 4, IGROUPR = 0x80, ISENABLER = 0x100, ICENABLER = 0x180 };
enum { IPRIORITYR = 0x400, GICD_ITARGETSR = 0x800, GICD_SGIR = 0xf00 };
enum { GICR_CTLR = 0, GICR_TYPER = 8, GICR_AFFINITY = 0xc, GICR_WAKER = 0x14 };
enum { GICC_CTLR = 0, GICC_PMR = 4, GICC_IAR = 0xc, GICC_EOIR = 0x10 };

#define FRAME (64 * KiB)
#define V2_ENABLE BIT(0)
#define GICD_CTLR_ENABLE_GROUP_1 BIT(1)
#define GICD_CTLR_ARE BIT(4)
#define GICD_CTLR_RWP BIT(31)
#define GICD_TYPER_ITLINESNUMBER GENMASK(4, 0)
#define GICR_CTLR_RWP BIT(3)
#define GICR_TYPER_VLPIS BIT(1)
#define GICR_TYPER_LAST BIT(4)
#define GICR_WAKER_PROCESSOR_SLEEP BIT(1)
#define GICR_WAKER_CHILDREN_ASLEEP BIT(2)
#define ICC_CTLR_EOIMODE BIT(1)
#define ICC_SRE_SRE BIT(0)
#define ICC_SGI1R_AFF1 GENMASK(23, 16)
#define ICC_SGI1R_INTID GENMASK(27, 24)
#define ICC_SGI1R_AFF2 GENMASK(39, 32)
#define ICC_SGI1R_RS GENMASK(47, 44)
#define ICC_SGI1R_AFF3 GENMASK(55, 48)
#define GICD_SGIR_CPU_TARGET_LIST GENMASK(23, 16)
#define GICC_IAR_INTERRUPT_ID GENMASK(9, 0)
#define PFR0_GIC GENMASK(27, 24)
#define LOWEST_PRIORITY 0xff

#define MAX_POLLS 100000

static void wait_until_clear(uint64_t address, uint64_t bit)
{
    for (int polls = 0; polls < MAX_POLLS && MMIO32(address) & bit; polls++)
        continue;
}

static uint64_t find_redistributor(struct fdt_range range, uint64_t mpidr)
{
    uint64_t affinity = FIELD_GET(GENMASK(39, 32), mpidr) << 24 | (mpidr & GENMASK(23, 0));
    for (uint64_t address = range.address;
         address - range.address < range.size && address_is_mapped(address);) {
        uint32_t type = MMIO32(address + GICR_TYPER);
        if (MMIO32(address + GICR_AFFINITY) == affinity)
            return address;
        if (type & GICR_TYPER_LAST)
            break;
        address += type & GICR_TYPER_VLPIS ? 4 * FRAME : 2 * FRAME;
    }
    return 0;
}

static bool is_reachable(uint64_t address)
{
    return address && address_is_mapped(address);
}

/* Maps the frames of `range` that are not mapped, and leaves the others as they are. */
static bool map_frames(struct fdt_range range, const struct services *services, struct error *error)
{
    for (uint64_t offset = 0; offset < range.size; offset += FRAME) {
        uint64_t start = range.address + offset, size = 0;
        while (offset + size < range.size && !address_is_mapped(start + size))
            size += FRAME;
        if (size)
            services->map_device(start, size);
        if (!address_is_mapped(start))
            return fail(error, "the firmware does not map the GIC redistributor at 0x%lx", start);
    }
    return true;
}

bool gic_map_redistributors(const struct board *board, const struct services *services,
                            struct error *error)
{
    for (size_t i = 0; board->gic_version >= 3 && i < board->thread_count; i++) {
        struct fdt_range frames = {board->threads[i].redistributor, 2 * FRAME};
        if (frames.address && !map_frames(frames, services, error))
            return false;
    }
    for (size_t i = 0; i < board->redistributor_count; i++)
        if (!map_frames(board->redistributors[i], services, error))
            return false;
    return true;
}

void gic_resample(const struct gic *gic)
{
    (void)MMIO32(gic->distributor + GICD_TYPER);
}

static struct gic find_gic(const struct board *board, bool owns_shared)
{
    uint64_t mpidr = sysreg_read(MPIDR_EL1);
    const struct board_thread *own = board_find_thread(board, mpidr);
    if (!own || !is_reachable(board->distributor))
        return (struct gic){};
    struct gic gic = {.version = board->gic_version,
                      .distributor = board->distributor,
                      .cpu_interface = own->cpu_interface,
                      .redistributor = own->redistributor,
                      .owns_shared = owns_shared};
    for (size_t i = 0; !gic.redistributor && i < board->redistributor_count; i++)
        gic.redistributor = find_redistributor(board->redistributors[i], mpidr);
    bool usable = gic.version < 3
                      ? is_reachable(gic.cpu_interface)
                      : gic.version <= 4 && sysreg_read(ID_AA64PFR0_EL1) & PFR0_GIC &&
                            gic.redistributor && is_reachable(gic.redistributor + FRAME);
    return usable ? gic : (struct gic){};
}

/* Returns the base of the registers for the interrupts from 32 * `word` on. */
static uint64_t get_bank(const struct gic *gic, size_t word)
{
    return word == 0 && gic->version >= 3 ? gic->redistributor + FRAME : gic->distributor;
}

static size_t get_word_count(const struct gic *gic)
{
    if (!gic->owns_shared)
        return 1;
    return 1 + FIELD_GET(GICD_TYPER_ITLINESNUMBER, MMIO32(gic->distributor + GICD_TYPER));
}

static void enable_only(const struct gic *gic, size_t word, uint64_t bits)
{
    mmio_write32(get_bank(gic, word) + ICENABLER + 4 * word, ~bits);
    mmio_write32(get_bank(gic, word) + ISENABLER + 4 * word, bits);
}

static void wait_for_writes(const struct gic *gic)
{
    if (gic->version >= 3) {
        wait_until_clear(gic->distributor + GICD_CTLR, GICD_CTLR_RWP);
        wait_until_clear(gic->redistributor + GICR_CTLR, GICR_CTLR_RWP);
    }
    EXECUTE("dsb sy; isb");
}

static void set_interface(const struct gic *gic, uint64_t control, uint64_t priority_mask)
{
    if (gic->version < 3) {
        mmio_write32(gic->cpu_interface + GICC_PMR, priority_mask);
        mmio_write32(gic->cpu_interface + GICC_CTLR, control);
    } else {
        WRITE(icc_pmr_el1, priority_mask);
        WRITE(icc_igrpen1_el1, control);
    }
}

static void write_sre(uint64_t value)
{
    WRITE_CURRENT(icc_sre_el1, icc_sre_el2, value);
    EXECUTE("isb");
}

/* Firmware that polls, such as U-Boot, leaves the CPU interface and redistributor disabled. */
static void open_version_3(struct gic *gic)
{
    gic->saved_sre = READ_CURRENT(icc_sre_el1, icc_sre_el2);
    write_sre(gic->saved_sre | ICC_SRE_SRE);
    /* EOImode is unknown at reset, and if it is set an EOI leaves the interrupt active. */
    WRITE(icc_ctlr_el1, READ(icc_ctlr_el1) & ~ICC_CTLR_EOIMODE);
    uint32_t waker = MMIO32(gic->redistributor + GICR_WAKER);
    mmio_write32(gic->redistributor + GICR_WAKER, waker & ~GICR_WAKER_PROCESSOR_SLEEP);
    wait_until_clear(gic->redistributor + GICR_WAKER, GICR_WAKER_CHILDREN_ASLEEP);
    gic->saved_groups = MMIO32(get_bank(gic, 0) + IGROUPR);
    mmio_write32(get_bank(gic, 0) + IGROUPR, UINT32_MAX);

    uint64_t mpidr = sysreg_read(MPIDR_EL1), aff0 = FIELD_GET(MPIDR_AFF0, mpidr);
    gic->sgi_target = BIT(aff0 % 16) | FIELD_PREP(ICC_SGI1R_RS, aff0 / 16) |
                      FIELD_PREP(ICC_SGI1R_AFF1, mpidr >> 8) |
                      FIELD_PREP(ICC_SGI1R_AFF2, mpidr >> 16) |
                      FIELD_PREP(ICC_SGI1R_AFF3, mpidr >> 32);
}

struct gic gic_open(const struct board *board, bool owns_shared)
{
    struct gic gic = find_gic(board, owns_shared);
    if (!gic.version)
        return gic;
    gic.saved_control = MMIO32(gic.distributor + GICD_CTLR);
    uint64_t enables = gic.version >= 3 ? GICD_CTLR_ARE | GICD_CTLR_ENABLE_GROUP_1 : V2_ENABLE;
    if (owns_shared)
        mmio_write32(gic.distributor + GICD_CTLR, gic.saved_control | enables);
    if (gic.version >= 3)
        open_version_3(&gic);
    else
        gic.sgi_target =
            FIELD_PREP(GICD_SGIR_CPU_TARGET_LIST, MMIO32(gic.distributor + GICD_ITARGETSR));
    wait_for_writes(&gic);
    return gic;
}

/* Keeps GICD_CTLR.ARE set: clearing it again is UNPREDICTABLE. */
void gic_close(const struct gic *gic)
{
    if (gic->version >= 3) {
        mmio_write32(get_bank(gic, 0) + IGROUPR, gic->saved_groups);
        write_sre(gic->saved_sre);
    }
    if (gic->version && gic->owns_shared)
        mmio_write32(gic->distributor + GICD_CTLR,
                     gic->saved_control | (gic->version >= 3 ? GICD_CTLR_ARE : 0));
}

void gic_mask_interrupts(struct gic *gic, uint64_t allowed)
{
    struct gic_saved *saved = &gic->saved;
    if (!gic->version)
        return;
    for (size_t word = 0, count = get_word_count(gic); word < count; word++) {
        saved->enabled[word] = MMIO32(get_bank(gic, word) + ISENABLER + 4 * word);
        enable_only(gic, word, word == 0 ? allowed : 0);
    }
    for (size_t word = 0; word < ARRAY_SIZE(saved->priorities); word++) {
        saved->priorities[word] = MMIO32(get_bank(gic, 0) + IPRIORITYR + 4 * word);
        mmio_write32(get_bank(gic, 0) + IPRIORITYR + 4 * word, 0);
    }
    bool is_mmio = gic->version < 3;
    saved->interface_control =
        is_mmio ? MMIO32(gic->cpu_interface + GICC_CTLR) : READ(icc_igrpen1_el1);
    saved->priority_mask = is_mmio ? MMIO32(gic->cpu_interface + GICC_PMR) : READ(icc_pmr_el1);
    set_interface(gic, saved->interface_control | 1, LOWEST_PRIORITY);
    wait_for_writes(gic);
}

/* A GICv2's interface is in memory, which kernels cannot reach. */
void gic_enable_interface(const struct gic *gic)
{
    if (gic->version >= 3)
        set_interface(gic, 1, LOWEST_PRIORITY);
}

void gic_restore(const struct gic *gic)
{
    const struct gic_saved *saved = &gic->saved;
    if (!gic->version)
        return;
    set_interface(gic, saved->interface_control, saved->priority_mask);
    for (size_t word = 0; word < ARRAY_SIZE(saved->priorities); word++)
        mmio_write32(get_bank(gic, 0) + IPRIORITYR + 4 * word, saved->priorities[word]);
    for (size_t word = 0, count = get_word_count(gic); word < count; word++)
        enable_only(gic, word, saved->enabled[word]);
    wait_for_writes(gic);
}

void gic_send_sgi(const struct gic *target, unsigned interrupt)
{
    EXECUTE("dsb ish");
    if (target->version >= 3)
        WRITE(icc_sgi1r_el1, target->sgi_target | FIELD_PREP(ICC_SGI1R_INTID, interrupt));
    else
        mmio_write32(target->distributor + GICD_SGIR, target->sgi_target | interrupt);
    EXECUTE("isb");
}

unsigned gic_acknowledge(const struct gic *gic)
{
    uint64_t iar = gic->version >= 3 ? READ(icc_iar1_el1) : MMIO32(gic->cpu_interface + GICC_IAR);
    unsigned interrupt =
        (unsigned)(gic->version >= 3 ? iar : FIELD_GET(GICC_IAR_INTERRUPT_ID, iar));
    EXECUTE("dsb sy");
    if (interrupt != GIC_NONE_PENDING && gic->version >= 3)
        WRITE(icc_eoir1_el1, iar);
    else if (interrupt != GIC_NONE_PENDING)
        mmio_write32(gic->cpu_interface + GICC_EOIR, iar);
    EXECUTE("isb");
    return interrupt;
}
