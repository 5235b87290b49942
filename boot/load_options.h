/*
 * Extracts a command line from UEFI load options, which may also be binary data. Calls no firmware.
 */
#pragma once

#include "lib/text.h"

/*
 * Appends the `size` bytes of load options to `out` as UTF-8, without a leading program name.
 * Appends nothing for binary data.
 */
void load_options_decode(const void *bytes, size_t size, struct text *out);

/*
 * Returns true if `options` is a Linux command line. With `is_bootargs`, it may be U-Boot's
 * variable of that name, and is a job only if it starts with an option, a mode or a kernel name.
 */
bool load_options_are_for_linux(const char *options, bool is_bootargs);
