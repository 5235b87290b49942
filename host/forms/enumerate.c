/* Finds the forms by decoding every opcode with each prefix and field that can affect the form. */
#include "host/forms/form.h"
#include "lib/encode.h"

#define MAX_FORMS 65536
#define MOD_REGISTER 0xc0
#define RM_SIB 4
/* [rsi], or for a gather [rsi + xmm4]. */
#define SIB_RSI 0x26

struct enumerator {
    struct arena *arena;
    ZydisDecoder decoder;
    struct form_encoding *encodings;
    size_t count;
    uint32_t *table; /* a hash table by name, with open addressing: an index plus 1, or 0 */
    struct text name;
};

/* A part of an instruction: its head (prefixes and opcode) or its tail (ModRM and the rest). */
struct byte_sequence {
    uint8_t bytes[8];
    size_t size;
};

#define BYTES(...) ((struct byte_sequence){{__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

static uint32_t *find_table_entry(struct enumerator *state, const char *name,
                                  ZydisInstructionEncoding scheme)
{
    for (uint64_t hash = hash_add(HASH_START, name, strlen(name));; hash++) {
        uint32_t *entry = &state->table[hash % (2 * MAX_FORMS)];
        if (!*entry || (state->encodings[*entry - 1].scheme == scheme &&
                        strcmp(state->encodings[*entry - 1].name, name) == 0))
            return entry;
    }
}

/*
 * Knights Corner's encodings collide with other extensions', and most wide NOPs are only reserved.
 */
static bool is_excluded(const ZydisDecodedInstruction *instruction)
{
    if (instruction->meta.category == ZYDIS_CATEGORY_WIDENOP)
        return instruction->opcode != WIDE_NOP_OPCODE || instruction->raw.modrm.reg != 0;
    return strncmp(ZydisISAExtGetString(instruction->meta.isa_ext), "KNC", 3) == 0;
}

static void add_encoding(struct enumerator *state, const uint8_t *bytes,
                         const struct decoded *decoded)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (is_excluded(instruction))
        return;
    text_truncate(&state->name, 0);
    form_format_name(decoded, &state->name);
    uint32_t *entry = find_table_entry(state, state->name.data, instruction->encoding);
    if (*entry || state->count == MAX_FORMS)
        return;
    struct form_encoding *encoding = &state->encodings[state->count++];
    *encoding = (struct form_encoding){
        .name = arena_copy(state->arena, state->name.data, state->name.length),
        .hint = "",
        .mnemonic = instruction->mnemonic,
        .isa_set = instruction->meta.isa_set,
        .extension = instruction->meta.isa_ext,
        .scheme = instruction->encoding,
    };
    memcpy(encoding->bytes, bytes, sizeof(encoding->bytes));
    *entry = (uint32_t)state->count;
}

/*
 * Decodes and records `head` + `tail`. Returns null unless it is valid and `head` ends in its
 * opcode.
 */
static const ZydisDecodedInstruction *
try_encoding(struct enumerator *state, struct byte_sequence head, struct byte_sequence tail)
{
    static struct decoded decoded;
    uint8_t bytes[sizeof(head.bytes) + sizeof(tail.bytes)] = {};
    memcpy(bytes, head.bytes, head.size);
    memcpy(bytes + head.size, tail.bytes, tail.size);
    ZydisDecoderContext context;
    ZydisDecodedInstruction *instruction = &decoded.instruction;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&state->decoder, &context, bytes,
                                                    ZYDIS_MAX_INSTRUCTION_LENGTH, instruction)))
        return nullptr;
    bool has_modrm = instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM;
    if (has_modrm ? instruction->raw.modrm.offset != head.size
                  : instruction->opcode != head.bytes[head.size - 1])
        return nullptr;
    ZydisDecoderDecodeOperands(&state->decoder, &context, instruction, decoded.operands,
                               instruction->operand_count_visible);
    add_encoding(state, bytes, &decoded);
    return instruction;
}

static struct byte_sequence make_memory_modrm(unsigned reg)
{
    return BYTES((uint8_t)(reg << 3 | RM_SIB), SIB_RSI);
}

static struct byte_sequence make_register_modrm(unsigned reg, unsigned rm)
{
    return BYTES((uint8_t)(MOD_REGISTER | reg << 3 | rm));
}

static void try_legacy_opcode(struct enumerator *state, struct byte_sequence head)
{
    for (unsigned reg = 0; reg < 8; reg++) {
        const ZydisDecodedInstruction *found = try_encoding(state, head, make_memory_modrm(reg));
        if (found && !(found->attributes & ZYDIS_ATTRIB_HAS_MODRM))
            return;
        /* If the r/m field selects a register operand, one value is enough. */
        for (unsigned rm = 0; rm < 8; rm++) {
            found = try_encoding(state, head, make_register_modrm(reg, rm));
            if (found && found->operand_count_visible == 2)
                break;
        }
    }
}

static struct byte_sequence join_bytes(struct byte_sequence head, struct byte_sequence more)
{
    memcpy(head.bytes + head.size, more.bytes, more.size);
    head.size += more.size;
    return head;
}

static void enumerate_legacy(struct enumerator *state)
{
    const struct byte_sequence prefixes[] = {
        {},          BYTES(0x66),       BYTES(0xf2),       BYTES(0xf3),
        BYTES(0xf0), BYTES(0x66, 0xf2), BYTES(0x66, 0xf3), BYTES(0x66, 0xf0),
    };
    const struct byte_sequence widths[] = {{}, BYTES(0x48)};
    const struct byte_sequence maps[] = {{}, BYTES(0x0f), BYTES(0x0f, 0x38), BYTES(0x0f, 0x3a)};
    for (size_t p = 0; p < ARRAY_SIZE(prefixes); p++)
        for (size_t w = 0; w < ARRAY_SIZE(widths); w++)
            for (size_t m = 0; m < ARRAY_SIZE(maps); m++)
                for (unsigned opcode = 0; opcode < 256; opcode++)
                    try_legacy_opcode(state,
                                      join_bytes(join_bytes(prefixes[p], widths[w]),
                                                 join_bytes(maps[m], BYTES((uint8_t)opcode))));
    /* 3DNow! has its opcode last. */
    for (unsigned opcode = 0; opcode < 256; opcode++) {
        struct byte_sequence escape = BYTES(0x0f, 0x0f), suffix = BYTES((uint8_t)opcode);
        try_encoding(state, escape, join_bytes(make_memory_modrm(0), suffix));
        try_encoding(state, escape, join_bytes(make_register_modrm(0, 0), suffix));
    }
}

/* Each addressing mode of lea is a separate form, because it determines the timing. */
static void enumerate_lea(struct enumerator *state)
{
    const struct byte_sequence heads[] = {BYTES(0x66, 0x8d), BYTES(0x8d), BYTES(0x48, 0x8d)};
    const struct byte_sequence tails[] = {BYTES(0x46, 8),       BYTES(0x04, 0x3e),
                                          BYTES(0x44, 0x3e, 8), BYTES(0x04, 0xfe),
                                          BYTES(0x44, 0xfe, 8), BYTES(0x04, 0xfd, 0, 1)};
    for (size_t h = 0; h < ARRAY_SIZE(heads); h++)
        for (size_t t = 0; t < ARRAY_SIZE(tails); t++)
            try_encoding(state, heads[h], tails[t]);
}

/*
 * Tries each value of the ModRM reg field in `reg_mask`, and returns the mask of those that gave a
 * distinct mnemonic. Some instructions need different registers, and some need r/m to be 0.
 */
static unsigned try_vector_opcode(struct enumerator *state, struct byte_sequence head,
                                  unsigned reg_mask)
{
    unsigned distinct_mask = 0;
    ZydisMnemonic last = ZYDIS_MNEMONIC_INVALID;
    for (unsigned reg = 0; reg < 8; reg++) {
        if (!(reg_mask & BIT(reg)))
            continue;
        const ZydisDecodedInstruction *found = try_encoding(state, head, make_memory_modrm(reg));
        ZydisMnemonic mnemonic = found ? found->mnemonic : ZYDIS_MNEMONIC_INVALID;
        found = try_encoding(state, head, make_register_modrm(reg, reg ? 7 : 0));
        mnemonic = found ? found->mnemonic : mnemonic;
        if (mnemonic && mnemonic != last)
            distinct_mask |= 1U << reg;
        last = mnemonic ? mnemonic : last;
    }
    return distinct_mask;
}

/* VEX and XOP have the same layout. `fields` holds W, L and pp. */
static void enumerate_vex(struct enumerator *state, uint8_t escape, unsigned first_map,
                          unsigned last_map)
{
    for (unsigned map = first_map; map <= last_map; map++)
        for (unsigned fields = 0; fields < 16; fields++)
            for (unsigned opcode = 0; opcode < 256; opcode++)
                try_vector_opcode(state,
                                  BYTES(escape, (uint8_t)(0xe0 | map),
                                        (uint8_t)((fields & 8) << 4 | 0x78 | (fields & 7)),
                                        (uint8_t)opcode),
                                  0xff);
}

static void try_evex_opcode(struct enumerator *state, struct byte_sequence head)
{
    enum { Z = 0x80, LENGTH_SHIFT = 5, B = 0x10, V_LOW = 0x08, K1 = 1, FIELDS = 3 };
    static const uint8_t variants[] = {K1 | Z, B, B | K1, B | K1 | Z};
    for (unsigned length = 0; length < 3; length++) {
        uint8_t plain = (uint8_t)(length << LENGTH_SHIFT | V_LOW);
        head.bytes[FIELDS] = plain;
        unsigned reg_mask = try_vector_opcode(state, head, 0xff);
        head.bytes[FIELDS] = plain | K1;
        /* Gathers and scatters exist only with a mask. */
        reg_mask |= try_vector_opcode(state, head, reg_mask ? reg_mask : 0x66);
        for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
            head.bytes[FIELDS] = plain | variants[i];
            try_vector_opcode(state, head, reg_mask);
        }
    }
}

/* `fields` holds W and pp. */
static void enumerate_evex(struct enumerator *state)
{
    static const uint8_t maps[] = {1, 2, 3, 5, 6};
    for (size_t m = 0; m < ARRAY_SIZE(maps); m++)
        for (unsigned fields = 0; fields < 8; fields++)
            for (unsigned opcode = 0; opcode < 256; opcode++)
                try_evex_opcode(state, BYTES(0x62, 0xf0 | maps[m],
                                             (uint8_t)((fields & 4) << 5 | 0x7c | (fields & 3)), 0,
                                             (uint8_t)opcode));
}

/*
 * Adds a pseudo-prefix to forms that an assembler would encode differently. It chooses the shorter
 * encoding, or the older of VEX and EVEX, which is EVEX only for AVX-VNNI.
 */
static void add_hints(struct enumerator *state)
{
    for (size_t i = 0; i < state->count; i++) {
        struct form_encoding *encoding = &state->encodings[i];
        if (encoding->extension == ZYDIS_ISA_EXT_AVX_VNNI)
            encoding->hint = "{vex} ";
        if (strncmp(encoding->name, "movmskp", 7) == 0 && strstr(encoding->name, "r64"))
            encoding->hint = "rex.w ";
        uint32_t vex_entry =
            *find_table_entry(state, encoding->name, ZYDIS_INSTRUCTION_ENCODING_VEX);
        if (encoding->scheme == ZYDIS_INSTRUCTION_ENCODING_EVEX && vex_entry &&
            state->encodings[vex_entry - 1].extension != ZYDIS_ISA_EXT_AVX_VNNI)
            encoding->hint = "{evex} ";
    }
}

static int compare_encodings(const void *a, const void *b)
{
    const struct form_encoding *x = a, *y = b;
    if (x->mnemonic != y->mnemonic)
        return x->mnemonic < y->mnemonic ? -1 : 1;
    if (x->scheme != y->scheme)
        return x->scheme < y->scheme ? -1 : 1;
    return strverscmp(x->name, y->name);
}

size_t form_enumerate_all(struct arena *arena, struct form_encoding **encodings)
{
    struct enumerator state = {
        .arena = arena,
        .encodings = arena_alloc(arena, MAX_FORMS * sizeof(*state.encodings)),
        .table = arena_alloc(arena, 2 * MAX_FORMS * sizeof(*state.table)),
    };
    ZydisDecoderInit(&state.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    enumerate_legacy(&state);
    enumerate_lea(&state);
    enumerate_vex(&state, 0xc4, 1, 3);
    enumerate_vex(&state, 0x8f, 8, 10);
    enumerate_evex(&state);
    add_hints(&state);
    qsort(state.encodings, state.count, sizeof(*state.encodings), compare_encodings);
    *encodings = state.encodings;
    for (struct form_encoding *item = *encodings; item < *encodings + state.count; item++)
        if (*item->hint)
            item->name = arena_printf(arena, "%s%s", item->hint, item->name);
    text_free(&state.name);
    return state.count;
}
