/*
 * Classifies the counts of a scan. A signature is an array of one event's counts, one for each of
 * `kernel_count` kernels.
 */
#pragma once

#include "lib/base.h"

/* An event's count on one kernel: the difference between the two blocks. */
struct scan_count {
    float value, uncertainty;
    bool is_valid;
};

/* Returns true if `count` is valid and exceeds the noise. */
bool scan_count_is_significant(const struct scan_count *count);

/* Returns true if any count of `signature` is significant. */
bool signature_is_significant(const struct scan_count *signature, size_t kernel_count);

/*
 * Returns true if the signature of `umask` equals that of a unit mask with a subset of its bits, or
 * a sum of such signatures. `signatures` is indexed by unit mask, and null if not tried.
 */
bool umask_is_explained(const struct scan_count *const *signatures, unsigned umask,
                        size_t kernel_count);

/* Returns the ratio of `signature` to `reference` if it is the same on every kernel, or else 0. */
double signature_get_ratio(const struct scan_count *signature, const struct scan_count *reference,
                           size_t kernel_count);
