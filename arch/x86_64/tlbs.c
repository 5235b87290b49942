/* The sizes of the TLBs, from CPUID. */
#include "arch/x86_64/identify.h"

/* Leaf 0x18 */
#define TLB_PAGES_4K BIT(0)
#define TLB_PAGES_2M BIT(1)
#define TLB_PAGES_1G BIT(3)
#define TLB_WAYS GENMASK(31, 16)
#define TLB_TYPE GENMASK(4, 0)
#define TLB_LEVEL GENMASK(7, 5)
enum { TYPE_DATA = 1, TYPE_INSTRUCTION, TYPE_UNIFIED, TYPE_LOAD_ONLY };
#define MAX_SUBLEAVES 32

/* AMD's leaf 0x80000005, then 0x80000006 and 0x80000019, then 0x80000021 */
#define L1_DTLB_SIZE GENMASK(23, 16)
#define L1_ITLB_SIZE GENMASK(7, 0)
#define L2_DTLB_SIZE GENMASK(27, 16)
#define L2_ITLB_SIZE GENMASK(11, 0)
#define L2_TLB_SIZE_X32 BIT(14)

struct tlb_array {
    uint8_t descriptor, type, level, pages;
    unsigned entries;
};

/* The descriptor bytes of leaf 2 that were introduced with Nehalem or later. */
static const struct tlb_array descriptors[] = {
    {0x03, TYPE_DATA, 1, TLB_PAGES_4K, 64},
    {0x55, TYPE_INSTRUCTION, 1, TLB_PAGES_2M, 7},
    {0x5a, TYPE_DATA, 1, TLB_PAGES_2M, 32},
    {0x61, TYPE_INSTRUCTION, 1, TLB_PAGES_4K, 48},
    {0x63, TYPE_DATA, 1, TLB_PAGES_2M, 32},
    {0x63, TYPE_DATA, 1, TLB_PAGES_1G, 4},
    {0x76, TYPE_INSTRUCTION, 1, TLB_PAGES_2M, 8},
    {0xa0, TYPE_DATA, 1, TLB_PAGES_4K, 32},
    {0xb2, TYPE_INSTRUCTION, 1, TLB_PAGES_4K, 64},
    {0xb5, TYPE_INSTRUCTION, 1, TLB_PAGES_4K, 64},
    {0xb6, TYPE_INSTRUCTION, 1, TLB_PAGES_4K, 128},
    {0xc1, TYPE_UNIFIED, 2, TLB_PAGES_4K | TLB_PAGES_2M, 1024},
    {0xc3, TYPE_UNIFIED, 2, TLB_PAGES_4K | TLB_PAGES_2M, 1536},
    {0xc3, TYPE_UNIFIED, 2, TLB_PAGES_1G, 16},
    {0xca, TYPE_UNIFIED, 2, TLB_PAGES_4K, 512},
};

/* A level may be several arrays, which add up. */
static void add_array(struct cpu_info *cpu, struct tlb_array array)
{
    static const unsigned bits[TLB_PAGE_SIZES] = {TLB_PAGES_4K, TLB_PAGES_2M, TLB_PAGES_1G};
    if (array.level < 1 || array.level > TLB_LEVELS || array.type > TYPE_LOAD_ONLY)
        return;
    for (size_t size = 0; size < TLB_PAGE_SIZES && array.type != 0; size++) {
        unsigned entries = array.pages & bits[size] ? array.entries : 0;
        if (array.type != TYPE_INSTRUCTION)
            cpu->dtlb[array.level - 1][size] += entries;
        if (array.type == TYPE_INSTRUCTION || array.type == TYPE_UNIFIED)
            cpu->itlb[array.level - 1][size] += entries;
    }
}

static bool read_leaf_0x18(struct cpu_info *cpu)
{
    uint32_t last = cpuid_get_leaf(0x18, 0).eax;
    for (uint32_t i = 0; i <= MIN(last, MAX_SUBLEAVES); i++) {
        struct cpuid leaf = cpuid_get_leaf(0x18, i);
        add_array(cpu,
                  (struct tlb_array){0, (uint8_t)FIELD_GET(TLB_TYPE, leaf.edx),
                                     (uint8_t)FIELD_GET(TLB_LEVEL, leaf.edx), (uint8_t)leaf.ebx,
                                     (unsigned)FIELD_GET(TLB_WAYS, leaf.ebx) * leaf.ecx});
    }
    return last > 0;
}

static void read_leaf_2(struct cpu_info *cpu)
{
    struct cpuid leaf = cpuid_get_leaf(2, 0);
    /* AL is not a descriptor, and a register whose top bit is set contains none. */
    const uint32_t words[] = {leaf.eax & ~0xffU, leaf.ebx, leaf.ecx, leaf.edx};
    for (size_t byte = 0; byte < 4 * ARRAY_SIZE(words); byte++)
        for (size_t i = 0; i < ARRAY_SIZE(descriptors) && !(words[byte / 4] & BIT(31)); i++)
            if (descriptors[i].descriptor == (uint8_t)(words[byte / 4] >> byte % 4 * 8))
                add_array(cpu, descriptors[i]);
}

static void read_amd_tlbs(struct cpu_info *cpu)
{
    struct cpuid l1 = cpuid_get_leaf(0x80000005, 0), l2 = cpuid_get_leaf(0x80000006, 0);
    struct cpuid huge = cpuid_get_leaf(0x80000019, 0);
    const uint32_t words[TLB_LEVELS][TLB_PAGE_SIZES] = {{l1.ebx, l1.eax, huge.eax},
                                                        {l2.ebx, l2.eax, huge.ebx}};
    /* KVM hides this bit, but passes through the sizes that depend on it. */
    bool x32 = cpuid_get_leaf(0x80000021, 0).eax & L2_TLB_SIZE_X32 || cpu->family == 0x1a;
    unsigned scale = x32 ? 32 : 1;
    for (size_t level = 0; level < TLB_LEVELS; level++) {
        for (size_t size = 0; size < TLB_PAGE_SIZES; size++) {
            bool narrow = level == 0 && size < 2;
            uint32_t word = words[level][size];
            unsigned factor = level > 0 ? scale : 1;
            cpu->dtlb[level][size] =
                factor * (unsigned)FIELD_GET(narrow ? L1_DTLB_SIZE : L2_DTLB_SIZE, word);
            cpu->itlb[level][size] =
                factor * (unsigned)FIELD_GET(narrow ? L1_ITLB_SIZE : L2_ITLB_SIZE, word);
        }
    }
}

void tlbs_read(struct cpu_info *cpu)
{
    if (cpu->vendor == VENDOR_AMD)
        read_amd_tlbs(cpu);
    else if (cpu->vendor == VENDOR_INTEL && !read_leaf_0x18(cpu))
        read_leaf_2(cpu);
}
