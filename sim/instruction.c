/*
 * Covers what QEMU executes in 64-bit mode: the legacy and VEX encodings. It needs no table of
 * immediates, since a single step reveals the length of an instruction that is not a branch.
 */
#include "sim/instruction.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };
enum access { NO_ACCESS, LOAD, STORE, LOAD_AND_STORE };

#define REX_B BIT(0)
#define REX_X BIT(1)
#define MODRM_MOD GENMASK(7, 6)
#define MODRM_REG GENMASK(5, 3)
#define MODRM_RM GENMASK(2, 0)
#define MOD_REGISTER 3

struct decoder {
    const struct decoder_input *input;
    struct decoded_instruction *out;
    const uint8_t *cursor;
    uint64_t segment_base, address_mask, stack_slot_bytes;
    unsigned opcode; /* plus 0x100, 0x200 or 0x300 in the maps 0F, 0F38 and 0F3A */
    uint8_t rex, repeat_prefix;
};

static bool scan_prefix(struct decoder *decoder, uint8_t byte)
{
    switch (byte) {
    case 0x40 ... 0x4f:
        return true;
    case 0x64 ... 0x65:
        decoder->segment_base = decoder->input->get_segment_base(byte == 0x65);
        return true;
    case 0x66:
        decoder->stack_slot_bytes = 2;
        return true;
    case 0x67:
        decoder->address_mask = UINT32_MAX;
        return true;
    case 0xf0:
        decoder->out->instruction.is_locked = true;
        return true;
    case 0xf2 ... 0xf3:
        decoder->repeat_prefix = byte;
        return true;
    default:
        return byte == 0x26 || byte == 0x2e || byte == 0x36 || byte == 0x3e;
    }
}

/* Returns the opcode map of the VEX prefix that starts with `first_byte`. */
static unsigned scan_vex(struct decoder *decoder, uint8_t first_byte)
{
    static const uint8_t implied_prefixes[] = {0, 0, 0xf3, 0xf2};
    unsigned map = 1;
    if (first_byte == 0xc4) {
        decoder->rex = (uint8_t)(~*decoder->cursor >> 5 & (REX_B | REX_X));
        map = *decoder->cursor++ & 3;
    }
    decoder->repeat_prefix = implied_prefixes[*decoder->cursor++ & 3];
    return map;
}

static void scan_opcode(struct decoder *decoder)
{
    const uint8_t *end = decoder->cursor + MAX_INSTRUCTION_BYTES;
    /* REX applies only as the last prefix. */
    for (; decoder->cursor < end && scan_prefix(decoder, *decoder->cursor); decoder->cursor++)
        decoder->rex = *decoder->cursor >> 4 == 4 ? *decoder->cursor : 0;
    uint8_t byte = *decoder->cursor++;
    unsigned map = byte == 0x0f;
    if (byte == 0xc4 || byte == 0xc5)
        map = scan_vex(decoder, byte);
    else if (map && (*decoder->cursor == 0x38 || *decoder->cursor == 0x3a))
        map = *decoder->cursor++ == 0x38 ? 2 : 3;
    decoder->opcode = map ? map << 8 | *decoder->cursor++ : byte;
}

/* Reads a little-endian number of `size` bytes, and extends its sign. */
static uint64_t scan_number(struct decoder *decoder, unsigned size)
{
    uint64_t value = 0, sign = size ? BIT(8 * size - 1) : 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)*decoder->cursor++ << 8 * i;
    return (value ^ sign) - sign;
}

static uint64_t get_cursor_address(const struct decoder *decoder)
{
    return decoder->input->rip + (uint64_t)(decoder->cursor - decoder->input->code);
}

static void add_access(struct decoder *decoder, enum access access, uint64_t address)
{
    struct sim_instruction *instruction = &decoder->out->instruction;
    if (access & LOAD) {
        instruction->is_load = true;
        instruction->load_address = address;
    }
    if (access & STORE) {
        instruction->is_store = true;
        instruction->store_address = address;
    }
}

/* Returns the effective address of `modrm`, which must not be relative to RIP. */
static uint64_t scan_address(struct decoder *decoder, uint8_t modrm)
{
    const uint64_t *registers = decoder->input->registers;
    uint64_t mod = FIELD_GET(MODRM_MOD, modrm), base = modrm & MODRM_RM, address = 0;
    if (base == RSP) {
        uint8_t sib = *decoder->cursor++;
        uint64_t index = FIELD_GET(MODRM_REG, sib) | (decoder->rex & REX_X ? 8 : 0);
        address = index == RSP ? 0 : registers[index] << FIELD_GET(MODRM_MOD, sib);
        base = sib & MODRM_RM;
    }
    if (mod == 0 && base == RBP)
        return address + scan_number(decoder, 4);
    return address + registers[base | (decoder->rex & REX_B ? 8 : 0)] +
           scan_number(decoder, (unsigned)(mod * mod));
}

static void add_operand_access(struct decoder *decoder, enum access access)
{
    struct decoded_instruction *out = decoder->out;
    uint8_t modrm = *decoder->cursor++;
    if (!access || FIELD_GET(MODRM_MOD, modrm) == MOD_REGISTER)
        return;
    if ((modrm & ~MODRM_REG) != RBP) {
        uint64_t offset = scan_address(decoder, modrm) & decoder->address_mask;
        add_access(decoder, access, decoder->segment_base + offset);
        return;
    }
    uint64_t address = decoder->segment_base + scan_number(decoder, 4);
    if (out->instruction.branch_type) {
        address += get_cursor_address(decoder);
    } else {
        out->is_load_relative = access & LOAD;
        out->is_store_relative = access & STORE;
    }
    add_access(decoder, access, address);
}

/* `extension` is the reg field of the ModRM byte. */
static enum access classify_one_byte_opcode(unsigned opcode, uint64_t extension)
{
    switch (opcode) {
    case 0x00 ... 0x3b:
        if (opcode & 4)
            return NO_ACCESS;
        return opcode & 2 || opcode >= 0x38 ? LOAD : LOAD_AND_STORE;
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x84:
    case 0x85:
    case 0x8a:
    case 0x8b:
    case 0x8e:
        return LOAD;
    case 0x88:
    case 0x89:
    case 0x8c:
    case 0x8f:
    case 0xc6:
    case 0xc7:
        return STORE;
    case 0x86:
    case 0x87:
    case 0xc0:
    case 0xc1:
    case 0xd0 ... 0xd3:
        return LOAD_AND_STORE;
    case 0x80 ... 0x83:
        return extension == 7 ? LOAD : LOAD_AND_STORE;
    case 0xd8 ... 0xdf:
        return opcode & 1 && BIT(extension) & 0xce ? STORE : LOAD;
    case 0xf6 ... 0xf7:
        return extension == 2 || extension == 3 ? LOAD_AND_STORE : LOAD;
    case 0xfe ... 0xff:
        return extension < 2 ? LOAD_AND_STORE : LOAD;
    default:
        return NO_ACCESS;
    }
}

static enum access classify_escaped_opcode(unsigned opcode, uint64_t extension, uint8_t prefix)
{
    switch (opcode) {
    case 0x100 ... 0x101:
    case 0x104 ... 0x10e:
    case 0x118 ... 0x127:
    case 0x130 ... 0x13f:
    case 0x177:
    case 0x180 ... 0x18f:
    case 0x1a0 ... 0x1a2:
    case 0x1a8 ... 0x1aa:
    case 0x1c8 ... 0x1cf:
    case 0x290 ... 0x293:
        return NO_ACCESS;
    case 0x111:
    case 0x113:
    case 0x117:
    case 0x129:
    case 0x12b:
    case 0x17f:
    case 0x190 ... 0x19f:
    case 0x1c3:
    case 0x1d6:
    case 0x1e7:
    case 0x22e ... 0x22f:
    case 0x28e:
    case 0x314 ... 0x317:
    case 0x319:
    case 0x31d:
    case 0x339:
        return STORE;
    case 0x1a4 ... 0x1a5:
    case 0x1ab ... 0x1ad:
    case 0x1b0 ... 0x1b1:
    case 0x1b3:
    case 0x1bb:
    case 0x1c0 ... 0x1c1:
    case 0x1c7:
        return LOAD_AND_STORE;
    case 0x17e:
    case 0x2f1:
        return prefix ? LOAD : STORE;
    case 0x1ae:
        return (const enum access[8]){STORE, LOAD, LOAD, STORE, STORE, LOAD}[extension];
    case 0x1ba:
        return extension == 4 ? LOAD : LOAD_AND_STORE;
    default:
        return LOAD;
    }
}

static enum sim_branch_type classify_branch(unsigned opcode, uint64_t extension)
{
    static const enum sim_branch_type indirect_types[8] = {
        [2] = SIM_INDIRECT_CALL, SIM_FAR_BRANCH, SIM_INDIRECT_JUMP, SIM_FAR_BRANCH};
    switch (opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return SIM_CONDITIONAL_JUMP;
    case 0xc2 ... 0xc3:
        return SIM_RETURN;
    case 0xe8:
        return SIM_RELATIVE_CALL;
    case 0xe9:
    case 0xeb:
        return SIM_RELATIVE_JUMP;
    case 0xca ... 0xcf:
    case 0x105:
    case 0x107:
    case 0x134 ... 0x135:
        return SIM_FAR_BRANCH;
    case 0xff:
        return indirect_types[extension];
    default:
        return SIM_NO_BRANCH;
    }
}

static void add_stack_access(struct decoder *decoder, uint64_t extension)
{
    const uint64_t *registers = decoder->input->registers;
    switch (decoder->opcode) {
    case 0xff:
        if (extension != 2 && extension != 6)
            return;
        [[fallthrough]];
    case 0x50 ... 0x57:
    case 0x68:
    case 0x6a:
    case 0x9c:
    case 0xc8:
    case 0xe8:
        return add_access(decoder, STORE, registers[RSP] - decoder->stack_slot_bytes);
    case 0x58 ... 0x5f:
    case 0x8f:
    case 0x9d:
    case 0xc2 ... 0xc3:
        return add_access(decoder, LOAD, registers[RSP]);
    case 0xc9:
        return add_access(decoder, LOAD, registers[RBP]);
    default:
        return;
    }
}

/* Handles the opcodes from A0 to AF: moves with an absolute address, and string instructions. */
static void add_string_access(struct decoder *decoder)
{
    static const struct {
        enum access absolute, source, destination;
    } forms[8] = {{LOAD, 0, 0}, {STORE, 0, 0}, {0, LOAD, STORE}, {0, LOAD, 0},
                  {},           {0, 0, STORE}, {0, LOAD, 0},     {0, 0, LOAD}};
    const uint64_t *registers = decoder->input->registers;
    uint64_t mask = decoder->address_mask, form = decoder->opcode / 2 % ARRAY_SIZE(forms);
    add_access(decoder, forms[form].absolute,
               decoder->segment_base + (scan_number(decoder, 8) & mask));
    if (decoder->repeat_prefix && !(registers[RCX] & mask))
        return;
    add_access(decoder, forms[form].source, decoder->segment_base + (registers[RSI] & mask));
    add_access(decoder, forms[form].destination, registers[RDI] & mask);
}

struct decoded_instruction instruction_decode(const struct decoder_input *input)
{
    struct decoded_instruction out = {.instruction.rip = input->rip};
    struct decoder decoder = {input, &out, input->code, 0, UINT64_MAX, 8, 0, 0, 0};
    scan_opcode(&decoder);
    unsigned opcode = decoder.opcode;
    uint64_t extension = FIELD_GET(MODRM_REG, *decoder.cursor);
    out.instruction.branch_type = classify_branch(opcode, extension);
    out.fallthrough = get_cursor_address(&decoder) + (opcode > UINT8_MAX ? 4 : 1);
    out.pushes_flags = opcode == 0x9c;
    out.loads_flags = opcode == 0x9d || opcode == 0xcf;
    add_stack_access(&decoder, extension);
    if (opcode >> 4 == 0xa)
        add_string_access(&decoder);
    else if (opcode <= UINT8_MAX)
        add_operand_access(&decoder, classify_one_byte_opcode(opcode, extension));
    else
        add_operand_access(&decoder,
                           classify_escaped_opcode(opcode, extension, decoder.repeat_prefix));
    out.instruction.is_locked |= (opcode == 0x86 || opcode == 0x87) && out.instruction.is_load;
    return out;
}

void instruction_complete(struct decoded_instruction *decoded, uint64_t next_rip)
{
    struct sim_instruction *instruction = &decoded->instruction;
    instruction->next_rip = next_rip;
    instruction->load_address += decoded->is_load_relative ? next_rip : 0;
    instruction->store_address += decoded->is_store_relative ? next_rip : 0;
    instruction->is_taken = instruction->branch_type == SIM_CONDITIONAL_JUMP
                                ? next_rip != decoded->fallthrough
                                : instruction->branch_type != SIM_NO_BRANCH;
}
