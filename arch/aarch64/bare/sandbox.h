/*
 * Runs kernels at EL1 or EL0 under page tables that map nothing of the harness or the firmware.
 * Where firmware is at EL2 the harness stays there, with no second stage of translation.
 */
#pragma once

#include "arch/aarch64/bare/hw/page_entries.h"
#include "arch/aarch64/bare/trampoline.h"
#include "arch/aarch64/traps.h"

#define SPSR_SSBS BIT(12)

struct sandbox {
    struct address_space space;
    struct trampoline_params *params;
    uint64_t spsr; /* of kernels, without the exception level and the IRQ mask */
    bool has_sve, has_sme;
    bool routes_irq_to_el1; /* also under EL2, so that a kernel can wait for an interrupt */
};

/*
 * Builds the page tables of `sandbox` for `cpu`, whose vector units must be enabled, with memory
 * from `services`. Returns false and sets `error` on failure; call sandbox_destroy() in either
 * case.
 */
bool sandbox_create(struct sandbox *sandbox, const struct services *services,
                    const struct cpu_info *cpu, struct error *error);

/* Frees the memory of `sandbox`. */
void sandbox_destroy(struct sandbox *sandbox);

/*
 * Runs the code at `entry` in `sandbox`, at EL0 if `is_user` and with IRQs unmasked if
 * `interruptible`, and returns the exception that ended it. Restores the system registers that it
 * changes, and those that a kernel is likely to change.
 */
struct trap sandbox_run(struct sandbox *sandbox, uint64_t entry, bool is_user, bool interruptible);
