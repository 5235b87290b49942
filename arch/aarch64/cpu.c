/* Identifies the calling CPU from MIDR and the ID registers. */
#include "arch/aarch64/feature_list.h"
#include "arch/aarch64/registers.h"
#include "arch/arch.h"
#include "lib/json.h"
#include "lib/libc.h"

#define MIDR_IMPLEMENTER GENMASK(31, 24)
#define MIDR_VARIANT GENMASK(23, 20)
#define MIDR_PARTNUM GENMASK(15, 4)
#define MIDR_REVISION GENMASK(3, 0)
#define IMPLEMENTER_SOFTWARE 0

#define CACHE_LEVELS 7
enum { CTYPE_INSTRUCTION = 1, CTYPE_DATA = 2, CTYPE_UNIFIED = 4 };
#define CSSELR_LEVEL GENMASK(3, 1)
#define CSSELR_IND BIT(0)
#define CCSIDR_LINESIZE GENMASK(2, 0)
#define CCSIDR_ASSOCIATIVITY GENMASK(12, 3)
#define CCSIDR_NUMSETS GENMASK(27, 13)
#define CCSIDR_CCIDX_ASSOCIATIVITY GENMASK(23, 3)
#define CCSIDR_CCIDX_NUMSETS GENMASK(55, 32)
#define MMFR2_CCIDX GENMASK(23, 20)

const char arch_name[] = "aarch64";

/* A part of 0 names the implementer. */
static const struct {
    uint8_t implementer;
    uint16_t part;
    const char *name;
} names[] = {
    {0x00, 0, "software"},
    {0x00, 0x051, "QEMU max"},
    {0x41, 0, "Arm"},
    {0x41, 0xd03, "Cortex-A53"},
    {0x41, 0xd04, "Cortex-A35"},
    {0x41, 0xd05, "Cortex-A55"},
    {0x41, 0xd07, "Cortex-A57"},
    {0x41, 0xd08, "Cortex-A72"},
    {0x41, 0xd09, "Cortex-A73"},
    {0x41, 0xd0a, "Cortex-A75"},
    {0x41, 0xd0b, "Cortex-A76"},
    {0x41, 0xd0c, "Neoverse-N1"},
    {0x41, 0xd0d, "Cortex-A77"},
    {0x41, 0xd40, "Neoverse-V1"},
    {0x41, 0xd41, "Cortex-A78"},
    {0x41, 0xd44, "Cortex-X1"},
    {0x41, 0xd46, "Cortex-A510"},
    {0x41, 0xd47, "Cortex-A710"},
    {0x41, 0xd48, "Cortex-X2"},
    {0x41, 0xd49, "Neoverse-N2"},
    {0x41, 0xd4d, "Cortex-A715"},
    {0x41, 0xd4e, "Cortex-X3"},
    {0x41, 0xd4f, "Neoverse-V2"},
    {0x41, 0xd80, "Cortex-A520"},
    {0x41, 0xd81, "Cortex-A720"},
    {0x41, 0xd82, "Cortex-X4"},
    {0x41, 0xd84, "Neoverse-V3"},
    {0x41, 0xd85, "Cortex-X925"},
    {0x41, 0xd87, "Cortex-A725"},
    {0x41, 0xd8e, "Neoverse-N3"},
    {0x42, 0, "Broadcom"},
    {0x43, 0, "Cavium"},
    {0x46, 0, "Fujitsu"},
    {0x46, 0x001, "A64FX"},
    {0x48, 0, "HiSilicon"},
    {0x4e, 0, "NVIDIA"},
    {0x50, 0, "APM"},
    {0x51, 0, "Qualcomm"},
    {0x61, 0, "Apple"},
    {0x6d, 0, "Microsoft"},
    {0xc0, 0, "Ampere"},
};

static_assert(ARRAY_SIZE(features) <= 64);

bool cpu_has_feature(const struct cpu_info *cpu, const char *feature)
{
    for (size_t i = 0; i < ARRAY_SIZE(features); i++)
        if (strcasecmp(features[i].name, feature) == 0)
            return cpu->features[0] & BIT(i);
    return false;
}

const char *cpu_get_feature_name(size_t index)
{
    return index < ARRAY_SIZE(features) ? features[index].name : nullptr;
}

static void read_features(struct cpu_info *cpu)
{
    uint64_t value = 0;
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        const struct feature *feature = &features[i];
        if (i == 0 || feature->reg != feature[-1].reg)
            value = sysreg_read(feature->reg);
        /* A core with SME alone has this register too, but only for streaming mode. */
        if (feature->reg == ID_AA64ZFR0_EL1 && !cpu_has_feature(cpu, "sve"))
            continue;
        uint64_t field = value >> feature->shift & 0xf;
        if (field >= feature->min_value && !(feature->is_signed && field >= 8))
            cpu->features[0] |= BIT(i);
    }
}

static const char *find_name(unsigned implementer, unsigned part)
{
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (names[i].implementer == implementer && names[i].part == part)
            return names[i].name;
    return nullptr;
}

static void read_model(struct cpu_info *cpu)
{
    uint64_t midr = sysreg_read(MIDR_EL1);
    cpu->vendor = VENDOR_ARM;
    cpu->family = (unsigned)FIELD_GET(MIDR_IMPLEMENTER, midr);
    cpu->model = (unsigned)FIELD_GET(MIDR_PARTNUM, midr);
    cpu->variant = (unsigned)FIELD_GET(MIDR_VARIANT, midr);
    cpu->stepping = (unsigned)FIELD_GET(MIDR_REVISION, midr);
    cpu->is_emulated = cpu->family == IMPLEMENTER_SOFTWARE;

    const char *vendor = find_name(cpu->family, 0);
    const char *part = cpu->model ? find_name(cpu->family, cpu->model) : nullptr;
    snprintf(cpu->vendor_name, sizeof(cpu->vendor_name), "%s", vendor ? vendor : "unknown");
    snprintf(cpu->brand, sizeof(cpu->brand), "%s%s r%up%u", part ? part : cpu->vendor_name,
             part ? "" : " core", cpu->variant, cpu->stepping);
}

static void add_cache(struct cpu_info *cpu, unsigned level, const char *kind, uint64_t select)
{
    sysreg_write(CSSELR_EL1, FIELD_PREP(CSSELR_LEVEL, level - 1) | select);
    uint64_t ccsidr = sysreg_read(CCSIDR_EL1);
    bool has_ccidx = sysreg_read(ID_AA64MMFR2_EL1) & MMFR2_CCIDX;
    unsigned line_size = 16U << FIELD_GET(CCSIDR_LINESIZE, ccsidr);
    uint64_t ways =
        1 + FIELD_GET(has_ccidx ? CCSIDR_CCIDX_ASSOCIATIVITY : CCSIDR_ASSOCIATIVITY, ccsidr);
    uint64_t sets = 1 + FIELD_GET(has_ccidx ? CCSIDR_CCIDX_NUMSETS : CCSIDR_NUMSETS, ccsidr);
    /* KVM reports every cache as a single line, so such caches are omitted. */
    if (sets * ways > 1 && cpu->cache_count < ARRAY_SIZE(cpu->caches))
        cpu->caches[cpu->cache_count++] =
            (struct cache){level, kind, sets * ways * line_size, (unsigned)ways, line_size};
}

static void read_caches(struct cpu_info *cpu)
{
    uint64_t types = sysreg_read(CLIDR_EL1);
    for (unsigned level = 1; level <= CACHE_LEVELS && (types & 7); level++, types >>= 3) {
        if (types & (CTYPE_DATA | CTYPE_UNIFIED))
            add_cache(cpu, level, types & CTYPE_UNIFIED ? "unified" : "data", 0);
        if (types & CTYPE_INSTRUCTION)
            add_cache(cpu, level, "instruction", CSSELR_IND);
    }
}

void cpu_identify(struct cpu_info *cpu)
{
    *cpu = (struct cpu_info){.clock_hz = (uint32_t)sysreg_read(CNTFRQ_EL0)};
    read_model(cpu);
    read_features(cpu);
    read_caches(cpu);
}

void cpu_describe_model(const struct cpu_info *cpu, struct text *out)
{
    json_put_integer(out, "implementer", cpu->family);
    json_put_integer(out, "part", cpu->model);
    json_put_integer(out, "variant", cpu->variant);
    json_put_integer(out, "revision", cpu->stepping);
}

/* Each list is in the order of Linux's bits. A name that barecount does not know is absent. */
void cpu_get_hwcaps(const struct cpu_info *cpu, bool is_user, uint64_t hwcaps[2])
{
    enum { HWCAP_CPUID_BIT = 11 };
    static const char *const names_by_bit[2][32] = {
        {"fp",      "asimd", "evtstrm", "aes",   "pmull",    "sha1",   "sha2", "crc32",
         "atomics", "fphp",  "asimdhp", "cpuid", "asimdrdm", "jscvt",  "fcma", "lrcpc",
         "dcpop",   "sha3",  "sm3",     "sm4",   "asimddp",  "sha512", "sve",  "asimdfhm",
         "dit",     "uscat", "ilrcpc",  "flagm", "ssbs",     "sb"},
        {"dcpodp", "sve2", "sveaes", "svepmull", "svebitperm", "svesha3", "svesm4", "flagm2",
         "frint", "svei8mm", "svef32mm", "svef64mm", "svebf16", "i8mm", "bf16", "dgh", "rng"},
    };
    for (size_t word = 0; word < 2; word++) {
        hwcaps[word] = 0;
        for (size_t bit = 0; bit < 32 && names_by_bit[word][bit]; bit++)
            hwcaps[word] |= cpu_has_feature(cpu, names_by_bit[word][bit]) ? BIT(bit) : 0;
    }
    /* Nothing emulates reads of the ID registers at EL0. */
    hwcaps[0] |= is_user ? 0 : BIT(HWCAP_CPUID_BIT);
}
