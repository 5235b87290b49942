/*
 * Precise sampling and branch records: PEBS, IBS and LBR. Counters advance at their rates, unseen.
 * Near an overflow the hypervisor single-steps the guest, and shows the model each instruction.
 */
#pragma once

#include "lib/base.h"

#define SIM_MAX_LBR_DEPTH 32
#define SIM_MAX_PLANTING_RULES 8

/* IBS counts in a slot of the counter array that no CPU uses. */
#define SIM_IBS_COUNTER 31
#define SIM_EXTENDED_LVT_COUNT 4
#define SIM_IBS_LVT_INDEX 1

/* Cycles from tagging a load to its retirement, beyond its cache latency. */
#define SIM_PIPELINE_LATENCY 7

struct sim_core;

enum sim_ring { SIM_KERNEL, SIM_USER };

/* In the order of the filter bits of LBR_SELECT, on Intel and on AMD. */
enum sim_branch_type {
    SIM_NO_BRANCH,
    SIM_CONDITIONAL_JUMP,
    SIM_RELATIVE_CALL,
    SIM_INDIRECT_CALL,
    SIM_RETURN,
    SIM_INDIRECT_JUMP,
    SIM_RELATIVE_JUMP,
    SIM_FAR_BRANCH,
};

/* A retired instruction. Addresses are linear. */
struct sim_instruction {
    uint64_t rip, next_rip;
    uint64_t load_address, store_address;
    enum sim_ring ring, next_ring;
    enum sim_branch_type branch_type;
    bool is_load, is_store, is_locked, is_taken;
    bool is_mispredicted; /* set by the model */
};

struct sim_registers {
    uint64_t flags;
    uint64_t general[16]; /* in the order of their encodings */
    uint8_t xmm[16][16];
};

struct sim_mapping {
    uint64_t physical;
    bool is_present;
    bool is_dirty; /* and writable, and accessed at every level */
};

/* The instructions at which an event can be sampled. */
enum sim_event_class {
    SIM_ANY_INSTRUCTION,
    SIM_LOADS,
    SIM_STORES,
    SIM_BRANCHES,
    SIM_TAKEN_BRANCHES,
    SIM_MISPREDICTIONS,
    SIM_TAKEN_MISPREDICTIONS,
};

enum sim_data_source { SIM_L1, SIM_FILL_BUFFER, SIM_L2, SIM_L3, SIM_DRAM, SIM_REMOTE_DRAM };

#define SIM_ALL_SOURCES GENMASK(SIM_REMOTE_DRAM, SIM_L1)
#define SIM_L3_MISSES GENMASK(SIM_REMOTE_DRAM, SIM_DRAM)

struct sim_event_filter {
    enum sim_event_class event_class;
    uint64_t sources;     /* of loads: a mask of enum sim_data_source */
    uint64_t min_latency; /* of loads */
};

struct sim_access {
    enum sim_data_source source;
    uint64_t latency; /* in cycles */
};

/* What a load= or mispredict= option plants at the addresses that equal `value` under `mask`. */
struct sim_planting_rule {
    uint64_t value, mask;
    struct sim_access access;
    uint64_t percent;
};

struct sim_planting_rules {
    struct sim_planting_rule rules[SIM_MAX_PLANTING_RULES];
    size_t count;
};

struct sim_sampling_options {
    struct sim_planting_rules loads, mispredictions;
    enum sim_event_class eventing; /* the class of the events that have none of their own */
    uint64_t skid;                 /* in instructions; 0 if the option is absent */
    uint64_t invalid_rip_interval; /* in IBS samples; 0 is never */
    bool wrong_path, no_precise, no_lbr;
};

/* The search for the instruction that an overflow is attributed to. */
struct sim_trigger {
    enum { SIM_TESTING, SIM_FILLING_LBR, SIM_LBR_FILLED } stage;
    uint64_t period;        /* events from the counter's last load to its overflow */
    uint64_t events_left;   /* until stepping starts */
    uint64_t steps_left;    /* until the next instruction is tested */
    uint64_t excess;        /* events since the overflow */
    uint64_t attempt_count; /* instructions rejected in this stage */
};

struct sim_pebs {
    uint64_t enable, ds_area, data_config;
};

struct sim_lbr_entry {
    uint64_t from, to, info;
};

struct sim_lbr {
    struct sim_lbr_entry entries[SIM_MAX_LBR_DEPTH]; /* a ring buffer */
    uint64_t top, depth;                             /* `depth` is 0 without LBR */
    uint64_t filter, control;                        /* LBR_SELECT; LBR_CTL or DBG_EXTN_CFG */
    uint64_t record_count;                           /* since the last unobserved instruction */
    uint64_t observed[2];                            /* the core's `retired` at the last step */
    uint64_t instruction_count;                      /* since the last record */
};

struct sim_ibs {
    uint64_t control, rip, data, data2, data3, linear_address, physical_address, branch_target;
    uint64_t sample_count;
    uint64_t extended_lvts[SIM_EXTENDED_LVT_COUNT];
    bool was_lvt_index_read; /* the hypervisor clears it */
};

/* Defined in trigger.c: */

/* Returns the counters whose overflows are attributed to an instruction. */
uint64_t sim_get_observed(const struct sim_core *core);

/* Cancels the trigger of `counter`, which has just been loaded with a new value. */
void sim_reset_trigger(struct sim_core *core, uint64_t counter);

/* Holds the observed `counter`, whose value has passed its maximum, until a sample is taken. */
void sim_hold_overflow(struct sim_core *core, uint64_t counter);

/*
 * Returns how many instructions can retire in `ring` before sim_observe_instruction() must be
 * called, or UINT64_MAX if nothing samples.
 */
uint64_t sim_get_sample_distance(const struct sim_core *core, enum sim_ring ring);

/* Records and samples `instruction`, which sim_run_instructions() has just counted. */
void sim_observe_instruction(struct sim_core *core, struct sim_instruction instruction);

/* Requests the interrupt of the last sample once its skid has passed. */
void sim_finish_skid(struct sim_core *core);

/* Defined in planting.c: */

/* Adds the rule VALUE/MASK:SOURCE:LATENCY in `text` to `rules`. Returns false if it is invalid. */
bool sim_parse_load_rule(struct sim_planting_rules *rules, const char *text);

/* Adds the rule VALUE/MASK:PERCENT in `text` to `rules`. Returns false if it is invalid. */
bool sim_parse_misprediction_rule(struct sim_planting_rules *rules, const char *text);

/* Returns the planted source and latency of an access to `address`. */
struct sim_access sim_plant_access(const struct sim_core *core, uint64_t address);

/* Returns true if `instruction` is a branch that is to be reported as mispredicted. */
bool sim_plant_misprediction(struct sim_core *core, const struct sim_instruction *instruction);

/* Returns the instructions at which the event with the select value `select` can be sampled. */
struct sim_event_filter sim_get_event_filter(struct sim_core *core, uint64_t select);

/* Returns true if `filter` accepts `instruction`. */
bool sim_is_eligible(const struct sim_core *core, const struct sim_event_filter *filter,
                     const struct sim_instruction *instruction);

/* Defined in pebs.c: */

/* Returns true if the guest of `core` can use PEBS. */
bool sim_has_pebs(const struct sim_core *core);

/* Adds IA32_PEBS_ENABLE to `core`, and the other PEBS registers if it has them. */
void sim_add_pebs_msrs(struct sim_core *core);

/* Returns true if PEBS is enabled for `counter`, whether or not its event supports that. */
bool sim_is_pebs_enabled(const struct sim_core *core, uint64_t counter);

/* Returns true if `counter` can write PEBS records for the event `select`. */
bool sim_is_pebs_event(const struct sim_core *core, uint64_t counter, uint64_t select);

/* Returns true if `select` is the load latency event of `core`. */
bool sim_is_load_latency_event(const struct sim_core *core, uint64_t select);

/*
 * Writes the PEBS record of `instruction` for `counter`, and reloads the counter. Returns true if
 * the buffer has reached its interrupt threshold.
 */
bool sim_write_pebs_record(struct sim_core *core, uint64_t counter,
                           const struct sim_instruction *instruction);

/* Defined in lbr.c: */

/* Returns true if the guest of `core` can use branch records. */
bool sim_has_lbr(const struct sim_core *core);

/* Adds the branch record registers to `core`, if it has them. */
void sim_add_lbr_msrs(struct sim_core *core);

/* Returns the mask of the rings, as enum sim_ring, whose branches are being recorded. */
uint64_t sim_get_lbr_rings(const struct sim_core *core);

/* Returns the record that is `age` branches older than the newest. */
struct sim_lbr_entry sim_get_lbr_entry(const struct sim_core *core, uint64_t age);

/* Records `instruction` if it is a taken branch that passes the filters. */
void sim_record_instruction(struct sim_core *core, const struct sim_instruction *instruction);

/* Records the delivery of an interrupt at `rip` in `ring` to `handler`, as a far branch. */
void sim_record_interrupt(struct sim_core *core, uint64_t rip, enum sim_ring ring,
                          uint64_t handler);

/* Freezes the branch records, if the guest has asked for that on a PMI. */
void sim_freeze_lbr(struct sim_core *core);

/* Defined in ibs.c: */

/* Returns true if the guest of `core` can use IBS. */
bool sim_has_ibs(const struct sim_core *core);

/* Returns the IBS capabilities of `core`, as in EAX of CPUID leaf 0x8000001B. */
uint32_t sim_get_ibs_capabilities(const struct sim_core *core);

/* Adds the IBS registers and the APIC's extended LVT to `core`, if it has them. */
void sim_add_ibs_msrs(struct sim_core *core);

/* Fills the IBS registers from `instruction`, and stops IBS until the guest clears IbsOpVal. */
void sim_take_ibs_sample(struct sim_core *core, const struct sim_instruction *instruction);
