#include "host/compiler/isa/code_summary.h"

#include "lib/libc.h"

#include <Zydis/Zydis.h>

#define A64_WORD_BYTES 4

/*
 * Records a branch at `offset` to `target`. Before linking, a branch to another function has a
 * displacement of 0, and so the target `unlinked_target`.
 */
static void add_branch(struct code_summary *summary, size_t size, size_t offset, size_t target,
                       size_t unlinked_target)
{
    summary->is_opaque |= target >= size || target == unlinked_target;
    summary->has_loop |= target <= offset;
}

static bool x86_is_work(const ZydisDecodedInstruction *instruction,
                        const ZydisDecodedOperand *operands)
{
    bool writes_register = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
    size_t last = MAX(instruction->operand_count_visible, 2) - 1;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_VZEROUPPER:
        return false;
    case ZYDIS_MNEMONIC_MOV:
        return !writes_register || operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_VXORPS:
    case ZYDIS_MNEMONIC_VPXOR:
        return !writes_register || operands[last].type != ZYDIS_OPERAND_TYPE_REGISTER ||
               operands[last].reg.value != operands[last - 1].reg.value;
    default:
        return true;
    }
}

struct code_summary x86_summarize_function(struct bytes code)
{
    struct code_summary summary = {};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t offset = 0, end; offset < code.size && !summary.is_opaque; offset = end) {
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {};
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data + offset, code.size - offset,
                                                 &instruction, operands)))
            return (struct code_summary){.is_opaque = true};
        end = offset + instruction.length;
        ZydisInstructionCategory category = instruction.meta.category;
        bool is_branch = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR;
        summary.branch_count += category == ZYDIS_CATEGORY_COND_BR;
        summary.has_loop |= category == ZYDIS_CATEGORY_STRINGOP;
        if (is_branch && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            add_branch(&summary, code.size, offset, end + operands[0].imm.value.u, end);
        else if (is_branch || category == ZYDIS_CATEGORY_CALL)
            summary.is_opaque = true;
        else
            summary.work_count += x86_is_work(&instruction, operands);
    }
    return summary;
}

struct a64_class {
    uint32_t mask, value;
    enum { A64_WORK, A64_NO_WORK, A64_OPAQUE, A64_BRANCH } kind;
    uint64_t displacement; /* the field of a branch's signed offset in words */
};

static const struct a64_class a64_classes[] = {
    {0xfffffbff, 0xd65f0bff, A64_NO_WORK, 0},             /* retaa, retab */
    {0xfffffc1f, 0xd65f0000, A64_NO_WORK, 0},             /* ret */
    {0xfe000000, 0xd6000000, A64_OPAQUE, 0},              /* br, blr */
    {0xfc000000, 0x94000000, A64_OPAQUE, 0},              /* bl */
    {0xfc000000, 0x14000000, A64_BRANCH, GENMASK(25, 0)}, /* b */
    {0xff000000, 0x54000000, A64_BRANCH, GENMASK(23, 5)}, /* b.cond */
    {0x7e000000, 0x34000000, A64_BRANCH, GENMASK(23, 5)}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, A64_BRANCH, GENMASK(18, 5)}, /* tbz, tbnz */
    {0xffffff3f, 0xd503241f, A64_NO_WORK, 0},             /* bti */
    {0x1f000000, 0x10000000, A64_NO_WORK, 0},             /* adr, adrp */
    {0x1f800000, 0x12800000, A64_NO_WORK, 0},             /* movz, movn, movk */
    {0x7f8003e0, 0x320003e0, A64_NO_WORK, 0},             /* mov of a bitmask */
    {0x7fe0ffe0, 0x2a0003e0, A64_NO_WORK, 0},             /* mov of a register */
    {0, 0, A64_WORK, 0},
};

struct code_summary a64_summarize_function(struct bytes code)
{
    struct code_summary summary = {};
    for (size_t offset = 0; offset + A64_WORD_BYTES <= code.size; offset += A64_WORD_BYTES) {
        uint32_t word;
        memcpy(&word, code.data + offset, sizeof(word));
        const struct a64_class *class = a64_classes;
        while ((word & class->mask) != class->value)
            class++;
        summary.is_opaque |= class->kind == A64_OPAQUE;
        summary.work_count += class->kind == A64_WORK;
        if (class->kind != A64_BRANCH)
            continue;
        uint64_t field = class->displacement, sign = FIELD_GET(field, field) / 2 + 1;
        size_t target = offset + A64_WORD_BYTES * ((FIELD_GET(field, word) ^ sign) - sign);
        add_branch(&summary, code.size, offset, target, offset);
        summary.branch_count += field != GENMASK(25, 0);
    }
    return summary;
}
