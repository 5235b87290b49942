/* SHA-256, as in FIPS 180-4. The image has no library that provides it. */
#pragma once

#include "lib/bytes.h"

struct sha256 {
    uint8_t bytes[32];
};

/* Returns the digest of `bytes`. */
struct sha256 sha256_compute(struct bytes bytes);
