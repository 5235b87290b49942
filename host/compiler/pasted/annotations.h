/* llvm-exegesis's annotations, which give a snippet its registers and memory. */
#pragma once

#include "host/compiler/pasted/listing.h"

#define MAX_REGISTER_BYTES 64

struct annotations {
    const char *setup; /* the declarations and the init stage that they imply, or "" */
    struct fixed_mapping *mappings;
    size_t mapping_count;
    int loop_register; /* or -1 */
};

/* Reads the annotations of `listing`. Fails for one that is invalid or cannot take effect. */
bool annotations_read(const struct listing *listing, struct annotations *annotations,
                      struct error *error);

/* A hexadecimal value of an annotation. */
struct register_value {
    uint8_t bytes[MAX_REGISTER_BYTES]; /* little-endian, and padded with zeros */
    size_t digit_count;
};

/* The code that sets registers, in three parts that run in order, and its constants. */
struct register_setup {
    struct text special, general, stack_pointer, data;
    size_t constant_count;
};

/*
 * Each appends to `setup` the code that gives `value` to the register that LLVM calls `name`, which
 * is in lower case. Fails if the register is unknown or too narrow.
 */
bool x86_define_register(const char *name, const struct register_value *value,
                         struct register_setup *setup, struct error *error);
bool a64_define_register(const char *name, const struct register_value *value,
                         struct register_setup *setup, struct error *error);
