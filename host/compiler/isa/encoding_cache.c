#include "host/compiler/isa/encoding_cache.h"

#include "lib/encode.h"
#include "lib/libc.h"

#include <Zydis/Zydis.h>
#include <ctype.h>

#define BLANKS " \t\r"
#define SEPARATORS ";\n"
/* Any other character may start a directive, a label, a comment or AT&T syntax. */
#define PUNCTUATION BLANKS ",[]+-*"
#define MAX_STATEMENT_LENGTH 79
#define ENTRY_COUNT 4096
/* Values up to this one may select special encodings, as in `shl rax, 1` and `int 3`. */
#define MAX_SPECIAL_VALUE 4

enum { DISPLACEMENT, IMMEDIATE, CONSTANT_COUNT };

struct statement {
    char text[MAX_STATEMENT_LENGTH + 1];
    /* `text` with each of its `constants` replaced by a character for the class of its value. */
    char pattern[MAX_STATEMENT_LENGTH + 1];
    struct constant {
        size_t candidate_count; /* the rest is valid only if this is 1 */
        size_t offset, length;
        int64_t value;
    } constants[CONSTANT_COUNT];
};

static struct entry {
    char key[MAX_STATEMENT_LENGTH + 1]; /* a statement's text or its pattern */
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH], size;
    struct field {
        uint8_t offset, size; /* the size is 0 for a constant that is part of the key */
    } fields[CONSTANT_COUNT];
} entries[ENTRY_COUNT];

static struct entry *get_slot(const char *key)
{
    return &entries[hash_add(HASH_START, key, strlen(key)) % ENTRY_COUNT];
}

/*
 * The assembler selects one encoding for all values of a class: those of one sign and bit length.
 * It takes the last 128 values of 16 and 32 bits as negative bytes, if the operand has that size.
 */
static char get_value_class(int64_t value)
{
    enum { SIGNED_WORD = 0x80, SIGNED_DOUBLEWORD = 0x81, NEGATIVE = 0x40 };
    if (value >> 7 == UINT16_MAX >> 7 || value >> 7 == UINT32_MAX >> 7)
        return (char)(value > UINT16_MAX ? SIGNED_DOUBLEWORD : SIGNED_WORD);
    int bit_length = 64 - __builtin_clzll((uint64_t)(value < 0 ? ~value : value));
    return (char)(0x80 | (value < 0 ? NEGATIVE : 0) | bit_length);
}

/* Returns the last character before `offset` of `text` that is not blank. */
static char get_previous_character(const char *text, size_t offset)
{
    while (offset > 0 && strchr(BLANKS, text[offset - 1]))
        offset--;
    return offset > 0 ? text[offset - 1] : '\0';
}

/* Any number in an operand with brackets belongs to the displacement, as in `32[rdi]`. */
static struct constant *get_constant(struct statement *statement, size_t offset)
{
    const char *text = statement->text;
    while (offset > 0 && text[offset - 1] != ',')
        offset--;
    bool is_address = text[offset + strcspn(text + offset, ",[")] == '[';
    return &statement->constants[is_address ? DISPLACEMENT : IMMEDIATE];
}

/* Notes the word at `offset`, which starts with a digit, unless it is an index's scale. */
static void add_candidate(struct statement *statement, size_t offset, size_t length)
{
    const char *word = statement->text + offset;
    char previous = get_previous_character(statement->text, offset);
    if (previous == '*' || word[length + strspn(word + length, BLANKS)] == '*')
        return;
    char *end;
    uint64_t magnitude = strtoull(word, &end, 0);
    bool is_variable = end == word + length && magnitude > MAX_SPECIAL_VALUE && magnitude < BIT(62);
    struct constant *constant = get_constant(statement, offset);
    *constant = (struct constant){constant->candidate_count + (is_variable ? 1 : 2), offset, length,
                                  (int64_t)(previous == '-' ? -magnitude : magnitude)};
}

static bool is_operator(const char *word, size_t length)
{
    static const char *const names[] = {"and", "or", "xor", "not", "shl", "shr", "mod",
                                        "eq",  "ne", "lt",  "le",  "gt",  "ge"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (length == strlen(names[i]) && strncasecmp(word, names[i], length) == 0)
            return true;
    return false;
}

static void find_constants(struct statement *statement)
{
    const char *text = statement->text;
    for (size_t offset = 0, length; text[offset]; offset += MAX(length, 1)) {
        length = strcspn(text + offset, PUNCTUATION);
        if (isdigit((unsigned char)text[offset]))
            add_candidate(statement, offset, length);
        /* With such an operator, a field may equal a constant by coincidence. */
        if (offset > 0 && is_operator(text + offset, length))
            get_constant(statement, offset)->candidate_count = 2;
    }
}

static void write_pattern(struct statement *statement)
{
    char *out = statement->pattern;
    for (size_t offset = 0; statement->text[offset]; out++) {
        size_t length = 1;
        *out = statement->text[offset];
        for (size_t i = 0; i < CONSTANT_COUNT; i++) {
            const struct constant *constant = &statement->constants[i];
            if (constant->candidate_count == 1 && constant->offset == offset) {
                *out = get_value_class(constant->value);
                length = constant->length;
            }
        }
        offset += length;
    }
}

static bool skip_to_statement(const char **cursor)
{
    *cursor += strspn(*cursor, BLANKS SEPARATORS);
    return **cursor != '\0';
}

/* Reads `statement` at `*cursor`, and advances past it. Returns false if it is not plain. */
static bool read_statement(const char **cursor, struct statement *statement)
{
    size_t length = strcspn(*cursor, SEPARATORS);
    if (length > MAX_STATEMENT_LENGTH)
        return false;
    *statement = (struct statement){};
    memcpy(statement->text, *cursor, length);
    *cursor += length;
    for (const char *character = statement->text; *character; character++)
        if (!isalnum((unsigned char)*character) && !strchr(PUNCTUATION, *character))
            return false;
    find_constants(statement);
    write_pattern(statement);
    return true;
}

static bool has_mnemonic(const char *text, const ZydisDecodedInstruction *instruction)
{
    const char *mnemonic = ZydisMnemonicGetString(instruction->mnemonic);
    size_t length = strcspn(text, BLANKS);
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK && strncasecmp(text, "lock", length) == 0)
        text += length + strspn(text + length, BLANKS);
    length = strcspn(text, BLANKS);
    return length == strlen(mnemonic) && strncasecmp(text, mnemonic, length) == 0;
}

/* Sets `field` to the `bit_count` bits at `offset`. Returns whether they hold `constant`. */
static bool match_field(const struct constant *constant, const uint8_t *bytes, uint8_t offset,
                        uint8_t bit_count, struct field *field)
{
    if (constant->candidate_count != 1)
        return true;
    *field = (struct field){offset, bit_count / 8};
    int64_t excess = bit_count > 0 ? constant->value >> (bit_count - 1) : INT64_MAX;
    return excess >= -1 && excess <= 1 &&
           memcmp(bytes + offset, &constant->value, field->size) == 0;
}

static void add_entry(const struct statement *statement, const uint8_t *bytes,
                      const ZydisDecodedInstruction *instruction)
{
    struct entry entry = {.size = instruction->length};
    auto raw = &instruction->raw;
    /* The width of an EVEX displacement also depends on its alignment. */
    bool is_pattern = instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                      match_field(&statement->constants[DISPLACEMENT], bytes, raw->disp.offset,
                                  raw->disp.size, &entry.fields[DISPLACEMENT]) &&
                      match_field(&statement->constants[IMMEDIATE], bytes, raw->imm[0].offset,
                                  raw->imm[0].size, &entry.fields[IMMEDIATE]);
    if (!is_pattern)
        memset(entry.fields, 0, sizeof(entry.fields));
    memcpy(entry.key, is_pattern ? statement->pattern : statement->text, sizeof(entry.key));
    memcpy(entry.bytes, bytes, entry.size);
    *get_slot(entry.key) = entry;
}

/* Returns whether the statements of `text` correspond to the instructions of the `size` `bytes`. */
static bool match_statements(const char *text, const uint8_t *bytes, size_t size, bool adds_entries)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    while (skip_to_statement(&text)) {
        struct statement statement;
        ZydisDecodedInstruction instruction;
        if (!read_statement(&text, &statement) ||
            ZYAN_FAILED(
                ZydisDecoderDecodeInstruction(&decoder, nullptr, bytes, size, &instruction)) ||
            !has_mnemonic(statement.text, &instruction) || instruction.raw.imm[0].is_relative)
            return false;
        if (adds_entries)
            add_entry(&statement, bytes, &instruction);
        bytes += instruction.length;
        size -= instruction.length;
    }
    return size == 0;
}

void encoding_cache_add(const char *text, const uint8_t *bytes, size_t size)
{
    if (match_statements(text, bytes, size, false))
        match_statements(text, bytes, size, true);
}

static const struct entry *find_entry(const char *key)
{
    const struct entry *entry = get_slot(key);
    return strcmp(entry->key, key) == 0 ? entry : nullptr;
}

bool encoding_cache_find(const char *text, struct text *bytes)
{
    while (skip_to_statement(&text)) {
        struct statement statement;
        if (!read_statement(&text, &statement))
            return false;
        const struct entry *entry = find_entry(statement.pattern) ?: find_entry(statement.text);
        if (!entry)
            return false;
        size_t start = bytes->length;
        text_append(bytes, entry->bytes, entry->size);
        for (size_t i = 0; i < CONSTANT_COUNT; i++)
            memcpy(bytes->data + start + entry->fields[i].offset, &statement.constants[i].value,
                   entry->fields[i].size);
    }
    return true;
}
