/*
 * Compiles sources into kernels. Every kind of source becomes an ELF object, whose sections become
 * fragments and whose relocations become fixups. On failure, a function that takes a `compiler`
 * returns false and sets its error.
 */
#pragma once

#include "host/compiler/source/source.h"

#define SNIPPET_MAX_PARTS 16

/* The code of one stage of a snippet. */
struct snippet_part {
    enum stage stage;
    const char *origin; /* the option that gave it, for messages */
    const char *text;   /* assembly statements, or null for the raw bytes of the file at `path` */
    const char *path;
};

/* A kernel that is given on the command line. */
struct snippet {
    const char *name;
    struct snippet_part parts[SNIPPET_MAX_PARTS];
    size_t part_count;
    struct kernel *kernel; /* receives the result */
    bool is_intel_only;    /* AT&T syntax needs its directive */
};

/* The kernels that one request expands to. Zero-initialize it. */
struct kernel_list {
    struct kernel **items;
    size_t count;
};

/*
 * Replaces each snippet and source file that `job` requests by the code of its kernels, of which a
 * file may have several. Built-in names stay.
 */
bool compiler_compile_job(struct job *job, struct error *error);

/* Appends a zeroed kernel to `kernels`, and returns it for the caller to fill in. */
struct kernel *compiler_append_kernel(struct compiler *compiler, struct kernel_list *kernels);

/* Compiles `count` `snippets`, with as few runs of the assembler as possible. */
bool compiler_compile_snippets(struct compiler *compiler, const struct snippet *snippets,
                               size_t count);

/*
 * Compiles `source`, in assembly or C, into `kernel`. If it needs parameters as constants, the
 * kernel gets a variant for each combination of their values.
 */
bool compiler_compile_source(struct compiler *compiler, const struct source *source,
                             struct kernel *kernel);

/* Returns `kernel` as the JSON text of a REQUEST_CODE request, allocated in `arena`. */
const char *compiler_serialize_kernel(struct arena *arena, const struct kernel *kernel);

/* For --show-code: disassembles each kernel of `plan` to standard error. */
struct plan;
void compiler_show_code(const struct plan *plan);

/* Returns the source text of built-in kernel `index` of `arch`. The build generates this function.
 */
const char *compiler_get_builtin_source(const char *arch, size_t index);
