/* Emulates the PMU's identification registers, which a process may not read. */
#pragma once

#include "arch/aarch64/registers.h"

/* Returns the value of the register `name` as inferred from Linux's PMU device, or 0. */
uint64_t perf_emulate_sysreg(enum sysreg name);
