#include "bench/scan/scan_classify.h"

/* Two blocks may differ by this many counts of any event. */
#define ABSOLUTE_TOLERANCE 2
/* Counts from different passes agree to this fraction, even for events proportional to time. */
#define RELATIVE_TOLERANCE 0.03

/* One term of a sum of signatures. */
struct term {
    const struct scan_count *signature;
    double factor;
};

bool scan_count_is_significant(const struct scan_count *count)
{
    return count->is_valid && count->value > ABSOLUTE_TOLERANCE + 2 * count->uncertainty;
}

bool signature_is_significant(const struct scan_count *signature, size_t kernel_count)
{
    for (size_t k = 0; k < kernel_count; k++)
        if (scan_count_is_significant(&signature[k]))
            return true;
    return false;
}

/* Returns true if `terms` add up to `signature` on each kernel for which that is valid. */
static bool is_sum(const struct scan_count *signature, const struct term *terms, size_t term_count,
                   size_t kernel_count)
{
    for (size_t k = 0; k < kernel_count; k++) {
        if (!signature[k].is_valid)
            continue;
        double residual = signature[k].value, magnitude = __builtin_fabs(residual);
        double uncertainty = ABSOLUTE_TOLERANCE + signature[k].uncertainty;
        for (const struct term *term = terms; term < terms + term_count; term++) {
            if (!term->signature || !term->signature[k].is_valid)
                return false;
            residual -= term->factor * term->signature[k].value;
            magnitude = MAX(magnitude, term->factor * term->signature[k].value);
            uncertainty += __builtin_fabs(term->factor) * term->signature[k].uncertainty;
        }
        if (__builtin_fabs(residual) > RELATIVE_TOLERANCE * magnitude + uncertainty)
            return false;
    }
    return true;
}

#define IS_SUM(signature, kernel_count, ...)                                                       \
    is_sum(signature, (const struct term[]){__VA_ARGS__},                                          \
           ARRAY_SIZE(((const struct term[]){__VA_ARGS__})), kernel_count)

bool umask_is_explained(const struct scan_count *const *signatures, unsigned umask,
                        size_t kernel_count)
{
    const struct scan_count *signature = signatures[umask];
    for (unsigned bit = 1; bit <= umask; bit *= 2) {
        if (!(umask & bit))
            continue;
        struct term rest = {signatures[umask ^ bit], 1};
        if (IS_SUM(signature, kernel_count, rest) ||
            (umask != bit && IS_SUM(signature, kernel_count, rest, {signatures[bit], 1})))
            return true;
        /* Some unit masks have a selector field, and another field whose bits add up. */
        for (unsigned other = 1; other < bit; other *= 2)
            if (umask & other &&
                IS_SUM(signature, kernel_count, rest, {signatures[umask ^ other], 1},
                       {signatures[umask ^ bit ^ other], -1}))
                return true;
    }
    return false;
}

double signature_get_ratio(const struct scan_count *signature, const struct scan_count *reference,
                           size_t kernel_count)
{
    double total = 0, reference_total = 0;
    size_t compared_count = 0;
    for (size_t k = 0; k < kernel_count; k++) {
        if (!signature[k].is_valid || !reference[k].is_valid)
            continue;
        compared_count++;
        if (!scan_count_is_significant(&signature[k]))
            continue;
        /* Otherwise a noisy reference would fit any signature. */
        if (!scan_count_is_significant(&reference[k]))
            return 0;
        total += signature[k].value;
        reference_total += reference[k].value;
    }
    /* On one kernel, any two events have a ratio. */
    if (compared_count < 2 || reference_total <= 0)
        return 0;
    double ratio = total / reference_total;
    return IS_SUM(signature, kernel_count, {reference, ratio}) ? ratio : 0;
}
