/* Types and small macros that every layer uses. */
#pragma once

#include <stdarg.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>

#define BIT(n) (UINT64_C(1) << (n))
#define GENMASK(high, low) ((~UINT64_C(0) >> (63 - (high))) & (~UINT64_C(0) << (low)))
#define FIELD_GET(mask, value) (((uint64_t)(value) & (mask)) >> __builtin_ctzll(mask))
#define FIELD_PREP(mask, value) (((uint64_t)(value) << __builtin_ctzll(mask)) & (mask))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ALIGN_UP(value, unit) (((value) + (unit) - 1) / (unit) * (unit))

#define KiB BIT(10)
#define MiB BIT(20)
#define GiB BIT(30)

#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Prints `message` and ends the program. Each program defines this function. */
[[noreturn]] void die(const char *message);
