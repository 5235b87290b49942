#include "bench/profile/unwind.h"

/* The stack words to scan for a return address in code that has no frame rule. */
#define MAX_SCANNED_WORDS 512

const struct debug_row *unwind_find_row(const struct unwinder *unwinder, uint64_t address,
                                        uint32_t *code_offset)
{
    uint64_t index = address - unwinder->address;
    if (address > PROGRAM_ADDRESS && address - PROGRAM_ADDRESS < unwinder->program_size)
        *code_offset = (uint32_t)(address - PROGRAM_ADDRESS);
    else if (index < unwinder->size && unwinder->code_offsets[index])
        *code_offset = unwinder->program_size ? 0 : unwinder->code_offsets[index] - 1;
    else if (!fixed_code_find_offset(&unwinder->fixed_code, address, code_offset))
        return nullptr;
    return debug_info_find_row(unwinder->debug_info, *code_offset);
}

static bool is_in_body(const struct unwinder *unwinder, const struct debug_row *row)
{
    return row->code_offset >= unwinder->body_start && row->code_offset < unwinder->body_end;
}

enum code_kind unwind_classify_address(const struct unwinder *unwinder, uint64_t address)
{
    const struct debug_row *row = unwind_find_row(unwinder, address, &(uint32_t){0});
    if (row)
        return is_in_body(unwinder, row) ? CODE_BODY : CODE_FUNCTION;
    return address - unwinder->address < unwinder->size ? CODE_HARNESS : CODE_OTHER;
}

/* Returns the row of the call that ends just before `address`, or null. */
static const struct debug_row *find_call_before(const struct unwinder *unwinder, uint64_t address)
{
    uint32_t code_offset;
    const struct debug_row *row = unwind_find_row(unwinder, address - 1, &code_offset);
    bool is_call = row && row->callee != DEBUG_NONE;
    return is_call && code_offset + 1 == row->code_offset + row->size ? row : nullptr;
}

/*
 * Returns the call that led to `row` and sets `state` to the caller's registers, or returns null.
 */
static const struct debug_row *unwind_by_rule(const struct unwinder *unwinder,
                                              const struct debug_row *row,
                                              struct interrupted_frame *state)
{
    struct interrupted_frame caller = *state;
    if (!stack_pop_frame(unwinder->memory, &row->frame, &caller))
        return nullptr;
    const struct debug_row *call = find_call_before(unwinder, caller.pc);
    if (call)
        *state = caller;
    return call;
}

/*
 * Like unwind_by_rule(), but scans the stack. Stale return addresses remain there, so the call must
 * be indirect or target this function.
 */
static const struct debug_row *unwind_by_scan(const struct unwinder *unwinder,
                                              const struct debug_row *row,
                                              struct interrupted_frame *state)
{
    uint32_t function = debug_info_get_function(unwinder->debug_info, row->scope);
    const struct debug_row *call = find_call_before(unwinder, state->lr);
    state->lr = 0;
    /* After a call of its own, the link register points into the function itself. */
    if (call && debug_info_get_function(unwinder->debug_info, call->scope) == function)
        call = nullptr;
    for (uint64_t i = 0, word;; i++, state->sp += sizeof(word)) {
        if (call && (call->callee == function || call->callee == DEBUG_INDIRECT))
            return call;
        if (i == MAX_SCANNED_WORDS || !stack_read_word(unwinder->memory, state->sp, &word))
            return nullptr;
        call = find_call_before(unwinder, word);
    }
}

static bool push_function(struct call_stack *stack, uint32_t function)
{
    if (stack->depth < STACK_MAX_DEPTH) {
        stack->functions[stack->depth++] = function;
        return true;
    }
    for (size_t i = stack->outer_count; i-- > 0;)
        if (stack->outer_functions[i] == function)
            return true;
    if (stack->outer_count == STACK_MAX_DEPTH)
        return false;
    stack->outer_functions[stack->outer_count++] = function;
    return true;
}

static bool push_scopes(const struct debug_info *info, uint32_t scope, struct call_stack *stack)
{
    for (; scope != DEBUG_NONE; scope = info->scopes[scope].parent)
        if (!push_function(stack, info->scopes[scope].function))
            return false;
    return true;
}

bool unwind_stack(const struct unwinder *unwinder, const struct interrupted_frame *state,
                  struct call_stack *stack)
{
    const struct debug_info *info = unwinder->debug_info;
    struct interrupted_frame registers = *state;
    const struct debug_row *row = stack->row =
        unwind_find_row(unwinder, state->pc, &stack->code_offset);
    stack->depth = stack->outer_count = 0;
    stack->is_complete = false;
    for (size_t frame = 0; row && !stack->is_complete && frame < STACK_MAX_WALK; frame++) {
        if (row->frame.base == FRAME_ROOT && stack->depth > 0) {
            stack->is_complete = true;
            break;
        }
        bool in_body = is_in_body(unwinder, row);
        /* A C kernel's body is only a call of the function of the same name. */
        bool is_duplicate = in_body && stack->depth > 0 &&
                            stack->functions[stack->depth - 1] == info->scopes[row->scope].function;
        if (!is_duplicate && !push_scopes(info, row->scope, stack))
            break;
        stack->is_complete = in_body;
        const struct debug_row *call = in_body ? row : unwind_by_rule(unwinder, row, &registers);
        row = call ? call : unwind_by_scan(unwinder, row, &registers);
    }
    return stack->row != nullptr;
}

/* Appends to `stack` the callers that its outermost function has in `later`, if that has it. */
static void copy_callers(const struct call_stack *later, struct call_stack *stack)
{
    uint32_t function = stack->functions[stack->depth - 1];
    size_t index = 0;
    while (index < later->depth && later->functions[index] != function)
        index++;
    if (index == later->depth)
        return;
    stack->is_complete = later->is_complete;
    while (++index < later->depth)
        stack->is_complete &= push_function(stack, later->functions[index]);
    for (size_t i = 0; i < later->outer_count; i++)
        stack->is_complete &= push_function(stack, later->outer_functions[i]);
}

bool unwind_precise_stack(const struct unwinder *unwinder, const struct interrupted_frame *state,
                          uint64_t pc, struct call_stack *stack)
{
    const struct debug_info *info = unwinder->debug_info;
    stack->depth = stack->outer_count = 0;
    stack->row = unwind_find_row(unwinder, pc, &stack->code_offset);
    if (!stack->row)
        return false;
    push_scopes(info, stack->row->scope, stack);
    /* A C kernel's function has the name of the body that calls it. */
    const struct debug_row *body = debug_info_find_row(info, unwinder->body_start);
    stack->is_complete =
        is_in_body(unwinder, stack->row) ||
        (body && stack->functions[stack->depth - 1] == debug_info_get_function(info, body->scope));
    struct call_stack later;
    if (!stack->is_complete && unwind_stack(unwinder, state, &later))
        copy_callers(&later, stack);
    return true;
}
