/* Handles machine checks. They are hardware errors, so no later result can be trusted. */
#pragma once

#include "lib/base.h"

/*
 * Returns whether a machine check is in progress on this thread, and clears MCIP, since a second
 * one would otherwise shut the thread down.
 */
bool machine_check_acknowledge(void);

/* Calls die() with `address` and the valid banks, unless the trap was only an `int 18`. */
void machine_check_stop_if_real(uint64_t address);
