/* Formats an instruction as the name of its form, or for GNU as. Zydis's formatter does neither. */
#include "host/forms/form.h"

struct formatter {
    const ZydisDecodedInstruction *instruction;
    bool is_generic; /* print operand kinds, such as r64, instead of the operands */
    struct text *out;
};

bool form_decode_instruction(const uint8_t *bytes, size_t size, struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction, decoded->operands));
}

/* Zydis 4.0 misspells two 3DNow! mnemonics. */
const char *form_get_mnemonic_name(ZydisMnemonic mnemonic)
{
    const char *name = ZydisMnemonicGetString(mnemonic);
    if (strcmp(name, "pfcpit1") == 0)
        return "pfrcpit1";
    return strcmp(name, "pfsqrt") == 0 ? "pfrsqrt" : name;
}

static void add_register(const struct formatter *state, ZydisRegister reg, bool is_fixed)
{
    static const char *const kinds[ZYDIS_REGCLASS_MAX_VALUE + 1] = {
        [ZYDIS_REGCLASS_GPR8] = "r8",    [ZYDIS_REGCLASS_GPR16] = "r16",
        [ZYDIS_REGCLASS_GPR32] = "r32",  [ZYDIS_REGCLASS_GPR64] = "r64",
        [ZYDIS_REGCLASS_X87] = "st(i)",  [ZYDIS_REGCLASS_MMX] = "mm",
        [ZYDIS_REGCLASS_XMM] = "xmm",    [ZYDIS_REGCLASS_YMM] = "ymm",
        [ZYDIS_REGCLASS_ZMM] = "zmm",    [ZYDIS_REGCLASS_TMM] = "tmm",
        [ZYDIS_REGCLASS_MASK] = "k",     [ZYDIS_REGCLASS_SEGMENT] = "sreg",
        [ZYDIS_REGCLASS_CONTROL] = "cr", [ZYDIS_REGCLASS_DEBUG] = "dr",
        [ZYDIS_REGCLASS_BOUND] = "bnd",
    };
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);
    if (state->is_generic && !is_fixed && kinds[class])
        text_add(state->out, kinds[class]);
    else if (class == ZYDIS_REGCLASS_X87)
        text_printf(state->out, is_fixed ? "st" : "st(%d)", ZydisRegisterGetId(reg));
    else
        text_add(state->out, ZydisRegisterGetString(reg));
}

static void add_address(const struct formatter *state, const ZydisDecodedOperandMem *memory)
{
    struct text *out = state->out;
    text_add(out, "[");
    if (memory->base)
        add_register(state, memory->base, false);
    if (memory->index) {
        text_add(out, memory->base ? "+" : "");
        add_register(state, memory->index, false);
    }
    if (memory->scale > 1)
        text_printf(out, "*%u", memory->scale);
    if (memory->disp.value && state->is_generic)
        text_printf(out, "+disp%u", state->instruction->raw.disp.size);
    else if (memory->disp.value)
        text_printf(out, "%+ld", memory->disp.value);
    text_add(out, "]");
}

static void add_memory_kind(const struct formatter *state, const ZydisDecodedOperand *operand)
{
    if (state->instruction->mnemonic == ZYDIS_MNEMONIC_LEA) {
        add_address(state, &operand->mem);
    } else if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        text_printf(state->out, "vm%c", *ZydisRegisterGetString(operand->mem.index));
    } else {
        text_add(state->out, operand->mem.base ? "m" : "moffs");
        if (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM)
            text_printf(state->out, "%u", operand->size);
    }
}

static void add_memory_reference(const struct formatter *state, const ZydisDecodedOperand *operand)
{
    static const struct {
        unsigned bits;
        const char *word;
    } sizes[] = {{8, "byte"},   {16, "word"},     {32, "dword"},    {64, "qword"},
                 {80, "tbyte"}, {128, "xmmword"}, {256, "ymmword"}, {512, "zmmword"}};
    /* GNU as accepts no size word for a cache-line operand. */
    bool has_size = operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
                    (operand->size < 512 || state->instruction->avx.vector_length);
    for (size_t i = 0; has_size && i < ARRAY_SIZE(sizes); i++)
        if (sizes[i].bits == operand->size)
            text_printf(state->out, "%s ptr ", sizes[i].word);
    add_address(state, &operand->mem);
}

static void add_memory(const struct formatter *state, const ZydisDecodedOperand *operand)
{
    static const unsigned copies[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
        [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
        [ZYDIS_BROADCAST_MODE_1_TO_32] = 32,
    };
    const ZydisDecodedInstructionAvx *avx = &state->instruction->avx;
    (state->is_generic ? add_memory_kind : add_memory_reference)(state, operand);
    if (avx->broadcast.mode && !avx->broadcast.is_static)
        text_printf(state->out, "{1to%u}", copies[avx->broadcast.mode]);
}

static void add_operand(const struct formatter *state, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstructionRaw *raw = &state->instruction->raw;
    bool is_fixed = operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        add_register(state, operand->reg.value, is_fixed);
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        add_memory(state, operand);
    else if (state->is_generic && !is_fixed)
        text_printf(state->out, "%s%u", operand->imm.is_relative ? "rel" : "imm",
                    raw->imm[raw->imm[1].size && operand->id == 1].size);
    else
        text_printf(state->out, operand->imm.value.u < 1024 ? "%lu" : "0x%lx",
                    operand->imm.value.u);
}

static void add_mask(const struct formatter *state)
{
    const ZydisDecodedInstructionAvx *avx = &state->instruction->avx;
    if (avx->mask.mode == ZYDIS_MASK_MODE_DISABLED)
        return;
    text_add(state->out, "{");
    add_register(state, avx->mask.reg, false);
    text_add(state->out, state->instruction->raw.evex.z ? "}{z}" : "}");
}

static const char *get_prefix(const ZydisDecodedInstruction *instruction)
{
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return "lock ";
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_REP)
        return "rep ";
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_REPE)
        return "repe ";
    return instruction->attributes & ZYDIS_ATTRIB_HAS_REPNE ? "repne " : "";
}

static const char *get_suffix(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    bool lacks_size = instruction->operand_count_visible == 0 ||
                      decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (instruction->meta.category == ZYDIS_CATEGORY_PUSH && instruction->operand_width == 16)
        return lacks_size ? "w" : "";
    return instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? " far" : "";
}

static void format_instruction(const struct decoded *decoded, bool is_generic, struct text *out)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    struct formatter state = {.instruction = instruction, .is_generic = is_generic, .out = out};
    const char *separator = " ";
    const char *rounding = instruction->avx.has_sae ? "{sae}" : "";
    if (instruction->avx.rounding.mode)
        rounding = is_generic ? "{er}" : "{rn-sae}";
    text_add(out, get_prefix(instruction));
    text_add(out, form_get_mnemonic_name(instruction->mnemonic));
    text_add(out, get_suffix(decoded));
    /*
     * Zydis lists the ST of fucomp and the reg field of nop as operands, which assemblers reject.
     */
    size_t end = instruction->operand_count_visible;
    end -= instruction->mnemonic == ZYDIS_MNEMONIC_NOP && end == 2;
    size_t first = instruction->mnemonic == ZYDIS_MNEMONIC_FUCOMP;
    for (size_t i = first; i < end; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK) {
            add_mask(&state);
            continue;
        }
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            text_add(out, rounding);
            rounding = "";
        }
        text_add(out, separator);
        add_operand(&state, operand);
        separator = ", ";
    }
    text_add(out, rounding);
}

void form_format_name(const struct decoded *decoded, struct text *out)
{
    format_instruction(decoded, true, out);
}

void form_format_instruction(const struct decoded *decoded, struct text *out)
{
    format_instruction(decoded, false, out);
}
