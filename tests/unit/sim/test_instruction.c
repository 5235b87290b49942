/* Compares the hypervisor's instruction decoder with Zydis, on random bytes. */
#include <Zydis/Zydis.h>

#include "sim/instruction.h"
#include "tests/unit/support/unit.h"

#define RIP UINT64_C(0x7f0000401000)

struct reference {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint64_t registers[16];

static uint64_t get_segment_base(bool is_gs)
{
    return is_gs ? 0x50000000000 : 0x30000000000;
}

static struct sim_instruction decode(const uint8_t *code, uint64_t next_rip)
{
    struct decoded_instruction decoded =
        instruction_decode(&(struct decoder_input){code, RIP, registers, get_segment_base});
    instruction_complete(&decoded, next_rip);
    return decoded.instruction;
}

/* Writes an optional prefix, an optional REX prefix, an optional escape, and random bytes. */
static void generate_code(uint64_t *seed, uint8_t code[2 * MAX_INSTRUCTION_BYTES])
{
    static const char *const prefixes[] = {"", "", "\x66", "\xf2", "\xf3", "\x64", "\x65", "\x67"};
    static const char *const escapes[] = {"",         "",         "\x0f",     "\x0f", "\x0f\x38",
                                          "\x0f\x3a", "\xc4\xe2", "\xc4\x83", "\xc5"};
    for (size_t i = 0; i < 2 * MAX_INSTRUCTION_BYTES; i++)
        code[i] = (uint8_t)random_next(seed);
    const char *prefix = prefixes[random_next(seed) % ARRAY_SIZE(prefixes)];
    const char *escape = escapes[random_next(seed) % ARRAY_SIZE(escapes)];
    size_t length = 0;
    while (*prefix)
        code[length++] = (uint8_t)*prefix++;
    if (random_next(seed) % 3 == 0)
        code[length++] = (uint8_t)(0x40 + random_next(seed) % 16);
    while (*escape)
        code[length++] = (uint8_t)*escape++;
}

/* Returns false for system instructions, hints, gathers and extensions that QEMU lacks. */
static bool is_modelled(const ZydisDecodedInstruction *instruction)
{
    static const ZydisISAExt extensions[] = {
        ZYDIS_ISA_EXT_BASE, ZYDIS_ISA_EXT_LONGMODE, ZYDIS_ISA_EXT_X87,  ZYDIS_ISA_EXT_MMX,
        ZYDIS_ISA_EXT_SSE,  ZYDIS_ISA_EXT_SSE2,     ZYDIS_ISA_EXT_SSE3, ZYDIS_ISA_EXT_SSSE3,
        ZYDIS_ISA_EXT_SSE4, ZYDIS_ISA_EXT_AVX,      ZYDIS_ISA_EXT_AVX2, ZYDIS_ISA_EXT_FMA,
        ZYDIS_ISA_EXT_BMI1, ZYDIS_ISA_EXT_BMI2,     ZYDIS_ISA_EXT_AES,  ZYDIS_ISA_EXT_MOVBE,
        ZYDIS_ISA_EXT_F16C};
    static const ZydisInstructionCategory excluded[] = {
        ZYDIS_CATEGORY_SYSTEM, ZYDIS_CATEGORY_WIDENOP, ZYDIS_CATEGORY_NOP, ZYDIS_CATEGORY_PREFETCH};
    bool is_known = false;
    for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
        is_known |= instruction->meta.isa_ext == extensions[i];
    for (size_t i = 0; i < ARRAY_SIZE(excluded); i++)
        is_known &= instruction->meta.category != excluded[i];
    /* This form has no base, but with REX.B Zydis 4.0 decodes R13D and loses the displacement. */
    bool is_misdecoded = instruction->address_width == 32 && instruction->raw.modrm.mod == 0 &&
                         instruction->raw.sib.base == 5;
    return is_known && !is_misdecoded;
}

static uint64_t get_register(ZydisRegister name, uint64_t next_rip)
{
    if (name == ZYDIS_REGISTER_NONE)
        return 0;
    return name == ZYDIS_REGISTER_RIP ? next_rip : registers[ZydisRegisterGetId(name)];
}

static uint64_t compute_address(const ZydisDecodedInstruction *instruction,
                                const ZydisDecodedOperandMem *memory)
{
    uint64_t next_rip = RIP + instruction->length;
    uint64_t offset = get_register(memory->base, next_rip) +
                      get_register(memory->index, next_rip) * memory->scale +
                      (uint64_t)memory->disp.value;
    bool has_base = memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS;
    return (instruction->address_width == 32 ? (uint32_t)offset : offset) +
           (has_base ? get_segment_base(memory->segment == ZYDIS_REGISTER_GS) : 0);
}

/* Returns true if `reference` has an explicit memory operand, after comparing it with `actual`. */
static bool compare_operand(const struct reference *reference, const struct sim_instruction *actual)
{
    const ZydisDecodedInstruction *instruction = &reference->instruction;
    for (size_t i = 0; i < instruction->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &reference->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type != ZYDIS_MEMOP_TYPE_MEM || operand->mem.base == ZYDIS_REGISTER_EIP)
            continue;
        uint64_t address = compute_address(instruction, &operand->mem);
        bool is_load = actual->is_load && actual->load_address == address;
        bool is_store = actual->is_store && actual->store_address == address;
        if (is_load != !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) ||
            is_store != !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            fail_msg("%s of %s (ModRM 0x%x): load %d, store %d at 0x%lx",
                     ZydisMnemonicGetString(instruction->mnemonic),
                     ZydisRegisterGetString(operand->mem.base),
                     instruction->raw.modrm.mod << 6 | instruction->raw.modrm.rm, is_load, is_store,
                     address);
        return true;
    }
    return false;
}

static bool has_memory_operand(const struct reference *reference)
{
    for (size_t i = 0; i < reference->instruction.operand_count; i++)
        if (reference->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            reference->operands[i].mem.type == ZYDIS_MEMOP_TYPE_MEM)
            return true;
    return false;
}

TEST(test_decoder_agrees_with_zydis)
{
    ZydisDecoder zydis;
    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    uint64_t seed = 1, compared_count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
        registers[i] = random_next(&seed);
    for (int i = 0; i < 200000; i++) {
        uint8_t code[2 * MAX_INSTRUCTION_BYTES];
        struct reference reference;
        generate_code(&seed, code);
        bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(
            &zydis, code, MAX_INSTRUCTION_BYTES, &reference.instruction, reference.operands));
        struct sim_instruction actual =
            decode(code, RIP + (is_valid ? reference.instruction.length : 0));
        if (!is_valid || !is_modelled(&reference.instruction))
            continue;
        compared_count += compare_operand(&reference, &actual);
        if (!has_memory_operand(&reference) && (actual.is_load || actual.is_store))
            fail_msg("%s has no access", ZydisMnemonicGetString(reference.instruction.mnemonic));
        if (reference.instruction.meta.category == ZYDIS_CATEGORY_COND_BR)
            assert_true(actual.branch_type == SIM_CONDITIONAL_JUMP && !actual.is_taken);
    }
    assert_true(compared_count > 30000);
}

TEST(test_decoder_finds_implicit_accesses_and_branch_types)
{
    static const struct {
        uint8_t code[2 * MAX_INSTRUCTION_BYTES];
        uint64_t load_address, store_address;
        enum sim_branch_type type;
    } cases[] = {
        {"\x50", 0, 0x4000 - 8, SIM_NO_BRANCH},
        {"\x41\x5f", 0x4000, 0, SIM_NO_BRANCH},
        {"\xc9", 0x5000, 0, SIM_NO_BRANCH},
        {"\xf3\xa4", 0x6000, 0x7000, SIM_NO_BRANCH},
        {"\x48\xab", 0, 0x7000, SIM_NO_BRANCH},
        {"\xc3", 0x4000, 0, SIM_RETURN},
        {"\xe8", 0, 0x4000 - 8, SIM_RELATIVE_CALL},
        {"\xff\x13", 0x3000, 0x4000 - 8, SIM_INDIRECT_CALL},
        {"\xff\x25\x10", RIP + 0x16, 0, SIM_INDIRECT_JUMP},
        {"\xeb", 0, 0, SIM_RELATIVE_JUMP},
        {"\x0f\x85\x40", 0, 0, SIM_CONDITIONAL_JUMP},
        {"\x0f\x05", 0, 0, SIM_FAR_BRANCH},
    };
    for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
        registers[i] = 0x1000 * i;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct sim_instruction actual = decode(cases[i].code, RIP + 0x46);
        assert_int_equal(actual.is_load ? actual.load_address : 0, cases[i].load_address);
        assert_int_equal(actual.is_store ? actual.store_address : 0, cases[i].store_address);
        assert_int_equal(actual.branch_type, cases[i].type);
        assert_int_equal(actual.is_taken, cases[i].type != SIM_NO_BRANCH);
    }
}
