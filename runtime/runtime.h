/*
 * The runtime, which is linked into the program of each hosted kernel. It starts the C library, and
 * serves the program's system calls. bench/kernel/runtime_state.h is its interface to the engine.
 *
 * A system call may come before the C library has started, and must preserve the vector registers.
 * The code that serves one therefore calls no library function, and is compiled without vectors.
 *
 * A function named runtime_serve_ takes a system call's six `arguments`, and returns its result or
 * a negated errno value.
 */
#pragma once

#include "bench/kernel/runtime_state.h"

#include <stddef.h>

#define EXPORTED [[gnu::visibility("default")]]

EXPORTED extern struct runtime_state bc_runtime_state;

/* Ends the program's start-up and returns to the harness, leaving the caller's frames intact. */
EXPORTED [[noreturn]] void bc_runtime_yield(void);

/* Ends the kernel with the status `error` and `message`. */
EXPORTED [[noreturn]] void bc_runtime_fail(const char *message);

/* Ends the kernel with the status `skipped` and `message`. */
EXPORTED [[noreturn]] void bc_runtime_skip(const char *message);

/* The function that the engine calls between runs of the kernel. */
EXPORTED void bc_runtime_service(void);

#pragma GCC visibility push(hidden)

/* Ends the kernel for the reason `stop`. Replaces a '#' in `message` with `number`. */
[[noreturn]] void runtime_stop(enum runtime_stop stop, const char *message, long number);

/* Runs the C library's start-up on the main stack. bc_runtime_start() calls it. */
[[noreturn]] void runtime_start_libc(void);

/* Returns from bc_runtime_start(). */
[[noreturn]] void runtime_leave_main_stack(void);

/* Returns the thread pointer register. */
uint64_t runtime_get_thread_pointer(void);

/* Returns the ticks of the clock whose rate is `clock_hz`. */
uint64_t runtime_read_clock(void);

/* Counts and serves the system call `number`. bc_runtime_system_call_entry calls it. */
long runtime_dispatch_system_call(long number, const long *arguments);

/* Copies `size` bytes from `source` to `destination`, which is not above it if they overlap. */
void runtime_copy(void *destination, const void *source, size_t size);

/* Sets the `size` bytes at `destination` to 0. */
void runtime_clear(void *destination, size_t size);

/* Fills the `size` bytes at `destination` from a generator whose seed is constant. */
void runtime_fill_random(void *destination, size_t size);

/* Appends the `size` bytes at `bytes` to the text for the user. */
void runtime_add_text(const char *bytes, size_t size);

/* Returns the number of bytes that mmap() has allocated and munmap() has not freed. */
uint64_t runtime_get_mapped_bytes(void);

/* Returns whether `address` is in the heap. */
bool runtime_is_in_heap(long address);

/* Returns whether `path` is that of a BC_INPUT file. */
bool runtime_is_input_path(const char *path);

/* Returns whether `descriptor` is a standard stream or one that runtime_serve_openat() returned. */
bool runtime_owns_descriptor(long descriptor);

typedef long runtime_handler(const long *arguments);

runtime_handler runtime_serve_brk, runtime_serve_mmap, runtime_serve_munmap, runtime_serve_mprotect,
    runtime_serve_madvise;
runtime_handler runtime_serve_openat, runtime_serve_close, runtime_serve_read, runtime_serve_pread,
    runtime_serve_write, runtime_serve_writev, runtime_serve_lseek, runtime_serve_fstat,
    runtime_serve_fstatat, runtime_serve_faccessat;
runtime_handler runtime_serve_clock_gettime, runtime_serve_gettimeofday, runtime_serve_time,
    runtime_serve_nanosleep, runtime_serve_clock_nanosleep, runtime_serve_clock_getres;

#pragma GCC visibility pop
