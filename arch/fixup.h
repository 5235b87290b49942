/* Relocations: the fields of code and data that linking fills in, for all architectures. */
#pragma once

#include "lib/base.h"

/* These values are serialized in jobs, so they must not change. */
enum fixup_kind {
    FIXUP_ABSOLUTE_64,
    FIXUP_UNSIGNED_32,
    FIXUP_SIGNED_32,
    FIXUP_RELATIVE_32, /* target + addend - the address of the field */
    FIXUP_PAUSE,       /* a marker of MARKER_SIZE bytes, which has no target */
    FIXUP_RESUME,

    /* These are in an AArch64 instruction. */
    FIXUP_BRANCH_26,
    FIXUP_BRANCH_19, /* also a load of a literal */
    FIXUP_BRANCH_14,
    FIXUP_ADR,
    FIXUP_ADRP,
    FIXUP_LOW_12, /* then the same for accesses of 2, 4, 8 and 16 bytes */
    /* One kind for each 16 bits of a value (movz, movk), lowest first. */
    FIXUP_MOVE = FIXUP_LOW_12 + 5,
    /* The same for the highest 16 bits that are loaded; all higher bits must be 0. */
    FIXUP_MOVE_TOP = FIXUP_MOVE + 4,

    FIXUP_RELATIVE_8 = FIXUP_MOVE_TOP + 3, /* of a short x86 jump */
    FIXUP_APPEND, /* a marker that appends a reading to the array with the fixup's index */
    FIXUP_KIND_COUNT,
};

#define MARKER_SIZE 8

/* Returns whether `kind` marks a pause, a resumption or an append, rather than a field. */
static inline bool fixup_is_marker(enum fixup_kind kind)
{
    return kind == FIXUP_PAUSE || kind == FIXUP_RESUME || kind == FIXUP_APPEND;
}

/* Returns the number of bytes that a fixup of `kind` fills in. */
size_t fixup_get_size(enum fixup_kind kind);

/* Returns whether a fixup of `kind` is relative to its own address. */
bool fixup_is_relative(enum fixup_kind kind);

/* Returns whether a fixup of `kind`, with the adjacent moves, can hold any 64-bit value. */
bool fixup_is_wide(enum fixup_kind kind);

/*
 * Returns the size of the field if `kind` is an x86 displacement, which is relative to the field's
 * end, and otherwise 0.
 */
static inline int64_t fixup_get_bias(enum fixup_kind kind)
{
    return kind == FIXUP_RELATIVE_32 ? 4 : kind == FIXUP_RELATIVE_8;
}

/* The size of an x86 jump with an 8-bit displacement, and the bytes saved over the near forms. */
enum { SHORT_JUMP_SIZE = 2, JMP_SAVING = 3, JCC_SAVING = 4 };

/* Returns the opcode of the short form of the near jump whose displacement starts at `field`. */
static inline uint8_t fixup_get_short_opcode(const uint8_t *field)
{
    return field[-1] == 0xe9 ? 0xeb : (uint8_t)(field[-1] - 0x10);
}

/*
 * Stores `value` in the field of `kind` at `bytes`, whose run-time address is `address`. Returns
 * null, or if `value` is out of range or misaligned, a message to follow the symbol's name.
 */
const char *fixup_apply(enum fixup_kind kind, uint8_t *bytes, uint64_t address, uint64_t value);
