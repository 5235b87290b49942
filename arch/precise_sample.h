/* What precise sampling hardware reports, in the same terms for each vendor and platform. */
#pragma once

#include "lib/base.h"

#define MAX_BRANCH_RECORDS 64

enum precise_kind {
    PRECISE_NONE,
    PRECISE_EVENT,    /* the instruction that caused an event */
    PRECISE_LOADS,    /* a load, with its address, data source and latency */
    PRECISE_BRANCHES, /* the latest taken branches, at an overflow of a counter of taken branches */
};

/* Where a load found its data, in order of distance. */
enum data_source {
    DATA_L1,
    DATA_FILL_BUFFER, /* an earlier miss was already fetching the line */
    DATA_L2,
    DATA_L3,           /* on AMD, also another core's cache in the same core complex */
    DATA_PEER_CACHE,   /* a cache of another core on this node */
    DATA_REMOTE_CACHE, /* a cache on another node */
    DATA_DRAM,
    DATA_REMOTE_DRAM,
    DATA_OTHER_MEMORY, /* persistent or CXL memory */
    DATA_IO,
    DATA_UNCACHED,
    DATA_UNKNOWN,
    DATA_SOURCE_COUNT,
};

struct load_sample {
    uint64_t address; /* virtual; 0 if unknown */
    enum data_source source;
    uint32_t latency; /* in core cycles; 0 if unknown */
    bool missed_tlb;  /* it missed every level of the data TLB */
};

struct branch_record {
    uint64_t from, to;
    bool is_mispredicted;
};

struct precise_sample {
    uint64_t pc;  /* of the sampled instruction; 0 if unknown, and for PRECISE_BRANCHES */
    bool is_load; /* `load` is set. IBS samples any op, so it can be false for PRECISE_LOADS */
    struct load_sample load;
    size_t branch_count;
    struct branch_record branches[MAX_BRANCH_RECORDS]; /* the newest first */
};

/* How the samples of a profile are taken. */
struct precise_method {
    const char *name;         /* "PEBS", "IBS", "LBR" or "LbrExtV2" */
    const char *period_event; /* what the period counts; null for the event of PRECISE_EVENT */
    bool times_misses_only;   /* a latency is the duration of an L1 miss, and a hit has none */
    uint64_t max_period;      /* the greatest mean period that the hardware allows; 0 for any */
};
