/* <string.h> for images. A critical section may not call the firmware's CopyMem(). */
#include "lib/libc.h"

typedef uint64_t __attribute__((may_alias, aligned(1))) word_t;

void *memchr(const void *memory, int byte, size_t size)
{
    for (const uint8_t *at = memory; size > 0; at++, size--)
        if (*at == (uint8_t)byte)
            return (void *)at;
    return nullptr;
}

int memcmp(const void *a, const void *b, size_t size)
{
    for (const uint8_t *x = a, *y = b; size > 0; x++, y++, size--)
        if (*x != *y)
            return *x - *y;
    return 0;
}

void *memcpy(void *to, const void *from, size_t size)
{
    return memmove(to, from, size);
}

void *memmove(void *to, const void *from, size_t size)
{
    uint8_t *out = to;
    const uint8_t *in = from;
    if ((uintptr_t)out - (uintptr_t)in < size) {
        while (size-- > 0)
            out[size] = in[size];
        return to;
    }
    for (; size >= sizeof(word_t); size -= sizeof(word_t)) {
        *(word_t *)out = *(const word_t *)in;
        out += sizeof(word_t);
        in += sizeof(word_t);
    }
    while (size-- > 0)
        *out++ = *in++;
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    uint8_t *out = to;
    uint64_t pattern = (uint8_t)byte * UINT64_C(0x0101010101010101);
    for (; size >= 8 * sizeof(word_t); size -= 8 * sizeof(word_t), out += 8 * sizeof(word_t)) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            ((word_t *)out)[i] = pattern;
    }
    while (size-- > 0)
        *out++ = (uint8_t)byte;
    return to;
}

size_t strlen(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

char *strchr(const char *string, int character)
{
    for (; *string != (char)character; string++)
        if (!*string)
            return nullptr;
    return (char *)string;
}

char *strrchr(const char *string, int character)
{
    for (size_t i = strlen(string) + 1; i-- > 0;)
        if (string[i] == (char)character)
            return (char *)string + i;
    return nullptr;
}

char *strstr(const char *string, const char *part)
{
    for (size_t length = strlen(part); strncmp(string, part, length) != 0; string++)
        if (!*string)
            return nullptr;
    return (char *)string;
}

static int fold_case(char character, bool ignore_case)
{
    bool is_upper = character >= 'A' && character <= 'Z';
    return (uint8_t)character + (ignore_case && is_upper ? 'a' - 'A' : 0);
}

static int compare_strings(const char *a, const char *b, size_t limit, bool ignore_case)
{
    for (; limit > 0; a++, b++, limit--) {
        int difference = fold_case(*a, ignore_case) - fold_case(*b, ignore_case);
        if (difference != 0 || !*a)
            return difference;
    }
    return 0;
}

int strcmp(const char *a, const char *b)
{
    return compare_strings(a, b, SIZE_MAX, false);
}

int strncmp(const char *a, const char *b, size_t limit)
{
    return compare_strings(a, b, limit, false);
}

int strcasecmp(const char *a, const char *b)
{
    return compare_strings(a, b, SIZE_MAX, true);
}

int strncasecmp(const char *a, const char *b, size_t limit)
{
    return compare_strings(a, b, limit, true);
}

/*
 * Returns the length of the prefix of `string` whose characters are all in `set`, or all outside
 * it.
 */
static size_t get_span_length(const char *string, const char *set, bool is_member)
{
    size_t length = 0;
    while (string[length] && (strchr(set, string[length]) != nullptr) == is_member)
        length++;
    return length;
}

size_t strcspn(const char *string, const char *stops)
{
    return get_span_length(string, stops, false);
}

size_t strspn(const char *string, const char *accepted)
{
    return get_span_length(string, accepted, true);
}
