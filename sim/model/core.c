/* Initializes a modelled core to the state that firmware leaves. */
#include "lib/libc.h"
#include "sim/model/events.h"
#include "sim/model/msr.h"

#define AMD_WIDTH 48

/* SplitMix64. */
uint64_t sim_next_random(struct sim_core *core)
{
    uint64_t bits = core->random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

void sim_program_as_firmware(struct sim_core *core, uint64_t counter, uint64_t event,
                             uint64_t field)
{
    if (counter < SIM_FIXED(0)) {
        core->counters[counter].select = event | EVTSEL_EN | EVTSEL_OS | EVTSEL_USR;
    } else {
        core->fixed_control &= ~FIXED_FIELD(counter);
        core->fixed_control |= FIELD_PREP(FIXED_FIELD(counter), field);
    }
    core->counters[counter].value = 0;
    sim_decode_counter(core, counter);
}

static void randomize_msr(struct sim_core *core, uint32_t address, uint64_t cleared_bits)
{
    const struct sim_msr *msr = sim_msr_find(core, address);
    if (msr)
        *msr->storage = sim_next_random(core) & msr->writable & ~cleared_bits;
}

/* The `junk` option: any state that an earlier program could leave, except an enabled counter. */
static void randomize_registers(struct sim_core *core)
{
    const struct sim_cpu *cpu = core->cpu;
    uint64_t select_bits =
        sim_get_select_bits(cpu) & (sim_is_kvm(cpu) ? GENMASK(35, 0) : UINT64_MAX);
    SIM_EACH (counter, cpu->counters) {
        core->counters[counter].value = sim_next_random(core) & (BIT(core->width) - 1);
        core->counters[counter].select = sim_next_random(core) & select_bits & ~EVTSEL_EN;
    }
    for (const struct sim_extra *extra = cpu->uarch->events->extras; extra->code; extra++)
        randomize_msr(core, extra->msr, 0);
    randomize_msr(core, IA32_FIXED_CTR_CTRL, (FIXED_OS | FIXED_USR) * 0x11111111);
    randomize_msr(core, IA32_PERF_GLOBAL_CTRL, 0);
    randomize_msr(core, AMD_GLOBAL_CTL, 0);
    core->global_status = cpu->counters;
    if (sim_get_perfmon_version(cpu) >= 2)
        core->global_status |= STATUS_COND_CHGD;
    /* A frozen PMU would stop firmware's own counters too. */
    if (sim_get_perfmon_version(cpu) >= 4 && !core->options->firmware)
        core->global_status |= STATUS_CTR_FRZ;
}

static void randomize_sampling_registers(struct sim_core *core)
{
    randomize_msr(core, MSR_PEBS_DATA_CFG, 0);
    randomize_msr(core, MSR_LBR_SELECT, 0);
    randomize_msr(core, MSR_LASTBRANCH_TOS, 0);
    randomize_msr(core, IA32_LBR_CTL, BIT(0));
    randomize_msr(core, AMD_LBR_SELECT, 0);
    for (struct sim_lbr_entry *entry = core->lbr.entries;
         entry < core->lbr.entries + core->lbr.depth; entry++)
        *entry =
            (struct sim_lbr_entry){sim_next_random(core) >> 17, sim_next_random(core) >> 17, 0};
}

void sim_core_init(struct sim_core *core, const struct sim_options *options,
                   const struct sim_host *host)
{
    const struct sim_cpu *cpu = options->cpu;
    bool is_amd = sim_is_amd(cpu);
    memset(core, 0, sizeof *core);
    core->options = options;
    core->cpu = cpu;
    core->host = host;
    core->random_state = options->seed;
    core->scenario = sim_make_scenario(options->rates, 0);
    core->width = is_amd ? AMD_WIDTH : (unsigned)FIELD_GET(LEAFA_EAX_WIDTH, cpu->perfmon.eax);
    core->global_control = cpu->counters & SIM_PROGRAMMABLE;
    core->smi_count = 17; /* firmware causes some SMIs while it boots */
    sim_add_pmu_msrs(core);
    sim_add_system_msrs(core);
    if (options->os)
        sim_add_os_msrs(core);
    sim_add_ibs_msrs(core);
    sim_add_lbr_msrs(core);

    if (options->junk)
        randomize_registers(core);
    SIM_EACH (counter, options->firmware)
        sim_program_as_firmware(core, counter, is_amd ? AMD_CYCLES : INTEL_CYCLES,
                                FIXED_OS | FIXED_USR);
    core->global_control |= options->firmware;
    core->audit.firmware = options->firmware;
    SIM_EACH (counter, cpu->counters) {
        if (options->wrap)
            core->counters[counter].value = BIT(core->width) - 1 - sim_next_random(core) % 16;
        sim_decode_counter(core, counter);
    }
    sim_plan_disturbances(core);
    if (options->junk)
        randomize_sampling_registers(core);
    sim_audit_start(core);
}
