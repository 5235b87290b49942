/* Tests host/linux/perf_sample.c on a ring buffer that the test fills as Linux does. */
#include "host/linux/perf_sample.h"
#include "tests/unit/support/unit.h"

#define EXACT PERF_RECORD_MISC_EXACT_IP
#define ADD_RECORD(type, misc, ...)                                                                \
    add_record(type, misc, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static struct mapping {
    struct perf_event_mmap_page page;
    uint64_t words[32];
} mapping = {.page = {.data_offset = offsetof(struct mapping, words), .data_size = 32 * 8}};
static struct precise_sample sample;

static void add_word(uint64_t word)
{
    mapping.words[mapping.page.data_head / 8 % ARRAY_SIZE(mapping.words)] = word;
    mapping.page.data_head += 8;
}

static void add_record(uint64_t type, uint64_t misc, const uint64_t *words, size_t size)
{
    add_word(type | misc << 32 | (size + 8) << 48);
    for (size_t i = 0; i < size / 8; i++)
        add_word(words[i]);
}

static bool read_sample(enum precise_kind kind, bool is_ibs)
{
    return perf_read_sample(&(struct perf_ring){&mapping.page, kind, is_ibs}, &sample);
}

TEST(test_read_sample_takes_oldest_at_every_ring_offset)
{
    for (uint64_t pc = 1; pc <= ARRAY_SIZE(mapping.words); pc++) {
        ADD_RECORD(PERF_RECORD_THROTTLE, 0, 1, 2);
        ADD_RECORD(PERF_RECORD_SAMPLE, EXACT, pc);
        ADD_RECORD(PERF_RECORD_SAMPLE, EXACT, 0x999);
        assert_true(read_sample(PRECISE_EVENT, false));
        assert_int_equal(sample.pc, pc);
        assert_false(read_sample(PRECISE_EVENT, false));
    }
}

TEST(test_inexact_sample_has_no_address)
{
    ADD_RECORD(PERF_RECORD_SAMPLE, 0, 0x1000, 0x2000, 5, 0x229080142);
    assert_true(read_sample(PRECISE_LOADS, true));
    assert_true(sample.pc == 0 && !sample.is_load);
}

#define HIT(level) (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level))
#define REMOTE(level) (PERF_MEM_S(LVLNUM, level) | PERF_MEM_S(REMOTE, REMOTE))

TEST(test_load_sample_has_data_source)
{
    static const struct {
        uint64_t bits;
        enum data_source pebs, ibs;
    } cases[] = {
        {HIT(L1), DATA_L1, DATA_L1},
        {HIT(LFB), DATA_FILL_BUFFER, DATA_FILL_BUFFER},
        {HIT(L3) | PERF_MEM_S(SNOOP, HITM), DATA_PEER_CACHE, DATA_L3},
        {HIT(REM_CCE1), DATA_REMOTE_CACHE, DATA_PEER_CACHE},
        {HIT(LOC_RAM), DATA_DRAM, DATA_DRAM},
        {REMOTE(RAM), DATA_REMOTE_DRAM, DATA_REMOTE_DRAM},
        {REMOTE(ANY_CACHE), DATA_REMOTE_CACHE, DATA_REMOTE_CACHE},
        {REMOTE(PMEM), DATA_OTHER_MEMORY, DATA_OTHER_MEMORY},
        {PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVLNUM, L3), DATA_UNKNOWN, DATA_UNKNOWN},
    };
    for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
        bool is_ibs = i % 2;
        ADD_RECORD(PERF_RECORD_SAMPLE, EXACT, 0x1000, 0x2000, 14,
                   cases[i / 2].bits | PERF_MEM_S(OP, LOAD) | (is_ibs ? PERF_MEM_S(TLB, MISS) : 0));
        assert_true(read_sample(PRECISE_LOADS, is_ibs) && sample.is_load);
        assert_true(sample.load.address == 0x2000 && sample.load.latency == 14);
        assert_int_equal(sample.load.source, is_ibs ? cases[i / 2].ibs : cases[i / 2].pebs);
        assert_int_equal(sample.load.missed_tlb, is_ibs);
    }
}

TEST(test_branch_sample_omits_empty_and_wrong_path_entries)
{
    ADD_RECORD(PERF_RECORD_SAMPLE, 0, 4, 0x10, 0x20, 1, 0x30, 0x40, BIT(24), 0, 0, 0, 0x50, 0x60,
               2);
    assert_true(read_sample(PRECISE_BRANCHES, false));
    assert_int_equal(sample.branch_count, 2);
    assert_true(sample.branches[0].from == 0x10 && sample.branches[0].is_mispredicted);
    assert_true(sample.branches[1].to == 0x60 && !sample.branches[1].is_mispredicted);
}
