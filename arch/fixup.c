#include "arch/fixup.h"

#include "lib/libc.h"

#define ADRP_PAGE GENMASK(11, 0)
#define ADR_IMMLO GENMASK(30, 29)
#define ADR_IMMHI GENMASK(23, 5)
#define OVERFLOW_32 "does not fit in the 32 bits that the code has for it"
#define OVERFLOW_MOVES "does not fit in the moves that load it; use bc_set"

/* `width` bits of the value, from `source_bit`, are stored at `target_bit` of the field. */
static const struct fixup_field {
    uint8_t source_bit, width, target_bit;
    enum { ABSOLUTE, RELATIVE } base;
    enum { TRUNCATED, UNSIGNED, SIGNED } range;
    const char *overflow_message;
} fields[FIXUP_KIND_COUNT] = {
    [FIXUP_ABSOLUTE_64] = {0, 64, 0, ABSOLUTE, TRUNCATED, nullptr},
    [FIXUP_UNSIGNED_32] = {0, 32, 0, ABSOLUTE, UNSIGNED, OVERFLOW_32},
    [FIXUP_SIGNED_32] = {0, 32, 0, ABSOLUTE, SIGNED, OVERFLOW_32},
    [FIXUP_RELATIVE_32] = {0, 32, 0, RELATIVE, SIGNED, OVERFLOW_32},
    [FIXUP_BRANCH_26] = {2, 26, 0, RELATIVE, SIGNED, "is beyond the 128 MiB that b and bl reach"},
    [FIXUP_BRANCH_19] = {2, 19, 5, RELATIVE, SIGNED,
                         "is beyond the 1 MiB that a conditional branch or a literal load reaches; "
                         "use b for code, and adrp for data"},
    [FIXUP_BRANCH_14] = {2, 14, 5, RELATIVE, SIGNED,
                         "is beyond the 32 KiB that tbz and tbnz reach"},
    [FIXUP_ADR] = {0, 21, 0, RELATIVE, SIGNED,
                   "is beyond the 1 MiB that adr reaches; use adrp or bc_set"},
    [FIXUP_ADRP] = {12, 21, 0, RELATIVE, SIGNED, "is beyond the 4 GiB that adrp reaches"},
    [FIXUP_LOW_12] = {0, 12, 10, ABSOLUTE, TRUNCATED, nullptr},
    {1, 11, 10, ABSOLUTE, TRUNCATED, nullptr},
    {2, 10, 10, ABSOLUTE, TRUNCATED, nullptr},
    {3, 9, 10, ABSOLUTE, TRUNCATED, nullptr},
    {4, 8, 10, ABSOLUTE, TRUNCATED, nullptr},
    [FIXUP_MOVE] = {0, 16, 5, ABSOLUTE, TRUNCATED, nullptr},
    {16, 16, 5, ABSOLUTE, TRUNCATED, nullptr},
    {32, 16, 5, ABSOLUTE, TRUNCATED, nullptr},
    {48, 16, 5, ABSOLUTE, TRUNCATED, nullptr},
    [FIXUP_MOVE_TOP] = {0, 16, 5, ABSOLUTE, UNSIGNED, OVERFLOW_MOVES},
    {16, 16, 5, ABSOLUTE, UNSIGNED, OVERFLOW_MOVES},
    {32, 16, 5, ABSOLUTE, UNSIGNED, OVERFLOW_MOVES},
    [FIXUP_RELATIVE_8] = {0, 8, 0, RELATIVE, SIGNED,
                          "is beyond the 127 bytes that a short jump reaches; use a jump that has "
                          "a near form"},
};

size_t fixup_get_size(enum fixup_kind kind)
{
    if (fixup_is_marker(kind))
        return MARKER_SIZE;
    if (kind == FIXUP_ABSOLUTE_64)
        return 8;
    return kind == FIXUP_RELATIVE_8 ? 1 : 4;
}

bool fixup_is_relative(enum fixup_kind kind)
{
    return fields[kind].base == RELATIVE;
}

bool fixup_is_wide(enum fixup_kind kind)
{
    return kind == FIXUP_ABSOLUTE_64 || (kind >= FIXUP_MOVE && kind < FIXUP_RELATIVE_8);
}

static bool is_in_range(const struct fixup_field *field, uint64_t value)
{
    unsigned bits = field->source_bit + field->width;
    return field->range == TRUNCATED ||
           (field->range == SIGNED ? value + BIT(bits - 1) : value) < BIT(bits);
}

const char *fixup_apply(enum fixup_kind kind, uint8_t *bytes, uint64_t address, uint64_t value)
{
    const struct fixup_field *field = &fields[kind];
    if (kind == FIXUP_ADRP)
        value = (value & ~ADRP_PAGE) - (address & ~ADRP_PAGE);
    else if (field->base == RELATIVE)
        value -= address;
    if (!is_in_range(field, value))
        return field->overflow_message;
    /* Moves are exempt: other instructions load the bits below theirs. */
    if (kind < FIXUP_MOVE && value % BIT(field->source_bit))
        return "is not aligned as the instruction that uses it needs; put .balign before it";

    uint64_t mask = GENMASK(field->width - 1, 0) << field->target_bit;
    uint64_t bits = value >> field->source_bit << field->target_bit & mask, word = 0;
    if (kind == FIXUP_ADR || kind == FIXUP_ADRP) {
        mask = ADR_IMMLO | ADR_IMMHI;
        bits = FIELD_PREP(ADR_IMMLO, bits & 3) | FIELD_PREP(ADR_IMMHI, bits >> 2);
    }
    memcpy(&word, bytes, fixup_get_size(kind));
    word = (word & ~mask) | bits;
    memcpy(bytes, &word, fixup_get_size(kind));
    return nullptr;
}
