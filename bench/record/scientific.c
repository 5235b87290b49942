/* A double is an integer times a power of 2, so all its digits come from one long multiplication.
 */
#include "bench/record/scientific.h"

#include "lib/libc.h"

#define LIMB_DIGITS 9
#define LIMB_BASE 1000000000
/* The longest product is 2^53 * 5^1074, which has 767 digits. */
#define MAX_LIMBS 86
/* 5 to this power fits in 32 bits. */
#define MAX_POWER_STEP 13

#define FRACTION_BITS 52
#define MIN_EXPONENT (-1074)
/* Below 10 to this power, %g uses an exponent. */
#define MIN_FIXED_EXPONENT (-4)

/* The number `digits` with a point after the first digit, times 10 to the power `exponent`. */
struct expansion {
    char digits[MAX_LIMBS * LIMB_DIGITS + 1];
    int exponent;
};

/* Multiplies the `count` `limbs`, lowest first, by `factor`, and returns their new number. */
static size_t multiply_limbs(uint32_t *limbs, size_t count, uint64_t factor)
{
    uint64_t carry = 0;
    for (size_t i = 0; i < count; i++) {
        carry += limbs[i] * factor;
        limbs[i] = (uint32_t)(carry % LIMB_BASE);
        carry /= LIMB_BASE;
    }
    for (; carry; carry /= LIMB_BASE)
        limbs[count++] = (uint32_t)(carry % LIMB_BASE);
    return count;
}

/* Expands the positive `significand` * 2^`exponent`. Dividing by 2 is multiplying by 5 / 10. */
static void expand_product(struct expansion *expansion, uint64_t significand, int exponent)
{
    uint32_t limbs[MAX_LIMBS] = {(uint32_t)(significand % LIMB_BASE),
                                 (uint32_t)(significand / LIMB_BASE)};
    size_t count = limbs[1] ? 2 : 1;
    for (int remaining = exponent < 0 ? -exponent : exponent; remaining > 0;) {
        uint64_t factor = 1;
        for (int step = 0; step < MAX_POWER_STEP && remaining > 0; step++, remaining--)
            factor *= exponent < 0 ? 5 : 2;
        count = multiply_limbs(limbs, count, factor);
    }
    int length = snprintf(expansion->digits, LIMB_DIGITS + 1, "%u", limbs[--count]);
    while (count > 0)
        length += snprintf(expansion->digits + length, LIMB_DIGITS + 1, "%09u", limbs[--count]);
    expansion->exponent = length - 1 + MIN(exponent, 0);
}

/* Rounds to at most `count` digits, with ties to even, and removes trailing zeros. */
static void round_expansion(struct expansion *expansion, size_t count)
{
    char *digits = expansion->digits;
    bool rounds_up = false;
    if (strlen(digits) > count) {
        const char *rest = digits + count + 1;
        bool is_tie = digits[count] == '5' && !rest[strspn(rest, "0")];
        rounds_up = is_tie ? digits[count - 1] % 2 : digits[count] >= '5';
    }
    count = MIN(count, strlen(digits));
    while (count > 0 && digits[count - 1] == (rounds_up ? '9' : '0'))
        count--;
    if (count == 0) {
        digits[count++] = '0';
        expansion->exponent++;
    }
    digits[count - 1] = (char)(digits[count - 1] + rounds_up);
    digits[count] = '\0';
}

static void format_expansion(char *out, size_t size, const struct expansion *expansion,
                             int digit_count)
{
    static const char zeros[] = "0000000000000000";
    const char *digits = expansion->digits;
    int exponent = expansion->exponent, length = (int)strlen(digits);
    if (exponent < MIN_FIXED_EXPONENT || exponent >= digit_count)
        snprintf(out, size, "%c%s%.16se%c%02d", *digits, length > 1 ? "." : "", digits + 1,
                 exponent < 0 ? '-' : '+', exponent < 0 ? -exponent : exponent);
    else if (exponent < 0)
        snprintf(out, size, "0.%.*s%.17s", -exponent - 1, zeros, digits);
    else if (length <= exponent + 1)
        snprintf(out, size, "%.17s%.*s", digits, exponent + 1 - length, zeros);
    else
        snprintf(out, size, "%.*s.%.16s", exponent + 1, digits, digits + exponent + 1);
}

void scientific_write(char out[SCIENTIFIC_SIZE], double value, unsigned digit_count)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    size_t sign_length = bits >> 63 && !__builtin_isnan(value);
    *out = '-';
    if (!__builtin_isfinite(value) || value == 0) {
        const char *name = __builtin_isnan(value) ? "nan" : "inf";
        snprintf(out + sign_length, sizeof("nan"), "%s", value == 0 ? "0" : name);
        return;
    }
    int biased_exponent = (int)FIELD_GET(GENMASK(62, FRACTION_BITS), bits);
    uint64_t significand =
        (bits & (BIT(FRACTION_BITS) - 1)) | (biased_exponent ? BIT(FRACTION_BITS) : 0);
    struct expansion expansion;
    expand_product(&expansion, significand, MIN_EXPONENT + MAX(biased_exponent - 1, 0));
    round_expansion(&expansion, digit_count);
    format_expansion(out + sign_length, SCIENTIFIC_SIZE - sign_length, &expansion,
                     (int)digit_count);
}
