/* Generates a kernel's debug information (bench/kernel/debug_info.h) from its symbols and DWARF. */
#pragma once

#include "bench/kernel/debug_info.h"
#include "host/compiler/source/elf_object.h"

struct debug_state {
    /* The caller of debug_generate_info() sets these. */
    struct arena *arena;
    const struct isa *isa;
    const struct source *source;
    const struct kernel *kernel; /* with its fragments in their final order, or its program */
    struct bytes image;          /* the ELF file */
    bool is_detailed;            /* include the texts of instructions and lines, for `profile` */
    /* Unless the kernel is hosted. */
    const struct object *object;
    const size_t *section_fragments; /* for each section, its fragment or NO_FRAGMENT */

    struct debug_info info;
    size_t *sections;       /* for each fragment, its section; 0 if the compiler generated it */
    uint32_t *code_offsets; /* for each fragment, the code offset of its first byte */
    /* For each of `code_size` code offsets: its innermost scope, its line and `is_own`. */
    uint32_t *byte_scopes, *byte_lines;
    bool *own_bytes;
    uint32_t code_size;

    void *function_tree, *line_tree; /* for tsearch() */
    struct source_file {
        struct string_list lines;
        bool is_system;
    } *files; /* for each file of `info` */
    struct dwarf_reader *dwarf;
};

/* Returns the serialized debug information of the kernel of `state`. */
const char *debug_generate_info(struct debug_state *state);

/* Sets `code_size` of `state`, and allocates its arrays of that size, with no scope or line. */
void debug_allocate_code_maps(struct debug_state *state);

/*
 * Adds rows without text for the code offsets from `start` to `end` that have a scope. In the
 * DWARF, the address of each is `base` plus the offset.
 */
void debug_add_range_rows(struct debug_state *state, uint64_t base, uint32_t start, uint32_t end);

/* Returns the `info` of `state` as text, and frees the search trees of `state`. */
const char *debug_serialize_info(struct debug_state *state);

/* Returns the source's name for the function `symbol`, without a suffix such as ".cold". */
const char *debug_demangle(struct arena *arena, const char *symbol);

/* Returns true if `path` is that of a memory file, whose name is a descriptor number. */
bool debug_is_memory_file_name(const char *path);

/* Appends the `offset`, `bytes` and `text` of an instruction to `out`, as --show-code prints them.
 */
void debug_format_instruction(size_t offset, struct bytes bytes, const char *text,
                              struct text *out);

/* Appends a disassembly comment to `out` that names the target of `fixup` in `kernel`. */
void debug_format_fixup(const struct kernel *kernel, const struct fixup *fixup, struct text *out);

/*
 * Adds a scope for the function `name`, inlined in the scope `parent` or DEBUG_NONE, and returns
 * its index. `file`, which may be null, distinguishes functions with the same name.
 */
uint32_t debug_add_scope(struct debug_state *state, const char *name, const char *file,
                         uint32_t parent);

/* Returns the index of line `number` of `file`, and adds the line with its text if it is new. */
uint32_t debug_add_line(struct debug_state *state, const char *file, uint32_t number);

/* Adds the data symbols of the `object` of `state` to its `info`. */
void debug_add_object_symbols(struct debug_state *state);

/* Frees the search trees of `state`. */
void debug_free_names(struct debug_state *state);

/* Opens the DWARF of `image`, and assigns code to the lines and scopes that it describes. */
void debug_open_dwarf(struct debug_state *state);

/* Returns the address that the DWARF gives to `fragment`, or 0 if it does not describe it. */
uint64_t debug_get_fragment_address(const struct debug_state *state, size_t fragment);

/* Returns the frame rule at `address`, and sets `*end` to the end of its range, or 0 if unknown. */
struct frame_rule debug_find_frame_rule(const struct debug_state *state, uint64_t address,
                                        uint64_t *end);

/* Releases what debug_open_dwarf() opened. */
void debug_close_dwarf(struct debug_state *state);
