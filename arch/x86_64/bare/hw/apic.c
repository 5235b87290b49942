#include "arch/x86_64/bare/hw/apic.h"

#include "arch/mmio.h"
#include "arch/x86_64/bare/hw/x86.h"

#define APIC_BASE_EXTD BIT(10)
#define APIC_BASE_EN BIT(11)
#define APIC_BASE_ADDRESS GENMASK(51, 12)
#define MSR_X2APIC 0x800

enum {
    APIC_ID = 0x20,
    APIC_VERSION = 0x30,
    APIC_SPURIOUS = 0xf0,
    APIC_ISR = 0x100,
    APIC_IRR = 0x200,
    APIC_LVT_CMCI = 0x2f0,
    APIC_ICR_LOW = 0x300,
    APIC_ICR_HIGH = 0x310,
    APIC_LVT_TIMER = 0x320,
    APIC_LVT_THERMAL = 0x330,
    APIC_LVT_LINT0 = 0x350,
    APIC_LVT_LINT1 = 0x360,
    APIC_LVT_ERROR = 0x370,
    APIC_TIMER_DIVIDE = 0x3e0,
};

#define XAPIC_ID GENMASK(31, 24)
#define VERSION_MAX_LVT GENMASK(23, 16)
#define SPURIOUS_ENABLE BIT(8)
#define SPURIOUS_VECTOR 0xff
#define TIMER_DIVIDE_BY_1 0xb
#define ICR_SEND_PENDING BIT(12)
#define ICR_ASSERT BIT(14)
#define LVT_READ_ONLY (BIT(12) | BIT(14))
#define SEND_POLLS 100000

/* An APIC with fewer entries lacks the last of these. */
static const unsigned lvt_offsets[] = {APIC_LVT_TIMER, APIC_LVT_LINT0,   APIC_LVT_LINT1,
                                       APIC_LVT_ERROR, APIC_LVT_COUNTER, APIC_LVT_THERMAL,
                                       APIC_LVT_CMCI};

struct apic apic_probe(void)
{
    uint64_t base;
    if (!msr_read(MSR_APIC_BASE, &base) || !(base & APIC_BASE_EN))
        return (struct apic){.mode = APIC_OFF};
    struct apic apic = {.mode = base & APIC_BASE_EXTD ? APIC_X2APIC : APIC_XAPIC,
                        .base = base & APIC_BASE_ADDRESS};
    uint32_t id = apic_read(&apic, APIC_ID);
    apic.id = apic.mode == APIC_X2APIC ? id : (uint32_t)FIELD_GET(XAPIC_ID, id);
    return apic;
}

uint32_t apic_read(const struct apic *apic, unsigned offset)
{
    uint64_t value = 0;
    if (apic->mode == APIC_XAPIC)
        return MMIO32(apic->base + offset);
    if (apic->mode == APIC_X2APIC)
        msr_read(MSR_X2APIC + offset / 16, &value);
    return (uint32_t)value;
}

void apic_write(const struct apic *apic, unsigned offset, uint64_t value)
{
    if (apic->mode == APIC_XAPIC)
        mmio_write32(apic->base + offset, value);
    if (apic->mode == APIC_X2APIC)
        msr_write(MSR_X2APIC + offset / 16, value);
}

void apic_send_ipi(const struct apic *apic, uint32_t destination, uint64_t command)
{
    /* A write to an x2APIC register does not wait for earlier stores. */
    __asm__ volatile("mfence; lfence" ::: "memory");
    if (apic->mode == APIC_X2APIC) {
        apic_write(apic, APIC_ICR_LOW, (uint64_t)destination << 32 | command | ICR_ASSERT);
        return;
    }
    apic_write(apic, APIC_ICR_HIGH, FIELD_PREP(XAPIC_ID, destination));
    apic_write(apic, APIC_ICR_LOW, command | ICR_ASSERT);
    for (int i = 0; i < SEND_POLLS && apic_read(apic, APIC_ICR_LOW) & ICR_SEND_PENDING; i++)
        continue;
}

static uint32_t read_vector_word(const struct apic *apic, unsigned bank, unsigned vector)
{
    return apic_read(apic, bank + vector / 32 * 16);
}

bool apic_has_pending(const struct apic *apic)
{
    for (unsigned vector = VECTOR_FIRST_INTERRUPT; vector < VECTOR_COUNT; vector += 32)
        if (read_vector_word(apic, APIC_IRR, vector))
            return true;
    return false;
}

bool apic_is_pending(const struct apic *apic, unsigned vector)
{
    return read_vector_word(apic, APIC_IRR, vector) & BIT(vector % 32);
}

bool apic_is_in_service(const struct apic *apic, unsigned vector)
{
    return read_vector_word(apic, APIC_ISR, vector) & BIT(vector % 32);
}

struct apic apic_enable(void)
{
    struct apic apic = apic_probe();
    apic_write(&apic, APIC_SPURIOUS, SPURIOUS_ENABLE | SPURIOUS_VECTOR);
    return apic;
}

struct apic_timer apic_acquire_timer(const struct apic *apic, unsigned vector)
{
    struct apic_timer saved = {.lvt = apic_read(apic, APIC_LVT_TIMER),
                               .divide = apic_read(apic, APIC_TIMER_DIVIDE),
                               .initial_count = apic_read(apic, APIC_TIMER_INITIAL)};
    apic_write(apic, APIC_TIMER_INITIAL, 0);
    apic_write(apic, APIC_TIMER_DIVIDE, TIMER_DIVIDE_BY_1);
    apic_write(apic, APIC_LVT_TIMER, vector);
    return saved;
}

void apic_restore_timer(const struct apic *apic, struct apic_timer saved)
{
    apic_write(apic, APIC_LVT_TIMER, saved.lvt);
    apic_write(apic, APIC_TIMER_DIVIDE, saved.divide);
    apic_write(apic, APIC_TIMER_INITIAL, saved.initial_count);
}

void apic_save(const struct apic *apic, struct apic_saved *saved)
{
    size_t entries = FIELD_GET(VERSION_MAX_LVT, apic_read(apic, APIC_VERSION)) + 1;
    saved->count = MIN(entries, ARRAY_SIZE(lvt_offsets));
    for (size_t i = 0; i < saved->count; i++)
        saved->lvt[i] = apic_read(apic, lvt_offsets[i]) & ~(uint32_t)LVT_READ_ONLY;
    saved->spurious = apic_read(apic, APIC_SPURIOUS);
    saved->priority = READ_REGISTER(cr8);
}

void apic_raise_priority(void)
{
    WRITE_REGISTER(cr8, 15);
}

/*
 * SMIs may protect the hardware, and the board's NMI line reports hardware errors. Both stay
 * unmasked, and are counted.
 */
static bool stays_unmasked(unsigned offset, uint32_t vector)
{
    uint64_t mode = vector & DELIVERY_MODE;
    return mode == DELIVER_SMI || (mode == DELIVER_NMI && offset == APIC_LVT_LINT1);
}

/* Writing back an unused entry's vector of 0 may count as an error, even if it is masked. */
static void write_lvt(const struct apic *apic, unsigned offset, uint64_t vector)
{
    if ((apic_read(apic, offset) & ~LVT_READ_ONLY) != vector)
        apic_write(apic, offset, vector);
}

void apic_mask_interrupts(const struct apic *apic, const struct apic_saved *saved)
{
    /* A kernel may have disabled the APIC, and then no other CPU could wake this one. */
    if (apic_read(apic, APIC_SPURIOUS) != saved->spurious)
        apic_write(apic, APIC_SPURIOUS, saved->spurious);
    for (size_t i = 0; i < saved->count; i++)
        if (!stays_unmasked(lvt_offsets[i], saved->lvt[i]))
            write_lvt(apic, lvt_offsets[i], saved->lvt[i] | DELIVERY_MASKED);
    apic_raise_priority();
}

void apic_restore(const struct apic *apic, const struct apic_saved *saved)
{
    for (size_t i = 0; i < saved->count; i++)
        write_lvt(apic, lvt_offsets[i], saved->lvt[i]);
    WRITE_REGISTER(cr8, saved->priority);
}
