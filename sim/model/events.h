/* The event constraints of each microarchitecture. A code is `umask << 8 | event`. */
#pragma once

#include "lib/base.h"

#define SIM_ANY_UMASK 0x100
#define SIM_NO_CMASK 0x200 /* ORed into `umask`: the rule applies only if CMASK is 0 */

struct sim_constraint {
    uint8_t first_event, last_event;
    uint16_t umask, counters;
};

/* An event that is configured by an extra MSR, or is TakenAlone. */
struct sim_extra {
    uint16_t code;
    uint16_t same_as; /* the first code of a pair that differ only in their MSR, or 0 */
    uint16_t msr;
    bool taken_alone;
    uint64_t msr_bits;
};

/* Each list ends with a zeroed row. */
struct sim_events {
    const struct sim_constraint *constraints;
    const struct sim_extra *extras;
};

extern const struct sim_events sim_plain_events, sim_unknown_events, sim_nehalem_events,
    sim_sandy_bridge_events, sim_haswell_events, sim_skylake_events, sim_goldmont_events,
    sim_ice_lake_events, sim_golden_cove_events, sim_redwood_cove_events, sim_lion_cove_events,
    sim_gracemont_events, sim_crestmont_events;

/* Returns the mask of the programmable counters that count `select` correctly under `events`. */
uint32_t sim_get_allowed_counters(const struct sim_events *events, uint64_t select);

/* Returns the row of `events->extras` that matches `select`, or null for an ordinary event. */
const struct sim_extra *sim_find_extra(const struct sim_events *events, uint64_t select);

/*
 * Returns the count per instruction of an unmodelled event: a hash of `config` and `extra_value`.
 */
uint32_t sim_get_default_rate(uint64_t config, uint64_t extra_value);
