/* The CPUID results of each modelled CPU, and the MSR accesses that fault. */
#include "tests/unit/support/sim_fixture.h"
#include "tests/unit/support/unit.h"

static void init_cpu_model(const char *name, const char *extra_options)
{
    char options[64];
    snprintf(options, sizeof options, "cpu=%s %s", name, extra_options);
    model_init(options);
}

static struct sim_leaf read_leaf(uint32_t number, uint32_t subleaf)
{
    return sim_cpuid(&model, number, subleaf, 0);
}

static uint64_t find_readable_counters(void)
{
    uint64_t readable = 0, value;
    for (uint32_t n = 0; n < 32; n++) {
        readable |= (uint64_t)sim_rdpmc(&model, n, SIM_KERNEL, &value) << n;
        readable |= (uint64_t)sim_rdpmc(&model, 0x40000000 + n, SIM_KERNEL, &value) << (32 + n);
    }
    return readable;
}

TEST(test_cpuid_identifies_every_cpu)
{
    size_t count = 0;
    for (const char *name; (name = sim_get_cpu_name(count)); count++) {
        init_cpu_model(name, "");
        bool kvm = !strncmp(name, "kvm-", 4);
        struct sim_leaf signature = read_leaf(0x4bc00000, 0), hypervisor = read_leaf(0x40000000, 0);
        assert_memory_equal((char *)&signature + 4, "barecountsim", 12);
        assert_int_equal(read_leaf(1, 0).ecx >> 31, kvm);
        assert_int_equal(!memcmp(&hypervisor.ebx, "KVMK", 4), kvm);
        assert_int_equal(read_leaf(1, 0).ebx >> 24, 5);
        assert_false(read_leaf(0x80000001, 0).ecx & BIT(2)); /* SVM */
        struct sim_leaf brand[4] = {read_leaf(0x80000002, 0), read_leaf(0x80000003, 0),
                                    read_leaf(0x80000004, 0)};
        assert_string_equal((char *)brand, model.cpu->brand);
        assert_in_range(strlen(model.cpu->brand), 1, 47);
    }
    assert_int_equal(count, 26);
}

TEST(test_cpuid_above_max_leaf_follows_vendor)
{
    model_init("cpu=skylake");
    assert_int_equal(read_leaf(0x23, 0).eax, 1000); /* leaf 0x16's */
    assert_int_equal(read_leaf(0x80000022, 0).eax, 1000);
    model_init("cpu=zen2");
    assert_int_equal(read_leaf(0x15, 0).eax | read_leaf(0x80000022, 0).ebx, 0);
}

TEST(test_cpuid_features_require_cpu_and_emulator_support)
{
    model_init("cpu=icelake");
    assert_int_equal(read_leaf(7, 0).ebx & (BIT(5) | BIT(16)), BIT(5)); /* AVX2, but no AVX-512 */
    assert_false(read_leaf(1, 0).ecx & (BIT(21) | BIT(27)));
    assert_true(sim_cpuid(&model, 1, 0, BIT(18)).ecx & BIT(27));
    struct sim_leaf l2 = read_leaf(4, 2);
    assert_int_equal(((l2.ebx >> 22) + 1) * 64 * (l2.ecx + 1), 1280 * KiB);
    assert_int_equal(l2.eax >> 14 & 0xfff, 1);
    assert_int_equal(read_leaf(4, 4).eax, 0);
    model_wrmsr(0x1a0, model_rdmsr(0x1a0) | BIT(38));
    assert_false(read_leaf(6, 0).eax & BIT(1));
    model_init("cpu=nehalem");
    assert_false(read_leaf(1, 0).ecx & BIT(28));
}

TEST(test_rdpmc_accepts_counters_of_real_cpu)
{
    static const struct {
        const char *name;
        uint64_t counters;
    } parts[] = {{"yonah", 0x3},
                 {"core2", 0x700000003},
                 {"haswell", 0x70000000f},
                 {"alderlake-p", 0xf000000ff},
                 {"alderlake-e", 0x70000003f},
                 {"lunarlake-p", 0xf000003ff},
                 {"lunarlake-e", 0x77000000ff},
                 {"k10", 0xf},
                 {"zen4", 0x3f},
                 {"kvm-intel", 0x7000000ff},
                 {"kvm-no-pmu", 0}};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        init_cpu_model(parts[i].name, "");
        assert_int_equal(find_readable_counters(), parts[i].counters);
    }
    model_init("cpu=lunarlake-e");
    assert_int_equal(read_leaf(0x23, 1).ebx, 0x77);
}

TEST(test_wrmsr_faults_on_reserved_bits_and_absent_msrs)
{
    static const struct {
        const char *cpu;
        uint32_t address;
        uint64_t legal, illegal;
    } writes[] = {
        {"core2", 0x186, 0xffdfffff, BIT(21)},
        {"core2", 0x309, BIT(39), BIT(40)},
        {"skylake", 0x186, 0xffffffff, BIT(32)},
        {"skylake", 0x4c1, BIT(47), BIT(48)},
        {"skylake", 0x38f, 0x70000000f, BIT(4)},
        {"skylake", 0x38d, 0xfff, BIT(12)},
        {"skylake", 0x3f7, 0x7fff17, BIT(3)},
        {"skylake", 0x1a4, 0xf, BIT(5)},
        {"icelake", 0x38f, BIT(48), BIT(36)},
        {"meteorlake-p", 0x186, BIT(34), BIT(40)},
        {"lunarlake-p", 0x1925, BIT(36) | BIT(47), BIT(48)},
        {"lunarlake-e", 0x38f, BIT(38), BIT(35)},
        {"goldmont-plus", 0x1a7, BIT(0), BIT(38)},
        {"core2", 0x1d9, BIT(12), BIT(14)},
        {"zen2", 0xc0010200, BIT(35) | BIT(41), BIT(21)},
        {"zen4", 0xc0000301, 0x3f, BIT(6)},
        {"kvm-intel", 0x186, 0x4300c0, BIT(21)},
        {"kvm-intel", 0x1d9, 0, BIT(14)},
        {"kvm-amd", 0xc0010015, BIT(24), BIT(25)},
    };
    for (size_t i = 0; i < ARRAY_SIZE(writes); i++) {
        init_cpu_model(writes[i].cpu, "");
        model_wrmsr(writes[i].address, writes[i].legal);
        assert_false(sim_wrmsr(&model, writes[i].address, writes[i].illegal));
        assert_int_equal(model_rdmsr(writes[i].address), writes[i].legal);
    }

    static const struct {
        const char *cpu;
        uint32_t absent[5];
    } gaps[] = {{"yonah", {0x38f, 0x38d, 0x309, 0x34, 0x188}},
                {"nehalem", {0x4c1, 0x1a7, 0x611, 0x391, 0x18a}},
                {"icelake", {0x1900, 0x3fc, 0x10f, 0x770, 0xc0010200}},
                {"lunarlake-e", {0x30c, 0x30d, 0x198c, 0x329, 0x3f7}},
                {"k10", {0xc0010200, 0xe7, 0xc00000e9, 0xc0000301, 0x186}},
                {"zen2", {0xc0000301, 0xc0000108, 0x34, 0x1a0, 0xc001020c}},
                {"kvm-intel", {0x30c, 0x1a6, 0x1a4, 0xe8, 0x391}}};
    for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
        init_cpu_model(gaps[i].cpu, "");
        for (size_t j = 0; j < ARRAY_SIZE(gaps[i].absent); j++)
            assert_false(model_has_msr(gaps[i].absent[j]));
    }
}

TEST(test_wrmsr_models_register_quirks)
{
    model_init("cpu=skylake");
    model_wrmsr(0xc1, 0x1280000000);
    assert_int_equal(model_rdmsr(0x4c1), 0xffff80000000);
    assert_false(sim_wrmsr(&model, 0x38e, 0));
    model_wrmsr(0x8b, 0);
    assert_int_equal(model_rdmsr(0x8b), 0);
    read_leaf(1, 0);
    assert_int_equal(model_rdmsr(0x8b) >> 32, 0xf0);
    model_wrmsr(0x199, 0x800);
    assert_int_equal(model_rdmsr(0x198), 0x800);

    model_init("cpu=kvm-amd");
    model_wrmsr(0xc0010200, BIT(21) | BIT(40) | 0x76);
    assert_int_equal(model_rdmsr(0xc0010000), 0x76);
    model_init("cpu=kvm-no-pmu");
    model_wrmsr(0xc0010004, 99);
    assert_int_equal(model_rdmsr(0xc0010004), 0);
    assert_false(model_has_msr(0xc0010200));
}

TEST(test_hwp_enable_is_write_once)
{
    model_init("cpu=skylake");
    assert_false(model_has_msr(0x774));
    model_wrmsr(0x770, 1);
    assert_mentions(model_read_output(), "violation: set the write-once");
    model_wrmsr(0x770, 0);
    assert_int_equal(model_rdmsr(0x770), 1);
    model_init("hwp");
    assert_true(read_leaf(6, 0).eax & BIT(7));
    model_wrmsr(0x770, 1);
    model_wrmsr(0x774, 0x0909);
    assert_int_equal(model_rdmsr(0x198), 0x900);
    assert_string_equal(model_read_output(), "");
}

/* Whatever an MSR held at the start can be written back, and doing so restores the machine. */
TEST(test_audit_passes_after_undoing_random_writes)
{
    uint64_t seed = 1;
    for (size_t cpu = 0; sim_get_cpu_name(cpu); cpu++) {
        init_cpu_model(sim_get_cpu_name(cpu), "junk");
        uint64_t initial[ARRAY_SIZE(model.msrs)];
        uint32_t changed[ARRAY_SIZE(model.msrs)];
        size_t count = 0;
        for (size_t i = 0; i < model.msr_count; i++) {
            uint32_t address = model.msrs[i].address;
            bool one_way = address == 0x10 || address == 0x770 || address == 0xc00102b1;
            if (one_way || !sim_rdmsr(&model, address, &initial[count]))
                continue;
            if (sim_wrmsr(&model, address, random_next(&seed) & model.msrs[i].writable))
                changed[count++] = address;
            sim_run_instructions(&model, random_next(&seed) % 100000, SIM_KERNEL);
        }
        assert_int_not_equal(sim_audit_finish(&model), 0);
        while (count--)
            model_wrmsr(changed[count], initial[count]);
        /* A status flag is cleared through another MSR. */
        uint64_t flags = model.global_status & (BIT(58) | BIT(62));
        if (flags)
            model_wrmsr(sim_is_amd(model.cpu) ? 0xc0000302 : 0x390, flags);
        assert_int_equal(sim_audit_finish(&model), 0);
    }
}
