/* Intel's processor event-based sampling: record format 3, and the adaptive format 4. */
#include "lib/libc.h"
#include "sim/model/msr.h"

#define PAGE_BYTES 4096

/* The DS buffer management area, in quadwords. */
enum { DS_BASE = 4, DS_INDEX, DS_MAXIMUM, DS_THRESHOLD, DS_RESET, DS_FIXED_RESET = DS_RESET + 8 };

#define DATA_CFG_MEMORY BIT(0)
#define DATA_CFG_REGISTERS BIT(1)
#define DATA_CFG_XMM BIT(2)
#define DATA_CFG_LBR BIT(3)
#define DATA_CFG_LBR_COUNT GENMASK(31, 24) /* minus 1 */
#define RECORD_SIZE GENMASK(63, 48)
#define CACHE_LATENCY GENMASK(47, 32)

enum { LOAD_LATENCY = 0x01cd, ATOM_LOAD_LATENCY = 0x05d0, PRECISE_DISTRIBUTION = 0x01c0 };

struct record {
    uint64_t words[4 + 4 + 18 + 32 + 3 * SIM_MAX_LBR_DEPTH];
    size_t count;
};

bool sim_has_pebs(const struct sim_core *core)
{
    return sim_has_trait(core->cpu, SIM_PEBS) && !core->options->sampling.no_precise;
}

static bool is_adaptive(const struct sim_core *core)
{
    return core->cpu->uarch->capabilities & CAPABILITY_PEBS_BASELINE;
}

/* Before adaptive PEBS, the high half of IA32_PEBS_ENABLE enables load latency instead. */
bool sim_is_pebs_enabled(const struct sim_core *core, uint64_t counter)
{
    return core->pebs.enable & BIT(counter) && sim_has_pebs(core) &&
           (counter < SIM_FIXED(0) || is_adaptive(core));
}

bool sim_is_load_latency_event(const struct sim_core *core, uint64_t select)
{
    uint64_t code = sim_has_trait(core->cpu, SIM_ATOM_PEBS) ? ATOM_LOAD_LATENCY : LOAD_LATENCY;
    return sim_has_pebs(core) && (select & (EVTSEL_EVENT | EVTSEL_UMASK)) == code;
}

static bool is_skylake_pebs_event(const struct sim_core *core, uint64_t counter, uint64_t select)
{
    uint64_t event = FIELD_GET(EVTSEL_EVENT, select);
    if (sim_is_total_cycles_event(select))
        return !(select & EVTSEL_UMASK) || counter == 1;
    if (select & (EVTSEL_CMASK | EVTSEL_INV | EVTSEL_EDGE | EVTSEL_ANY))
        return false;
    if (sim_is_load_latency_event(core, select))
        return core->pebs.enable & BIT(SIM_FIXED(counter));
    return (uint16_t)select == PRECISE_DISTRIBUTION || event == 0xc2 ||
           (event >= 0xc4 && event <= 0xc6) || (event >= 0xd0 && event <= 0xd4);
}

bool sim_is_pebs_event(const struct sim_core *core, uint64_t counter, uint64_t select)
{
    if (core->sets.misplaced & BIT(counter))
        return false;
    if (!is_adaptive(core))
        return is_skylake_pebs_event(core, counter, select);
    return counter != 0 || FIELD_GET(EVTSEL_EVENT, select) != INSTRUCTIONS ||
           !sim_has_trait(core->cpu, SIM_AUXILIARY_LOADS);
}

static void write_enable(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    uint64_t changed = *msr->storage ^ value;
    *msr->storage = value;
    SIM_EACH (counter, (changed | changed >> SIM_FIXED(0)) & core->cpu->counters)
        sim_decode_counter(core, counter);
}

static void write_ds_area(struct sim_core *core, const struct sim_msr *msr, uint64_t value)
{
    if (*msr->storage != value && core->sets.precise & sim_get_running(core))
        sim_audit_sampling(core, SIM_DS_AREA_CHANGED, value);
    *msr->storage = value;
}

/* The emulator may have five levels of page tables. */
static bool is_canonical(const struct sim_core *, uint64_t address)
{
    return address >> 56 == 0 || address >> 56 == UINT8_MAX;
}

static const struct sim_msr_type enable = {.write = write_enable, .is_control = true};
static const struct sim_msr_type ds_area = {
    .write = write_ds_area, .is_valid = is_canonical, .is_control = true};

void sim_add_pebs_msrs(struct sim_core *core)
{
    bool has_fixed_bits = sim_has_pebs(core) && is_adaptive(core);
    sim_msr_bind(core, IA32_PEBS_ENABLE, &enable, &core->pebs.enable,
                 core->cpu->counters | (has_fixed_bits ? 0 : GENMASK(35, 32)));
    if (!sim_has_pebs(core))
        return;
    sim_msr_bind(core, IA32_DS_AREA, &ds_area, &core->pebs.ds_area, UINT64_MAX);
    if (is_adaptive(core))
        sim_msr_bind(core, MSR_PEBS_DATA_CFG, &sim_control, &core->pebs.data_config,
                     GENMASK(3, 0) | DATA_CFG_LBR_COUNT);
}

static void append_word(struct record *record, uint64_t word)
{
    record->words[record->count++] = word;
}

/* Golden Cove finds the source only while its auxiliary event runs. */
static uint64_t encode_source(const struct sim_core *core, enum sim_data_source source)
{
    static const uint8_t codes[] = {0x1, 0x2, 0x3, 0x4, 0xa, 0xb};
    bool has_source = !sim_has_trait(core->cpu, SIM_AUXILIARY_LOADS) ||
                      core->sets.auxiliary & sim_get_running(core);
    return has_source ? codes[source] : 0;
}

/* Appends the data address, the data source and the latency. */
static void append_memory_fields(struct record *record, const struct sim_core *core,
                                 uint64_t counter, const struct sim_instruction *instruction)
{
    const struct sim_counter *state = &core->counters[counter];
    bool is_store = state->filter.event_class == SIM_STORES || !instruction->is_load;
    uint64_t address = is_store ? instruction->store_address : instruction->load_address;
    struct sim_access access = sim_plant_access(core, address);
    uint64_t status = is_store && instruction->is_store && access.source == SIM_L1, latency = 0;
    if (sim_is_load_latency_event(core, state->select)) {
        bool is_atom = sim_has_trait(core->cpu, SIM_ATOM_PEBS);
        status = encode_source(core, access.source) |
                 (SIM_L3_MISSES & BIT(access.source) ? BIT(is_atom ? 5 : 4) : 0) |
                 (instruction->is_locked ? BIT(is_atom ? 4 : 5) : 0);
        latency = access.latency;
        if (sim_has_trait(core->cpu, SIM_AUXILIARY_LOADS | SIM_ATOM_PEBS))
            latency = FIELD_PREP(CACHE_LATENCY, latency) | (latency + SIM_PIPELINE_LATENCY);
    }
    append_word(record, address);
    append_word(record, status);
    append_word(record, latency);
}

/* The registers are those after the instruction. `order` has the encodings of the first eight. */
static void append_registers(struct record *record, const struct sim_registers *registers,
                             uint64_t next_rip, const uint8_t order[8])
{
    append_word(record, registers->flags);
    append_word(record, next_rip);
    for (size_t i = 0; i < ARRAY_SIZE(registers->general); i++)
        append_word(record, registers->general[i < 8 ? order[i] : i]);
}

static void build_skylake_record(struct record *record, const struct sim_core *core,
                                 uint64_t counter, const struct sim_instruction *instruction)
{
    struct sim_registers registers = core->host->read_registers(core);
    append_registers(record, &registers, instruction->next_rip,
                     (const uint8_t[]){0, 3, 1, 2, 6, 7, 5, 4});
    append_word(record, BIT(counter));
    append_memory_fields(record, core, counter, instruction);
    append_word(record, instruction->rip);
    append_word(record, 0); /* TSX */
    append_word(record, core->host->read_tsc(core));
}

static void append_register_groups(struct record *record, const struct sim_core *core,
                                   uint64_t groups, uint64_t next_rip)
{
    struct sim_registers registers = core->host->read_registers(core);
    if (groups & DATA_CFG_REGISTERS)
        append_registers(record, &registers, next_rip, (const uint8_t[]){0, 1, 2, 3, 4, 5, 6, 7});
    if (groups & DATA_CFG_XMM) {
        memcpy(record->words + record->count, registers.xmm, sizeof registers.xmm);
        record->count += sizeof registers.xmm / sizeof *record->words;
    }
}

static void append_branches(struct record *record, const struct sim_core *core, uint64_t count)
{
    for (uint64_t age = 0; age < MIN(count, core->lbr.depth); age++) {
        struct sim_lbr_entry entry = sim_get_lbr_entry(core, age);
        append_word(record, entry.from);
        append_word(record, entry.to);
        append_word(record, entry.info);
    }
}

static void build_adaptive_record(struct record *record, const struct sim_core *core,
                                  uint64_t counter, const struct sim_instruction *instruction)
{
    bool has_groups = counter < SIM_FIXED(0)
                          ? core->counters[counter].select & EVTSEL_ADAPTIVE
                          : core->fixed_control & FIXED_ADAPTIVE << 4 * (counter - SIM_FIXED(0));
    uint64_t groups = has_groups ? core->pebs.data_config : 0;
    append_word(record, groups);
    append_word(record, instruction->rip);
    append_word(record, BIT(counter));
    append_word(record, core->host->read_tsc(core));
    if (groups & DATA_CFG_MEMORY) {
        append_memory_fields(record, core, counter, instruction);
        append_word(record, 0); /* TSX */
    }
    if (groups & (DATA_CFG_REGISTERS | DATA_CFG_XMM))
        append_register_groups(record, core, groups, instruction->next_rip);
    if (groups & DATA_CFG_LBR)
        append_branches(record, core, FIELD_GET(DATA_CFG_LBR_COUNT, groups) + 1);
    record->words[0] |= FIELD_PREP(RECORD_SIZE, record->count * sizeof *record->words);
}

/*
 * Copies `count` quadwords between `words` and the guest's linear `address`. A PEBS assist cannot
 * take a page fault, so this logs a violation and returns false if it would need one.
 */
static bool copy_words(struct sim_core *core, uint64_t address, uint64_t *words, size_t count,
                       bool is_write)
{
    char *bytes = (char *)words, *end = (char *)(words + count);
    while (bytes < end) {
        struct sim_mapping mapping = core->host->translate(core, address);
        if (!mapping.is_dirty || address % sizeof(uint32_t)) {
            sim_audit_sampling(core, SIM_DS_UNMAPPED, address);
            return false;
        }
        size_t size = MIN((size_t)(end - bytes), PAGE_BYTES - address % PAGE_BYTES);
        char *guest = (char *)mapping.physical;
        memcpy(is_write ? guest : bytes, is_write ? bytes : guest, size);
        bytes += size;
        address += size;
    }
    return true;
}

/* Appends `record` to the buffer of the management area `area`, unless the buffer is full. */
static bool store_record(struct sim_core *core, uint64_t *area, struct record *record)
{
    uint64_t index = area[DS_INDEX], size = record->count * sizeof *record->words;
    if (index < area[DS_BASE] || index > area[DS_MAXIMUM]) {
        sim_audit_sampling(core, SIM_DS_INDEX_OUTSIDE, index);
        return false;
    }
    area[DS_INDEX] += size;
    return size <= area[DS_MAXIMUM] - index &&
           copy_words(core, index, record->words, record->count, true) &&
           copy_words(core, core->pebs.ds_area + DS_INDEX * sizeof *area, &area[DS_INDEX], 1, true);
}

bool sim_write_pebs_record(struct sim_core *core, uint64_t counter,
                           const struct sim_instruction *instruction)
{
    uint64_t area[DS_FIXED_RESET + 4] = {};
    size_t reset =
        counter < SIM_FIXED(0) ? DS_RESET + counter : DS_FIXED_RESET + counter - SIM_FIXED(0);
    struct record record;
    record.count = 0;
    (is_adaptive(core) ? build_adaptive_record : build_skylake_record)(&record, core, counter,
                                                                       instruction);
    if (!copy_words(core, core->pebs.ds_area, area, reset + 1, false) ||
        !store_record(core, area, &record)) {
        core->global_status |= BIT(counter);
        return false;
    }
    core->counters[counter].value = area[reset] & (BIT(core->width) - 1);
    if (area[DS_INDEX] < area[DS_THRESHOLD])
        return false;
    core->global_status |= STATUS_DS_BUFFER;
    return true;
}
