/* Identifies the calling CPU from CPUID. */
#include "arch/x86_64/identify.h"
#include "lib/libc.h"

#define LEAF_SIM 0x4bc00000
#define LEAF_SIM_RATES 0x4bc00002

/* Leaf 1 */
#define STEPPING_ID GENMASK(3, 0)
#define MODEL_ID GENMASK(7, 4)
#define FAMILY_ID GENMASK(11, 8)
#define EXTENDED_MODEL_ID GENMASK(19, 16)
#define EXTENDED_FAMILY_ID GENMASK(27, 20)
#define LOGICAL_PROCESSOR_IDS GENMASK(23, 16)

/* Leaves 4 and 0x8000001D */
#define CACHE_TYPE GENMASK(4, 0)
#define CACHE_LEVEL GENMASK(7, 5)
#define CORE_IDS GENMASK(31, 26)
#define CACHE_LINE GENMASK(11, 0)
#define CACHE_PARTITIONS GENMASK(21, 12)
#define CACHE_WAYS GENMASK(31, 22)

/* Leaves 0xB and 0x1F */
#define TOPOLOGY_SHIFT GENMASK(4, 0)
#define LEVEL_TYPE_SMT 1

/* Leaf 0x1A */
#define HYBRID_CORE_TYPE GENMASK(31, 24)
#define CORE_TYPE_ATOM 0x20

/* AMD's leaves 0x80000008 and 0x8000001E */
#define AMD_NC GENMASK(7, 0)
#define AMD_APIC_ID_SIZE GENMASK(15, 12)
#define AMD_THREADS_PER_CORE GENMASK(15, 8)

#define IA32_BIOS_SIGN_ID 0x8b

const char arch_name[] = "x86_64";

struct cpuid cpuid_get_leaf(uint32_t leaf, uint32_t subleaf)
{
    uint32_t range = leaf & (LEAF_EXTENDED | LEAF_HYPERVISOR);
    uint32_t maximum = x86_cpuid(range, 0).eax;
    /* Without a hypervisor, the hypervisor range returns another leaf's data. */
    bool valid = leaf <= maximum && maximum - range <= 0xffff;
    return valid ? x86_cpuid(leaf, subleaf) : (struct cpuid){};
}

uint64_t clock_read(void)
{
    return __builtin_ia32_rdtsc();
}

static void read_signature(char name[13], uint32_t first, uint32_t second, uint32_t third)
{
    memcpy(name, (const uint32_t[]){first, second, third}, 12);
    name[12] = '\0';
}

static void read_model(struct cpu_info *cpu)
{
    struct cpuid vendor = x86_cpuid(0, 0);
    read_signature(cpu->vendor_name, vendor.ebx, vendor.edx, vendor.ecx);
    if (strcmp(cpu->vendor_name, "GenuineIntel") == 0)
        cpu->vendor = VENDOR_INTEL;
    if (!strcmp(cpu->vendor_name, "AuthenticAMD") || !strcmp(cpu->vendor_name, "HygonGenuine"))
        cpu->vendor = VENDOR_AMD;

    uint32_t version = x86_cpuid(1, 0).eax;
    cpu->stepping = (unsigned)FIELD_GET(STEPPING_ID, version);
    cpu->family = (unsigned)FIELD_GET(FAMILY_ID, version);
    cpu->model = (unsigned)FIELD_GET(MODEL_ID, version);
    if (cpu->family >= 6)
        cpu->model += (unsigned)FIELD_GET(EXTENDED_MODEL_ID, version) << 4;
    if (cpu->family == 15)
        cpu->family += (unsigned)FIELD_GET(EXTENDED_FAMILY_ID, version);
}

/* Older CPUs pad the brand with spaces in front and in the middle. */
static void read_brand(struct cpu_info *cpu)
{
    struct cpuid parts[4] = {};
    for (uint32_t i = 0; i < 3; i++)
        parts[i] = cpuid_get_leaf(0x80000002 + i, 0);
    size_t length = 0;
    for (const char *next = (const char *)parts; *next; next++)
        if (*next != ' ' || (length > 0 && next[1] && next[1] != ' '))
            cpu->brand[length++] = *next;
}

static void read_hypervisor(struct cpu_info *cpu)
{
    if (cpu_has_feature(cpu, "hypervisor")) {
        struct cpuid leaf = x86_cpuid(LEAF_HYPERVISOR, 0);
        read_signature(cpu->hypervisor, leaf.ebx, leaf.ecx, leaf.edx);
        if (!cpu->hypervisor[0])
            snprintf(cpu->hypervisor, sizeof(cpu->hypervisor), "unnamed");
    }
    /* sim/ models CPUs that report no hypervisor, so it has a signature leaf of its own. */
    char name[13];
    struct cpuid leaf = x86_cpuid(LEAF_SIM, 0);
    read_signature(name, leaf.ebx, leaf.ecx, leaf.edx);
    bool is_model = !strcmp(name, "barecountsim");
    cpu->has_default_rates = is_model && x86_cpuid(LEAF_SIM_RATES, 0).eax == 0;
    cpu->is_emulated = is_model || !strcmp(cpu->hypervisor, "TCGTCGTCGTCG");
}

static uint64_t read_microcode(const struct cpu_info *cpu)
{
    uint64_t value;
    if (cpu->vendor == VENDOR_AMD)
        return msr_read(IA32_BIOS_SIGN_ID, &value) ? (uint32_t)value : 0;
    /* Intel loads the revision into the register when CPUID leaf 1 runs. */
    if (cpu->vendor != VENDOR_INTEL || !msr_write(IA32_BIOS_SIGN_ID, 0))
        return 0;
    x86_cpuid(1, 0);
    return msr_read(IA32_BIOS_SIGN_ID, &value) ? value >> 32 : 0;
}

static uint64_t read_clock_hz(const struct cpu_info *cpu)
{
    /* Under a hypervisor, leaf 0x15 may describe the host's clock before scaling. */
    if (cpu_is_guest(cpu))
        return cpuid_get_leaf(LEAF_HYPERVISOR + 0x10, 0).eax * UINT64_C(1000);
    struct cpuid ratio = cpuid_get_leaf(0x15, 0);
    return ratio.eax ? (uint64_t)ratio.ecx * ratio.ebx / ratio.eax : 0;
}

static void add_cache(struct cpu_info *cpu, struct cache cache)
{
    if (cache.size > 0 && cpu->cache_count < ARRAY_SIZE(cpu->caches))
        cpu->caches[cpu->cache_count++] = cache;
}

/* Before family 15h, AMD packs each cache into one register. */
static void read_legacy_amd_caches(struct cpu_info *cpu)
{
    static const unsigned ways[16] = {0, 1, 2, 3, 4, 6, 8, 0, 16, 0, 32, 48, 64, 96, 128, 0};
    struct cpuid l1 = cpuid_get_leaf(0x80000005, 0);
    struct cpuid l2 = cpuid_get_leaf(0x80000006, 0);
    add_cache(cpu, (struct cache){1, "data", (l1.ecx >> 24) * KiB, (uint8_t)(l1.ecx >> 16),
                                  (uint8_t)l1.ecx});
    add_cache(cpu, (struct cache){1, "instruction", (l1.edx >> 24) * KiB, (uint8_t)(l1.edx >> 16),
                                  (uint8_t)l1.edx});
    add_cache(cpu, (struct cache){2, "unified", (l2.ecx >> 16) * KiB, ways[l2.ecx >> 12 & 15],
                                  (uint8_t)l2.ecx});
    add_cache(cpu, (struct cache){3, "unified", (l2.edx >> 18) * (512 * KiB),
                                  ways[l2.edx >> 12 & 15], (uint8_t)l2.edx});
}

static void read_caches(struct cpu_info *cpu)
{
    static const char *const kinds[] = {"data", "instruction", "unified"};
    bool amd = cpu->vendor == VENDOR_AMD;
    if (amd && !cpu_has_feature(cpu, "topoext")) {
        read_legacy_amd_caches(cpu);
        return;
    }
    for (uint32_t i = 0; i < ARRAY_SIZE(cpu->caches); i++) {
        struct cpuid leaf = cpuid_get_leaf(amd ? 0x8000001d : 4, i);
        uint64_t type = FIELD_GET(CACHE_TYPE, leaf.eax);
        if (type == 0 || type > ARRAY_SIZE(kinds))
            return;
        unsigned ways = (unsigned)FIELD_GET(CACHE_WAYS, leaf.ebx) + 1;
        unsigned line = (unsigned)FIELD_GET(CACHE_LINE, leaf.ebx) + 1;
        uint64_t lines = (FIELD_GET(CACHE_PARTITIONS, leaf.ebx) + 1) * (leaf.ecx + UINT64_C(1));
        add_cache(cpu, (struct cache){(unsigned)FIELD_GET(CACHE_LEVEL, leaf.eax), kinds[type - 1],
                                      lines * ways * line, ways, line});
    }
}

static bool read_topology_leaf(struct cpu_info *cpu, uint32_t index)
{
    for (uint32_t level = 0; level < 8; level++) {
        struct cpuid leaf = cpuid_get_leaf(index, level);
        uint64_t type = FIELD_GET(TOPOLOGY_LEVEL_TYPE, leaf.ecx);
        if (type == 0 || leaf.ebx == 0)
            return level > 0;
        cpu->package_bits = (unsigned)FIELD_GET(TOPOLOGY_SHIFT, leaf.eax);
        if (type == LEVEL_TYPE_SMT)
            cpu->thread_bits = cpu->package_bits;
    }
    return true;
}

static unsigned get_bit_width(uint64_t count)
{
    return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0;
}

static void read_topology(struct cpu_info *cpu)
{
    if (read_topology_leaf(cpu, 0x1f) || read_topology_leaf(cpu, 0xb))
        return;
    if (cpu->vendor == VENDOR_AMD) {
        uint32_t size = cpuid_get_leaf(0x80000008, 0).ecx;
        uint32_t core = cpu->family >= 0x17 ? cpuid_get_leaf(0x8000001e, 0).ebx : 0;
        cpu->thread_bits = get_bit_width(FIELD_GET(AMD_THREADS_PER_CORE, core) + 1);
        cpu->package_bits = (unsigned)FIELD_GET(AMD_APIC_ID_SIZE, size);
        if (cpu->package_bits == 0)
            cpu->package_bits = get_bit_width(FIELD_GET(AMD_NC, size) + 1);
        return;
    }
    unsigned core_bits = get_bit_width(FIELD_GET(CORE_IDS, cpuid_get_leaf(4, 0).eax) + 1);
    unsigned all_bits = get_bit_width(FIELD_GET(LOGICAL_PROCESSOR_IDS, x86_cpuid(1, 0).ebx));
    cpu->package_bits = MAX(all_bits, core_bits);
    cpu->thread_bits = cpu->package_bits - core_bits;
}

bool cpuid_is_atom_core(void)
{
    return FIELD_GET(HYBRID_CORE_TYPE, cpuid_get_leaf(0x1a, 0).eax) == CORE_TYPE_ATOM;
}

void cpu_identify(struct cpu_info *cpu)
{
    *cpu = (struct cpu_info){};
    read_model(cpu);
    read_brand(cpu);
    features_read(cpu);
    read_hypervisor(cpu);
    read_caches(cpu);
    tlbs_read(cpu);
    read_topology(cpu);
    cpu->microcode = read_microcode(cpu);
    cpu->clock_hz = read_clock_hz(cpu);
    if (cpu_has_feature(cpu, "hybrid_cpu"))
        cpu->type = cpuid_is_atom_core() ? CORE_EFFICIENCY : CORE_PERFORMANCE;
}

void cpu_relax(void)
{
    __builtin_ia32_pause();
}

/* Programs for x86-64 use CPUID instead. */
void cpu_get_hwcaps(const struct cpu_info *, bool, uint64_t hwcaps[2])
{
    hwcaps[0] = hwcaps[1] = 0;
}
