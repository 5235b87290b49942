/*
 * Signatures, PMU leaves and feature words follow dumps of real machines. Every part runs at
 * 1 GHz, the rate of QEMU's TSC under -icount.
 */
#include "sim/model/cpus.h"
#include "lib/libc.h"
#include "sim/model/events.h"

#define SINCE_SANDY_BRIDGE (SIM_SMI_COUNT | SIM_RAPL)
#define COVE (SINCE_SANDY_BRIDGE | SIM_METRICS | SIM_METRICS_2 | SIM_REF_EVENT)
#define MONT (SINCE_SANDY_BRIDGE | SIM_REF_EVENT)
#define GOLDEN_COVE (COVE | SIM_PEBS | SIM_AUXILIARY_LOADS | SIM_ARCH_LBR)
#define ZEN (SIM_AMD | SIM_RAPL | SIM_IBS)
#define OLD_C_STATES 0x3f8, 0x3f9, 0x3fa, 0x3fc, 0x3fd
#define CLIENT_C_STATES 0x3f9, 0x3fd, 0x3fe, 0x60d, 0x632, 0x660
#define SERVER_C_STATES 0x3f9, 0x3fd, 0x60d, 0x660

// clang-format off
static const struct sim_uarch
    core2 = {0, &sim_plain_events,
        {{32, 8}, {32, 8}, {4096, 16}}, 0x00c2, 0, {}},
    nehalem = {SIM_SMI_COUNT, &sim_nehalem_events,
        {{32, 8}, {32, 4}, {256, 8}, {8192, 16}}, 0x11c3, 0xf, {OLD_C_STATES}},
    sandy_bridge = {SINCE_SANDY_BRIDGE, &sim_sandy_bridge_events,
        {{32, 8}, {32, 8}, {256, 8}, {6144, 12}}, 0x31c3, 0xf, {OLD_C_STATES, 0x3fe, 0x60d}},
    haswell = {SINCE_SANDY_BRIDGE, &sim_haswell_events,
        {{32, 8}, {32, 8}, {256, 8}, {8192, 16}}, 0x32c4, 0xf, {OLD_C_STATES, 0x3fe, 0x60d}},
    skylake = {SINCE_SANDY_BRIDGE | SIM_NO_CRYSTAL | SIM_PEBS | SIM_LBR, &sim_skylake_events,
        {{32, 8}, {32, 8}, {256, 4}, {8192, 16}}, 0x33c5, 0xf, {OLD_C_STATES, 0x3fe, 0x60d}},
    goldmont = {SINCE_SANDY_BRIDGE, &sim_goldmont_events,
        {{24, 6}, {32, 8}, {4096, 16}}, 0x33c5, 0x5,
        {0x3f8, 0x3f9, 0x3fc, 0x3fd, 0x60d, 0x632, 0x660}},
    sunny_cove = {SINCE_SANDY_BRIDGE | SIM_METRICS | SIM_PEBS | SIM_LBR, &sim_ice_lake_events,
        {{48, 12}, {32, 8}, {1280, 20}, {49152, 12}}, 0xf4c5, 0xf, {SERVER_C_STATES}},
    golden_cove_server = {GOLDEN_COVE, &sim_golden_cove_events,
        {{48, 12}, {32, 8}, {2048, 16}, {107520, 15}}, 0xf4ff, 0x2f, {SERVER_C_STATES}},
    /*
     * Alder and Meteor Lake clear the PERF_METRICS capability (bit 15), though their P-cores have
     * it.
     */
    golden_cove = {GOLDEN_COVE, &sim_golden_cove_events,
        {{48, 12}, {32, 8}, {1280, 10}, {30720, 12}}, 0x74ff, 0x2f,
        {CLIENT_C_STATES, 0x3f8, 0x630}},
    gracemont = {MONT | SIM_PEBS | SIM_ATOM_PEBS | SIM_ARCH_LBR, &sim_gracemont_events,
        {{32, 8}, {64, 8}, {2048, 16}, {30720, 12}}, 0x74ff, 0x3d,
        {CLIENT_C_STATES, 0x3f8, 0x630}},
    redwood_cove = {COVE, &sim_redwood_cove_events,
        {{48, 12}, {64, 16}, {2048, 16}, {24576, 12}}, 0x75ff, 0x2f,
        {CLIENT_C_STATES, 0x3f8, 0x630}},
    crestmont = {MONT, &sim_crestmont_events,
        {{32, 8}, {64, 8}, {2048, 16}, {24576, 12}}, 0x75ff, 0x3d,
        {CLIENT_C_STATES, 0x3f8, 0x630}},
    lion_cove = {COVE, &sim_lion_cove_events,
        {{48, 12}, {64, 16}, {2560, 10}, {12288, 12}}, 0xf6ff, 0x2f, {CLIENT_C_STATES}},
    skymont = {MONT, &sim_crestmont_events,
        {{32, 8}, {64, 8}, {4096, 16}}, 0x76ff, 0x3d, {CLIENT_C_STATES}},
    unknown = {MONT, &sim_unknown_events,
        {{64, 16}, {64, 16}, {4096, 16}, {32768, 16}}, 0x3000, 0, {}},
    k10 = {SIM_AMD, &sim_plain_events,
        {{64, 2}, {64, 2}, {512, 16}, {6144, 48}}, 0, 0, {}},
    zen2 = {ZEN | SIM_LAZY_LFENCE, &sim_plain_events,
        {{32, 8}, {32, 8}, {512, 8}, {16384, 16}}, 0, 0, {}},
    zen3 = {ZEN | SIM_WIDE_MISSES, &sim_plain_events,
        {{32, 8}, {32, 8}, {512, 8}, {32768, 16}}, 0, 0, {}},
    zen4 = {ZEN | SIM_REF_EVENT | SIM_LBR, &sim_plain_events,
        {{32, 8}, {32, 8}, {1024, 8}, {32768, 16}}, 0, 0x2f, {}},
    zen5 = {ZEN | SIM_REF_EVENT | SIM_LBR, &sim_plain_events,
        {{48, 12}, {32, 8}, {1024, 16}, {32768, 16}}, 0, 0x2f, {}},
    /* KVM's host chooses the physical counter, so a guest meets no constraints. */
    intel_guest = {SIM_KVM, &sim_plain_events,
        {{48, 12}, {32, 8}, {1280, 20}, {49152, 12}}, 0x2000, 0, {}},
    zen3_guest = {SIM_AMD | SIM_KVM | SIM_WIDE_MISSES, &sim_plain_events,
        {{32, 8}, {32, 8}, {512, 8}, {32768, 16}}, 0, 0, {}},
    amd_guest = {SIM_AMD | SIM_KVM | SIM_REF_EVENT, &sim_plain_events,
        {{32, 8}, {32, 8}, {1024, 8}, {32768, 16}}, 0, 0, {}};

static const struct sim_features
    /*              1 ECX       6 EAX     6 ECX  7 EBX       7 ECX       7 EDX       0x80000001 */
    yonah_flags =    {0x0000c1a9, 0x000001, 0x001, 0,          0,          0,          0x001, 0x20100800},
    core2_flags =    {0x0000e3bd, 0x000001, 0x001, 0,          0,          0,          0x001, 0x20100800},
    nehalem_flags =  {0x00bce3bd, 0x000003, 0x001, 0,          0,          0,          0x001, 0x28100800},
    sandy_flags =    {0x1fbae3ff, 0x000077, 0x009, 0,          0,          0,          0x001, 0x28100800},
    haswell_flags =  {0x7ffafbff, 0x000077, 0x009, 0x000027ab, 0,          0,          0x021, 0x2c100800},
    skylake_flags =  {0x7ffafbbf, 0x0027f7, 0x009, 0x029c6fbf, 0,          0x9c002c00, 0x121, 0x2c100800},
    tsx_flags =      {0x7ffafbbf, 0x0027f7, 0x009, 0x029c6fbf, 0,          0x9c002400, 0x121, 0x2c100800},
    goldmont_flags = {0x4ff8ebbf, 0x000057, 0x001, 0x2294e287, 0x40400004, 0xac000400, 0x101, 0x2c100800},
    ice_flags =      {0x7ffefbff, 0x000077, 0x009, 0xf3bfbfff, 0x40417f4e, 0xbc040412, 0x121, 0x2c100800},
    rapids_flags =   {0x7ffefbff, 0x45cef7, 0x009, 0xf3bfbffb, 0xbb417fee, 0xffdd4430, 0x121, 0x2c100800},
    alder_flags =    {0x7ffafbbf, 0xdfcff7, 0x409, 0x239c27eb, 0x98c007ac, 0xfc18c410, 0x121, 0x2c100800},
    lunar_flags =    {0x7ffafbff, 0xdfcff7, 0x409, 0x239ca7eb, 0x994027ac, 0xfc1cc430, 0x121, 0x2c100800},
    k10_flags =      {0x00802009, 0,        0,     0,          0,          0,     0x000037ff, 0xefd3fbff},
    zen2_flags =     {0x7ed8320b, 0x000004, 0x001, 0x219c91a9, 0x00400004, 0,     0x75c237ff, 0x2fd3fbff},
    zen3_flags =     {0x7ed8320b, 0x000004, 0x001, 0x219c97a9, 0x0040068c, 0,     0x75c237ff, 0x2fd3fbff},
    zen4_flags =     {0x7ef8320b, 0x000004, 0x001, 0xf1bf97a9, 0x00405fce, 0,     0x75c237ff, 0x2fd3fbff},
    vm_intel_flags = {0xfffab223, 0x000004, 0,     0xf1bf07ab, 0x00415f4e, 0xac000410, 0x121, 0x2c100800},
    vm_amd_flags =   {0xfef83203, 0x000004, 0,     0xf1bf07a9, 0x00405f4e, 0,     0x008003f3, 0x2fd3fbff},
    vm_zen3_flags =  {0xfef83203, 0x000004, 0,     0x219c07a9, 0x0040060c, 0,     0x008003f3, 0x2fd3fbff},
    no_pmu_flags =   {0xfef83203, 0x000004, 0,     0xf1bf07a9, 0x00405f4e, 0,     0x000003f3, 0x2fd3fbff};

#define INTEL(product) "Intel(R) " product " @ 1.00GHz"

static const struct sim_cpu cpus[] = {
    {"icelake", INTEL("Xeon(R) Gold 6338 CPU"), &sunny_cove, &ice_flags,
        {0x606a6, 0xd0003e7, 0x1b, 0x80000008}, 0x0f000000ff, {0x08300805, 0, 0xf, 0x8604}, {}},
    {"yonah", INTEL("Core(TM) Duo CPU T2500"), &core2, &yonah_flags,
        {0x006e8, 0x39, 0x0a, 0x80000008}, 0x0000000003, {0x07280201, 0, 0, 0}, {}},
    {"core2", INTEL("Core(TM)2 CPU 6600"), &core2, &core2_flags,
        {0x006f6, 0xd0, 0x0a, 0x80000008}, 0x0700000003, {0x07280202, 0, 0, 0}, {}},
    {"nehalem", INTEL("Xeon(R) CPU X5550"), &nehalem, &nehalem_flags,
        {0x106a2, 0x1d, 0x0b, 0x80000008}, 0x070000000f, {0x07300403, 0, 0, 0x603}, {}},
    {"sandybridge", INTEL("Core(TM) i5-2500 CPU"), &sandy_bridge, &sandy_flags,
        {0x206a7, 0x2f, 0x0d, 0x80000008}, 0x07000000ff, {0x07300803, 0, 0, 0x603}, {}},
    {"haswell", INTEL("Core(TM) i7-4770 CPU"), &haswell, &haswell_flags,
        {0x306c3, 0x28, 0x0d, 0x80000008}, 0x070000000f, {0x07300403, 0, 0, 0x603}, {}},
    {"skylake", INTEL("Core(TM) i7-6700K CPU"), &skylake, &skylake_flags,
        {0x506e3, 0xf0, 0x16, 0x80000008}, 0x070000000f, {0x07300404, 0, 0, 0x603}, {}},
    {"skylake-tfa", INTEL("Core(TM) i7-6700K CPU"), &skylake, &tsx_flags,
        {0x506e3, 0xcc, 0x16, 0x80000008}, 0x070000000f, {0x07300404, 0, 0, 0x603}, {}},
    {"goldmont-plus", INTEL("Celeron(R) J4125 CPU"), &goldmont, &goldmont_flags,
        {0x706a8, 0x24, 0x18, 0x80000008}, 0x070000000f, {0x07300404, 0, 0, 0x8603}, {}},
    {"sapphirerapids", "Intel(R) Xeon(R) Platinum 8480+", &golden_cove_server, &rapids_flags,
        {0x806f8, 0x2b0005c0, 0x20, 0x80000008}, 0x0f000000ff, {0x08300805, 0, 0xf, 0x8604}, {}},
    {"alderlake-p", "12th Gen Intel(R) Core(TM) i9-12900K", &golden_cove, &alder_flags,
        {0x90672, 0x37, 0x20, 0x80000008}, 0x0f000000ff, {0x07300605, 0, 7, 0x8603},
        {0x40000001, 0, 0, 0}},
    {"alderlake-e", "12th Gen Intel(R) Core(TM) i9-12900K", &gracemont, &alder_flags,
        {0x90672, 0x37, 0x20, 0x80000008}, 0x070000003f, {0x07300605, 0, 7, 0x8603},
        {0x20000001, 0, 0, 0}},
    {"meteorlake-p", "Intel(R) Core(TM) Ultra 7 155H", &redwood_cove, &alder_flags,
        {0xa06a4, 0x20, 0x23, 0x80000008}, 0x0f000000ff, {0x07300805, 0, 7, 0x8603},
        {0x40000002, 0xb, 0, 0xff}},
    {"meteorlake-e", "Intel(R) Core(TM) Ultra 7 155H", &crestmont, &alder_flags,
        {0xa06a4, 0x20, 0x23, 0x80000008}, 0x07000000ff, {0x07300805, 0, 7, 0x8603},
        {0x20000002, 0xb, 0, 0x7f}},
    {"lunarlake-p", "Intel(R) Core(TM) Ultra 7 258V", &lion_cove, &lunar_flags,
        {0xb06d1, 0x11c, 0x23, 0x80000008}, 0x0f000003ff, {0x0d300806, 0x280, 7, 0x8603},
        {0x40000003, 0xb, 3, 0x1dff}},
    {"lunarlake-e", "Intel(R) Core(TM) Ultra 7 258V", &skymont, &lunar_flags,
        {0xb06d1, 0x11c, 0x23, 0x80000008}, 0x77000000ff, {0x0d300806, 0x280, 7, 0x8603},
        {0x20000003, 0xf, 3, 0x1f7f}},
    {"unknown-intel", "Genuine Intel(R) 0000", &unknown, &rapids_flags,
        {0xf06f0, 0x1, 0x20, 0x80000008}, 0x0f000000ff, {0x08300805, 0, 0xf, 0x8604}, {}},
    {"k10", "AMD Phenom(tm) II X4 940 Processor", &k10, &k10_flags,
        {0x100f42, 0x10000db, 0x05, 0x8000001b}, 0x0f, {}, {}},
    {"zen2", "AMD Ryzen 7 3700X 8-Core Processor", &zen2, &zen2_flags,
        {0x870f10, 0x8701030, 0x10, 0x80000020}, 0x3f, {}, {}},
    {"zen3", "AMD Ryzen 9 5950X 16-Core Processor", &zen3, &zen3_flags,
        {0xa20f10, 0xa201016, 0x10, 0x80000023}, 0x3f, {}, {}},
    {"zen4", "AMD Ryzen 9 7950X 16-Core Processor", &zen4, &zen4_flags,
        {0xa60f12, 0xa601206, 0x10, 0x80000028}, 0x3f, {3, 0x84106, 0, 0}, {}},
    {"zen5", "AMD Ryzen 9 9950X 16-Core Processor", &zen5, &zen4_flags,
        {0xb40f40, 0xb404023, 0x10, 0x80000028}, 0x3f, {7, 0x84106, 0, 0}, {}},
    {"kvm-intel", INTEL("Xeon(R) Gold 6338 CPU"), &intel_guest, &vm_intel_flags,
        {0x606a6, 0x1, 0x1b, 0x80000008}, 0x07000000ff, {0x08300802, 0, 0, 0x8603}, {}},
    {"kvm-amd", "AMD Ryzen 9 7950X 16-Core Processor", &amd_guest, &vm_amd_flags,
        {0xa60f12, 0x1000065, 0x10, 0x80000021}, 0x3f, {}, {}},
    {"kvm-zen3", "AMD EPYC 7763 64-Core Processor", &zen3_guest, &vm_zen3_flags,
        {0xa00f11, 0x1000065, 0x10, 0x80000021}, 0x3f, {}, {}},
    {"kvm-no-pmu", "AMD Ryzen 9 7950X 16-Core Processor", &amd_guest, &no_pmu_flags,
        {0xa60f12, 0x1000065, 0x10, 0x80000021}, 0, {}, {}},
};
// clang-format on

const char *sim_get_cpu_name(size_t index)
{
    return index < ARRAY_SIZE(cpus) ? cpus[index].name : nullptr;
}

const struct sim_cpu *sim_find_cpu(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
        if (strcasecmp(cpus[i].name, name) == 0)
            return &cpus[i];
    return nullptr;
}

const struct sim_cpu *sim_find_hybrid_cpu(const char *name, char type)
{
    char full_name[64];
    snprintf(full_name, sizeof full_name, "%.60s-%c", name, type);
    return sim_find_cpu(full_name);
}
