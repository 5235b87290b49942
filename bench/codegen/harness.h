/*
 * The harness is the generated code that runs in a critical section. Each round executes every
 * block, which is copies of a kernel between two readings of the probes.
 *
 * The harness logs the disturbance probes, and then for each round every block's readings and the
 * disturbance probes again.
 */
#pragma once

#include "arch/sampling.h"
#include "bench/codegen/kernel_memory.h"

struct block {
    struct linker *linker;
    uint64_t copies;
    bool is_looped;  /* control->iteration_counts can change the loop count without a reload */
    bool is_cold;    /* flush the kernel's memory from the caches first */
    bool runs_twice; /* only its second execution is logged, so its code is in the caches */
    /* After this many copies, padding restores the alignment of the first copy. 0 for none. */
    uint64_t realign_after;
    uint64_t spare_reloads; /* extra register reloads, to cancel those of a longer block */
};

/*
 * Before loading, set `memory` and one of `blocks`, `only_stage` (STAGE_ONCE or STAGE_CHECK) and
 * `only_function`.
 */
struct harness {
    struct kernel_memory *memory;
    enum stage only_stage;
    uint64_t only_function; /* the address of a function of the program */
    struct block blocks[MAX_BLOCKS];
    size_t block_count;
    struct probe probes[MAX_PROBES]; /* the first is read closest to the kernel */
    size_t probe_count;
    struct disturbance_probes disturbance_probes;
    struct counter_start starter; /* if set, starts the counters just before the first copy */

    bool keeps_readings_in_registers;              /* as register_readings.h describes */
    struct probe append_probes[KERNEL_MAX_ARRAYS]; /* that bc_append reads; by default the clock */

    /* For bench/validate/setup_check.c, in a harness of one or two blocks. */
    const struct snapshot *injected; /* copied into memory after the set-up, or null */
    uint32_t injected_registers;     /* a mask of those to load from control->registers[0] */
    bool stores_registers;           /* in control->registers[block index], after the copies */

    struct region region;
    uint64_t entry_address, stop_address;
    uint64_t clobber_address; /* where it traps if the kernel wrote a reading's register; or 0 */
};

/* A function or "", and a line of it or 0. */
struct source_location {
    char function[256], file[192];
    uint32_t line;
};

/* How a run ended if it did not finish, and where in the kernel if `is_located` is set. */
struct fault_info {
    struct run_exit run_exit;
    bool is_located;
    const char *stage;
    enum stage stage_index;
    size_t offset;
    char missing_feature[24]; /* the cause of an invalid opcode, or "" */
    struct source_location source;
    struct source_location caller; /* the user's innermost line, if `source` is not that line */
};

/* The probe that reads the clock. */
constexpr struct probe harness_clock_probe = {.kind = PROBE_CLOCK, .mask = UINT64_MAX};

/* Adds `probe` to `harness`, unless it is there already, and returns its index. */
size_t harness_add_probe(struct harness *harness, struct probe probe);

/* Generates the code of `harness` and maps it. Returns false with `error` set on failure. */
bool harness_load(struct harness *harness, struct error *error);

/* Unmaps the code of a loaded `harness`. */
void harness_unload(struct harness *harness);

/* Returns the number of rounds of `harness` that fit in the log. */
size_t harness_get_max_rounds(const struct harness *harness);

/* Runs `round_count` rounds and sets `*run_exit`. Returns false if they did not all complete. */
bool harness_run_rounds(const struct harness *harness, size_t round_count,
                        struct run_exit *run_exit);

/*
 * Sets the stage and offset of `fault` from the address in its `run_exit`. Allocates memory, so
 * call it outside a critical section.
 */
void harness_locate_fault(struct harness *harness, struct fault_info *fault);

/*
 * Fills in `code_offsets`, which has a zeroed entry for each byte of `harness->region`, as struct
 * emit_info describes. Allocates memory.
 */
void harness_get_code_offsets(struct harness *harness, uint32_t *code_offsets);

/* Returns the latest reading of `probe` at a block's start or end. Safe in an interrupt handler. */
uint64_t harness_get_live_reading(const struct harness *harness, bool at_end, size_t probe);

/* Returns true between a pause and a resume marker. Safe in an interrupt handler. */
bool harness_is_paused(const struct harness *harness);

/* Returns what `probe` counted in `block` of `round`, excluding pauses. */
uint64_t harness_get_count(const struct harness *harness, size_t round, size_t block, size_t probe);

/* The same, including pauses. */
uint64_t harness_get_total_count(const struct harness *harness, size_t round, size_t block,
                                 size_t probe);

/* Returns the reading of `probe` at the end of `block` of `round`. */
uint64_t harness_get_end_reading(const struct harness *harness, size_t round, size_t block,
                                 size_t probe);

/* Sets `*pause_count` for `block` of `round`. Returns false if its markers were not paired. */
bool harness_get_pause_count(const struct harness *harness, size_t round, size_t block,
                             uint64_t *pause_count);

/* Returns the disturbance probes' readings before `round`. Pass `round` + 1 for those after it. */
const uint64_t *harness_get_disturbance_readings(const struct harness *harness, size_t round);
