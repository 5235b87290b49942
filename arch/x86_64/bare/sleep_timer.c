/* Programs the local APIC timer for kernels that use bc_sleep. */
#include "arch/x86_64/bare/thread.h"

#define CALIBRATION_SECONDS 0.01
#define MAX_DRAIN_ATTEMPTS 100

/* Searches for the start of bc_sleep: the `int`, and the NOP that encodes the duration. */
static bool has_sleep_call(const struct mapping *mapping)
{
    static const uint8_t call[] = {0xcd, SLEEP_VECTOR, 0x0f, 0x1f, 0x80};
    return !mapping->is_user && mapping_contains_code(mapping, call, sizeof call);
}

bool sleep_timer_acquire(struct thread *thread, const struct mapping *mapping, struct error *error)
{
    if (!has_sleep_call(mapping))
        return true;
    if (thread->apic.mode == APIC_OFF)
        return fail(error,
                    "the kernel uses bc_sleep, which needs the local APIC, but that is disabled");
    struct mapping page = {TRAMPOLINE_BASE + TRAMPOLINE_APIC, thread->apic.base, PAGE_SIZE,
                           .page_size = PAGE_SIZE, .memory_type = MEMORY_UNCACHED};
    struct sleep_timer *timer = &thread->sleep_timer;
    if (!timer->user_count && !paging_map(&thread->sandbox.space, &page, ACCESS_WRITE, error))
        return false;
    timer->user_count++;
    return true;
}

void sleep_timer_release(struct thread *thread, const struct mapping *mapping)
{
    struct sleep_timer *timer = &thread->sleep_timer;
    if (timer->user_count && has_sleep_call(mapping) && !--timer->user_count)
        paging_unmap(&thread->sandbox.space, TRAMPOLINE_BASE + TRAMPOLINE_APIC, PAGE_SIZE);
}

/* The timer runs from a crystal or a bus clock, whose rate few CPUs report. */
static uint64_t measure_timer_rate(const struct apic *apic, uint64_t clock_hz)
{
    apic_write(apic, APIC_TIMER_INITIAL, UINT32_MAX);
    uint64_t start = clock_read(), ticks;
    while ((double)(ticks = clock_read() - start) < CALIBRATION_SECONDS * (double)clock_hz)
        continue;
    double count = UINT32_MAX - apic_read(apic, APIC_TIMER_CURRENT);
    apic_write(apic, APIC_TIMER_INITIAL, 0);
    double nanoseconds = 1e9 * (double)ticks / (double)clock_hz;
    return (uint64_t)(count / nanoseconds * (double)BIT(WAKE_RATE_SHIFT));
}

void sleep_timer_enable(struct thread *thread, uint64_t clock_hz)
{
    struct sleep_timer *timer = &thread->sleep_timer;
    if (!timer->user_count)
        return;
    timer->saved = apic_acquire_timer(&thread->apic, WAKE_UP_VECTOR);
    if (!timer->rate)
        timer->rate = measure_timer_rate(&thread->apic, clock_hz);
    sandbox_set_sleep_rate(&thread->sandbox, timer->rate, thread->apic.mode == APIC_X2APIC);
}

/* A sleep that a trap or timeout ended leaves the timer running, or its interrupt pending. */
void sleep_timer_disable(struct thread *thread)
{
    const struct apic *apic = &thread->apic;
    if (!thread->sleep_timer.user_count)
        return;
    apic_write(apic, APIC_TIMER_INITIAL, 0);
    for (int i = 0; i < MAX_DRAIN_ATTEMPTS && apic_is_pending(apic, WAKE_UP_VECTOR); i++) {
        WRITE_REGISTER(cr8, WAKE_PRIORITY);
        __asm__ volatile("sti; nop; cli" ::: "memory");
    }
    apic_raise_priority();
    sandbox_set_sleep_rate(&thread->sandbox, 0, false);
    apic_restore_timer(apic, thread->sleep_timer.saved);
}
