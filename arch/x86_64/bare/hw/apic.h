/* The local APIC of the calling thread, in xAPIC or x2APIC mode. */
#pragma once

#include "lib/base.h"

enum {
    APIC_EOI = 0xb0,

    APIC_LVT_COUNTER = 0x340,
    APIC_TIMER_INITIAL = 0x380,
    APIC_TIMER_CURRENT = 0x390,
    APIC_EXTENDED_LVT = 0x500, /* AMD's first; the others follow at intervals of 16 */
};

/* These fields are the same in LVT entries, the ICR, I/O APIC entries and MSIs. */
#define DELIVERY_MODE GENMASK(10, 8)
#define DELIVER_SMI FIELD_PREP(DELIVERY_MODE, 2)
#define DELIVER_NMI FIELD_PREP(DELIVERY_MODE, 4)
#define DELIVER_INIT FIELD_PREP(DELIVERY_MODE, 5)
#define DELIVER_STARTUP FIELD_PREP(DELIVERY_MODE, 6)
#define DELIVERY_MASKED BIT(16)

struct apic {
    enum { APIC_OFF, APIC_XAPIC, APIC_X2APIC } mode;
    uint64_t base;
    uint32_t id;
};

/* Returns the mode, base address and id of the calling thread's APIC. */
struct apic apic_probe(void);

/* Returns the register at xAPIC `offset`, or 0 if `apic` is off. */
uint32_t apic_read(const struct apic *apic, unsigned offset);

/* Writes `value` to the register at xAPIC `offset`, unless `apic` is off. */
void apic_write(const struct apic *apic, unsigned offset, uint64_t value);

/* Sends `command`, a vector or a DELIVER_ mode, to the thread with APIC id `destination`. */
void apic_send_ipi(const struct apic *apic, uint32_t destination, uint64_t command);

/* Returns whether any interrupt is pending in the IRR of `apic`. */
bool apic_has_pending(const struct apic *apic);

/* Returns whether `vector` is pending in the IRR of `apic`. */
bool apic_is_pending(const struct apic *apic, unsigned vector);

/* Returns whether `vector` has been delivered and awaits its EOI. */
bool apic_is_in_service(const struct apic *apic, unsigned vector);

/* Software-enables the calling thread's APIC, which INIT disables, and returns it. */
struct apic apic_enable(void);

struct apic_timer {
    uint32_t lvt, divide, initial_count;
};

/*
 * Stops the timer of `apic` and configures it as an undivided one-shot timer on `vector`. Returns
 * its previous settings.
 */
struct apic_timer apic_acquire_timer(const struct apic *apic, unsigned vector);

/* Restores the timer settings `saved` to `apic`. */
void apic_restore_timer(const struct apic *apic, struct apic_timer saved);

struct apic_saved {
    uint32_t lvt[7];
    size_t count;
    uint64_t priority, spurious;
};

/* Stores the LVT, the spurious vector register and CR8 in `saved`. */
void apic_save(const struct apic *apic, struct apic_saved *saved);

/* Masks the LVT entries in `saved`, but for SMIs and the board's NMI, and raises the priority. */
void apic_mask_interrupts(const struct apic *apic, const struct apic_saved *saved);

/* Restores the LVT and CR8 from `saved`. */
void apic_restore(const struct apic *apic, const struct apic_saved *saved);

/* Sets CR8 to block every maskable interrupt, even if a kernel runs sti. */
void apic_raise_priority(void);
