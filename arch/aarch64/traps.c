#include "arch/aarch64/traps.h"

#define ESR_EC GENMASK(31, 26)
#define ESR_FNV BIT(10)
#define ESR_WNR BIT(6)
#define ESR_FSC GENMASK(5, 0)

enum { EC_UNKNOWN = 0 };
/* Each abort has a second class, one higher, for an abort from the current exception level. */
enum { EC_SVC = 0x15, EC_HVC = 0x16, EC_INSTRUCTION_ABORT = 0x20, EC_DATA_ABORT = 0x24 };
enum { FSC_PERMISSION = 0x0c, FSC_EXTERNAL = 0x10, FSC_ALIGNMENT = 0x21 };

static const char *const classes[64] = {
    [EC_UNKNOWN] = "undefined instruction",
    [0x01] = "trapped wait (wfi)",
    [0x07] = "floating point is switched off",
    [0x0d] = "branch target exception",
    [0x0e] = "illegal execution state",
    [EC_SVC] = "supervisor call (svc)",
    [EC_HVC] = "hypervisor call (hvc)",
    [0x17] = "secure monitor call (smc)",
    [0x18] = "trapped system register or instruction",
    [0x19] = "SVE is switched off",
    [0x1c] = "pointer authentication failure",
    [0x1d] = "instruction that is illegal in this SME mode",
    [0x22] = "misaligned program counter",
    [0x26] = "misaligned stack pointer",
    [0x2c] = "floating-point exception",
    [0x3c] = "breakpoint (brk)",
};

static const char *get_abort_name(uint64_t syndrome, bool fetch)
{
#define ACCESSES(cause) {cause " on a read", cause " on a write", cause " on an instruction fetch"}
    static const char *const names[][3] = {ACCESSES("translation fault"),
                                           ACCESSES("permission fault"),
                                           ACCESSES("alignment fault"), ACCESSES("memory abort")};
    uint64_t status = FIELD_GET(ESR_FSC, syndrome);
    size_t cause = status >= FSC_PERMISSION;
    if (status >= FSC_EXTERNAL)
        cause = status == FSC_ALIGNMENT ? 2 : 3;
    return names[cause][fetch ? 2 : FIELD_GET(ESR_WNR, syndrome)];
}

struct run_exit trap_decode(const struct trap *trap)
{
    if (trap->kind == TRAP_SERROR)
        return (struct run_exit){.trap_name = "system error (SError)", .pc = trap->pc};
    if (trap->kind != TRAP_SYNCHRONOUS)
        return (struct run_exit){.trap_name = "external interrupt",
                                 .pc = trap->pc,
                                 .disturbance_mask = BIT(DISTURBANCE_INTERRUPT)};
    uint64_t class = FIELD_GET(ESR_EC, trap->syndrome), pair = class & ~BIT(0);
    if (pair == EC_INSTRUCTION_ABORT || pair == EC_DATA_ABORT)
        return (struct run_exit){.trap_name =
                                     get_abort_name(trap->syndrome, pair == EC_INSTRUCTION_ABORT),
                                 .pc = trap->pc,
                                 .has_fault_address = !(trap->syndrome & ESR_FNV),
                                 .fault_address = trap->address};
    /* After svc and hvc, ELR is the address of the next instruction. */
    return (struct run_exit){.trap_name = classes[class] ? classes[class] : "exception",
                             .is_invalid_opcode = class == EC_UNKNOWN,
                             .pc = trap->pc - (class == EC_SVC || class == EC_HVC ? 4 : 0)};
}
