/* The table of options, which the parser and --help both read. */
#pragma once

#include "bench/job/job.h"

/* The greatest `hash_order` in the table. */
#define MAX_HASH_ORDER 24

/* The C type of the member of struct job that an option sets. */
enum field_type {
    FIELD_FLAG,
    FIELD_CHOICE,
    FIELD_NUMBER,
    FIELD_SECONDS,
    FIELD_STRING,
    FIELD_STRING_LIST,
    FIELD_SWEEP,
    FIELD_METRICS,
    FIELD_REQUEST,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of the table's columns */
struct option {
    const char *name;
    char letter;          /* of the short form, or 0 */
    const char *argument; /* for --help; null for a flag. "a|b" lists an enumeration's choices */
    const char *help;     /* null hides the option */
    unsigned contexts;    /* the CONTEXT_ bits in which the option is valid */
    /* Validates `values`, one for each word of `argument`, and stores them in `job`. */
    bool (*apply)(struct job *job, const struct option *option, const char *const *values,
                  struct error *error);
    size_t field_offset;    /* of the member of struct job that `apply` sets */
    uint64_t min, max;      /* the range of a number */
    enum option_id id;      /* required if `modes` is not 0 */
    unsigned modes;         /* a bit for each enum mode in which the option is valid; 0 for all */
    bool is_privileged;     /* rejected in an untrusted job */
    bool affects_execution; /* so an untrusted job may use it only with built-in kernels */
    bool affects_results;   /* so it is in the plan's hash, and a change prevents resuming */
    enum field_type field_type;
    /*
     * The option's position in the hash input, from 1. With 0, which is right for a new option, it
     * is hashed only if it differs from its default, so existing jobs keep their hashes.
     */
    unsigned hash_order;
};

/* Ends with a row whose name is null. */
extern const struct option option_table[];
