#include "arch/x86_64/bare/hw/hpet.h"

#include "arch/mmio.h"
#include "arch/x86_64/bare/hw/apic.h"

enum { GCAP_ID = 0, GCAP_PERIOD = 4, GEN_CONF = 0x10, MAIN_CNT = 0xf0, TIMERS = 0x100 };
#define NUM_TIM_CAP GENMASK(12, 8)
#define COUNT_SIZE_CAP BIT(13)
#define ENABLE_CNF BIT(0)
#define LEG_RT_CNF BIT(1)
#define MAX_PERIOD 100000000 /* in femtoseconds */
#define FEMTOSECONDS UINT64_C(1000000000000000)

enum { TN_CONF = 0, TN_INT_ROUTE_CAP = 4, TN_COMPARATOR = 8, TN_FSB_ROUTE = 0x10, TN_SIZE = 0x20 };
#define TN_INT_TYPE_CNF BIT(1)
#define TN_INT_ENB_CNF BIT(2)
#define TN_TYPE_CNF BIT(3)
#define TN_SIZE_CAP BIT(5)
#define TN_32MODE_CNF BIT(8)
#define TN_INT_ROUTE_CNF GENMASK(13, 9)
#define TN_FSB_EN_CNF BIT(14)
#define TN_FSB_INT_DEL_CAP BIT(15)

#define MESSAGE_ADDRESS UINT64_C(0xfee00000)
#define MESSAGE_DESTINATION GENMASK(19, 12)

enum { IOREGSEL = 0, IOWIN = 0x10, IOAPICVER = 1, IOREDTBL = 0x10 };
#define IOAPICVER_MAX_ENTRY GENMASK(23, 16)
#define IOREDTBL_DESTINATION GENMASK(63, 56)

/* Some HPETs support only 32-bit accesses. */
static uint64_t read_u64(uint64_t address)
{
    uint32_t high = MMIO32(address + 4), low = MMIO32(address);
    uint32_t new_high = MMIO32(address + 4);
    return (uint64_t)new_high << 32 | (new_high == high ? low : MMIO32(address));
}

static void write_u64(uint64_t address, uint64_t value)
{
    mmio_write32(address, value);
    mmio_write32(address + 4, value >> 32);
}

/* Selects I/O APIC register `index`, and returns the address at which it can be accessed. */
static uint64_t select_register(uint64_t io_apic, unsigned index)
{
    mmio_write32(io_apic + IOREGSEL, index);
    return io_apic + IOWIN;
}

static uint64_t read_pin(uint64_t io_apic, unsigned pin)
{
    uint64_t high = MMIO32(select_register(io_apic, IOREDTBL + 2 * pin + 1));
    return high << 32 | MMIO32(select_register(io_apic, IOREDTBL + 2 * pin));
}

static void write_pin(const struct hpet *hpet, uint64_t entry)
{
    mmio_write32(select_register(hpet->io_apic, IOREDTBL + 2 * hpet->pin + 1), entry >> 32);
    mmio_write32(select_register(hpet->io_apic, IOREDTBL + 2 * hpet->pin), entry);
}

static void mask_pin(const struct hpet *hpet, bool masked)
{
    if (hpet->io_apic)
        mmio_write32(select_register(hpet->io_apic, IOREDTBL + 2 * hpet->pin),
                     DELIVER_NMI | (masked ? DELIVERY_MASKED : 0));
}

/*
 * Returns a free I/O APIC pin, or 0. Pins below 20 serve the ISA timer and the busiest PCI lines.
 */
static unsigned find_pin(uint64_t io_apic, uint64_t timer)
{
    uint64_t last = FIELD_GET(IOAPICVER_MAX_ENTRY, MMIO32(select_register(io_apic, IOAPICVER)));
    uint32_t reachable = MMIO32(timer + TN_INT_ROUTE_CAP);
    for (unsigned pin = 20; pin <= MIN(last, 31); pin++)
        if (reachable & BIT(pin) && read_pin(io_apic, pin) & DELIVERY_MASKED)
            return pin;
    return 0;
}

/* Selects the first usable 64-bit comparator, or else the last usable 32-bit one. */
static bool find_timer(struct hpet *hpet)
{
    uint32_t id = MMIO32(hpet->base + GCAP_ID);
    /* Legacy replacement wires the first two to fixed interrupts. */
    unsigned first = hpet->saved_general & LEG_RT_CNF ? 2 : 0;
    for (unsigned n = first; n <= FIELD_GET(NUM_TIM_CAP, id) && !hpet->is_64_bit; n++) {
        uint64_t timer = hpet->base + TIMERS + n * TN_SIZE;
        uint32_t config = MMIO32(timer + TN_CONF);
        unsigned pin = hpet->io_apic ? find_pin(hpet->io_apic, timer) : 0;
        if (config & TN_INT_ENB_CNF || !(hpet->io_apic ? pin : config & TN_FSB_INT_DEL_CAP))
            continue;
        hpet->timer = timer;
        hpet->pin = pin;
        hpet->saved_config = config;
        hpet->is_64_bit = id & COUNT_SIZE_CAP && config & TN_SIZE_CAP;
    }
    return hpet->timer != 0;
}

static void route_nmi(struct hpet *hpet, uint32_t apic_id)
{
    uint64_t config = hpet->saved_config & ~(TN_INT_TYPE_CNF | TN_TYPE_CNF | TN_32MODE_CNF |
                                             TN_INT_ROUTE_CNF | TN_FSB_EN_CNF);
    if (hpet->io_apic) {
        hpet->saved_route = read_pin(hpet->io_apic, hpet->pin);
        write_pin(hpet, FIELD_PREP(IOREDTBL_DESTINATION, apic_id) | DELIVER_NMI | DELIVERY_MASKED);
        config |= FIELD_PREP(TN_INT_ROUTE_CNF, hpet->pin);
    } else {
        uint64_t address = MESSAGE_ADDRESS | FIELD_PREP(MESSAGE_DESTINATION, apic_id);
        hpet->saved_route = read_u64(hpet->timer + TN_FSB_ROUTE);
        write_u64(hpet->timer + TN_FSB_ROUTE, address << 32 | DELIVER_NMI);
        config |= TN_FSB_EN_CNF;
    }
    mmio_write32(hpet->timer + TN_CONF, config | (hpet->is_64_bit ? 0 : TN_32MODE_CNF));
}

bool hpet_open(struct hpet *hpet, const struct board *board, bool uses_msi, uint32_t apic_id)
{
    if (!board->hpet || (!uses_msi && !board->io_apic) || apic_id >= UINT8_MAX)
        return false;
    uint32_t period = MMIO32(board->hpet + GCAP_PERIOD);
    if (!period || period > MAX_PERIOD)
        return false;
    *hpet = (struct hpet){
        .base = board->hpet,
        .hz = FEMTOSECONDS / period,
        .io_apic = uses_msi ? 0 : board->io_apic,
        .saved_general = MMIO32(board->hpet + GEN_CONF),
        .saved_counter = read_u64(board->hpet + MAIN_CNT),
    };
    if (!find_timer(hpet))
        return false;
    hpet->saved_comparator = read_u64(hpet->timer + TN_COMPARATOR);
    route_nmi(hpet, apic_id);
    return true;
}

void hpet_close(const struct hpet *hpet)
{
    mmio_write32(hpet->base + GEN_CONF, hpet->saved_general);
    if (!(hpet->saved_general & ENABLE_CNF))
        write_u64(hpet->base + MAIN_CNT, hpet->saved_counter);
    mmio_write32(hpet->timer + TN_CONF, hpet->saved_config);
    write_u64(hpet->timer + TN_COMPARATOR, hpet->saved_comparator);
    if (hpet->io_apic)
        write_pin(hpet, hpet->saved_route);
    else
        write_u64(hpet->timer + TN_FSB_ROUTE, hpet->saved_route);
}

static void enable_timer(const struct hpet *hpet, bool enable)
{
    uint64_t config = MMIO32(hpet->timer + TN_CONF) & ~TN_INT_ENB_CNF;
    mmio_write32(hpet->timer + TN_CONF, config | (enable ? TN_INT_ENB_CNF : 0));
}

void hpet_arm(const struct hpet *hpet, double seconds)
{
    uint64_t mask = hpet->is_64_bit ? UINT64_MAX : UINT32_MAX;
    uint64_t limit = hpet->is_64_bit ? BIT(48) : UINT32_MAX - hpet->hz;
    uint64_t ticks = (uint64_t)MIN(seconds * (double)hpet->hz, (double)limit);
    /* Enabled on every call, since firmware that ticks from the HPET may halt it with its tick. */
    mmio_write32(hpet->base + GEN_CONF, MMIO32(hpet->base + GEN_CONF) | ENABLE_CNF);
    /* The comparator fires on equality, so retry if the counter passed it during the write. */
    for (int attempt = 0; attempt < 8; attempt++, ticks = MIN(2 * ticks, limit)) {
        enable_timer(hpet, false);
        uint64_t start = read_u64(hpet->base + MAIN_CNT);
        write_u64(hpet->timer + TN_COMPARATOR, (start + ticks) & mask);
        mask_pin(hpet, false);
        enable_timer(hpet, true);
        if (((read_u64(hpet->base + MAIN_CNT) - start) & mask) < ticks)
            return;
    }
}

void hpet_disarm(const struct hpet *hpet)
{
    mask_pin(hpet, true);
    enable_timer(hpet, false);
    /* The read flushes the posted writes, and any pending MSI arrives before its completion. */
    (void)MMIO32(hpet->timer + TN_CONF);
}
