/* Derives what a form reads and writes from Zydis's operands, including the hidden ones. */
#include "host/forms/form.h"

static bool find_register_file(ZydisRegisterClass class, enum register_file *file)
{
    if (class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64)
        *file = FILE_GENERAL;
    else if (class >= ZYDIS_REGCLASS_XMM && class <= ZYDIS_REGCLASS_ZMM)
        *file = FILE_VECTOR;
    else if (class == ZYDIS_REGCLASS_MASK)
        *file = FILE_MASK;
    else if (class == ZYDIS_REGCLASS_MMX)
        *file = FILE_MMX;
    else if (class == ZYDIS_REGCLASS_X87)
        *file = FILE_X87;
    else
        return false;
    return true;
}

/*
 * Adds `operand`. A register that appears twice, as AL and AX do in `mul r8`, becomes one operand.
 */
static void merge_operand(struct form *form, struct form_operand operand)
{
    EACH_OPERAND (existing, form) {
        if (existing->is_fixed && operand.is_fixed && existing->file == operand.file &&
            existing->number == operand.number) {
            existing->is_read |= operand.is_read;
            existing->is_written |= operand.is_written;
            existing->is_pointer |= operand.is_pointer;
            return;
        }
    }
    form->operands[form->operand_count++] = operand;
}

static void add_register(struct form *form, struct form_operand operand, ZydisRegister reg)
{
    operand.class = ZydisRegisterGetClass(reg);
    if (!find_register_file(operand.class, &operand.file)) {
        form->has_system_register |=
            operand.class != ZYDIS_REGCLASS_FLAGS && reg != ZYDIS_REGISTER_MXCSR &&
            (reg < ZYDIS_REGISTER_X87CONTROL || reg > ZYDIS_REGISTER_X87TAG) &&
            (operand.request_index >= 0 || operand.is_written);
        return;
    }
    form->is_integer &= operand.file == FILE_GENERAL;
    ZydisRegister enclosing = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    operand.number = (unsigned)ZydisRegisterGetId(operand.file == FILE_GENERAL ? enclosing : reg);
    if (operand.request_index < 0)
        snprintf(operand.name, sizeof(operand.name), "%s", ZydisRegisterGetString(reg));
    /* A partial write preserves the rest of the register, so the register is also an input. */
    bool is_legacy = form->encoding->scheme == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    bool is_partial = operand.file == FILE_GENERAL
                          ? operand.class < ZYDIS_REGCLASS_GPR32
                          : operand.file == FILE_VECTOR && is_legacy && operand.bits < 128;
    operand.is_read |= operand.is_written && is_partial && !operand.is_pointer;
    /* A destination mask is never merged, although Zydis says so for the FP16 compares. */
    operand.is_read &=
        operand.file != FILE_MASK || operand.request_index != 0 || !operand.is_written;
    merge_operand(form, operand);
}

static void add_memory(struct form *form, struct form_operand operand,
                       const ZydisDecodedOperandMem *memory)
{
    const ZydisRegister registers[] = {[PART_BASE] = memory->base, [PART_INDEX] = memory->index};
    for (unsigned part = PART_BASE; part <= PART_INDEX; part++) {
        struct form_operand address = {
            .part = part, .request_index = operand.request_index, .is_fixed = operand.is_fixed};
        address.is_read = true;
        /* Zydis omits that cmps and scas advance their pointers. */
        address.is_written = form->decoded.instruction.meta.category == ZYDIS_CATEGORY_STRINGOP;
        address.is_pointer = part == PART_BASE && form->encoding->mnemonic != ZYDIS_MNEMONIC_LEA;
        snprintf(address.name, sizeof(address.name), "%.8s.%s", operand.name,
                 part == PART_BASE ? "base" : "index");
        if (registers[part])
            add_register(form, address, registers[part]);
    }
    operand.file = FILE_MEMORY;
    operand.part = PART_DATA;
    if (memory->type == ZYDIS_MEMOP_TYPE_MEM && operand.request_index >= 0)
        merge_operand(form, operand);
}

/* A flag that is only cleared or undefined depends on no input. */
static void add_flags(struct form *form)
{
    const ZydisAccessedFlags *flags = form->decoded.instruction.cpu_flags;
    if (!flags)
        return;
    struct form_operand operand = {
        .name = "flags", .file = FILE_FLAGS, .request_index = -1, .is_fixed = true};
    operand.is_read = flags->tested & ARITHMETIC_FLAGS;
    operand.is_written = flags->modified & ARITHMETIC_FLAGS;
    /* A shift by CL preserves the flags if CL is 0, so it also reads them. */
    EACH_OPERAND (other, form)
        if (other->is_fixed && other->class == ZYDIS_REGCLASS_GPR8 && other->number == 1)
            operand.is_read |= operand.is_written;
    if (operand.is_read || operand.is_written)
        merge_operand(form, operand);
}

/* Avoids 0 and 1, which some CPUs special-case, and values that fit a shorter encoding. */
static uint64_t get_immediate_value(unsigned bits)
{
    return bits <= 8 ? 3 : UINT64_C(0x123456789abcdef0) >> (64 - bits);
}

static void add_operand(struct form *form, size_t index, unsigned position)
{
    const ZydisDecodedInstruction *instruction = &form->decoded.instruction;
    const ZydisDecodedOperand *decoded = &form->decoded.operands[index];
    struct form_operand operand = {
        .request_index = index < instruction->operand_count_visible ? (int)index : -1,
        .bits = decoded->size,
        .is_fixed = decoded->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT ||
                    (instruction->meta.category == ZYDIS_CATEGORY_WIDENOP && index > 0),
        .is_read = decoded->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .is_written = decoded->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
    };
    snprintf(operand.name, sizeof(operand.name), "op%u", position);
    if (decoded->encoding == ZYDIS_OPERAND_ENCODING_MASK) {
        if (instruction->avx.mask.mode == ZYDIS_MASK_MODE_DISABLED)
            return;
        snprintf(operand.name, sizeof(operand.name), "mask");
    }
    if (decoded->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        /* Zydis omits that bsf and bsr preserve their destination if the source is 0. */
        operand.is_read |= decoded->actions & ZYDIS_OPERAND_ACTION_CONDWRITE ||
                           form_matches_mnemonic(form, "bsf bsr");
        add_register(form, operand, decoded->reg.value);
    } else if (decoded->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        add_memory(form, operand, &decoded->mem);
    } else if (!operand.is_fixed) {
        form->request.operands[index].imm.u = get_immediate_value(instruction->raw.imm[0].size);
    }
}

void form_analyze_encoding(const struct form_encoding *encoding, struct form *form)
{
    *form = (struct form){.encoding = encoding, .is_integer = true};
    const ZydisDecodedInstruction *instruction = &form->decoded.instruction;
    form_decode_instruction(encoding->bytes, sizeof(encoding->bytes), &form->decoded);
    ZydisEncoderDecodedInstructionToEncoderRequest(
        instruction, form->decoded.operands, instruction->operand_count_visible, &form->request);
    form->request.allowed_encodings = 1U << instruction->encoding;
    /* Zydis reports zeroing for a compare into a mask, but EVEX.z must be 0 there. */
    form->request.evex.zeroing_mask &= instruction->raw.evex.z;
    for (unsigned i = 0, position = 1; i < instruction->operand_count; i++) {
        add_operand(form, i, position);
        position += form->decoded.operands[i].encoding != ZYDIS_OPERAND_ENCODING_MASK;
    }
    add_flags(form);
    form->input_class = form_get_input_class(form);
}
