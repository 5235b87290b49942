/* Common includes of the libFuzzer targets. Each target is one file; `run` generates its seeds. */
#pragma once

#include "lib/arena.h"
#include "lib/libc.h"

#include <assert.h>

/* Runs the target on the `size` bytes at `data`. Returns 0, or aborts if an assertion fails. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
