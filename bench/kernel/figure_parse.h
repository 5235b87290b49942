/* Parses and checks the formula of a bc_figure. */
#pragma once

#include "bench/kernel/kernel.h"
#include "bench/syntax/formula.h"

enum figure_function {
    FUNCTION_STEP,
    FUNCTION_KNEE,
    FUNCTION_CLIMB,
    FUNCTION_LEVEL,
    FUNCTION_RISES,
    FUNCTION_AT,
    FUNCTION_LOWEST,
    FUNCTION_HIGHEST,
    FUNCTION_RATE,
    FUNCTION_OUTPUT,
    FUNCTION_CONSENSUS,
    FUNCTION_MARGIN,
    FUNCTION_FIGURE,
    FUNCTION_CLAIM,
    FUNCTION_UNKNOWN,
    FUNCTION_COUNT,
};

/* Returns the function called `name`, in any letter case, or FUNCTION_COUNT. */
enum figure_function figure_find_function(const char *name);

/*
 * Parses the formula of `figure` into `arena`, and checks its names, calls and claim against
 * `kernel`. Returns null with `error` set if any is invalid.
 */
const struct formula *figure_parse(struct arena *arena, const struct kernel *kernel,
                                   const struct figure *figure, struct error *error);
