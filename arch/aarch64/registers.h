/* The system registers that identify a core and drive its PMU, named as in the Arm ARM. */
#pragma once

#include "lib/base.h"

#define READABLE_REGISTERS(each)                                                                   \
    each(CurrentEL) each(MIDR_EL1) each(MPIDR_EL1) each(CLIDR_EL1) each(CCSIDR_EL1)                \
        each(CNTFRQ_EL0) each(ID_AA64PFR0_EL1) each(ID_AA64PFR1_EL1) each(ID_AA64DFR0_EL1)         \
            each(ID_AA64ISAR0_EL1) each(ID_AA64ISAR1_EL1) each(ID_AA64MMFR2_EL1)                   \
                each(ID_AA64ZFR0_EL1) each(PMCEID0_EL0) each(PMCEID1_EL0) each(PMMIR_EL1)

#define WRITABLE_REGISTERS(each)                                                                   \
    each(CSSELR_EL1) each(MDCR_EL2) each(PMCR_EL0) each(PMCNTENSET_EL0) each(PMCNTENCLR_EL0)       \
        each(PMINTENSET_EL1) each(PMINTENCLR_EL1) each(PMOVSSET_EL0) each(PMOVSCLR_EL0)            \
            each(PMUSERENR_EL0) each(PMSELR_EL0) each(PMXEVTYPER_EL0) each(PMXEVCNTR_EL0)          \
                each(PMCCFILTR_EL0) each(PMCCNTR_EL0)

#define LIST_REGISTER(name) name,
enum sysreg { READABLE_REGISTERS(LIST_REGISTER) WRITABLE_REGISTERS(LIST_REGISTER) SYSREG_COUNT };

/*
 * Returns the register `name`, or 0 if the program may not read it, as at EL0. The image, the
 * command and the tests each link their own sysreg_read() and sysreg_write().
 */
uint64_t sysreg_read(enum sysreg name);

/* Writes `value` to the register `name`. The write has taken effect on return. */
void sysreg_write(enum sysreg name, uint64_t value);

#define CURRENTEL_EL GENMASK(3, 2)

/* Returns the current exception level. */
static inline unsigned get_exception_level(void)
{
    return (unsigned)FIELD_GET(CURRENTEL_EL, sysreg_read(CurrentEL));
}

#define MPIDR_AFFINITY (GENMASK(39, 32) | GENMASK(23, 0))
#define MPIDR_AFF0 GENMASK(7, 0)
#define MPIDR_MT BIT(24)

#define DFR0_PMUVER GENMASK(11, 8)
enum { PMUVER_NONE, PMUVER_V3, PMUVER_V3P1 = 4, PMUVER_V3P4, PMUVER_V3P5, PMUVER_IMPDEF = 15 };

/* The index of a PROBE_COUNTER is an event counter's number, or this. */
#define CYCLE_COUNTER_INDEX 31
