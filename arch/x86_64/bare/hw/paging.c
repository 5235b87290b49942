#include "arch/x86_64/bare/hw/paging.h"

#define PTE_P BIT(0)
#define PTE_RW BIT(1)
#define PTE_US BIT(2)
#define PTE_PWT BIT(3)
#define PTE_PCD BIT(4)
#define PTE_A BIT(5)
#define PTE_D BIT(6)
#define PTE_PS BIT(7)
#define PTE_PAT BIT(7)
#define PTE_LARGE_PAT BIT(12)
#define PTE_ADDRESS GENMASK(51, 12)
#define PTE_XD BIT(63)

const uint64_t paging_table_accessed_flag = PTE_A;

uint64_t paging_make_table_entry(const uint64_t *table)
{
    return (uint64_t)table | PTE_P | PTE_RW | PTE_US | PTE_A;
}

uint64_t *paging_get_table(uint64_t entry)
{
    return entry & PTE_PS ? nullptr : (uint64_t *)(entry & PTE_ADDRESS);
}

/* Accessed and dirty are set from the start, so that no sample pays for setting them. */
uint64_t paging_get_page_flags(const struct address_space *space, const struct mapping *mapping,
                               unsigned access)
{
    bool large = mapping->page_size > PAGE_SIZE;
    uint64_t flags = PTE_P | PTE_A | (large ? PTE_PS : 0);
    if (access & ACCESS_WRITE)
        flags |= PTE_RW | PTE_D;
    if (access & ACCESS_USER)
        flags |= PTE_US;
    if (!(access & ACCESS_EXECUTE) && space->flags & SPACE_NX)
        flags |= PTE_XD;
    if (mapping->memory_type != MEMORY_WRITE_BACK)
        flags |= PTE_PWT | (large ? PTE_LARGE_PAT : PTE_PAT);
    if (mapping->memory_type == MEMORY_UNCACHED)
        flags |= PTE_PCD;
    return flags;
}
