/* The event numbers that Linux's PMUv3 driver gives to perf's cache and stall events. */
#include "lib/libc.h"
#include "pmu/aarch64/pmuv3.h"
#include "pmu/linux_events.h"

#define STALL_FRONTEND 0x23
#define STALL_BACKEND 0x24

typedef uint8_t cache_codes[LINUX_CACHE_COUNT][LINUX_ACCESS_COUNT];

static const cache_codes common_codes = {
    [LINUX_L1D] = {L1D_CACHE, L1D_CACHE_REFILL},
    [LINUX_L1I] = {0x14, 0x01},
    [LINUX_LLC] = {0x36, 0x37},
    [LINUX_DTLB] = {0x25, 0x05},
    [LINUX_ITLB] = {0x26, 0x02},
    [LINUX_BRANCH] = {0x12, BR_MIS_PRED},
};

/* The codes for events whose common one the core lacks. A core is its implementer and part. */
static const struct {
    uint32_t cores[2];
    cache_codes codes;
} core_codes[] = {
    /* Cortex-A35 and A53 */
    {{0x41d04, 0x41d03},
     {[LINUX_L1D] = {[LINUX_PREFETCH_MISSES] = 0xc2}, [LINUX_NODE] = {0x60, 0, 0x61}}},
    /* Cortex-A57 and A72 */
    {{0x41d07, 0x41d08},
     {[LINUX_L1D] = {0x40, 0x42, 0x41, 0x43},
      [LINUX_DTLB] = {0, 0x4c, 0, 0x4d},
      [LINUX_NODE] = {0x60, 0, 0x61}}},
    /* Cortex-A73 */
    {{0x41d09, 0x41d09}, {[LINUX_L1D] = {0x40, 0, 0x41}}},
    /* ThunderX */
    {{0x430a1, 0x430a1},
     {[LINUX_L1D] = {0x40, 0x42, 0x41, 0xe9, 0xea, 0xeb},
      [LINUX_L1I] = {[LINUX_PREFETCHES] = 0xec, 0xed},
      [LINUX_DTLB] = {0x4e, 0x4c, 0x4f, 0x4d}}},
    /* ThunderX2 */
    {{0x42516, 0x430af},
     {[LINUX_L1D] = {0x40, 0x42, 0x41, 0x43},
      [LINUX_DTLB] = {0x4e, 0x4c, 0x4f, 0x4d},
      [LINUX_NODE] = {0x60, 0, 0x61}}},
};

struct linux_code linux_event_get_code(const struct pmu *pmu, const struct linux_event *event)
{
    if (event->name && strcmp(event->name, "stalled-cycles-frontend") == 0)
        return (struct linux_code){.config = STALL_FRONTEND};
    if (event->name)
        return (struct linux_code){
            .config = strcmp(event->name, "stalled-cycles-backend") == 0 ? STALL_BACKEND : 0};
    uint8_t code = common_codes[event->cache][event->access];
    uint32_t core = pmu->key.family << 12 | pmu->key.model;
    for (size_t i = 0; i < ARRAY_SIZE(core_codes) && !(code && pmuv3_is_listed(pmu, code)); i++) {
        uint8_t core_code = core_codes[i].codes[event->cache][event->access];
        if (core_code && (core == core_codes[i].cores[0] || core == core_codes[i].cores[1]))
            return (struct linux_code){.config = core_code};
    }
    return (struct linux_code){.config = code};
}
