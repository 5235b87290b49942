/* Events that are read with rdmsr: APERF and MPERF, SMIs, energy and C-state residency. */
#include "lib/libc.h"
#include "pmu/x86_64/intel.h"

#define MSR_SMI_COUNT 0x34
#define MSR_RAPL_POWER_UNIT 0x606
#define MSR_DRAM_ENERGY_STATUS 0x619
#define MSR_PLATFORM_ENERGY 0x64d
#define AMD_RAPL_POWER_UNIT 0xc0010299
#define RAPL_ENERGY_UNITS GENMASK(12, 8)
#define MSR_CORE_C6_RESIDENCY 0x3fd
#define MSR_PKG_C6_RESIDENCY 0x3f9
#define MSR_PKG_C7_RESIDENCY 0x3fa
#define KNIGHTS_CORE_C6_RESIDENCY 0x3ff

#define LEAF_6_ECX_APERF_MPERF BIT(0)
#define LEAF_80000007_EDX_RAPL BIT(14)

/* RAPL updates about once a millisecond, so a sample this long is accurate to about 1%. */
#define MIN_ENERGY_SECONDS 0.1
#define NANOJOULES_PER_JOULE 1e9

struct named_register {
    enum { CYCLES, SMIS, RESIDENCY, ENERGY } kind;
    uint32_t intel, amd; /* the MSR address; 0 if that vendor has none */
    struct event_name title;
};

#define RESIDENCY_NAME(prefix, noun, state)                                                        \
    {prefix "-c" #state "-residency", "Clock ticks that the " noun " spent in C" #state}

static const struct named_register registers[] = {
    {CYCLES, 0xe8, 0xe8, {"aperf", "Cycles at the actual clock rate while in C0 (APERF)"}},
    {CYCLES, 0xe7, 0xe7, {"mperf", "Cycles at a fixed rate while in C0 (MPERF)"}},
    {SMIS, MSR_SMI_COUNT, 0, {"smi-count", "System management interrupts"}},
    {ENERGY, 0x611, 0xc001029b, {"energy-pkg", "Nanojoules that the package used (RAPL)"}},
    {ENERGY, 0x639, 0, {"energy-cores", "Nanojoules that all its cores used (RAPL)"}},
    {ENERGY, 0, 0xc001029a, {"energy-core", "Nanojoules that this core used (RAPL)"}},
    {ENERGY, 0x641, 0, {"energy-gpu", "Nanojoules that the integrated graphics used (RAPL)"}},
    {ENERGY, MSR_DRAM_ENERGY_STATUS, 0, {"energy-ram", "Nanojoules that memory used (RAPL)"}},
    {ENERGY, MSR_PLATFORM_ENERGY, 0, {"energy-psys", "Nanojoules that the platform used (RAPL)"}},
    {RESIDENCY, 0x660, 0, RESIDENCY_NAME("core", "core", 1)},
    {RESIDENCY, 0x3fc, 0, RESIDENCY_NAME("core", "core", 3)},
    {RESIDENCY, MSR_CORE_C6_RESIDENCY, 0, RESIDENCY_NAME("core", "core", 6)},
    {RESIDENCY, 0x3fe, 0, RESIDENCY_NAME("core", "core", 7)},
    {RESIDENCY, 0x664, 0, RESIDENCY_NAME("module", "module", 6)},
    {RESIDENCY, 0x60d, 0, RESIDENCY_NAME("pkg", "package", 2)},
    {RESIDENCY, 0x3f8, 0, RESIDENCY_NAME("pkg", "package", 3)},
    {RESIDENCY, MSR_PKG_C6_RESIDENCY, 0, RESIDENCY_NAME("pkg", "package", 6)},
    {RESIDENCY, MSR_PKG_C7_RESIDENCY, 0, RESIDENCY_NAME("pkg", "package", 7)},
    {RESIDENCY, 0x630, 0, RESIDENCY_NAME("pkg", "package", 8)},
    {RESIDENCY, 0x631, 0, RESIDENCY_NAME("pkg", "package", 9)},
    {RESIDENCY, 0x632, 0, RESIDENCY_NAME("pkg", "package", 10)},
};

const struct event_name *register_get_name(size_t index)
{
    return index < ARRAY_SIZE(registers) ? &registers[index].title : nullptr;
}

static bool is_amd(const struct pmu *pmu)
{
    return pmu->key.vendor == CATALOG_AMD;
}

/* Returns the MSR address of `named`, or 0 if this CPU is known to lack it. */
static uint32_t get_address(const struct pmu *pmu, const struct named_register *named)
{
    enum microarchitecture uarch = intel_get_uarch(pmu);
    if (is_amd(pmu))
        return named->amd;
    if (uarch == UARCH_KNIGHTS && named->intel == MSR_CORE_C6_RESIDENCY)
        return KNIGHTS_CORE_C6_RESIDENCY;
    if (uarch == UARCH_SILVERMONT && named->intel == MSR_PKG_C6_RESIDENCY)
        return MSR_PKG_C7_RESIDENCY;
    return uarch == UARCH_SILVERMONT && named->intel == MSR_PKG_C7_RESIDENCY ? 0 : named->intel;
}

static bool is_reported_by_cpuid(const struct pmu *pmu, const struct named_register *named)
{
    if (named->kind == CYCLES)
        return cpuid_get_leaf(6, 0).ecx & LEAF_6_ECX_APERF_MPERF;
    return !is_amd(pmu) || (cpuid_get_leaf(0x80000007, 0).edx & LEAF_80000007_EDX_RAPL);
}

static void set_probe(const struct named_register *named, uint32_t address, struct event *event)
{
    bool is_32_bit = named && (named->kind == SMIS || named->kind == ENERGY);
    event->probe = (struct probe){PROBE_REGISTER, address, is_32_bit ? UINT32_MAX : UINT64_MAX};
    if (named && named->kind == ENERGY)
        event->min_seconds = MIN_ENERGY_SECONDS;
}

static void resolve_named(const struct pmu *pmu, size_t index, struct event *event)
{
    const struct named_register *named = event->named_register = &registers[index];
    set_probe(named, get_address(pmu, named), event);
    if (named->kind == ENERGY)
        event->unit = "nJ";
    if (!event->probe.index || !is_reported_by_cpuid(pmu, named))
        event_reject(event, "this %s has no such register",
                     cpu_is_guest(&pmu->cpu) ? "virtual CPU" : "CPU");
    if (named->kind == SMIS && cpu_is_guest(&pmu->cpu))
        event_reject(event, "a hypervisor does not show its guests the machine's SMIs");
}

void register_resolve_event(const struct pmu *pmu, const struct event_spec *spec, size_t index,
                            struct event *event)
{
    if (spec->form != SPEC_ADDRESS) {
        resolve_named(pmu, index, event);
        return;
    }
    const struct named_register *named = nullptr;
    for (size_t i = 0; i < ARRAY_SIZE(registers) && spec->address; i++)
        if (get_address(pmu, &registers[i]) == spec->address)
            named = &registers[i];
    set_probe(named, spec->address, event);
    if (event_spec_has(spec, TERM_WIDTH))
        event->probe.mask = GENMASK(spec->terms[TERM_WIDTH] - 1, 0);
    memcpy(event->writes, spec->writes, sizeof(event->writes));
    event->write_count = spec->write_count;
}

/* Sets `event->scale` to nanojoules per count. One copy of a kernel uses too little for joules. */
static bool find_energy_unit(const struct pmu *pmu, struct event *event)
{
    const struct cpu_info *cpu = &pmu->cpu;
    uint64_t units;
    if (!msr_read(is_amd(pmu) ? AMD_RAPL_POWER_UNIT : MSR_RAPL_POWER_UNIT, &units) || !units)
        return event_reject(event, "the CPU does not report its RAPL energy unit");
    double counts_per_joule = (double)BIT(FIELD_GET(RAPL_ENERGY_UNITS, units));
    event->scale = NANOJOULES_PER_JOULE / counts_per_joule;
    if (INTEL_MODEL_IN(cpu, 0x37, 0x4a, 0x4c, 0x5a))
        event->scale = counts_per_joule * 1000;
    if (event->probe.index == MSR_DRAM_ENERGY_STATUS &&
        INTEL_MODEL_IN(cpu, 0x3f, 0x4f, 0x56, 0x55, 0x6a, 0x6c, 0x57, 0x85))
        event->scale = NANOJOULES_PER_JOULE / 65536;
    if (event->probe.index == MSR_PLATFORM_ENERGY && INTEL_MODEL_IN(cpu, 0x8f, 0xcf))
        event->scale = NANOJOULES_PER_JOULE;
    return true;
}

static bool write_and_verify(struct pmu *pmu, struct event *event)
{
    const struct named_register *named = event->named_register;
    uint32_t address = (uint32_t)event->probe.index;
    const char *cpu_kind = cpu_is_guest(&pmu->cpu) ? "virtual CPU" : "CPU";
    uint64_t value;
    for (unsigned i = 0; i < event->write_count; i++) {
        const struct register_write *write = &event->writes[i];
        pmu->state.has_user_writes = true;
        if (!undo_log_write_msr(&pmu->state.pass_log, write->index, write->value))
            return event_reject(event, "this %s cannot save MSR 0x%x and write 0x%lx to it",
                                cpu_kind, write->index, write->value);
    }
    if (!msr_read(address, &value))
        return event_reject(event, "this %s has no MSR 0x%x", cpu_kind, address);
    if (!value && cpu_is_guest(&pmu->cpu))
        return event_reject(event, "MSR 0x%x reads 0, so the hypervisor probably lacks it",
                            address);
    if (!named || named->kind == SMIS || named->kind == RESIDENCY)
        return true;
    /* Cycle and energy counters run from reset, so 0 means that the MSR is not implemented. */
    if (!value)
        return event_reject(event, "MSR 0x%x does not count on this CPU", address);
    return named->kind != ENERGY || find_energy_unit(pmu, event);
}

void register_arm_event(struct pmu *pmu, struct event *event)
{
    if (!write_and_verify(pmu, event) && event->write_count)
        undo_log_roll_back(&pmu->state.pass_log);
}

bool register_get_smi_probe(const struct pmu *pmu, struct probe *probe)
{
    uint64_t count;
    *probe = (struct probe){PROBE_REGISTER, MSR_SMI_COUNT, UINT32_MAX};
    return pmu->cpu.vendor == VENDOR_INTEL && !cpu_is_guest(&pmu->cpu) &&
           msr_read(MSR_SMI_COUNT, &count);
}
