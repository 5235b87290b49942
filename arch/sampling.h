/* The architecture's support for `profile` and `trace`. */
#pragma once

#include "arch/emit.h"

/* The registers of interrupted code that are needed to unwind its stack. */
struct interrupted_frame {
    uint64_t pc, sp, fp;
    uint64_t lr; /* the link register; 0 on x86, where calls push the return address */
};

/* The name of each area of emit_reset_registers(): "stack", and then the registers' names. */
extern const char *const area_names[EMIT_AREAS];

/*
 * Returns the value of `probe`, which must be running. PROBE_MEMORY is not supported, since its
 * address is valid only in the sandbox.
 */
uint64_t probe_read(const struct probe *probe);

/* The operands of emit_counter_start(). */
struct counter_start {
    uint32_t msr;                     /* the register to write; 0 if no such code is needed */
    uint64_t value_slots, index_slot; /* the value to write is value_slots[*index_slot] */
    struct probe probe;               /* read after the write, into `reading_slot` */
    uint64_t reading_slot, spill_slots;
};

/*
 * Emits ring 0 code that starts the counters as `start` describes. The code changes no register,
 * and ends with a fence.
 */
void emit_counter_start(struct code *code, const struct counter_start *start);

/* The number of instructions of that code that retire from the reading of the probe on. */
extern const unsigned emit_counter_start_tail;
