#include "pmu/linux_events.h"

#include "lib/libc.h"

#define CACHE_EVENTS(cache, access, accesses, subject)                                             \
    {cache "-" accesses, subject ", as Linux defines them for the core"},                          \
        {cache "-" access "-misses", "Those that missed, as Linux defines them for the core"}

static const struct event_name listed_events[] = {
    CACHE_EVENTS("L1-dcache", "load", "loads", "Loads from the L1 data cache"),
    CACHE_EVENTS("L1-dcache", "store", "stores", "Stores to the L1 data cache"),
    CACHE_EVENTS("L1-dcache", "prefetch", "prefetches", "Prefetches to the L1 data cache"),
    CACHE_EVENTS("L1-icache", "load", "loads", "Fetches from the L1 instruction cache"),
    CACHE_EVENTS("L1-icache", "prefetch", "prefetches", "Prefetches to the L1 instruction cache"),
    CACHE_EVENTS("LLC", "load", "loads", "Loads from the last-level cache"),
    CACHE_EVENTS("LLC", "store", "stores", "Stores to the last-level cache"),
    CACHE_EVENTS("LLC", "prefetch", "prefetches", "Prefetches to the last-level cache"),
    CACHE_EVENTS("dTLB", "load", "loads", "Data TLB look-ups for loads"),
    CACHE_EVENTS("dTLB", "store", "stores", "Data TLB look-ups for stores"),
    CACHE_EVENTS("iTLB", "load", "loads", "Instruction TLB look-ups"),
    CACHE_EVENTS("branch", "load", "loads", "Branch predictions"),
    CACHE_EVENTS("node", "load", "loads", "Loads from a NUMA node's memory"),
    CACHE_EVENTS("node", "store", "stores", "Stores to a NUMA node's memory"),
    CACHE_EVENTS("node", "prefetch", "prefetches", "Prefetches from a NUMA node's memory"),
    {"stalled-cycles-frontend", "Cycles in which the front end delivers nothing"},
    {"stalled-cycles-backend", "Cycles in which the back end is stalled"},
    {"mem-loads", "Loads that PEBS can sample, with a latency above 3 cycles"},
    {"mem-loads-aux", "The event that must accompany mem-loads when it is sampled"},
    {"mem-stores", "Stores that PEBS can sample"},
    {"topdown-slots-issued", "Issue slots that were used, before Ice Lake"},
    {"topdown-slots-retired", "Issue slots whose operations retired, before Ice Lake"},
    {"topdown-fetch-bubbles", "Issue slots that the front end left empty, before Ice Lake"},
    {"tx-start", "RTM transactions started"},
    {"tx-commit", "RTM transactions committed"},
    {"tx-abort", "RTM transactions aborted"},
    {"tx-conflict", "RTM aborts due to a data conflict"},
    {"tx-capacity", "RTM aborts due to capacity"},
    {"tx-capacity-read", "RTM aborts due to the capacity for reads"},
    {"tx-capacity-write", "RTM aborts due to the capacity for writes"},
    {"el-start", "HLE elisions started"},
    {"el-commit", "HLE elisions committed"},
    {"el-abort", "HLE elisions aborted"},
    {"el-conflict", "HLE aborts due to a data conflict"},
    {"el-capacity", "HLE aborts due to capacity"},
    {"el-capacity-read", "HLE aborts due to the capacity for reads"},
    {"el-capacity-write", "HLE aborts due to the capacity for writes"},
    {"cycles-t", "Cycles in transactions"},
    {"cycles-ct", "Cycles in committed transactions"},
};

/* perf's words, and then libpfm4's. "L2" is one of perf's names for the last-level cache. */
static const char *const cache_words[LINUX_CACHE_COUNT] = {
    [LINUX_L1D] = "L1-dcache L1-data l1-d l1d PERF_COUNT_HW_CACHE_L1D",
    [LINUX_L1I] = "L1-icache L1-instruction l1-i l1i PERF_COUNT_HW_CACHE_L1I",
    [LINUX_LLC] = "LLC L2 PERF_COUNT_HW_CACHE_LL",
    [LINUX_DTLB] = "dTLB d-tlb Data-TLB PERF_COUNT_HW_CACHE_DTLB",
    [LINUX_ITLB] = "iTLB i-tlb Instruction-TLB PERF_COUNT_HW_CACHE_ITLB",
    [LINUX_BRANCH] = "branch branches bpu btb bpc PERF_COUNT_HW_CACHE_BPU",
    [LINUX_NODE] = "node PERF_COUNT_HW_CACHE_NODE",
};
static const char *const operation_words[] = {
    "load loads read", "store stores write",
    "prefetch prefetches speculative-read speculative-load"};
static const char *const result_words[] = {"refs Reference ops access", "misses miss"};

const struct event_name *linux_event_get_name(size_t index)
{
    return index < ARRAY_SIZE(listed_events) ? &listed_events[index] : nullptr;
}

/*
 * Finds the one of `count` `word_lists` that has the word at `cursor`, and sets `index` to it.
 * Advances `cursor` past the word and its separator. Returns false if there is none.
 */
static bool scan_word(const char **cursor, const char *const *word_lists, unsigned count,
                      unsigned *index)
{
    for (unsigned i = 0; i < count; i++) {
        for (const char *word = word_lists[i]; *word; word += strspn(word, " ")) {
            size_t length = strcspn(word, " ");
            if (strncasecmp(*cursor, word, length) == 0) {
                const char *end = *cursor + length;
                if (!*end || ((*end == '-' || *end == ':') && end[1])) {
                    *cursor = end + (*end != '\0');
                    *index = i;
                    return true;
                }
            }
            word += length;
        }
    }
    return false;
}

/* Parses CACHE[-OPERATION][-RESULT]. The last two have either order, and default to load accesses.
 */
static bool parse_cache_event(const char *name, struct linux_event *event)
{
    unsigned cache, operation = 0, result = 0;
    if (!scan_word(&name, cache_words, LINUX_CACHE_COUNT, &cache))
        return false;
    bool has_result = scan_word(&name, result_words, ARRAY_SIZE(result_words), &result);
    scan_word(&name, operation_words, ARRAY_SIZE(operation_words), &operation);
    if (!has_result)
        scan_word(&name, result_words, ARRAY_SIZE(result_words), &result);
    *event = (struct linux_event){.cache = cache, .access = 2 * operation + result};
    return !*name;
}

bool linux_event_find(const char *name, struct linux_event *event)
{
    if (parse_cache_event(name, event))
        return true;
    for (size_t i = 0; i < ARRAY_SIZE(listed_events); i++) {
        if (strcasecmp(name, listed_events[i].name) == 0) {
            *event = (struct linux_event){.name = listed_events[i].name};
            return true;
        }
    }
    return false;
}
