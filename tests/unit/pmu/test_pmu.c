/* Tests what the x86 drivers read from CPUID and write to a fake array of MSRs. */
#include "lib/json.h"
#include "pmu/driver.h"
#include "pmu/x86_64/perfmon.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

#define FIXED(n) BIT(PMU_FIRST_FIXED + (n))
#define COUNTERS(programmable, fixed) ((programmable) | (uint64_t)(fixed) << PMU_FIRST_FIXED)

static struct msr {
    uint32_t index;
    uint64_t value, initial;
} msrs[96];
static size_t msr_count;
static struct text written;

static struct msr *find_msr(uint32_t index)
{
    for (size_t i = 0; i < msr_count; i++)
        if (msrs[i].index == index)
            return &msrs[i];
    return nullptr;
}

static bool read_msr(uint32_t index, uint64_t *value)
{
    return find_msr(index) && (*value = find_msr(index)->value, true);
}

static bool write_msr(uint32_t index, uint64_t value)
{
    text_printf(&written, "%x=%lx ", index, value);
    return find_msr(index) && (find_msr(index)->value = value, true);
}

static void set_msr(uint32_t index, uint64_t value)
{
    *(find_msr(index) ? find_msr(index) : &msrs[msr_count++]) = (struct msr){index, value, value};
}

static void set_msr_range(uint32_t first, uint32_t count, uint32_t step, uint64_t value)
{
    for (uint32_t i = 0; i < count; i++)
        set_msr(first + i * step, value + i);
}

/* Selects a fake CPU with stale values in Intel's first four counters and AMD's six. */
static void select_cpu(const char *name)
{
    fake_cpu_load(name);
    fake_msr_read = read_msr;
    fake_msr_write = write_msr;
    msr_count = 0;
    text_free(&written);
    set_msr_range(0xc1, 4, 1, 0x7000);
    set_msr_range(0x186, 4, 1, 0x03412e);
    set_msr_range(0x309, 4, 1, 0xfffffffffff0);
    set_msr(0x38d, 0x888);
    set_msr(0x38f, 0x200000005);
    set_msr_range(0x1a6, 2, 1, 0x55);
    set_msr(0x1d9, 0x1000);
    set_msr_range(0xc0010200, 12, 1, 0x1234);
}

static struct pmu *acquire_pmu(void)
{
    struct pmu *pmu = fake_pmu_identify();
    pmu_acquire(pmu);
    return pmu;
}

static struct event events[4];

#define ARM(pmu, ...) arm_events(pmu, (const char *[]){__VA_ARGS__, nullptr})

static void arm_events(struct pmu *pmu, const char *const *names)
{
    size_t count = 0;
    for (; names[count]; count++)
        pmu_resolve_event(pmu, names[count], &events[count]);
    pmu_arm_pass(pmu, events, count, pmu_assign_counters(pmu, events, count) - 1);
}

static void assert_restores(struct pmu *pmu)
{
    pmu_release(pmu);
    for (size_t i = 0; i < msr_count; i++)
        if (msrs[i].value != msrs[i].initial)
            fail_msg("MSR 0x%x was 0x%lx, is 0x%lx", msrs[i].index, msrs[i].initial, msrs[i].value);
}

TEST(test_identify_finds_counters_of_each_cpu)
{
    static const struct {
        const char *name;
        uint64_t present;
        unsigned version;
    } cases[] = {
        {"core2", COUNTERS(0x3, 0x7), 2},
        {"nehalem", COUNTERS(0xf, 0x7), 3},
        {"sandybridge", COUNTERS(0xff, 0x7), 3},
        {"haswell", COUNTERS(0xf, 0x7), 3},
        {"skylake", COUNTERS(0xf, 0x7), 4},
        {"goldmont-plus", COUNTERS(0xf, 0x7), 4},
        {"icelake", COUNTERS(0xff, 0xf), 5},
        {"sapphirerapids", COUNTERS(0xff, 0xf), 5},
        {"alderlake-p", COUNTERS(0xff, 0xf), 5},
        {"alderlake-e", COUNTERS(0x3f, 0x7), 5},
        {"meteorlake-p", COUNTERS(0xff, 0xf), 5},
        {"meteorlake-e", COUNTERS(0xff, 0x7), 5},
        {"lunarlake-p", COUNTERS(0x3ff, 0xf), 6},
        {"lunarlake-e", COUNTERS(0xff, 0x77), 6},
        {"k10", 0xf, 1},
        {"zen2", 0x3f, 1},
        {"zen4", 0x3f, 2},
        {"zen5", 0x3f, 2},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct pmu *pmu = fake_pmu_select(cases[i].name);
        assert_int_equal(pmu->present, cases[i].present);
        assert_int_equal(pmu->version, cases[i].version);
        assert_int_equal(pmu->width, i ? 48 : 40);
    }
}

TEST(test_identify_handles_alder_lake_without_efficiency_cores)
{
    fake_cpu_load("alderlake-p");
    *fake_cpu_get_leaf(0xa, 0) = (struct cpuid){0x08300805, 0, 0xf, 0x8604};
    fake_cpu_get_leaf(0x1a, 0)->eax = 0;
    assert_int_equal(fake_pmu_identify()->present, COUNTERS(0xff, 0xf));
    assert_int_equal(fake_pmu_identify()->key.type, CORE_PERFORMANCE);
}

TEST(test_identify_disables_counter_3_for_tsx_erratum)
{
    assert_int_equal(fake_pmu_select("skylake")->usable, COUNTERS(0x7, 0x7));
    fake_cpu_get_leaf(7, 0)->edx |= 1U << 11;
    assert_int_equal(fake_pmu_identify()->usable, COUNTERS(0xf, 0x7));
}

TEST(test_acquire_explains_missing_pmu)
{
    static const char *const causes[][3] = {
        {"zen2", "TCGTCGTCGTCG", "plain QEMU"},
        {"zen2", "KVMKVMKVM", "kvm.enable_pmu"},
        {"alderlake-p", "KVMKVMKVM", "hybrid"},
        {"icelake", "VMwareVMware", "hides the PMU"},
        {"icelake", nullptr, "firmware has turned it off"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
        fake_cpu_load(causes[i][0]);
        fake_cpu_get_leaf(0xa, 0)->eax = 0;
        if (causes[i][1])
            fake_cpu_set_hypervisor(causes[i][1]);
        struct pmu *pmu = acquire_pmu();
        assert_null(pmu->driver);
        assert_mentions(pmu->unavailable_reason, causes[i][2]);
        ARM(pmu, "cycles", "msr/0x10/");
        assert_string_equal(events[0].reason, pmu->unavailable_reason);
        assert_mentions(events[1].reason, "has no MSR 0x10");
        assert_true(pmu_verify_counters(pmu, true));
        pmu_release(pmu);
    }
}

TEST(test_arm_pass_programs_intel_counters)
{
    select_cpu("haswell");
    struct pmu *pmu = acquire_pmu();
    assert_int_equal(find_msr(0x1d9)->value, 0);
    ARM(pmu, "cycles:u", "instructions", "r0c000ca3", "r01bb:offcore_rsp=0x10001");
    assert_int_equal(find_msr(0x38d)->value, 0x23);
    assert_int_equal(find_msr(0x188)->value, 0x0c430ca3);
    assert_int_equal(find_msr(0x186)->value, 0x4301bb);
    assert_int_equal(find_msr(0x1a7)->value, 0x10001);
    assert_int_equal(find_msr(0x38f)->value, 0x300000005);
    assert_int_equal(find_msr(0x309)->value, 0);
    assert_int_equal(events[0].probe.index, 0x40000001);
    assert_int_equal(events[2].probe.index, 2);
    assert_int_equal(events[2].probe.mask, BIT(48) - 1);
    assert_restores(pmu);
}

TEST(test_acquire_uses_smm_freeze_and_full_width_writes)
{
    select_cpu("skylake");
    set_msr(0x345, 0x3000);
    set_msr_range(0x4c1, 4, 1, 0xffffffff0000);
    struct pmu *pmu = acquire_pmu();
    assert_true(pmu->state.freezes_in_smm);
    assert_int_equal(find_msr(0x1d9)->value, 0x4000);
    ARM(pmu, "branches");
    assert_int_equal(find_msr(0x4c1)->value, 0);
    assert_restores(pmu);
}

TEST(test_watchdog_persists_across_passes_until_released)
{
    select_cpu("haswell");
    struct pmu *pmu = acquire_pmu();
    assert_true(pmu_reserve_watchdog(pmu, true));
    pmu_set_watchdog(pmu, BIT(40));
    ARM(pmu, "cycles", "branches:alone");
    pmu_disarm_pass(pmu);
    assert_true(events[0].counter == 0 && !events[1].reason[0]);
    assert_int_equal(find_msr(0x38d)->value, 0xb0);
    assert_int_equal(find_msr(0x30a)->value, BIT(48) - BIT(40));
    assert_int_equal(find_msr(0x38f)->value, FIXED(1));
    pmu_reserve_watchdog(pmu, false);
    assert_int_equal(find_msr(0x38d)->value, 0);
    assert_int_equal(pmu->usable, pmu->present);
    assert_restores(pmu);
}

TEST(test_watchdog_on_programmable_counter_rejects_alone_event)
{
    select_cpu("haswell");
    struct pmu *pmu = acquire_pmu();
    pmu_disable_counter(pmu, PMU_FIRST_FIXED + 1, "dead");
    assert_true(pmu_reserve_watchdog(pmu, true));
    pmu_set_watchdog(pmu, BIT(40));
    assert_int_equal(find_msr(0x189)->value, 0x53003c);
    assert_int_equal(find_msr(0xc4)->value, BIT(48) - INT32_MAX);
    ARM(pmu, "branches:alone");
    assert_mentions(events[0].reason, "must count alone");
    pmu_reserve_watchdog(pmu, false);
    for (unsigned counter = 0; counter < 3; counter++)
        pmu_disable_counter(pmu, counter, "dead");
    assert_false(pmu_reserve_watchdog(pmu, true));
    assert_restores(pmu);
}

TEST(test_acquire_skips_firmware_and_missing_counters)
{
    select_cpu("icelake");
    set_msr(0x186, 0x4300c0);
    set_msr(0x38d, 0x0b0);
    struct pmu *pmu = acquire_pmu();
    ARM(pmu, "cycles", "instructions");
    assert_int_equal(pmu->usable, COUNTERS(0xe, 0xd));
    assert_int_equal(find_msr(0x38d)->value, 0x0b3);
    assert_int_equal(find_msr(0x38f)->value, 0x300000003);
    ARM(pmu, "branches:alone");
    assert_mentions(events[0].reason, "must count alone");
    assert_true(!strstr(written.data, "186=") && !strstr(written.data, "30a="));
    struct text record = {};
    pmu_describe(pmu, &record);
    assert_mentions(record.data,
                    "{\"counter\":\"fixed counter 1\",\"reason\":\"in use by firmware\"}");
    assert_mentions(record.data,
                    "{\"counter\":\"counter 7\",\"reason\":\"the counter's MSRs do not exist\"}");
    text_free(&record);
    assert_restores(pmu);
}

TEST(test_verify_counters_disables_changed_only_on_request)
{
    select_cpu("haswell");
    struct pmu *pmu = acquire_pmu();
    ARM(pmu, "r01b7:offcore_rsp=1");
    assert_true(pmu_verify_counters(pmu, true));
    const uint32_t modified[] = {0x186, 0x1a6, 0x38f, 0x189};
    for (size_t i = 0; i < ARRAY_SIZE(modified); i++) {
        find_msr(modified[i])->value ^= 1;
        assert_false(pmu_verify_counters(pmu, false));
        ARM(pmu, "r01b7:offcore_rsp=1");
        assert_true(pmu_verify_counters(pmu, false));
    }
    assert_int_equal(pmu->usable, pmu->present);
    set_msr(0x186, 0x43003c);
    set_msr(0xc1, 77);
    assert_false(pmu_verify_counters(pmu, true));
    assert_int_equal(pmu->usable, pmu->present & ~BIT(0));
    assert_restores(pmu);
}

TEST(test_arm_pass_applies_nehalem_workaround)
{
    select_cpu("nehalem");
    struct pmu *pmu = acquire_pmu();
    ARM(pmu, "branches");
    const char *order[] = {"186=4300b5", "187=4300d2", "188=4300b1",
                           "189=4300b1", "38f=f ",     "186=4300c4"};
    const char *rest = written.data;
    for (size_t i = 0; i < ARRAY_SIZE(order); i++)
        assert_non_null(rest = strstr(rest, order[i]));
    assert_restores(pmu);
}

TEST(test_arm_pass_enables_load_tagging_for_ldlat)
{
    select_cpu("haswell");
    set_msr(0x3f6, 0);
    set_msr(0x3f1, 0x2);
    struct pmu *pmu = acquire_pmu();
    ARM(pmu, "r01cd:ldlat=8");
    assert_int_equal(find_msr(0x3f1)->value, BIT(3) | BIT(35));
    ARM(pmu, "r01c6:frontend=0x11");
    assert_mentions(events[0].reason, "MSR 0x3f7, which this core rejects");
    assert_restores(pmu);
}

TEST(test_arm_pass_on_amd_merges_pairs_and_counts_smis)
{
    struct probe probe;
    select_cpu("zen4");
    set_msr(0xc0000301, 0x3f);
    struct pmu *pmu = acquire_pmu();
    ARM(pmu, "rff03", "cycles");
    assert_true(strstr(written.data, "c0010202=f004000ff") <
                strstr(written.data, "c0010200=43ff03"));
    assert_int_equal(find_msr(0xc0010202)->value, 0xf004000ff);
    assert_true(pmu_get_smi_probe(pmu, &probe));
    assert_int_equal(probe.index, 5);
    assert_int_equal(find_msr(0xc001020a)->value, 0x43002b);
    assert_int_equal(find_msr(0xc0000301)->value, 0x27);
    ARM(pmu, "r0103", "r0203", "r0403");
    assert_false(pmu_get_smi_probe(pmu, &probe));
    assert_restores(pmu);
}

TEST(test_arm_pass_sets_energy_scale)
{
    select_cpu("icelake");
    set_msr(0x606, 0xa0e03);
    set_msr(0x611, 5);
    set_msr(0x619, 5);
    set_msr(0x639, 0);
    struct pmu *pmu = acquire_pmu();
    ARM(pmu, "energy-pkg", "energy-ram", "energy-cores", "energy-gpu");
    assert_true(events[0].scale == 1e9 / 16384 && events[1].scale == 1e9 / 65536);
    assert_string_equal(events[0].unit, "nJ");
    assert_mentions(events[2].reason, "does not count");
    assert_mentions(events[3].reason, "has no MSR 0x641");
}

TEST(test_arm_pass_rejects_zero_msr_under_hypervisor)
{
    struct probe probe;
    for (int guest = 0; guest < 2; guest++) {
        select_cpu("icelake");
        if (guest)
            fake_cpu_set_hypervisor("KVMKVMKVM");
        set_msr(0x34, 0);
        set_msr(0x3fd, 0);
        struct pmu *pmu = acquire_pmu();
        ARM(pmu, "smi-count", "core-c6-residency", "msr/0x3fd/");
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(strstr(events[i].reason, "hypervisor") != nullptr, guest);
        assert_int_equal(pmu_get_smi_probe(pmu, &probe), !guest);
    }
}

TEST(test_arm_pass_undoes_user_writes_of_previous_pass)
{
    select_cpu("skylake");
    set_msr_range(0x700, 7, 1, 9);
    struct pmu *pmu = acquire_pmu();
    ARM(pmu, "msr/0x706,0x700=1,0x700=0x408f34,0x186=0x4300c0/");
    assert_int_equal(find_msr(0x700)->value, 0x408f34);
    assert_true(!events[0].reason[0] && pmu_verify_counters(pmu, true));
    ARM(pmu, "msr/0x706,0x700=1,0xe01=1/");
    assert_mentions(events[0].reason, "MSR 0xe01");
    assert_int_equal(find_msr(0x700)->value, 9);
    assert_restores(pmu);
}

TEST(test_plan_check_covers_every_counter)
{
    struct event pair[2];
    for (size_t i = 0; fake_cpu_get_name(i); i++) {
        struct pmu *pmu = fake_pmu_select(fake_cpu_get_name(i));
        EACH_COUNTER (counter, pmu->usable) {
            enum check_reference reference = pmu_plan_check(pmu, (unsigned)counter, pair, pair + 1);
            assert_int_equal(pair[0].counters, BIT(counter));
            assert_int_equal(reference, counter <= PMU_FIRST_FIXED ? REFERENCE_INSTRUCTIONS
                                        : BIT(counter) != FIXED(2) ? REFERENCE_EVENT
                                        : pmu->cpu.hypervisor[0]   ? REFERENCE_NONE
                                                                   : REFERENCE_CLOCK);
            if (reference == REFERENCE_EVENT)
                assert_true(pmu_assign_counters(pmu, pair, 2) == 1 &&
                            pair[1].counter < PMU_FIRST_FIXED);
        }
    }
}

TEST(test_get_zen_generation_splits_family_19h_by_model)
{
    for (unsigned model = 0; model < 0xb0; model++)
        assert_int_equal(amd_get_zen_generation(&(struct cpu_info){.family = 0x19, .model = model}),
                         model < 0x10 || (model >= 0x20 && model < 0x60) ? 3 : 4);
}
