/* Compiles one C or C++ source file, through the cache. */
#pragma once

#include "host/compiler/source/driver.h"

struct c_unit {
    struct bytes object;   /* empty after a probe */
    struct tree_dump dump; /* null members unless gcc compiled C */
    /* It includes a header whose functions behave differently with a freestanding kernel's flags.
     */
    bool is_flag_dependent;
};

/* Returns the flags that `driver` compiles with, apart from its paths: the defaults and --cflags.
 */
struct string_list c_unit_get_flags(const struct compiler *compiler, const struct driver *driver,
                                    bool is_hosted);

/*
 * Compiles `source` into `unit`: if `is_hosted`, as part of an ordinary program, and otherwise as
 * code that needs no C library. Returns false and sets the error of `compiler` on failure.
 */
bool c_unit_compile(struct compiler *compiler, const struct source *source, bool is_hosted,
                    struct c_unit *unit);

/* Compiles `source` with a freestanding kernel's flags, and sets `*text` to its assembly. */
bool c_unit_generate_assembly(struct compiler *compiler, const struct source *source,
                              const char **text);
