/* Tests the x86 drivers of precise sampling against a fake array of MSRs. */
#include "arch/x86_64/calls.h"
#include "pmu/overflow.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

#define FIXED_0 PMU_FIRST_FIXED
#define ENABLED_IN_BOTH_RINGS 0x430000

/* Every MSR exists, and is 0 until it is written. */
static struct register_write msrs[256], initial_msrs[256];
static size_t msr_count;
static uint32_t faulting_msr;

static struct precise_session session;
static const struct precise_driver *driver;
static uint64_t buffer[PRECISE_BUFFER_SIZE / 8];
static struct precise_sample sample;

static uint64_t *get_msr(uint32_t index)
{
    for (size_t i = 0; i < msr_count; i++)
        if (msrs[i].index == index)
            return &msrs[i].value;
    assert_true(msr_count < ARRAY_SIZE(msrs));
    msrs[msr_count] = (struct register_write){.index = index};
    return &msrs[msr_count++].value;
}

static bool read_msr(uint32_t index, uint64_t *value)
{
    *value = *get_msr(index);
    return true;
}

static bool write_msr(uint32_t index, uint64_t value)
{
    bool clears_status = index == 0x390 || index == 0xc0000302;
    if (index != faulting_msr && !clears_status)
        *get_msr(index) = value;
    return index != faulting_msr;
}

/* Selects the CPU `name`, which has `capabilities` in IA32_PERF_CAPABILITIES. */
static void select_cpu(const char *name, uint64_t capabilities)
{
    fake_cpu_load(name);
    fake_msr_read = read_msr;
    fake_msr_write = write_msr;
    msr_count = faulting_msr = 0;
    fake_cpu_get_leaf(1, 0)->ecx |= capabilities ? (uint32_t)BIT(15) : 0;
    fake_cpu_get_leaf(1, 0)->edx |= (uint32_t)BIT(21);
    fake_cpu_get_leaf(0x1c, 0)->eax = 0x4000000b;
    fake_cpu_get_leaf(0x1c, 0)->ebx = fake_cpu_get_leaf(0x1c, 0)->ecx = 7;
    if (strncmp(name, "zen", 3) == 0)
        fake_cpu_get_leaf(0x8000001b, 0)->eax = strcmp(name, "zen2") == 0 ? 0x3ff : 0xbff;
    *get_msr(0x345) = capabilities;
    *get_msr(0x600) = 0x1234000;
    *get_msr(0xc001103a) = 0x101;
}

enum : uint64_t { SKYLAKE = 0x33c5, ICE_LAKE = 0xf4c5, GOLDEN_COVE = 0xf4ff };

/* Plans, arms and starts sampling. Returns the reason for a failure, or "". */
static const char *start_session(enum precise_kind kind, const char *event_spec)
{
    memcpy(initial_msrs, msrs, sizeof(msrs));
    memset(initial_msrs + msr_count, 0, sizeof(msrs) - msr_count * sizeof(*msrs));
    session = (struct precise_session){fake_pmu_identify(), kind, .buffer = buffer};
    memset(buffer, 0, sizeof(buffer));
    pmu_acquire(session.pmu);
    if (event_spec)
        pmu_resolve_event(session.pmu, event_spec, &session.events[0]);
    driver = pmu_plan_precise(&session);
    if (driver)
        pmu_arm_pass(session.pmu, session.events, session.event_count, 0);
    if (driver && driver->arm(&session)) {
        driver->acknowledge(&session);
        driver->set_period(&session, 1000);
    }
    return session.events[0].reason;
}

/* Releases the PMU without cancelling the sample, as a fatal error does. */
static void assert_release_restores_msrs(void)
{
    pmu_release(session.pmu);
    for (size_t i = 0; i < msr_count; i++)
        if (msrs[i].value != initial_msrs[i].value)
            fail_msg("MSR 0x%x is 0x%lx", msrs[i].index, msrs[i].value);
}

static bool read_sample(void)
{
    return driver->read(&session, &sample, &(uint64_t){0});
}

TEST(test_pebs_chooses_precise_encoding_and_counter)
{
    static const struct {
        const char *cpu;
        uint64_t capabilities;
        const char *event;
        uint64_t code, counters;
    } cases[] = {
        {"skylake", SKYLAKE, "cycles", 0x108001c0, BIT(1)},
        {"skylake", SKYLAKE, "instructions", 0x01c0, BIT(1)},
        {"skylake", SKYLAKE, "branch-misses", 0x04c5, 0xf},
        {"skylake", SKYLAKE, "r20d1", 0x20d1, 0xf},
        {"icelake", ICE_LAKE, "cycles", 0x003c, 0xff},
        {"icelake", ICE_LAKE, "instructions", 0, BIT(FIXED_0)},
        {"sapphirerapids", GOLDEN_COVE, "branch-misses", 0x00c5, 0xff},
        {"sapphirerapids", GOLDEN_COVE, "r02c0", 0x02c0, 0xfe},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        select_cpu(cases[i].cpu, cases[i].capabilities);
        assert_string_equal(start_session(PRECISE_EVENT, cases[i].event), "");
        unsigned counter = session.events[0].counter;
        assert_true(cases[i].counters & BIT(counter));
        assert_int_equal(*get_msr(0x3f1), BIT(counter));
        assert_int_equal(*get_msr(0x600), OVERFLOW_PAGE_ADDRESS);
        if (counter < FIXED_0)
            assert_int_equal(*get_msr(0x186 + counter), ENABLED_IN_BOTH_RINGS | cases[i].code);
        assert_release_restores_msrs();
    }
}

TEST(test_pebs_decodes_load_of_each_format)
{
    static const struct {
        const char *cpu;
        uint64_t capabilities, size, ip_index, address_index, source, latency;
        size_t event_count;
        enum data_source expected;
    } cases[] = {
        {"skylake", SKYLAKE, 200, 22, 19, 0x1c, 321, 1, DATA_REMOTE_CACHE},
        {"icelake", ICE_LAKE, 64, 1, 4, 0x13, 321, 1, DATA_L2},
        {"sapphirerapids", GOLDEN_COVE, 64, 1, 4, 0x1a, UINT64_C(321) << 32 | 400, 2, DATA_DRAM},
        {"meteorlake-p", GOLDEN_COVE, 64, 1, 4, 0x16, UINT64_C(321) << 32 | 400, 1, DATA_L3},
        {"alderlake-e", GOLDEN_COVE, 64, 1, 4, 0x26, UINT64_C(321) << 32 | 400, 1, DATA_PEER_CACHE},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        select_cpu(cases[i].cpu, cases[i].capabilities);
        assert_string_equal(start_session(PRECISE_LOADS, nullptr), "");
        uint64_t counter = BIT(session.events[0].counter);
        assert_int_equal(session.event_count, cases[i].event_count);
        assert_int_equal(*get_msr(0x3f1), cases[i].size == 200 ? counter << 32 | counter : counter);
        assert_int_equal(*get_msr(0x3f6), 3);
        assert_int_equal(buffer[7] - buffer[4], cases[i].size);
        assert_false(read_sample());

        uint64_t *record = buffer + (buffer[4] - OVERFLOW_PAGE_ADDRESS) / 8;
        record[cases[i].ip_index] = 0x1000;
        memcpy(&record[cases[i].address_index],
               (uint64_t[]){0x2000, cases[i].source, cases[i].latency}, 3 * sizeof(uint64_t));
        buffer[5] += cases[i].size;
        assert_true(read_sample() && sample.is_load && sample.load.missed_tlb);
        assert_int_equal(sample.pc, 0x1000);
        assert_int_equal(sample.load.address, 0x2000);
        assert_int_equal(sample.load.source, cases[i].expected);
        assert_int_equal(sample.load.latency, 321);
        driver->acknowledge(&session);
        assert_false(read_sample());
        assert_release_restores_msrs();
    }
}

TEST(test_ibs_encodes_any_period_exactly)
{
    uint64_t seed = 1;
    select_cpu("zen4", 0);
    assert_string_equal(start_session(PRECISE_EVENT, "cycles"), "");
    assert_int_equal(session.extended_lvt, 2);
    for (int i = 0; i < 1000; i++) {
        uint64_t period = 150 + (random_next(&seed) % session.method.max_period * 3 / 2 >> i % 24);
        driver->set_period(&session, period);
        uint64_t control = *get_msr(0xc0011033);
        uint64_t limit = (control & 0xffff) << 4 | (control & GENMASK(26, 20));
        assert_int_equal(limit - (control >> 32), period);
        assert_int_equal(control & GENMASK(19, 16), BIT(17));
    }
    assert_release_restores_msrs();
}

TEST(test_ibs_decodes_data_sources)
{
    enum : uint64_t {
        LOAD = 0x20001 | UINT64_C(99) << 32,
        MISS = LOAD | 0x80,
        FAR = MISS | BIT(20)
    };
    static const struct {
        const char *cpu;
        uint64_t data2, data3;
        enum data_source source;
        uint32_t latency;
    } cases[] = {
        {"zen4", 3, LOAD, DATA_L1, 0},
        {"zen4", 3, MISS, DATA_L2, 99},
        {"zen4", 3, FAR | BIT(16), DATA_FILL_BUFFER, 99},
        {"zen4", 3, FAR | BIT(14), DATA_UNCACHED, 0},
        {"zen4", 1, FAR, DATA_L3, 99},
        {"zen4", 2, FAR, DATA_PEER_CACHE, 99},
        {"zen4", 0x13, FAR, DATA_REMOTE_DRAM, 99},
        {"zen4", 0x40, FAR, DATA_OTHER_MEMORY, 99},
        {"zen4", 4, FAR, DATA_UNKNOWN, 99},
        {"zen2", 2, FAR, DATA_L3, 99},
        {"zen2", 0x43, FAR, DATA_DRAM, 99},
        {"zen2", 4, FAR, DATA_REMOTE_CACHE, 99},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        select_cpu(cases[i].cpu, 0);
        assert_string_equal(start_session(PRECISE_LOADS, nullptr), "");
        assert_false(read_sample());
        *get_msr(0xc0011033) |= BIT(18);
        *get_msr(0xc0011036) = cases[i].data2;
        *get_msr(0xc0011037) = cases[i].data3;
        *get_msr(0xc0011038) = 0x2000;
        assert_true(read_sample() && sample.is_load && sample.load.address == 0x2000);
        assert_int_equal(sample.load.source, cases[i].source);
        assert_int_equal(sample.load.latency, cases[i].latency);
    }
    /* A software prefetch, and an invalid instruction pointer. */
    *get_msr(0xc0011037) |= BIT(21);
    *get_msr(0xc0011034) = 0x1000;
    *get_msr(0xc0011035) = BIT(38);
    assert_true(read_sample() && !sample.is_load && sample.pc == 0);
}

static void assert_two_branches_are_read(void)
{
    assert_true(read_sample());
    assert_int_equal(sample.branch_count, 2);
    assert_true(sample.branches[0].from == 0x10 && sample.branches[0].to == 0x20);
    assert_true(sample.branches[1].from == (uint64_t)-0x30 && sample.branches[1].to == 0x40);
    assert_true(sample.branches[0].is_mispredicted && !sample.branches[1].is_mispredicted);
}

TEST(test_lbr_reads_newest_first_and_only_when_frozen)
{
    static const struct {
        const char *cpu;
        uint64_t capabilities;
        uint32_t from, to, info, older;
    } cases[] = {{"skylake", SKYLAKE, 0x680, 0x6c0, 0xdc0, 31},
                 {"sapphirerapids", GOLDEN_COVE, 0x1500, 0x1600, 0x1200, 1}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        select_cpu(cases[i].cpu, cases[i].capabilities);
        *get_msr(cases[i].from) = 0x10;
        *get_msr(cases[i].to) = 0x20;
        *get_msr(cases[i].info) = BIT(63);
        *get_msr(cases[i].from + cases[i].older) = (uint64_t)-0x30;
        *get_msr(cases[i].to + cases[i].older) = 0x40;
        assert_string_equal(start_session(PRECISE_BRANCHES, nullptr), "");
        assert_true(*get_msr(0x1d9) & BIT(11));
        assert_false(read_sample());
        *get_msr(0x4c1 + session.events[0].counter) = 5;
        assert_true(read_sample() && sample.branch_count == 0);
        *get_msr(0x38e) = BIT(58);
        assert_two_branches_are_read();
        *get_msr(0x38e) = 0;
        assert_release_restores_msrs();
    }
}

TEST(test_amd_lbr_skips_wrong_path_and_erroneous_entries)
{
    static const uint64_t entries[] = {
        BIT(63) | 0x10, BIT(63) | 0x20,           0x50,           BIT(62) | 0x60,
        0x70,           BIT(63) | BIT(61) | 0x80, BIT(58) - 0x30, BIT(63) | BIT(62) | 0x40};
    select_cpu("zen4", 0);
    for (uint32_t i = 0; i < ARRAY_SIZE(entries); i++)
        *get_msr(0xc0010300 + i) = entries[i];
    assert_string_equal(start_session(PRECISE_BRANCHES, nullptr), "");
    assert_int_equal(*get_msr(0xc000010f), BIT(6));
    assert_true(session.entry_write.index == 0xc000010f && session.entry_write.value == 0);
    *get_msr(0xc0010201 + 2 * session.events[0].counter) = 5;
    assert_two_branches_are_read();
    assert_release_restores_msrs();
}

TEST(test_plan_precise_gives_reason_and_restores_msrs)
{
    static const struct {
        const char *cpu;
        uint64_t capabilities;
        enum precise_kind kind;
        const char *event, *reason;
        struct register_write preset;
    } cases[] = {
        {"haswell", 0x32c4, PRECISE_LOADS, .reason = "(format 2) are not supported"},
        {"haswell", 0x32c4, PRECISE_BRANCHES, .reason = "(format 4) are not supported"},
        {"goldmont-plus", 0x33c7, PRECISE_LOADS, .reason = "not supported"},
        {"meteorlake-e", GOLDEN_COVE, PRECISE_LOADS, .reason = "not supported"},
        {"lunarlake-p", 0xf6ff, PRECISE_EVENT, "cycles", .reason = "(format 6)"},
        {"icelake", 0x34c5, PRECISE_LOADS, .reason = "not supported"},
        {"icelake", 0xf4c0, PRECISE_BRANCHES, .reason = "no last branch records"},
        {"skylake", SKYLAKE, PRECISE_LOADS, .reason = "no PEBS", .preset = {0x1a0, BIT(12)}},
        {"skylake", SKYLAKE, PRECISE_EVENT, "cache-misses", .reason = "retired instructions"},
        {"icelake", ICE_LAKE, PRECISE_EVENT, "r00c4:cmask=2", .reason = "cmask"},
        {"k10", 0, PRECISE_LOADS, .reason = "IBS"},
        {"zen2", 0, PRECISE_BRANCHES, .reason = "lacks LbrExtV2"},
        {"zen4", 0, PRECISE_EVENT, "branch-misses", .reason = "only cycles"},
        {"zen4", 0, PRECISE_LOADS, .reason = "assigned an interrupt", .preset = {0xc001103a, 1}},
        {"zen4", 0, PRECISE_LOADS, .reason = "is using IBS", .preset = {0xc0011033, BIT(17)}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        select_cpu(cases[i].cpu, cases[i].capabilities);
        *get_msr(cases[i].preset.index) = cases[i].preset.value;
        assert_mentions(start_session(cases[i].kind, cases[i].event), cases[i].reason);
        assert_release_restores_msrs();
    }
    select_cpu("icelake", ICE_LAKE);
    fake_cpu_set_hypervisor("KVMKVMKVM");
    assert_mentions(start_session(PRECISE_LOADS, nullptr), "hypervisor");
    select_cpu("icelake", ICE_LAKE);
    faulting_msr = 0x3f2;
    assert_mentions(start_session(PRECISE_LOADS, nullptr), "rejects the value 0x1 for MSR 0x3f2");
    assert_release_restores_msrs();
}
