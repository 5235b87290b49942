/* Serial output, reset and power-off on QEMU's q35 board, without firmware calls. */
#pragma once

#include "lib/base.h"

/* Writes "sim: " and the formatted line to COM1. */
void machine_log(const char *format, ...) PRINTF(1);

/* Writes a newline to COM1, to end any partial line of the guest's. */
void machine_end_line(void);

/* Logs `reason` and resets the machine. */
[[noreturn]] void machine_reset(const char *reason);

/* Powers the machine off. */
[[noreturn]] void machine_power_off(void);
