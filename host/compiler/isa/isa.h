/* What the compiler needs to know about each instruction set. */
#pragma once

#include "bench/kernel/kernel.h"
#include "host/compiler/isa/code_summary.h"
#include "host/compiler/isa/extensions.h"
#include "host/compiler/isa/instruction.h"
#include "lib/libc.h"
#include "lib/string_list.h"

struct isa {
    const char *name;
    unsigned elf_machine; /* e_machine of its objects */

    const char *assembler_flag; /* makes GNU as accept every instruction */
    const char *prelude;        /* its directives, as GNU as macros */
    const char *comment_prefix; /* starts a comment in the middle of a line */

    const char *c_flag;            /* turns off the distribution's control-flow hardening */
    const char *freestanding_flag; /* what a kernel without a C library needs besides */
    int c_loop_register;           /* a callee-saved register */

    uint64_t pause_marker, resume_marker; /* the bytes that bc_pause and bc_resume emit */
    uint32_t append_marker;               /* those of bc_append, before the address of its array */

    /*
     * Sets `*kind` for the ELF relocation `type`, and `*is_got` if the field refers to a GOT slot
     * that holds the target's address. Fails for a type that the target cannot link.
     */
    bool (*get_fixup_kind)(unsigned type, enum fixup_kind *kind, bool *is_got, struct error *error);

    /*
     * Returns a fragment of `stage` that calls a C function, with `fixup` as its only fixup. The
     * caller sets the fixup's index, and adds the function's offset to its addend.
     */
    struct fragment (*create_call)(enum stage stage, struct fixup *fixup);

    /* Returns true if the assembler reads `name` as a register or an operator. */
    bool (*is_reserved)(const char *name);

    /* Returns the name of the CPU feature `index`, or null after the last. */
    const char *(*get_feature_name)(size_t index);

    /*
     * Sets the instruction count and the unused registers of `fragment` of `kernel`. Fails for code
     * that is almost certainly a mistake, and may set `*error_token` to the source word at fault.
     */
    bool (*inspect_fragment)(const struct kernel *kernel, struct fragment *fragment,
                             const char **error_token, struct error *error);

    /* Is x86_find_features() or a64_find_features(). */
    size_t (*find_features)(const uint8_t *bytes, size_t size, const char **features);

    /* Is x86_summarize_function() or a64_summarize_function(). */
    struct code_summary (*summarize_function)(struct bytes code);

    /* Returns a register that `kernel` leaves free for the loop counter, or -1. */
    int (*choose_loop_register)(const struct kernel *kernel);

    /*
     * Appends the instruction, marker or invalid byte at `offset` of `fragment` to `out`, and
     * returns its size. Calls must proceed in order from offset 0.
     */
    size_t (*disassemble)(const struct fragment *fragment, size_t offset, struct text *out);

    /* Describes the first instruction of the `size` `bytes`. */
    struct instruction (*describe_instruction)(const uint8_t *bytes, size_t size);

    /*
     * Replaces an address in the instruction of `size` `bytes` that a basic block cannot use.
     * Returns whether there was one.
     */
    bool (*relocate_instruction)(uint8_t *bytes, size_t size);

    /*
     * If the instruction of `size` `bytes` is an access that may skip its page fault, such as a
     * prefetch, replaces it by one that faults and changes no register. Returns whether it was.
     */
    bool (*expose_fault)(uint8_t *bytes, size_t size);

    /* Overwrites the instruction of `size` `bytes` with a NOP. */
    void (*fill_nops)(uint8_t *bytes, size_t size);

    const uint8_t *return_code; /* a function that only returns */
    size_t return_size;
};

extern const struct isa isa_x86_64, isa_aarch64;

/* The files of include/, which are embedded in the command. */
extern const char gas_directives[], gas_prelude_x86_64[], gas_prelude_aarch64[];
extern const char nasm_prelude[];

/* Returns the instruction set that `arch` names: "aarch64", or else x86-64. */
const struct isa *isa_find_by_name(const char *arch);

/* Returns the program name of `tool` (gcc or a binutils tool) for `isa`, with any cross prefix. */
const char *isa_get_tool(struct arena *arena, const struct isa *isa, const char *tool);

/* Returns "bc_pause" or "bc_resume" if that marker is at `offset` of `fragment`, and else null. */
static inline const char *isa_get_marker(const struct isa *isa, const struct fragment *fragment,
                                         size_t offset)
{
    uint64_t word = 0;
    if (fragment->size - offset >= MARKER_SIZE)
        memcpy(&word, fragment->bytes + offset, MARKER_SIZE);
    if (word == isa->pause_marker)
        return "bc_pause";
    return word == isa->resume_marker ? "bc_resume" : nullptr;
}

/* Returns fixup `*index` of `fragment` and advances `*index`, if it starts before `end`; else null.
 */
const struct fixup *isa_next_fixup(const struct fragment *fragment, size_t *index, size_t end);

/* Adds a fixup for each pause or resume marker of `fragment`, and sorts all its fixups. */
void isa_add_markers(struct arena *arena, const struct isa *isa, struct fragment *fragment);

/*
 * Counts the instructions of each code fragment of `kernel`, and maps their CPU features. Fails as
 * the `inspect_fragment` of `isa` does.
 */
bool isa_inspect_kernel(struct arena *arena, const struct isa *isa, struct kernel *kernel,
                        const char **error_token, struct error *error);

/* Returns true if the `length` bytes of `name` are an x86 register, in any letter case. */
bool x86_is_register(const char *name, size_t length);

/* Returns true if a linear sweep of the body of `kernel` finds an instruction that writes R15. */
bool x86_body_writes_r15(const struct kernel *kernel);

/* The members of isa_x86_64 and isa_aarch64 that decode instructions. */
typeof(*isa_x86_64.inspect_fragment) x86_inspect_fragment, a64_inspect_fragment;
typeof(*isa_x86_64.choose_loop_register) x86_choose_loop_register, a64_choose_loop_register;
typeof(*isa_x86_64.disassemble) x86_disassemble_instruction, a64_disassemble_instruction;
typeof(*isa_x86_64.describe_instruction) x86_describe_instruction, a64_describe_instruction;
typeof(*isa_x86_64.relocate_instruction) x86_relocate_instruction, a64_relocate_instruction;
typeof(*isa_x86_64.fill_nops) x86_fill_nops, a64_fill_nops;
typeof(*isa_x86_64.expose_fault) x86_expose_fault, a64_expose_fault;
