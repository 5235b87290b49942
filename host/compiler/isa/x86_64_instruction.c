/* Describes and edits single x86-64 instructions for --block, with Zydis. */
#include "bench/kernel/basic_block.h"
#include "host/compiler/isa/isa.h"

#include <Zydis/Zydis.h>

#define PREFIX_FS 0x64
#define PREFIX_GS 0x65

/* The addresses at which Linux may put a position-independent program, its libraries and stack. */
#define PROCESS_START UINT64_C(0x550000000000)
#define PROCESS_END UINT64_C(0x7ffffffff000)
#define RELOCATED_PROCESS_BITS 44

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static ZyanStatus decode_bytes(const uint8_t *bytes, size_t size, struct decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction, decoded->operands);
}

/* Returns the bit of the general register that contains `name`, or 0 if there is none. */
static uint32_t get_register_bit(ZydisRegister name)
{
    ZydisRegister enclosing = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = enclosing >= ZYDIS_REGISTER_RAX && enclosing <= ZYDIS_REGISTER_R15;
    return is_general ? 1U << (enclosing - ZYDIS_REGISTER_RAX) : 0;
}

static enum instruction_kind get_kind(const ZydisDecodedInstruction *instruction)
{
    ZydisInstructionCategory category = instruction->meta.category;
    ZydisMnemonic mnemonic = instruction->mnemonic;
    bool is_direct = instruction->raw.imm[0].is_relative;
    if (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3)
        return INSTRUCTION_PADDING;
    if (category == ZYDIS_CATEGORY_SYSCALL || mnemonic == ZYDIS_MNEMONIC_INT)
        return INSTRUCTION_SYSTEM_CALL;
    if (mnemonic == ZYDIS_MNEMONIC_RET)
        return INSTRUCTION_RETURN;
    if (mnemonic == ZYDIS_MNEMONIC_CALL)
        return is_direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
    if (is_direct)
        return INSTRUCTION_BRANCH;
    if (mnemonic == ZYDIS_MNEMONIC_JMP)
        return INSTRUCTION_INDIRECT_JUMP;
    return instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE ? INSTRUCTION_RELATIVE_DATA
                                                              : INSTRUCTION_OTHER;
}

static void describe_field(const ZydisDecodedInstruction *decoded, struct instruction *instruction)
{
    auto immediate = &decoded->raw.imm[0];
    bool is_branch = immediate->is_relative;
    instruction->field_kind =
        is_branch && immediate->size == 8 ? FIXUP_RELATIVE_8 : FIXUP_RELATIVE_32;
    instruction->field_offset = is_branch ? immediate->offset : decoded->raw.disp.offset;
    instruction->field_bias = decoded->length - instruction->field_offset;
    instruction->distance =
        decoded->length + (is_branch ? immediate->value.s : decoded->raw.disp.value);
}

static bool is_zeroing_idiom(const struct decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const ZydisDecodedOperand *operands = decoded->operands;
    return (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB) &&
           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

static void describe_register(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                              struct instruction *instruction)
{
    uint32_t bit = get_register_bit(operand->reg.value);
    /* A write to fewer than 32 bits keeps the rest of the register. */
    if ((operand->actions == ZYDIS_OPERAND_ACTION_WRITE || is_zeroing_idiom(decoded)) &&
        operand->size >= 32) {
        instruction->overwritten_mask |= bit;
        return;
    }
    instruction->read_mask |= bit;
    if (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOV)
        instruction->source_mask = bit;
}

static void describe_memory(const ZydisDecodedOperand *operand, struct instruction *instruction)
{
    uint32_t base = get_register_bit(operand->mem.base);
    instruction->read_mask |= base | get_register_bit(operand->mem.index);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        instruction->source_mask = base;
        return;
    }
    instruction->base_mask |= base;
    instruction->access_size = operand->size / 8;
}

static void describe_operands(const struct decoded *decoded, struct instruction *instruction)
{
    for (size_t i = 0;
         instruction->kind != INSTRUCTION_PADDING && i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            describe_register(decoded, operand, instruction);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            describe_memory(operand, instruction);
    }
}

struct instruction x86_describe_instruction(const uint8_t *bytes, size_t size)
{
    struct decoded decoded;
    ZyanStatus status = decode_bytes(bytes, size, &decoded);
    if (status == ZYDIS_STATUS_NO_MORE_DATA)
        return (struct instruction){INSTRUCTION_TRUNCATED, .size = size};
    if (!ZYAN_SUCCESS(status))
        return (struct instruction){INSTRUCTION_UNKNOWN, .size = size, .read_mask = UINT32_MAX};
    struct instruction instruction = {get_kind(&decoded.instruction),
                                      .size = decoded.instruction.length};
    describe_field(&decoded.instruction, &instruction);
    describe_operands(&decoded, &instruction);
    ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_DIV || mnemonic == ZYDIS_MNEMONIC_IDIV)
        instruction.zero_mask = get_register_bit(
            decoded.instruction.operand_width == 8 ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_RDX);
    if (mnemonic == ZYDIS_MNEMONIC_XGETBV || mnemonic == ZYDIS_MNEMONIC_RDPKRU)
        instruction.zero_mask = get_register_bit(ZYDIS_REGISTER_RCX);
    if (decoded.instruction.attributes &
        (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        instruction.counter_mask = get_register_bit(ZYDIS_REGISTER_RCX);
    return instruction;
}

static bool has_absolute_operand(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.base &&
            operand->mem.type == ZYDIS_MEMOP_TYPE_MEM)
            /* With an index, a small displacement is an offset and not an address. */
            return !operand->mem.index || operand->mem.disp.value < -(int64_t)BLOCK_MIN_ADDRESS;
    }
    return false;
}

bool x86_relocate_instruction(uint8_t *bytes, size_t size)
{
    struct decoded decoded;
    if (!ZYAN_SUCCESS(decode_bytes(bytes, size, &decoded)))
        return false;
    auto raw = &decoded.instruction.raw;
    /* Only FS has a base of the kernel's own. The two prefixes cost the same. */
    if (decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) {
        *(uint8_t *)memrchr(bytes, PREFIX_GS, raw->prefix_count) = PREFIX_FS;
        return true;
    }
    uint64_t address = (uint64_t)raw->disp.value;
    if (!(decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) &&
        has_absolute_operand(&decoded) &&
        (address < BLOCK_MIN_ADDRESS || address >= BLOCK_NEAR_ADDRESS)) {
        address = basic_block_get_global_address(address);
        memcpy(bytes + raw->disp.offset, &address, raw->disp.size / 8);
        return true;
    }
    uint64_t value = raw->imm[0].value.u;
    if (raw->imm[0].size != 64 || value < PROCESS_START || value >= PROCESS_END)
        return false;
    value %= BIT(RELOCATED_PROCESS_BITS);
    memcpy(bytes + raw->imm[0].offset, &value, sizeof(value));
    return true;
}

static bool can_skip_fault(const ZydisDecodedInstruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    return instruction->meta.category == ZYDIS_CATEGORY_PREFETCH ||
           mnemonic == ZYDIS_MNEMONIC_VMASKMOVPS || mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD ||
           mnemonic == ZYDIS_MNEMONIC_VPMASKMOVD || mnemonic == ZYDIS_MNEMONIC_VPMASKMOVQ;
}

/* CLFLUSH faults as a load does, and has the length of a prefetch. */
bool x86_expose_fault(uint8_t *bytes, size_t size)
{
    enum { PREFIX_DS = 0x3e, REX = 0x40, CLFLUSH_REG = 7 << 3, VEX_AND_OPCODE_SIZE = 4 };
    struct decoded decoded;
    if (!ZYAN_SUCCESS(decode_bytes(bytes, size, &decoded)) || !can_skip_fault(&decoded.instruction))
        return false;
    auto raw = &decoded.instruction.raw;
    uint8_t *modrm = bytes + raw->modrm.offset;
    if (decoded.instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) {
        modrm[-VEX_AND_OPCODE_SIZE] = PREFIX_DS;
        modrm[1 - VEX_AND_OPCODE_SIZE] = (uint8_t)(REX | !raw->vex.X << 1 | !raw->vex.B);
    } else if (decoded.instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
        return false;
    }
    modrm[-2] = 0x0f;
    modrm[-1] = 0xae;
    *modrm |= CLFLUSH_REG;
    return true;
}

void x86_fill_nops(uint8_t *bytes, size_t size)
{
    ZydisEncoderNopFill(bytes, size);
}
