/*
 * Compresses binary data, optionally as its difference from a base that both ends have. It is LZ77
 * with arithmetic coding, and with a copy that corrects single bytes: after an edit, a static link
 * has the same library code, in which thousands of addresses have moved by the same few amounts.
 */
#pragma once

#include "lib/bytes.h"
#include "lib/text.h"

/* Appends `target`, compressed with `base`, to `out`. Each may have at most 1 GiB. */
void delta_encode(struct bytes base, struct bytes target, struct text *out);

/*
 * Decompresses `encoded` with `base`, and appends the result to `out`. Returns false unless it is
 * the encoding of exactly `size` bytes.
 */
bool delta_decode(struct bytes base, struct bytes encoded, size_t size, struct text *out);

/* Returns a number that grows with how much of `target` also occurs in `base`. */
size_t delta_estimate_similarity(struct bytes base, struct bytes target);
