/* Maps the memory of one kernel: its areas, data and buffers, and the harness's control block. */
#pragma once

#include "bench/codegen/array_memory.h"
#include "bench/codegen/block_memory.h"
#include "bench/codegen/fixed_code.h"
#include "bench/codegen/linker.h"
#include "bench/codegen/program_memory.h"
#include "bench/platform/platform.h"

#define MAX_PROBES 128
#define MAX_BLOCKS 10
#define LOG_SLOTS 8192

/* Shared by the emitted code and the engine, at CONTROL_ADDRESS. A kernel could corrupt it. */
struct control_block {
    uint8_t state[EMIT_STATE_SIZE];
    uint64_t spill[EMIT_SPILL_SLOTS];
    uint64_t loop[2];
    uint64_t iteration_counts[MAX_BLOCKS];
    uint64_t benchmark_arguments[MAX_BLOCKS]; /* for `argument` of struct gbench_report */
    uint64_t rounds_left, log_cursor, result, reading, executions_left;
    uint64_t registers[2][EMIT_MAX_REGISTERS];
    uint64_t block_registers[EMIT_MAX_REGISTERS]; /* the initial values for a basic block */
    uint64_t readings[4 * MAX_PROBES + 2];
    uint64_t log[LOG_SLOTS];
    /* For each array: the readings that the current block has stored, and those that it took. */
    uint64_t array_lengths[KERNEL_MAX_ARRAYS], append_counts[KERNEL_MAX_ARRAYS];
};

#define CONTROL(member) (CONTROL_ADDRESS + offsetof(struct control_block, member))

/*
 * Keeps the buffers of one kernel mapped for the next, which then has the same physical pages, and
 * so the same conflicts in the caches. A zeroed cache is empty.
 */
struct buffer_cache {
    struct region regions[KERNEL_MAX_BUFFERS]; /* by the buffer's index; a size of 0 if absent */
};

struct kernel_memory {
    struct buffer_cache *buffer_cache; /* or null; set it before kernel_memory_open() */
    struct cpu_context *cpu;
    const struct measure_options *options;
    struct linker linker;
    struct control_block *control;
    /* The control block, the areas, the static data, the program, the buffers and the heap. */
    struct region regions[2 + EMIT_AREAS + KERNEL_MAX_BUFFERS + SESSION_MAX_BUFFERS +
                          PROGRAM_MAX_REGIONS + KERNEL_MAX_MAPPINGS];
    size_t region_count;
    const struct region *data, *buffers;
    struct mapped_array arrays[KERNEL_MAX_ARRAYS];
    struct program_memory program;
    struct fixed_code fixed_code;
    uint64_t thread_pointer;   /* that the harness gives the kernel, or 0 */
    struct block_memory block; /* of a basic block, which has no areas */
    struct snapshot restore;   /* copied into the regions before each block of the kernel */
    /* A mask of the registers that are reset to their set-up values before each copy. */
    uint32_t reloaded_registers;
    bool is_unsupported; /* opening failed because the target cannot map a buffer as declared */
};

/*
 * Links the kernel of `item`, allocating from `arena`, and maps its regions on `cpu`. Returns false
 * with `error` set on failure. Call kernel_memory_close() in either case.
 */
bool kernel_memory_open(struct kernel_memory *memory, struct arena *arena, struct cpu_context *cpu,
                        const struct measure_options *options, const struct plan_item *item,
                        struct group_rank group_rank, struct error *error);

/*
 * Maps `region`, with its size rounded up to whole pages, as platform_map() does with `code`, and
 * appends it to the regions of `memory`.
 */
bool kernel_memory_add_region(struct kernel_memory *memory, struct region region, const void *code,
                              struct error *error);

/* Sets the page size of the buffer `region`: `required_size` unless that is 0, or else by `pages`.
 */
void kernel_memory_choose_page_size(struct region *region, uint64_t required_size,
                                    enum page_size pages);

/* Returns whether `region` of `memory` is a buffer of the session that the kernel does not name. */
bool kernel_memory_is_undeclared(const struct kernel_memory *memory, const struct region *region);

/* Returns the engine's view of `size` bytes at `address`, or null unless one region has them all.
 */
uint8_t *kernel_memory_get_view(const struct kernel_memory *memory, uint64_t address,
                                uint64_t size);

/* Returns a region that is off its expected NUMA node and would change the result, or null. */
const struct region *kernel_memory_find_misplaced(const struct kernel_memory *memory);

/* Unmaps all regions of `memory`, apart from the buffers that move to its buffer cache. */
void kernel_memory_close(struct kernel_memory *memory);

/* Unmaps the buffers in `cache`, which were mapped on `cpu`, and empties it. */
void buffer_cache_clear(struct buffer_cache *cache, struct cpu_context *cpu);
