/* The ID registers, and the controls that firmware set, for a "diagnostics" record. */
#include "arch/aarch64/bare/hw/arm.h"
#include "arch/aarch64/bare/thread.h"
#include "lib/json.h"

#define WRITE_NAMED(name) json_put_hex(out, #name, READ(name))
/* Any encoding in this block can be read, and one that the core lacks reads as 0. */
#define WRITE_ID(name, crm, op2)                                                                   \
    json_put_hex(out, "ID_AA64" #name "_EL1", READ(s3_0_c0_c##crm##_##op2))

static void write_id_registers(struct text *out)
{
    json_open(out, "id_registers");
    WRITE_NAMED(MIDR_EL1);
    WRITE_NAMED(REVIDR_EL1);
    WRITE_NAMED(MPIDR_EL1);
    WRITE_NAMED(CTR_EL0);
    WRITE_NAMED(CLIDR_EL1);
    WRITE_NAMED(DCZID_EL0);
    WRITE_NAMED(CNTFRQ_EL0);
    WRITE_ID(PFR0, 4, 0);
    WRITE_ID(PFR1, 4, 1);
    WRITE_ID(PFR2, 4, 2);
    WRITE_ID(ZFR0, 4, 4);
    WRITE_ID(SMFR0, 4, 5);
    WRITE_ID(DFR0, 5, 0);
    WRITE_ID(DFR1, 5, 1);
    WRITE_ID(ISAR0, 6, 0);
    WRITE_ID(ISAR1, 6, 1);
    WRITE_ID(ISAR2, 6, 2);
    WRITE_ID(ISAR3, 6, 3);
    WRITE_ID(MMFR0, 7, 0);
    WRITE_ID(MMFR1, 7, 1);
    WRITE_ID(MMFR2, 7, 2);
    WRITE_ID(MMFR3, 7, 3);
    WRITE_ID(MMFR4, 7, 4);
    json_close(out);
}

void thread_describe_registers(const struct thread *thread, struct text *out)
{
    write_id_registers(out);
    json_open(out, "controls");
    if (get_exception_level() == 2) {
        WRITE_NAMED(HCR_EL2);
        WRITE_NAMED(SCTLR_EL2);
        WRITE_NAMED(TCR_EL2);
    } else {
        WRITE_NAMED(SCTLR_EL1);
        WRITE_NAMED(TCR_EL1);
    }
    json_close(out);

    json_open(out, "gic");
    json_put_hex(out, "distributor", thread->watchdog.gic.distributor);
    json_put_hex(out, "redistributor", thread->watchdog.gic.redistributor);
    json_put_hex(out, "cpu_interface", thread->watchdog.gic.cpu_interface);
    json_put_integer(out, "timer_interrupt", thread->watchdog.interrupt);
    json_close(out);
}
