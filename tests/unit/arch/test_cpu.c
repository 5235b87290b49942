#include "arch/arch.h"
#include "tests/unit/support/fake_cpu.h"
#include "tests/unit/support/unit.h"

static struct cpu_info identify_cpu(const char *name)
{
    struct cpu_info cpu;
    if (name)
        fake_cpu_load(name);
    cpu_identify(&cpu);
    return cpu;
}

TEST(test_cpu_identify_extended_family_and_model)
{
    struct cpu_info cpu = identify_cpu("icelake");
    assert_true(cpu.vendor == VENDOR_INTEL && cpu.family == 6 && cpu.model == 0x6a);
    assert_int_equal(cpu.stepping, 6);
    cpu = identify_cpu("zen5");
    assert_true(cpu.vendor == VENDOR_AMD && cpu.family == 0x1a && cpu.model == 0x44);
}

TEST(test_cpu_has_feature_per_model)
{
    struct cpu_info cpu = identify_cpu("sapphirerapids");
    assert_true(cpu_has_feature(&cpu, "avx512f") && cpu_has_feature(&cpu, "AMX_TILE") &&
                cpu_has_feature(&cpu, "avx_vnni"));
    cpu = identify_cpu("zen2");
    assert_true(cpu_has_feature(&cpu, "avx2") && cpu_has_feature(&cpu, "sse4a"));
    assert_false(cpu_has_feature(&cpu, "avx512f") || cpu_has_feature(&cpu, "no-such-feature"));
}

TEST(test_cpu_identify_hybrid_core_type)
{
    assert_int_equal(identify_cpu("alderlake-p").type, CORE_PERFORMANCE);
    assert_int_equal(identify_cpu("lunarlake-e").type, CORE_EFFICIENCY);
    assert_int_equal(identify_cpu("skylake").type, CORE_UNIFORM);
}

TEST(test_cpuid_get_leaf_above_maximum)
{
    for (size_t i = 0; fake_cpu_get_name(i); i++) {
        struct cpu_info cpu = identify_cpu(fake_cpu_get_name(i));
        assert_int_equal(cpuid_get_leaf(0x30, 0).eax | cpuid_get_leaf(0x40000010, 0).eax, 0);
        assert_false(cpu.is_emulated || cpu.hypervisor[0] || cpu.clock_hz);
    }
}

TEST(test_cpu_identify_clock_rate_needs_crystal_hz)
{
    fake_cpu_load("icelake");
    *fake_cpu_get_leaf(0x15, 0) = (struct cpuid){2, 232, 0, 0};
    assert_int_equal(identify_cpu(nullptr).clock_hz, 0);
    fake_cpu_get_leaf(0x15, 0)->ecx = 25000000;
    assert_int_equal(identify_cpu(nullptr).clock_hz, 2900000000);
}

TEST(test_cpu_identify_caches_and_topology)
{
    fake_cpu_load("icelake");
    *fake_cpu_get_leaf(4, 0) = (struct cpuid){0x7c004121, 0x02c0003f, 0x3f, 0};
    *fake_cpu_get_leaf(0xb, 0) = (struct cpuid){1, 2, 0x100, 0};
    *fake_cpu_get_leaf(0xb, 1) = (struct cpuid){6, 52, 0x201, 0};
    struct cpu_info cpu = identify_cpu(nullptr);
    assert_int_equal(cpu.cache_count, 1);
    assert_true(cpu.caches[0].size == 48 * KiB && cpu.caches[0].ways == 12);
    assert_true(cpu.thread_bits == 1 && cpu.package_bits == 6);

    fake_cpu_load("k10");
    *fake_cpu_get_leaf(0x80000005, 0) = (struct cpuid){0, 0, 0x40020140, 0x40020140};
    *fake_cpu_get_leaf(0x80000006, 0) = (struct cpuid){0, 0, 0x02008140, 0x0030b140};
    cpu = identify_cpu(nullptr);
    assert_int_equal(cpu.cache_count, 4);
    assert_true(cpu.caches[2].size == 512 * KiB && cpu.caches[2].ways == 16);
    assert_true(cpu.caches[3].size == 6 * MiB && cpu.caches[3].ways == 48);
}
