#include "sim/model/msr.h"

void sim_msr_store(struct sim_core *, const struct sim_msr *msr, uint64_t value)
{
    *msr->storage = (*msr->storage & ~msr->writable) | (value & msr->writable);
}

void sim_msr_ignore_write(struct sim_core *, const struct sim_msr *, uint64_t)
{
}

const struct sim_msr_type sim_read_only = {};
const struct sim_msr_type sim_control = {.write = sim_msr_store, .is_control = true};
const struct sim_msr_type sim_data = {.write = sim_msr_store};
const struct sim_msr_type sim_write_ignored = {.write = sim_msr_ignore_write};

struct sim_msr *sim_msr_bind(struct sim_core *core, uint32_t address,
                             const struct sim_msr_type *type, uint64_t *storage, uint64_t writable)
{
    if (core->msr_count == ARRAY_SIZE(core->msrs))
        __builtin_trap();
    struct sim_msr *msr = &core->msrs[core->msr_count++];
    *msr = (struct sim_msr){
        .address = address, .type = type, .storage = storage, .writable = writable};
    return msr;
}

struct sim_msr *sim_msr_add(struct sim_core *core, uint32_t address,
                            const struct sim_msr_type *type, uint64_t value, uint64_t writable)
{
    struct sim_msr *msr = sim_msr_bind(core, address, type, nullptr, writable);
    msr->storage = &msr->value;
    msr->value = value;
    msr->ignored = value & ~writable;
    return msr;
}

struct sim_msr *sim_msr_find(struct sim_core *core, uint32_t address)
{
    uint8_t *recent = &core->recent_msrs[address % ARRAY_SIZE(core->recent_msrs)];
    if (*recent < core->msr_count && core->msrs[*recent].address == address)
        return &core->msrs[*recent];
    for (*recent = 0; *recent < core->msr_count; ++*recent)
        if (core->msrs[*recent].address == address)
            return &core->msrs[*recent];
    return nullptr;
}

uint64_t sim_msr_get_value(struct sim_core *core, uint32_t address)
{
    const struct sim_msr *msr = sim_msr_find(core, address);
    return msr ? *msr->storage : 0;
}

bool sim_is_msr_removed(const struct sim_options *options, uint32_t address)
{
    for (size_t i = 0; i < options->absent_msr_count; i++)
        if (options->absent_msrs[i] == address)
            return true;
    return false;
}

static const struct sim_msr *find_for_guest(struct sim_core *core, uint32_t address)
{
    const struct sim_msr *msr = sim_msr_find(core, address);
    if (!msr || sim_is_msr_removed(core->options, address))
        return nullptr;
    return !msr->type->is_usable || msr->type->is_usable(core, msr) ? msr : nullptr;
}

bool sim_rdmsr(struct sim_core *core, uint32_t address, uint64_t *value)
{
    const struct sim_msr *msr = find_for_guest(core, address);
    if (msr)
        *value = msr->type->read ? msr->type->read(core, msr) : *msr->storage;
    return msr;
}

bool sim_wrmsr(struct sim_core *core, uint32_t address, uint64_t value)
{
    const struct sim_msr *msr = find_for_guest(core, address);
    bool is_legal = msr && msr->type->write && !(value & ~(msr->writable | msr->ignored)) &&
                    (!msr->type->is_valid || msr->type->is_valid(core, value));
    if (core->options->trace)
        core->host->log_line("wrmsr 0x%x 0x%lx%s", address, value, is_legal ? "" : " #GP");
    if (!is_legal)
        return false;
    sim_sync_counters(core, core->cpu->counters);
    msr->type->write(core, msr, value);
    sim_schedule_host_counters(core);
    return true;
}
