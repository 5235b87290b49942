#include "host/compiler/block/x86_control_loads.h"

#include "host/os/scoped.h"

#include <Zydis/Zydis.h>

/* The legacy area of FXSAVE, and the header of XSAVE. */
#define IMAGE_SIZE (512 + 64)
#define MODRM_REG GENMASK(5, 3)
#define MODRM_RIP_RELATIVE 0x05

/* The control word is at 0, fldenv's tags (all empty) at 8, and MXCSR with FTZ and DAZ at 24. */
enum { MXCSR_OFFSET = 24 };
static const uint8_t image[IMAGE_SIZE] = {0x7f, 0x03, [8] = 0xff, 0xff, [MXCSR_OFFSET] = 0xc0,
                                          0x9f};

const struct fragment x86_control_image = {
    .stage = STAGE_DATA, .bytes = image, .size = IMAGE_SIZE, .align = "64"};

static const struct control_pair {
    ZydisMnemonic load, save;
    int64_t offset; /* in the image */
} pairs[] = {
    {ZYDIS_MNEMONIC_LDMXCSR, ZYDIS_MNEMONIC_STMXCSR, MXCSR_OFFSET},
    {ZYDIS_MNEMONIC_VLDMXCSR, ZYDIS_MNEMONIC_VSTMXCSR, MXCSR_OFFSET},
    {ZYDIS_MNEMONIC_FLDCW, ZYDIS_MNEMONIC_FNSTCW, 0},
    {ZYDIS_MNEMONIC_FLDENV, ZYDIS_MNEMONIC_FNSTENV, 0},
    {ZYDIS_MNEMONIC_FRSTOR, ZYDIS_MNEMONIC_FNSAVE, 0},
    {ZYDIS_MNEMONIC_FXRSTOR, ZYDIS_MNEMONIC_FXSAVE, 0},
    {ZYDIS_MNEMONIC_FXRSTOR64, ZYDIS_MNEMONIC_FXSAVE64, 0},
    {ZYDIS_MNEMONIC_XRSTOR, ZYDIS_MNEMONIC_XSAVE, 0},
    {ZYDIS_MNEMONIC_XRSTOR64, ZYDIS_MNEMONIC_XSAVE64, 0},
};

/* Returns the pair that `mnemonic` loads, or null. `*saved_mask` has a bit for each one saved. */
static const struct control_pair *find_unsaved_pair(ZydisMnemonic mnemonic, uint64_t *saved_mask)
{
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        *saved_mask |= mnemonic == pairs[i].save ? BIT(i) : 0;
        if (mnemonic == pairs[i].load && !(*saved_mask & BIT(i)))
            return &pairs[i];
    }
    return nullptr;
}

/* Appends `instruction`, which is at `bytes`, with a RIP-relative operand of displacement 0. */
static void append_relative_form(const ZydisDecodedInstruction *instruction, const uint8_t *bytes,
                                 struct text *code)
{
    size_t modrm_offset = instruction->raw.modrm.offset;
    text_append(code, bytes, modrm_offset);
    text_repeat(code, (char)((bytes[modrm_offset] & MODRM_REG) | MODRM_RIP_RELATIVE), 1);
    text_repeat(code, 0, fixup_get_size(FIXUP_RELATIVE_32));
}

size_t x86_redirect_control_loads(struct arena *arena, struct fragment *body, size_t image_index)
{
    SCOPED_TEXT code = {};
    struct fixup *fixups = nullptr;
    size_t count = 0;
    uint64_t saved_mask = 0;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    for (size_t offset = 0; offset < body->size; offset += instruction.length) {
        const uint8_t *bytes = body->bytes + offset;
        if (body->fixup_count > 0 ||
            !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, bytes,
                                                        body->size - offset, &instruction)) ||
            instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE)
            return 0;
        const struct control_pair *pair = find_unsaved_pair(instruction.mnemonic, &saved_mask);
        if (!pair || instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT) {
            text_append(&code, bytes, instruction.length);
            continue;
        }
        append_relative_form(&instruction, bytes, &code);
        ARENA_PUSH(arena, fixups, count,
                   (struct fixup){.offset = code.length - fixup_get_size(FIXUP_RELATIVE_32),
                                  .kind = FIXUP_RELATIVE_32,
                                  .index = image_index,
                                  .addend = pair->offset - fixup_get_bias(FIXUP_RELATIVE_32)});
    }
    if (count == 0)
        return 0;
    body->bytes = (const uint8_t *)arena_copy(arena, code.data, code.length);
    body->size = code.length;
    body->fixups = fixups;
    body->fixup_count = count;
    return count;
}
