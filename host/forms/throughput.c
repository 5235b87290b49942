/* Throughput tests: a sequence of independent copies of a form. */
#include "host/forms/test_case.h"

/*
 * Exceeds latency times port count for nearly every form, and is the most that 16 registers allow.
 */
#define MAX_COPIES 12

/* Each copy gets its own destination, even a write-only one: some CPUs have a false dependency. */
static bool is_rotated(const struct form_operand *operand)
{
    return !operand->is_fixed &&
           (operand->file == FILE_MEMORY ? form_is_read_write(operand) : operand->is_written);
}

/* A pointer that advances with every copy must be reset, or it would leave the cache. */
static bool is_advancing_pointer(const struct form_operand *operand)
{
    return operand->is_pointer && operand->is_written;
}

/*
 * Returns true if `operand` makes each copy depend on the last. Some CPUs keep the flags in one
 * register, so that writing some of them reads the rest.
 */
static bool serializes_copies(const struct form *form, const struct form_operand *operand)
{
    const ZydisAccessedFlags *flags = form->decoded.instruction.cpu_flags;
    if (operand->file == FILE_FLAGS && operand->is_written && !operand->is_read)
        return ~(flags->modified | flags->set_0 | flags->set_1 | flags->undefined) &
               ARITHMETIC_FLAGS;
    return operand->is_fixed && form_is_read_write(operand) && !operand->is_pointer &&
           (operand->file == FILE_GENERAL || operand->file == FILE_FLAGS);
}

static unsigned count_copies(const struct test_builder *builder)
{
    unsigned per_copy[FILE_MEMORY + 1] = {};
    unsigned copy_count = 1;
    EACH_OPERAND (operand, builder->form) {
        per_copy[operand->file] += is_rotated(operand);
        copy_count = is_rotated(operand) || is_advancing_pointer(operand) ? MAX_COPIES : copy_count;
    }
    for (enum register_file file = 0; file < FILE_MEMORY; file++)
        if (per_copy[file])
            copy_count =
                MIN(copy_count, 1 + test_count_free_registers(builder, file) / per_copy[file]);
    return copy_count;
}

static void rotate_destinations(struct test_builder *builder)
{
    const struct form *form = builder->form;
    EACH_OPERAND (operand, form) {
        unsigned *number = test_get_number(builder, operand);
        if (!is_rotated(operand))
            continue;
        *number = operand->file == FILE_MEMORY ? *number + MAX(operand->bits / 8, 8)
                                               : test_allocate_register(builder, operand->file);
        bool merges = operand->file == FILE_VECTOR && operand->bits < 128;
        if (operand->is_read && (merges || form->input_class == INPUT_FLOAT_DIVISION))
            test_init_operand(builder, operand, *number);
    }
}

static void add_stream(const struct form *form, struct test_case *test, bool adds_resets)
{
    struct test_builder builder = test_start_builder(form, test);
    struct listing copies[MAX_COPIES] = {};
    builder.spare_register = adds_resets && builder.allocated_masks[FILE_GENERAL] & BIT(RAX)
                                 ? test_allocate_register(&builder, FILE_GENERAL)
                                 : RAX;
    /* An offset of 0 is not printed, which would prevent the .irp form of the text. */
    EACH_OPERAND (operand, form)
        if (operand->file == FILE_MEMORY && is_rotated(operand))
            *test_get_number(&builder, operand) = MAX(operand->bits / 8, 8);
    test_init_operands(&builder);
    test->copy_count = count_copies(&builder);
    for (unsigned i = 0; i < test->copy_count; i++) {
        if (i > 0)
            rotate_destinations(&builder);
        EACH_OPERAND (operand, form)
            if (form_consumes_operand(form, operand) ||
                (adds_resets && serializes_copies(form, operand)))
                test_reset_operand(&builder, operand, builder.spare_register, &copies[i]);
        test_add_form(&builder, &copies[i]);
    }
    listing_append_parts(&test->body, copies, test->copy_count);
    EACH_OPERAND (operand, form)
        if (is_advancing_pointer(operand))
            test_reset_operand(&builder, operand, 0, &test->body);
    test->has_helpers = test->body.instruction_count > test->copy_count;
    for (unsigned i = 0; i < test->copy_count; i++)
        listing_free(&copies[i]);
}

/*
 * Breaking a dependency costs an instruction, so both variants are measured and the faster is used.
 */
void test_list_add_throughput(const struct form *form, struct test_list *tests)
{
    bool is_serialized = false;
    EACH_OPERAND (operand, form)
        is_serialized |= serializes_copies(form, operand);
    for (enum input_data data = DATA_FAST; data <= form_depends_on_data(form); data++)
        for (int adds_resets = 0; adds_resets <= is_serialized; adds_resets++)
            add_stream(form, test_list_add_case(tests, nullptr, nullptr, data), adds_resets);
}
