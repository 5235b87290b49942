/* Generates the small kernels that measure the throughput and latencies of a form. */
#pragma once

#include "bench/kernel/form_format.h"
#include "host/forms/assembler.h"

/* One kernel. One copy of the form takes (cycles - cycles of the links) / copy_count. */
struct test_case {
    const struct form_operand *from, *to; /* the latency's input and output; null for throughput */
    enum input_data data;
    struct listing init, body;
    unsigned copy_count;
    unsigned link_counts[LINK_KIND_COUNT]; /* the chain's dependency links, by kind */
    bool is_upper_bound;                   /* other latencies may add to the result */
    bool has_helpers;                      /* the body has other instructions too */
    bool is_paddable;                      /* see `padding` in bench/kernel/form_format.h */
};

/* The tests of one form. Those with the same `from` and `to` are adjacent; throughput is first. */
struct test_list {
    struct arena arena;
    struct test_case *items;
    size_t count;
};

/* Initializes `tests` with all tests of `form`, which must have no skip reason. */
void test_list_generate(const struct form *form, struct test_list *tests);

/* Frees `tests` and their code. */
void test_list_free(struct test_list *tests);

/* The rest is internal to the test generators. */

/* Appends an empty test to `tests` and returns it. The pointer is valid until the next call. */
struct test_case *test_list_add_case(struct test_list *tests, const struct form_operand *from,
                                     const struct form_operand *to, enum input_data data);

/* Appends the throughput tests of `form`, which is not x87, to `tests`. */
void test_list_add_throughput(const struct form *form, struct test_list *tests);

/* Appends a latency test to `tests` for each measurable input and output of `form`. */
void test_list_add_latencies(const struct form *form, struct test_list *tests);

/* Appends the throughput and latency tests of the x87 `form` to `tests`. */
void test_list_add_x87(const struct form *form, struct test_list *tests);

/* The register allocation of a test that is being generated. */
struct test_builder {
    const struct form *form;
    struct test_case *test;
    unsigned numbers[MAX_FORM_OPERANDS];   /* each operand's register, or memory offset */
    uint32_t allocated_masks[FILE_MEMORY]; /* the allocated registers of each file */
    uint64_t staged_value;                 /* the value last stored for loading a vector */
    unsigned spare_register;    /* a general register that may be zeroed to write the flags */
    unsigned dividend_register; /* a vector register that holds a dividend's initial value */
};

/* Returns a builder for `test` in which each register operand of `form` has its own register. */
struct test_builder test_start_builder(const struct form *form, struct test_case *test);

/* Returns the number of registers of `file` that `builder` can still allocate. */
unsigned test_count_free_registers(const struct test_builder *builder, enum register_file file);

/* Allocates the lowest free register of `file`, and returns its number. */
unsigned test_allocate_register(struct test_builder *builder, enum register_file file);

/* Returns a pointer to the register number, or memory offset, that is assigned to `operand`. */
static inline unsigned *test_get_number(struct test_builder *builder,
                                        const struct form_operand *operand)
{
    return &builder->numbers[operand - builder->form->operands];
}

/* Appends one copy of the form to `out`, with the registers that are currently assigned. */
void test_add_form(const struct test_builder *builder, struct listing *out);

/* Appends init code that gives the register or offset `number` the initial value of `operand`. */
void test_init_operand(struct test_builder *builder, const struct form_operand *operand,
                       unsigned number);

/* Calls test_init_operand() for each operand that the form reads. */
void test_init_operands(struct test_builder *builder);

/*
 * Appends code to `out` that restores the initial value of `operand`, which breaks the dependency
 * chain through it. For the flags, `spare` is a register to zero; for a vector, it holds the value.
 */
void test_reset_operand(struct test_builder *builder, const struct form_operand *operand,
                        unsigned spare, struct listing *out);

/* As ASSEMBLE, in SSE or AVX to match the form: mixing the two encodings incurs a penalty. */
#define ASSEMBLE_VECTOR(builder, listing, MNEMONIC, ...)                                           \
    ASSEMBLE_AS(listing,                                                                           \
                (builder)->form->encoding->scheme < ZYDIS_INSTRUCTION_ENCODING_XOP                 \
                    ? ZYDIS_MNEMONIC_##MNEMONIC                                                    \
                    : ZYDIS_MNEMONIC_V##MNEMONIC,                                                  \
                __VA_ARGS__)

/* Returns the narrowest vector register class that holds `bits` bits. */
ZydisRegisterClass test_get_vector_class(unsigned bits);

/* Appends a store of vector register `number`, at least `bits` bits wide, at R14 to `out`. */
void test_store_vector(struct test_builder *builder, struct listing *out, unsigned number,
                       unsigned bits);

/* Appends instructions to the body that make the operand `input` depend on `output`. */
void test_add_link(struct test_builder *builder, const struct form_operand *output,
                   const struct form_operand *input);

/* Fills in `test` with a chain of two links of the kind `link`, to measure their latency. */
void test_build_link_chain(enum dependency_link link, struct test_case *test);
