/* Drives one modelled core as the hypervisor does. An unexpected #GP fails the test. */
#pragma once

#include "sim/model/core.h"

/* Select bits: enabled, in every ring. */
#define COUNTING 0x430000

/* The guest's RFLAGS. Its general register N holds 100 + N, and its XMM register N 200 + N. */
#define MODEL_FLAGS 0x246

extern struct sim_core model;

/* An address whose mapping is not dirty. model_init() resets it to 0. */
extern uint64_t model_clean_address;

/* Instructions that the guest repeats in ring 0. */
struct model_loop {
    const struct sim_instruction *instructions;
    size_t length;
    uint64_t retired;
};

/* Runs `loop` for at most `limit` instructions. Returns the requests that stopped it, or 0. */
unsigned model_run_until_interrupt(struct model_loop *loop, uint64_t limit);

/* Reinitializes `model` with sim.efi's `options`. */
void model_init(const char *options);

/* Returns the lines that the model has logged since the last call. */
const char *model_read_output(void);

/* Returns the value of the MSR `address`. */
uint64_t model_rdmsr(uint32_t address);

/* Writes `value` to the MSR `address`. */
void model_wrmsr(uint32_t address, uint64_t value);

/* Returns true if reading the MSR `address` does not fault. */
bool model_has_msr(uint32_t address);

/* Returns the result of rdpmc for `index`, in ring 0. */
uint64_t model_rdpmc(uint32_t index);

/* Returns what the counter with the rdpmc index `index` counts in 1,000 instructions in ring 0. */
uint64_t model_measure(uint32_t index);
