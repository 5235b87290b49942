#include "arch/x86_64/traps.h"

#define PF_WRITE BIT(1)
#define PF_FETCH BIT(4)

static const struct {
    const char *name;
    bool has_error_code;
} exceptions[VECTOR_FIRST_INTERRUPT] = {
    [0] = {"divide error (#DE)", false},
    [1] = {"debug exception (#DB)", false},
    [3] = {"breakpoint (#BP)", false},
    [6] = {"invalid opcode (#UD)", false},
    [7] = {"device not available (#NM)", false},
    [8] = {"double fault (#DF)", true},
    [10] = {"invalid TSS (#TS)", true},
    [11] = {"segment not present (#NP)", true},
    [12] = {"stack fault (#SS)", true},
    [13] = {"general protection fault (#GP)", true},
    [14] = {"page fault (#PF)", true},
    [16] = {"x87 floating-point error (#MF)", false},
    [17] = {"alignment check (#AC)", true},
    [18] = {"machine check (#MC)", false},
    [19] = {"SIMD floating-point exception (#XM)", false},
    [21] = {"control protection exception (#CP)", true},
};

bool trap_has_error_code(unsigned vector)
{
    return vector < VECTOR_FIRST_INTERRUPT && exceptions[vector].has_error_code;
}

static const char *get_page_fault_name(uint64_t error_code)
{
    if (error_code & PF_FETCH)
        return "page fault (#PF) on an instruction fetch";
    return error_code & PF_WRITE ? "page fault (#PF) on a write" : "page fault (#PF) on a read";
}

struct run_exit trap_decode(const struct trap *trap)
{
    if (trap->is_external)
        return (struct run_exit){.trap_name = "external interrupt",
                                 .pc = trap->rip,
                                 .disturbance_mask = BIT(DISTURBANCE_INTERRUPT)};
    /* `int n` pushes no error code, whatever its vector, and the next instruction's address. */
    if (trap->vector >= VECTOR_FIRST_INTERRUPT || !exceptions[trap->vector].name ||
        exceptions[trap->vector].has_error_code != trap->has_error_code)
        return (struct run_exit){.trap_name = "software interrupt (int)",
                                 .pc = trap->rip - INT_N_SIZE};
    if (trap->vector == VECTOR_PF)
        return (struct run_exit){.trap_name = get_page_fault_name(trap->error_code),
                                 .pc = trap->rip,
                                 .has_fault_address = true,
                                 .fault_address = trap->cr2};
    return (struct run_exit){.trap_name = exceptions[trap->vector].name,
                             .is_invalid_opcode = trap->vector == VECTOR_UD,
                             .is_divide_error = trap->vector == 0,
                             .pc = trap->rip - (trap->vector == VECTOR_BP)};
}
