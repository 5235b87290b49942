/*
 * An instruction such as ldmxcsr or fldcw loads floating-point control state that its program saved
 * elsewhere. From a block's arbitrary memory, it would unmask exceptions and denormals.
 */
#pragma once

#include "bench/kernel/kernel.h"

/* A data fragment that is a valid operand of each such instruction. */
extern const struct fragment x86_control_image;

/*
 * Points each such instruction of `body` at fragment `image_index`, unless `body` saved that state
 * itself, and returns their count. They grow, so a body that has a relative field stays unchanged.
 */
size_t x86_redirect_control_loads(struct arena *arena, struct fragment *body, size_t image_index);
