/* The relocations, calls and reserved names of x86-64. */
#include "arch/x86_64/feature_list.h"
#include "host/compiler/isa/isa.h"

#include <Zydis/Zydis.h>
#include <elf.h>

static bool get_fixup_kind(unsigned type, enum fixup_kind *kind, bool *is_got, struct error *error)
{
    *is_got =
        type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX;
    if (*is_got || type == R_X86_64_PC32 || type == R_X86_64_PLT32)
        *kind = FIXUP_RELATIVE_32;
    else if (type == R_X86_64_64)
        *kind = FIXUP_ABSOLUTE_64;
    else if (type == R_X86_64_32)
        *kind = FIXUP_UNSIGNED_32;
    else if (type == R_X86_64_32S)
        *kind = FIXUP_SIGNED_32;
    else if (type == R_X86_64_PC8)
        *kind = FIXUP_RELATIVE_8;
    else if (type == R_X86_64_8 || type == R_X86_64_16)
        return fail(error, "only a field of 32 or 64 bits can be filled in on the target");
    else
        return fail(error, "relocations of type %u cannot be linked", type);
    return true;
}

static struct fragment create_call(enum stage stage, struct fixup *fixup)
{
    /* call; and for a check, which returns a bool: xor al, 1; movzx eax, al */
    static const uint8_t bytes[] = {0xe8, 0, 0, 0, 0, 0x34, 0x01, 0x0f, 0xb6, 0xc0};
    *fixup = (struct fixup){.offset = 1, .kind = FIXUP_RELATIVE_32, .addend = -4};
    return (struct fragment){.stage = stage,
                             .bytes = bytes,
                             .size = stage == STAGE_CHECK ? sizeof(bytes) : 5,
                             .fixups = fixup,
                             .fixup_count = 1};
}

bool x86_is_register(const char *name, size_t length)
{
    for (int i = ZYDIS_REGISTER_AL; i <= ZYDIS_REGISTER_MAX_VALUE; i++) {
        const char *candidate = ZydisRegisterGetString((ZydisRegister)i);
        if (candidate && strncasecmp(candidate, name, length) == 0 && !candidate[length])
            return true;
    }
    return false;
}

static bool is_reserved(const char *name)
{
    static const char *const operators[] = {
        "and",   "eq",     "ge",    "gt",     "le",      "lt",      "mod",     "ne",
        "not",   "offset", "or",    "shl",    "shr",     "xor",     "byte",    "word",
        "dword", "fword",  "qword", "mmword", "tbyte",   "oword",   "near",    "far",
        "short", "flat",   "ptr",   "st",     "xmmword", "ymmword", "zmmword",
    };
    for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
        if (strcasecmp(operators[i], name) == 0)
            return true;
    return x86_is_register(name, strlen(name));
}

static const char *get_feature_name(size_t index)
{
    return index < ARRAY_SIZE(features) ? features[index].name : nullptr;
}

const struct isa isa_x86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .assembler_flag = "--64",
    .prelude = gas_prelude_x86_64,
    .comment_prefix = "#",
    .c_flag = "-fcf-protection=none",
    .freestanding_flag = "-mno-red-zone",
    .c_loop_register = 15,
    .pause_marker = 0xf0b513b1c2813f04,
    .resume_marker = 0xe0b513b1c2813f04,
    .append_marker = 0xb5841f0f,
    .get_fixup_kind = get_fixup_kind,
    .create_call = create_call,
    .is_reserved = is_reserved,
    .get_feature_name = get_feature_name,
    .inspect_fragment = x86_inspect_fragment,
    .find_features = x86_find_features,
    .summarize_function = x86_summarize_function,
    .choose_loop_register = x86_choose_loop_register,
    .disassemble = x86_disassemble_instruction,
    .describe_instruction = x86_describe_instruction,
    .relocate_instruction = x86_relocate_instruction,
    .expose_fault = x86_expose_fault,
    .fill_nops = x86_fill_nops,
    .return_code = (const uint8_t[]){0xc3},
    .return_size = 1,
};
