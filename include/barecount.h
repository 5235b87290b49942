/*
 * A barecount kernel in C or C++. Define bc_body(), and any of the other three functions. A kernel
 * that calls a library is linked with it statically.
 */
#ifndef BARECOUNT_H
#define BARECOUNT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BC_EXTERN extern "C"
#else
#define BC_EXTERN extern
#endif

/* Runs once, before any sample. */
BC_EXTERN void bc_once(void);

/* Runs before each sample, uncounted. With it, a sample is one call of bc_body(). */
BC_EXTERN void bc_init(void);

/* What is measured, with its call and return. */
BC_EXTERN void bc_body(void);

/* Runs after the last sample. False makes the result an error. */
BC_EXTERN bool bc_check(void);

/* A line for `list` and for the results. */
#define BC_ABOUT(text) BC_NOTE("about " text)

/*
 * Declares `const int64_t name`, which -p sets. The default is as -p spells it: "4K..1M*4".
 * If the values are words, such as "crc32,fnv", each use of `name` in this file is replaced.
 */
#define BC_PARAM(name, values)                                                                     \
    BC_NOTE("param " #name "," values);                                                            \
    BC_VALUE(const int64_t, name)

/*
 * Declares `type *const name`, which points to zeroed memory. The size in bytes and the alignment
 * are expressions in the parameters: BC_BUFFER(float, row, "n * 4", "64").
 */
#define BC_BUFFER(type, name, size, align)                                                         \
    BC_NOTE("buffer " #name "," size "," align);                                                   \
    BC_VALUE(type *const, name)

/* The same in pages of one size, "4K", "2M" or "1G". A target that lacks it skips the kernel. */
#define BC_PAGED_BUFFER(type, name, size, align, pages) BC_BUFFER(type, name, size, align "," pages)

/* The same, but one buffer for all the cores that run at once. */
#define BC_SHARED(type, name, size, align)                                                         \
    BC_NOTE("shared " #name "," size "," align);                                                   \
    BC_VALUE(type *const, name)

/* Maps a buffer at a virtual address, which is an expression in the parameters. */
#define BC_ADDRESS(buffer, address) BC_NOTE("address " #buffer "," address)

/* Lets the kernel execute what it writes into a buffer. */
#define BC_EXECUTABLE(buffer) BC_NOTE("executable " #buffer)

/* Declares `type *const name`, which points to a second mapping of a buffer's memory. */
#define BC_ALIAS(type, name, buffer)                                                               \
    BC_NOTE("alias " #name "," #buffer);                                                           \
    BC_VALUE(type *const, name)

/* Declares `const uint64_t name`: the physical address of a buffer, which is contiguous. */
#define BC_PHYSICAL(name, buffer)                                                                  \
    BC_NOTE("physical " #name "," #buffer);                                                        \
    BC_VALUE(const uint64_t, name)

/* Puts the function that follows at an address: BC_AT(f, "0xc000000 + n") int f(void) {...} */
#define BC_AT(name, address)                                                                       \
    BC_NOTE("function " #name "," address);                                                        \
    __attribute__((section(".bc.at." #name), used, BC_NO_INLINE))

/* Declares `const int64_t name`: a parameter for a width of vectors, by default the widest. */
#define BC_VECTOR(name)                                                                            \
    BC_NOTE("vector " #name);                                                                      \
    BC_VALUE(const int64_t, name)

/* Declares `volatile type *const name`: 4 KiB that are "uncached" memory or "pci" configuration. */
#define BC_DEVICE(type, name, kind)                                                                \
    BC_NOTE("device " #name "," kind);                                                             \
    BC_VALUE(volatile type *const, name)

/* Declares two `const int64_t`: which of the cores that run at once this is, and their number. */
#define BC_RANK(rank, ranks)                                                                       \
    BC_NOTE("rank " #rank "," #ranks);                                                             \
    BC_VALUE(const int64_t, rank);                                                                 \
    BC_VALUE(const int64_t, ranks)

/* Runs the kernel on "pairs" of the chosen cores, or on a "growing" number of them. */
#define BC_TEAM(kind) BC_NOTE("team " kind)

/* Declares `uint8_t *const name` and `const int64_t name_size`: a file beside the kernel's. */
#define BC_INPUT(name, path)                                                                       \
    BC_NOTE("input " #name "," path);                                                              \
    BC_VALUE(uint8_t *const, name);                                                                \
    BC_VALUE(const int64_t, name##_size)

/* Declares `uint64_t name`, whose last value the result reports. */
#define BC_OUTPUT(name, unit)                                                                      \
    BC_NOTE("output " #name "," unit);                                                             \
    BC_EXTERN uint64_t name

/*
 * Declares `type *const name`: `count` zeroed elements that the result saves. The type is an
 * integer type, float or double: BC_OUTPUT_ARRAY(uint32_t, latencies, "n", "ticks").
 */
#define BC_OUTPUT_ARRAY(type, name, count, unit)                                                   \
    BC_NOTE("output_array " #name "," #type "," count "," unit);                                   \
    enum { bc_output_array_##name };                                                               \
    BC_VALUE(type *const, name)

/* Appends a reading to an array of uint64_t: of the event that its unit names, or of the clock. */
#define BC_APPEND(name)                                                                            \
    __asm__ __volatile__(BC_APPEND_MARKER "\n.long bc.value." #name                                \
                         :                                                                         \
                         : "i"(bc_output_array_##name)                                             \
                         : "memory")
#ifdef __aarch64__
#define BC_APPEND_MARKER ".inst 0x0000a5b5"
#else
#define BC_APPEND_MARKER ".long 0xb5841f0f"
#endif

/* How much work one call does, so that results also read per unit: BC_WORK("size", "byte"). */
#define BC_WORK(amount, unit) BC_NOTE("work " amount "," unit)

/* Skips the kernel on a CPU that lacks one of these /proc/cpuinfo flags: "avx2 fma". */
#define BC_REQUIRES(features) BC_NOTE("requires " features)

/* Skips the kernel wherever it runs: for an architecture on which it has no meaning. */
#define BC_SKIP(reason) BC_NOTE("skip " reason)

/* A line of the summary: BC_FIGURE("Cliff", "byte", "step(1)", "l1d.size"). The claim may be "". */
#define BC_FIGURE(name, unit, formula, claim) BC_NOTE("figure " name "|" unit "|" claim "|" formula)

/* An event that should rise at that figure's step. */
#define BC_CONFIRM(name, event) BC_NOTE("confirm " name "|" event)

/* The least rise of the kernel's curve that counts as a step: BC_RISE("50"). */
#define BC_RISE(percent) BC_NOTE("rise " percent)

/* Makes the compiler compute or load a value, and finish its stores to memory. */
#ifdef __cplusplus
#define BC_KEEP(...) bc_detail::keep(__VA_ARGS__)
#else
#define BC_KEEP(value)                                                                             \
    __builtin_choose_expr(                                                                         \
        BC_IS_SCALAR(value), BC_USE("r", value),                                                   \
        __builtin_choose_expr(BC_IS_VECTOR(value), BC_USE_COPY(value), BC_USE("r,m", value)))
#endif

/* Makes the compiler forget what an integer or pointer variable holds. */
#define BC_HIDE(variable) __asm__ __volatile__("" : "+r"(variable))

/* Keeps the compiler from moving or merging memory accesses across this point. */
#define BC_BARRIER() __asm__ __volatile__("" : : : "memory")

/* What runs between these two is not counted. */
#ifdef __aarch64__
#define BC_PAUSE() __asm__ __volatile__(".inst 0x0000b513, 0x0000f0b5" : : : "memory", "cc")
#define BC_RESUME() __asm__ __volatile__(".inst 0x0000b513, 0x0000e0b5" : : : "memory", "cc")
#else
#define BC_PAUSE() __asm__ __volatile__(".quad 0xf0b513b1c2813f04" : : : "memory", "cc")
#define BC_RESUME() __asm__ __volatile__(".quad 0xe0b513b1c2813f04" : : : "memory", "cc")
#endif

/* Where an operand may be memory, the compiler does not load a value that is already there. */
typedef int bc_any_vector __attribute__((vector_size(16)));
#define BC_CLASS(value) __builtin_classify_type(value)
#define BC_IS_SCALAR(value)                                                                        \
    (BC_CLASS(value) > 0 && BC_CLASS(value) <= BC_CLASS(0.0) &&                                    \
     sizeof(__typeof__((void)0, (value))) <= 8)
#define BC_IS_VECTOR(value) (BC_CLASS(value) == BC_CLASS(*(bc_any_vector *)0))
#define BC_USE(constraint, value)                                                                  \
    __extension__({ __asm__ __volatile__("" : : constraint(value) : "memory"); })
#define BC_USE_COPY(value)                                                                         \
    __extension__({                                                                                \
        __auto_type bc_copy = ((void)0, (value));                                                  \
        __asm__ __volatile__("" : BC_VECTOR_OPERAND(bc_copy) : : "memory");                        \
    })
#ifdef __aarch64__
#define BC_VECTOR_OPERAND "+w,m"
#else
#define BC_VECTOR_OPERAND "+v,m"
#endif

#ifdef __cplusplus
extern "C++" {
namespace bc_detail
{
template <bool is_scalar, bool is_vector> struct operand {
    template <class T> __attribute__((always_inline)) static void use(const T &value)
    {
        __asm__ __volatile__("" : : "m"(value) : "memory");
    }
};
template <bool is_vector> struct operand<true, is_vector> {
    template <class T> __attribute__((always_inline)) static void use(T value)
    {
        __asm__ __volatile__("" : : "r"(value) : "memory");
    }
};
template <> struct operand<false, true> {
    template <class T> __attribute__((always_inline)) static void use(T value)
    {
        __asm__ __volatile__("" : BC_VECTOR_OPERAND(value) : : "memory");
    }
};
template <class T> struct traits {
    static const int type_class = BC_CLASS(*(T *)0);
};
template <class T> struct traits<volatile T> : traits<T> {
};
template <class T> __attribute__((always_inline)) inline void keep(const T &value)
{
    const int type_class = traits<T>::type_class;
    operand<(type_class > 0 && type_class <= BC_CLASS(0.0) && sizeof(T) <= 8),
            type_class == BC_CLASS(*(bc_any_vector *)0)>::use(value);
}
} // namespace bc_detail
}
#endif

/* How the above reach the command. Values are defined in assembly, where no optimiser sees them. */
#define BC_NOTE(line) BC_NAMED_NOTE(line, __COUNTER__)
#define BC_NAMED_NOTE(line, number) BC_DEFINE_NOTE(line, number)
#define BC_DEFINE_NOTE(line, number)                                                               \
    static const char bc_note_##number[] __attribute__((section(".bc.notes"), used BC_IN_ORDER)) = \
        line
#ifdef __clang__
#define BC_IN_ORDER
#define BC_NO_INLINE noinline
#else
#define BC_IN_ORDER , no_reorder
#define BC_NO_INLINE noipa
#endif
#define BC_VALUE(type, name)                                                                       \
    __asm__(".ifndef " #name "\n.pushsection .rodata.bc, \"a\"\n.balign 8\n.weak " #name           \
            "\n" #name ": .quad bc.value." #name "\n.popsection\n.endif");                         \
    BC_EXTERN type name

#endif
