/* Tests turbo, clock, prefetcher, lfence and XCR0 control, on real CPUID values and fake MSRs. */
#include "arch/prefetch.h"
#include "arch/x86_64/bare/hw/controls.h"
#include "lib/json.h"
#include "tests/unit/support/fake_cpu.h"
#include "tests/unit/support/unit.h"

enum {
    PERF_STATUS = 0x198,
    PERF_CTL = 0x199,
    THERM_STATUS = 0x19c,
    MISC_ENABLE = 0x1a0,
    PREFETCH = 0x1a4,
    PM_ENABLE = 0x770,
    HWP_REQUEST = 0x774,
};
#define HWCR 0xc0010015
#define DE_CFG 0xc0011029
#define TURBO_DISABLE BIT(38)

static struct msr {
    uint64_t value, initial;
    uint32_t index;
    bool locked;
} msrs[16];
static size_t msr_count, write_count;
static struct cpu_info cpu;
static struct msr_overrides overrides;
static struct error error;

static struct msr *find_msr(uint32_t index)
{
    for (size_t i = 0; i < msr_count; i++)
        if (msrs[i].index == index)
            return &msrs[i];
    return nullptr;
}

static bool read_msr(uint32_t index, uint64_t *value)
{
    *value = find_msr(index) ? find_msr(index)->value : 0;
    return find_msr(index) != nullptr;
}

static bool write_msr(uint32_t index, uint64_t value)
{
    assert_int_not_equal(index, PM_ENABLE);
    write_count++;
    if (find_msr(index) && !find_msr(index)->locked)
        find_msr(index)->value = value;
    return find_msr(index) != nullptr;
}

static struct msr *set_msr(uint32_t index, uint64_t value)
{
    struct msr *msr = find_msr(index) ? find_msr(index) : &msrs[msr_count++];
    *msr = (struct msr){value, value, index, false};
    return msr;
}

static void load_cpu(const char *name)
{
    fake_cpu_load(name);
    cpu_identify(&cpu);
    fake_msr_read = read_msr;
    fake_msr_write = write_msr;
    msr_count = write_count = overrides.count = 0;
}

/* A 4.0 GHz part that boosts to 4.2 and was left at 0.8. */
static void load_skylake(void)
{
    load_cpu("skylake");
    fake_cpu_get_leaf(6, 0)->eax |= 2; /* the part that was dumped has no turbo */
    set_msr(MISC_ENABLE, 0x850089);
    set_msr(0xce, 0x80838f1012800);
    set_msr(0x1ad, 0x2828282a);
    set_msr(PERF_CTL, 0x800);
    set_msr(PERF_STATUS, 0x2800);
    set_msr(PM_ENABLE, 0);
    set_msr(PREFETCH, 0);
}

static void load_zen4(void)
{
    load_cpu("zen4");
    fake_cpu_get_leaf(0x80000007, 0)->edx = 0x6799;
    fake_cpu_get_leaf(0x80000021, 0)->eax = 0x62fcf;
    set_msr(HWCR, 0x9000010);
    set_msr(0xc0010062, 2);
    set_msr(0xc0010063, 0);
    set_msr(0xc0000108, 0x3c0);
}

static bool apply_prefetch_list(const char *list)
{
    struct switch_list request;
    assert_true(prefetch_parse(list, &request, &error));
    return prefetchers_apply(&overrides, &cpu, &request, &error);
}

static void assert_state(const char *expected)
{
    struct text out = {};
    json_open(&out, nullptr);
    frequency_describe(&cpu, &out);
    prefetchers_describe(&cpu, &out);
    assert_mentions(out.data, expected);
    text_free(&out);
}

static void assert_restored(void)
{
    msr_overrides_restore(&overrides);
    for (size_t i = 0; i < msr_count; i++)
        assert_int_equal(msrs[i].value, msrs[i].initial);
}

TEST(test_frequency_apply_pins_speedstep_base_ratio)
{
    load_skylake();
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    assert_int_equal(find_msr(MISC_ENABLE)->value, 0x850089 | TURBO_DISABLE);
    assert_int_equal(find_msr(PERF_CTL)->value, 0x2800);
    assert_state("\"turbo\":\"off\",\"clock\":\"pinned\",\"clock_control\":\"speedstep\","
                 "\"clock_request\":40");
    assert_restored();
}

TEST(test_frequency_describe_checks_observed_ratio)
{
    load_skylake();
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    set_msr(PERF_STATUS, 0x2300);
    assert_state("\"clock\":\"free\",\"clock_control\":\"speedstep\",\"clock_request\":40,"
                 "\"observed_ratio\":35");
    set_msr(PERF_STATUS, 0);
    assert_state("\"clock\":\"unknown\"");
    set_msr(PERF_STATUS, 0x2800);
    set_msr(0x1aa, BIT(18));
    assert_state("\"clock\":\"free\",\"clock_control\":\"out of band\"");

    load_zen4();
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    set_msr(0xc0010063, 1);
    assert_state("\"clock\":\"free\"");
}

TEST(test_frequency_describe_tdp_level_and_uncore)
{
    load_skylake();
    set_msr(0xce, 0x80838f1012800 | BIT(34));
    set_msr(0x64b, 1);
    set_msr(0x649, 0x1900c8);
    set_msr(PERF_STATUS, 0x1900);
    set_msr(0x620, 0x0c18);
    set_msr(0x621, 0x10);
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    assert_state("\"clock\":\"pinned\",\"clock_control\":\"speedstep\",\"clock_request\":25");
    assert_state("\"uncore_clock\":\"free\",\"uncore_ratio\":16");
}

TEST(test_frequency_apply_turbo_on_requests_max_ratio)
{
    load_skylake();
    set_msr(MISC_ENABLE, 0x850089 | TURBO_DISABLE);
    assert_true(frequency_apply(&overrides, &cpu, TURBO_ON, &error));
    assert_int_equal(find_msr(PERF_CTL)->value, 0x2a00);
    assert_state("\"turbo\":\"on\",\"clock\":\"free\"");
    assert_restored();
}

TEST(test_frequency_apply_keep_writes_nothing)
{
    load_skylake();
    assert_true(frequency_apply(&overrides, &cpu, TURBO_KEEP, &error));
    assert_true(prefetchers_apply(&overrides, &cpu, &(struct switch_list){}, &error));
    assert_restored();
    assert_int_equal(write_count, 0);
}

TEST(test_frequency_apply_uses_enabled_hwp)
{
    load_skylake();
    set_msr(PM_ENABLE, 1);
    set_msr(0x771, 0x0109282a);
    set_msr(HWP_REQUEST, BIT(42) | 0x8000ff01);
    assert_state("\"clock\":\"free\",\"clock_control\":\"hwp\"");
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    assert_int_equal(find_msr(HWP_REQUEST)->value, 0x80282828);
    assert_int_equal(find_msr(PERF_CTL)->value, 0x800);
    assert_state("\"clock\":\"pinned\"");
    assert_restored();
}

TEST(test_frequency_apply_amd_p0_or_nominal_level)
{
    load_zen4();
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    assert_int_equal(find_msr(HWCR)->value, 0xb000010);
    assert_state("\"turbo\":\"off\",\"clock\":\"pinned\",\"clock_control\":\"p-state\","
                 "\"clock_request\":0");
    find_msr(HWCR)->initial =
        (find_msr(HWCR)->value |= BIT(30)) & ~BIT(25); /* the PMU driver's bit */
    msr_overrides_reapply(&overrides);
    assert_restored();

    fake_cpu_get_leaf(0x80000008, 0)->ebx = 1U << 27;
    set_msr(0xc00102b0, 0xa6781e0f);
    set_msr(0xc00102b1, 1);
    set_msr(0xc00102b3, 0x0fa6);
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    assert_int_equal(find_msr(0xc00102b3)->value, 0x787878);
    assert_restored();
}

TEST(test_frequency_describe_locked_msr)
{
    load_skylake();
    find_msr(MISC_ENABLE)->locked = true;
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    assert_state("\"turbo\":\"on\",\"clock\":\"free\"");
}

TEST(test_frequency_apply_rejects_unavailable_turbo)
{
    load_skylake();
    set_msr(MISC_ENABLE, TURBO_DISABLE)->locked = true;
    assert_false(frequency_apply(&overrides, &cpu, TURBO_ON, &error));
    assert_mentions(error.message, "locked");
    load_cpu("zen2");
    assert_false(frequency_apply(&overrides, &cpu, TURBO_ON, &error));
}

TEST(test_controls_unknown_under_hypervisor)
{
    load_skylake();
    snprintf(cpu.hypervisor, sizeof cpu.hypervisor, "KVMKVMKVM");
    set_msr(THERM_STATUS, 0);
    struct disturbance_probes probes = {};
    frequency_add_probes(&cpu, &probes);
    assert_int_equal(probes.count, 0);
    assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
    assert_false(frequency_apply(&overrides, &cpu, TURBO_ON, &error));
    assert_false(apply_prefetch_list("on"));
    assert_state("\"turbo\":\"unknown\",\"clock\":\"unknown\",\"clock_control\":\"unknown\","
                 "\"prefetchers\":\"unknown\"");
    assert_int_equal(write_count, 0);
}

TEST(test_controls_tolerate_absent_msrs)
{
    for (size_t i = 0; fake_cpu_get_name(i); i++) {
        load_cpu(fake_cpu_get_name(i));
        assert_true(frequency_apply(&overrides, &cpu, TURBO_OFF, &error));
        assert_false(apply_prefetch_list("off"));
        assert_state("\"clock\":\"unknown\"");
    }
}

TEST(test_frequency_add_probes_throttling)
{
    load_skylake();
    set_msr(THERM_STATUS, 0x88420803);
    struct disturbance_probes probes = {};
    frequency_add_probes(&cpu, &probes);
    assert_true(probes.items[0].kind == DISTURBANCE_THROTTLE &&
                probes.items[1].kind == DISTURBANCE_CLOCK_RATIO);
    assert_int_equal(probes.items[0].active_mask, 0xf);
    assert_int_equal(probes.items[1].probe.mask, 0xff00);
    frequency_clear_throttle_log();
    assert_int_equal(find_msr(THERM_STATUS)->value, 0x800);
}

TEST(test_prefetchers_apply_off_per_model)
{
    static const struct {
        const char *name;
        uint32_t index;
        uint64_t off;
    } cases[] = {
        {"core2", MISC_ENABLE, 0xa000080200}, {"nehalem", PREFETCH, 0xf},
        {"icelake", PREFETCH, 0xf},           {"goldmont-plus", PREFETCH, 0x5},
        {"sapphirerapids", PREFETCH, 0x2f},   {"alderlake-p", PREFETCH, 0x2f},
        {"alderlake-e", PREFETCH, 0x3d},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        load_cpu(cases[i].name);
        set_msr(cases[i].index, 0);
        assert_state("\"prefetchers\":\"on\"");
        assert_true(apply_prefetch_list("off"));
        assert_int_equal(find_msr(cases[i].index)->value, cases[i].off);
        assert_state("\"prefetchers\":\"off\"");
        assert_restored();
    }
    load_zen4();
    assert_true(apply_prefetch_list("off"));
    assert_int_equal(find_msr(0xc0000108)->value, 0x3ef);
}

TEST(test_prefetchers_apply_individual_settings)
{
    load_skylake();
    assert_true(apply_prefetch_list("off,L1-IP=On"));
    assert_int_equal(find_msr(PREFETCH)->value, 0x7);
    assert_state("\"l1-stream=off,l1-ip=on,l2-stream=off,l2-adjacent=off\"");

    find_msr(PREFETCH)->value = 0;
    msr_overrides_reapply(&overrides);
    assert_int_equal(find_msr(PREFETCH)->value, 0x7);

    assert_false(apply_prefetch_list("l2-amp=off"));
    assert_mentions(error.message, "no control for l2-amp; it has l1-stream=off,");
    find_msr(PREFETCH)->locked = true;
    assert_false(apply_prefetch_list("on"));
    assert_mentions(error.message, "refused");
}

TEST(test_prefetch_parse_rejects_invalid_list)
{
    static const char *const cases[][2] = {
        {"", "'' is not on, off"},         {"on,", "'' is not"},
        {"l1-ip", "'l1-ip' is not on"},    {"l1-ip=0", "'l1-ip=0' is not"},
        {"l3=off", "'l3'; the names are"}, {"=on", "called ''"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_false(prefetch_parse(cases[i][0], &(struct switch_list){}, &error));
        assert_mentions(error.message, cases[i][1]);
    }
}

TEST(test_lfence_make_serializing_on_amd)
{
    load_cpu("zen2");
    assert_string_equal(lfence_make_serializing(&overrides, &cpu), "not serialising");
    set_msr(DE_CFG, 0x4000);
    assert_string_equal(lfence_make_serializing(&overrides, &cpu), "made serialising");
    assert_int_equal(find_msr(DE_CFG)->value, 0x4002);
    assert_restored();

    find_msr(DE_CFG)->locked = true;
    snprintf(cpu.hypervisor, sizeof cpu.hypervisor, "KVMKVMKVM");
    assert_string_equal(lfence_make_serializing(&overrides, &cpu), "unknown");
    load_zen4();
    assert_string_equal(lfence_make_serializing(&overrides, &cpu), "serialising");
}

TEST(test_xcr0_choose_per_model)
{
    static const struct {
        const char *name;
        uint64_t xcr0;
        const char *state;
    } cases[] = {
        {"nehalem", 0x3, "sse"},     {"skylake", 0x7, "avx"},
        {"icelake", 0xe7, "avx512"}, {"sapphirerapids", 0x600e7, "amx"},
        {"alderlake-p", 0x7, "avx"}, {"lunarlake-e", 0x7, "avx"},
        {"zen2", 0x7, "avx"},        {"zen4", 0xe7, "avx512"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        load_cpu(cases[i].name);
        assert_int_equal(xcr0_choose(cpuid_get_leaf(0xd, 0).eax), cases[i].xcr0);
        assert_string_equal(xcr0_get_name(cases[i].xcr0), cases[i].state);
    }
    /* XSETBV faults on half of a group, and on AVX-512 without AVX. */
    assert_int_equal(xcr0_choose(0x20067), 0x7);
    assert_int_equal(xcr0_choose(0xe3), 0x3);
}
