/*
 * Tests the enumerated forms and the code that measures them. The properties are checked for a
 * seeded sample of the forms, or with ALL_FORMS=1 for all.
 */
#include "host/forms/test_case.h"
#include "host/os/file.h"
#include "host/os/subprocess.h"
#include "tests/unit/support/unit.h"

#define ITERATION_COUNT 4
/* The location index of memory, after those of the registers. */
#define MEMORY_LOCATION (ZYDIS_REGISTER_MAX_VALUE + 1)

static struct arena arena;
static struct form_encoding *encodings;
static size_t encoding_count;

static struct form find_form(const char *name)
{
    struct form form = {};
    for (size_t i = 0; i < encoding_count; i++)
        if (strcmp(encodings[i].name, name) == 0)
            form_analyze_encoding(&encodings[i], &form);
    if (!form.encoding)
        fail_msg("no form %s", name);
    return form;
}

/* Samples non-EVEX forms more densely, because they have most of the special cases. */
static void check_sampled_forms(void (*check)(const struct form *form,
                                              const struct test_case *test))
{
    uint64_t seed = 9;
    for (size_t i = 0; i < encoding_count; i++) {
        bool is_evex = encodings[i].scheme == ZYDIS_INSTRUCTION_ENCODING_EVEX;
        struct form form;
        struct test_list tests;
        if (random_next(&seed) % (is_evex ? 12 : 2) && !getenv("ALL_FORMS"))
            continue;
        form_analyze_encoding(&encodings[i], &form);
        if (form_get_skip_reason(&form))
            continue;
        test_list_generate(&form, &tests);
        assert_true(tests.count > 0 && !tests.items[0].from);
        for (const struct test_case *test = tests.items; test < tests.items + tests.count; test++) {
            if (test->init.has_error || test->body.has_error)
                fail_msg("cannot encode %s: %s", encodings[i].name, text_string(&test->body.text));
            check(&form, test);
        }
        test_list_free(&tests);
    }
}

static void assert_pairs(const char *name, const char *expected)
{
    struct form form = find_form(name);
    struct test_list tests;
    struct text pairs = {};
    test_list_generate(&form, &tests);
    for (const struct test_case *test = tests.items; test < tests.items + tests.count; test++)
        if (test->from && test->data == DATA_FAST)
            text_printf(&pairs, "%s>%s ", test->from->name, test->to->name);
    assert_string_equal(text_string(&pairs), expected);
    text_free(&pairs);
    test_list_free(&tests);
}

TEST(test_form_enumerate_all_finds_each_form_once)
{
    static const char *const names[] = {
        "add al, imm8",
        "lock cmpxchg16b m128",
        "crc32 r32, r16",
        "lea r64, [r64+r64*8+disp8]",
        "fsqrt",
        "pfadd mm, mm",
        "vpcmov ymm, ymm, ymm, m256",
        "vpgatherqd xmm, vmy, xmm",
        "vscatterdpd vmy{k}, zmm",
        "{evex} vaddps ymm, ymm, ymm",
        "{vex} vpdpbusd xmm, xmm, xmm",
        "vaddpd zmm{k}{z}, zmm, m64{1to8}",
        "vcmpps k{k}, zmm, zmm{sae}, imm8",
        "vpsrlq zmm, m512, imm8",
        "vfmaddcph zmm, zmm, zmm{er}",
        "tdpbssd tmm, tmm, tmm",
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        find_form(names[i]);
    assert_true(encoding_count > 16000);
    for (size_t i = 1; i < encoding_count; i++)
        for (size_t j = i; j-- > 0 && encodings[j].mnemonic == encodings[i].mnemonic;)
            assert_string_not_equal(encodings[i].name, encodings[j].name);
}

TEST(test_latency_pairs_include_flags_masks_addresses_and_merges)
{
    assert_pairs("adc r64, r64", "op1>op1 op2>op1 flags>op1 op1>flags op2>flags flags>flags ");
    assert_pairs("mov r16, m16", "op1>op1 op2.base>op1 op2>op1 ");
    assert_pairs("vsqrtpd zmm{k}, zmm", "op1>op1 mask>op1 op2>op1 ");
    assert_pairs("vsqrtpd zmm{k}{z}, zmm", "mask>op1 op2>op1 ");
    assert_pairs("sqrtsd xmm, xmm", "op1>op1 op2>op1 ");
    assert_pairs("div r64", "op1>rax rax>rax rdx>rax op1>rdx rax>rdx rdx>rdx ");
    assert_pairs("vpgatherdd ymm{k}, vmy", "op1>op1 op2.base>op1 op2.index>op1 ");
    assert_pairs("cmp r32, imm8", "op1>flags ");
    assert_pairs("push r64", "");
}

TEST(test_form_get_skip_reason_covers_unsafe_forms)
{
    static const char *const names[] = {"hlt",         "wrmsr",   "syscall",      "out dx, al",
                                        "mov cr, r64", "cli",     "wrfsbase r64", "mov sreg, r16",
                                        "popfq",       "jmp r64", "xrstor m4608", "rep stosb"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct form form = find_form(names[i]);
        assert_non_null(form_get_skip_reason(&form));
    }
}

static size_t decode_at(const struct text *bytes, size_t offset, struct decoded *decoded)
{
    assert_true(form_decode_instruction((const uint8_t *)bytes->data + offset,
                                        bytes->length - offset, decoded));
    return offset + decoded->instruction.length;
}

static bool is_instance_of(const struct form *form, const struct decoded *decoded)
{
    struct text name = {};
    text_add(&name, form->encoding->hint);
    form_format_name(decoded, &name);
    bool same = strcmp(name.data, form->encoding->name) == 0 &&
                decoded->instruction.encoding == form->encoding->scheme;
    text_free(&name);
    return same;
}

static int get_register_location(ZydisRegister reg)
{
    ZydisRegister enclosing = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS)
        return ZYDIS_REGISTER_RFLAGS;
    return (int)(enclosing ? enclosing : reg);
}

static int get_operand_location(const struct form_operand *operand, const struct decoded *decoded)
{
    if (operand->file == FILE_FLAGS || operand->file == FILE_MEMORY)
        return operand->file == FILE_FLAGS ? ZYDIS_REGISTER_RFLAGS : MEMORY_LOCATION;
    if (operand->request_index < 0)
        return get_register_location(REG(operand->class, operand->number).reg.value);
    const ZydisDecodedOperand *explicit = &decoded->operands[operand->request_index];
    const ZydisRegister registers[] = {[PART_REGISTER] = explicit->reg.value,
                                       [PART_BASE] = explicit->mem.base,
                                       [PART_INDEX] = explicit->mem.index};
    return get_register_location(registers[operand->part]);
}

/* `depths` has, for each location, the number of copies of the form that its value depends on. */
static void propagate_helper(const struct decoded *decoded, unsigned *depths)
{
    const ZydisDecodedOperand *first = decoded->operands;
    const ZydisDecodedOperand *end = first + decoded->instruction.operand_count;
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    bool idiom = (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_VPCMPEQD) &&
                 first[0].reg.value == first[1].reg.value;
    unsigned depth = 0;
    for (int writing = idiom; writing < 2; writing++) {
        for (const ZydisDecodedOperand *operand = first; operand < end; operand++) {
            bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
            if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
                continue;
            unsigned *location_depth =
                &depths[is_memory ? MEMORY_LOCATION : get_register_location(operand->reg.value)];
            if (!writing && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
                depth = MAX(depth, *location_depth);
            if (writing && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                *location_depth = depth;
        }
    }
}

/* Propagates only through the test's operand pair, or else through every other input. */
static void propagate_form(const struct form *form, const struct test_case *test, bool through_pair,
                           const struct decoded *decoded, unsigned *depths)
{
    unsigned depth = 0;
    EACH_OPERAND (operand, form)
        if (operand->is_read && (operand == test->from) == through_pair)
            depth = MAX(depth, depths[get_operand_location(operand, decoded)]);
    EACH_OPERAND (operand, form)
        if (operand->is_written)
            depths[get_operand_location(operand, decoded)] =
                !through_pair || operand == test->to ? depth + 1 : 0;
}

/*
 * Returns the longest chain after several iterations, or UINT32_MAX if a helper has the same form.
 */
static unsigned get_chain_depth(const struct form *form, const struct test_case *test,
                                bool through_pair)
{
    unsigned depths[MEMORY_LOCATION + 1] = {}, copies = 0, longest = 0;
    struct decoded decoded;
    for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        for (size_t offset = 0; offset < test->body.bytes.length;) {
            offset = decode_at(&test->body.bytes, offset, &decoded);
            bool is_copy = is_instance_of(form, &decoded);
            copies += is_copy;
            if (is_copy)
                propagate_form(form, test, through_pair, &decoded, depths);
            else
                propagate_helper(&decoded, depths);
        }
    }
    if (copies < ITERATION_COUNT * test->copy_count)
        fail_msg("%s is not in %s", form->encoding->name, test->body.text.data);
    for (size_t i = 0; i <= MEMORY_LOCATION; i++)
        longest = MAX(longest, depths[i]);
    return copies == ITERATION_COUNT * test->copy_count ? longest : UINT32_MAX;
}

static void check_chain(const struct form *form, const struct test_case *test)
{
    unsigned pair_depth = get_chain_depth(form, test, true);
    if (!test->from || pair_depth == UINT32_MAX)
        return;
    if (pair_depth != ITERATION_COUNT * test->copy_count)
        fail_msg("%s has no chain from %s to %s in %s", form->encoding->name, test->from->name,
                 test->to->name, test->body.text.data);
    /* In a swapped pair, a destination that is read depends on every second copy. */
    unsigned other_depth = get_chain_depth(form, test, false);
    if (form->is_integer && !test->is_upper_bound && test->copy_count == 1 && other_depth > 1)
        fail_msg("%s has a second chain beside %s to %s in %s", form->encoding->name,
                 test->from->name, test->to->name, test->body.text.data);
}

TEST(test_latency_chain_runs_only_through_its_pair)
{
    check_sampled_forms(check_chain);
}

static void check_stream(const struct form *form, const struct test_case *test)
{
    bool has_helpers = test->has_helpers, fixed = false;
    EACH_OPERAND (operand, form) {
        /* The model has one memory location and no stack. */
        if (operand->file == FILE_X87 ||
            (operand->is_written && (operand->file == FILE_MEMORY || operand->is_pointer)))
            return;
        fixed |= operand->is_fixed && form_is_read_write(operand);
    }
    unsigned longest = get_chain_depth(form, test, false);
    if (!test->from && (has_helpers || !fixed) && longest != UINT32_MAX &&
        longest > (test->copy_count > 1 ? ITERATION_COUNT : 1))
        fail_msg("copies of %s wait for each other in %s", form->encoding->name,
                 test->body.text.data);
}

TEST(test_throughput_copies_are_independent)
{
    check_sampled_forms(check_stream);
}

static struct text all_text, all_bytes;

static void collect_code(const struct form *, const struct test_case *test)
{
    text_printf(&all_text, "%s\n%s\n", text_string(&test->init.text), test->body.text.data);
    text_append(&all_bytes, text_string(&test->init.bytes), test->init.bytes.length);
    text_append(&all_bytes, test->body.bytes.data, test->body.bytes.length);
}

static void run_assembler(const struct text *source, struct text *bytes)
{
    struct memory_file input, object, binary;
    struct text messages = {};
    struct error error;
    memory_file_create(&input, source->data, source->length);
    memory_file_create(&object, "", 0);
    memory_file_create(&binary, "", 0);
    const char *as[] = {
        "x86_64-linux-gnu-as", "--fatal-warnings", input.path, "-o", object.path, nullptr};
    const char *objcopy[] = {"x86_64-linux-gnu-objcopy",
                             "-O",
                             "binary",
                             "-j",
                             ".text",
                             object.path,
                             binary.path,
                             nullptr};
    if (!subprocess_execute(as, SUBPROCESS_MERGED, &messages, &error) ||
        !subprocess_execute(objcopy, SUBPROCESS_MERGED, &messages, &error))
        fail_msg("%s: %.8000s", error.message, text_string(&messages));
    assert_true(file_read(binary.path, GiB, bytes, &error));
    text_free(&messages);
}

TEST(test_form_format_instruction_round_trips_through_gnu_as)
{
    struct text bytes = {};
    text_add(&all_text, ".intel_syntax noprefix\n");
    check_sampled_forms(collect_code);
    run_assembler(&all_text, &bytes);
    for (size_t zydis_offset = 0, gas_offset = 0; zydis_offset < all_bytes.length;) {
        struct decoded decoded[2];
        struct text texts[2] = {};
        zydis_offset = decode_at(&all_bytes, zydis_offset, &decoded[0]);
        gas_offset = decode_at(&bytes, gas_offset, &decoded[1]);
        for (size_t i = 0; i < 2; i++) {
            form_format_instruction(&decoded[i], &texts[i]);
            text_printf(&texts[i], ", encoding %d, %u bytes", decoded[i].instruction.encoding,
                        decoded[i].instruction.length);
        }
        assert_string_equal(texts[0].data, texts[1].data);
        text_free(&texts[0]);
        text_free(&texts[1]);
    }
    text_free(&bytes);
}

static int enumerate_forms([[maybe_unused]] void **state)
{
    encoding_count = form_enumerate_all(&arena, &encodings);
    return 0;
}

FIXTURES(.set_up_group = enumerate_forms)
