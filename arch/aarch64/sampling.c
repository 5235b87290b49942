#include "arch/sampling.h"

#include "arch/aarch64/registers.h"

/* PMUSERENR.ER also gives EL0 access to PMSELR. */
const char *const area_names[EMIT_AREAS] = {"stack", "x29", "x1", "x0", "x28"};

uint64_t probe_read(const struct probe *probe)
{
    uint64_t value;
    if (probe->kind != PROBE_COUNTER)
        return clock_read();
    if (probe->index == CYCLE_COUNTER_INDEX)
        __asm__ volatile("isb; mrs %0, pmccntr_el0" : "=r"(value));
    else
        __asm__ volatile("msr pmselr_el0, %1; isb; mrs %0, pmxevcntr_el0"
                         : "=r"(value)
                         : "r"(probe->index));
    return value;
}

/* pmu_check_freeze_support() keeps every Arm core from getting here. */
void emit_counter_start(struct code *, const struct counter_start *)
{
    die("emit_counter_start() is not supported on AArch64");
}

const unsigned emit_counter_start_tail = 0;
