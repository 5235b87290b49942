/* Arm's Performance Monitors Extension, version 3. */
#pragma once

#include "arch/aarch64/registers.h"
#include "pmu/driver.h"

/* The cycle counter is the one fixed counter. */
#define CYCLE_COUNTER PMU_FIRST_FIXED

#define PMCR_E BIT(0)
#define PMCR_LC BIT(6)
#define PMCR_LP BIT(7)
#define PMCR_N GENMASK(15, 11)
#define PMMIR_SLOTS GENMASK(7, 0)

/* PMEVTYPER and PMCCFILTR. P excludes EL1, U excludes EL0, and NSH includes EL2. */
#define PMEVTYPER_EVTCOUNT GENMASK(15, 0)
#define PMEVTYPER_NSH BIT(27)
#define PMEVTYPER_U BIT(30)
#define PMEVTYPER_P BIT(31)

enum {
    SW_INCR = 0x00,
    L1D_CACHE_REFILL = 0x03,
    L1D_CACHE = 0x04,
    INST_RETIRED = 0x08,
    PC_WRITE_RETIRED = 0x0c,
    BR_MIS_PRED = 0x10,
    CPU_CYCLES = 0x11,
    BUS_CYCLES = 0x1d,
    CHAIN = 0x1e,
    BR_RETIRED = 0x21,
    BR_MIS_PRED_RETIRED = 0x22,
    CNT_CYCLES = 0x4004,
};

/*
 * In `pmu.traits`: the catalog lacks the core, so the event set is the architecture's common one.
 */
#define TRAIT_COMMON_NAMES BIT(0)

/* Returns true if the PMCEID registers of `pmu` list the event `code`. */
bool pmuv3_is_listed(const struct pmu *pmu, uint64_t code);

extern const struct pmu_driver pmuv3_driver;

/* Selects `counter` in PMSELR_EL0 if necessary, and returns the register that holds its count. */
enum sysreg pmuv3_select_value_register(uint64_t counter);
