/* The compiler driver, gcc or clang: its command line, its flags and its identity for the cache. */
#pragma once

#include "host/compiler/source/source.h"
#include "host/os/cache.h"

/* Generous, because an amalgamated library or a link with LTO can take minutes. */
#define DRIVER_LIBRARY_TIMEOUT_SECONDS 600

/* The driver for one language. It compiles C++ too, since the language is always explicit. */
struct driver {
    const char *program;
    const char *version;  /* "gcc version 16.2.0 (Debian 16.2.0-1)" */
    const char *language; /* the argument of -x */
    bool is_clang;
    /* Covers the programs, their expanded flags, the environment and the working directory. */
    struct cache_key identity;

    /* The words of --cflags, by purpose. The lists of libraries start with those of the job. */
    struct string_list flags, link_flags;
    struct string_list libraries, library_directories, link_files;
    struct string_list whole_archives; /* the libraries and files that follow --whole-archive */
    bool uses_lto;
};

/*
 * Returns the driver of `compiler` for `language`, which is C or C++. Returns null, and sets the
 * compiler's error, if it cannot be run.
 */
const struct driver *driver_get(struct compiler *compiler, enum language language);

/* Returns the start of a command line: the program of `driver`, and the target if it needs one. */
struct string_list driver_start_command(const struct compiler *compiler,
                                        const struct driver *driver);

/* Appends the items of `list` to the command line `arguments`. */
void driver_add_list(struct arena *arena, struct string_list *arguments,
                     const struct string_list *list);

/* Returns true if `name`, a library or a link file of `driver`, follows --whole-archive. */
bool driver_is_whole_archive(const struct driver *driver, const char *name);

/* Appends to `probes` each file that a word of `flags` may name, as in -specs=FILE or @FILE. */
void driver_add_flag_files(struct arena *arena, const struct string_list *flags,
                           struct string_list *probes);

/* Adds the identity of the executable `program` to `key`, searching PATH as a shell does. */
void driver_add_program_to_key(struct cache_key *key, const char *program);

/* Runs `arguments` as subprocess_execute() does, with merged and untranslated `output`. */
bool driver_run_untranslated(const char *const *arguments, struct text *output,
                             struct error *error);

/*
 * Returns the output of `driver` with its flags and the null-terminated `words`, such as
 * -print-search-dirs, without the last newline. It is cached, and empty if the driver fails.
 */
const char *driver_query(struct compiler *compiler, const struct driver *driver,
                         const char *const *words);
