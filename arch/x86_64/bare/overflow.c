/* Delivers counter overflows as NMIs, since kernels run with interrupts disabled. */
#include "arch/x86_64/bare/thread.h"
#include "arch/x86_64/calls.h"

static_assert(OVERFLOW_PAGE_ADDRESS > TRAMPOLINE_BASE + TRAMPOLINE_APIC &&
                  OVERFLOW_PAGE_ADDRESS < TRAMPOLINE_BASE + 2 * MiB,
              "the page shares the trampoline's page table, which both address spaces have");

static unsigned get_lvt_offset(const struct overflow_handler *handler)
{
    return handler->extended_lvt ? APIC_EXTENDED_LVT + 16 * (handler->extended_lvt - 1)
                                 : APIC_LVT_COUNTER;
}

const char *thread_set_overflow_handler(struct thread *thread, struct overflow_handler handler)
{
    struct sandbox *sandbox = &thread->sandbox;
    struct page_range range = {OVERFLOW_PAGE_ADDRESS, (uint64_t)handler.page, PAGE_SIZE,
                               ACCESS_WRITE};
    if (thread->apic.mode == APIC_OFF)
        return "the local APIC is off, so no counter can interrupt";
    if (handler.page && !paging_map_ranges(&sandbox->space, &range, 1, &(struct error){}))
        return "the page for the samples cannot be mapped";
    if (handler.extended_lvt)
        thread->saved_extended_lvt = apic_read(&thread->apic, get_lvt_offset(&handler));
    sandbox->overflow = handler;
    sandbox->pages->params.entry_msr = handler.entry_msr;
    sandbox->pages->params.entry_value = handler.entry_value;
    return nullptr;
}

void thread_clear_overflow_handler(struct thread *thread)
{
    struct sandbox *sandbox = &thread->sandbox;
    if (sandbox->overflow.page)
        paging_unmap(&sandbox->space, OVERFLOW_PAGE_ADDRESS, PAGE_SIZE);
    if (sandbox->overflow.extended_lvt)
        apic_write(&thread->apic, get_lvt_offset(&sandbox->overflow), thread->saved_extended_lvt);
    sandbox->overflow = (struct overflow_handler){};
    sandbox->pages->params.entry_msr = 0;
}

/*
 * Two NMIs can merge, so any of them may also have been an early watchdog NMI, which needs
 * rearming. Intel masks the LVT entry on each delivery.
 */
void thread_unmask_overflow(struct thread *thread)
{
    watchdog_arm(&thread->watchdog, thread->watchdog.deadline);
    apic_write(&thread->apic, get_lvt_offset(&thread->sandbox.overflow), DELIVER_NMI);
}
