/* Compiles bc_output_array and bc_append. A function that fails sets the error of `builder`. */
#pragma once

#include "host/compiler/builder.h"

/* Declares the array whose name, type, count and unit are `fields`. */
bool arrays_handle_declaration(struct builder *builder, const char **fields);

/* Fails unless `fields[0]`, the operand of a bc_append, names an array. */
bool arrays_handle_append(struct builder *builder, const char **fields);

/* Returns the bytes of a bc_append to array `index`, in a linked program. */
uint64_t arrays_get_marker(const struct isa *isa, size_t index);

/* After the relocations are converted: finds each bc_append, and checks the array that it fills. */
bool arrays_resolve_appends(struct builder *builder);
