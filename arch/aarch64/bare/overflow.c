/* Delivers counter overflows as a private peripheral interrupt (PPI). */
#include "arch/aarch64/bare/hw/arm.h"
#include "arch/aarch64/bare/thread.h"

/* The Base System Architecture's number for it. */
#define PMU_PPI 23

#define SPSR_M_SP_ELX BIT(0)

static void raise_overflow(bool raised)
{
    sysreg_write(raised ? PMINTENSET_EL1 : PMINTENCLR_EL1, BIT(CYCLE_COUNTER_INDEX));
    sysreg_write(raised ? PMOVSSET_EL0 : PMOVSCLR_EL0, BIT(CYCLE_COUNTER_INDEX));
}

bool trampoline_handle_interrupt(const struct trampoline_frame *frame, void *context)
{
    const struct thread *thread = context;
    struct interrupted_frame interrupted = {
        .sp = READ(sp_el0), .fp = frame->x[29], .lr = frame->x[30]};
    bool at_el2 = get_exception_level() == 2;
    interrupted.pc = at_el2 ? READ(elr_el2) : READ(elr_el1);
    if ((at_el2 ? READ(spsr_el2) : READ(spsr_el1)) & SPSR_M_SP_ELX)
        interrupted.sp = at_el2 ? READ(sp_el1) : frame->sp;
    if (clock_read() >= thread->watchdog.deadline)
        return false;
    /*
     * After the acknowledgement, a level-triggered interrupt is pending again while its cause
     * lasts; an edge-triggered one is not.
     */
    gic_acknowledge(&thread->watchdog.gic);
    thread->overflow.handle(thread->overflow.context, &interrupted);
    return true;
}

const char *thread_set_overflow_handler(struct thread *thread, struct overflow_handler handler)
{
    struct watchdog *watchdog = &thread->watchdog;
    if (watchdog->interrupt && !thread->overflow_interrupt)
        thread->overflow_interrupt = watchdog_find_ppi(watchdog, PMU_PPI, raise_overflow);
    if (!thread->overflow_interrupt)
        return "the PMU's interrupt is not among the core's private ones (PPIs) on a GIC";
    watchdog->extra_ppis = BIT(thread->overflow_interrupt);
    thread->overflow = handler;
    thread->sandbox.params->context = thread;
    thread->sandbox.params->on_interrupt = (uint64_t)trampoline_interrupt;
    return nullptr;
}

void thread_clear_overflow_handler(struct thread *thread)
{
    thread->sandbox.params->on_interrupt = 0;
    thread->watchdog.extra_ppis = 0;
}

void thread_unmask_overflow(struct thread *)
{
}
