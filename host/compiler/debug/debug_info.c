#include "host/compiler/debug/debug_info.h"

#include "lib/parse.h"

/* Beyond this many rows, instructions have no text and adjacent ones share a row. */
#define MAX_ROWS_WITH_TEXT 65536
#define BYTES_COLUMNS 30

void debug_format_instruction(size_t offset, struct bytes bytes, const char *text, struct text *out)
{
    text_printf(out, "  %5zx  ", offset);
    for (size_t i = 0; i < bytes.size; i++)
        text_printf(out, "%02x ", bytes.data[i]);
    text_repeat(out, ' ', BYTES_COLUMNS - MIN(3 * bytes.size, BYTES_COLUMNS) + 1);
    text_add_printable(out, text);
}

void debug_format_fixup(const struct kernel *kernel, const struct fixup *fixup, struct text *out)
{
    if (fixup->kind == FIXUP_APPEND)
        text_printf(out, "  # bc_append %s", kernel->output_arrays[fixup->index].name);
    if (fixup_is_marker(fixup->kind))
        return;
    int64_t addend = fixup_get_target_offset(fixup);
    for (size_t i = 0; fixup->target == TARGET_ABSOLUTE && i < kernel->output_array_count; i++) {
        if ((uint64_t)addend - ARRAY_ADDRESS(i) < ARRAY_ADDRESS(1) - ARRAY_ADDRESS(0)) {
            text_printf(out, "  # to %s", kernel->output_arrays[i].name);
            return;
        }
    }
    if (fixup->target == TARGET_ABSOLUTE) {
        text_printf(out, "  # to 0x%lx", addend);
        return;
    }
    if (fixup->target == TARGET_FRAGMENT)
        text_printf(out, "  # to %s.%zu", stage_get_name(kernel->fragments[fixup->index].stage),
                    fixup->index);
    else if (fixup->target == TARGET_PHYSICAL)
        text_printf(out, "  # physical address of %s", kernel->buffers[fixup->index].name);
    else if (fixup->target == TARGET_RANK)
        text_add(out, fixup->index == RANK_OWN ? "  # rank" : "  # number of ranks");
    else
        text_printf(out, "  # %s",
                    fixup->target == TARGET_PARAM ? kernel->params[fixup->index].name
                                                  : kernel->buffers[fixup->index].name);
    if (addend)
        text_printf(out, " %c 0x%lx", addend < 0 ? '-' : '+',
                    addend < 0 ? -(uint64_t)addend : (uint64_t)addend);
    if (fixup->saving)
        text_add(out, ", in 2 bytes where that reaches");
}

static bool is_sampled(const struct fragment *fragment)
{
    return fragment->stage == STAGE_BODY || fragment->stage == STAGE_TEXT;
}

/* Returns the code offset that `fixup` refers to, or DEBUG_NONE if that is not sampled code. */
static uint32_t get_fixup_target(const struct debug_state *state, const struct fixup *fixup)
{
    const struct fragment *fragments = state->kernel->fragments;
    if (fixup->target != TARGET_FRAGMENT || fixup_is_marker(fixup->kind))
        return DEBUG_NONE;
    uint64_t offset = (uint64_t)fixup_get_target_offset(fixup);
    return is_sampled(&fragments[fixup->index]) && offset < fragments[fixup->index].size
               ? state->code_offsets[fixup->index] + (uint32_t)offset
               : DEBUG_NONE;
}

/*
 * Returns the code offset that the instruction `text` calls, DEBUG_INDIRECT, or DEBUG_NONE if it is
 * not a call. `fixup` is the instruction's fixup, or null.
 */
static uint32_t get_call_target(const struct debug_state *state, size_t fragment, const char *text,
                                const struct fixup *fixup)
{
    uint64_t offset;
    bool may_be_direct = !strncmp(text, "call ", 5) || !strncmp(text, "bl ", 3);
    if (!may_be_direct || !parse_unsigned(strchr(text, ' ') + 1, &offset))
        return may_be_direct || !strncmp(text, "blr", 3) ? DEBUG_INDIRECT : DEBUG_NONE;
    uint32_t target = offset < state->kernel->fragments[fragment].size
                          ? state->code_offsets[fragment] + (uint32_t)offset
                          : DEBUG_NONE;
    target = fixup ? get_fixup_target(state, fixup) : target;
    return target == DEBUG_NONE ? DEBUG_INDIRECT : target;
}

static bool can_merge_rows(const struct debug_state *state, const struct debug_row *last,
                           const struct debug_row *row)
{
    return !last->text && last->line == row->line && last->callee == DEBUG_NONE &&
           row->callee == DEBUG_NONE && !memcmp(&last->frame, &row->frame, sizeof(row->frame)) &&
           state->byte_scopes[last->code_offset] == state->byte_scopes[row->code_offset];
}

/*
 * Adds the rows of fragment `index`. assign_scopes() later sets their scopes and resolves callees.
 */
static void add_rows(struct debug_state *state, size_t index)
{
    struct arena *arena = state->arena;
    struct debug_info *info = &state->info;
    const struct fragment *fragment = &state->kernel->fragments[index];
    uint64_t address = debug_get_fragment_address(state, index);
    SCOPED_TEXT text = {};
    for (size_t offset = 0, size, next = 0; offset < fragment->size; offset += size) {
        text_truncate(&text, 0);
        size = state->isa->disassemble(fragment, offset, &text);
        const struct fixup *fixup = nullptr;
        for (const struct fixup *found; (found = isa_next_fixup(fragment, &next, offset + size));)
            fixup = found;
        struct debug_row row = {.code_offset = state->code_offsets[index] + (uint32_t)offset,
                                .size = (uint32_t)size,
                                .callee = get_call_target(state, index, text.data, fixup)};
        row.line = state->byte_lines[row.code_offset];
        row.is_own = state->own_bytes[row.code_offset];
        if (address)
            row.frame = debug_find_frame_rule(state, address + offset, &(uint64_t){0});
        if (fixup)
            debug_format_fixup(state->kernel, fixup, &text);
        if (info->row_count < MAX_ROWS_WITH_TEXT)
            row.text = arena_copy(arena, text.data, text.length);
        if (offset == 0 || !can_merge_rows(state, &info->rows[info->row_count - 1], &row))
            ARENA_PUSH(arena, info->rows, info->row_count, row);
    }
}

/* Returns, for each code offset, whether it is called or referred to from another fragment. */
static bool *find_entry_points(const struct debug_state *state, size_t size)
{
    bool *entries = arena_alloc(state->arena, size);
    for (size_t i = 0; i < state->info.row_count; i++)
        if (state->info.rows[i].callee < DEBUG_INDIRECT)
            entries[state->info.rows[i].callee] = true;
    for (size_t i = 0; i < state->kernel->fragment_count; i++) {
        for (size_t f = 0; f < state->kernel->fragments[i].fixup_count; f++) {
            const struct fixup *fixup = &state->kernel->fragments[i].fixups[f];
            if (get_fixup_target(state, fixup) != DEBUG_NONE && fixup->index != i)
                entries[get_fixup_target(state, fixup)] = true;
        }
    }
    return entries;
}

/*
 * Returns the name of the function that starts at each code offset, or null. Most assembly labels
 * are inside a function, so only a global label or an entry point starts one.
 */
static const char **find_function_names(const struct debug_state *state, size_t size)
{
    const struct fragment *fragments = state->kernel->fragments;
    const bool *entries = find_entry_points(state, size);
    const char **names = arena_alloc(state->arena, size * sizeof(*names));
    for (size_t i = 0; i < state->object->symbol_count; i++) {
        const struct symbol *symbol = &state->object->symbols[i];
        size_t fragment = state->section_fragments[symbol->section];
        if (symbol->kind != SYMBOL_IN_SECTION || fragment == NO_FRAGMENT ||
            fragments[fragment].stage != STAGE_TEXT || strchr(".$", *symbol->name) ||
            !strncmp(symbol->name, "bc.", 3) || (uint64_t)symbol->value >= fragments[fragment].size)
            continue;
        size_t offset = state->code_offsets[fragment] + (size_t)symbol->value;
        if (symbol->is_global ||
            (!names[offset] && (entries[offset] || language_is_c_family(state->source->language))))
            names[offset] = symbol->name;
    }
    return names;
}

/* Code that the DWARF assigns to no function is named after its symbol, or else its stage. */
static void assign_scopes(struct debug_state *state)
{
    size_t size = state->code_size;
    struct debug_info *info = &state->info;
    const char **names = find_function_names(state, size);
    const struct kernel *kernel = state->kernel;
    size_t first_text = 0;
    while (first_text < kernel->fragment_count && kernel->fragments[first_text].stage < STAGE_TEXT)
        first_text++;
    uint32_t scope = debug_add_scope(state, "bc_body", nullptr, DEBUG_NONE);
    for (size_t offset = 0; offset < size; offset++) {
        if (names[offset] || offset == state->code_offsets[first_text])
            scope = debug_add_scope(state, names[offset] ? names[offset] : "bc_text", nullptr,
                                    DEBUG_NONE);
        if (state->byte_scopes[offset] == DEBUG_NONE)
            state->byte_scopes[offset] = scope;
    }
    for (struct debug_row *row = info->rows; row < info->rows + info->row_count; row++) {
        row->scope = state->byte_scopes[row->code_offset];
        if (row->callee >= DEBUG_INDIRECT)
            continue;
        row->callee = debug_info_get_function(info, state->byte_scopes[row->callee]);
        if (row->text)
            row->text = arena_printf(state->arena, "%.*s %s", (int)strcspn(row->text, " "),
                                     row->text, info->functions[row->callee]);
    }
}

static bool may_move_return_address(const struct debug_row *row)
{
    static const char *const prefixes[] = {"push", "pop", "enter", "leave"};
    static const char *const registers[] = {"rsp", "esp", "sp", "wsp", "x30", "w30"};
    if (!row->text || row->callee != DEBUG_NONE)
        return true;
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (!strncmp(row->text, prefixes[i], strlen(prefixes[i])) &&
            strncmp(row->text, "popc", 4) != 0)
            return true;
    for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
        if (word_find(row->text, registers[i]))
            return true;
    return false;
}

/*
 * Most assembly has no CFI. A function that does not touch the stack is assumed to have no frame.
 */
static void set_leaf_frame_rules(struct debug_state *state)
{
    struct debug_info *info = &state->info;
    bool *has_frame = arena_alloc(state->arena, info->function_count);
    struct frame_rule leaf = {.base = FRAME_SP};
    if (state->isa == &isa_x86_64)
        leaf = (struct frame_rule){.base = FRAME_SP, .size = 8, .return_offset = -8};
    for (const struct debug_row *row = info->rows; row < info->rows + info->row_count; row++)
        has_frame[debug_info_get_function(info, row->scope)] |= may_move_return_address(row);
    for (struct debug_row *row = info->rows; row < info->rows + info->row_count; row++)
        if (row->frame.base == FRAME_UNKNOWN &&
            !has_frame[debug_info_get_function(info, row->scope)])
            row->frame = leaf;
}

void debug_allocate_code_maps(struct debug_state *state)
{
    size_t size = state->code_size = kernel_get_code_size(state->kernel);
    size_t map_size = size * sizeof(uint32_t);
    static_assert(DEBUG_NONE == 0xffffffff);
    state->byte_scopes = memset(arena_alloc(state->arena, map_size), 0xff, map_size);
    state->byte_lines = memset(arena_alloc(state->arena, map_size), 0xff, map_size);
    state->own_bytes = arena_alloc(state->arena, size);
}

void debug_add_range_rows(struct debug_state *state, uint64_t base, uint32_t start, uint32_t end)
{
    const uint32_t *scopes = state->byte_scopes, *lines = state->byte_lines;
    /* Code without a rule is looked up again after this many bytes, an instruction on AArch64. */
    constexpr uint32_t RETRY_SIZE = 4;
    struct debug_info *info = &state->info;
    for (uint32_t offset = start, next; offset < end; offset = next) {
        uint64_t rule_end;
        struct debug_row row = {offset, .scope = scopes[offset], .line = lines[offset],
                                .callee = DEBUG_NONE, .is_own = state->own_bytes[offset]};
        row.frame = debug_find_frame_rule(state, base + offset, &rule_end);
        uint64_t limit = rule_end ? rule_end - base : ALIGN_UP(offset + 1, RETRY_SIZE);
        for (next = offset + 1; next < MIN(limit, end); next++)
            if (scopes[next] != row.scope || lines[next] != row.line)
                break;
        row.size = next - offset;
        struct debug_row *last =
            offset > start && info->row_count ? &info->rows[info->row_count - 1] : nullptr;
        if (last && last->code_offset + last->size == offset && last->scope == row.scope &&
            last->line == row.line && !memcmp(&last->frame, &row.frame, sizeof(row.frame)))
            last->size += row.size;
        else if (row.scope != DEBUG_NONE)
            ARENA_PUSH(state->arena, info->rows, info->row_count, row);
    }
}

const char *debug_serialize_info(struct debug_state *state)
{
    debug_free_names(state);
    SCOPED_TEXT text = {};
    debug_info_write(&state->info, &text);
    return arena_copy(state->arena, text.data, text.length);
}

static void add_instruction_rows(struct debug_state *state)
{
    for (size_t i = 0; i < state->kernel->fragment_count; i++)
        if (is_sampled(&state->kernel->fragments[i]))
            add_rows(state, i);
    assign_scopes(state);
    set_leaf_frame_rules(state);
    debug_add_object_symbols(state);
}

/* Enough to locate a fault, without disassembling. */
static void add_function_rows(struct debug_state *state)
{
    assign_scopes(state);
    for (size_t i = 0; i < state->kernel->fragment_count; i++) {
        const uint32_t *offsets = &state->code_offsets[i];
        if (state->kernel->fragments[i].stage == STAGE_TEXT)
            debug_add_range_rows(state, debug_get_fragment_address(state, i) - offsets[0],
                                 offsets[0], offsets[1]);
    }
}

const char *debug_generate_info(struct debug_state *state)
{
    struct arena *arena = state->arena;
    const struct fragment *fragments = state->kernel->fragments;
    size_t count = state->kernel->fragment_count;
    state->sections = arena_alloc(arena, count * sizeof(size_t));
    state->code_offsets = arena_alloc(arena, (count + 1) * sizeof(uint32_t));
    for (size_t i = 0; i < state->object->section_count; i++)
        if (state->section_fragments[i] != NO_FRAGMENT)
            state->sections[state->section_fragments[i]] = i;
    for (size_t i = 0; i < count && fragments[i].stage != STAGE_DATA; i++)
        state->code_offsets[i + 1] = state->code_offsets[i] + (uint32_t)fragments[i].size;
    debug_allocate_code_maps(state);
    debug_open_dwarf(state);
    if (state->is_detailed)
        add_instruction_rows(state);
    else
        add_function_rows(state);
    debug_close_dwarf(state);
    return debug_serialize_info(state);
}
