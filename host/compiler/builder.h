/*
 * Builds a kernel from an ELF object. This header is internal to host/compiler. On failure, a
 * function returns false and sets the error of its `builder` or `compiler`.
 */
#pragma once

#include "host/compiler/source/elf_object.h"

/* barecount.h refers to a declared name through a symbol with this prefix. */
#define VALUE_PREFIX "bc.value."

/* The names of the stage functions of a C kernel. A null ends them. */
extern const char *const c_stage_names[];

/* The meaning of a name that a directive declared. */
struct definition {
    const char *name;
    enum fixup_target target; /* TARGET_KIND_COUNT for a constant */
    size_t index;             /* or the constant's value */
};

/* A file that a directive loaded. */
struct input_file {
    const char *path; /* as the directive gives it */
    size_t fragment_index;
};

struct builder {
    struct arena *arena;
    struct error *error;
    const struct source *source;
    const struct object *object;
    struct kernel *kernel;
    const struct isa *isa;
    struct compiler *compiler;
    const char *error_token; /* the source word that `error` refers to, or null */

    /* In order of discovery, until builder_finish_kernel() sorts them by stage. */
    struct fragment *fragments;
    size_t fragment_count;
    size_t *section_fragments; /* for each section, its fragment or NO_FRAGMENT */
    struct definition *definitions;
    size_t definition_count;
    struct input_file *inputs;
    size_t input_count;
    struct param params[KERNEL_MAX_PARAMS];
    struct buffer buffers[KERNEL_MAX_BUFFERS];
    struct expectation expectations[KERNEL_MAX_EXPECTATIONS];
    struct output outputs[KERNEL_MAX_OUTPUTS];
    struct output_array output_arrays[KERNEL_MAX_ARRAYS];
    struct figure figures[KERNEL_MAX_FIGURES];
    struct confirmation confirmations[KERNEL_MAX_CONFIRMATIONS];
    const char *confirmed_names[KERNEL_MAX_CONFIRMATIONS]; /* each confirmation's figure name */

    size_t *pending_sections; /* sections with a fragment, whose relocations must be converted */
    size_t pending_count;
    size_t *got_slots; /* fragments that hold an address for position-independent code */
    size_t got_slot_count;
    size_t byte_count, zero_count;
    struct string_list undefined_symbols; /* of a basic block */
    struct fixup *patches;                /* of a hosted kernel */
};

/* Returns a builder that will fill in `kernel` from `object`, which was compiled from `source`. */
struct builder *builder_create(struct compiler *compiler, const struct source *source,
                               const struct object *object, struct kernel *kernel);

/* Appends `fragment`, and returns its index. */
size_t builder_add_fragment(struct builder *builder, struct fragment fragment);

/* Appends the object's section `index` as a fragment of `stage`, and returns the fragment's index.
 */
size_t builder_add_section(struct builder *builder, size_t index, enum stage stage);

/* Adds `byte_count` and `zero_count` to the kernel's size. Fails if either exceeds its limit. */
bool builder_reserve_bytes(struct builder *builder, size_t byte_count, size_t zero_count);

/* Adds the sections that the fragments refer to, transitively, and completes the kernel. */
bool builder_finish_kernel(struct builder *builder);

/* Returns the arguments of `directive` if its keyword is `keyword`, and else null. */
const char *directive_get_arguments(const char *directive, const char *keyword);

/* Applies `directive`, which is any that does not start a fragment. Fails if it is invalid. */
bool directive_apply(struct builder *builder, const char *directive);

/* Apply the directives of these names, given their `fields`. "function" is BC_AT. */
bool directive_handle_address(struct builder *builder, const char **fields);
bool directive_handle_executable(struct builder *builder, const char **fields);
bool directive_handle_alias(struct builder *builder, const char **fields);
bool directive_handle_physical(struct builder *builder, const char **fields);
bool directive_handle_function(struct builder *builder, const char **fields);

/* Declares the parameter `name` with the default sweep `values`. Fails if the name is unusable. */
bool builder_declare_param(struct builder *builder, const char *name, const char *values);

/* Defines `name` as `index` of `target`. Fails if the name is unusable, or is defined already. */
bool builder_define_name(struct builder *builder, const char *name, enum fixup_target target,
                         size_t index);

/* Returns the definition that a directive gave to `name`, or null. */
const struct definition *builder_find_definition(const struct builder *builder, const char *name);

/* After all directives: checks each figure's formula, and finds each confirmation's figure. */
bool builder_resolve_figures(struct builder *builder);

/* Evaluates each expression of the directives once, so that an error shows before anything runs. */
bool builder_check_expressions(struct builder *builder);

/* Fails for a symbol that has the bc_ prefix but is no stage, or that overrides a declared name. */
bool builder_check_symbol_names(struct builder *builder);

/* Fails if the C function `name` has the bc_ prefix but is not a stage with external linkage. */
bool builder_check_function_name(struct builder *builder, const char *name);

/* Marks the x86 jumps that the linker may shorten. Returns false if the source prevents one. */
bool x86_mark_jumps(struct builder *builder);

/* Assembles `source` and reads the result into `object`, unless that is null. */
bool assembly_compile_object(struct compiler *compiler, const struct source *source,
                             struct object *object);

/*
 * Builds the kernel from the `count` directives of the object that start at index `first`. Several
 * kernels can share an object only if each of their directives starts a fragment.
 */
bool assembly_build_kernel(struct builder *builder, size_t first, size_t count);

/* Compiles `source` and the --link files, and links them into `object`, unless that is null. */
bool c_kernel_compile_object(struct compiler *compiler, const struct source *source,
                             struct object *object);

/* Builds a kernel whose stages call the object's bc_ functions. */
bool c_kernel_build(struct builder *builder);

/* If the job's session has a buffer `name`, declares it for the kernel. Fails at a limit. */
bool builder_declare_session_buffer(struct builder *builder, const char *name);
