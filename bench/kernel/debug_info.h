/*
 * A kernel's debug information: instructions, source lines, functions and unwind rules. The command
 * generates it and embeds it in the kernel, so a target needs no source.
 *
 * A code offset is an offset into the concatenation of all the kernel's fragments. In a hosted
 * kernel it is an address minus PROGRAM_ADDRESS, and 0 stands for the body's call of the program.
 */
#pragma once

#include "bench/kernel/kernel.h"

#define DEBUG_NONE UINT32_MAX
#define DEBUG_INDIRECT (UINT32_MAX - 1)

/* How to find the caller's registers, from DWARF's call frame information. */
struct frame_rule {
    enum frame_base {
        FRAME_UNKNOWN,
        FRAME_SP,
        FRAME_FP,
        FRAME_ROOT, /* barecount's code that calls the body on another stack than the stages' */
        FRAME_BASE_COUNT
    } base;
    int32_t size; /* the caller's stack pointer is the base plus this */
    /* From the caller's stack pointer; 0 if the value is still in its register. */
    int32_t return_offset, fp_offset;
};

/*
 * One instruction, or without text all code up to the next row. Only a kernel that was compiled for
 * `profile` has texts and callees.
 */
struct debug_row {
    uint32_t code_offset, size;
    uint32_t scope, line; /* indices; `line` may be DEBUG_NONE */
    uint32_t callee;      /* a function index, DEBUG_INDIRECT, or DEBUG_NONE if not a call */
    struct frame_rule frame;
    bool is_own; /* it was compiled from the user's sources, and is not from a library */
    const char *text;
};

/* A function (`parent` is DEBUG_NONE), or a copy of one that is inlined in an earlier scope. */
struct debug_scope {
    uint32_t function, parent;
    uint32_t call_line; /* the index of the line that an inlined copy replaces, or DEBUG_NONE */
};

struct debug_line {
    uint32_t file, number;
    const char *text;
    bool is_system; /* it is in a header of the system, the compiler or barecount */
};

/* A variable or a label in static data. Only a kernel that was compiled for `profile` has them. */
struct debug_symbol {
    const char *name;
    uint32_t fragment; /* an index, which a reader must check; DEBUG_NONE in a hosted kernel */
    uint32_t offset;   /* in that fragment, or else from PROGRAM_ADDRESS */
    uint32_t size;
};

struct debug_info {
    const char **functions, **files;
    struct debug_scope *scopes;
    struct debug_line *lines;
    struct debug_row *rows; /* sorted by code offset */
    size_t function_count, file_count, scope_count, line_count, row_count;
    struct debug_symbol *symbols;
    size_t symbol_count;
};

/* Appends `info` to `out` as base64 text. */
void debug_info_write(const struct debug_info *info, struct text *out);

/* Parses `text` into `info`, allocating from `arena`. False if it is malformed or inconsistent. */
bool debug_info_parse(struct arena *arena, const char *text, struct debug_info *info);

/*
 * Parses the debug information of `kernel` into `info`, allocating from `arena`. If the kernel has
 * none, `info` describes only its stages. Returns false as debug_info_parse() does.
 */
bool debug_info_read(struct arena *arena, const struct kernel *kernel, struct debug_info *info);

/* Returns the last row of `info` that starts at or before `code_offset`, or null. */
const struct debug_row *debug_info_find_row(const struct debug_info *info, uint32_t code_offset);

/* Returns the index of the non-inlined function that contains `scope`. */
uint32_t debug_info_get_function(const struct debug_info *info, uint32_t scope);

/* Returns the code offset just after the last code of `kernel`. */
uint32_t kernel_get_code_size(const struct kernel *kernel);

/* Returns the code offset of the first byte of fragment `fragment_index` of `kernel`. */
uint32_t kernel_get_code_offset(const struct kernel *kernel, size_t fragment_index);
