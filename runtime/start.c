/* Starts the C library with the stack contents that Linux gives a new process. */
#include "runtime/runtime.h"

#include <elf.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#define CLOCK_TICKS_PER_SECOND 100
#define RANDOM_BYTES 16

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that the linker and glibc define
extern const Elf64_Ehdr __ehdr_start;
EXPORTED [[noreturn]] int __libc_start_main(int (*main)(int, char **, char **), int argc,
                                            char **argv, void (*init)(void), void (*fini)(void),
                                            void (*loader_fini)(void), void *stack_end);
// NOLINTEND(bugprone-reserved-identifier)

/* A program with another allocator lacks it. */
#pragma weak mallinfo2

struct runtime_state bc_runtime_state;

EXPORTED [[gnu::weak]] int main(int, char **, char **)
{
    return 0;
}

void bc_runtime_yield(void)
{
    bc_runtime_state.thread_pointer = runtime_get_thread_pointer();
    runtime_leave_main_stack();
}

static int run_main(int argc, char **argv, char **environment)
{
    if (!bc_runtime_state.runs_main)
        bc_runtime_yield();
    return main(argc, argv, environment);
}

/* A kernel never exits, so its text would otherwise stay in the buffer. */
[[gnu::constructor(101)]] static void set_line_buffering(void)
{
    static char buffer[BUFSIZ];
    /* clang would evaluate this constructor at compile time, when the state is all zeros. */
    if (*(volatile uint64_t *)&bc_runtime_state.heap_end)
        setvbuf(stdout, buffer, _IOLBF, sizeof(buffer));
}

void runtime_start_libc(void)
{
    /* Memory that malloc() returned to the system would cause page faults in later samples. */
    static char tunables[] =
        "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x7fffffffffffffff";
    static char name[] = "kernel";
    static char random[RANDOM_BYTES];
    const struct runtime_state *state = &bc_runtime_state;
    runtime_fill_random(random, sizeof(random));
    /* clang-format off */
    uint64_t stack[] = {
        1, (uint64_t)name, 0,
        (uint64_t)tunables, 0,
        AT_PHDR, (uint64_t)&__ehdr_start + __ehdr_start.e_phoff,
        AT_PHENT, __ehdr_start.e_phentsize,
        AT_PHNUM, __ehdr_start.e_phnum,
        AT_PAGESZ, state->page_size,
        AT_HWCAP, state->hwcaps[0],
        AT_HWCAP2, state->hwcaps[1],
        AT_CLKTCK, CLOCK_TICKS_PER_SECOND,
        AT_SECURE, 0,
        AT_RANDOM, (uint64_t)random,
        AT_EXECFN, (uint64_t)name,
        AT_SYSINFO_EHDR, state->vdso_address,
        AT_NULL, 0,
    };
    /* clang-format on */
    __libc_start_main(run_main, 1, (char **)&stack[1], nullptr, nullptr, nullptr, stack);
}

void bc_runtime_service(void)
{
    struct runtime_state *state = &bc_runtime_state;
    if (state->reserve_bytes) {
        void *volatile block = malloc(state->reserve_bytes);
        free(block);
        state->reserve_bytes = 0;
    }
    fflush(stdout);
    state->used_bytes = runtime_get_mapped_bytes() + (mallinfo2 ? mallinfo2().uordblks : 0);
}
