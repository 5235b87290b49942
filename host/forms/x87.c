/* Tests for x87 forms. Zydis does not describe their stack effects, so the mnemonic decides. */
#include "host/forms/test_case.h"

#define ARITHMETIC "f*add f*sub f*subr f*mul f*div f*divr fsqrt fabs fchs frndint fcmov*"
#define DEPENDS_ON_DATA "f*div* fsqrt fsin* fcos fp*tan f2xm1 fyl2x* fprem* fscale"

static int count_pushes(const struct form *form)
{
    return form_matches_mnemonic(form, "fld fld1 fldl* fldpi fldz fild fbld fptan fsincos fxtract");
}

static int count_pops(const struct form *form)
{
    if (form_matches_mnemonic(form, "*pp"))
        return 2;
    return form_matches_mnemonic(form, "*p fpatan fyl2x*") && !form_matches_mnemonic(form, "fnop");
}

/* Returns how many registers, from the top of the stack, one copy overwrites or pops. */
static int count_clobbered(const struct form *form)
{
    int clobbered_count = count_pops(form);
    EACH_OPERAND (operand, form) {
        bool is_top = operand->is_fixed && operand->number == 0;
        bool is_new = count_pushes(form) && !operand->is_read;
        if (operand->file == FILE_X87 && operand->is_written && !is_new &&
            !form_matches_mnemonic(form, "ftst fxam"))
            clobbered_count = MAX(clobbered_count, is_top ? 1 : 2);
    }
    return clobbered_count;
}

static void push_value(struct listing *init, uint64_t value)
{
    listing_store_immediate(init, -8, value);
    ASSEMBLE(init, FLD, MEM(-8, 64));
}

/*
 * Puts a dividend in ST(`dividend_index`), and a divisor in the other of ST(0), ST(1) and in
 * memory.
 */
static struct test_builder init_stack(const struct form *form, struct test_case *test,
                                      unsigned dividend_index)
{
    struct test_builder builder = test_start_builder(form, test);
    bool is_root = form->encoding->mnemonic == ZYDIS_MNEMONIC_FSQRT;
    push_value(&test->init, form_get_float_value(64, dividend_index == 0, test->data));
    push_value(&test->init, form_get_float_value(64, dividend_index == 1 || is_root, test->data));
    const ZydisDecodedOperand *operand = &form->decoded.operands[0];
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size <= 64 &&
        operand->actions & ZYDIS_OPERAND_ACTION_READ) {
        uint64_t value = 0x037f; /* the default control word */
        if (form_matches_mnemonic(form, "fi*"))
            value = 1;
        else if (!form_matches_mnemonic(form, "fldcw"))
            value = form_get_float_value(operand->size, true, test->data);
        listing_store_immediate(&test->init, 0, value);
    }
    return builder;
}

/* Each copy of the form operates on duplicates of the top registers, which are then popped. */
static void add_stream(const struct form *form, struct test_case *test)
{
    struct test_builder builder = init_stack(form, test, 0);
    int duplicate_count = count_clobbered(form);
    if (duplicate_count == 1 && form_matches_mnemonic(form, DEPENDS_ON_DATA))
        duplicate_count = 2;
    for (int i = 0; i < duplicate_count; i++)
        ASSEMBLE(&test->body, FLD, ST((unsigned)duplicate_count - 1));
    test_add_form(&builder, &test->body);
    for (int i = 0; i < duplicate_count + count_pushes(form) - count_pops(form); i++)
        ASSEMBLE(&test->body, FSTP, ST(0));
    test->is_upper_bound = test->has_helpers = test->body.instruction_count > 1;
}

void test_list_add_x87(const struct form *form, struct test_list *tests)
{
    enum input_data last = form_matches_mnemonic(form, DEPENDS_ON_DATA) ? DATA_SLOW : DATA_FAST;
    for (enum input_data data = DATA_FAST; data <= last; data++)
        add_stream(form, test_list_add_case(tests, nullptr, nullptr, data));
    EACH_OPERAND (operand, form) {
        if (operand->file != FILE_X87 || !form_is_read_write(operand) ||
            !form_matches_mnemonic(form, ARITHMETIC))
            continue;
        for (enum input_data data = DATA_FAST; data <= last; data++) {
            struct test_case *test = test_list_add_case(tests, operand, operand, data);
            struct test_builder builder = init_stack(form, test, !operand->is_fixed);
            test_add_form(&builder, &test->body);
            test->is_paddable = true;
        }
    }
}
