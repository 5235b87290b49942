/* Instructions and system registers that only the image uses. */
#pragma once

#include "arch/aarch64/registers.h"

/* Enables newer register names in the assembler. The compiler itself targets Armv8.0. */
#define ASSEMBLE(text) ".arch armv8.4-a+sve\n" text
#define STRING(name) #name

#define READ(name)                                                                                 \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile(ASSEMBLE("mrs %0, " STRING(name)) : "=r"(value_));                        \
        value_;                                                                                    \
    })
#define WRITE(name, value)                                                                         \
    ({                                                                                             \
        __asm__ volatile(ASSEMBLE("msr " STRING(name) ", %0")                                      \
                         :                                                                         \
                         : "r"((uint64_t)(value))                                                  \
                         : "memory");                                                              \
    })
#define EXECUTE(instructions) __asm__ volatile(instructions : : : "memory")

/* Older assemblers lack these names. */
#define smcr_el1 s3_0_c1_c2_6
#define smcr_el2 s3_4_c1_c2_6
#define smcr_el12 s3_5_c1_c2_6
#define id_aa64smfr0_el1 s3_0_c0_c4_5
#define hdfgrtr_el2 s3_4_c3_c1_4
#define hdfgwtr_el2 s3_4_c3_c1_5
#define cntv_ctl_el02 s3_5_c14_c3_1
#define cntv_cval_el02 s3_5_c14_c3_2

#define HCR_E2H BIT(34)

/* Returns whether the CPU is at EL2 with the Virtualization Host Extensions enabled. */
static inline bool is_vhe_enabled(void)
{
    return get_exception_level() == 2 && READ(hcr_el2) & HCR_E2H;
}

/* These access the EL1 register `name`, which with VHE enabled is called `name`_EL12. */
#define READ_EL1(name) (is_vhe_enabled() ? READ(name##_el12) : READ(name##_el1))
#define WRITE_EL1(name, value)                                                                     \
    (is_vhe_enabled() ? WRITE(name##_el12, value) : WRITE(name##_el1, value))

/* These access the register `el1` or `el2`, whichever belongs to the current exception level. */
#define READ_CURRENT(el1, el2) (get_exception_level() == 2 ? READ(el2) : READ(el1))
#define WRITE_CURRENT(el1, el2, value)                                                             \
    (get_exception_level() == 2 ? WRITE(el2, value) : WRITE(el1, value))

/* Writes back the `size` bytes at `address`, and evicts them from the data caches. */
void cache_flush(uint64_t address, uint64_t size);

/* Makes the `size` bytes of new code at `address` visible to every CPU, through any mapping. */
void cache_sync_code(uint64_t address, uint64_t size);
