/* Describes and edits single AArch64 instructions for --block, by their encoding classes. */
#include "host/compiler/isa/isa.h"

#define WORD_BYTES 4
#define NOP 0xd503201f

#define RD GENMASK(4, 0)
#define RN GENMASK(9, 5)
#define RA GENMASK(14, 10)
#define RM GENMASK(20, 16)
#define IMM14 GENMASK(18, 5)
#define IMM19 GENMASK(23, 5)
#define IMM26 GENMASK(25, 0)
#define ADR_LOW_BITS GENMASK(30, 29)
#define PAGE_BYTES 4096
#define MAX_LITERAL_BYTES 16

/* The first class that matches describes an instruction. */
static const struct encoding_class {
    uint32_t mask, value;
    enum instruction_kind kind;
    enum fixup_kind field_kind;
    uint32_t distance_field, base_field, source_field;
} classes[] = {
    {0xffffffff, NOP, .kind = INSTRUCTION_PADDING},
    {0xffffffff, 0, .kind = INSTRUCTION_PADDING},
    {0xfc000000, 0x14000000, INSTRUCTION_BRANCH, FIXUP_BRANCH_26, .distance_field = IMM26},
    {0xfc000000, 0x94000000, INSTRUCTION_CALL, FIXUP_BRANCH_26, .distance_field = IMM26},
    /* b.cond; cbz and cbnz; tbz and tbnz */
    {0xff000000, 0x54000000, INSTRUCTION_BRANCH, FIXUP_BRANCH_19, .distance_field = IMM19},
    {0x7e000000, 0x34000000, INSTRUCTION_BRANCH, FIXUP_BRANCH_19, .distance_field = IMM19},
    {0x7e000000, 0x36000000, INSTRUCTION_BRANCH, FIXUP_BRANCH_14, .distance_field = IMM14},
    /* br, blr and ret, with or without pointer authentication */
    {0xfefff000, 0xd61f0000, .kind = INSTRUCTION_INDIRECT_JUMP},
    {0xfefff000, 0xd63f0000, .kind = INSTRUCTION_INDIRECT_CALL},
    {0xfffff000, 0xd65f0000, .kind = INSTRUCTION_RETURN},
    {0xffe0001c, 0xd4000000, .kind = INSTRUCTION_SYSTEM_CALL}, /* svc, hvc, smc */
    {0x9f000000, 0x10000000, INSTRUCTION_RELATIVE_DATA, FIXUP_ADR, .distance_field = IMM19},
    {0x9f000000, 0x90000000, INSTRUCTION_RELATIVE_DATA, FIXUP_ADRP, .distance_field = IMM19},
    {0x3b000000, 0x18000000, INSTRUCTION_RELATIVE_DATA, FIXUP_BRANCH_19, .distance_field = IMM19},
    {0x0a000000, 0x08000000, .base_field = RN},   /* loads and stores */
    {0x9e000000, 0x84000000, .base_field = RN},   /* those of SVE */
    {0xffe0ffe0, 0xaa0003e0, .source_field = RM}, /* mov */
    {0xbf800000, 0x91000000, .source_field = RN}, /* add and sub with an immediate */
    {0xbf000000, 0x8b000000, .source_field = RN}, /* add and sub with a register */
    {},
};

static uint32_t get_register_bit(uint64_t field, uint32_t word)
{
    return field ? 1U << FIELD_GET(field, word) : 0;
}

static int64_t get_distance(const struct encoding_class *class, uint32_t word)
{
    uint64_t field = class->distance_field, sign = FIELD_GET(field, field) / 2 + 1;
    int64_t distance = WORD_BYTES * (int64_t)((FIELD_GET(field, word) ^ sign) - sign);
    if (class->field_kind == FIXUP_ADR || class->field_kind == FIXUP_ADRP)
        distance += (int64_t)FIELD_GET(ADR_LOW_BITS, word);
    return class->field_kind == FIXUP_ADRP ? distance * PAGE_BYTES : distance;
}

struct instruction a64_describe_instruction(const uint8_t *bytes, size_t size)
{
    if (size < WORD_BYTES)
        return (struct instruction){INSTRUCTION_TRUNCATED, .size = size};
    uint32_t word;
    memcpy(&word, bytes, WORD_BYTES);
    const struct encoding_class *class = classes;
    while ((word & class->mask) != class->value)
        class += 1;
    /* In a class that is not decoded further, any field may name a register that is read. */
    uint32_t read_mask = get_register_bit(RN, word) | get_register_bit(RM, word);
    if (!class->source_field)
        read_mask |= get_register_bit(RD, word) | get_register_bit(RA, word);
    return (struct instruction){
        .read_mask = read_mask,
        .kind = class->kind,
        .size = WORD_BYTES,
        .field_kind = class->field_kind,
        .distance = class->distance_field ? get_distance(class, word) : 0,
        .access_size = class->field_kind == FIXUP_BRANCH_19 ? MAX_LITERAL_BYTES : 0,
        .base_mask = get_register_bit(class->base_field, word),
        .overwritten_mask = class->source_field ? get_register_bit(RD, word) : 0,
        .source_mask = get_register_bit(class->source_field, word),
    };
}

/* No single instruction holds an absolute address. */
bool a64_relocate_instruction(uint8_t *, size_t)
{
    return false;
}

/* PRFM with an offset or a register, and PRFUM, become a load of XZR. */
bool a64_expose_fault(uint8_t *bytes, size_t size)
{
    enum { OPC_PREFETCH_TO_LOAD = 3 << 22 };
    uint32_t word = 0;
    memcpy(&word, bytes, MIN(size, WORD_BYTES));
    if ((word & 0xffc00000) != 0xf9800000 && (word & 0xffe04c00) != 0xf8a04800 &&
        (word & 0xffe00c00) != 0xf8800000)
        return false;
    word = (word ^ OPC_PREFETCH_TO_LOAD) | RD;
    memcpy(bytes, &word, WORD_BYTES);
    return true;
}

void a64_fill_nops(uint8_t *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset += WORD_BYTES)
        memcpy(bytes + offset, &(uint32_t){NOP}, WORD_BYTES);
}
