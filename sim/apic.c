#include "sim/apic.h"
#include "sim/vcpu.h"

#define APIC_BASE_EXTD BIT(10)

#define LVT_VECTOR GENMASK(7, 0)
#define LVT_DELIVERY GENMASK(10, 8)
#define LVT_PENDING BIT(12)
#define LVT_PIN_FIELDS GENMASK(15, 13)
#define LVT_MASKED BIT(16)
#define LVT_PERIODIC BIT(17)
#define LVT_COMMON (LVT_VECTOR | LVT_PENDING | LVT_MASKED)
#define DELIVERY_NMI 4
#define DELIVERY_STARTUP 6
#define ICR_FIELDS (GENMASK(11, 0) | GENMASK(15, 14) | GENMASK(19, 18))
#define ICR_SHORTHAND GENMASK(19, 18)
#define ICR_DESTINATION GENMASK(63, 32)
#define XAPIC_ID GENMASK(31, 24)
#define XAPIC_BROADCAST 0xff
#define MSI_DESTINATION GENMASK(19, 12)

static volatile uint32_t *get_register(enum apic_register index)
{
    return (volatile uint32_t *)(APIC_PAGE + 16 * (uint64_t)index);
}

uint32_t apic_read(enum apic_register index)
{
    return *get_register(index);
}

uint32_t apic_get_id(void)
{
    return (uint32_t)FIELD_GET(XAPIC_ID, apic_read(APIC_ID));
}

bool apic_is_timer_running(void)
{
    uint32_t lvt = apic_read(APIC_LVT_TIMER);
    return !(lvt & LVT_MASKED) && lvt & LVT_PERIODIC && apic_read(APIC_INITIAL_COUNT);
}

/* QEMU treats a store by the CPU as an MSI, which leaves the guest's ICR unchanged. */
static void send_self_ipi(uint64_t vector_and_delivery)
{
    *(volatile uint32_t *)(APIC_PAGE | FIELD_PREP(MSI_DESTINATION, apic_get_id())) =
        (uint32_t)vector_and_delivery;
}

void apic_raise_nmi(void)
{
    send_self_ipi(FIELD_PREP(LVT_DELIVERY, DELIVERY_NMI));
}

void apic_raise_interrupt(uint64_t lvt)
{
    if (!(lvt & LVT_MASKED))
        send_self_ipi(lvt & (LVT_VECTOR | LVT_DELIVERY));
}

void apic_raise_pmi(bool then_mask)
{
    uint32_t lvt = apic_read(APIC_LVT_PERFORMANCE);
    apic_raise_interrupt(lvt);
    if (then_mask)
        *get_register(APIC_LVT_PERFORMANCE) = lvt | LVT_MASKED;
}

bool apic_is_pmi_unmask(uint32_t address, uint64_t value)
{
    return address == X2APIC_MSRS + APIC_LVT_PERFORMANCE && !(value & LVT_MASKED) &&
           apic_read(APIC_LVT_PERFORMANCE) & LVT_MASKED;
}

bool apic_has_msr(uint32_t address)
{
    return address == IA32_APIC_BASE ||
           (address >= X2APIC_MSRS && address < X2APIC_MSRS + APIC_EXTENDED_FEATURES);
}

static uint64_t get_apic_base(bool x2apic)
{
    return native_rdmsr(IA32_APIC_BASE) | (x2apic ? APIC_BASE_EXTD : 0);
}

static bool read_x2apic(enum apic_register index, uint64_t *value)
{
    switch ((unsigned)index) {
    case APIC_ID:
        *value = apic_get_id();
        return true;
    case APIC_LDR:
        *value = (uint64_t)apic_get_id() / 16 << 16 | BIT(apic_get_id() % 16);
        return true;
    case APIC_ICR:
        *value = apic_read(index) | FIELD_GET(XAPIC_ID, apic_read(APIC_ICR_HIGH)) << 32;
        return true;
    case APIC_VERSION:
    case APIC_TPR:
    case APIC_PPR:
    case APIC_SPURIOUS ... APIC_ESR:
    case APIC_LVT_TIMER ... APIC_CURRENT_COUNT:
    case APIC_DIVIDE:
        *value = apic_read(index);
        return true;
    default:
        return false;
    }
}

bool apic_rdmsr(uint32_t address, bool x2apic, uint64_t *value)
{
    if (address != IA32_APIC_BASE)
        return x2apic && read_x2apic(address - X2APIC_MSRS, value);
    *value = get_apic_base(x2apic);
    return true;
}

/* Sets `bits` to the writable bits of register `index`. Returns false if it is not writable. */
static bool get_writable_bits(enum apic_register index, uint64_t *bits)
{

    static const uint64_t table[] = {
        [APIC_TPR] = GENMASK(7, 0),
        [APIC_SPURIOUS] = GENMASK(9, 0),
        [APIC_ICR] = ICR_FIELDS | ICR_DESTINATION,
        [APIC_LVT_TIMER] = LVT_COMMON | LVT_PERIODIC,
        [APIC_LVT_THERMAL] = LVT_COMMON | LVT_DELIVERY,
        [APIC_LVT_PERFORMANCE] = LVT_COMMON | LVT_DELIVERY,
        [APIC_LVT_LINT0] = LVT_COMMON | LVT_DELIVERY | LVT_PIN_FIELDS,
        [APIC_LVT_LINT1] = LVT_COMMON | LVT_DELIVERY | LVT_PIN_FIELDS,
        [APIC_LVT_ERROR] = LVT_COMMON,
        [APIC_INITIAL_COUNT] = GENMASK(31, 0),
        [APIC_DIVIDE] = 0xb,
        [APIC_SELF_IPI] = LVT_VECTOR,
    };
    *bits = index < ARRAY_SIZE(table) ? table[index] : 0;
    return *bits || index == APIC_EOI || index == APIC_ESR;
}

static void send_ipi(uint64_t command)
{
    uint64_t destination = FIELD_GET(ICR_DESTINATION, command);
    if (destination >= XAPIC_BROADCAST && destination != UINT32_MAX && !(command & ICR_SHORTHAND))
        return;
    if (FIELD_GET(LVT_DELIVERY, command) == DELIVERY_STARTUP)
        command = (command & ~LVT_VECTOR) |
                  smp_redirect_startup(command & ICR_SHORTHAND ? UINT32_MAX : destination,
                                       command & LVT_VECTOR);
    *get_register(APIC_ICR_HIGH) = (uint32_t)FIELD_PREP(XAPIC_ID, destination);
    *get_register(APIC_ICR) = (uint32_t)command;
}

/* The mode is locked, and QEMU can neither move its APIC nor enable it again. */
bool apic_wrmsr(uint32_t address, bool x2apic, uint64_t value)
{
    if (address == IA32_APIC_BASE)
        return value == get_apic_base(x2apic);
    enum apic_register index = address - X2APIC_MSRS;
    uint64_t bits;
    if (!x2apic || !get_writable_bits(index, &bits) || value & ~bits)
        return false;
    if (index == APIC_ICR)
        send_ipi(value);
    else if (index == APIC_SELF_IPI)
        send_self_ipi(value);
    else
        *get_register(index) = (uint32_t)value;
    return true;
}
