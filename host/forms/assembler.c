#include "host/forms/assembler.h"

#include "lib/libc.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789"

void listing_free(struct listing *listing)
{
    text_free(&listing->text);
    text_free(&listing->bytes);
}

ZydisEncoderOperand listing_make_register(ZydisRegisterClass class, unsigned number)
{
    /* Zydis numbers AH to BH before SPL. */
    number += class == ZYDIS_REGCLASS_GPR8 && number >= RSP ? 4 : 0;
    return (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER,
                                 .reg.value = ZydisRegisterEncode(class, (ZyanU8)number)};
}

ZydisEncoderOperand listing_make_memory(int64_t offset, unsigned bits)
{
    return (ZydisEncoderOperand){
        .type = ZYDIS_OPERAND_TYPE_MEMORY,
        .mem = {.base = ZYDIS_REGISTER_R14, .displacement = offset, .size = (ZyanU16)(bits / 8)}};
}

static void start_statement(struct listing *listing)
{
    text_add(&listing->text, listing->text.length ? "; " : "");
}

/* The text is spelled from the bytes, so that the two cannot differ. */
void listing_add_request(struct listing *listing, const ZydisEncoderRequest *request,
                         const char *hint)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize size = sizeof(bytes);
    struct decoded decoded;
    if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, bytes, &size)) ||
        !form_decode_instruction(bytes, size, &decoded)) {
        listing->has_error = true;
        return;
    }
    /* The encoder takes any opcode that decodes as a NOP, and only one is sure to stay so. */
    if (request->mnemonic == ZYDIS_MNEMONIC_NOP && request->operand_count > 0)
        bytes[decoded.instruction.raw.modrm.offset - 1] = WIDE_NOP_OPCODE;
    text_append(&listing->bytes, bytes, size);
    start_statement(listing);
    text_add(&listing->text, hint);
    form_format_instruction(&decoded, &listing->text);
    listing->instruction_count++;
}

void listing_add_instruction(struct listing *listing, ZydisMnemonic mnemonic,
                             const ZydisEncoderOperand *operands)
{
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
        .allowed_encodings = ZYDIS_ENCODABLE_ENCODING_LEGACY | ZYDIS_ENCODABLE_ENCODING_VEX |
                             ZYDIS_ENCODABLE_ENCODING_EVEX,
        .mnemonic = mnemonic,
    };
    while (operands->type != ZYDIS_OPERAND_TYPE_UNUSED)
        request.operands[request.operand_count++] = *operands++;
    listing_add_request(listing, &request, "");
}

/* The 32-bit form where it serves: Golden Cove slows shifts by a count set with the 64-bit one. */
void listing_load_immediate(struct listing *listing, unsigned number, uint64_t value)
{
    if (value > UINT32_MAX)
        ASSEMBLE(listing, MOV, R64(number), IMM((int64_t)value));
    else
        ASSEMBLE(listing, MOV, R32(number), IMM((int32_t)value));
}

void listing_store_immediate(struct listing *listing, int64_t offset, uint64_t value)
{
    listing_load_immediate(listing, RAX, value);
    ASSEMBLE(listing, MOV, MEM(offset, 64), R64(RAX));
}

/* Returns the offset of the first word in which `first` and `second` differ. */
static size_t find_differing_word(const char *first, const char *second)
{
    size_t offset = 0;
    while (first[offset] && first[offset] == second[offset])
        offset++;
    while (offset > 0 && strchr(WORD_CHARACTERS, first[offset - 1]))
        offset--;
    return offset;
}

static bool format_as_loop(struct text *out, const struct listing *parts, size_t count)
{
    const char *first = parts[0].text.data;
    if (count < 3)
        return false;
    if (strcmp(first, parts[1].text.data) == 0) {
        text_printf(out, ".rept %zu; %s; .endr", count, first);
        return true;
    }
    size_t start = find_differing_word(first, parts[1].text.data);
    const char *suffix = first + start + strspn(first + start, WORD_CHARACTERS);
    text_add(out, ".irp x");
    for (const struct listing *part = parts; part < parts + count; part++) {
        const char *word = part->text.data + start;
        size_t length = strncmp(part->text.data, first, start) ? 0 : strspn(word, WORD_CHARACTERS);
        if (!length || strcmp(word + length, suffix) != 0)
            return false;
        text_printf(out, ",%.*s", (int)length, word);
    }
    text_printf(out, "; %.*s\\x%s; .endr", (int)start, first, suffix);
    return true;
}

void listing_append_parts(struct listing *listing, const struct listing *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_append(&listing->bytes, text_string(&parts[i].bytes), parts[i].bytes.length);
        listing->instruction_count += parts[i].instruction_count;
        listing->has_error |= parts[i].has_error;
    }
    size_t length = listing->text.length;
    start_statement(listing);
    if (listing->has_error || format_as_loop(&listing->text, parts, count))
        return;
    text_truncate(&listing->text, length);
    for (size_t i = 0; i < count; i++) {
        start_statement(listing);
        text_add(&listing->text, parts[i].text.data);
    }
}
