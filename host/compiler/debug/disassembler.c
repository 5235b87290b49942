#include "host/compiler/debug/program_info.h"

#include "lib/parse.h"

/* An instruction set may disassemble a whole fragment at once, which this bounds. */
#define CHUNK_SIZE (256 * KiB)

static bool is_call(const char *text)
{
    return word_find(text, "call") || !strncmp(text, "bl ", 3) || !strncmp(text, "blr", 3);
}

static bool is_branch(const char *text)
{
    static const char *const prefixes[] = {"j",  "bnd j", "loop", "xbegin", "b ",
                                           "b.", "bc.",   "cb",   "tbz",    "tbnz"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (!strncmp(text, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

static uint32_t get_function(const struct debug_info *info, const struct debug_row *row)
{
    return debug_info_get_function(info, row->scope);
}

/* The text has the target of a direct branch as its last operand, relative to `chunk_start`. */
static void name_target(struct disassembler *disassembler)
{
    const struct debug_info *info = disassembler->info;
    struct text *text = &disassembler->text;
    bool calls = is_call(text->data);
    const char *operand = strrchr(text->data, ' ');
    uint64_t number;
    disassembler->row.callee = calls ? DEBUG_INDIRECT : DEBUG_NONE;
    disassembler->target = DEBUG_NONE;
    if (!operand || !(calls || is_branch(text->data)) || !parse_unsigned(operand + 1, &number))
        return;
    uint32_t offset = disassembler->chunk_start + (uint32_t)number;
    const struct debug_row *row = debug_info_find_row(info, offset);
    text_truncate(text, (size_t)(operand + 1 - text->data));
    if (!row || row == info->rows || offset - row->code_offset >= row->size) {
        text_printf(text, "0x%lx", PROGRAM_ADDRESS + offset);
        return;
    }
    uint32_t function = get_function(info, row);
    if (calls)
        disassembler->row.callee = function;
    if (calls || function != get_function(info, disassembler->range)) {
        disassembler->target = function;
        text_add(text, info->functions[function]);
        return;
    }
    /* The compiler may have moved the unlikely part of a function to another section. */
    const struct debug_row *between = disassembler->range;
    while (between != row && get_function(info, between) == function)
        between += between < row ? 1 : -1;
    if (between == row)
        text_printf(text, "0x%x", offset - disassembler->function_start);
    else
        text_printf(text, "%s (other part)", info->functions[function]);
}

/* Returns the code offset of the next instruction. A function always starts with one. */
static uint32_t advance_range(struct disassembler *disassembler)
{
    const struct debug_info *info = disassembler->info;
    if (!disassembler->range) {
        disassembler->range = debug_info_find_row(info, disassembler->start);
        return disassembler->function_start = disassembler->chunk_start = disassembler->start;
    }
    uint32_t offset = disassembler->row.code_offset + disassembler->row.size;
    const struct debug_row *last = &info->rows[info->row_count - 1];
    while (disassembler->range < last && disassembler->range[1].code_offset <= offset) {
        const struct debug_row *range = ++disassembler->range;
        if (get_function(info, range) != get_function(info, range - 1))
            return disassembler->function_start = range->code_offset;
    }
    return offset;
}

bool disassembler_read_instruction(struct disassembler *disassembler)
{
    constexpr size_t MAX_INSTRUCTION_SIZE = 16;
    uint32_t offset = advance_range(disassembler);
    if (offset >= disassembler->end) {
        text_free(&disassembler->text);
        return false;
    }
    if (offset - disassembler->chunk_start >= CHUNK_SIZE)
        disassembler->chunk_start = offset;
    uint64_t address = PROGRAM_ADDRESS + disassembler->chunk_start;
    const struct segment *segment = program_find_segment(disassembler->program, address, 1);
    struct fragment chunk = {STAGE_TEXT, segment->bytes + (address - segment->address),
                             .size = MIN(disassembler->end - disassembler->chunk_start,
                                         CHUNK_SIZE + MAX_INSTRUCTION_SIZE)};
    size_t chunk_offset = offset - disassembler->chunk_start;
    text_truncate(&disassembler->text, 0);
    disassembler->row = *disassembler->range;
    disassembler->row.code_offset = offset;
    disassembler->row.size =
        (uint32_t)disassembler->isa->disassemble(&chunk, chunk_offset, &disassembler->text);
    disassembler->bytes = chunk.bytes + chunk_offset;
    name_target(disassembler);
    disassembler->row.text = disassembler->text.data;
    return true;
}
