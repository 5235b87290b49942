#include "host/linux/area_cache.h"

#include "arch/emit.h"
#include "bench/platform/address_map.h"
#include "lib/libc.h"

#include <sys/mman.h>

static struct cached_area {
    struct region region;
    unsigned cpu_number; /* the mapping has the memory policy of this CPU's node */
} areas[EMIT_AREAS + 1];
static size_t area_count;

static bool is_cacheable(const struct cpu_context *cpu, const struct region *region)
{
    bool is_control = region->address == CONTROL_ADDRESS && !region->original;
    return (region->is_area || is_control) && cpu->job->session.id &&
           cpu->job->machine.node == AUTOMATIC;
}

bool area_cache_keep(const struct cpu_context *cpu, const struct region *region)
{
    if (!is_cacheable(cpu, region) || area_count == ARRAY_SIZE(areas))
        return false;
    areas[area_count++] = (struct cached_area){*region, cpu->location.number};
    return true;
}

/* Every job uses the control block, but few use much of an area. */
static bool clear_region(const struct region *region)
{
    if (region->is_area)
        return madvise(region->view, region->size, MADV_REMOVE) == 0;
    memset(region->view, 0, region->size);
    return true;
}

bool area_cache_take(const struct cpu_context *cpu, struct region *region)
{
    for (size_t i = 0; i < area_count && is_cacheable(cpu, region); i++) {
        const struct region *cached = &areas[i].region;
        if (cached->address != region->address || cached->size != region->size ||
            areas[i].cpu_number != cpu->location.number || !clear_region(cached))
            continue;
        *region = *cached;
        areas[i] = areas[--area_count];
        return true;
    }
    return false;
}

void area_cache_flush(void)
{
    while (area_count > 0) {
        const struct region *region = &areas[--area_count].region;
        munmap(region->view, region->size);
    }
}
