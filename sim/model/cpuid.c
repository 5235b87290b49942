/*
 * Models CPUID. A feature is reported if the modelled CPU has it and either the emulator can
 * execute it or the model implements it. The topology is the emulator's.
 */
#include "lib/libc.h"
#include "sim/model/msr.h"

#define HYPERVISOR_LEAF 0x40000000
#define EXTENDED_LEAF 0x80000000
#define LINE_BYTES 64

#define CR4_OSXSAVE BIT(18)
#define CR4_PKE BIT(22)
#define LEAF1_ECX_DTES64 BIT(2)
#define LEAF1_ECX_MONITOR BIT(3)
#define LEAF1_ECX_X2APIC BIT(21)
#define LEAF1_ECX_XSAVE BIT(26)
#define LEAF1_ECX_OSXSAVE BIT(27)
#define LEAF1_ECX_AVX BIT(28)
#define LEAF1_EDX_DS BIT(21)
#define LEAF1_EDX_HTT BIT(28)
#define LEAF1_EDX_THERMAL (BIT(22) | BIT(29))
#define LEAF7_EBX_MPX BIT(14)
#define LEAF7_ECX_PKU BIT(3)
#define LEAF7_ECX_OSPKE BIT(4)
#define LEAF7_EDX_ARCH_LBR BIT(19)
#define LEAF7_1_EAX_PERFMON_EXT BIT(8)
#define SVM_EDX_NESTED_PAGING BIT(0)
#define EXTENDED_ECX_APIC_SPACE BIT(3)
#define EXTENDED_ECX_IBS BIT(10)
#define XSTATE_LEGACY_AND_AVX GENMASK(2, 0)
#define XSTATE_PKRU BIT(9)

/* SpeedStep, TM2 and PDCM; the sensor, turbo, ARAT, PLN, ECMD, PTM, HWP and its preference. */
#define MODELLED_LEAF1_ECX (BIT(7) | BIT(8) | BIT(15))
#define MODELLED_LEAF6_EAX (GENMASK(2, 0) | GENMASK(7, 4) | BIT(10))
#define MODELLED_LEAF6_ECX (LEAF6_ECX_APERF_MPERF | LEAF6_ECX_ENERGY_BIAS)
#define MODELLED_LEAF7_EDX (LEAF7_EDX_RTM_ALWAYS_ABORT | LEAF7_EDX_TSX_FORCE_ABORT | BIT(15))
#define MODELLED_EXTENDED_ECX (EXTENDED_ECX_TOPOLOGY | EXTENDED_ECX_PERFCTR_CORE)

struct request {
    struct sim_core *core;
    const struct sim_cpu *cpu;
    uint32_t leaf, subleaf;
    uint64_t cr4;
};

struct topology {
    uint32_t apic_id, threads, logical; /* the last two count CPUs per core and per package */
    uint32_t thread_bits, package_bits; /* their widths in the APIC ID */
};

static struct sim_leaf make_leaf(uint64_t eax, uint64_t ebx, uint64_t ecx, uint64_t edx)
{
    return (struct sim_leaf){(uint32_t)eax, (uint32_t)ebx, (uint32_t)ecx, (uint32_t)edx};
}

static struct sim_leaf get_native_leaf(const struct request *request)
{
    return request->core->host->cpuid(request->leaf, request->subleaf);
}

unsigned sim_get_family(const struct sim_cpu *cpu)
{
    uint32_t signature = cpu->id.signature;
    return (unsigned)(FIELD_GET(GENMASK(11, 8), signature) + FIELD_GET(GENMASK(27, 20), signature));
}

unsigned sim_get_perfmon_version(const struct sim_cpu *cpu)
{
    return sim_is_amd(cpu) ? 0 : (unsigned)FIELD_GET(LEAFA_EAX_VERSION, cpu->perfmon.eax);
}

/* Server firmware decides whether CPUID shows HWP, so the option can add it from Skylake on. */
bool sim_has_hwp(const struct sim_options *options)
{
    const struct sim_cpu *cpu = options->cpu;
    if (sim_is_amd(cpu))
        return sim_get_family(cpu) >= 0x19 && !sim_is_kvm(cpu);
    return cpu->features->leaf6_eax & LEAF6_EAX_HWP ||
           (options->hwp && sim_get_perfmon_version(cpu) >= 5);
}

bool sim_has_svm(const struct sim_options *options)
{
    return options->os && options->cpu->features->extended_ecx & EXTENDED_ECX_SVM;
}

static struct topology get_topology(const struct request *request)
{
    struct sim_leaf smt = request->core->host->cpuid(0xb, 0);
    struct sim_leaf package = request->core->host->cpuid(0xb, 1);
    return (struct topology){smt.edx, MAX(smt.ebx, 1), MAX(package.ebx, 1), smt.eax, package.eax};
}

static struct sim_leaf make_text_leaf(uint32_t eax, const char *text, bool ecx_last)
{
    uint32_t words[3];
    memcpy(words, text, sizeof words);
    return make_leaf(eax, words[0], words[1 + ecx_last], words[2 - ecx_last]);
}

static struct sim_leaf get_vendor_leaf(const struct sim_cpu *cpu, uint32_t max_leaf)
{
    return make_text_leaf(max_leaf, sim_is_amd(cpu) ? "AuthenticAMD" : "GenuineIntel", true);
}

static uint32_t get_max_leaf(struct sim_core *core)
{
    enum { LIMITED_MAX_LEAF = 2 };
    bool is_limited = !sim_is_amd(core->cpu) &&
                      sim_msr_get_value(core, IA32_MISC_ENABLE) & MISC_ENABLE_LIMIT_CPUID;
    return is_limited ? LIMITED_MAX_LEAF : core->cpu->id.max_leaf;
}

static struct sim_leaf get_basic_features(const struct request *request)
{
    const struct sim_cpu *cpu = request->cpu;
    struct sim_leaf host = get_native_leaf(request);
    struct topology topology = get_topology(request);
    uint64_t ecx = cpu->features->leaf1_ecx & ~LEAF1_ECX_DTES64 & (host.ecx | MODELLED_LEAF1_ECX);
    ecx &= ~(LEAF1_ECX_X2APIC | LEAF1_ECX_OSXSAVE | LEAF1_ECX_HYPERVISOR);
    /* At ExitBootServices firmware parks the other cores in mwait, where they would spin. */
    if (request->core->options->os)
        ecx &= ~LEAF1_ECX_MONITOR;
    ecx |= (request->core->options->x2apic ? LEAF1_ECX_X2APIC : 0) |
           (request->cr4 & CR4_OSXSAVE ? LEAF1_ECX_OSXSAVE : 0) |
           (sim_is_kvm(cpu) ? LEAF1_ECX_HYPERVISOR : 0);
    uint64_t edx = (host.edx & ~(LEAF1_EDX_THERMAL | LEAF1_EDX_DS)) | LEAF1_EDX_HTT;
    if (!sim_has_trait(cpu, SIM_AMD | SIM_KVM))
        edx |= LEAF1_EDX_THERMAL;
    if (sim_has_pebs(request->core)) {
        ecx |= LEAF1_ECX_DTES64;
        edx |= LEAF1_EDX_DS;
    }

    /* On Intel, this leaf is what loads the revision into the MSR. */
    uint64_t revision = (uint64_t)cpu->id.microcode << 32;
    if (!sim_is_amd(cpu))
        *sim_msr_find(request->core, IA32_BIOS_SIGN_ID)->storage = revision;
    uint64_t ids = sim_is_amd(cpu) ? topology.logical : BIT(topology.package_bits);
    return make_leaf(cpu->id.signature,
                     LINE_BYTES / 8 << 8 | (ids & 0xff) << 16 | topology.apic_id << 24, ecx, edx);
}

/* Leaf 4 and AMD's 0x8000001D. */
static struct sim_leaf get_cache_parameters(const struct request *request)
{
    static const uint32_t type_and_level[] = {0x121, 0x122, 0x143, 0x163};
    const struct sim_cache *caches = request->cpu->uarch->caches;
    if (request->subleaf >= ARRAY_SIZE(type_and_level) || !caches[request->subleaf].kib)
        return (struct sim_leaf){};
    const struct sim_cache *cache = &caches[request->subleaf];
    struct topology topology = get_topology(request);
    bool is_last_level = request->subleaf == 3 || (request->subleaf == 2 && !caches[3].kib);
    uint64_t sharers = BIT(is_last_level ? topology.package_bits : topology.thread_bits);
    uint64_t cores = request->leaf == 4 ? BIT(topology.package_bits - topology.thread_bits) : 1;
    return make_leaf(type_and_level[request->subleaf] | (sharers - 1) << 14 | (cores - 1) << 26,
                     (LINE_BYTES - 1) | (cache->ways - 1) << 22,
                     cache->kib * KiB / LINE_BYTES / cache->ways - 1, 0);
}

static struct sim_leaf get_power_features(const struct request *request)
{
    const struct sim_features *features = request->cpu->features;
    uint64_t eax = features->leaf6_eax & MODELLED_LEAF6_EAX;
    if (!sim_is_amd(request->cpu) && sim_has_hwp(request->core->options))
        eax |= LEAF6_EAX_HWP;
    if (sim_msr_get_value(request->core, IA32_MISC_ENABLE) & MISC_ENABLE_TURBO_DISABLE)
        eax &= ~LEAF6_EAX_TURBO;
    return make_leaf(eax, 0, features->leaf6_ecx & MODELLED_LEAF6_ECX, 0);
}

static bool has_architectural_lbr(const struct request *request)
{
    return sim_has_lbr(request->core) && sim_has_trait(request->cpu, SIM_ARCH_LBR);
}

static struct sim_leaf get_structured_features(const struct request *request)
{
    const struct sim_cpu *cpu = request->cpu;
    bool has_leaf_23 = cpu->hybrid.subleaves;
    if (request->subleaf)
        return make_leaf(request->subleaf == 1 && has_leaf_23 ? LEAF7_1_EAX_PERFMON_EXT : 0, 0, 0,
                         0);
    struct sim_leaf host = get_native_leaf(request);
    uint64_t ecx = cpu->features->leaf7_ecx & host.ecx & ~LEAF7_ECX_OSPKE;
    return make_leaf(has_leaf_23, cpu->features->leaf7_ebx & host.ebx & ~LEAF7_EBX_MPX,
                     ecx | (request->cr4 & CR4_PKE ? LEAF7_ECX_OSPKE : 0),
                     (cpu->features->leaf7_edx & MODELLED_LEAF7_EDX) |
                         (has_architectural_lbr(request) ? LEAF7_EDX_ARCH_LBR : 0));
}

static struct sim_leaf get_xsave_state(const struct request *request)
{
    const struct sim_features *features = request->cpu->features;
    uint64_t states = features->leaf1_ecx & LEAF1_ECX_AVX ? XSTATE_LEGACY_AND_AVX : GENMASK(1, 0);
    states |= features->leaf7_ecx & LEAF7_ECX_PKU ? XSTATE_PKRU : 0;
    if (!(features->leaf1_ecx & LEAF1_ECX_XSAVE) || request->subleaf >= 64 ||
        !(states & BIT(request->subleaf)))
        return (struct sim_leaf){};
    struct sim_leaf leaf = get_native_leaf(request);
    if (request->subleaf == 0)
        leaf.eax &= (uint32_t)states;
    return leaf;
}

static struct sim_leaf get_extended_perfmon(const struct request *request)
{
    const struct sim_cpu *cpu = request->cpu;
    if (request->subleaf == 0)
        return make_leaf(cpu->hybrid.subleaves, cpu->hybrid.flags, 0, 0);
    if (request->subleaf == 1)
        return make_leaf(cpu->counters, cpu->counters >> SIM_FIXED(0), 0, 0);
    return make_leaf(request->subleaf == 3 ? cpu->hybrid.events : 0, 0, 0, 0);
}

/* An OS assumes that the APIC timer runs at the crystal's frequency, and QEMU's runs at 1 GHz. */
static struct sim_leaf describe_crystal(const struct request *request)
{
    uint64_t tsc_ratio = request->core->options->os ? 1 : 40;
    return make_leaf(2, 2 * tsc_ratio,
                     sim_has_trait(request->cpu, SIM_NO_CRYSTAL) ? 0 : 1000000000 / tsc_ratio, 0);
}

static struct sim_leaf get_intel_leaf(const struct request *request)
{
    const struct sim_cpu *cpu = request->cpu;
    bool has_clocks = !sim_is_kvm(cpu);
    switch (request->leaf) {
    case 0x2:
        return make_leaf(0xff01, 0, 0, 0); /* "see leaf 4" */
    case 0x4:
        return get_cache_parameters(request);
    case 0xa:
        return cpu->perfmon;
    case 0x15:
        return has_clocks ? describe_crystal(request) : make_leaf(0, 0, 0, 0);
    case 0x16:
        return has_clocks ? make_leaf(1000, 1400, 100, 0) : make_leaf(0, 0, 0, 0);
    case 0x1a:
        return make_leaf(cpu->hybrid.core_type, 0, 0, 0);
    case 0x1c: /* depths 8, 16 and 32; every filter; mispredictions, cycles and branch types */
        return has_architectural_lbr(request) ? make_leaf(0x4000000b, 7, 7, 0)
                                              : make_leaf(0, 0, 0, 0);
    case 0x1f:
        return request->core->host->cpuid(0xb, request->subleaf);
    case 0x23:
        return get_extended_perfmon(request);
    case 0x80000006:
        return make_leaf(0, 0, cpu->uarch->caches[2].kib << 16 | 7 << 12 | LINE_BYTES, 0);
    case 0x80000007: /* invariant TSC */
        return make_leaf(0, 0, 0, sim_has_trait(cpu, SIM_SMI_COUNT) ? BIT(8) : 0);
    case 0x80000008:
        return make_leaf(get_native_leaf(request).eax, 0, 0, 0);
    default:
        return (struct sim_leaf){};
    }
}

static uint64_t encode_amd_l1(const struct sim_cache *cache)
{
    return cache->kib << 24 | cache->ways << 16 | 1 << 8 | LINE_BYTES;
}

static uint64_t encode_amd_l2_l3(const struct sim_cache *cache, uint32_t size)
{
    static const uint32_t associativity_codes[] = {[8] = 0x6, [16] = 0x8, [32] = 0xa, [48] = 0xb};
    return size | associativity_codes[cache->ways] << 12 | 1 << 8 | LINE_BYTES;
}

static struct sim_leaf get_amd_leaf(const struct request *request)
{
    const struct sim_cpu *cpu = request->cpu;
    const struct sim_cache *caches = cpu->uarch->caches;
    bool is_bare = !sim_is_kvm(cpu), is_zen = is_bare && sim_get_family(cpu) >= 0x17;
    bool has_topology = cpu->features->extended_ecx & EXTENDED_ECX_TOPOLOGY;
    struct topology topology = get_topology(request);
    uint32_t core_id = topology.apic_id >> topology.thread_bits | (topology.threads - 1) << 8;
    switch (request->leaf) {
    case 0x80000005:
        return make_leaf(0, 0, encode_amd_l1(&caches[0]), encode_amd_l1(&caches[1]));
    case 0x80000006:
        return make_leaf(0, 0, encode_amd_l2_l3(&caches[2], caches[2].kib << 16),
                         encode_amd_l2_l3(&caches[3], caches[3].kib / 512 << 18));
    case 0x80000007: /* P-states and an invariant TSC; boost and energy */
        return make_leaf(0, 0, 0,
                         (is_bare ? BIT(7) | BIT(8) : 0) | (is_zen ? BIT(9) | BIT(14) : 0));
    case 0x80000008: /* IRPERF; CPPC */
        return make_leaf(get_native_leaf(request).eax,
                         (is_zen ? BIT(1) : 0) |
                             (sim_has_hwp(request->core->options) ? BIT(27) : 0),
                         (topology.logical - 1) | topology.package_bits << 12, 0);
    case 0x8000000a: /* SVM's revision, ASID count and features */
        if (!sim_has_svm(request->core->options))
            return (struct sim_leaf){};
        return make_leaf(1, get_native_leaf(request).ebx, 0, SVM_EDX_NESTED_PAGING);
    case 0x8000001b:
        return make_leaf(sim_get_ibs_capabilities(request->core), 0, 0, 0);
    case 0x8000001d:
        return has_topology ? get_cache_parameters(request) : (struct sim_leaf){};
    case 0x8000001e:
        return has_topology ? make_leaf(topology.apic_id, core_id, 0, 0) : (struct sim_leaf){};
    case 0x80000021: /* lfence always serialises; the prefetcher control */
        return make_leaf(BIT(2) | (cpu->uarch->prefetchers ? BIT(13) : 0), 0, 0, 0);
    case 0x80000022:
        if (sim_has_lbr(request->core))
            return cpu->perfmon;
        return make_leaf(cpu->perfmon.eax & LEAF80000022_EAX_PERFMON_V2,
                         cpu->perfmon.ebx & ~LEAF80000022_EBX_LBR_DEPTH, 0, 0);
    default:
        return (struct sim_leaf){};
    }
}

static struct sim_leaf get_extended_features(const struct request *request)
{
    const struct sim_cpu *cpu = request->cpu;
    struct sim_leaf host = get_native_leaf(request);
    uint64_t ibs = EXTENDED_ECX_IBS | EXTENDED_ECX_APIC_SPACE;
    uint64_t available = (host.ecx & ~ibs) | (sim_has_ibs(request->core) ? ibs : 0);
    return make_leaf(sim_is_amd(cpu) ? cpu->id.signature : 0, 0,
                     cpu->features->extended_ecx & (available | MODELLED_EXTENDED_ECX) &
                         ~(sim_has_svm(request->core->options) ? 0 : EXTENDED_ECX_SVM),
                     cpu->features->extended_edx & host.edx);
}

static struct sim_leaf get_brand_leaf(const struct request *request)
{
    struct sim_leaf leaves[3] = {};
    memcpy(leaves, request->cpu->brand, MIN(strlen(request->cpu->brand), sizeof leaves));
    return leaves[request->leaf - 0x80000002];
}

static struct sim_leaf get_leaf(const struct request *request)
{
    const struct sim_cpu *cpu = request->cpu;
    bool is_amd = sim_is_amd(cpu);
    switch (request->leaf) {
    case 0x0:
        return get_vendor_leaf(cpu, get_max_leaf(request->core));
    case 0x1:
        return get_basic_features(request);
    case 0x5:
    case 0xb:
        return get_native_leaf(request);
    case 0x6:
        return get_power_features(request);
    case 0x7:
        return get_structured_features(request);
    case 0xd:
        return get_xsave_state(request);
    case EXTENDED_LEAF:
        return is_amd ? get_vendor_leaf(cpu, cpu->id.max_extended_leaf)
                      : make_leaf(cpu->id.max_extended_leaf, 0, 0, 0);
    case 0x80000001:
        return get_extended_features(request);
    case 0x80000002 ... 0x80000004:
        return get_brand_leaf(request);
    default:
        return is_amd ? get_amd_leaf(request) : get_intel_leaf(request);
    }
}

/* Returns `leaf` with the flags for IBRS, STIBP, SSBD and PSFD, if the core has them. */
static struct sim_leaf add_speculation_flags(const struct request *request, struct sim_leaf leaf)
{
    bool is_amd = sim_is_amd(request->cpu);
    const struct sim_msr *control = sim_msr_find(request->core, IA32_SPEC_CTRL);
    if (!control || request->leaf != (is_amd ? 0x80000008 : 7))
        return leaf;
    bool has_psfd = control->writable & SPEC_CTRL_PSFD;
    if (is_amd)
        leaf.ebx |= 1U << 14 | 1U << 15 | 1U << 24 | (has_psfd ? 1U << 28 : 0);
    else if (request->subleaf == 0)
        leaf = make_leaf(has_psfd ? 2 : leaf.eax, leaf.ebx, leaf.ecx,
                         leaf.edx | BIT(26) | BIT(27) | BIT(31));
    else if (request->subleaf == 2)
        leaf.edx |= has_psfd;
    return leaf;
}

struct sim_leaf sim_cpuid(struct sim_core *core, uint32_t leaf, uint32_t subleaf, uint64_t cr4)
{
    const struct sim_cpu *cpu = core->cpu;
    if (leaf == SIM_SIGNATURE_LEAF && !core->options->no_signature)
        return make_text_leaf(leaf, "barecountsim", false);
    if (leaf == SIM_RATES_LEAF && !core->options->no_signature)
        return make_leaf(sim_has_event_rates(core->options->rates), 0, 0, 0);
    if (leaf == SIM_SCENARIO_LEAF) {
        sim_select_scenario(core, subleaf);
        return (struct sim_leaf){};
    }
    if (sim_is_kvm(cpu) && leaf == HYPERVISOR_LEAF)
        return make_text_leaf(HYPERVISOR_LEAF + 1, "KVMKVMKVM\0\0", false);
    if (sim_is_kvm(cpu) && leaf == HYPERVISOR_LEAF + 1)
        return (struct sim_leaf){};

    /* Above the maximum, AMD gives zeros and Intel gives its highest basic leaf. */
    if (leaf > (leaf >= EXTENDED_LEAF ? cpu->id.max_extended_leaf : get_max_leaf(core))) {
        if (sim_is_amd(cpu))
            return (struct sim_leaf){};
        leaf = get_max_leaf(core);
    }
    struct request request = {core, cpu, leaf, subleaf, cr4};
    return add_speculation_flags(&request, get_leaf(&request));
}
