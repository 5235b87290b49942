/* The format of an entry is in Linux's Documentation/admin-guide/mm/pagemap.rst. */
#include "host/linux/pagemap.h"

#include "lib/libc.h"

#include <unistd.h>

#define PAGEMAP_FRAME GENMASK(54, 0)
#define PAGEMAP_PRESENT BIT(63)

/* Returns the frame number in the next entry of `file`, or 0 if it is absent or hidden. */
static uint64_t read_frame(FILE *file)
{
    uint64_t entry;
    bool is_present = fread(&entry, sizeof(entry), 1, file) == 1 && entry & PAGEMAP_PRESENT;
    return is_present ? entry & PAGEMAP_FRAME : 0;
}

bool linux_find_physical(struct region *region, struct error *error)
{
    uint64_t page_size = (uint64_t)getpagesize();
    uint64_t page_count = ALIGN_UP(region->size, page_size) / page_size;
    FILE *file = fopen("/proc/self/pagemap", "re");
    off_t offset = (off_t)(region->address / page_size * sizeof(uint64_t));
    uint64_t first = file && fseeko(file, offset, SEEK_SET) == 0 ? read_frame(file) : 0;
    uint64_t contiguous_count = first != 0;
    while (first && contiguous_count < page_count && read_frame(file) == first + contiguous_count)
        contiguous_count++;
    if (file)
        fclose(file);
    region->is_unsupported = contiguous_count < page_count;
    if (!first)
        return fail(error, "Linux gives physical addresses only to a process with CAP_SYS_ADMIN; "
                           "run as root, or boot an image");
    if (region->is_unsupported)
        return fail(error, "bc_physical needs contiguous memory, and Linux gave scattered pages; "
                           "use a page size that holds the whole buffer, or boot an image");
    region->physical = first * page_size;
    return true;
}
