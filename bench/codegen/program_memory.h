/* Loads the program of a hosted kernel, maps its stacks and heap, and rewinds a heap that grows. */
#pragma once

#include "bench/codegen/snapshot.h"

#define PROGRAM_MAX_REGIONS (PROGRAM_MAX_SEGMENTS + 3)

/* All zeros for a kernel that is not hosted. */
struct program_memory {
    struct runtime_state *state; /* in the program's data */
    const struct region *segments, *main_stack, *stage_stack, *heap;
    bool can_call_linux; /* the platform can let system calls through at their normal cost */
    bool calls_linux;    /* it does so while blocks run */

    /* For a body that keeps memory in each execution. */
    struct snapshot checkpoint;
    uint64_t execution_limit; /* how many fit in the heap's reserve; 0 if there is no limit */
    uint64_t execution_count; /* since the checkpoint was restored */
};

/* Maps the segments and stacks of the program of `memory`. Sets `error` on failure. */
bool program_memory_load(struct kernel_memory *memory, struct error *error);

/*
 * Maps the heap, which takes memory that the buffers have left, and then applies the kernel's
 * patches and initializes the runtime's state. Sets `error` on failure.
 */
bool program_memory_prepare_start(struct kernel_memory *memory, struct error *error);

/* Unmaps the checkpoint of `memory`, and releases what its program has acquired. */
void program_memory_close(struct kernel_memory *memory);

/* Returns the stack pointer with which the stages of `memory` start. */
uint64_t program_memory_get_stack_pointer(const struct kernel_memory *memory);

/* Returns the address at which the program of `memory` sees `member` of its runtime's state. */
#define PROGRAM_STATE_ADDRESS(memory, member)                                                      \
    ((memory)->linker.kernel->program->state_address + offsetof(struct runtime_state, member))

/* Returns whether region `index` of `memory` belongs to its program. */
bool program_memory_has_region(const struct kernel_memory *memory, size_t index);

/*
 * Returns the part of the program's region `index` that is in use, as far as that is known. If
 * `is_mutable_only` is set, the span of a region that keeps no state between stages is empty.
 */
struct span program_memory_get_used_span(const struct kernel_memory *memory, size_t index,
                                         bool is_mutable_only);

/*
 * Restores the checkpoint of `memory` if `execution_count` more executions of the body would exceed
 * the heap's reserve. Allocates nothing.
 */
void program_memory_reserve_executions(struct kernel_memory *memory, uint64_t execution_count);
