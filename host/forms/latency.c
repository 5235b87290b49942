/*
 * Latency tests: one input of each copy depends on the previous copy's output, and no other does.
 */
#include "host/forms/test_case.h"

/* No instruction stores a wider immediate. */
#define MAX_IMMEDIATE_STORE_BITS 64

/*
 * Returns true if the dependency through `operand` must be broken. A read-write vector destination
 * is not reset: its own chain is no longer than the measured one, and the reset would cost more.
 * The exception is a dividend, whose value would drift.
 */
static bool needs_reset(const struct test_builder *builder, const struct form_operand *operand)
{
    const struct test_case *test = builder->test;
    if (form_consumes_operand(builder->form, operand))
        return true;
    if (operand->file == FILE_FLAGS)
        return operand->is_read && (operand->is_written || test->link_counts[LINK_XORS]);
    if (!form_is_read_write(operand))
        return false;
    if (operand->file == FILE_VECTOR)
        return builder->form->input_class == INPUT_FLOAT_DIVISION &&
               test->from->file != FILE_MASK && !test->from->is_pointer;
    if (operand->file == FILE_MEMORY)
        return operand->bits <= MAX_IMMEDIATE_STORE_BITS && !test->from->is_pointer;
    return operand->file == FILE_GENERAL;
}

static void reset_if_needed(struct test_builder *builder, const struct form_operand *operand)
{
    unsigned spare =
        operand->file == FILE_VECTOR ? builder->dividend_register : builder->spare_register;
    if (needs_reset(builder, operand))
        test_reset_operand(builder, operand, spare, &builder->test->body);
    else if (operand->file == FILE_MEMORY && form_is_read_write(operand))
        builder->test->is_upper_bound = true;
}

static void add_self_chain(struct test_builder *builder)
{
    EACH_OPERAND (operand, builder->form)
        if (operand != builder->test->from)
            reset_if_needed(builder, operand);
    test_add_form(builder, &builder->test->body);
}

/*
 * Two copies with their registers swapped need no link. No register appears twice in a copy, so
 * neither is a zeroing idiom, and a false dependency on the destination is older than the true one.
 */
static void add_swapped_pair(struct test_builder *builder)
{
    struct test_case *test = builder->test;
    const struct form *form = builder->form;
    unsigned *from = test_get_number(builder, test->from), *to = test_get_number(builder, test->to);
    for (test->copy_count = 0; test->copy_count < 2; test->copy_count++) {
        EACH_OPERAND (operand, form)
            if (operand != test->to || operand->file == FILE_VECTOR)
                reset_if_needed(builder, operand);
        test_add_form(builder, &test->body);
        unsigned old = *from;
        *from = *to;
        *to = old;
    }
}

/*
 * Uses XMM0, an implicit operand, as input and output. If the output is also read, two paths merge.
 */
static void add_shared_register_chain(struct test_builder *builder)
{
    struct test_case *test = builder->test;
    *test_get_number(builder, test->from) = *test_get_number(builder, test->to) = 0;
    test->is_upper_bound = test->to->is_read;
    test_add_form(builder, &test->body);
}

/* A link may change the flags, so they are reset after it. */
static void add_linked_chain(struct test_builder *builder)
{
    struct test_case *test = builder->test;
    const struct form *form = builder->form;
    test_add_form(builder, &test->body);
    EACH_OPERAND (operand, form)
        if (operand != test->to && operand->file != FILE_FLAGS &&
            (operand != test->from || operand->file == FILE_GENERAL))
            reset_if_needed(builder, operand);
    test_add_link(builder, test->to, test->from);
    EACH_OPERAND (operand, form)
        if (operand != test->from && (operand == test->to || operand->file == FILE_FLAGS))
            reset_if_needed(builder, operand);
}

static void add_chain(const struct form *form, struct test_case *test)
{
    const struct form_operand *from = test->from, *to = test->to;
    struct test_builder builder = test_start_builder(form, test);
    builder.spare_register = test_allocate_register(&builder, FILE_GENERAL);
    if (form->input_class == INPUT_FLOAT_DIVISION && form->operands[0].is_read && from != to &&
        needs_reset(&builder, &form->operands[0])) {
        builder.dividend_register = test_allocate_register(&builder, FILE_VECTOR);
        test_init_operand(&builder, &form->operands[0], builder.dividend_register);
    }
    test_init_operands(&builder);

    bool is_same_file = from->file == to->file && !from->is_pointer && !from->is_written;
    if (from == to)
        add_self_chain(&builder);
    else if (is_same_file && !from->is_fixed && !to->is_fixed)
        add_swapped_pair(&builder);
    else if (is_same_file && from->file == FILE_VECTOR)
        add_shared_register_chain(&builder);
    else
        add_linked_chain(&builder);
    test->is_paddable = from->file == to->file && to->file >= FILE_VECTOR && to->file <= FILE_MMX;
    /* Intel renames AH separately, and merges it when a link reads RAX. */
    test->is_upper_bound |= form_matches_mnemonic(form, "lahf sahf");
}

static bool is_measurable_pair(const struct form *form, const struct form_operand *from,
                               const struct form_operand *to)
{
    if (!from->is_read || !to->is_written || form_consumes_operand(form, from) ||
        form_consumes_operand(form, to))
        return false;
    /* A shift only passes its input flags through to its output flags. */
    if (from->file == FILE_FLAGS && from != to && !form->decoded.instruction.cpu_flags->tested)
        return false;
    /* A load after a non-temporal store goes to memory, and need not wait for a masked store. */
    return to->file != FILE_MEMORY || !(from->is_pointer || from->file == FILE_MASK ||
                                        form_matches_mnemonic(form, "*movnt* movdiri"));
}

void test_list_add_latencies(const struct form *form, struct test_list *tests)
{
    EACH_OPERAND (operand, form)
        if (operand->is_pointer && operand->is_written)
            return;
    EACH_OPERAND (to, form)
        EACH_OPERAND (from, form)
            for (enum input_data data = DATA_FAST;
                 is_measurable_pair(form, from, to) && data <= form_depends_on_data(form); data++)
                add_chain(form, test_list_add_case(tests, from, to, data));
}
