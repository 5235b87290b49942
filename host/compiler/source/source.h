/* A source text, the state of one compilation, and diagnostics that point into the source. */
#pragma once

#include "bench/job/job.h"
#include "host/compiler/isa/isa.h"
#include "host/compiler/source/tree_dump.h"
#include "host/compiler/syntax/statement.h"
#include "host/os/scoped.h"

#define SOURCE_MAX_SIZE (16 * MiB)

/* A declared name whose value is passed to the preprocessor and the assembler. */
struct constant {
    const char *name;
    int64_t value;
    bool is_deferred; /* it is defined too late, so that a tool fails if it needs the value */
};

struct compiler {
    struct arena *arena; /* owns everything that the compilation allocates */
    const struct job *job;
    struct error *error;

    const struct constant *constants;
    size_t constant_count;
    bool is_probing;       /* only the tools' success matters, and C is only preprocessed */
    struct text *warnings; /* collects each warning once; null to print them immediately */
    const struct driver *drivers[2]; /* for C and C++, once driver_get() has identified them */
    struct c_build *c_build;         /* of the C or C++ kernel that was compiled last */
};

enum language {
    LANGUAGE_NONE,
    LANGUAGE_GAS,
    LANGUAGE_GAS_CPP, /* .S: preprocessed first */
    LANGUAGE_NASM,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_BINARY
};

/* Returns true if `language` is C or C++. */
static inline bool language_is_c_family(enum language language)
{
    return language == LANGUAGE_C || language == LANGUAGE_CXX;
}

struct source {
    const char *name;
    const char *text; /* every line ends in LF */
    enum language language;
    bool is_generated;          /* the user did not write its lines, so profiles omit them */
    bool is_linked;             /* it is an additional file of a C kernel */
    bool is_compiler_output;    /* it is a C or C++ kernel, but its text is already assembly */
    bool has_words;             /* word parameters have been substituted in it */
    const char *directory;      /* the base of its relative paths */
    const char *const *origins; /* for a snippet, the option that each line came from; else null */
    /* If not null, the assembler reads this in place of `text`, to which its line numbers refer. */
    const char *input;
};

/* Returns the instruction set of the job of `compiler`. */
const struct isa *compiler_get_isa(const struct compiler *compiler);

/* Returns the program name of `tool` for that instruction set, as isa_get_tool() does. */
const char *compiler_get_tool(const struct compiler *compiler, const char *tool);

/* Returns true if the job of `compiler` needs kernels with debug information. */
bool compiler_needs_debug_info(const struct compiler *compiler);

/* Adds `warning` to the warnings of `compiler`, or prints it if they are not being collected. */
void compiler_add_warning(struct compiler *compiler, const char *warning);

/* Returns the name of an option in `options` that only C and C++ kernels use, or null. */
const char *compiler_find_c_option(const struct compile_options *options);

/* Returns the language that the extension of `path` implies. */
enum language source_get_language(const char *path);

/*
 * Returns a copy of `text` in which every line ends in LF. A byte-order mark outside quotes, which
 * results from concatenating files, starts a new line.
 */
const char *source_normalize_text(struct arena *arena, const char *text);

/* Reads the file at `path` into `source`, as UTF-8. Fails if it is unreadable or is not text. */
bool source_load(struct compiler *compiler, const char *path, struct source *source);

/*
 * Adds to `error` the location and text of the first line of `source` that uses `token`. If there
 * is none, or `token` is null, adds only the source's name. Always returns false.
 */
bool source_locate_error(const struct source *source, const char *token, struct error *error);

/*
 * Appends the diagnostics in `tool_output` to `out`, with references to the temporary file `path`
 * replaced by locations in `source`. Overwrites the newlines of `tool_output`.
 */
void source_rewrite_diagnostics(const struct source *source, const char *path,
                                struct text *tool_output, struct text *out);

/*
 * Assembles `source` into the ELF file `object`. The tool's output is appended to
 * `messages`; if that is null, it becomes a warning, or on failure the compiler's error.
 */
bool toolchain_translate_source(struct compiler *compiler, const struct source *source,
                                struct memory_file *object, struct text *messages);
