/*
 * Finds built-in kernels by name, group or glob, and defines the portrait: the default set of them.
 */
#pragma once

#include "bench/kernel/kernel.h"

#define PORTRAIT "portrait"

struct builtin_list {
    const struct builtin **items;
    size_t count;
};

/* Returns whether `kernel` is a built-in one. */
bool builtin_has_kernel(const struct kernel *kernel);

/* Returns whether the built-in kernel `name` is part of the portrait. */
bool builtin_is_in_portrait(const char *name);
/*
 * Returns the sweep of `param` in the portrait. That is its default, except for the vector width
 * and the prefetch variant, where the portrait measures each choice and shows the best.
 */
const char *builtin_get_portrait_values(const struct param *param);

/*
 * Sets `matches`, allocated from `arena`, to the built-in kernels of `arch` that `pattern` selects.
 * `pattern` is a kernel's name, a group's name, a glob or PORTRAIT. Fails if none matches.
 */
bool builtin_find_kernels(struct arena *arena, const char *arch, const char *pattern,
                          struct builtin_list *matches, struct error *error);
