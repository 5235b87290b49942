// The attribute macros that sources written for Google Benchmark use.
#pragma once

#define BENCHMARK_EXPORT
#define BENCHMARK_UNUSED __attribute__((unused))
#define BENCHMARK_ALWAYS_INLINE __attribute__((always_inline))
#define BENCHMARK_NOEXCEPT noexcept
#define BENCHMARK_OVERRIDE override
#define BENCHMARK_HAS_CXX11
#define BENCHMARK_BUILTIN_EXPECT(value, expected) __builtin_expect(value, expected)
#define BENCHMARK_UNREACHABLE() __builtin_unreachable()
#define BENCHMARK_DEPRECATED_MSG(message) __attribute__((deprecated(message)))
#define BENCHMARK_DISABLE_DEPRECATED_WARNING                                                       \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wdeprecated-declarations\"")
#define BENCHMARK_RESTORE_DEPRECATED_WARNING _Pragma("GCC diagnostic pop")
#define BENCHMARK_DISALLOW_COPY_AND_ASSIGN(Type)                                                   \
    Type(const Type &) = delete;                                                                   \
    Type &operator=(const Type &) = delete

#ifdef __clang__
#define BENCHMARK_DONT_OPTIMIZE __attribute__((optnone))
#else
#define BENCHMARK_DONT_OPTIMIZE __attribute__((optimize(0)))
#endif
