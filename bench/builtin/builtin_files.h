/* The measurement and rule files that are built into the program. */
#pragma once

#include "lib/base.h"

struct builtin_file {
    const char *name, *text;
};

/* Returns the built-in measurement at `index`, or null past the last one. */
const struct builtin_file *builtin_get_measurement(size_t index);

/* Returns the text of the advisor's built-in rules. */
const char *builtin_get_rules(void);
