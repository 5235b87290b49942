/* Kernels from --hex, and from files that have one block of hexadecimal bytes on each line. */
#pragma once

#include "host/compiler/compiler.h"

/* Returns whether `request` is from --hex, or names a .hex or .csv file. */
bool hex_kernel_is_request(const struct request *request);

/* Returns whether `text` is hexadecimal bytes, and cannot be assembly. */
bool hex_kernel_is_bytes(const char *text);

/*
 * Appends a kernel to `kernels` for each block of `request`, with the stages of `setup`. That of
 * an invalid line of a file has an `error_message`. Fails if no block is valid.
 */
bool hex_kernel_compile_request(struct compiler *compiler, const struct request *request,
                                const struct snippet *setup, struct kernel_list *kernels);
