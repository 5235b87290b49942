/* Register allocation and operand initialization, for both latency and throughput tests. */
#include "host/forms/test_case.h"

/* The offset from R14 at which the init code stores a value to load it into a vector register. */
#define STAGING_OFFSET (-8)
/* The offset from R14 of zeroed memory, just beyond the widest store. */
#define ZEROS_OFFSET 64

struct test_case *test_list_add_case(struct test_list *tests, const struct form_operand *from,
                                     const struct form_operand *to, enum input_data data)
{
    ARENA_PUSH(&tests->arena, tests->items, tests->count,
               (struct test_case){.from = from, .to = to, .data = data, .copy_count = 1});
    return &tests->items[tests->count - 1];
}

void test_list_generate(const struct form *form, struct test_list *tests)
{
    *tests = (struct test_list){};
    ZydisInstructionCategory category = form->decoded.instruction.meta.category;
    if (category == ZYDIS_CATEGORY_X87_ALU || category == ZYDIS_CATEGORY_FCMOV) {
        test_list_add_x87(form, tests);
        return;
    }
    test_list_add_throughput(form, tests);
    test_list_add_latencies(form, tests);
}

void test_list_free(struct test_list *tests)
{
    for (size_t i = 0; i < tests->count; i++) {
        listing_free(&tests->items[i].init);
        listing_free(&tests->items[i].body);
    }
    arena_free(&tests->arena);
}

/*
 * RAX would select the accumulator's short encodings, R14 is the memory base and R15 the loop
 * counter. K0 cannot be a mask, and the init code uses XMM0.
 */
static uint32_t get_free_registers(const struct test_builder *builder, enum register_file file)
{
    static const uint32_t pools[FILE_MEMORY] = {
        [FILE_GENERAL] = GENMASK(R13, RCX) & ~BIT(RSP),
        [FILE_VECTOR] = GENMASK(15, 1),
        [FILE_MASK] = GENMASK(7, 1),
        [FILE_MMX] = GENMASK(7, 0),
        [FILE_X87] = GENMASK(7, 1),
    };
    return pools[file] & ~builder->allocated_masks[file];
}

unsigned test_count_free_registers(const struct test_builder *builder, enum register_file file)
{
    return (unsigned)__builtin_popcount(get_free_registers(builder, file));
}

unsigned test_allocate_register(struct test_builder *builder, enum register_file file)
{
    /* RBP and R13 need a displacement as a base register, but are allocated too late to be one. */
    unsigned number = (unsigned)__builtin_ctz(get_free_registers(builder, file));
    builder->allocated_masks[file] |= 1U << number;
    return number;
}

struct test_builder test_start_builder(const struct form *form, struct test_case *test)
{
    struct test_builder builder = {.form = form, .test = test};
    EACH_OPERAND (operand, form) {
        if (operand->is_fixed && operand->file != FILE_MEMORY) {
            *test_get_number(&builder, operand) = operand->number;
            builder.allocated_masks[operand->file] |= 1U << operand->number;
        }
    }
    /* Sources are allocated first, so that the destinations are consecutive. */
    for (int writes = 0; writes < 2; writes++)
        EACH_OPERAND (operand, form)
            if (!operand->is_fixed && operand->file != FILE_MEMORY && operand->is_written == writes)
                *test_get_number(&builder, operand) =
                    operand->is_pointer ? R14 : test_allocate_register(&builder, operand->file);
    return builder;
}

void test_add_form(const struct test_builder *builder, struct listing *out)
{
    const struct form *form = builder->form;
    ZydisEncoderRequest request = form->request;
    for (size_t i = 0; i < form->operand_count; i++) {
        const struct form_operand *operand = &form->operands[i];
        if (operand->is_fixed)
            continue;
        ZydisEncoderOperand *encoded = &request.operands[operand->request_index];
        ZydisRegister *fields[] = {&encoded->reg.value, &encoded->mem.base, &encoded->mem.index};
        if (operand->part == PART_DATA)
            encoded->mem.displacement = builder->numbers[i];
        else
            *fields[operand->part] = REG(operand->class, builder->numbers[i]).reg.value;
    }
    listing_add_request(out, &request, form->encoding->hint);
}

ZydisRegisterClass test_get_vector_class(unsigned bits)
{
    if (bits > 256)
        return ZYDIS_REGCLASS_ZMM;
    return bits > 128 ? ZYDIS_REGCLASS_YMM : ZYDIS_REGCLASS_XMM;
}

void test_store_vector(struct test_builder *builder, struct listing *out, unsigned number,
                       unsigned bits)
{
    ZydisEncoderOperand source = REG(test_get_vector_class(bits), number);
    if (bits > 256)
        ASSEMBLE(out, VMOVUPS, MEM(0, 512), MASK(0), source);
    else
        ASSEMBLE_VECTOR(builder, out, MOVUPS, MEM(0, MAX(bits, 128)), source);
}

/* Uses a load, because on Intel the domain that produced a register affects its bypass latency. */
static void fill_vector(struct test_builder *builder, ZydisEncoderOperand vector, uint64_t value)
{
    struct listing *init = &builder->test->init;
    ZydisEncoderOperand staged = MEM(STAGING_OFFSET, 64);
    if (builder->staged_value != value)
        listing_store_immediate(init, STAGING_OFFSET, value);
    builder->staged_value = value;
    ZydisRegisterClass class = ZydisRegisterGetClass(vector.reg.value);
    if (class == ZYDIS_REGCLASS_MMX)
        ASSEMBLE(init, MOVQ, vector, staged);
    else if (class == ZYDIS_REGCLASS_XMM)
        ASSEMBLE_VECTOR(builder, init, MOVDDUP, vector, staged);
    else if (class == ZYDIS_REGCLASS_YMM)
        ASSEMBLE(init, VBROADCASTSD, vector, staged);
    else
        ASSEMBLE(init, VBROADCASTSD, vector, MASK(0), staged);
}

/* Registers start as zeros, but AMD CPUs track those and skip merging with them. */
static void load_zeros(struct test_builder *builder, const struct form_operand *operand,
                       unsigned number)
{
    struct listing *init = &builder->test->init;
    ZydisEncoderOperand vector = REG(operand->class, number);
    unsigned bits = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, vector.reg.value);
    if (operand->class == ZYDIS_REGCLASS_ZMM)
        ASSEMBLE(init, VMOVUPS, vector, MASK(0), MEM(ZEROS_OFFSET, bits));
    else
        ASSEMBLE_VECTOR(builder, init, MOVUPS, vector, MEM(ZEROS_OFFSET, bits));
}

/* kxnorq needs AVX512BW, as do the byte and word elements that use more than 16 mask bits. */
static void fill_mask(const struct test_builder *builder, unsigned number, struct listing *out)
{
    if (builder->form->input_class == INPUT_GATHER)
        ASSEMBLE(out, KXNORW, MASK(number), MASK(0), MASK(0));
    else
        ASSEMBLE(out, KXNORQ, MASK(number), MASK(0), MASK(0));
}

static void fill_memory(struct test_builder *builder, const struct form_operand *operand,
                        unsigned offset, uint64_t value)
{
    struct listing *init = &builder->test->init;
    if (operand->bits > 64 && !builder->form->is_integer) {
        fill_vector(builder, REG(test_get_vector_class(operand->bits), 0), value);
        test_store_vector(builder, init, 0, operand->bits);
    } else if (value <= INT32_MAX) {
        ASSEMBLE(init, MOV, MEM(offset, 64), IMM((int64_t)value));
    } else {
        listing_store_immediate(init, offset, value);
    }
}

void test_init_operand(struct test_builder *builder, const struct form_operand *operand,
                       unsigned number)
{
    uint64_t value = form_get_initial_value(builder->form, operand, builder->test->data);
    struct listing *init = &builder->test->init;
    if (operand->is_pointer) {
        /* Each fixed pointer gets its own 256 bytes. */
        if (operand->is_fixed)
            ASSEMBLE(init, LEA, R64(number), MEM(256 * (int64_t)number, 64));
    } else if (operand->file == FILE_GENERAL) {
        listing_load_immediate(init, number, value);
    } else if (operand->file == FILE_MASK) {
        fill_mask(builder, number, init);
    } else if (value && operand->file == FILE_MEMORY) {
        fill_memory(builder, operand, number, value);
    } else if (value && operand->file != FILE_FLAGS) {
        fill_vector(builder, REG(operand->class, number), value);
    } else if (operand->file == FILE_VECTOR) {
        load_zeros(builder, operand, number);
    }
}

/* General registers are initialized last, because the other values pass through RAX. */
void test_init_operands(struct test_builder *builder)
{
    for (int general = 0; general < 2; general++)
        EACH_OPERAND (operand, builder->form)
            if (operand->is_read && (operand->file == FILE_GENERAL) == general)
                test_init_operand(builder, operand, *test_get_number(builder, operand));
}

void test_reset_operand(struct test_builder *builder, const struct form_operand *operand,
                        unsigned spare, struct listing *out)
{
    unsigned number = *test_get_number(builder, operand);
    uint64_t value = form_get_initial_value(builder->form, operand, builder->test->data);
    ZydisEncoderOperand reg = REG(operand->class, number);
    if (operand->is_pointer)
        ASSEMBLE(out, LEA, R64(number), MEM(256 * (int64_t)number, 64));
    else if (operand->file == FILE_GENERAL)
        listing_load_immediate(out, number, value);
    else if (operand->file == FILE_FLAGS)
        ASSEMBLE(out, XOR, R32(spare), R32(spare));
    else if (operand->file == FILE_MEMORY)
        ASSEMBLE(out, MOV, MEM(number, operand->bits), IMM((int64_t)value));
    else if (operand->file == FILE_MASK)
        fill_mask(builder, number, out);
    else if (value == UINT64_MAX)
        ASSEMBLE(out, VPCMPEQD, reg, reg, reg);
    else if (operand->class == ZYDIS_REGCLASS_ZMM)
        ASSEMBLE(out, VMOVAPS, reg, MASK(0), REG(operand->class, spare));
    else
        ASSEMBLE_VECTOR(builder, out, MOVAPS, reg, REG(operand->class, spare));
}
