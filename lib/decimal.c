#include "lib/decimal.h"

#include "lib/libc.h"

#define MAX_PRECISION 15
#define MANTISSA GENMASK(51, 0)
#define EXPONENT GENMASK(62, 52)
#define INTEGER_EXPONENT 1075

/*
 * Returns the exact product of `fraction` and `scale`, rounded half to even. If `scale` is 1, the
 * parity of `integer` decides a tie.
 */
static uint64_t round_scaled(double fraction, uint64_t scale, uint64_t integer)
{
    uint64_t bits;
    memcpy(&bits, &fraction, sizeof(bits));
    uint64_t shift = INTEGER_EXPONENT - FIELD_GET(EXPONENT, bits);
    if (shift >= 128)
        return 0;
    unsigned __int128 product = (unsigned __int128)((bits & MANTISSA) + MANTISSA + 1) * scale;
    uint64_t scaled = (uint64_t)(product >> shift);
    unsigned __int128 remainder = product << (128 - shift), half = (unsigned __int128)1 << 127;
    return scaled + (remainder > half || (remainder == half && (scale > 1 ? scaled : integer) % 2));
}

static char *write_digits(char *out, uint64_t value, int count)
{
    for (int i = count; i-- > 0; value /= 10)
        out[i] = (char)('0' + value % 10);
    out[count] = '\0';
    return out + count;
}

static char *write_unsigned(char *out, uint64_t value)
{
    int count = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        count++;
    return write_digits(out, value, count);
}

char *decimal_write_integer(char out[DECIMAL_SIZE], int64_t value)
{
    if (value < 0)
        *out++ = '-';
    return write_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

char *decimal_write(char out[DECIMAL_SIZE], double value, int precision)
{
    double magnitude = __builtin_fabs(value);
    if (value < 0)
        *out++ = '-';
    if (!(magnitude < 0x1p64))
        return (char *)memcpy(out, "inf", sizeof("inf")) + strlen("inf");
    precision = MIN(precision, MAX_PRECISION);
    uint64_t scale = 1, integer = (uint64_t)magnitude;
    for (int i = 0; i < precision; i++)
        scale *= 10;
    uint64_t fraction = round_scaled(magnitude - (double)integer, scale, integer);
    integer += fraction == scale;
    out = write_unsigned(out, integer);
    if (precision <= 0)
        return out;
    *out++ = '.';
    return write_digits(out, fraction, precision);
}
