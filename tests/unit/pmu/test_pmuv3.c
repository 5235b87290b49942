/* Tests the PMUv3 driver on cores that QEMU cannot emulate, with registers held in memory. */
#include "pmu/aarch64/pmuv3.h"
#include "tests/unit/support/unit.h"

static struct registers {
    uint64_t plain[SYSREG_COUNT], types[31], values[31];
} core;
static struct pmu pmu;

static bool is_clear_register(enum sysreg name)
{
    return name == PMCNTENCLR_EL0 || name == PMINTENCLR_EL1 || name == PMOVSCLR_EL0;
}

/* Returns the storage of `name`. Fails the test where hardware would trap. */
static uint64_t *find_register(enum sysreg name)
{
    uint64_t version = FIELD_GET(DFR0_PMUVER, core.plain[ID_AA64DFR0_EL1]);
    uint64_t selected = core.plain[PMSELR_EL0];
    if (name == PMCEID0_EL0 || name == PMCEID1_EL0 || name >= PMCR_EL0)
        assert_in_range(version, PMUVER_V3, PMUVER_IMPDEF - 1);
    if (name == MDCR_EL2)
        assert_int_equal(get_exception_level(), 2);
    if (name != PMXEVTYPER_EL0 && name != PMXEVCNTR_EL0)
        return &core.plain[name - is_clear_register(name)];
    assert_true(selected < FIELD_GET(PMCR_N, core.plain[PMCR_EL0]));
    return name == PMXEVTYPER_EL0 ? &core.types[selected] : &core.values[selected];
}

uint64_t sysreg_read(enum sysreg name)
{
    return *find_register(name);
}

void sysreg_write(enum sysreg name, uint64_t value)
{
    uint64_t *storage = find_register(name);
    if (name == PMCR_EL0)
        value = (value & ~PMCR_N) | (*storage & PMCR_N);
    *storage = is_clear_register(name)       ? *storage & ~value
               : is_clear_register(name + 1) ? *storage | value
                                             : value;
}

static void select_cpu(uint64_t midr, uint64_t version, uint64_t counters, uint64_t pmceid0,
                       uint64_t pmceid1)
{
    core = (struct registers){{[CurrentEL] = 8,
                               [MIDR_EL1] = midr,
                               [ID_AA64DFR0_EL1] = version << 8,
                               [PMCR_EL0] = counters << 11,
                               [PMCEID0_EL0] = pmceid0,
                               [PMCEID1_EL0] = pmceid1},
                              .types = {}};
    struct cpu_info cpu;
    cpu_identify(&cpu);
    pmu_identify(&pmu, &cpu);
}

static uint64_t get_event_type(const char *text)
{
    struct event event;
    pmu_resolve_event(&pmu, text, &event);
    assert_string_equal(event.reason, "");
    return event.encodings[0].select;
}

static void assert_rejected(const char *text, const char *cause)
{
    struct event event;
    pmu_resolve_event(&pmu, text, &event);
    assert_mentions(event.reason, cause);
}

TEST(test_identify_distinguishes_hybrid_cores)
{
    select_cpu(0x410fd034, PMUVER_V3, 6, 0x67ffbfff, 0);
    assert_string_equal(pmu.cpu.brand, "Cortex-A53 r0p4");
    assert_true(pmu.width == 32 && pmu.present == (0x3f | BIT(32)));
    assert_int_equal(get_event_type("branches"), 0x0800000c);
    assert_int_equal(get_event_type("branch-misses"), 0x08000010);
    assert_rejected("r23", "PMCEID does not list it");
    assert_rejected("ref-cycles", "lacks event 0x4004");
    assert_rejected("r400", "10 bits");
    assert_rejected("r1e", "joins two counters");

    select_cpu(0x411fd4e2, PMUVER_V3P5, 20, 0x107fff0f3f, 0x1e);
    assert_string_equal(pmu.cpu.brand, "Cortex-X3 r1p2");
    assert_true(pmu.width == 64 && pmu.present == (0xfffff | BIT(32)));
    assert_int_equal(get_event_type("branches"), 0x08000021);
    assert_int_equal(get_event_type("branch-misses:u"), 0x80000022);
    assert_int_equal(get_event_type("ref-cycles:k"), 0x48004004);
    assert_int_equal(get_event_type("cpu/event=0x8006/"), 0x08008006);
    assert_rejected("r4005", "PMCEID does not list it");
    assert_rejected("slots", "no slots event");
}

TEST(test_resolve_event_checks_common_names_against_pmceid)
{
    select_cpu(0x410fd083, PMUVER_V3, 6, 0x7fff0f3f, 0);
    if (!pmu.events.event_count)
        skip();
    assert_int_equal(get_event_type("L1D_CACHE_RD"), 0x08000040);
    select_cpu(0x770f1230, PMUVER_V3P1, 4, 0x7fff0f3f, 0);
    assert_string_equal(pmu.cpu.brand, "unknown core r0p0");
    assert_int_equal(get_event_type("l2d_cache"), 0x08000016);
    assert_rejected("SVE_INST_SPEC", "use r8006");
}

TEST(test_acquire_accesses_no_register_without_pmuv3)
{
    for (uint64_t version = PMUVER_NONE; version <= PMUVER_IMPDEF; version += PMUVER_IMPDEF) {
        select_cpu(0x611f0221, version, 0, 0, 0);
        pmu_acquire(&pmu);
        pmu_arm_pass(&pmu, nullptr, 0, 0);
        assert_true(pmu_verify_counters(&pmu, true));
        pmu_release(&pmu);
        assert_rejected("cycles", "PMUv3");
    }
}

TEST(test_release_restores_random_initial_state)
{
    uint64_t seed = 1;
    for (uint64_t counters = 1; counters <= 31; counters++) {
        select_cpu(0x410fd083, PMUVER_V3, counters, 0x7fff0f3f, 0);
        for (size_t i = 0; i < counters; i++) {
            core.types[i] = random_next(&seed);
            core.values[i] = random_next(&seed);
        }
        for (enum sysreg name = MDCR_EL2; name < SYSREG_COUNT; name++)
            if (!is_clear_register(name) && name != PMXEVTYPER_EL0 && name != PMXEVCNTR_EL0)
                sysreg_write(name, (uint32_t)random_next(&seed));
        struct registers before = core;

        struct event events[2];
        pmu_acquire(&pmu);
        pmu_resolve_event(&pmu, "cycles", &events[0]);
        pmu_resolve_event(&pmu, "instructions", &events[1]);
        assert_int_equal(pmu_assign_counters(&pmu, events, 2), 1);
        pmu_arm_pass(&pmu, events, 2, 0);
        assert_true(events[0].probe.index == 31 && events[0].probe.mask == UINT64_MAX);
        assert_int_equal(events[1].probe.mask, UINT32_MAX);
        assert_int_equal(core.types[events[1].probe.index], 0x08000008);
        assert_int_equal(core.plain[PMCCFILTR_EL0], 0x08000000);
        assert_int_equal(core.plain[PMCNTENSET_EL0], BIT(31) | BIT(events[1].probe.index));
        assert_int_equal(core.plain[PMINTENSET_EL1], 0);
        assert_int_equal(core.plain[MDCR_EL2] & 0x82007f, counters);
        assert_true(pmu_verify_counters(&pmu, true) && !pmu.state.overflowed);

        core.types[events[1].probe.index]++;
        assert_false(pmu_verify_counters(&pmu, true));
        assert_mentions(pmu.disabled_reasons[events[1].counter], "firmware");
        pmu_release(&pmu);
        assert_memory_equal(&core, &before, sizeof(core));
    }
}

TEST(test_cpu_identify_decodes_features_and_caches)
{
    struct cpu_info cpu;
    core = (struct registers){{[ID_AA64PFR0_EL1] = 0xf00000,
                               [ID_AA64ISAR0_EL1] = 0x10010,
                               [ID_AA64ZFR0_EL1] = 1,
                               [CLIDR_EL1] = 0x23,
                               [CCSIDR_EL1] = 0x701fe00a},
                              .types = {}};
    cpu_identify(&cpu);
    assert_true(cpu_has_feature(&cpu, "fp") && cpu_has_feature(&cpu, "crc32") &&
                cpu_has_feature(&cpu, "aes"));
    assert_false(cpu_has_feature(&cpu, "asimd") || cpu_has_feature(&cpu, "pmull") ||
                 cpu_has_feature(&cpu, "sve2"));
    assert_int_equal(cpu.cache_count, 3);
    assert_true(cpu.caches[0].size == 32 * KiB && cpu.caches[0].ways == 2 &&
                cpu.caches[0].line_size == 64);
    assert_string_equal(cpu.caches[2].kind, "unified");
}
