/* Prints each start-up step before it runs, so that the last line locates a hang. */
#pragma once

#include "lib/base.h"

/*
 * Prints "starting: " and `step`. Without the "barecount: " prefix, the command does not relay it.
 */
void startup_show_step(const char *step);

/* Restricts later steps to the screens, because the serial port is about to carry frames. */
void startup_leave_serial_port(void);

/* Disables the printing of later steps. */
void startup_finish(void);
