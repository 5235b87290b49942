/* Runs a link through the cache, and reports which files it used. */
#pragma once

#include "host/compiler/source/driver.h"

/* An object in memory, or an archive on disk. */
struct link_input {
    const char *name; /* for messages */
    const char *path; /* of an archive; null for an object */
    struct bytes object;
    bool is_whole;    /* link every member of the archive, not only those that are needed */
    bool has_bitcode; /* of LLVM, which only a link with -flto accepts */
};

struct link_inputs {
    struct link_input *items;
    size_t count;
};

struct link_command {
    const struct driver *driver;
    struct string_list arguments;          /* the program and its options */
    struct link_inputs inputs;             /* they form a group, so their order does not matter */
    struct string_list libraries;          /* arguments at the end of that group */
    bool runs_driver;                      /* the program is the compiler driver, and not ld */
    struct string_list search_directories; /* where a new file could replace an implicit input */
};

struct link_result {
    struct bytes image;
    const char *messages;      /* with the inputs' names in place of temporary paths */
    struct library *libraries; /* the archives among the inputs, and others that supplied code */
    size_t library_count;
};

/*
 * Runs `command` and fills in `result`. On failure, returns false and sets the error of `compiler`
 * and the `messages` of `result`.
 */
bool linker_run(struct compiler *compiler, const struct link_command *command,
                struct link_result *result);
