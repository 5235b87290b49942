/* One comparator of the HPET, wired to send an NMI. */
#pragma once

#include "arch/x86_64/bare/hw/board.h"

struct hpet {
    uint64_t base, timer; /* the addresses of the block and of the comparator's registers */
    uint64_t hz;
    bool is_64_bit;
    uint64_t io_apic; /* 0 if the comparator sends an MSI instead */
    unsigned pin;
    uint32_t saved_general, saved_config;
    uint64_t saved_counter, saved_comparator, saved_route;
};

/*
 * Initializes `hpet` with a comparator of `board` that the firmware does not use, routed to
 * `apic_id` by MSI if `uses_msi` and otherwise through the I/O APIC. Returns false if there is
 * none.
 */
bool hpet_open(struct hpet *hpet, const struct board *board, bool uses_msi, uint32_t apic_id);

/* Restores the registers that `hpet` changed. */
void hpet_close(const struct hpet *hpet);

/*
 * Makes `hpet` fire after `seconds`. A 32-bit comparator fires early if that exceeds its range of a
 * few minutes.
 */
void hpet_arm(const struct hpet *hpet, double seconds);

/* Keeps `hpet` from firing. */
void hpet_disarm(const struct hpet *hpet);
