#include "host/compiler/debug/program_info.h"

/* Beyond this many rows, only the user's own instructions have a text and a row each. */
#define MAX_ROWS_WITH_TEXT 1'000'000

/* In the Google Benchmark runtime, these call a benchmark's function on the stack of main(). */
#define ROOT_FUNCTION "benchmark::internal::Runner::serve()"
#define ROOT_CALLEE "benchmark::internal::Runner::run_function("

/* A zero-filled or aligned end of a segment is not worth a row for each instruction. */
static uint32_t get_code_end(const struct segment *segment)
{
    size_t size = segment->byte_count;
    while (size > 0 && segment->bytes[size - 1] == 0)
        size--;
    return (uint32_t)(segment->address - PROGRAM_ADDRESS + MIN(size + 16, segment->byte_count));
}

/* The first row stands for the instruction of the harness that calls bc_body(). */
static void add_body_row(struct debug_state *state)
{
    struct debug_row row = {.size = 1, .line = DEBUG_NONE, .callee = DEBUG_INDIRECT};
    row.scope = debug_add_scope(state, "bc_body", nullptr, DEBUG_NONE);
    row.text = state->isa == &isa_x86_64 ? "call bc_body" : "bl bc_body";
    ARENA_PUSH(state->arena, state->info.rows, state->info.row_count, row);
}

static void mark_root_frames(struct debug_info *info)
{
    for (struct debug_row *row = info->rows; row < info->rows + info->row_count; row++) {
        const char *name = info->functions[debug_info_get_function(info, row->scope)];
        if (strcmp(name, ROOT_FUNCTION) == 0 ||
            strncmp(name, ROOT_CALLEE, strlen(ROOT_CALLEE)) == 0)
            row->frame = (struct frame_rule){.base = FRAME_ROOT};
    }
}

/* Appends a row to `info` for each instruction that `disassembler` has. */
static void add_instruction_rows(struct arena *arena, struct disassembler *disassembler,
                                 struct debug_info *info)
{
    while (disassembler_read_instruction(disassembler)) {
        struct debug_row row = disassembler->row, *last = &info->rows[info->row_count - 1];
        bool has_text = row.is_own || info->row_count < MAX_ROWS_WITH_TEXT;
        row.text = has_text ? arena_copy(arena, row.text, disassembler->text.length) : nullptr;
        if (!has_text && !last->text && row.callee == DEBUG_NONE && last->callee == DEBUG_NONE &&
            row.code_offset > disassembler->range->code_offset)
            last->size += row.size;
        else
            ARENA_PUSH(arena, info->rows, info->row_count, row);
    }
}

/* Replaces each row of `state` by those of its instructions. */
static void split_rows(struct debug_state *state)
{
    const struct debug_info ranges = state->info;
    const struct program *program = state->kernel->program;
    struct debug_info *info = &state->info;
    info->rows = nullptr;
    info->row_count = 0;
    ARENA_PUSH(state->arena, info->rows, info->row_count, ranges.rows[0]);
    for (size_t i = 0, next = 1; i < program->segment_count; i++) {
        const struct segment *segment = &program->segments[i];
        while (next < ranges.row_count &&
               PROGRAM_ADDRESS + ranges.rows[next].code_offset < segment->address)
            next++;
        if (segment->is_code && next < ranges.row_count)
            add_instruction_rows(state->arena,
                                 &(struct disassembler){state->isa, program, &ranges,
                                                        ranges.rows[next].code_offset,
                                                        .end = get_code_end(segment)},
                                 info);
    }
}

const char *debug_generate_program_info(struct debug_state *state, Elf *elf)
{
    const struct program *program = state->kernel->program;
    debug_allocate_code_maps(state);
    add_body_row(state);
    debug_read_symbols(state, elf);
    debug_open_dwarf(state);
    for (size_t i = 0; i < program->segment_count; i++) {
        const struct segment *segment = &program->segments[i];
        /* A linker may put the ELF header into the code segment. */
        uint32_t start = (uint32_t)(segment->address - PROGRAM_ADDRESS);
        if (segment->is_code)
            debug_add_range_rows(state, PROGRAM_ADDRESS, MAX(start, 1), get_code_end(segment));
    }
    debug_close_dwarf(state);
    mark_root_frames(&state->info);
    if (state->is_detailed) {
        split_rows(state);
        debug_add_program_symbols(state, elf);
    }
    return debug_serialize_info(state);
}
