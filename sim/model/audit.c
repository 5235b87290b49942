/* Checks that the image restores firmware's state, and reads counters only with interrupts off. */
#include "lib/libc.h"
#include "sim/model/msr.h"

void sim_audit_start(struct sim_core *core)
{
    for (struct sim_msr *msr = core->msrs; msr < core->msrs + core->msr_count; msr++)
        msr->initial = *msr->storage;
}

bool sim_audit_compare(const struct sim_core *core, const char *name, uint64_t initial,
                       uint64_t final)
{
    if (initial != final)
        core->host->log_line("not restored: %s was 0x%lx, is 0x%lx", name, initial, final);
    return initial != final;
}

static bool is_alias(const struct sim_core *core, const struct sim_msr *msr)
{
    for (const struct sim_msr *earlier = core->msrs; earlier < msr; earlier++)
        if (earlier->storage == msr->storage)
            return true;
    return false;
}

/* Returns the bits of `msr` that control the mask `counters`. */
static uint64_t get_control_bits(const struct sim_core *core, const struct sim_msr *msr,
                                 uint64_t counters)
{
    uint64_t bits = 0;
    SIM_EACH (counter, counters)
        if (counter >= SIM_FIXED(0) && msr->storage == &core->fixed_control)
            bits |= FIXED_FIELD(counter);
        else if (msr->storage == &core->counters[counter].select)
            bits = UINT64_MAX;
    return bits;
}

unsigned sim_audit_finish(const struct sim_core *core)
{
    unsigned diff_count = 0;
    for (const struct sim_msr *msr = core->msrs; msr < core->msrs + core->msr_count; msr++) {
        if (!msr->type->is_control || is_alias(core, msr))
            continue;
        char name[16];
        uint64_t ignored = get_control_bits(core, msr, core->audit.stolen);
        snprintf(name, sizeof name, "MSR 0x%x", msr->address);
        diff_count +=
            sim_audit_compare(core, name, msr->initial & ~ignored, *msr->storage & ~ignored);
    }
    diff_count += sim_audit_compare(core, "the LBR and PEBS status", 0,
                                    core->global_status & (STATUS_LBR_FRZ | STATUS_DS_BUFFER));
    SIM_EACH (counter, core->audit.clobbered) {
        core->host->log_line("not restored: the count in firmware's counter " SIM_COUNTER_FORMAT,
                             SIM_COUNTER_NAME((unsigned)counter));
        diff_count++;
    }
    return diff_count;
}

void sim_audit_control_read(struct sim_core *core, uint64_t counters)
{
    counters &= core->audit.stolen;
    if (!counters)
        return;
    core->audit.stolen &= ~counters;
    core->audit.firmware |= counters;
    for (struct sim_msr *msr = core->msrs; msr < core->msrs + core->msr_count; msr++) {
        uint64_t bits = get_control_bits(core, msr, counters);
        msr->initial = (msr->initial & ~bits) | (*msr->storage & bits);
    }
}

void sim_audit_write(struct sim_core *core, uint64_t counter)
{
    if (!(core->audit.firmware & ~core->audit.reported & BIT(counter)))
        return;
    core->audit.reported |= BIT(counter);
    core->host->log_line("violation: wrote counter " SIM_COUNTER_FORMAT ", which firmware is using",
                         SIM_COUNTER_NAME((unsigned)counter));
}

void sim_audit_sampling(struct sim_core *core, enum sim_sampling_violation violation,
                        uint64_t value)
{
    static const char *const messages[] = {
        [SIM_DS_UNMAPPED] = "PEBS needs an aligned, writable, accessed and dirty mapping at",
        [SIM_DS_INDEX_OUTSIDE] = "the PEBS index is outside its buffer, at",
        [SIM_DS_AREA_CHANGED] = "a PEBS counter was running when IA32_DS_AREA was set to",
        [SIM_PEBS_UNSUPPORTED] = "PEBS is enabled on a counter that cannot sample the event",
        [SIM_IBS_PERIOD_RESERVED] = "IBS is enabled with the reserved period",
    };
    if (!(core->audit.reported_sampling & BIT(violation)))
        core->host->log_line("violation: %s 0x%lx", messages[violation], value);
    core->audit.reported_sampling |= BIT(violation);
}

void sim_audit_read(struct sim_core *core, bool interrupts_on, bool tick_live)
{
    struct sim_audit *audit = &core->audit;
    if (interrupts_on && !audit->reported_interrupts)
        core->host->log_line("violation: read a counter with the interrupt flag set");
    if (tick_live && !audit->reported_tick)
        core->host->log_line("violation: read a counter while the firmware's tick is live");
    audit->reported_interrupts |= interrupts_on;
    audit->reported_tick |= tick_live;
}

/* Haswell raises the PMI again if it is unmasked while an overflow flag is set. */
void sim_audit_unmask(struct sim_core *core)
{
    struct sim_audit *audit = &core->audit;
    if (!(core->global_status & (core->sets.interrupting | STATUS_DS_BUFFER) & ~audit->firmware) ||
        audit->reported_unmask)
        return;
    audit->reported_unmask = true;
    core->host->log_line(
        "violation: unmasked the counters' interrupt with an overflow still showing");
}

bool sim_audit_rdmsr(struct sim_core *core, uint32_t address)
{
    const struct sim_msr *msr = sim_msr_find(core, address);
    if (!msr || !msr->type->is_counter)
        return false;
    uint64_t running = sim_get_running(core) & ~core->audit.firmware & BIT(msr->argument);
    bool was_read = core->audit.already_read & running;
    core->audit.already_read |= running;
    return was_read;
}
