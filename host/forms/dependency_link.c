/*
 * Dependency links: the instructions that feed a form's output back to one of its inputs. Each test
 * counts its links, so that their latency can be subtracted.
 */
#include "host/forms/test_case.h"

/* The register that currently carries the dependency. */
struct location {
    enum register_file file;
    unsigned number;
};

/* Two XORs preserve the value of `to`, such as an address or a divisor. No CPU eliminates them. */
static void add_xors(struct test_case *test, unsigned to, unsigned from)
{
    ASSEMBLE(&test->body, XOR, R64(to), R64(from));
    ASSEMBLE(&test->body, XOR, R64(to), R64(from));
    test->link_counts[LINK_XORS]++;
}

static void add_compare(struct test_case *test, unsigned from)
{
    ASSEMBLE(&test->body, CMP, R64(from), IMM(1));
    test->link_counts[LINK_FLAGS]++;
}

/* Makes register `to` depend on one of the modified `flags`, without changing its value. */
static void add_conditional_move(struct test_case *test, unsigned to, ZydisAccessedFlagsMask flags)
{
    ZydisMnemonic move = flags & ZYDIS_CPUFLAG_ZF ? ZYDIS_MNEMONIC_CMOVZ : ZYDIS_MNEMONIC_CMOVO;
    if (flags & ZYDIS_CPUFLAG_CF)
        move = ZYDIS_MNEMONIC_CMOVB;
    ASSEMBLE_AS(&test->body, move, R64(to), R64(to));
    test->link_counts[LINK_FLAGS]++;
}

void test_build_link_chain(enum dependency_link link, struct test_case *test)
{
    if (link == LINK_XORS) {
        add_xors(test, RCX, RDX);
        add_xors(test, RDX, RCX);
    } else {
        add_compare(test, RCX);
        add_conditional_move(test, RCX, ZYDIS_CPUFLAG_CF);
    }
    test->copy_count = 2;
}

static unsigned allocate_general_register(struct test_builder *builder, uint64_t value)
{
    unsigned number = test_allocate_register(builder, FILE_GENERAL);
    listing_load_immediate(&builder->test->init, number, value);
    return number;
}

/* The load is no wider than the preceding store, so that store forwarding works. */
static struct location add_load(struct test_builder *builder, const struct form_operand *memory,
                                struct location destination)
{
    struct listing *body = &builder->test->body;
    unsigned bits = memory->bits;
    builder->test->is_upper_bound = true;
    if (destination.file == FILE_VECTOR && bits >= 32) {
        if (bits >= 128)
            ASSEMBLE_VECTOR(builder, body, MOVUPS, XMM(destination.number), MEM(0, 128));
        else
            ASSEMBLE_VECTOR(builder, body, MOVD, XMM(destination.number), MEM(0, 32));
        return destination;
    }
    unsigned number = test_allocate_register(builder, FILE_GENERAL);
    if (bits < 32)
        ASSEMBLE(body, MOVZX, R32(number), MEM(0, bits));
    else
        ASSEMBLE(body, MOV, bits == 32 ? R32(number) : R64(number), MEM(0, MIN(bits, 64)));
    return (struct location){FILE_GENERAL, number};
}

static unsigned move_to_general(struct test_builder *builder, struct location from)
{
    struct test_case *test = builder->test;
    if (from.file == FILE_GENERAL)
        return from.number;
    if (from.file == FILE_FLAGS) {
        unsigned number = allocate_general_register(builder, 0);
        add_conditional_move(test, number, builder->form->decoded.instruction.cpu_flags->modified);
        return number;
    }
    unsigned number = test_allocate_register(builder, FILE_GENERAL);
    if (from.file == FILE_VECTOR)
        ASSEMBLE_VECTOR(builder, &test->body, MOVD, R32(number), XMM(from.number));
    else if (from.file == FILE_MASK)
        ASSEMBLE(&test->body, KMOVW, R32(number), MASK(from.number));
    else
        ASSEMBLE(&test->body, MOVD, R32(number), MMX(from.number));
    test->link_counts[LINK_CROSSING]++;
    return number;
}

static void move_from_general(struct test_builder *builder, unsigned from, struct location to)
{
    struct test_case *test = builder->test;
    if (to.file == FILE_GENERAL)
        add_xors(test, to.number, from);
    else if (to.file == FILE_FLAGS)
        add_compare(test, from);
    else if (to.file == FILE_VECTOR)
        ASSEMBLE_VECTOR(builder, &test->body, MOVD, XMM(to.number), R32(from));
    else if (to.file == FILE_MASK)
        ASSEMBLE(&test->body, KMOVW, MASK(to.number), R32(from));
    else
        ASSEMBLE(&test->body, MOVD, MMX(to.number), R32(from));
    test->link_counts[LINK_CROSSING] += to.file > FILE_FLAGS;
}

/* Appends a single move between the two register files. Returns false if none exists. */
static bool try_direct_move(struct test_builder *builder, struct location from, struct location to)
{
    struct listing *body = &builder->test->body;
    ZydisRegisterClass widest =
        test_get_vector_class(builder->form->decoded.instruction.avx.vector_length);
    /* A test against a register of zeros leaves every element of the mask set. */
    if (from.file == FILE_VECTOR && to.file == FILE_MASK)
        ASSEMBLE(body, VPTESTNMB, MASK(to.number), MASK(0), REG(widest, from.number),
                 REG(widest, test_allocate_register(builder, FILE_VECTOR)));
    else if (from.file == FILE_MASK && to.file == FILE_VECTOR)
        ASSEMBLE(body, VPMOVM2D, XMM(to.number), MASK(from.number));
    else if (from.file == FILE_VECTOR && to.file == FILE_MMX)
        ASSEMBLE(body, MOVDQ2Q, MMX(to.number), XMM(from.number));
    else if (from.file == FILE_MMX && to.file == FILE_VECTOR)
        ASSEMBLE(body, MOVQ2DQ, XMM(to.number), MMX(from.number));
    else
        return false;
    builder->test->link_counts[LINK_CROSSING]++;
    return true;
}

static void add_link(struct test_builder *builder, struct location from, struct location to)
{
    if (from.file == FILE_FLAGS && to.file == FILE_GENERAL)
        add_conditional_move(builder->test, to.number,
                             builder->form->decoded.instruction.cpu_flags->modified);
    else if ((from.file != to.file || from.number != to.number) &&
             !try_direct_move(builder, from, to))
        move_from_general(builder, move_to_general(builder, from), to);
}

/* The store is at least as wide as the following load, so that store forwarding works. */
static void add_store(struct test_builder *builder, struct location from,
                      const struct form_operand *memory)
{
    struct test_case *test = builder->test;
    test->is_upper_bound = true;
    if (from.file == FILE_VECTOR || memory->bits > 64) {
        struct location vector = from;
        if (from.file != FILE_VECTOR)
            vector = (struct location){FILE_VECTOR, test_allocate_register(builder, FILE_VECTOR)};
        add_link(builder, from, vector);
        test_store_vector(builder, &test->body, vector.number, memory->bits);
    } else if (from.file == FILE_MMX) {
        ASSEMBLE(&test->body, MOVQ, MEM(0, 64), MMX(from.number));
    } else if (builder->form->input_class == INPUT_INTEGER_DIVISION) {
        unsigned divisor = allocate_general_register(
            builder, form_get_initial_value(builder->form, memory, test->data));
        add_xors(test, divisor, from.number);
        ASSEMBLE(&test->body, MOV, MEM(0, 64), R64(divisor));
    } else {
        unsigned number = move_to_general(builder, from);
        ASSEMBLE(&test->body, MOV, MEM(0, 64), R64(number));
    }
}

void test_add_link(struct test_builder *builder, const struct form_operand *output,
                   const struct form_operand *input)
{
    struct location from = {output->file, *test_get_number(builder, output)};
    struct location to = {input->file, *test_get_number(builder, input)};
    if (to.file == FILE_MEMORY)
        add_store(builder, from, input);
    else
        add_link(builder, from.file == FILE_MEMORY ? add_load(builder, output, to) : from, to);
}
