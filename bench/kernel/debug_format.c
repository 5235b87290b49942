/*
 * Serializes debug information as base64 text. Every C kernel carries it over slow serial lines, so
 * numbers are LEB128, and a row has only the fields that differ from those of the previous row.
 */
#include "bench/kernel/debug_info.h"

#include "lib/encode.h"
#include "lib/libc.h"

/* The first byte of a row says which fields follow. */
enum {
    ROW_HAS_GAP = 1 << 0, /* it does not start at the end of the previous row */
    ROW_HAS_SCOPE = 1 << 1,
    ROW_HAS_LINE = 1 << 2,
    ROW_HAS_CALLEE = 1 << 3,
    ROW_HAS_FRAME_SIZE = 1 << 4,
    ROW_HAS_FRAME_LAYOUT = 1 << 5,
    ROW_HAS_TEXT = 1 << 6,
    ROW_IS_OWN = 1 << 7,
};

struct writer {
    struct text bytes;
    /* A hash table of the rows' texts. `number` counts them from 1, in order of first use. */
    struct text_slot {
        const char *text;
        uint32_t number;
    } *slots;
    size_t slot_count;
    uint32_t text_count;
};

static void put_number(struct writer *writer, uint32_t number)
{
    uint8_t bytes[5];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    text_append(&writer->bytes, bytes, size);
}

/* Moves the sign to the lowest bit, so that a small negative `number` is short too. */
static void put_signed(struct writer *writer, uint32_t number)
{
    put_number(writer, number << 1 ^ -(number >> 31));
}

static void put_string(struct writer *writer, const char *string)
{
    text_append(&writer->bytes, string, strlen(string) + 1);
}

static void put_strings(struct writer *writer, const char *const *strings, size_t count)
{
    put_number(writer, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        put_string(writer, strings[i]);
}

/* Writes how many texts ago `text` was new, or else 0 and `text`. */
static void put_row_text(struct writer *writer, const char *text)
{
    size_t index = hash_add(HASH_START, text, strlen(text)) % writer->slot_count;
    while (writer->slots[index].text && strcmp(writer->slots[index].text, text) != 0)
        index = (index + 1) % writer->slot_count;
    struct text_slot *slot = &writer->slots[index];
    if (slot->text) {
        put_number(writer, writer->text_count + 1 - slot->number);
        return;
    }
    *slot = (struct text_slot){text, ++writer->text_count};
    put_number(writer, 0);
    put_string(writer, text);
}

static void put_row(struct writer *writer, const struct debug_row *previous,
                    const struct debug_row *row)
{
    const struct frame_rule *frame = &row->frame, *last = &previous->frame;
    uint32_t gap = row->code_offset - previous->code_offset - previous->size;
    bool has_layout = frame->base != last->base || frame->return_offset != last->return_offset ||
                      frame->fp_offset != last->fp_offset;
    unsigned flags = (gap ? ROW_HAS_GAP : 0) | (row->scope != previous->scope ? ROW_HAS_SCOPE : 0) |
                     (row->line != previous->line ? ROW_HAS_LINE : 0) |
                     (row->callee != DEBUG_NONE ? ROW_HAS_CALLEE : 0) |
                     (frame->size != last->size ? ROW_HAS_FRAME_SIZE : 0) |
                     (has_layout ? ROW_HAS_FRAME_LAYOUT : 0) |
                     (row->text && *row->text ? ROW_HAS_TEXT : 0) | (row->is_own ? ROW_IS_OWN : 0);
    text_repeat(&writer->bytes, (char)flags, 1);
    put_number(writer, row->size);
    if (flags & ROW_HAS_GAP)
        put_number(writer, gap);
    if (flags & ROW_HAS_SCOPE)
        put_signed(writer, row->scope - previous->scope);
    if (flags & ROW_HAS_LINE)
        put_signed(writer, row->line - previous->line);
    if (flags & ROW_HAS_CALLEE)
        put_signed(writer, row->callee);
    if (flags & ROW_HAS_FRAME_SIZE)
        put_signed(writer, (uint32_t)frame->size);
    if (flags & ROW_HAS_FRAME_LAYOUT) {
        put_number(writer, frame->base);
        put_signed(writer, (uint32_t)frame->return_offset);
        put_signed(writer, (uint32_t)frame->fp_offset);
    }
    if (flags & ROW_HAS_TEXT)
        put_row_text(writer, row->text);
}

/* The symbols come last, and are omitted if there are none. */
static void put_symbols(struct writer *writer, const struct debug_info *info)
{
    if (info->symbol_count)
        put_number(writer, (uint32_t)info->symbol_count);
    for (size_t i = 0; i < info->symbol_count; i++) {
        put_string(writer, info->symbols[i].name);
        put_signed(writer, info->symbols[i].fragment);
        put_number(writer, info->symbols[i].offset);
        put_number(writer, info->symbols[i].size);
    }
}

void debug_info_write(const struct debug_info *info, struct text *out)
{
    struct arena arena = {};
    struct writer writer = {.slot_count = 2 * info->row_count + 1};
    writer.slots = arena_alloc(&arena, writer.slot_count * sizeof(*writer.slots));
    put_strings(&writer, info->functions, info->function_count);
    put_strings(&writer, info->files, info->file_count);
    put_number(&writer, (uint32_t)info->line_count);
    for (size_t i = 0; i < info->line_count; i++) {
        put_number(&writer, info->lines[i].file << 1 | info->lines[i].is_system);
        put_number(&writer, info->lines[i].number);
        put_string(&writer, info->lines[i].text);
    }
    put_number(&writer, (uint32_t)info->scope_count);
    for (uint32_t i = 0; i < info->scope_count; i++) {
        const struct debug_scope *scope = &info->scopes[i];
        put_signed(&writer, scope->function - (i ? scope[-1].function : 0));
        put_number(&writer, scope->parent == DEBUG_NONE ? 0 : i - scope->parent);
        if (scope->parent != DEBUG_NONE)
            put_signed(&writer, scope->call_line);
    }
    put_number(&writer, (uint32_t)info->row_count);
    for (size_t i = 0; i < info->row_count; i++)
        put_row(&writer, i ? &info->rows[i - 1] : &(struct debug_row){}, &info->rows[i]);
    put_symbols(&writer, info);
    base64_append(out, writer.bytes.data, writer.bytes.length);
    text_free(&writer.bytes);
    arena_free(&arena);
}

struct reader {
    struct arena *arena;
    const uint8_t *cursor, *end;
    const char **texts;
    size_t text_count;
    bool is_valid;
};

static uint8_t read_byte(struct reader *reader)
{
    reader->is_valid &= reader->cursor < reader->end;
    return reader->is_valid ? *reader->cursor++ : 0;
}

static uint32_t read_number(struct reader *reader)
{
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = read_byte(reader);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->is_valid = false;
    return 0;
}

static uint32_t read_signed(struct reader *reader)
{
    uint32_t number = read_number(reader);
    return number >> 1 ^ -(number & 1);
}

static const char *read_string(struct reader *reader)
{
    const char *string = (const char *)reader->cursor;
    while (read_byte(reader))
        continue;
    return reader->is_valid ? string : "";
}

/* Reads `*count`, and returns that many zeroed items of `item_size` bytes. */
static void *allocate_items(struct reader *reader, size_t *count, size_t item_size)
{
    *count = read_number(reader);
    reader->is_valid &= *count <= (size_t)(reader->end - reader->cursor);
    if (!reader->is_valid)
        *count = 0;
    return arena_alloc(reader->arena, *count * item_size);
}

static const char **read_strings(struct reader *reader, size_t *count)
{
    const char **strings = allocate_items(reader, count, sizeof(*strings));
    for (size_t i = 0; i < *count; i++)
        strings[i] = read_string(reader);
    return strings;
}

static const char *read_row_text(struct reader *reader)
{
    uint32_t distance = read_number(reader);
    reader->is_valid &= distance <= reader->text_count;
    if (distance)
        return reader->is_valid ? reader->texts[reader->text_count - distance] : "";
    const char *text = read_string(reader);
    ARENA_PUSH(reader->arena, reader->texts, reader->text_count, text);
    return text;
}

/* Replaces `row`, which holds the previous row, with the next. */
static void read_row(struct reader *reader, struct debug_row *row)
{
    unsigned flags = read_byte(reader);
    row->code_offset += row->size;
    row->size = read_number(reader);
    if (flags & ROW_HAS_GAP)
        row->code_offset += read_number(reader);
    if (flags & ROW_HAS_SCOPE)
        row->scope += read_signed(reader);
    if (flags & ROW_HAS_LINE)
        row->line += read_signed(reader);
    row->callee = flags & ROW_HAS_CALLEE ? read_signed(reader) : DEBUG_NONE;
    if (flags & ROW_HAS_FRAME_SIZE)
        row->frame.size = (int32_t)read_signed(reader);
    if (flags & ROW_HAS_FRAME_LAYOUT) {
        uint32_t base = read_number(reader);
        reader->is_valid &= base < FRAME_BASE_COUNT;
        row->frame.base = base;
        row->frame.return_offset = (int32_t)read_signed(reader);
        row->frame.fp_offset = (int32_t)read_signed(reader);
    }
    row->text = flags & ROW_HAS_TEXT ? read_row_text(reader) : "";
    row->is_own = flags & ROW_IS_OWN;
}

static bool is_line_valid(const struct debug_info *info, uint32_t line)
{
    return line < info->line_count || line == DEBUG_NONE;
}

static void read_lines_and_scopes(struct reader *reader, struct debug_info *info)
{
    info->lines = allocate_items(reader, &info->line_count, sizeof(*info->lines));
    for (struct debug_line *line = info->lines; line < info->lines + info->line_count; line++) {
        uint32_t file = read_number(reader);
        *line = (struct debug_line){.file = file >> 1, .is_system = file & 1};
        line->number = read_number(reader);
        line->text = read_string(reader);
        reader->is_valid &= line->file < info->file_count;
    }
    info->scopes = allocate_items(reader, &info->scope_count, sizeof(*info->scopes));
    for (uint32_t i = 0; i < info->scope_count; i++) {
        struct debug_scope *scope = &info->scopes[i];
        scope->function = read_signed(reader) + (i ? scope[-1].function : 0);
        uint32_t distance = read_number(reader);
        scope->parent = distance ? i - distance : DEBUG_NONE;
        scope->call_line = distance ? read_signed(reader) : DEBUG_NONE;
        reader->is_valid &= scope->function < info->function_count && distance <= i &&
                            is_line_valid(info, scope->call_line);
    }
}

static void read_symbols(struct reader *reader, struct debug_info *info)
{
    info->symbols = allocate_items(reader, &info->symbol_count, sizeof(*info->symbols));
    for (size_t i = 0; i < info->symbol_count; i++) {
        info->symbols[i].name = read_string(reader);
        info->symbols[i].fragment = read_signed(reader);
        info->symbols[i].offset = read_number(reader);
        info->symbols[i].size = read_number(reader);
    }
    reader->is_valid &= info->symbol_count > 0;
}

bool debug_info_parse(struct arena *arena, const char *text, struct debug_info *info)
{
    size_t size;
    *info = (struct debug_info){};
    struct reader reader = {arena, base64_decode(arena, text, &size), .is_valid = true};
    if (!reader.cursor)
        return false;
    reader.end = reader.cursor + size;
    info->functions = read_strings(&reader, &info->function_count);
    info->files = read_strings(&reader, &info->file_count);
    read_lines_and_scopes(&reader, info);
    info->rows = allocate_items(&reader, &info->row_count, sizeof(*info->rows));
    struct debug_row row = {};
    for (size_t i = 0; i < info->row_count; i++) {
        read_row(&reader, &row);
        info->rows[i] = row;
        reader.is_valid &= (i == 0 || row.code_offset > info->rows[i - 1].code_offset) &&
                           row.scope < info->scope_count && is_line_valid(info, row.line) &&
                           (row.callee < info->function_count || row.callee >= DEBUG_INDIRECT);
    }
    if (reader.cursor < reader.end)
        read_symbols(&reader, info);
    return reader.is_valid && reader.cursor == reader.end;
}
