/*
 * Decides which kernels an assembly text gives: itself, its marked regions, or the functions and
 * loops of compiler output. This runs no tool.
 */
#pragma once

#include "host/compiler/pasted/annotations.h"
#include "host/compiler/pasted/regions.h"

struct pasted_text {
    struct listing listing;
    struct annotations annotations;
    struct region_list regions; /* empty if the whole text is one kernel */
    const char *setup;          /* from the annotations, --once and --init */
    bool is_marked;             /* its regions come from markers */
    bool is_c_kernel;           /* it is compiler output that defines bc_body() */
};

/* Analyzes the GNU as text `source` into `pasted`. Fails for an invalid marker or annotation. */
bool pasted_analyze_source(struct compiler *compiler, const struct source *source,
                           struct pasted_text *pasted);

/* Returns the number of kernels of `pasted`. */
static inline size_t pasted_count_kernels(const struct pasted_text *pasted)
{
    return MAX(pasted->regions.count, 1);
}

/* Appends the assembler's input for kernel `index` of `pasted` to `out`. */
void pasted_write_kernel(const struct pasted_text *pasted, size_t index, struct text *out);

/* Returns the unique name of kernel `index` of `pasted`, whose file is called `file_name`. */
const char *pasted_get_kernel_name(const struct pasted_text *pasted, size_t index,
                                   const char *file_name);
