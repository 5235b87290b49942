#include "bench/debug/stack_frame.h"

#include "bench/platform/address_map.h"

bool stack_read_word(struct stack_memory memory, uint64_t address, uint64_t *word)
{
    for (size_t i = 0; i < memory.region_count && address % sizeof(*word) == 0; i++) {
        const struct region *region = &memory.regions[i];
        /* Buffers are excluded: one may have a different memory type in the engine's mapping. */
        if ((region->kind == REGION_DATA || region->kind == REGION_HEAP) &&
            address - region->address < region->size) {
            *word = *(const uint64_t *)(region->view + (address - region->address));
            return true;
        }
    }
    return false;
}

bool stack_pop_frame(struct stack_memory memory, const struct frame_rule *rule,
                     struct interrupted_frame *registers)
{
    if (rule->base != FRAME_SP && rule->base != FRAME_FP)
        return false;
    struct interrupted_frame caller = {.pc = registers->lr, .fp = registers->fp};
    caller.sp = (rule->base == FRAME_SP ? registers->sp : registers->fp) + (uint64_t)rule->size;
    if (rule->return_offset &&
        !stack_read_word(memory, caller.sp + (uint64_t)rule->return_offset, &caller.pc))
        return false;
    if (rule->fp_offset)
        stack_read_word(memory, caller.sp + (uint64_t)rule->fp_offset, &caller.fp);
    /* AArch64 may sign a return address in the bits above those of a kernel's addresses. */
    caller.pc &= BIT(ADDRESS_BITS + 1) - 1;
    *registers = caller;
    return true;
}
