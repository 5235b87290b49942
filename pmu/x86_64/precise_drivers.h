/* What the x86 drivers of pmu/overflow.h share. */
#pragma once

#include "pmu/overflow.h"
#include "pmu/x86_64/counter.h"
#include "pmu/x86_64/intel.h"

extern const struct precise_driver pebs_driver, ibs_driver, lbr_stack_driver, arch_lbr_driver,
    amd_lbr_driver;

/* The PEBS facility of one family of cores. */
struct pebs_core {
    bool is_adaptive;          /* its records have format 4 or 5, and otherwise format 3 */
    const char *load_event;    /* counts the loads that were tagged for load latency */
    const char *helper_event;  /* must count beside `load_event` for the data source, or null */
    uint64_t latency_mask;     /* in the latency word of a record */
    uint64_t tlb_miss_mask;    /* in the data source word */
    const uint8_t *sources;    /* an enum data_source for each of the 16 encodings */
    uint64_t retired_counters; /* the programmable counters that can sample INST_RETIRED */
};

/* Returns the PEBS facility of the core of `pmu`, or null if that is not known. */
const struct pebs_core *pebs_find_core(const struct pmu *pmu);

/* Sets the events of `session`, whose `core` is set. Returns false if PEBS cannot sample them. */
bool pebs_choose_events(struct precise_session *session);

/*
 * Sets `enable_bits` of `session` to those of IbsOpCtl that count its event, and its period's
 * event. Returns false if IBS cannot sample it. Accesses no register.
 */
bool ibs_choose_count(struct precise_session *session);

/* Assigns counters to the events of `session`. Returns false unless they all fit in one pass. */
bool precise_assign_counters(struct precise_session *session);

/*
 * Sets the bits `mask` of MSR `index` to `bits` until the pass of `session` is disarmed. Returns
 * false if an access faults.
 */
bool precise_override_msr(struct precise_session *session, uint32_t index, uint64_t mask,
                          uint64_t bits);
