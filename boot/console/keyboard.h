/* Keyboard input through the firmware. */
#pragma once

#include "lib/base.h"

/* Returns a pending key as a character or an `enum key`, or 0 if there is none. Does not block. */
char keyboard_read(void);
