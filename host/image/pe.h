/* Embeds a plan in a UEFI program: a PE32+ file whose last section is .plan. */
#pragma once

#include "lib/error.h"
#include "lib/text.h"

/*
 * Replaces `out` by the `size` bytes of `program`, with .plan resized to hold `plan` and a NUL.
 * Fails if `program` has no such section.
 */
bool pe_embed_plan(const void *program, size_t size, const struct text *plan, struct text *out,
                   struct error *error);

/* Returns true if the `size` `bytes` are a barecount program of any version, signed or not. */
bool pe_is_barecount(const void *bytes, size_t size);
