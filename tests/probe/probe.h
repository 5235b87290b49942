/* Runs machine code under the probe's own descriptor and page tables, until any exception. */
#pragma once

#include "lib/base.h"

#define ARENA_BYTES (2 * MiB)

/* traps.S fills this in. */
struct outcome {
    uint64_t vector, rip, rax, rbx, rcx, rdx;
};

/*
 * Masks interrupts and the APIC timer, and loads the probe's tables. Ring 3 can access only
 * `arena`, which must be aligned to ARENA_BYTES.
 */
void tables_enter(const void *arena);

/* Restores the firmware's tables, interrupts and APIC timer. */
void tables_leave(void);

/*
 * Runs `code` on `stack` with the given selectors, with interrupts off and the general registers
 * zero. Returns at the first exception or interrupt, which `outcome` then describes.
 */
void run_code(const void *code, const void *stack, uint64_t code_selector, uint64_t stack_selector);

#define TRAP_STUB_BYTES 16
#pragma GCC visibility push(hidden)
extern struct outcome outcome;
extern const char trap_stubs[], read_msr_handler[];
#pragma GCC visibility pop

/* Selectors of the descriptors that the probe appends to a copy of the firmware's GDT. */
enum { USER_CODE = 32 * 8 + 3, USER_DATA = 33 * 8 + 3, TASK_STATE = 34 * 8 };
