/* Steps from a function's registers to those of its caller. Allocates nothing. */
#pragma once

#include "arch/sampling.h"
#include "bench/kernel/debug_info.h"
#include "bench/platform/platform.h"

/* The regions in which a stack may be. */
struct stack_memory {
    const struct region *regions;
    size_t region_count;
};

/* Reads `*word` at `address`. Returns false if that is unaligned or outside `memory`. */
bool stack_read_word(struct stack_memory memory, uint64_t address, uint64_t *word);

/*
 * Replaces `*registers` with those of the caller, according to `rule`. Returns false if `rule`
 * names no caller, or the return address is outside `memory`.
 */
bool stack_pop_frame(struct stack_memory memory, const struct frame_rule *rule,
                     struct interrupted_frame *registers);
