/*
 * The registers and memory of a basic block. Each page that the block touches is mapped on demand
 * onto memory of its own, so no store can reach a load of another address, and is filled with
 * pointers. bench/block/basic_block.c keeps the pages few enough to stay in the L1 cache and TLB.
 */
#pragma once

#include "arch/emit.h"
#include "bench/platform/platform.h"

#define BLOCK_MAX_PAGES 256

struct kernel_memory;

/* What the registers and memory hold at the start of a sample. */
enum block_values {
    VALUES_POINTERS,
    VALUES_SMALL_INDEXES, /* a register that is no base of an address holds a small number */
    VALUES_SMALL_LOADS,   /* so does memory */
    VALUES_HIGH_POINTERS, /* both 32-bit halves of each base register and loaded word are nonzero */
    VALUES_CALLED,        /* the stack pointer is 8 bytes past alignment, as a call leaves it */
    VALUES_FLOATS,        /* memory holds normal floating-point numbers of every width */
    VALUES_CONTROL_WORDS, /* memory and vector registers hold masks of floating-point exceptions */
    VALUES_COUNT,
};

struct block_page {
    struct region region;
    uint64_t first_address; /* of the access that caused it to be mapped */
    bool is_written;        /* some run has changed it */
};

struct block_memory {
    enum block_values values;
    /* A mask of the registers that return to their set-up values at the end of each iteration. */
    uint32_t rewound_registers;
    bool has_unmapped_accesses; /* of a kind that does not fault, such as a prefetch */
    bool has_assists;           /* the CPU needs microcode for some floating-point operand */

    struct block_page *pages;
    size_t page_count;
    size_t used_page_count; /* when block_memory_save() ran; unmapping keeps it */
    uint64_t page_size;
    uint64_t *pattern;   /* the initial content of each page */
    struct region saved; /* the written pages and the static data; its size is 0 if unmapped */
};

/* Initializes the block state of `memory`, whose control block is mapped. */
void block_memory_init(struct kernel_memory *memory, struct arena *arena);

/* Unmaps all pages of the block of `memory`. */
void block_memory_close(struct kernel_memory *memory);

/* Unmaps all pages of the block of `memory`, and selects `values` for the next runs. */
void block_memory_select_values(struct kernel_memory *memory, enum block_values values);

/* Maps the page that contains `address`. Returns false if that is impossible or forbidden. */
bool block_memory_map_page(struct kernel_memory *memory, uint64_t address);

/* Returns whether the pages of `block`, and a further one at `address` unless 0, fit in the L1s. */
bool block_memory_fits_l1(const struct block_memory *block, uint64_t address);

/* Notes which pages have been written, and gives all of `memory` its initial content again. */
void block_memory_reset(struct kernel_memory *memory);

/*
 * Saves the written pages and the static data of `memory`, so that later harnesses restore them
 * before each block. Returns false with `error` set if the copy cannot be mapped.
 */
bool block_memory_save(struct kernel_memory *memory, struct error *error);

/* Appends to `code` the restoring of what block_memory_save() saved. Clobbers scratch registers. */
void block_memory_emit_restore(const struct kernel_memory *memory, struct code *code);
