/* The registers of Intel's and AMD's PMUs. */
#include "sim/model/events.h"
#include "sim/model/msr.h"

static uint64_t get_count_mask(const struct sim_core *core)
{
    return BIT(core->width) - 1;
}

static uint64_t read_count(struct sim_core *core, const struct sim_msr *msr)
{
    return sim_read_counter(core, msr->argument);
}

static void write_count(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    sim_audit_write(core, msr->argument);
    core->audit.clobbered |= core->audit.firmware & BIT(msr->argument);
    core->disturbances.in_window &= ~BIT(msr->argument);
    core->metrics.is_synchronized &= msr->argument != SIM_FIXED(3);
    *msr->storage = value & get_count_mask(core);
    sim_reset_trigger(core, msr->argument);
}

static void write_legacy_count(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    write_count(core, msr, (uint64_t)(int32_t)value);
}

static void reprogram_counter(struct sim_core *core, uint64_t counter)
{
    sim_audit_write(core, counter);
    core->audit.stolen &= ~BIT(counter);
    core->audit.already_read &= ~BIT(counter);
    core->sets.scheduled &= ~BIT(counter);
    core->sets.stalled &= ~BIT(counter);
    core->disturbances.in_window &= ~BIT(counter);
    sim_decode_counter(core, counter);
}

static uint64_t read_select(struct sim_core *core, const struct sim_msr *msr)
{
    sim_audit_control_read(core, BIT(msr->argument));
    return *msr->storage;
}

static void write_select(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    if (*msr->storage == (value & msr->writable))
        return;
    sim_msr_store(core, msr, value);
    reprogram_counter(core, msr->argument);
}

static bool is_valid_select(const struct sim_core *core, uint64_t value)
{
    uint64_t bad_event = core->options->bad_event;
    return !bad_event || bad_event != sim_get_event_number(core->cpu, value);
}

static uint64_t read_fixed_control(struct sim_core *core, const struct sim_msr *msr)
{
    sim_audit_control_read(core, ~SIM_PROGRAMMABLE);
    return *msr->storage;
}

static void write_fixed_control(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    uint64_t changed = *msr->storage ^ value;
    *msr->storage = value;
    SIM_EACH (counter, core->cpu->counters & ~SIM_PROGRAMMABLE)
        if (changed & FIXED_FIELD(counter))
            reprogram_counter(core, counter);
}

static void write_extra(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    *msr->storage = value;
    SIM_EACH (counter, core->cpu->counters & SIM_PROGRAMMABLE)
        sim_decode_counter(core, counter);
}

static uint64_t read_synced(struct sim_core *core, const struct sim_msr *msr)
{
    sim_sync_counters(core, core->cpu->counters);
    return *msr->storage;
}

static void clear_status(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    core->global_status &= ~(value & msr->writable);
}

static void set_status(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    core->global_status |= value & msr->writable;
}

static uint64_t read_in_use(struct sim_core *core, const struct sim_msr *)
{
    uint64_t used =
        (core->sets.in_ring[SIM_KERNEL] | core->sets.in_ring[SIM_USER]) & ~SIM_PROGRAMMABLE;
    SIM_EACH (counter, core->cpu->counters & SIM_PROGRAMMABLE)
        if (core->counters[counter].select & EVTSEL_EVENT)
            used |= BIT(counter);
    return used | (core->sets.interrupting ? INUSE_PMI : 0);
}

static const struct sim_msr_type count = {
    .read = read_count, .write = write_count, .is_counter = true};
static const struct sim_msr_type legacy_count = {
    .read = read_count, .write = write_legacy_count, .is_counter = true};
static const struct sim_msr_type event_select = {
    .read = read_select, .write = write_select, .is_valid = is_valid_select, .is_control = true};
static const struct sim_msr_type fixed_control = {
    .read = read_fixed_control, .write = write_fixed_control, .is_control = true};
static const struct sim_msr_type extra_value = {.write = write_extra, .is_control = true};
static const struct sim_msr_type status_clear = {.write = clear_status};
static const struct sim_msr_type status_set = {.write = set_status};
static const struct sim_msr_type in_use = {.read = read_in_use};
static const struct sim_msr_type intel_status = {.read = read_synced};
static const struct sim_msr_type amd_status = {.read = read_synced, .write = sim_msr_ignore_write};

uint64_t sim_get_select_bits(const struct sim_cpu *cpu)
{
    uint64_t bits = GENMASK(31, 0) & ~EVTSEL_ANY;
    if (sim_is_amd(cpu))
        return (bits & ~EVTSEL_PC) | EVTSEL_AMD_EVENT_HIGH | EVTSEL_AMD_GUEST_ONLY |
               EVTSEL_AMD_HOST_ONLY;
    return bits | (sim_get_perfmon_version(cpu) >= 3 ? EVTSEL_ANY : 0) |
           (cpu->uarch->capabilities & CAPABILITY_PEBS_BASELINE ? EVTSEL_ADAPTIVE : 0) |
           (cpu->hybrid.flags & LEAF23_EBX_UMASK2 ? EVTSEL_UMASK2 : 0) |
           (cpu->hybrid.flags & LEAF23_EBX_EQ ? EVTSEL_EQ : 0);
}

static void add_count(struct sim_core *core, uint64_t address, uint64_t counter,
                      const struct sim_msr_type *type)
{
    struct sim_msr *msr = sim_msr_bind(core, (uint32_t)address, type,
                                       &core->counters[counter].value, get_count_mask(core));
    msr->argument = (unsigned)counter;
    if (type == &legacy_count || sim_is_amd(core->cpu))
        msr->ignored = UINT64_MAX;
}

static void add_select(struct sim_core *core, uint64_t address, uint64_t counter)
{
    struct sim_msr *msr =
        sim_msr_bind(core, (uint32_t)address, &event_select, &core->counters[counter].select,
                     sim_get_select_bits(core->cpu));
    msr->argument = (unsigned)counter;
    if (sim_is_amd(core->cpu) && sim_is_kvm(core->cpu)) {
        msr->writable &= GENMASK(35, 0);
        msr->ignored = UINT64_MAX;
    }
}

/* Intel guarantees the legacy addresses only for the counters that older cores had. */
static void add_intel_counters(struct sim_core *core)
{
    const struct sim_cpu *cpu = core->cpu;
    SIM_EACH (n, cpu->counters & GENMASK(7, 0)) {
        add_select(core, IA32_PERFEVTSEL0 + n, n);
        add_count(core, IA32_PMC0 + n, n, &legacy_count);
        if (cpu->uarch->capabilities & CAPABILITY_FW_WRITE)
            add_count(core, IA32_A_PMC0 + n, n, &count);
    }
    SIM_EACH (n, cpu->counters >> SIM_FIXED(0) & GENMASK(3, 0))
        add_count(core, IA32_FIXED_CTR0 + n, SIM_FIXED(n), &count);
    if (sim_get_perfmon_version(cpu) < 6)
        return;
    SIM_EACH (n, cpu->counters & SIM_PROGRAMMABLE) {
        add_select(core, IA32_PMC_GP0_CFG_A + 4 * n, n);
        add_count(core, IA32_PMC_GP0_CTR + 4 * n, n, &count);
    }
    SIM_EACH (n, cpu->counters >> SIM_FIXED(0))
        add_count(core, IA32_PMC_FX0_CTR + 4 * n, SIM_FIXED(n), &count);
}

static uint64_t get_fixed_control_bits(const struct sim_cpu *cpu)
{
    uint64_t field = FIXED_OS | FIXED_USR | FIXED_PMI, bits = 0;
    field |= sim_get_select_bits(cpu) & EVTSEL_ANY ? FIXED_ANY : 0;
    field |= sim_get_select_bits(cpu) & EVTSEL_ADAPTIVE ? FIXED_ADAPTIVE : 0;
    SIM_EACH (n, cpu->counters >> SIM_FIXED(0))
        bits |= field << 4 * n;
    return bits;
}

static void add_intel_globals(struct sim_core *core)
{
    const struct sim_cpu *cpu = core->cpu;
    unsigned version = sim_get_perfmon_version(cpu);
    uint64_t enables = cpu->counters | (sim_has_trait(cpu, SIM_METRICS) ? GLOBAL_METRICS : 0);
    uint64_t flags = enables | STATUS_DS_BUFFER | (version >= 3 ? STATUS_UNCORE : 0);
    if (version >= 4)
        flags |= STATUS_TRACE | STATUS_LBR_FRZ | STATUS_CTR_FRZ | STATUS_ASCI;

    sim_msr_bind(core, IA32_PERF_GLOBAL_CTRL, &sim_control, &core->global_control, enables);
    sim_msr_bind(core, IA32_FIXED_CTR_CTRL, &fixed_control, &core->fixed_control,
                 get_fixed_control_bits(cpu));
    sim_msr_bind(core, IA32_PERF_GLOBAL_STATUS, &intel_status, &core->global_status, 0);
    sim_msr_add(core, IA32_PERF_GLOBAL_STATUS_RESET, &status_clear, 0, flags | STATUS_COND_CHGD);
    if (version >= 4) {
        sim_msr_add(core, IA32_PERF_GLOBAL_STATUS_SET, &status_set, 0, flags);
        sim_msr_add(core, IA32_PERF_GLOBAL_INUSE, &in_use, 0, 0);
    }
}

static uint64_t get_capabilities(const struct sim_core *core)
{
    const struct sim_sampling_options *options = &core->options->sampling;
    return core->cpu->uarch->capabilities & ~(options->no_lbr ? CAPABILITY_LBR_FORMAT : 0) &
           ~(options->no_precise ? CAPABILITY_PEBS_FORMAT | CAPABILITY_PEBS_BASELINE : 0);
}

static void add_intel_msrs(struct sim_core *core)
{
    const struct sim_cpu *cpu = core->cpu;
    if (sim_get_perfmon_version(cpu) >= 2)
        add_intel_globals(core);
    add_intel_counters(core);
    for (const struct sim_extra *extra = cpu->uarch->events->extras; extra->code; extra++)
        if (extra->msr && !sim_msr_find(core, extra->msr))
            sim_msr_add(core, extra->msr, &extra_value, 0, extra->msr_bits);
    if (sim_has_trait(cpu, SIM_METRICS))
        sim_add_metrics_msr(core);
    sim_msr_add(core, IA32_PERF_CAPABILITIES, &sim_read_only, get_capabilities(core), 0);
    if (sim_has_trait(cpu, SIM_SMI_COUNT))
        sim_add_pebs_msrs(core);
    if (cpu->features->leaf7_edx & LEAF7_EDX_TSX_FORCE_ABORT)
        sim_msr_bind(core, MSR_TSX_FORCE_ABORT, &sim_control, &core->tsx_force_abort,
                     cpu->features->leaf7_edx & LEAF7_EDX_RTM_ALWAYS_ABORT ? GENMASK(2, 0)
                                                                           : TSX_RTM_FORCE_ABORT);
}

static void add_amd_msrs(struct sim_core *core)
{
    const struct sim_cpu *cpu = core->cpu;
    if (cpu->perfmon.eax & LEAF80000022_EAX_PERFMON_V2) {
        sim_msr_bind(core, AMD_GLOBAL_CTL, &sim_control, &core->global_control, cpu->counters);
        sim_msr_bind(core, AMD_GLOBAL_STATUS, &amd_status, &core->global_status, UINT64_MAX);
        /* Linux sets the reserved bits here at each overflow, and no Zen core faults on them. */
        sim_msr_add(core, AMD_GLOBAL_STATUS_CLR, &status_clear, 0, cpu->counters)->ignored =
            UINT64_MAX;
        sim_msr_add(core, AMD_GLOBAL_STATUS_SET, &status_set, 0, cpu->counters);
    }
    if (cpu->features->extended_ecx & EXTENDED_ECX_PERFCTR_CORE)
        SIM_EACH (n, cpu->counters) {
            add_select(core, AMD_PERF_CTL0 + 2 * n, n);
            add_count(core, AMD_PERF_CTR0 + 2 * n, n, &count);
        }
    SIM_EACH (n, cpu->counters & GENMASK(3, 0)) {
        add_select(core, AMD_LEGACY_PERF_CTL0 + n, n);
        add_count(core, AMD_LEGACY_PERF_CTR0 + n, n, &count);
    }
}

/* Without a PMU, KVM ignores writes to the legacy addresses, and reads return zero. */
static void add_ignored_msrs(struct sim_core *core)
{
    for (uint32_t n = 0; n < 2; n++) {
        sim_msr_add(core, IA32_PMC0 + n, &sim_write_ignored, 0, UINT64_MAX);
        sim_msr_add(core, IA32_PERFEVTSEL0 + n, &sim_write_ignored, 0, UINT64_MAX);
    }
    for (uint32_t n = 0; n < 8; n++)
        sim_msr_add(core, AMD_LEGACY_PERF_CTL0 + n, &sim_write_ignored, 0, UINT64_MAX);
}

void sim_add_pmu_msrs(struct sim_core *core)
{
    if (!core->cpu->counters)
        add_ignored_msrs(core);
    else if (sim_is_amd(core->cpu))
        add_amd_msrs(core);
    else
        add_intel_msrs(core);
}
