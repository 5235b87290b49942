/* Starts worker threads, and implements sleeping until another thread sends a wake-up. */
#include "arch/x86_64/bare/machine.h"

/* Both are in the highest priority class, so SLEEP_PRIORITY masks all the firmware's vectors. */
#define WAKE_VECTOR 0xf1
#define TIMER_VECTOR 0xf2
#define SLEEP_PRIORITY 14

/* Bounds on the APIC timer's rate, which is measured when it first expires. */
#define MIN_TIMER_HZ 1e7
#define MAX_TIMER_HZ 1e9
#define MIN_SLEEP_SECONDS 1e-3

struct thread_entry {
    void (*entry)(void *argument);
    void *argument, *stack_top;
};

static void enter_thread(struct smp *smp, void *argument)
{
    struct thread_entry start = *(struct thread_entry *)argument;
    apic_enable();
    smp_signal_ready(smp);
    __asm__ volatile("mov %0, %%rsp; call *%1"
                     :
                     : "r"(start.stack_top), "r"(start.entry), "D"(start.argument)
                     : "memory");
}

bool machine_start_thread(struct machine *machine, unsigned number, void (*entry)(void *argument),
                          void *argument, void *stack_top)
{
    struct thread_entry start = {entry, argument, stack_top};
    machine->is_started[number] =
        machine->smp.parked_count &&
        smp_start_thread(&machine->smp, machine->board.threads[number], enter_thread, &start);
    return machine->is_started[number];
}

void machine_stop_thread(struct machine *machine, unsigned number)
{
    smp_park_thread(&machine->smp, machine->board.threads[number]);
    machine->is_started[number] = false;
}

/* Every thread's APIC is in the boot thread's mode, and at its address. */
void machine_wake_thread(const struct machine *machine, unsigned number)
{
    apic_send_ipi(&machine->smp.apic, machine->board.threads[number], WAKE_VECTOR);
}

void machine_interrupt_thread(const struct machine *machine, unsigned number)
{
    apic_send_ipi(&machine->smp.apic, machine->board.threads[number], DELIVER_NMI);
}

/*
 * Halts until an interrupt, which stays in service and so blocks the other vector until the EOI.
 * Returns whether it was a wake-up.
 */
static bool wait_for_interrupt(const struct smp *smp, bool is_deep)
{
    static alignas(64) char monitor_line[64];
    if (is_deep && smp->uses_mwait) {
        __asm__ volatile("monitor" : : "a"(monitor_line), "c"(0), "d"(0) : "memory");
        __asm__ volatile("sti; mwait; cli" : : "a"(smp->mwait_hint), "c"(0) : "memory");
    } else {
        __asm__ volatile("sti; hlt; cli" ::: "memory");
    }
    bool woken = apic_is_in_service(&smp->apic, WAKE_VECTOR);
    apic_write(&smp->apic, APIC_EOI, 0);
    return woken;
}

/*
 * Sleeps for at most 90% of the remaining time, in hlt: deeper C-states stop the APIC timer of
 * older CPUs. Returns whether a wake-up arrived.
 */
static bool sleep_once(struct machine *machine, uint64_t deadline)
{
    const struct apic *apic = &machine->smp.apic;
    double clock_hz = (double)machine->clock.hz;
    uint64_t start = clock_read();
    double seconds =
        MAX(0.9 * (double)(deadline - MIN(start, deadline)) / clock_hz, MIN_SLEEP_SECONDS);
    double ticks = MIN(seconds * MAX(machine->timer_hz, MIN_TIMER_HZ), UINT32_MAX);
    apic_write(apic, APIC_TIMER_INITIAL, (uint64_t)ticks);
    bool woken = wait_for_interrupt(&machine->smp, false);
    if (!woken && !apic_read(apic, APIC_TIMER_CURRENT))
        machine->timer_hz = MIN(ticks * clock_hz / (double)(clock_read() - start), MAX_TIMER_HZ);
    apic_write(apic, APIC_TIMER_INITIAL, 0);
    while (apic_is_pending(apic, TIMER_VECTOR))
        woken |= wait_for_interrupt(&machine->smp, false);
    return woken;
}

void machine_sleep(const struct machine *machine)
{
    while (!wait_for_interrupt(&machine->smp, true))
        continue;
}

bool machine_sleep_until(struct machine *machine, uint64_t deadline)
{
    const struct apic *apic = &machine->smp.apic;
    struct table_register saved_idtr = STORE_TABLE(idt);
    struct table_register idtr = {sizeof machine->idt - 1, (uint64_t)machine->idt};
    struct apic_saved saved;
    apic_save(apic, &saved);
    apic_mask_interrupts(apic, &saved);
    LOAD_TABLE(idt, idtr);
    WRITE_REGISTER(cr8, SLEEP_PRIORITY);
    struct apic_timer timer = apic_acquire_timer(apic, TIMER_VECTOR);
    bool woken = false;
    while (!woken && clock_read() < deadline)
        woken = sleep_once(machine, deadline);
    apic_restore_timer(apic, timer);
    LOAD_TABLE(idt, saved_idtr);
    apic_restore(apic, &saved);
    return woken;
}
