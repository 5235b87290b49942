/* Descriptors of stage 1, for the granule of 4 KiB. */
#include "arch/aarch64/bare/hw/page_entries.h"

#define VALID BIT(0)
#define TABLE_OR_PAGE BIT(1)
#define ATTR_INDX GENMASK(4, 2)
#define AP_EL0 BIT(6)
#define AP_READ_ONLY BIT(7)
#define SH_INNER GENMASK(9, 8)
#define AF BIT(10)
#define OUTPUT_ADDRESS GENMASK(47, 12)
#define PXN BIT(53)
#define UXN BIT(54)

const uint64_t paging_table_accessed_flag = 0;

uint64_t paging_make_table_entry(const uint64_t *table)
{
    return (uint64_t)table | VALID | TABLE_OR_PAGE;
}

uint64_t *paging_get_table(uint64_t entry)
{
    return entry & TABLE_OR_PAGE ? (uint64_t *)(entry & OUTPUT_ADDRESS) : nullptr;
}

uint64_t paging_get_page_flags(const struct address_space *space, const struct mapping *mapping,
                               unsigned access)
{
    uint64_t flags = VALID | AF | PXN | UXN |
                     FIELD_PREP(ATTR_INDX, MAIR_FIRST_OWN + mapping->memory_type) |
                     (mapping->page_size == PAGE_SIZE ? TABLE_OR_PAGE : 0) |
                     (space->flags & SPACE_LPA2 ? 0 : SH_INNER);
    if (!(access & ACCESS_WRITE))
        flags |= AP_READ_ONLY;
    if (access & ACCESS_USER)
        flags |= AP_EL0;
    if (access & ACCESS_EXECUTE)
        flags &= ~(access & ACCESS_USER ? UXN | PXN : PXN);
    return flags;
}
