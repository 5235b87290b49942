#include "lib/parse.h"

#include "lib/libc.h"

#define MAX_NAME_LENGTH 127

unsigned digit_value(char character)
{
    if (character >= '0' && character <= '9')
        return (unsigned)(character - '0');
    unsigned letter = (unsigned)((character | 0x20) - 'a');
    return letter < 26 ? letter + 10 : 36;
}

bool scan_digits(const char **cursor, unsigned base, uint64_t *value)
{
    const char *at = *cursor;
    uint64_t number = 0;
    for (; digit_value(*at) < base; at++)
        if (ckd_mul(&number, number, base) || ckd_add(&number, number, digit_value(*at)))
            return false;
    if (at == *cursor)
        return false;
    *cursor = at;
    *value = number;
    return true;
}

bool scan_unsigned(const char **cursor, uint64_t *value)
{
    bool hexadecimal = strncasecmp(*cursor, "0x", 2) == 0;
    const char *at = *cursor + (hexadecimal ? 2 : 0);
    if (!scan_digits(&at, hexadecimal ? 16 : 10, value))
        return false;
    *cursor = at;
    return true;
}

bool scan_size(const char **cursor, uint64_t *value)
{
    static const char units[] = "kmg";
    const char *at = *cursor;
    if (!scan_unsigned(&at, value))
        return false;
    const char *unit = strchr(units, *at | 0x20);
    if (unit) {
        if (ckd_mul(value, *value, BIT(10 * (unit - units + 1))))
            return false;
        at++;
        at += strncasecmp(at, "ib", 2) == 0;
        at += strncasecmp(at, "b", 1) == 0;
    }
    *cursor = at;
    return true;
}

/*
 * Appends decimal digits to `digits` until it would overflow, and adds the number of further digits
 * to `dropped`. Returns the number of digits appended.
 */
static inline int accumulate_digits(const char **cursor, uint64_t *digits, int *dropped)
{
    const char *at = *cursor;
    uint64_t number = *digits;
    for (; *at >= '0' && *at <= '9' && number < INT64_MAX / 10; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    int count = (int)(at - *cursor);
    for (; *at >= '0' && *at <= '9' && *dropped < 400; at++)
        ++*dropped;
    *cursor = at;
    *digits = number;
    return count;
}

static double power_of_ten(int exponent)
{
    static const double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    double power = powers[exponent % 8];
    for (int i = exponent / 8; i > 0; i--)
        power *= 1e8;
    return power;
}

static int scan_exponent(const char **cursor)
{
    const char *at = *cursor;
    uint64_t magnitude;
    if (*at != 'e' && *at != 'E')
        return 0;
    bool negative = *++at == '-';
    at += negative || *at == '+';
    if (!scan_digits(&at, 10, &magnitude) || magnitude > 400)
        return 0;
    *cursor = at;
    return negative ? -(int)magnitude : (int)magnitude;
}

bool scan_real(const char **cursor, double *value)
{
    bool negative = **cursor == '-';
    const char *at = *cursor + negative;
    uint64_t digits = 0;
    int exponent = 0, fraction_digits = 0;
    int integer_digits = accumulate_digits(&at, &digits, &exponent);
    if (*at == '.' && digit_value(at[1]) < 10) {
        at++;
        fraction_digits = accumulate_digits(&at, &digits, &(int){});
    }
    exponent += scan_exponent(&at) - fraction_digits;
    double number = (double)(int64_t)digits;
    number = exponent < 0 ? number / power_of_ten(-exponent) : number * power_of_ten(exponent);
    if (integer_digits + fraction_digits == 0 || !__builtin_isfinite(number))
        return false;
    *value = negative ? -number : number;
    *cursor = at;
    return true;
}

bool parse_unsigned(const char *string, uint64_t *value)
{
    return scan_unsigned(&string, value) && !*string;
}

bool parse_size(const char *string, uint64_t *value)
{
    return scan_size(&string, value) && !*string;
}

static bool equals_ignoring_case(char a, char b)
{
    return a == b || (digit_value(a) < 36 && digit_value(a) == digit_value(b));
}

bool glob_match(const char *pattern, const char *string)
{
    const char *after_star = nullptr, *resume = nullptr;
    while (*string) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = string;
        } else if (*pattern == '?' || equals_ignoring_case(*pattern, *string)) {
            pattern++;
            string++;
        } else if (after_star) {
            pattern = after_star;
            string = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

/* Returns the Levenshtein distance. `b_length` is at most MAX_NAME_LENGTH. */
static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
    size_t row[MAX_NAME_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + !equals_ignoring_case(*a, b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void nearest_update(struct nearest *nearest, const char *candidate)
{
    size_t length = strlen(nearest->name);
    if (length > MAX_NAME_LENGTH)
        return;
    size_t distance = edit_distance(candidate, nearest->name, length);
    size_t limit = nearest->best ? nearest->distance : MAX(length / 3, 2) + 1;
    if (distance < limit) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
