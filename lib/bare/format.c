/* snprintf for images. lib/libc.h lists the conversions. */
#include "lib/decimal.h"
#include "lib/libc.h"

struct output {
    char *buffer;
    size_t size;
    size_t length;
};

struct conversion {
    bool is_left_aligned, is_zero_padded, is_64_bit;
    int width;
    int precision; /* negative when not given */
};

static void put_char(struct output *out, char character)
{
    if (out->length + 1 < out->size)
        out->buffer[out->length] = character;
    out->length++;
}

static void put_field(struct output *out, const struct conversion *spec, const char *text,
                      size_t length)
{
    size_t padding = (size_t)spec->width > length ? (size_t)spec->width - length : 0;
    if (spec->is_zero_padded && length > 0 && *text == '-') {
        put_char(out, *text++);
        length--;
    }
    for (; !spec->is_left_aligned && padding > 0; padding--)
        put_char(out, spec->is_zero_padded ? '0' : ' ');
    while (length-- > 0)
        put_char(out, *text++);
    while (padding-- > 0)
        put_char(out, ' ');
}

static void put_integer(struct output *out, const struct conversion *spec, uint64_t value,
                        char specifier)
{
    char buffer[24];
    char *end = buffer + sizeof(buffer), *start = end;
    bool negative = specifier == 'd' && (int64_t)value < 0;
    const char *digits = specifier == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    uint64_t base = specifier == 'x' || specifier == 'X' ? 16 : 10;
    for (value = negative ? -value : value; value > 0 || start == end; value /= base)
        *--start = digits[value % base];
    if (negative)
        *--start = '-';
    put_field(out, spec, start, (size_t)(end - start));
}

static void put_real(struct output *out, const struct conversion *spec, double value)
{
    char digits[DECIMAL_SIZE];
    char *end = decimal_write(digits, value, spec->precision < 0 ? 6 : spec->precision);
    put_field(out, spec, digits, (size_t)(end - digits));
}

static void put_string(struct output *out, const struct conversion *spec, const char *string)
{
    size_t length = 0;
    while ((spec->precision < 0 || length < (size_t)spec->precision) && string[length])
        length++;
    put_field(out, spec, string, length);
}

static int read_number(const char **format, va_list *arguments)
{
    if (**format == '*') {
        ++*format;
        return va_arg(*arguments, int);
    }
    int number = 0;
    for (; **format >= '0' && **format <= '9'; ++*format)
        number = number * 10 + (**format - '0');
    return number;
}

static struct conversion read_conversion(const char **format, va_list *arguments)
{
    struct conversion spec = {.precision = -1};
    for (; **format == '-' || **format == '0'; ++*format)
        *(**format == '-' ? &spec.is_left_aligned : &spec.is_zero_padded) = true;
    spec.width = read_number(format, arguments);
    spec.is_left_aligned |= spec.width < 0;
    spec.width = __builtin_abs(spec.width);
    if (**format == '.') {
        ++*format;
        spec.precision = read_number(format, arguments);
    }
    for (; **format == 'l' || **format == 'z'; ++*format)
        spec.is_64_bit = true;
    return spec;
}

static void put_conversion(struct output *out, const char **format, va_list *arguments)
{
    struct conversion spec = read_conversion(format, arguments);
    char specifier = *(*format)++;
    if (specifier == 's') {
        put_string(out, &spec, va_arg(*arguments, const char *));
    } else if (specifier == 'c') {
        char character = (char)va_arg(*arguments, int);
        put_field(out, &spec, &character, 1);
    } else if (specifier == 'f') {
        put_real(out, &spec, va_arg(*arguments, double));
    } else if (specifier == '%') {
        put_char(out, '%');
    } else if (spec.is_64_bit) {
        put_integer(out, &spec, va_arg(*arguments, uint64_t), specifier);
    } else {
        int value = va_arg(*arguments, int);
        put_integer(out, &spec, specifier == 'd' ? (uint64_t)value : (unsigned)value, specifier);
    }
}

int vsnprintf(char *buffer, size_t size, const char *format, va_list arguments)
{
    struct output out = {.buffer = buffer, .size = size};
    va_list remaining;
    va_copy(remaining, arguments);
    while (*format) {
        char character = *format++;
        if (character == '%')
            put_conversion(&out, &format, &remaining);
        else
            put_char(&out, character);
    }
    va_end(remaining);
    if (size > 0)
        buffer[MIN(out.length, size - 1)] = '\0';
    return (int)out.length;
}

int snprintf(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}
