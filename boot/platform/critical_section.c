/* The firmware's part of a critical section: its timer and its task priority level (TPL). */
#include "boot/platform/cpu_state.h"

#define TIMER_ARCH_PROTOCOL                                                                        \
    {0x26baccb3, 0x6f42, 0x11d4, {0xbc, 0xe7, 0x00, 0x80, 0xc7, 0x3c, 0x88, 0x81}}
#define DRAIN_POLLS 100

struct timer_protocol {
    void *register_handler;
    EFI_STATUS(EFIAPI *set_period)(struct timer_protocol *, UINT64 period);
    EFI_STATUS(EFIAPI *get_period)(struct timer_protocol *, UINT64 *period);
};

static struct timer_protocol *find_timer(void)
{
    static struct timer_protocol *timer;
    static bool is_looked_up;
    if (!is_looked_up)
        timer = firmware_find_protocol(GUID(TIMER_ARCH_PROTOCOL));
    is_looked_up = true;
    return timer;
}

bool critical_section_stops_tick(void)
{
    return find_timer() != nullptr;
}

/* A masked but pending interrupt still slows the core, so the timer is stopped first. */
void critical_section_enter(struct cpu_state *state)
{
    struct timer_protocol *timer = find_timer();
    UINT64 period = 0;
    if (timer &&
        (EFI_ERROR(timer->get_period(timer, &period)) || EFI_ERROR(timer->set_period(timer, 0))))
        period = 0;

    EFI_TPL level = boot_services->RaiseTPL(TPL_HIGH_LEVEL);
    for (int i = 0; i < DRAIN_POLLS && thread_has_pending_interrupt(state->thread); i++) {
        boot_services->RestoreTPL(level);
        boot_services->RaiseTPL(TPL_HIGH_LEVEL);
    }
    state->critical.saved_tpl = level;
    state->critical.tick_period = period;
}

void critical_section_leave(struct cpu_state *state)
{
    if (state->critical.tick_period)
        find_timer()->set_period(find_timer(), state->critical.tick_period);
    boot_services->RestoreTPL(state->critical.saved_tpl);
}
