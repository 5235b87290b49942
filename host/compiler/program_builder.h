/* Builds a hosted kernel from a static executable. */
#pragma once

#include "host/compiler/builder.h"

/*
 * Completes the kernel of `builder`, whose directives have been applied, from the ELF file `image`:
 * adds its program, the calls of its stages and the patches of its declared names. Fails if the
 * file is invalid or exceeds a limit.
 */
bool program_build_kernel(struct builder *builder, struct bytes image);
