#include "bench/kernel/cpu_property.h"

#include "lib/libc.h"

/* Consumes one of `prefixes` at `*cursor` and returns its index, or `count` if none matches. */
static size_t accept_prefix(const char **cursor, const char *const *prefixes, size_t count)
{
    size_t i = 0;
    while (i < count && strncasecmp(*cursor, prefixes[i], strlen(prefixes[i])) != 0)
        i++;
    *cursor += i < count ? strlen(prefixes[i]) : 0;
    return i;
}

static bool find_cache(const struct cpu_info *cpu, const char *name, uint64_t *value)
{
    enum { L1I, L1D, L2, L3, LLC, CACHE_COUNT };
    static const char *const caches[CACHE_COUNT] = {"l1i.", "l1d.", "l2.", "l3.", "llc."};
    static const char *const fields[] = {"size", "ways", "line"};
    size_t index = accept_prefix(&name, caches, CACHE_COUNT),
           field = accept_prefix(&name, fields, ARRAY_SIZE(fields));
    if (index == CACHE_COUNT || field == ARRAY_SIZE(fields) || *name)
        return false;
    for (const struct cache *cache = cpu->caches; cache < cpu->caches + cpu->cache_count; cache++)
        if ((strcmp(cache->kind, "instruction") == 0) == (index == L1I) &&
            (index == LLC || cache->level == MAX(index, 1)))
            *value = (const uint64_t[]){cache->size, cache->ways, cache->line_size}[field];
    return true;
}

static bool find_tlb(const struct cpu_info *cpu, const char *name, uint64_t *value)
{
    static const char *const tlbs[2 * TLB_LEVELS] = {"dtlb1.", "dtlb2.", "itlb1.", "itlb2."};
    static const char *const sizes[TLB_PAGE_SIZES] = {"entries", "2m.entries", "1g.entries"};
    size_t index = accept_prefix(&name, tlbs, ARRAY_SIZE(tlbs)),
           size = accept_prefix(&name, sizes, TLB_PAGE_SIZES);
    if (index == ARRAY_SIZE(tlbs) || size == TLB_PAGE_SIZES || *name)
        return false;
    *value = (index < TLB_LEVELS ? cpu->dtlb : cpu->itlb)[index % TLB_LEVELS][size];
    return true;
}

bool cpu_property_find(const struct cpu_info *cpu, const char *name, uint64_t *value)
{
    *value = 0;
    return find_cache(cpu, strcasecmp(name, "line") == 0 ? "l1d.line" : name, value) ||
           find_tlb(cpu, name, value);
}
