/* Compiles a source that may give several kernels: marked regions, functions or loops. */
#pragma once

#include "host/compiler/compiler.h"

/*
 * Appends the kernels of `source` to `kernels`, each with the job's --once and --init. A C source
 * is compiled to assembly, to find its markers.
 */
bool assembly_file_compile(struct compiler *compiler, const struct source *source,
                           struct kernel_list *kernels);

/*
 * Returns true if the raw code in the file at `path` has a pair of IACA's markers, and then sets
 * `source` to a text with the bytes between each pair. An unreadable file has none.
 */
bool assembly_file_read_marked_bytes(struct compiler *compiler, const char *path,
                                     struct source *source);
