// Optimization barriers. Their operand constraints decide the code of the measured loop, so each is
// the one that Google Benchmark gives the same compiler.
#pragma once
#pragma GCC system_header

#include <benchmark/macros.h>

#include <type_traits>

namespace benchmark
{
namespace internal
{

template <class T> constexpr bool is_writable()
{
    return !std::is_const<T>::value &&
           (std::is_array<T>::value || std::is_move_assignable<T>::value);
}

template <class T> constexpr bool allows_register()
{
#ifdef __clang__
    return true;
#else
    return std::is_trivially_copyable<T>::value && sizeof(T) <= sizeof(void *);
#endif
}

template <bool IsWritable, bool AllowsRegister> struct OperandKind {
};

template <class T> inline BENCHMARK_ALWAYS_INLINE void escape(T &value, OperandKind<true, true>)
{
#ifdef __clang__
    __asm__ __volatile__("" : "+r,m"(value) : : "memory");
#else
    __asm__ __volatile__("" : "+m,r"(value) : : "memory");
#endif
}

template <class T> inline BENCHMARK_ALWAYS_INLINE void escape(T &value, OperandKind<true, false>)
{
    __asm__ __volatile__("" : "+m"(value) : : "memory");
}

template <class T> inline BENCHMARK_ALWAYS_INLINE void escape(T &value, OperandKind<false, true>)
{
    __asm__ __volatile__("" : : "r,m"(value) : "memory");
}

template <class T> inline BENCHMARK_ALWAYS_INLINE void escape(T &value, OperandKind<false, false>)
{
    __asm__ __volatile__("" : : "m"(value) : "memory");
}

} // namespace internal

// Makes the compiler compute `value`, and assume that it and all escaped memory have changed.
template <class T, class Value = typename std::remove_reference<T>::type,
          class = typename std::enable_if<internal::is_writable<Value>()>::type>
inline BENCHMARK_ALWAYS_INLINE void DoNotOptimize(T &&value)
{
    internal::escape(value, internal::OperandKind<true, internal::allows_register<Value>()>());
}

// Makes the compiler compute a `value` that cannot be assigned to.
template <class T> inline BENCHMARK_ALWAYS_INLINE void DoNotOptimize(const T &value)
{
    internal::escape(value, internal::OperandKind<false, internal::allows_register<T>()>());
}

// Makes the compiler finish its stores to escaped memory.
inline BENCHMARK_ALWAYS_INLINE void ClobberMemory()
{
    __atomic_signal_fence(__ATOMIC_ACQ_REL);
}

} // namespace benchmark
