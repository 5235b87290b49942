/* Analyzes the text that GCC's -fdump-tree options write for C files. */
#pragma once

#include "lib/arena.h"

/* The dumps of one translation unit. */
struct tree_dump {
    const char *original;  /* -fdump-tree-original: every function, as it was written */
    const char *optimized; /* -fdump-tree-optimized-vops: the remaining functions, as GIMPLE */
};

/* Advances `*cursor` to the next function of a dump, and returns its name; null after the last. */
const char *tree_dump_read_function_name(struct arena *arena, const char **cursor);

/*
 * Returns a description of the work that the optimizer removed from bc_body, or null if `units`
 * show none. `params` are the names of the kernel's parameters.
 */
const char *tree_dump_find_eliminated_work(struct arena *arena, const struct tree_dump *units,
                                           size_t unit_count, const char *const *params,
                                           size_t param_count);
