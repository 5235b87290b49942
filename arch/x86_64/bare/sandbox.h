/*
 * The sandbox that kernels run in: an address space with only their regions and the trampoline.
 * Between sandbox_enter() and sandbox_leave(), the harness runs on the firmware's mappings plus the
 * trampoline.
 */
#pragma once

#include "arch/x86_64/bare/hw/msr_overrides.h"
#include "arch/x86_64/bare/hw/paging.h"
#include "arch/x86_64/bare/trampoline.h"

/* The registers that sandbox_enter() saves. */
struct saved_state {
    uint64_t cr0, cr3, cr4;
    uint64_t dr0, dr1, dr2, dr3, dr6, dr7;
    uint64_t cs, ss, ds, es, fs, gs, fs_base, gs_base;
    uint16_t tr;
    struct table_register gdtr, idtr;
};

struct sandbox {
    struct address_space space;
    struct trampoline_pages *pages;
    uint64_t cr4_extras; /* CR4 bits that sandbox_enter() sets */
    struct saved_state saved;
    unsigned alias_count; /* mappings that are not write-back */

    /* Called from the NMI handler for each NMI before the deadline. */
    void (*on_early_nmi)(void *context);
    void *context;
    struct overflow_handler overflow; /* if set, called instead of `on_early_nmi` */
};

/*
 * Builds the tables of the zeroed `sandbox`, with memory from `services`, and adds the MSRs that it
 * needs on `cpu` to `overrides`. Returns false and sets `error` on failure; call sandbox_destroy()
 * in either case.
 */
bool sandbox_create(struct sandbox *sandbox, const struct services *services,
                    const struct cpu_info *cpu, struct msr_overrides *overrides,
                    struct error *error);

/* Frees the memory of `sandbox`. */
void sandbox_destroy(struct sandbox *sandbox);

/*
 * Loads the control registers and descriptor tables of `sandbox`. An NMI at or after `deadline`
 * ends a run.
 */
void sandbox_enter(struct sandbox *sandbox, uint64_t deadline);

/* Restores the registers that sandbox_enter() saved in `sandbox`. */
void sandbox_leave(struct sandbox *sandbox);

/*
 * Enables bc_sleep in `sandbox`, with an APIC timer of `rate` (see `wake_rate`) that is accessed
 * through MSRs if `x2apic`. A `rate` of 0 makes bc_sleep trap.
 */
void sandbox_set_sleep_rate(struct sandbox *sandbox, uint64_t rate, bool x2apic);

/*
 * Runs the code at `entry` in `sandbox`, in ring 3 if `is_user`. Returns true and fills in `trap`
 * if it trapped. Returns false at the deadline, with only `trap->rip` set.
 */
bool sandbox_run(struct sandbox *sandbox, uint64_t entry, bool is_user, struct trap *trap);

/* Returns the number of NMIs that `sandbox` has received. */
uint64_t sandbox_get_nmi_count(const struct sandbox *sandbox);
