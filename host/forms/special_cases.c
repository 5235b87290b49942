/*
 * What Zydis does not provide: which forms cannot be measured, their CPU features, and their
 * inputs.
 */
#include "host/forms/form.h"
#include "lib/parse.h"

static bool matches_any(const char *globs, const char *word)
{
    for (char glob[32]; *globs; globs += strspn(globs, " ")) {
        size_t length = strcspn(globs, " ");
        *(char *)mempcpy(glob, globs, MIN(length, sizeof(glob) - 1)) = '\0';
        if (glob_match(glob, word))
            return true;
        globs += length;
    }
    return false;
}

bool form_matches_mnemonic(const struct form *form, const char *globs)
{
    return matches_any(globs, form_get_mnemonic_name(form->encoding->mnemonic));
}

static const struct skip_rule {
    const char *categories, *mnemonics, *reason;
} skip_rules[] = {
    {"", "rdtsc rdtscp", nullptr},
    {"CALL RET COND_BR UNCOND_BR", "", "a branch's time depends on prediction: see branch/"},
    {"AMX_TILE", "", "needs a tile configuration"},
    {"KEYLOCKER* PADLOCK ENQCMD", "movdir64b clzero", "needs a key, a device or a descriptor"},
    {"WAITPKG", "monitor* mwait*", "waits for an event"},
    {"XSAVE*", "fxsave* fxrstor* f*env fnsave frstor",
     "the time depends on the register state in use"},
    {"", "cpuid", "the time depends on the leaf, and hypervisors intercept it"},
    {"", "ud?", "always raises an exception"},
    {"", "enter leave popf* fninit f??cstp ffree*", "each copy invalidates the next one's state"},
    {"", "fstpnce f*_nop", "an undocumented alias"},
    {"SYSTEM SYSCALL SYSRET INTERRUPT IO* SEGOP VTX SGX SMAP CET UINTR MPX PT PCONFIG HRESET "
     "TSX_LDTRK",
     "cli sti wr?sbase wrpkru rdpru mcommit xtest ?lwpcb lwp*",
     "privileged, or needs operating system support"},
    {"AVX512_4*", "", "reads a block of four registers"},
};

const char *form_get_skip_reason(const struct form *form)
{
    const ZydisDecodedInstruction *instruction = &form->decoded.instruction;
    const char *category = ZydisCategoryGetString(instruction->meta.category);
    for (size_t i = 0; i < ARRAY_SIZE(skip_rules); i++)
        if (form_matches_mnemonic(form, skip_rules[i].mnemonics) ||
            (matches_any(skip_rules[i].categories, category) &&
             !form_matches_mnemonic(form, "xgetbv")))
            return skip_rules[i].reason;
    if (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED || form->has_system_register)
        return "privileged, or needs operating system support";
    if (instruction->attributes &
        (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        return "the time depends on the count: sweep that with `run`";
    if (instruction->raw.disp.size == 64)
        return "needs an absolute address";
    if (instruction->operand_width == 16 && form_matches_mnemonic(form, "bswap movsxd"))
        return "vendors disagree on what it does";
    return nullptr;
}

/*
 * Every row that matches a form's ISA set adds its feature. A set with no row raises #UD on a CPU
 * that lacks it.
 */
static const struct requirement {
    const char *sets, *feature;
} requirements[] = {
    {"SSE3*", "pni"},
    {"SSSE3*", "ssse3"},
    {"SSE4", "sse4_1"},
    {"SSE42", "sse4_2"},
    {"SSE4A", "sse4a"},
    {"POPCNT", "popcnt"},
    {"LZCNT", "abm"},
    {"BMI1", "bmi1"},
    {"BMI2", "bmi2"},
    {"TBM", "tbm"},
    {"ADOX_ADCX", "adx"},
    {"MOVBE", "movbe"},
    {"CMPXCHG16B", "cx16"},
    {"LAHF", "lahf_lm"},
    {"AES AVXAES", "aes"},
    {"PCLMULQDQ", "pclmulqdq"},
    {"SHA", "sha_ni"},
    {"*GFNI*", "gfni"},
    {"*VAES*", "vaes"},
    {"*VPCLMULQDQ*", "vpclmulqdq"},
    {"AVX AVXAES AVX_GFNI", "avx"},
    {"AVX2*", "avx2"},
    {"F16C", "f16c"},
    {"FMA", "fma"},
    {"FMA4", "fma4"},
    {"XOP", "xop"},
    {"AVX_VNNI", "avx_vnni"},
    {"AVX512*", "avx512f"},
    {"AVX512*_128 AVX512*_256", "avx512vl"},
    {"AVX512BW*", "avx512bw"},
    {"AVX512CD*", "avx512cd"},
    {"AVX512DQ*", "avx512dq"},
    {"AVX512_BF16*", "avx512_bf16"},
    {"AVX512_BITALG*", "avx512_bitalg"},
    {"AVX512_FP16*", "avx512_fp16"},
    {"AVX512_IFMA*", "avx512ifma"},
    {"AVX512_VBMI_*", "avx512vbmi"},
    {"AVX512_VBMI2*", "avx512_vbmi2"},
    {"AVX512_VNNI*", "avx512_vnni"},
    {"AVX512_VP2INTERSECT*", "avx512_vp2intersect"},
    {"AVX512_VPOPCNTDQ*", "avx512_vpopcntdq"},
    {"RDRAND", "rdrand"},
    {"RDSEED", "rdseed"},
    {"RDPID", "rdpid"},
    {"RDTSCP", "rdtscp"},
    {"MOVDIR", "movdiri"},
    {"SERIALIZE", "serialize"},
    {"CLFLUSHOPT", "clflushopt"},
    {"CLWB", "clwb"},
    /* These execute as NOPs on a CPU that lacks them. */
    {"PREFETCH_NOP", "3dnowprefetch"},
    {"PREFETCHWT1", "prefetchwt1"},
    {"CLDEMOTE", "cldemote"},
};

void form_format_requirements(const struct form *form, struct text *out)
{
    const char *set = ZydisISASetGetString(form->encoding->isa_set);
    for (size_t i = 0; i < ARRAY_SIZE(requirements); i++)
        if (matches_any(requirements[i].sets, set))
            text_printf(out, "%s%s", out->length ? " " : "", requirements[i].feature);
}

enum input_class form_get_input_class(const struct form *form)
{
    if (form_matches_mnemonic(form, "div idiv"))
        return INPUT_INTEGER_DIVISION;
    if (form_matches_mnemonic(form, "div?? vdiv?? sqrt?? vsqrt??"))
        return INPUT_FLOAT_DIVISION;
    if (form_matches_mnemonic(form, "pdep pext"))
        return INPUT_PDEP_PEXT;
    if (form_matches_mnemonic(form, "*gather* *scatter*"))
        return INPUT_GATHER;
    if (form_matches_mnemonic(form, "*maskmov*"))
        return INPUT_MASKED_MOVE;
    return form_matches_mnemonic(form, "xgetbv rdpkru") ? INPUT_ECX_SELECTOR : INPUT_DEFAULT;
}

/*
 * Each division reproduces its dividend in its result registers. The slow inputs give the longest
 * quotient: for div, a low half of all ones and a high half of the divisor minus 1; for idiv, the
 * largest positive number divided by 1.
 */
static uint64_t get_division_value(const struct form *form, const struct form_operand *operand,
                                   enum input_data data)
{
    unsigned bits = form->decoded.operands[0].size;
    bool is_signed = form->encoding->mnemonic == ZYDIS_MNEMONIC_IDIV;
    uint64_t ones = GENMASK(bits - 1, 0);
    uint64_t divisor = data == DATA_FAST || is_signed ? 1 : UINT64_C(0x7b7b7b7b7b7b7b7b) & ones;
    uint64_t low = data == DATA_FAST ? 1 : ones >> is_signed;
    if (!operand->is_fixed)
        return divisor;
    if (bits == 8)
        return (divisor - 1) << 8 | low;
    return operand->number == 0 ? low : divisor - 1;
}

/*
 * The slow last operand is the largest number below 1. It is its own square root, and dividing by
 * it barely changes a dividend.
 */
uint64_t form_get_float_value(unsigned bits, bool is_last_operand, enum input_data data)
{
    static const uint64_t values[][3] = {
        {0x3c003c003c003c00, 0x3a7f3a7f3a7f3a7f, 0x3bff3bff3bff3bff},
        {0x3f8000003f800000, 0x3f4ff3593f4ff359, 0x3f7fffff3f7fffff},
        {0x3ff0000000000000, 0x3fe9fe6b2d5c83a7, 0x3fefffffffffffff},
    };
    return values[bits / 32][data == DATA_FAST ? 0 : 1 + is_last_operand];
}

/*
 * Vectors hold zeros, which every operation turns into zeros, infinities or quiet NaNs and never
 * into denormals. Integers are 1, since a count or a source of 0 is often a special case.
 */
uint64_t form_get_initial_value(const struct form *form, const struct form_operand *operand,
                                enum input_data data)
{
    bool is_last = operand->request_index + 1 == form->decoded.instruction.operand_count_visible;
    if (operand->file == FILE_MASK || form_consumes_operand(form, operand))
        return UINT64_MAX;
    switch (form->input_class) {
    case INPUT_INTEGER_DIVISION:
        return get_division_value(form, operand, data);
    case INPUT_FLOAT_DIVISION:
        return form_get_float_value(form->decoded.operands[0].element_size, is_last, data);
    case INPUT_PDEP_PEXT:
        return data == DATA_FAST ? 1 : UINT64_MAX;
    case INPUT_MASKED_MOVE:
        return UINT64_MAX;
    case INPUT_ECX_SELECTOR:
        return 0;
    default:
        return operand->file == FILE_GENERAL || (operand->file == FILE_MEMORY && form->is_integer);
    }
}

bool form_consumes_operand(const struct form *form, const struct form_operand *operand)
{
    return form->input_class == INPUT_GATHER && operand->request_index > 0 &&
           operand->part == PART_REGISTER && operand->is_written;
}
