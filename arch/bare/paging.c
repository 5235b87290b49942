#include "arch/bare/paging.h"

#include "lib/libc.h"

/* A loop of plain stores: under emulation a string instruction is several times slower. */
void pages_clear(void *pages, uint64_t size)
{
    typedef uint64_t pair __attribute__((vector_size(16), may_alias));
    volatile pair *next = pages;
    for (uint64_t remaining = size; remaining; remaining -= 32 * sizeof(pair)) {
#pragma GCC unroll 32
        for (int i = 0; i < 32; i++)
            *next++ = (pair){0, 0};
    }
}

/* Returns the bytes that one entry of `level` covers. Level 1 maps the 4 KiB pages. */
static uint64_t get_entry_span(unsigned level)
{
    return BIT(3 + 9 * level);
}

static uint64_t *get_entry(uint64_t *table, unsigned level, uint64_t address)
{
    return &table[address >> (3 + 9 * level) & (TABLE_ENTRIES - 1)];
}

/* Returns null if `entry` is empty or maps a page. */
static uint64_t *get_child_table(uint64_t entry, unsigned level)
{
    return level > 1 ? paging_get_table(entry) : nullptr;
}

static uint64_t *allocate_table(const struct address_space *space)
{
    uint64_t *table = space->services->allocate(1, space->table_limit, false);
    if (table)
        pages_clear(table, PAGE_SIZE);
    return table;
}

bool paging_create(struct address_space *space)
{
    space->root = allocate_table(space);
    return space->root != nullptr;
}

static void free_table(const struct address_space *space, uint64_t *table, unsigned level)
{
    for (size_t i = 0; level > 1 && i < TABLE_ENTRIES; i++)
        if (get_child_table(table[i], level))
            free_table(space, get_child_table(table[i], level), level - 1);
    space->services->release(table, 1);
}

void paging_destroy(struct address_space *space)
{
    if (space->root)
        free_table(space, space->root, space->levels);
    space->root = nullptr;
}

/* Returns the unused entry for the page at `address`, allocating tables as needed, or null. */
static uint64_t *find_free_entry(struct address_space *space, uint64_t address, uint64_t page_size,
                                 struct error *error)
{
    uint64_t *table = space->root;
    for (unsigned level = space->levels; table; level--) {
        uint64_t *entry = get_entry(table, level, address);
        if (get_entry_span(level) == page_size) {
            if (!*entry)
                return entry;
            break;
        }
        if (!*entry) {
            uint64_t *child = allocate_table(space);
            if (!child) {
                error_set(error, "no memory is left for page tables");
                return nullptr;
            }
            *entry = paging_make_table_entry(child);
        }
        table = get_child_table(*entry, level);
    }
    error_set(error, "two regions overlap at 0x%lx", address);
    return nullptr;
}

static bool is_empty(const uint64_t *table)
{
    for (size_t i = 0; i < TABLE_ENTRIES; i++)
        if (table[i])
            return false;
    return true;
}

/* Frees the tables of the range that are empty, after unmapping its pages if `clears_pages`. */
static void clear_range(const struct address_space *space, uint64_t *table, unsigned level,
                        uint64_t address, uint64_t size, bool clears_pages)
{
    while (size) {
        uint64_t step = MIN(size, get_entry_span(level) - (address & (get_entry_span(level) - 1)));
        uint64_t *entry = get_entry(table, level, address);
        uint64_t *child = get_child_table(*entry, level);
        if (child) {
            clear_range(space, child, level - 1, address, step, clears_pages);
            if (is_empty(child)) {
                *entry = 0;
                space->services->release(child, 1);
            }
        } else if (clears_pages) {
            *entry = 0;
        }
        address += step;
        size -= step;
    }
}

void paging_unmap(struct address_space *space, uint64_t address, uint64_t size)
{
    clear_range(space, space->root, space->levels, address, size, true);
}

bool paging_map(struct address_space *space, const struct mapping *mapping, unsigned access,
                struct error *error)
{
    if ((mapping->address | mapping->physical | mapping->size) % mapping->page_size)
        return fail(error, "the region at 0x%lx is not aligned to its pages", mapping->address);
    uint64_t flags = paging_get_page_flags(space, mapping, access);
    uint64_t *slot = nullptr;
    for (uint64_t offset = 0; offset < mapping->size; offset += mapping->page_size) {
        uint64_t address = mapping->address + offset;
        if (!slot || (uint64_t)++slot % PAGE_SIZE == 0 || *slot)
            slot = find_free_entry(space, address, mapping->page_size, error);
        if (!slot) {
            paging_unmap(space, mapping->address, offset);
            clear_range(space, space->root, space->levels, address, PAGE_SIZE, false);
            return false;
        }
        *slot = (mapping->physical + offset) | flags;
    }
    return true;
}

bool paging_test_and_clear_accessed(struct address_space *space, uint64_t address)
{
    uint64_t *table = space->root;
    for (unsigned level = space->levels; table && level > 2; level--)
        table = get_child_table(*get_entry(table, level, address), level);
    if (!table || !paging_table_accessed_flag)
        return true;
    uint64_t *entry = get_entry(table, 2, address);
    bool was_accessed = *entry & paging_table_accessed_flag;
    *entry &= ~paging_table_accessed_flag;
    return was_accessed;
}

bool paging_map_ranges(struct address_space *space, const struct page_range *ranges, size_t count,
                       struct error *error)
{
    for (const struct page_range *range = ranges; range < ranges + count; range++) {
        struct mapping mapping = {range->address, range->physical, range->size,
                                  .page_size = PAGE_SIZE};
        if (!paging_map(space, &mapping, range->access, error))
            return false;
    }
    return true;
}

bool mapping_contains_code(const struct mapping *mapping, const void *bytes, size_t size)
{
    const uint8_t *code = (const uint8_t *)mapping->physical, first = *(const uint8_t *)bytes;
    for (uint64_t i = 0; mapping->is_code && i + size <= mapping->size; i++)
        if (code[i] == first && memcmp(code + i, bytes, size) == 0)
            return true;
    return false;
}
