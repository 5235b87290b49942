/*
 * The code for LLVM-EXEGESIS-DEFREG. As in llvm-exegesis, a value is zero-extended in a general or
 * mask register, and sign-extended from its digits in a vector or x87 register.
 */
#include "host/compiler/pasted/annotations.h"

#include "lib/parse.h"

#include <Zydis/Zydis.h>

#define X86_STATUS_FLAGS 0xcd5 /* CF, PF, AF, ZF, SF, DF and OF */
#define X86_DEFAULT_MXCSR 0x1f80
#define X86_DEFAULT_FPCW 0x37f

static uint64_t get_low_bits(const struct register_value *value)
{
    uint64_t bits;
    memcpy(&bits, value->bytes, sizeof(bits));
    return bits;
}

static bool check_width(const struct register_value *value, size_t byte_count, struct error *error)
{
    for (size_t i = byte_count; i < MAX_REGISTER_BYTES; i++)
        if (value->bytes[i])
            return fail(error, "the value does not fit in the register's %zu bits", 8 * byte_count);
    return true;
}

static struct register_value extend_sign(struct register_value value)
{
    size_t top = value.digit_count - 1;
    bool is_negative = value.bytes[top / 2] & (top % 2 ? 0x80 : 0x08);
    for (size_t i = value.digit_count; is_negative && i < 2 * MAX_REGISTER_BYTES; i++)
        value.bytes[i / 2] |= i % 2 ? 0xf0 : 0x0f;
    return value;
}

/* Adds `value` to the constants, and returns the number of its label. */
static size_t add_constant(struct register_setup *setup, struct register_value value)
{
    text_printf(&setup->data, ".Lbc.defreg%zu: .byte %u", setup->constant_count, value.bytes[0]);
    for (size_t i = 1; i < MAX_REGISTER_BYTES; i++)
        text_printf(&setup->data, ",%u", value.bytes[i]);
    text_add(&setup->data, "\n");
    return setup->constant_count++;
}

/* Returns true if `name` is `prefix` and a number below `count`, and sets `*number` to that. */
static bool match_register(const char *name, const char *prefix, unsigned count, uint64_t *number)
{
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    name += strlen(prefix);
    return scan_digits(&name, 10, number) && !*name && *number < count;
}

/* Appends `instruction`, followed by a memory operand that holds `value`. */
static void add_x86_load(struct register_setup *setup, const char *instruction, const char *name,
                         struct register_value value)
{
    text_printf(&setup->special, "%s %s%s [rip + .Lbc.defreg%zu]\n", instruction, name,
                *name ? "," : "", add_constant(setup, value));
}

/* llvm-exegesis gives MXCSR and FPCW their default values, whatever the annotation says. */
static bool define_x86_control_register(const char *name, const struct register_value *value,
                                        struct register_setup *setup, struct error *error)
{
    struct text *out = &setup->special;
    uint64_t number, bits = get_low_bits(value);
    struct register_value extended = extend_sign(*value);
    if (strcmp(name, "eflags") == 0) {
        text_printf(out, "pushfq; and qword ptr [rsp], %d; or qword ptr [rsp], %lu; popfq\n",
                    ~X86_STATUS_FLAGS, get_low_bits(&extended) & X86_STATUS_FLAGS);
    } else if (strcmp(name, "df") == 0) {
        text_add(out, bits ? "std\n" : "cld\n");
    } else if (strcmp(name, "mxcsr") == 0) {
        text_printf(out, "push %d; ldmxcsr [rsp]; lea rsp, [rsp + 8]\n", X86_DEFAULT_MXCSR);
    } else if (strcmp(name, "fpcw") == 0) {
        text_printf(out, "push %d; fldcw [rsp]; lea rsp, [rsp + 8]\n", X86_DEFAULT_FPCW);
    } else if (strcmp(name, "fs") == 0 || strcmp(name, "gs") == 0) {
        text_printf(out, "push rax; mov rax, 0x%lx; wr%sbase rax; pop rax\n", bits, name);
    } else if (match_register(name, "st", 8, &number) || match_register(name, "fp", 8, &number)) {
        add_x86_load(setup, "fld tbyte ptr", "", extended);
        if (number)
            text_printf(out, "fst st(%lu)\n", number);
        return check_width(value, 10, error);
    } else {
        return fail(error, "the register is unknown, or cannot be set");
    }
    return check_width(value, 8, error);
}

bool x86_define_register(const char *name, const struct register_value *value,
                         struct register_setup *setup, struct error *error)
{
    ZydisRegister id = ZYDIS_REGISTER_MAX_VALUE;
    while (id != ZYDIS_REGISTER_NONE && strcmp(ZydisRegisterGetString(id) ?: "", name) != 0)
        id--;
    ZydisRegisterClass class = ZydisRegisterGetClass(id);
    bool is_stack_pointer = word_is_one_of(name, WORDS("rsp", "esp", "sp", "spl"));
    bool is_evex = class == ZYDIS_REGCLASS_ZMM || ZydisRegisterGetId(id) >= 16;
    const char *vector_load = class == ZYDIS_REGCLASS_XMM ? "movdqu" : "vmovdqu";
    switch (class) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        text_printf(is_stack_pointer ? &setup->stack_pointer : &setup->general, "mov %s, 0x%lx\n",
                    name, get_low_bits(value));
        break;
    case ZYDIS_REGCLASS_MMX:
        add_x86_load(setup, "movq", name, extend_sign(*value));
        break;
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        add_x86_load(setup, is_evex ? "vmovdqu32" : vector_load, name, extend_sign(*value));
        break;
    case ZYDIS_REGCLASS_MASK:
        add_x86_load(setup, get_low_bits(value) > UINT16_MAX ? "kmovq" : "kmovw", name, *value);
        break;
    default:
        return define_x86_control_register(name, value, setup, error);
    }
    return check_width(value, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, id) / 8U, error);
}

/* Appends `code`, which reads `value` from X16. That register is preserved. */
static void add_a64_code(struct register_setup *setup, const char *value, const char *code)
{
    text_printf(&setup->special, "str x16, [sp, -16]!; bc_set x16, %s; %s; ldr x16, [sp], 16\n",
                value, code);
}

/* llvm-exegesis makes a predicate all true, and fills an SVE register with 64-bit copies. */
static bool define_a64_register(const char *name, const struct register_value *value,
                                struct register_setup *setup, struct error *error)
{
    static const char scalar_prefixes[] = "bhsdq";
    SCOPED_ARENA arena = {};
    const char *bits = arena_printf(&arena, "0x%lx", get_low_bits(value));
    const char *scalar = *name ? strchr(scalar_prefixes, *name) : nullptr;
    uint64_t number;
    if (match_register(name, "x", 31, &number) || match_register(name, "w", 31, &number)) {
        text_printf(&setup->general, "bc_set x%lu, %s\n", number, bits);
    } else if (word_is_one_of(name, WORDS("fp", "lr"))) {
        text_printf(&setup->general, "bc_set %s, %s\n", name, bits);
    } else if (strcmp(name, "sp") == 0) {
        /* This swaps through SP, since no other register is free. */
        text_printf(&setup->stack_pointer,
                    "mov sp, x16; bc_set x16, %s; add sp, sp, x16; sub x16, sp, x16; "
                    "sub sp, sp, x16\n",
                    bits);
    } else if (scalar && match_register(name + 1, "", 32, &number)) {
        size_t label = add_constant(setup, extend_sign(*value));
        add_a64_code(setup, arena_printf(&arena, ".Lbc.defreg%zu", label),
                     arena_printf(&arena, "ldr %s, [x16]", name));
        return check_width(value, BIT(scalar - scalar_prefixes), error);
    } else if (match_register(name, "z", 32, &number)) {
        add_a64_code(setup, bits, arena_printf(&arena, "dup %s.d, x16", name));
    } else if (match_register(name, "p", 16, &number)) {
        text_printf(&setup->special, "ptrue %s.b\n", name);
    } else if (strcmp(name, "ffr") == 0) {
        text_add(&setup->special, "setffr\n");
    } else if (word_is_one_of(name, WORDS("nzcv", "fpcr"))) {
        add_a64_code(setup, bits, arena_printf(&arena, "msr %s, x16", name));
    } else {
        return fail(error, "the register is unknown, or cannot be set");
    }
    return check_width(value, *name == 'w' ? 4 : 8, error);
}

/* LLVM names a tuple of registers as in Q0_Q1. */
bool a64_define_register(const char *name, const struct register_value *value,
                         struct register_setup *setup, struct error *error)
{
    SCOPED_ARENA arena = {};
    for (char *rest = arena_copy(&arena, name, strlen(name)); rest;)
        if (!define_a64_register(strsep(&rest, "_"), value, setup, error))
            return false;
    return true;
}
