/*
 * The exit timer. A counter can overflow while the guest spins with interrupts off and never exits.
 * So the PIT, which OVMF does not use, raises an SMI through the I/O APIC: the one event that the
 * guest can neither mask nor observe. The hypervisor takes it, in a handler that only returns.
 */
#include "sim/apic.h"
#include "sim/vcpu.h"

#define PIT_CHANNEL_0 0x40
#define PIT_COMMAND 0x43
#define PIT_ONE_SHOT 0x30 /* channel 0, low byte then high, mode 0 */
#define PIT_TICK_NS 838
#define PIT_IOAPIC_PIN 2

#define IOAPIC_SELECT ((volatile uint32_t *)0xfec00000)
#define IOAPIC_WINDOW ((volatile uint32_t *)0xfec00010)
#define IOAPIC_ENTRY(pin) (0x10 + 2 * (pin))
#define IOAPIC_DELIVER_SMI (2 << 8)
#define IOAPIC_MASKED (1 << 16)

#define SMM_ENTRY (TIMER_SMRAM + 0x8000)
#define RSM_INSTRUCTION 0xaa0f
#define INTERRUPT_GATE 0x8e

#define LOST_TIMER_NS 1000000

void exit_timer_init(void)
{
    static uint64_t idt[VECTOR_NMI + 1][2];
    uint64_t handler = (uint64_t)host_nmi_handler;
    idt[VECTOR_NMI][0] = (uint16_t)handler | READ_REGISTER(cs) << 16 |
                         (uint64_t)INTERRUPT_GATE << 40 | handler >> 16 << 48;
    idt[VECTOR_NMI][1] = handler >> 32;
    struct table_register idtr = {sizeof idt - 1, (uint64_t)idt};
    __asm__ volatile("lidt %0" : : "m"(idtr) : "memory");
    *(volatile uint16_t *)SMM_ENTRY = RSM_INSTRUCTION;
}

/*
 * The guest may have selected a register that it has yet to access, so IOAPIC_SELECT is restored.
 */
static void route_pit(uint32_t entry)
{
    uint32_t selected = *IOAPIC_SELECT;
    *IOAPIC_SELECT = IOAPIC_ENTRY(PIT_IOAPIC_PIN) + 1;
    *IOAPIC_WINDOW = apic_get_id() << 24;
    *IOAPIC_SELECT = IOAPIC_ENTRY(PIT_IOAPIC_PIN);
    *IOAPIC_WINDOW = entry;
    *IOAPIC_SELECT = selected;
}

void exit_timer_set(struct vcpu *vcpu, uint64_t instructions)
{
    /* The TSC ticks once a nanosecond. */
    uint64_t skid = TIMER_SKID_INSTRUCTIONS * vcpu->stalled_timer_count;
    uint64_t nanoseconds =
        (MIN(instructions, UINT32_MAX) + skid) * SIM_TSC_RATE >> svm_get_time_shift();
    uint64_t ticks = MIN(MAX(nanoseconds / PIT_TICK_NS, 1), UINT16_MAX);
    uint64_t now = __builtin_ia32_rdtsc(), deadline = now + ticks * PIT_TICK_NS;
    /* The timer is lost if an operating system or another CPU reprograms the PIT or its pin. */
    if (now > vcpu->timer_deadline + LOST_TIMER_NS)
        vcpu->timer_deadline = 0;
    if (vcpu->timer_deadline && vcpu->timer_deadline <= deadline)
        return;
    port_write(PIT_COMMAND, PIT_ONE_SHOT);
    port_write(PIT_CHANNEL_0, (uint8_t)ticks);
    port_write(PIT_CHANNEL_0, (uint8_t)(ticks >> 8));
    if (!vcpu->timer_deadline)
        route_pit(IOAPIC_DELIVER_SMI);
    vcpu->timer_deadline = deadline;
}

bool host_handle_pending_events(void)
{
    __asm__ volatile("stgi; nop; clgi" ::: "memory");
    return __atomic_exchange_n(&host_received_nmi, false, __ATOMIC_RELAXED);
}

/* A value that changes when the guest runs. An operating system's time may pass in exits too. */
static uint64_t get_progress(const struct sim_core *model)
{
    return model->options->os ? sim_get_total_retired(model) : model->time;
}

void exit_timer_acknowledge(struct vcpu *vcpu)
{
    if (vcpu->timer_deadline)
        route_pit(IOAPIC_MASKED);
    vcpu->timer_deadline = 0;
    /*
     * An iret or an interrupt takes two consecutive exits, and a timer exit between them undoes
     * both.
     */
    uint64_t progress = get_progress(&vcpu->model);
    vcpu->stalled_timer_count =
        progress == vcpu->progress_at_timer ? vcpu->stalled_timer_count + 1 : 0;
    vcpu->progress_at_timer = progress;

    /* This also consumes a pending NMI, which was meant for the guest. */
    if (host_handle_pending_events())
        apic_raise_nmi();
}
