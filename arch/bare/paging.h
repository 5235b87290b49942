/* Builds page tables in memory. It accesses no register. */
#pragma once

#include "arch/bare.h"

#define TABLE_ENTRIES 512

enum {
    ACCESS_WRITE = 1,
    ACCESS_EXECUTE = 2,
    ACCESS_USER = 4,
};

/*
 * Returns the ACCESS_ flags of `mapping`. Code is executable in both rings, so that a kernel in
 * ring 0 can time a transition to ring 3.
 */
static inline unsigned mapping_get_access(const struct mapping *mapping)
{
    if (mapping->is_code)
        return ACCESS_EXECUTE | ACCESS_USER;
    return (mapping->is_device ? 0 : ACCESS_WRITE) | (mapping->is_executable ? ACCESS_EXECUTE : 0) |
           (mapping->is_user ? ACCESS_USER : 0);
}

struct address_space {
    const struct services *services;
    uint64_t *root;
    uint64_t table_limit; /* the highest address that a table may have */
    unsigned levels;
    uint64_t flags; /* architecture-specific SPACE_ flags */
};

/*
 * Allocates the root table of `space`, whose other members must be set. Returns false if memory is
 * exhausted.
 */
bool paging_create(struct address_space *space);

/* Frees every table of `space`, but not the memory that they map. */
void paging_destroy(struct address_space *space);

/*
 * Adds `mapping` to `space` with the ACCESS_ flags `access`. On failure, maps nothing, sets `error`
 * and returns false.
 */
bool paging_map(struct address_space *space, const struct mapping *mapping, unsigned access,
                struct error *error);

/* A range of write-back 4 KiB pages. */
struct page_range {
    uint64_t address, physical, size;
    unsigned access;
};

/* Maps `count` `ranges` in `space`. Returns false and sets `error` at the first that fails. */
bool paging_map_ranges(struct address_space *space, const struct page_range *ranges, size_t count,
                       struct error *error);

/* Unmaps `size` bytes at `address` from `space`, and frees the tables that become empty. */
void paging_unmap(struct address_space *space, uint64_t address, uint64_t size);

/*
 * Returns whether the CPU may have used the last-level table for `address` in `space`, since it was
 * created or since the last call.
 */
bool paging_test_and_clear_accessed(struct address_space *space, uint64_t address);

/* The bit that the CPU sets in an entry that points to a table when it uses it, or 0 if none. */
extern const uint64_t paging_table_accessed_flag;

/*
 * Returns an entry that points to `table`. Each architecture implements this function and the next
 * two. An entry of 0 maps nothing.
 */
uint64_t paging_make_table_entry(const uint64_t *table);
/* Returns the table that `entry` points to, or null if it is empty or maps a large page. */
uint64_t *paging_get_table(uint64_t entry);

/* Returns the bits, other than the address, of the entries that map `mapping` with `access`. */
uint64_t paging_get_page_flags(const struct address_space *space, const struct mapping *mapping,
                               unsigned access);
