/*
 * The interface between the engine and the runtime, which is linked into each hosted kernel's
 * program. The runtime exports these symbols:
 *
 * - bc_runtime_state is a `struct runtime_state`. The program can overwrite it, so the engine
 *   trusts no pointer, index or terminator in it.
 * - bc_runtime_start() runs the C library's start-up and the constructors, and returns.
 * - bc_runtime_service() does what `reserve_bytes` requests, and updates `used_bytes`.
 * - bc_runtime_system_call_entry is where the target sends each system call instruction.
 */
#pragma once

#include <stdint.h>

#define RUNTIME_MAX_FILES 32
#define RUNTIME_MAX_CALL_KINDS 24
#define RUNTIME_MAX_DESCRIPTORS 1024
#define RUNTIME_TEXT_SIZE 4096

/* Why the runtime executed its trap instruction. */
enum runtime_stop {
    RUNTIME_RUNNING,
    RUNTIME_FAILED,  /* `message` has the cause */
    RUNTIME_SKIPPED, /* the same */
    RUNTIME_ABORTED, /* the same; the end of `text` may have the details */
};

/* A BC_INPUT file, which the program can also open by its path. */
struct runtime_file {
    uint64_t path_address, address, size;
};

/* The count of one system call. */
struct runtime_call_count {
    uint64_t number, count;
    uint64_t is_emulated; /* the runtime served at least one of them, not Linux */
    char name[24];
};

struct runtime_state {
    /* Set before the start, by the engine and the kernel's patches. */
    uint64_t main_stack_top; /* first, since assembly reads it */
    uint64_t heap_start, heap_end;
    uint64_t runs_main;
    uint64_t clock_hz;
    struct runtime_file files[RUNTIME_MAX_FILES];
    /* Set before the start, by the platform. The addresses are 0 in an image. */
    uint64_t page_size, hwcaps[2];
    uint64_t vdso_address;
    uint64_t linux_call_address; /* of long f(long number, const long arguments[6]) */

    uint64_t reserve_bytes; /* for the service: free space that malloc() must have ready */
    uint64_t used_bytes;    /* from the service: allocated with malloc() or mmap() */

    /* Maintained by the runtime. */
    uint64_t thread_pointer;
    uint64_t heap_top; /* the heap below this is in use, and its pages are present */
    uint64_t system_call_count;
    /* An entry whose count is 0 is free. The engine may clear them all. */
    struct runtime_call_count call_counts[RUNTIME_MAX_CALL_KINDS];
    uint64_t open_descriptors[RUNTIME_MAX_DESCRIPTORS / 64]; /* a bit for each of Linux's */
    uint64_t stop;                                           /* an enum runtime_stop */
    char message[512];
    /* The end of what the program wrote to standard output and standard error. */
    uint64_t text_length, dropped_text_length;
    char text[RUNTIME_TEXT_SIZE];
};
