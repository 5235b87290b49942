/* Tests --speculation and --msr: their syntax, and their effect on fake MSRs of real CPUs. */
#include "arch/x86_64/bare/hw/job_settings.h"
#include "tests/unit/support/fake_cpu.h"
#include "tests/unit/support/unit.h"

enum { SPEC_CTRL = 0x48, MISC_ENABLE = 0x1a0, PREFETCH = 0x1a4 };
#define LS_CFG 0xc0011020
#define VIRT_SPEC_CTRL 0xc001011f

/* The CPU's only MSR. */
static struct fake_msr {
    uint32_t index;
    uint64_t value;
    uint64_t reserved_bits, ignored_bits, sticky_bits;
} msr;
static struct cpu_info cpu;
static struct msr_overrides overrides;
static struct cpu_settings settings;
static struct error error;
static struct text description;

static bool read_msr(uint32_t index, uint64_t *value)
{
    *value = index == msr.index ? msr.value : 0;
    return index == msr.index;
}

static bool write_msr(uint32_t index, uint64_t value)
{
    if (index != msr.index || value & msr.reserved_bits)
        return false;
    msr.value = (value & ~msr.ignored_bits) | (msr.value & (msr.ignored_bits | msr.sticky_bits));
    return true;
}

static void load_cpu(const char *name, struct fake_msr initial)
{
    fake_cpu_load(name);
    cpu_identify(&cpu);
    fake_msr_read = read_msr;
    fake_msr_write = write_msr;
    msr = initial;
    overrides.count = 0;
}

/* Lists all three controls, where the CPU's vendor does. */
static void add_control_flags(void)
{
    if (cpu.vendor == VENDOR_AMD) {
        fake_cpu_get_leaf(0x80000008, 0)->ebx |= 0x11008000;
        return;
    }
    fake_cpu_get_leaf(7, 0)->edx |= 0x88000000;
    fake_cpu_get_leaf(7, 2)->edx |= 1;
}

static bool apply_settings(const char *speculation, const char *msrs)
{
    settings = (struct cpu_settings){};
    assert_true(!speculation || cpu_settings_add_speculation(&settings, speculation, &error));
    assert_true(!msrs || cpu_settings_add_msrs(&settings, msrs, &error));
    return job_settings_apply(&overrides, &cpu, &settings, &error);
}

static const char *describe_state(void)
{
    text_truncate(&description, 0);
    job_settings_describe(&cpu, &settings, &description);
    return text_string(&description);
}

static int free_state(void **)
{
    text_free(&description);
    return 0;
}

TEST(test_cpu_settings_add_msrs_rejects_invalid_lists)
{
    static const char *const cases[][2] = {
        {"", "is not ADDRESS=VALUE"},
        {"0x1a4", "is not ADDRESS=VALUE"},
        {"0x1a4=", "is not ADDRESS=VALUE"},
        {"0x1a4=-1", "is not ADDRESS=VALUE"},
        {"0x1a4=1/", "is not ADDRESS=VALUE"},
        {"0x1a4=1,", "is not ADDRESS=VALUE"},
        {"1a4=1", "is not ADDRESS=VALUE"},
        {"0x1a4=0x10000000000000000", "64-bit"},
        {"0x1000001a4=1", "more than 32 bits"},
        {"0x1a4=0/0", "would set no bit"},
        {"0x1a4=3/1", "outside the mask"},
        {"16=0", "TSC"},
        {"0x38f=0", "-e"},
        {"0x830=0", "APIC"},
        {"0x277=0", "--memory"},
        {"0XC0000080=0", "sandbox"},
        {"0x770=1", "reset"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_false(cpu_settings_add_msrs(&(struct cpu_settings){}, cases[i][0], &error));
        assert_mentions(error.message, cases[i][1]);
    }
    settings = (struct cpu_settings){};
    for (unsigned i = 0; i <= MAX_MSR_SETTINGS; i++) {
        char item[32];
        snprintf(item, sizeof(item), "%u=0", 0xc90 + i);
        assert_int_equal(cpu_settings_add_msrs(&settings, item, &error), i < MAX_MSR_SETTINGS);
    }
    assert_mentions(error.message, "at most 16");
    assert_false(cpu_settings_check_arch(&settings, "aarch64", &error));
}

TEST(test_cpu_settings_add_speculation_requires_names)
{
    settings = (struct cpu_settings){};
    assert_false(cpu_settings_add_speculation(&settings, "off", &error));
    assert_false(cpu_settings_add_speculation(&settings, "ibrs=on", &error));
    assert_mentions(error.message, "ssbd, psfd, stibp");
    assert_true(cpu_settings_add_speculation(&settings, "ssbd=off,SSBD=On", &error));
    assert_int_equal(settings.speculation.on, BIT(SPECULATION_SSBD));
    assert_true(cpu_settings_check_arch(&settings, "aarch64", &error));
    assert_true(cpu_settings_add_speculation(&settings, "stibp=off", &error));
    assert_false(cpu_settings_check_arch(&settings, "aarch64", &error));
}

TEST(test_job_settings_apply_sets_and_restores_controls)
{
    static const char *const names[] = {"sapphirerapids", "lunarlake-e", "zen4", "zen5"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        load_cpu(names[i], (struct fake_msr){SPEC_CTRL, .value = 0x3});
        add_control_flags();
        assert_true(apply_settings("ssbd=on,psfd=on,stibp=off", nullptr));
        assert_int_equal(msr.value, 0x85);
        assert_mentions(describe_state(), "\"ssbd\":\"on\",\"psfd\":\"on\",\"stibp\":\"off\"");
        msr_overrides_restore(&overrides);
        assert_int_equal(msr.value, 0x3);
    }
    load_cpu("core2", (struct fake_msr){.index = SPEC_CTRL});
    assert_false(apply_settings("ssbd=off", nullptr));
    assert_mentions(error.message, "--speculation ssbd: CPUID does not list");
    assert_string_equal(describe_state(), "");
}

TEST(test_job_settings_apply_finds_legacy_amd_ssbd)
{
    load_cpu("zen2", (struct fake_msr){.index = LS_CFG});
    fake_cpu_get_leaf(0x80000008, 0)->ebx = 0;
    assert_true(apply_settings("ssbd=on", nullptr));
    assert_int_equal(msr.value, BIT(10));

    load_cpu("zen2", (struct fake_msr){.index = VIRT_SPEC_CTRL});
    fake_cpu_get_leaf(0x80000008, 0)->ebx = BIT(25);
    assert_true(apply_settings("ssbd=on", nullptr));
    assert_int_equal(msr.value, BIT(2));
}

TEST(test_job_settings_apply_rejects_ineffective_msrs)
{
    static const struct {
        struct fake_msr msr;
        const char *request, *message;
        uint64_t final_value;
    } cases[] = {
        {{.index = PREFETCH}, "0x1a5=1", "reading MSR 0x1a5 faults", 0},
        {{PREFETCH, .reserved_bits = 0x10}, "0x1a4=0x11", "writing 0x11 to MSR 0x1a4 faults", 0},
        {{PREFETCH, .ignored_bits = 2}, "0x1a4=3", "reads back as 0x1 after a write of 0x3", 0},
        {{PREFETCH, .sticky_bits = 2}, "0x1a4=3", "stays 0x2 until a reset", 2},
        {{.index = MISC_ENABLE}, "0x1a0=0x400001", "depends on its bits 0x400000", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        load_cpu("icelake", cases[i].msr);
        assert_false(apply_settings(nullptr, cases[i].request));
        assert_mentions(error.message, cases[i].message);
        assert_int_equal(msr.value, cases[i].final_value);
    }
}

TEST(test_job_settings_apply_rejects_conflicts_and_guests)
{
    load_cpu("zen4", (struct fake_msr){.index = SPEC_CTRL});
    add_control_flags();
    assert_false(apply_settings("ssbd=on", "0x48=2"));
    assert_mentions(error.message, "bits 0x4 are set by");

    load_cpu("zen4", (struct fake_msr){.index = SPEC_CTRL});
    add_control_flags();
    snprintf(cpu.hypervisor, sizeof(cpu.hypervisor), "KVM");
    assert_true(apply_settings("ssbd=on", "0x48=2/2"));
    assert_mentions(describe_state(), "\"msrs\":\"0x48=0x6\"");
    assert_false(apply_settings(nullptr, "0x1a4=0"));
    assert_mentions(error.message, "a hypervisor may store");
}

TEST(test_job_settings_apply_random_masks)
{
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        uint64_t initial = random_next(&seed), expected = initial, all_masks = 0;
        char list[160] = "";
        for (size_t i = 0, length = 0; i <= round % 3; i++, length = strlen(list)) {
            uint64_t mask = random_next(&seed) | 1, value = random_next(&seed) & mask;
            snprintf(list + length, sizeof(list) - length, "%s0x1a4=0x%lx/%lu", i ? "," : "", value,
                     mask);
            expected = (expected & ~mask) | value;
            all_masks |= mask;
        }
        load_cpu("icelake", (struct fake_msr){PREFETCH, .value = initial});
        assert_true(apply_settings(nullptr, list));
        assert_int_equal(msr.value, expected);
        msr.value ^= all_masks;
        msr_overrides_reapply(&overrides);
        assert_int_equal(msr.value, expected);
        msr_overrides_restore(&overrides);
        assert_int_equal(msr.value, initial);
    }
}

FIXTURES(.tear_down_group = free_state)
