#include "host/linux/perf_sample.h"

#define HEADER_TYPE GENMASK(31, 0)
#define HEADER_MISC GENMASK(47, 32)
#define HEADER_SIZE GENMASK(63, 48)

/* The flags of a struct perf_branch_entry. Older headers of Linux lack the second field. */
#define BRANCH_MISPREDICTED BIT(0)
#define BRANCH_SPECULATION GENMASK(25, 24)
#define SPECULATION_WRONG_PATH 1
#define LEVEL_NUMBER_CXL 0x09

/* A position in a ring. Records are aligned to 8 bytes, so a word never wraps around. */
struct cursor {
    const char *data;
    uint64_t size, offset;
};

uint64_t perf_get_sample_type(enum precise_kind kind)
{
    if (kind == PRECISE_BRANCHES)
        return PERF_SAMPLE_BRANCH_STACK;
    return PERF_SAMPLE_IP |
           (kind == PRECISE_LOADS ? PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC
                                  : 0);
}

static uint64_t read_word(struct cursor *cursor)
{
    uint64_t word = *(const uint64_t *)(cursor->data + cursor->offset % cursor->size);
    cursor->offset += sizeof(word);
    return word;
}

/* Decodes the sources for which Linux has only a level number, and no level bit. */
static enum data_source decode_level_number(union perf_mem_data_src source)
{
    switch (source.mem_lvl_num) {
    case PERF_MEM_LVLNUM_RAM:
        return source.mem_remote ? DATA_REMOTE_DRAM : DATA_DRAM;
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return source.mem_remote ? DATA_REMOTE_CACHE : DATA_PEER_CACHE;
    case PERF_MEM_LVLNUM_L4:
    case PERF_MEM_LVLNUM_PMEM:
    case LEVEL_NUMBER_CXL:
        return DATA_OTHER_MEMORY;
    default:
        return DATA_UNKNOWN;
    }
}

static enum data_source decode_source(union perf_mem_data_src source, bool is_ibs)
{
    /* Intel reports a line that another core supplied as an L3 hit with a snoop response. */
    bool is_forwarded =
        source.mem_snoop & PERF_MEM_SNOOP_HITM || source.mem_snoopx & PERF_MEM_SNOOPX_FWD;
    const struct {
        uint64_t levels;
        enum data_source source;
    } rows[] = {
        {PERF_MEM_LVL_MISS, DATA_UNKNOWN},
        {PERF_MEM_LVL_UNC, DATA_UNCACHED},
        {PERF_MEM_LVL_IO, DATA_IO},
        {PERF_MEM_LVL_L1, DATA_L1},
        {PERF_MEM_LVL_LFB, DATA_FILL_BUFFER},
        {PERF_MEM_LVL_L2, DATA_L2},
        {PERF_MEM_LVL_L3, is_forwarded && !is_ibs ? DATA_PEER_CACHE : DATA_L3},
        {PERF_MEM_LVL_LOC_RAM, DATA_DRAM},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, DATA_REMOTE_DRAM},
        {PERF_MEM_LVL_REM_CCE1, is_ibs ? DATA_PEER_CACHE : DATA_REMOTE_CACHE},
        {PERF_MEM_LVL_REM_CCE2, DATA_REMOTE_CACHE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        if (source.mem_lvl & rows[i].levels)
            return rows[i].source;
    return decode_level_number(source);
}

static void read_load(struct cursor *cursor, bool is_ibs, struct precise_sample *sample)
{
    sample->load.address = read_word(cursor);
    sample->load.latency = (uint32_t)read_word(cursor);
    union perf_mem_data_src source = {.val = read_word(cursor)};
    sample->is_load = source.mem_op & PERF_MEM_OP_LOAD;
    sample->load.source = decode_source(source, is_ibs);
    sample->load.missed_tlb = source.mem_dtlb & PERF_MEM_TLB_MISS;
}

static void read_branches(struct cursor *cursor, struct precise_sample *sample)
{
    uint64_t count = read_word(cursor);
    for (uint64_t i = 0; i < MIN(count, MAX_BRANCH_RECORDS); i++) {
        uint64_t from = read_word(cursor), to = read_word(cursor), flags = read_word(cursor);
        if (from && FIELD_GET(BRANCH_SPECULATION, flags) != SPECULATION_WRONG_PATH)
            sample->branches[sample->branch_count++] =
                (struct branch_record){from, to, flags & BRANCH_MISPREDICTED};
    }
}

/* Without PERF_RECORD_MISC_EXACT_IP in `misc`, the address is only that of the interrupt. */
static void read_sample(const struct perf_ring *ring, struct cursor cursor, uint64_t misc,
                        struct precise_sample *sample)
{
    sample->pc = sample->branch_count = 0;
    sample->is_load = false;
    if (ring->kind == PRECISE_BRANCHES) {
        read_branches(&cursor, sample);
    } else if (misc & PERF_RECORD_MISC_EXACT_IP) {
        sample->pc = read_word(&cursor);
        if (ring->kind == PRECISE_LOADS)
            read_load(&cursor, ring->is_ibs, sample);
    }
}

bool perf_read_sample(const struct perf_ring *ring, struct precise_sample *sample)
{
    volatile struct perf_event_mmap_page *page = ring->page;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    struct cursor cursor = {(const char *)page + page->data_offset, page->data_size,
                            page->data_tail};
    bool is_found = false;
    while (cursor.offset < head && !is_found) {
        uint64_t header = read_word(&cursor);
        is_found = FIELD_GET(HEADER_TYPE, header) == PERF_RECORD_SAMPLE;
        if (is_found)
            read_sample(ring, cursor, FIELD_GET(HEADER_MISC, header), sample);
        cursor.offset += MAX(FIELD_GET(HEADER_SIZE, header), sizeof(header)) - sizeof(header);
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
    return is_found;
}
