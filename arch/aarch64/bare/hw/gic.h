/* One core's view of the Generic Interrupt Controller, version 2, 3 or 4. */
#pragma once

#include "arch/aarch64/bare/hw/board.h"

#define GIC_FIRST_PPI 16
#define GIC_FIRST_SPI 32
#define GIC_NONE_PENDING 1023

struct gic {
    unsigned version; /* 0 if there is no accessible GIC */
    uint64_t distributor, cpu_interface, redistributor;
    uint64_t sgi_target; /* the target fields of an SGI for this CPU */
    bool owns_shared;    /* this CPU also manages the distributor and the SPIs */

    uint32_t saved_control, saved_groups;
    uint64_t saved_sre;
    struct gic_saved {
        uint32_t enabled[32], priorities[GIC_FIRST_SPI / 4];
        uint64_t interface_control, priority_mask;
    } saved;
};

/*
 * Asks `services` to map every redistributor of `board`: edk2 maps only those up to the boot CPU's.
 * Returns false and sets `error` if one stays unmapped.
 */
bool gic_map_redistributors(const struct board *board, const struct services *services,
                            struct error *error);

/* Reads a register of `gic`. That exits to a hypervisor, which resamples the interrupt levels. */
void gic_resample(const struct gic *gic);

/*
 * Enables and returns the calling CPU's view of the GIC of `board`, and enables the distributor if
 * `owns_shared`. From then on, interrupts stay pending until acknowledged.
 */
struct gic gic_open(const struct board *board, bool owns_shared);

/* Restores the registers that gic_open() saved in `gic`. */
void gic_close(const struct gic *gic);

/* Saves the enabled interrupts in `gic`, and enables only the SGIs and PPIs in mask `allowed`. */
void gic_mask_interrupts(struct gic *gic, uint64_t allowed);
/* Re-enables the CPU interface of `gic`, which a kernel may have changed. */
void gic_enable_interface(const struct gic *gic);

/* Undoes gic_mask_interrupts() for `gic`. */
void gic_restore(const struct gic *gic);

/* Sends the software-generated `interrupt` to the CPU that opened `target`. */
void gic_send_sgi(const struct gic *target, unsigned interrupt);
/* Acknowledges and ends a pending interrupt of `gic`. Returns its number or GIC_NONE_PENDING. */
unsigned gic_acknowledge(const struct gic *gic);
