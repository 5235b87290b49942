/* Analyzes and disassembles x86-64 code by a linear sweep with Zydis. */
#include "host/compiler/isa/isa.h"
#include "host/os/scoped.h"

#include <Zydis/Zydis.h>

/* The flags that the loop's `dec` overwrites. */
#define LOOP_FLAGS                                                                                 \
    (ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

/* The bit of XMM0 in a mask of registers. */
#define FIRST_VECTOR_BIT 16

struct decoded {
    size_t offset, size;
    const char *marker;  /* from isa_get_marker() */
    bool is_instruction; /* false for a marker, and for a byte that does not decode */
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Advances `decoded`, which starts zeroed, to the next item of `fragment`. False at the end. */
static bool decode_next(const struct fragment *fragment, struct decoded *decoded)
{
    size_t offset = decoded->offset += decoded->size;
    if (offset >= fragment->size)
        return false;
    decoded->marker = isa_get_marker(&isa_x86_64, fragment, offset);
    decoded->size = decoded->marker ? MARKER_SIZE : 1;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    decoded->is_instruction =
        !decoded->marker && ZYAN_SUCCESS(ZydisDecoderDecodeFull(
                                &decoder, fragment->bytes + offset, fragment->size - offset,
                                &decoded->instruction, decoded->operands));
    if (decoded->is_instruction)
        decoded->size = decoded->instruction.length;
    return true;
}

/* True if the instruction accesses memory at its displacement, with no register added. */
static bool accesses_displacement(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && !operand->mem.base && !operand->mem.index)
            return true;
    }
    return false;
}

static uint32_t get_register_bit(ZydisRegister name)
{
    ZydisRegister enclosing = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (enclosing >= ZYDIS_REGISTER_RAX && enclosing <= ZYDIS_REGISTER_R15)
        return 1U << (enclosing - ZYDIS_REGISTER_RAX);
    if (enclosing >= ZYDIS_REGISTER_ZMM0 && enclosing <= ZYDIS_REGISTER_ZMM15)
        return 1U << (FIRST_VECTOR_BIT + enclosing - ZYDIS_REGISTER_ZMM0);
    return 0;
}

/* True if `instruction` accesses the vector registers without an operand for each. */
static bool uses_all_vectors(const ZydisDecodedInstruction *instruction)
{
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    return instruction->mnemonic == ZYDIS_MNEMONIC_VZEROALL || strstr(name, "xsave") ||
           strstr(name, "xrstor");
}

/* Returns the registers that the instruction `decoded` uses, as in struct fragment. */
static uint32_t get_register_mask(const struct decoded *decoded)
{
    uint32_t mask = uses_all_vectors(&decoded->instruction) ? UINT32_MAX << FIRST_VECTOR_BIT : 0;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            mask |= get_register_bit(operand->reg.value);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            mask |= get_register_bit(operand->mem.base) | get_register_bit(operand->mem.index);
    }
    return mask;
}

bool x86_inspect_fragment(const struct kernel *kernel, struct fragment *fragment,
                          const char **error_token, struct error *error)
{
    size_t next_fixup = 0;
    fragment->unused_register_mask = fragment->size ? UINT32_MAX : 0;
    for (struct decoded decoded = {}; decode_next(fragment, &decoded);) {
        fragment->instruction_count += decoded.is_instruction;
        if (decoded.is_instruction)
            fragment->unused_register_mask &= ~get_register_mask(&decoded);
        size_t end = decoded.offset + decoded.size;
        for (const struct fixup *fixup; (fixup = isa_next_fixup(fragment, &next_fixup, end));) {
            if (decoded.is_instruction && fixup->target == TARGET_PARAM &&
                fixup->offset == decoded.offset + decoded.instruction.raw.disp.offset &&
                accesses_displacement(&decoded)) {
                *error_token = kernel->params[fixup->index].name;
                return fail(error,
                            "an instruction reads or writes memory at the address '%s'; for the "
                            "parameter's value, write 'offset %s' in GNU as",
                            *error_token, *error_token);
            }
        }
    }
    return true;
}

struct usage {
    uint32_t register_mask;
    bool has_opaque_code;  /* it may execute code that the sweep does not cover */
    bool inherits_flags;   /* the body may read a flag that the previous copy wrote */
    bool has_branched;     /* the body's initial straight-line code has ended */
    uint32_t start_flags;  /* written in that straight-line code, which dominates the rest */
    uint32_t recent_flags; /* written since the last jump target */
};

static bool is_branch(const ZydisDecodedInstruction *instruction)
{
    return instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
           instruction->raw.imm[0].is_relative;
}

static bool is_opaque_transfer(const ZydisDecodedInstruction *instruction)
{
    ZydisInstructionCategory category = instruction->meta.category;
    bool indirect = is_branch(instruction) && !instruction->raw.imm[0].is_relative;
    return (indirect && instruction->mnemonic != ZYDIS_MNEMONIC_RET) ||
           category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_SYSRET ||
           category == ZYDIS_CATEGORY_INTERRUPT || category == ZYDIS_CATEGORY_VTX ||
           category == ZYDIS_CATEGORY_SGX || instruction->meta.isa_ext == ZYDIS_ISA_EXT_SVM ||
           instruction->meta.isa_ext == ZYDIS_ISA_EXT_TDX;
}

static void record_flags(struct usage *usage, const ZydisDecodedInstruction *instruction)
{
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    ZydisInstructionCategory category = instruction->meta.category;
    /* With a count of zero, these do not write the flags. */
    bool has_count = category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ||
                     category == ZYDIS_CATEGORY_STRINGOP;
    if (flags) {
        if (flags->tested & LOOP_FLAGS & ~(usage->start_flags | usage->recent_flags))
            usage->inherits_flags = true;
        usage->recent_flags |= has_count ? 0 : flags->modified | flags->set_0 | flags->set_1;
    }
    if (!usage->has_branched)
        usage->start_flags |= usage->recent_flags;
    usage->has_branched |= is_branch(instruction);
}

/* Returns, for each byte of each fragment, whether a jump or a pointer refers to it. */
static bool **find_jump_targets(struct arena *arena, const struct kernel *kernel)
{
    bool **is_target = arena_alloc(arena, kernel->fragment_count * sizeof(*is_target));
    for (size_t i = 0; i < kernel->fragment_count; i++)
        is_target[i] = arena_alloc(arena, kernel->fragments[i].size);
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        const struct fragment *fragment = &kernel->fragments[i];
        for (size_t f = 0; f < fragment->fixup_count; f++) {
            const struct fixup *fixup = &fragment->fixups[f];
            size_t target = (size_t)fixup_get_target_offset(fixup);
            if (fixup->target == TARGET_FRAGMENT && target < kernel->fragments[fixup->index].size)
                is_target[fixup->index][target] = true;
        }
        for (struct decoded decoded = {};
             fragment->stage != STAGE_DATA && decode_next(fragment, &decoded);) {
            auto immediate = &decoded.instruction.raw.imm[0];
            size_t target = decoded.offset + decoded.size + (size_t)immediate->value.s;
            if (decoded.is_instruction && immediate->is_relative && target < fragment->size)
                is_target[i][target] = true;
        }
    }
    return is_target;
}

static void record_fragment(struct usage *usage, const struct fragment *fragment,
                            const bool *is_target)
{
    bool in_loop = fragment->stage == STAGE_BODY || fragment->stage == STAGE_TEXT;
    /* A bc_repeat count may be 0, so flags written inside it cannot be relied on. */
    usage->has_branched |= in_loop && (fragment->repeat || fragment->stage == STAGE_TEXT);
    for (struct decoded decoded = {}; !usage->has_opaque_code && decode_next(fragment, &decoded);) {
        /* A jump into the middle of an instruction runs code that was not decoded. */
        usage->has_opaque_code |= (!decoded.is_instruction && !decoded.marker) ||
                                  memchr(is_target + decoded.offset + 1, true, decoded.size - 1);
        if (decoded.offset == 0 || is_target[decoded.offset])
            usage->recent_flags = 0;
        if (!decoded.is_instruction)
            continue;
        usage->has_opaque_code |= is_opaque_transfer(&decoded.instruction);
        usage->register_mask |= get_register_mask(&decoded);
        if (in_loop)
            record_flags(usage, &decoded.instruction);
    }
}

int x86_choose_loop_register(const struct kernel *kernel)
{
    static const int preferred[] = {15, 13, 12, 11, 10, 9, 8, 3};
    SCOPED_ARENA arena = {};
    struct usage usage = {};
    bool **is_target = find_jump_targets(&arena, kernel);
    for (size_t i = 0; i < kernel->fragment_count; i++)
        if (kernel->fragments[i].stage != STAGE_DATA)
            record_fragment(&usage, &kernel->fragments[i], is_target[i]);
    for (size_t i = 0; i < ARRAY_SIZE(preferred) && !usage.has_opaque_code && !usage.inherits_flags;
         i++)
        if (!(usage.register_mask & BIT(preferred[i])))
            return preferred[i];
    return -1;
}

static bool writes_r15(const struct decoded *decoded)
{
    for (size_t i = 0; decoded->is_instruction && i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
                ZYDIS_REGISTER_R15)
            return true;
    }
    return false;
}

bool x86_body_writes_r15(const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->fragment_count; i++)
        for (struct decoded decoded = {}; kernel->fragments[i].stage == STAGE_BODY &&
                                          decode_next(&kernel->fragments[i], &decoded);)
            if (writes_r15(&decoded))
                return true;
    return false;
}

size_t x86_disassemble_instruction(const struct fragment *fragment, size_t offset, struct text *out)
{
    struct decoded decoded = {.offset = offset};
    decode_next(fragment, &decoded);
    if (!decoded.is_instruction) {
        text_add(out, decoded.marker ? decoded.marker : "(does not decode)");
        return decoded.size;
    }
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    char line[256] = "";
    ZydisFormatterFormatInstruction(&formatter, &decoded.instruction, decoded.operands,
                                    decoded.instruction.operand_count_visible, line, sizeof(line),
                                    offset, nullptr);
    text_add(out, line);
    return decoded.size;
}
