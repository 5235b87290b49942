#include "tests/unit/support/fake_cpu.h"

#include "lib/libc.h"

// clang-format off
static const struct dump {
    const char *name;
    uint32_t version, hybrid, perfmon[4], perfmon_flags[2], perfmon_counters[2];
    uint32_t amd_features, amd_perfmon[2];
    uint32_t features[2], power[2], more_features[3], leaf_7_1, xsave[3];
} dumps[] = {
    {"core2", .version = 0x6f6, .perfmon = {0x7280202, 0, 0, 0}},
    {"nehalem", .version = 0x106a2, .perfmon = {0x7300403, 0, 0, 0x603}},
    {"sandybridge", .version = 0x206a7, .perfmon = {0x7300803, 0, 0, 0x603}},
    {"haswell", .version = 0x306c3, .perfmon = {0x7300403, 0, 0, 0x603}},
    {"skylake", .version = 0x506e3, .perfmon = {0x7300404, 0, 0, 0x603}, .features = {0x7ffafbbf,
     0xbfebfbff}, .power = {0x27f5, 0x1}, .more_features = {0x29c6fbf, 0, 0x9c002400},
     .xsave = {0x1f, 0x440, 0x440}},
    {"goldmont-plus", .version = 0x706a8, .perfmon = {0x7300404, 0, 0, 0x8603}},
    {"icelake", .version = 0x606a6, .perfmon = {0x8300805, 0, 0xf, 0x8604}, .features = {0x7ffefbff,
     0xbfebfbff}, .power = {0x77, 0x9}, .more_features = {0xf3bfbfff, 0x40417f4e, 0xbc040412},
     .xsave = {0x2e7, 0xa80, 0xa88}},
    {"sapphirerapids", .version = 0x806f8, .perfmon = {0x8300805, 0, 0xf, 0x8604},
     .features = {0x7ffefbff, 0xbfebfbff}, .power = {0x45cef7, 0x9}, .more_features = {0xf3bfbffb,
     0xbb417fee, 0xffdd4430}, .leaf_7_1 = 0x1c30, .xsave = {0x602e7, 0x2b00, 0x2b00}},
    {"alderlake-p", .version = 0x90672, .hybrid = 0x40000001, .perfmon = {0x7300605, 0, 0x7,
     0x8603}, .features = {0x7ffafbbf, 0xbfebfbff}, .power = {0xdfcff7, 0x409},
     .more_features = {0x239c27eb, 0x98c007ac, 0xfc18c410}, .leaf_7_1 = 0x400810, .xsave = {0x207,
     0x340, 0xa88}},
    {"alderlake-e", .version = 0x90672, .hybrid = 0x20000001, .perfmon = {0x7300605, 0, 0x7,
     0x8603}, .features = {0x7ffafbbf, 0xbfebfbff}, .power = {0xdfcff7, 0x409},
     .more_features = {0x239c27eb, 0x98c007ac, 0xfc18c410}, .leaf_7_1 = 0x400810, .xsave = {0x207,
     0x340, 0xa88}},
    {"meteorlake-p", .version = 0xa06a4, .hybrid = 0x40000002, .perfmon = {0x7300805, 0, 0x7,
     0x8603}, .perfmon_flags = {0xb, 0}, .perfmon_counters = {0xff, 0xf}},
    {"meteorlake-e", .version = 0xa06a4, .hybrid = 0x20000002, .perfmon = {0x7300805, 0, 0x7,
     0x8603}, .perfmon_flags = {0xb, 0}, .perfmon_counters = {0xff, 0x7}},
    {"lunarlake-p", .version = 0xb06d1, .hybrid = 0x40000003, .perfmon = {0xd300806, 0x280, 0x7,
     0x8603}, .perfmon_flags = {0xb, 0x3}, .perfmon_counters = {0x3ff, 0xf},
     .features = {0x7ffafbff, 0xbfebfbff}, .power = {0xdfcff7, 0x409}, .more_features = {0x239ca7eb,
     0x994027ac, 0xfc1cc430}, .leaf_7_1 = 0x44c009d7, .xsave = {0x207, 0x340, 0xa88}},
    {"lunarlake-e", .version = 0xb06d1, .hybrid = 0x20000003, .perfmon = {0xd300806, 0x280, 0x7,
     0x8603}, .perfmon_flags = {0xf, 0x3}, .perfmon_counters = {0xff, 0x77},
     .features = {0x7ffafbff, 0xbfebfbff}, .power = {0xdfcff7, 0x409}, .more_features = {0x239ca7eb,
     0x994027ac, 0xfc1cc430}, .leaf_7_1 = 0x44c009d7, .xsave = {0x207, 0x340, 0xa88}},
    {"k10", .version = 0x100f42, .amd_features = 0x37ff},
    {"zen2", .version = 0x870f10, .amd_features = 0x75c237ff, .features = {0x7ed8320b, 0x178bfbff},
     .power = {0x4, 0x1}, .more_features = {0x219c91a9, 0x400004, 0}, .xsave = {0x207, 0x340,
     0x380}},
    {"zen4", .version = 0xa60f12, .amd_features = 0x75c237ff, .amd_perfmon = {0x3, 0x84106},
     .features = {0x7ef8320b, 0x178bfbff}, .power = {0x4, 0x1}, .more_features = {0xf1bf97a9,
     0x405fce, 0x10000010}, .leaf_7_1 = 0x20, .xsave = {0x2e7, 0x980, 0x988}},
    {"zen5", .version = 0xb40f40, .amd_features = 0x75c237ff, .amd_perfmon = {0x7, 0x84106}},
};
// clang-format on

static struct entry {
    uint32_t leaf, subleaf;
    struct cpuid value;
} entries[96];
static size_t entry_count;

bool (*fake_msr_read)(uint32_t index, uint64_t *value);
bool (*fake_msr_write)(uint32_t index, uint64_t value);

static struct cpuid *find_leaf(uint32_t leaf, uint32_t subleaf)
{
    for (size_t i = 0; i < entry_count; i++)
        if (entries[i].leaf == leaf && entries[i].subleaf == subleaf)
            return &entries[i].value;
    return nullptr;
}

struct cpuid *fake_cpu_get_leaf(uint32_t leaf, uint32_t subleaf)
{
    uint32_t range = leaf & 0xc0000000;
    if (leaf != range && fake_cpu_get_leaf(range, 0)->eax < leaf)
        fake_cpu_get_leaf(range, 0)->eax = leaf;
    if (!find_leaf(leaf, subleaf)) {
        if (entry_count == ARRAY_SIZE(entries))
            die("too many fake leaves");
        entries[entry_count++] = (struct entry){.leaf = leaf, .subleaf = subleaf};
    }
    return find_leaf(leaf, subleaf);
}

static void set_leaf(uint32_t leaf, uint32_t subleaf, struct cpuid value)
{
    if (value.eax | value.ebx | value.ecx | value.edx)
        *fake_cpu_get_leaf(leaf, subleaf) = value;
}

static void load_dump(const struct dump *dump)
{
    const char *vendor = dump->amd_features ? "AuthcAMDenti" : "GenuntelineI";
    memcpy(&fake_cpu_get_leaf(0, 0)->ebx, vendor, 4);
    memcpy(&fake_cpu_get_leaf(0, 0)->ecx, vendor + 4, 4);
    memcpy(&fake_cpu_get_leaf(0, 0)->edx, vendor + 8, 4);
    /* Where the dump's features are not listed, the bits that its PMU leaves imply stand in. */
    uint32_t hybrid_bit = dump->hybrid ? 1U << 15 : 0;
    uint32_t leaf_23_bit = dump->perfmon_flags[0] ? 1U << 8 : 0;
    set_leaf(1, 0, (struct cpuid){dump->version, 0, dump->features[0], dump->features[1]});
    set_leaf(6, 0, (struct cpuid){dump->power[0], 0, dump->power[1], 0});
    set_leaf(7, 0,
             (struct cpuid){(dump->leaf_7_1 | leaf_23_bit) != 0, dump->more_features[0],
                            dump->more_features[1], dump->more_features[2] | hybrid_bit});
    set_leaf(7, 1, (struct cpuid){.eax = dump->leaf_7_1 | leaf_23_bit});
    set_leaf(
        0xa, 0,
        (struct cpuid){dump->perfmon[0], dump->perfmon[1], dump->perfmon[2], dump->perfmon[3]});
    set_leaf(0xd, 0, (struct cpuid){dump->xsave[0], dump->xsave[1], dump->xsave[2], 0});
    set_leaf(0xd, 1, (struct cpuid){.eax = dump->xsave[0] ? 0xf : 0});
    set_leaf(0x1a, 0, (struct cpuid){.eax = dump->hybrid});
    set_leaf(0x23, 0, (struct cpuid){dump->perfmon_flags[0], dump->perfmon_flags[1], 0, 0});
    set_leaf(0x23, 1, (struct cpuid){dump->perfmon_counters[0], dump->perfmon_counters[1], 0, 0});
    set_leaf(0x80000001, 0, (struct cpuid){.ecx = dump->amd_features, .edx = 1U << 29});
    set_leaf(0x80000022, 0, (struct cpuid){dump->amd_perfmon[0], dump->amd_perfmon[1], 0, 0});
}

void fake_cpu_load(const char *name)
{
    entry_count = 0;
    fake_msr_read = nullptr;
    fake_msr_write = nullptr;
    for (size_t i = 0; i < ARRAY_SIZE(dumps); i++)
        if (strcmp(dumps[i].name, name) == 0)
            load_dump(&dumps[i]);
    if (entry_count == 0)
        die("no such fake CPU");
}

const char *fake_cpu_get_name(size_t index)
{
    return index < ARRAY_SIZE(dumps) ? dumps[index].name : nullptr;
}

/* Above the maximum it returns the highest basic leaf, as Intel CPUs do. */
struct cpuid x86_cpuid(uint32_t leaf, uint32_t subleaf)
{
    const struct cpuid *range = find_leaf(leaf & 0xc0000000, 0);
    if (!range || (leaf > range->eax && (leaf & 0xffff)))
        leaf = fake_cpu_get_leaf(0, 0)->eax;
    const struct cpuid *value = find_leaf(leaf, subleaf);
    return value ? *value : (struct cpuid){};
}

bool msr_read(uint32_t index, uint64_t *value)
{
    return fake_msr_read && fake_msr_read(index, value);
}

bool msr_write(uint32_t index, uint64_t value)
{
    return fake_msr_write && fake_msr_write(index, value);
}
