/*
 * Adapts code that was lifted from a program, so that its copies can run one after another: it
 * removes the closing branch, keeps control inside the block, and gives usable addresses to
 * whatever lay outside it.
 */
#pragma once

#include "host/compiler/isa/isa.h"

/*
 * Adapts the code of `kernel`, which is for `isa`, and fills in its `basic_block`. `symbols` lists
 * its undefined symbols. Allocates from `arena`. If the body cannot be measured, sets the kernel's
 * `error_message`. The caller must then inspect the fragments.
 */
void block_adapt_kernel(struct arena *arena, const struct isa *isa, struct kernel *kernel,
                        const struct string_list *symbols);

/*
 * Returns the address of the undefined symbol `name`. If it is new, appends it to `symbols`, which
 * is in `arena`.
 */
uint64_t block_get_symbol_address(struct arena *arena, struct string_list *symbols,
                                  const char *name);

/* Returns whether the `size` `bytes` of code for `isa` end inside an instruction. */
bool block_is_truncated(const struct isa *isa, const uint8_t *bytes, size_t size);
