/* Finds the function and the source line at which a kernel faulted or timed out. */
#pragma once

#include "bench/codegen/harness.h"

/*
 * Sets `source` and `caller` of the located `fault`, which ended a run of `harness`, as far as the
 * kernel's debug information and its stack allow.
 */
void fault_find_source(struct harness *harness, struct fault_info *fault);

/* Appends text such as ", in strlen, called from f at k.c:7" to `out`, if `fault` has any. */
void fault_describe_source(const struct fault_info *fault, struct text *out);

/* Appends the members "function", "file", "line" and "caller" that `fault` has to `out`. */
void fault_write_source(const struct fault_info *fault, struct text *out);
