/* Maps the code that a kernel puts at addresses of its own choice, with bc_at. */
#pragma once

#include "bench/platform/platform.h"

struct kernel_memory;

/* The mapped pages, in order of address. Runs of fragments that share a page are in one region. */
struct fixed_code {
    struct region *regions;
    uint32_t **code_offsets; /* for each region, as in struct emit_info; null except in a profile */
    size_t region_count;
};

/* Fails unless a kernel on `cpu` may choose the `size` bytes at `address`, for code or a buffer. */
bool fixed_code_check_range(const struct cpu_context *cpu, uint64_t address, uint64_t size,
                            struct error *error);

/* Links and maps the fixed fragments of `memory`, whose buffers must be mapped. */
bool fixed_code_map(struct kernel_memory *memory, struct arena *arena, struct error *error);

/* In a profile: sets `*code_offset` for the byte at `address`. False if `code` has none there. */
bool fixed_code_find_offset(const struct fixed_code *code, uint64_t address, uint32_t *code_offset);

/* Unmaps what fixed_code_map() has mapped for `memory`. */
void fixed_code_unmap(struct kernel_memory *memory);
