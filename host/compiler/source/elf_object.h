/* Reads the parts of an ELF relocatable object that are needed to build a kernel. */
#pragma once

#include "host/compiler/source/source.h"
#include "lib/bytes.h"

/* In a table from section indices to fragments: the section is not part of the kernel. */
#define NO_FRAGMENT SIZE_MAX

struct relocation {
    size_t offset;
    unsigned type;
    size_t symbol;
    int64_t addend;
};

struct section {
    const char *name;
    const uint8_t *bytes; /* null for .bss and other sections without content */
    size_t size, align;
    bool is_allocated, is_code, is_thread_local, is_init_array;
    struct relocation *relocations;
    size_t relocation_count;
};

struct symbol {
    const char *name; /* for a section symbol, the section's name */
    enum { SYMBOL_UNDEFINED, SYMBOL_CONSTANT, SYMBOL_IN_SECTION, SYMBOL_UNSUPPORTED } kind;
    size_t section;
    int64_t value;
    size_t size; /* 0 if unknown */
    bool is_global;
};

struct object {
    struct section *sections;
    struct symbol *symbols;
    /* the text of each bc_ directive, without the prefix, in source order */
    const char **directives;
    size_t *fragment_sections; /* for each directive that starts a fragment, its section */
    uint32_t *text_offsets;    /* for each of those, the size of .text at the directive */
    size_t section_count, symbol_count, directive_count, fragment_count;
    size_t text_section; /* the index of .text, or 0 */
    struct bytes image;  /* the complete file */
};

/* Returns true if `section` of `object`, which came from assembly, holds code of a stage. */
bool object_is_stage_section(const struct object *object, size_t section);

/*
 * Reads `file` into `object`. Fails unless it is a valid object for the compiler's instruction set.
 */
bool object_read_elf(struct compiler *compiler, const struct memory_file *file,
                     struct object *object);
