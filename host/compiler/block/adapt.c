#include "host/compiler/block/adapt.h"

#include "host/compiler/block/x86_control_loads.h"
#include "host/os/scoped.h"

#define REGISTER_COUNT 32
#define CACHE_LINE_BYTES 64
/* An odd number of pages and of cache lines, so that symbols share no set of a TLB or a cache. */
#define SYMBOL_SPACING (17 * 4 * KiB + 21 * CACHE_LINE_BYTES)
#define MAX_DISTINCT_SYMBOLS 256
#define MAX_LISTED_SYMBOLS 4
#define NO_INDEX SIZE_MAX

enum change {
    CHANGE_CLOSING_BRANCH,
    CHANGE_CLOSING_RETURN,
    CHANGE_BRANCH,
    CHANGE_CALL,
    CHANGE_REPLACED,
    CHANGE_ADDRESS,
    CHANGE_CONTROL_LOAD,
    CHANGE_COUNT
};

/* An instruction of a fragment. */
struct site {
    struct instruction instruction;
    size_t offset;
    const struct fixup *fixups; /* those inside the instruction */
    size_t fixup_count;
};

struct adapter {
    struct arena *arena;
    const struct isa *isa;
    struct kernel *kernel;
    struct fragment *fragments; /* has an empty STAGE_TEXT fragment for the stub */
    size_t stub_index, last_body_index;
    size_t change_counts[CHANGE_COUNT];

    /* For each register, a mask of the initial registers that its value derives from. */
    uint32_t origins[REGISTER_COUNT];
    uint32_t overwritten_mask; /* the registers that the body has overwritten so far */

    /* The fragment that is being adapted. */
    size_t index;
    uint8_t *bytes;
    struct fixup *fixups;
    size_t fixup_count;
    size_t original_size;
    int64_t loop_start; /* the target of the closing branch, or -1 */
    int64_t data_shift; /* added to the target of a relative access, to restore its alignment */
    bool has_inner_call;
};

uint64_t block_get_symbol_address(struct arena *arena, struct string_list *symbols,
                                  const char *name)
{
    size_t index = 0;
    while (index < symbols->count && strcmp(symbols->items[index], name) != 0)
        index++;
    if (index == symbols->count && index < MAX_DISTINCT_SYMBOLS)
        ARENA_PUSH(arena, symbols->items, symbols->count, name);
    return BLOCK_SYMBOLS_ADDRESS + (index + 1) * SYMBOL_SPACING;
}

bool block_is_truncated(const struct isa *isa, const uint8_t *bytes, size_t size)
{
    struct instruction instruction = {};
    for (size_t offset = 0; offset < size; offset += instruction.size)
        instruction = isa->describe_instruction(bytes + offset, size - offset);
    return instruction.kind == INSTRUCTION_TRUNCATED;
}

/* Advances `site`, which starts zeroed, to the next instruction of `fragment`. False at the end. */
static bool find_next_site(const struct isa *isa, const struct fragment *fragment,
                           struct site *site)
{
    size_t offset = site->offset + site->instruction.size;
    if (offset >= fragment->size)
        return false;
    site->offset = offset;
    site->instruction =
        isa_get_marker(isa, fragment, offset)
            ? (struct instruction){.size = MARKER_SIZE}
            : isa->describe_instruction(fragment->bytes + offset, fragment->size - offset);
    size_t first = site->fixups ? (size_t)(site->fixups - fragment->fixups) + site->fixup_count : 0;
    site->fixups = fragment->fixups ? fragment->fixups + first : nullptr;
    site->fixup_count = 0;
    while (site->fixups && first + site->fixup_count < fragment->fixup_count &&
           site->fixups[site->fixup_count].offset < offset + site->instruction.size)
        site->fixup_count++;
    return true;
}

/* Returns the fixup of the relative field of `site`, or null. */
static const struct fixup *get_field_fixup(const struct site *site)
{
    bool has_fixup = site->fixup_count > 0 &&
                     site->fixups->offset == site->offset + site->instruction.field_offset;
    return has_fixup ? site->fixups : nullptr;
}

/* Returns the offset that `site` refers to, or a negative number for another fragment or symbol. */
static int64_t get_local_target(const struct adapter *adapter, const struct site *site)
{
    const struct fixup *fixup = get_field_fixup(site);
    if (!fixup)
        return (int64_t)site->offset + site->instruction.distance;
    bool is_local = fixup->target == TARGET_FRAGMENT && fixup->index == adapter->index;
    return is_local ? fixup_get_target_offset(fixup) : -1;
}

/* Returns whether the target of `site` is in no fragment of the kernel. */
static bool has_outside_target(const struct adapter *adapter, const struct site *site)
{
    const struct fixup *fixup = get_field_fixup(site);
    if (fixup)
        return fixup->target == TARGET_ABSOLUTE;
    uint64_t target = (uint64_t)get_local_target(adapter, site);
    if (site->instruction.kind == INSTRUCTION_BRANCH)
        return target > adapter->original_size;
    /* The field of an object file that has not been linked is 0. */
    bool is_unlinked = site->instruction.distance ==
                       (int64_t)(site->instruction.field_offset + site->instruction.field_bias);
    return is_unlinked || target >= adapter->original_size ||
           site->instruction.field_kind == FIXUP_ADRP;
}

/* Gives the relative field of `site` a fixup to `offset` bytes from the given target. */
static void add_fixup(struct adapter *adapter, const struct site *site, enum fixup_target target,
                      size_t index, uint64_t offset)
{
    ARENA_PUSH(adapter->arena, adapter->fixups, adapter->fixup_count,
               (struct fixup){.offset = site->offset + site->instruction.field_offset,
                              .kind = site->instruction.field_kind,
                              .target = target,
                              .index = index,
                              .addend = (int64_t)(offset - site->instruction.field_bias)});
}

/* Makes the branch at `site` go to offset `target`. Returns false if that is out of its range. */
static bool set_branch_target(struct adapter *adapter, const struct site *site, size_t target)
{
    size_t field = site->offset + site->instruction.field_offset;
    return !fixup_apply(site->instruction.field_kind, adapter->bytes + field, field,
                        target - site->instruction.field_bias);
}

/* The adapt_ functions return true if they have replaced the relative field of `site`. */
static bool adapt_branch(struct adapter *adapter, const struct site *site)
{
    const struct fragment *fragment = &adapter->fragments[adapter->index];
    const struct fixup *fixup = get_field_fixup(site);
    int64_t target = get_local_target(adapter, site);
    size_t next = site->offset + site->instruction.size;
    if (has_outside_target(adapter, site)) {
        /* In a function, this is a tail call. */
        bool is_call = fragment->stage == STAGE_TEXT && fixup;
        adapter->change_counts[is_call ? CHANGE_CALL : CHANGE_BRANCH]++;
        if (is_call)
            add_fixup(adapter, site, TARGET_FRAGMENT, adapter->stub_index, 0);
        else
            set_branch_target(adapter, site, next);
        return true;
    }
    /* The next copy stands for the next iteration of the loop, and for the code after it. */
    bool is_backward = target >= 0 && target < (int64_t)next;
    if ((is_backward && target == adapter->loop_start) || target > (int64_t)fragment->size) {
        adapter->change_counts[CHANGE_BRANCH] += is_backward;
        if (set_branch_target(adapter, site, fragment->size))
            add_fixup(adapter, site, TARGET_FRAGMENT, adapter->index, fragment->size);
        else
            set_branch_target(adapter, site, next);
        return true;
    }
    if (fragment->stage == STAGE_BODY && (is_backward || (fixup && fixup->index < adapter->index)))
        adapter->kernel->basic_block.consumes_registers = true;
    return false;
}

static bool adapt_call(struct adapter *adapter, const struct site *site)
{
    if (!has_outside_target(adapter, site)) {
        /* A function overwrites its arguments. */
        if (adapter->fragments[adapter->index].stage == STAGE_BODY)
            adapter->kernel->basic_block.consumes_registers = true;
        return false;
    }
    adapter->change_counts[CHANGE_CALL]++;
    add_fixup(adapter, site, TARGET_FRAGMENT, adapter->stub_index, 0);
    return true;
}

/* Returns the alignment that the data of a relative access had in its program. */
static uint64_t get_alignment(const struct instruction *instruction)
{
    size_t size = instruction->access_size;
    return size ? MIN(size & -size, CACHE_LINE_BYTES) : CACHE_LINE_BYTES;
}

/* Every copy gets the same address, as every iteration of a loop does. */
static bool adapt_relative_data(struct adapter *adapter, const struct site *site)
{
    const struct instruction *instruction = &site->instruction;
    const struct fixup *fixup = get_field_fixup(site);
    bool is_near =
        instruction->field_kind == FIXUP_ADR || instruction->field_kind == FIXUP_BRANCH_19;
    if (!has_outside_target(adapter, site) || (fixup && !is_near))
        return false;
    uint64_t target = (uint64_t)(fixup ? fixup->addend : get_local_target(adapter, site));
    /* Unlinked fields refer to unknown variables, which must not overlap. */
    if (target <= adapter->original_size)
        target *= CACHE_LINE_BYTES;
    target = (target + (uint64_t)adapter->data_shift) & -get_alignment(instruction);
    add_fixup(adapter, site, TARGET_ABSOLUTE, 0,
              is_near ? BLOCK_NEAR_ADDRESS + target % BLOCK_NEAR_SIZE
                      : basic_block_get_global_address(target));
    adapter->change_counts[CHANGE_ADDRESS] += !fixup;
    return true;
}

/* Finds the initial registers that must be pointers, be 0, or be reloaded for each copy. */
static void track_registers(struct adapter *adapter, const struct instruction *instruction)
{
    struct basic_block *block = &adapter->kernel->basic_block;
    uint32_t source_origins = 0;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        if (instruction->base_mask & BIT(i))
            block->base_register_mask |= adapter->origins[i];
        if (instruction->source_mask & BIT(i))
            source_origins = adapter->origins[i];
        if (instruction->counter_mask & BIT(i) && adapter->origins[i] & instruction->counter_mask)
            block->consumes_registers = true;
    }
    block->input_register_mask |= instruction->read_mask & ~adapter->overwritten_mask;
    block->zero_register_mask |= instruction->zero_mask & ~adapter->overwritten_mask;
    adapter->overwritten_mask |= instruction->overwritten_mask;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (instruction->overwritten_mask & BIT(i))
            adapter->origins[i] = source_origins;
}

/* Returns whether `site` transfers control to an address that no block can provide. */
static bool has_unknown_target(const struct adapter *adapter, const struct site *site)
{
    enum instruction_kind kind = site->instruction.kind;
    return adapter->fragments[adapter->index].stage == STAGE_BODY &&
           (kind == INSTRUCTION_INDIRECT_JUMP || kind == INSTRUCTION_INDIRECT_CALL ||
            (kind == INSTRUCTION_RETURN && !adapter->has_inner_call));
}

static void adapt_site(struct adapter *adapter, const struct site *site)
{
    enum stage stage = adapter->fragments[adapter->index].stage;
    bool is_lifted = stage == STAGE_BODY || stage == STAGE_TEXT, is_replaced = false;
    enum instruction_kind kind = site->instruction.kind;
    uint8_t *bytes = adapter->bytes + site->offset;
    if (has_unknown_target(adapter, site)) {
        adapter->isa->fill_nops(bytes, site->instruction.size);
        adapter->change_counts[CHANGE_REPLACED]++;
        return;
    }
    if (is_lifted)
        track_registers(adapter, &site->instruction);
    if (kind == INSTRUCTION_BRANCH)
        is_replaced = adapt_branch(adapter, site);
    else if (kind == INSTRUCTION_CALL)
        is_replaced = adapt_call(adapter, site);
    else if (kind == INSTRUCTION_RELATIVE_DATA)
        is_replaced = adapt_relative_data(adapter, site);
    else if (kind == INSTRUCTION_SYSTEM_CALL && is_lifted)
        adapter->kernel->error_message =
            "a basic block must not make a system call, as its arguments would be arbitrary";
    else if (is_lifted && site->fixup_count == 0)
        adapter->change_counts[CHANGE_ADDRESS] +=
            adapter->isa->relocate_instruction(bytes, site->instruction.size);
    for (size_t i = is_replaced && get_field_fixup(site); i < site->fixup_count; i++)
        ARENA_PUSH(adapter->arena, adapter->fixups, adapter->fixup_count, site->fixups[i]);
}

/* Removes `site` and all that follows from the fragment, if it ends a block. Returns whether. */
static bool remove_closing_site(struct adapter *adapter, const struct site *site)
{
    struct fragment *fragment = &adapter->fragments[adapter->index];
    enum instruction_kind kind = site->instruction.kind;
    int64_t target = kind == INSTRUCTION_BRANCH ? get_local_target(adapter, site) : -1;
    bool is_return = kind == INSTRUCTION_RETURN && !adapter->has_inner_call;
    if (!is_return && kind != INSTRUCTION_BRANCH && kind != INSTRUCTION_INDIRECT_JUMP &&
        kind != INSTRUCTION_INDIRECT_CALL)
        return false;
    /* A branch to the end of the body already goes to the next copy. */
    if (target > (int64_t)site->offset && target <= (int64_t)adapter->original_size)
        return false;
    adapter->change_counts[is_return ? CHANGE_CLOSING_RETURN : CHANGE_CLOSING_BRANCH]++;
    adapter->loop_start = MAX(adapter->loop_start, target);
    fragment->size = site->offset;
    return true;
}

/*
 * Finds what depends on the whole fragment. The last of the body loses its closing instruction, and
 * a branch just before that, such as the end of a loop before a return.
 */
static void survey_fragment(struct adapter *adapter)
{
    struct site last = {}, before_last = {};
    uint64_t max_alignment = 0;
    adapter->has_inner_call = false;
    adapter->loop_start = -1;
    for (struct site site = {};
         find_next_site(adapter->isa, &adapter->fragments[adapter->index], &site);) {
        const struct instruction *instruction = &site.instruction;
        if (instruction->kind != INSTRUCTION_PADDING) {
            before_last = last;
            last = site;
        }
        adapter->has_inner_call |= instruction->kind == INSTRUCTION_CALL &&
                                   !has_outside_target(adapter, &site) &&
                                   get_local_target(adapter, &site) >= 0;
        if (instruction->kind == INSTRUCTION_RELATIVE_DATA && !get_field_fixup(&site) &&
            instruction->access_size && get_alignment(instruction) > max_alignment) {
            max_alignment = get_alignment(instruction);
            adapter->data_shift = -get_local_target(adapter, &site) & (CACHE_LINE_BYTES - 1);
        }
    }
    if (adapter->index == adapter->last_body_index && remove_closing_site(adapter, &last) &&
        adapter->loop_start < 0 && before_last.instruction.kind == INSTRUCTION_BRANCH)
        remove_closing_site(adapter, &before_last);
}

static void adapt_fragment(struct adapter *adapter, size_t index)
{
    struct fragment *fragment = &adapter->fragments[index];
    adapter->index = index;
    adapter->original_size = fragment->size;
    adapter->bytes =
        memcpy(arena_alloc(adapter->arena, fragment->size), fragment->bytes, fragment->size);
    adapter->fixups = nullptr;
    adapter->fixup_count = 0;
    survey_fragment(adapter);
    for (struct site site = {}; find_next_site(adapter->isa, fragment, &site);)
        adapt_site(adapter, &site);
    fragment->bytes = adapter->bytes;
    fragment->fixups = adapter->fixups;
    fragment->fixup_count = adapter->fixup_count;
}

/* Adds `step` to each reference to a fragment from `first` on. The fixups become copies. */
static void renumber_fragments(struct adapter *adapter, size_t first, int step)
{
    struct kernel *kernel = adapter->kernel;
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        struct fragment *fragment = &adapter->fragments[i];
        struct fixup *fixups = nullptr;
        for (size_t count = 0; count < fragment->fixup_count;) {
            struct fixup fixup = fragment->fixups[count];
            if (fixup.target == TARGET_FRAGMENT && !fixup_is_marker(fixup.kind) &&
                fixup.index >= first)
                fixup.index += (size_t)step;
            ARENA_PUSH(adapter->arena, fixups, count, fixup);
        }
        fragment->fixups = fixups;
    }
    struct output *outputs = nullptr;
    for (size_t count = 0; count < kernel->output_count;) {
        struct output output = kernel->outputs[count];
        output.fragment_index += (size_t)step;
        ARENA_PUSH(adapter->arena, outputs, count, output);
    }
    kernel->outputs = outputs;
}

/* Copies the fragments, with an empty one for the stub between the code and the data. */
static void insert_stub(struct adapter *adapter)
{
    struct kernel *kernel = adapter->kernel;
    size_t count = 0;
    for (size_t i = 0; i <= kernel->fragment_count; i++) {
        bool is_end = i == kernel->fragment_count;
        if (adapter->stub_index == NO_INDEX &&
            (is_end || kernel->fragments[i].stage == STAGE_DATA)) {
            adapter->stub_index = count;
            ARENA_PUSH(adapter->arena, adapter->fragments, count,
                       (struct fragment){.stage = STAGE_TEXT});
        }
        if (is_end)
            break;
        if (kernel->fragments[i].stage == STAGE_BODY && kernel->fragments[i].size > 0)
            adapter->last_body_index = count;
        ARENA_PUSH(adapter->arena, adapter->fragments, count, kernel->fragments[i]);
    }
    kernel->fragments = adapter->fragments;
    kernel->fragment_count = count;
    renumber_fragments(adapter, adapter->stub_index, 1);
}

/* Fills the stub with a return if a call needs it, and otherwise removes it. */
static void finish_stub(struct adapter *adapter)
{
    struct fragment *stub = &adapter->fragments[adapter->stub_index];
    if (adapter->change_counts[CHANGE_CALL] > 0) {
        stub->bytes = adapter->isa->return_code;
        stub->size = adapter->isa->return_size;
        stub->align = "16";
        return;
    }
    size_t later_count = --adapter->kernel->fragment_count - adapter->stub_index;
    memmove(stub, stub + 1, later_count * sizeof(*stub));
    renumber_fragments(adapter, adapter->stub_index, -1);
}

/* A set-up may provide the control state, and other code may refer to offsets in the body. */
static void redirect_control_loads(struct adapter *adapter)
{
    struct kernel *kernel = adapter->kernel;
    for (size_t i = 0; i < kernel->fragment_count; i++)
        if (i != adapter->last_body_index && adapter->fragments[i].size > 0)
            return;
    if (adapter->isa != &isa_x86_64 || adapter->last_body_index == NO_INDEX)
        return;
    adapter->change_counts[CHANGE_CONTROL_LOAD] = x86_redirect_control_loads(
        adapter->arena, &adapter->fragments[adapter->last_body_index], kernel->fragment_count);
    if (adapter->change_counts[CHANGE_CONTROL_LOAD] > 0)
        ARENA_PUSH(adapter->arena, adapter->fragments, kernel->fragment_count, x86_control_image);
    kernel->fragments = adapter->fragments;
}

/* Each prefetch of an unmapped page would walk the page tables, so its page is needed too. */
static void create_trial_bytes(struct adapter *adapter, struct fragment *fragment)
{
    uint8_t *bytes = (uint8_t *)arena_copy(adapter->arena, fragment->bytes, fragment->size);
    for (struct site site = {}; find_next_site(adapter->isa, fragment, &site);) {
        if (adapter->isa->expose_fault(bytes + site.offset, site.instruction.size)) {
            fragment->trial_bytes = bytes;
            fragment->trial_size = fragment->size;
        }
    }
}

static const char *describe_changes(const struct adapter *adapter,
                                    const struct string_list *symbols)
{
    static const char *const descriptions[CHANGE_COUNT] = {
        [CHANGE_CLOSING_BRANCH] = "closing branch removed",
        [CHANGE_CLOSING_RETURN] = "closing return removed",
        [CHANGE_BRANCH] = "branch redirected",
        [CHANGE_CALL] = "callee replaced by a return",
        [CHANGE_REPLACED] = "indirect branch or return replaced by a NOP",
        [CHANGE_ADDRESS] = "address relocated",
        [CHANGE_CONTROL_LOAD] = "floating-point control state loaded from a default image",
    };
    SCOPED_TEXT text = {};
    for (size_t i = 0; i < CHANGE_COUNT; i++) {
        size_t count = adapter->change_counts[i];
        if (count > 0)
            text_printf(&text, "\n%s", descriptions[i]);
        if (count > 1)
            text_printf(&text, " (%zu times)", count);
    }
    for (size_t i = 0; i < MIN(symbols->count, MAX_LISTED_SYMBOLS); i++)
        text_printf(&text, "%s%.40s", i ? ", " : "\nundefined: ", symbols->items[i]);
    if (symbols->count > MAX_LISTED_SYMBOLS)
        text_add(&text, " and others");
    return text.length ? arena_copy(adapter->arena, text.data + 1, text.length - 1) : nullptr;
}

void block_adapt_kernel(struct arena *arena, const struct isa *isa, struct kernel *kernel,
                        const struct string_list *symbols)
{
    struct adapter adapter = {arena, isa, kernel, .stub_index = NO_INDEX,
                              .last_body_index = NO_INDEX};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        adapter.origins[i] = 1U << i;
    insert_stub(&adapter);
    size_t body_size = 0;
    for (size_t i = 0; i < adapter.stub_index; i++) {
        if (adapter.fragments[i].size > 0)
            adapt_fragment(&adapter, i);
        body_size += adapter.fragments[i].stage == STAGE_BODY ? adapter.fragments[i].size : 0;
    }
    finish_stub(&adapter);
    redirect_control_loads(&adapter);
    for (size_t i = 0; i < kernel->fragment_count; i++)
        if (adapter.fragments[i].stage != STAGE_DATA && adapter.fragments[i].size > 0)
            create_trial_bytes(&adapter, &adapter.fragments[i]);
    kernel->basic_block.changes = describe_changes(&adapter, symbols);
    if (body_size == 0 && !kernel->skip_reason)
        kernel->skip_reason = "the block has no instruction but its closing branch or return";
}
