/* Instruction forms. A form is a mnemonic with one kind of each operand, such as `add r64, m64`. */
#pragma once

#include "arch/arch.h"
#include "lib/arena.h"
#include "lib/libc.h"
#include "lib/text.h"

#include <Zydis/Zydis.h>

#define ARITHMETIC_FLAGS                                                                           \
    (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |                   \
     ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

#define WIDE_NOP_OPCODE 0x1f

/* A sample encoding of a form. */
struct form_encoding {
    const char *name; /* "vaddps zmm{k}{z}, zmm, m32{1to16}" */
    const char *hint; /* a pseudo-prefix such as "{evex} ", if the name alone is ambiguous; or "" */
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisMnemonic mnemonic;
    ZydisISASet isa_set;
    ZydisISAExt extension;
    ZydisInstructionEncoding scheme;
};

/* Sets `*encodings` to all 64-bit forms that Zydis decodes, by mnemonic. Returns their count. */
size_t form_enumerate_all(struct arena *arena, struct form_encoding **encodings);

/* Writes the extension of `encoding`, such as "BMI2" or "AVX512BW", to `name` of `size` bytes. */
void form_get_extension(const struct form_encoding *encoding, char *name, size_t size);

/*
 * Appends the JSON members that describe the form `encoding` and its tests to `out`
 * (bench/kernel/form_format.h). `show_code` also prints the tests. Otherwise, if `cpu` is not null
 * and lacks the form, the tests are omitted.
 */
void form_serialize_tests(const struct form_encoding *encoding, bool show_code,
                          const struct cpu_info *cpu, struct text *out);

/* Appends the JSON members that all forms share to `out`: the links' tests, and the NOP padding. */
void form_serialize_common(struct text *out);

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Decodes the first instruction of the `size` `bytes` into `decoded`. False if it is invalid. */
bool form_decode_instruction(const uint8_t *bytes, size_t size, struct decoded *decoded);

/* Returns the name of `mnemonic` as GNU as spells it. */
const char *form_get_mnemonic_name(ZydisMnemonic mnemonic);

/* Appends the name of the form of `decoded` to `out`, without a hint. */
void form_format_name(const struct decoded *decoded, struct text *out);

/* Appends `decoded` to `out` in the Intel syntax of GNU as. */
void form_format_instruction(const struct decoded *decoded, struct text *out);

/* The location of a value. A latency within one register file can be measured exactly. */
enum register_file {
    FILE_GENERAL,
    FILE_FLAGS,
    FILE_VECTOR,
    FILE_MASK,
    FILE_MMX,
    FILE_X87,
    FILE_MEMORY
};

/*
 * A value that a form reads or writes. A memory operand has one each for its data, base and index.
 */
struct form_operand {
    char name[16]; /* "op1", "op2.base", "mask", "flags", "rdx" */
    enum register_file file;
    enum { PART_REGISTER, PART_BASE, PART_INDEX, PART_DATA } part;
    int request_index;        /* in the form's `request`, or -1 for a hidden operand */
    ZydisRegisterClass class; /* of a register */
    unsigned number;          /* of a fixed register */
    unsigned bits;
    bool is_fixed;
    bool is_read; /* a partial or conditional write also counts as a read */
    bool is_written;
    bool is_pointer; /* it must remain a valid address */
};

#define MAX_FORM_OPERANDS 16

/* The groups of forms that need special input values. */
enum input_class {
    INPUT_DEFAULT,
    INPUT_GATHER,
    INPUT_MASKED_MOVE,  /* a vector selects the elements to move */
    INPUT_ECX_SELECTOR, /* ECX selects the register to read */
    /* The timing of the remaining classes depends on the data. */
    INPUT_INTEGER_DIVISION,
    INPUT_FLOAT_DIVISION,
    INPUT_PDEP_PEXT,
};

struct form {
    const struct form_encoding *encoding;
    struct decoded decoded;
    ZydisEncoderRequest request;
    struct form_operand operands[MAX_FORM_OPERANDS];
    size_t operand_count;
    enum input_class input_class;
    bool is_integer;          /* it has only general registers, flags and memory */
    bool has_system_register; /* it uses a segment, control or other register outside those files */
};

/* Loops with the pointer `item` over the operands of `form`. */
#define EACH_OPERAND(item, form)                                                                   \
    for (auto item = (form)->operands; item < (form)->operands + (form)->operand_count; item++)

/* Fills in `form`, with all its explicit and hidden operands, from `encoding`. */
void form_analyze_encoding(const struct form_encoding *encoding, struct form *form);

/* Returns true if `operand` carries a dependency from one copy of its form to the next. */
static inline bool form_is_read_write(const struct form_operand *operand)
{
    return operand->is_read && operand->is_written;
}

/* Returns true if the mnemonic of `form` matches one of the space-separated `globs`. */
bool form_matches_mnemonic(const struct form *form, const char *globs);

/* Returns the reason why `form` cannot be measured, or null. */
const char *form_get_skip_reason(const struct form *form);

/* Appends the space-separated CPU features that `form` needs to `out`, for cpu_has_feature(). */
void form_format_requirements(const struct form *form, struct text *out);

/* A set of input values. A form whose timing is independent of its data uses only DATA_FAST. */
enum input_data { DATA_FAST, DATA_SLOW };

/* Returns the input class of `form`, from its mnemonic. */
enum input_class form_get_input_class(const struct form *form);

/* Returns true if the timing of `form` depends on its input values. */
static inline bool form_depends_on_data(const struct form *form)
{
    return form->input_class >= INPUT_INTEGER_DIVISION;
}

/*
 * Returns 64 bits of floating-point elements of `bits` bits each, as the `data` input of a division
 * or square root. `is_last_operand` selects the divisor or radicand.
 */
uint64_t form_get_float_value(unsigned bits, bool is_last_operand, enum input_data data);

/*
 * Returns the initial value of `operand` for `data`. In a vector or in memory, the 64 bits repeat.
 */
uint64_t form_get_initial_value(const struct form *form, const struct form_operand *operand,
                                enum input_data data);

/*
 * Returns true if `form` clears `operand`, as a gather does its mask, so each copy must reset it.
 */
bool form_consumes_operand(const struct form *form, const struct form_operand *operand);
