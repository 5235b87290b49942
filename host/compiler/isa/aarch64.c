/* The relocations, calls and reserved names of AArch64. */
#include "host/compiler/isa/isa.h"

#include "arch/aarch64/feature_list.h"

#include <elf.h>

static const struct {
    unsigned type;
    enum fixup_kind kind;
} relocations[] = {
    {R_AARCH64_ABS64, FIXUP_ABSOLUTE_64},
    {R_AARCH64_ABS32, FIXUP_UNSIGNED_32},
    {R_AARCH64_PREL32, FIXUP_RELATIVE_32},
    {R_AARCH64_CALL26, FIXUP_BRANCH_26},
    {R_AARCH64_JUMP26, FIXUP_BRANCH_26},
    {R_AARCH64_CONDBR19, FIXUP_BRANCH_19},
    {R_AARCH64_LD_PREL_LO19, FIXUP_BRANCH_19},
    {R_AARCH64_TSTBR14, FIXUP_BRANCH_14},
    {R_AARCH64_ADR_PREL_LO21, FIXUP_ADR},
    {R_AARCH64_ADR_PREL_PG_HI21, FIXUP_ADRP},
    {R_AARCH64_ADR_PREL_PG_HI21_NC, FIXUP_ADRP},
    {R_AARCH64_ADR_GOT_PAGE, FIXUP_ADRP},
    {R_AARCH64_ADD_ABS_LO12_NC, FIXUP_LOW_12},
    {R_AARCH64_LDST8_ABS_LO12_NC, FIXUP_LOW_12},
    {R_AARCH64_LDST16_ABS_LO12_NC, FIXUP_LOW_12 + 1},
    {R_AARCH64_LDST32_ABS_LO12_NC, FIXUP_LOW_12 + 2},
    {R_AARCH64_LDST64_ABS_LO12_NC, FIXUP_LOW_12 + 3},
    {R_AARCH64_LD64_GOT_LO12_NC, FIXUP_LOW_12 + 3},
    {R_AARCH64_LDST128_ABS_LO12_NC, FIXUP_LOW_12 + 4},
    {R_AARCH64_MOVW_UABS_G0_NC, FIXUP_MOVE},
    {R_AARCH64_MOVW_UABS_G1_NC, FIXUP_MOVE + 1},
    {R_AARCH64_MOVW_UABS_G2_NC, FIXUP_MOVE + 2},
    {R_AARCH64_MOVW_UABS_G3, FIXUP_MOVE + 3},
    {R_AARCH64_MOVW_UABS_G0, FIXUP_MOVE_TOP},
    {R_AARCH64_MOVW_UABS_G1, FIXUP_MOVE_TOP + 1},
    {R_AARCH64_MOVW_UABS_G2, FIXUP_MOVE_TOP + 2},
};

static bool get_fixup_kind(unsigned type, enum fixup_kind *kind, bool *is_got, struct error *error)
{
    *is_got = type == R_AARCH64_ADR_GOT_PAGE || type == R_AARCH64_LD64_GOT_LO12_NC;
    for (size_t i = 0; i < ARRAY_SIZE(relocations); i++) {
        if (relocations[i].type == type) {
            *kind = relocations[i].kind;
            return true;
        }
    }
    if (type == R_AARCH64_LD64_GOTPAGE_LO15)
        return fail(error, "code from -fpic or -fpie cannot be linked; use -fPIC or neither");
    return fail(error, "relocations of type %u cannot be linked", type);
}

static struct fragment create_call(enum stage stage, struct fixup *fixup)
{
    /* bl; and for a check, which returns a bool: mvn w0, w0; and x0, x0, 1 */
    static const uint32_t words[] = {0x94000000, 0x2a2003e0, 0x92400000};
    *fixup = (struct fixup){.kind = FIXUP_BRANCH_26};
    return (struct fragment){.stage = stage,
                             .bytes = (const uint8_t *)words,
                             .size = stage == STAGE_CHECK ? sizeof(words) : sizeof(*words),
                             .fixups = fixup,
                             .fixup_count = 1};
}

static bool is_reserved(const char *name)
{
    static const char *const names[] = {"sp", "wsp", "xzr", "wzr", "fp", "lr", "ip0", "ip1", "za"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strcasecmp(names[i], name) == 0)
            return true;
    return *name && strchr("xwvqdshbzpXWVQDSHBZP", *name) && name[1] &&
           !name[1 + strspn(name + 1, "0123456789")];
}

static const char *get_feature_name(size_t index)
{
    return index < ARRAY_SIZE(features) ? features[index].name : nullptr;
}

const struct isa isa_aarch64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .assembler_flag = "-march=armv9-a+crypto+sha3+sm4+fp16+bf16+i8mm+rng+sme+memtag+mops+ls64"
                      "+f32mm+f64mm+sve2-aes+sve2-sha3+sve2-sm4+sve2-bitperm",
    .prelude = gas_prelude_aarch64,
    .comment_prefix = "//",
    .c_flag = "-mbranch-protection=none",
    .freestanding_flag = "-mno-outline-atomics",
    .c_loop_register = 27,
    .pause_marker = 0x0000f0b50000b513,
    .resume_marker = 0x0000e0b50000b513,
    .append_marker = 0x0000a5b5,
    .get_fixup_kind = get_fixup_kind,
    .create_call = create_call,
    .is_reserved = is_reserved,
    .get_feature_name = get_feature_name,
    .inspect_fragment = a64_inspect_fragment,
    .find_features = a64_find_features,
    .summarize_function = a64_summarize_function,
    .choose_loop_register = a64_choose_loop_register,
    .disassemble = a64_disassemble_instruction,
    .describe_instruction = a64_describe_instruction,
    .relocate_instruction = a64_relocate_instruction,
    .expose_fault = a64_expose_fault,
    .fill_nops = a64_fill_nops,
    .return_code = (const uint8_t *)(const uint32_t[]){0xd65f03c0},
    .return_size = 4,
};
