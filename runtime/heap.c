/*
 * The heap, from which sbrk(), brk() and mmap() all allocate upward. Memory is cleared when it is
 * allocated, which also makes its pages present.
 */
#include "runtime/runtime.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_FREE_RANGES 256
#define MALLOC_ALIGNMENT 16
#define MIB_SHIFT 20
/* A larger request tests the allocator's failure, and is not a lack of memory. */
#define MAX_PLAUSIBLE_BYTES (UINT64_C(1) << 40)

// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's malloc() calls it by this name
EXPORTED void *__sbrk(intptr_t increment);

static struct range {
    uint64_t start, end;
} free_ranges[MAX_FREE_RANGES];
static size_t free_range_count;
static uint64_t mapped_bytes, program_break;

static uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & -alignment;
}

/* Returns the address of `size` cleared bytes at the top of the heap, or 0 if they do not fit. */
static uint64_t extend_heap(uint64_t size, uint64_t alignment)
{
    struct runtime_state *state = &bc_runtime_state;
    uint64_t start = align_up(state->heap_top, alignment);
    if (start > state->heap_end || size > state->heap_end - start)
        return 0;
    runtime_clear((void *)start, size);
    state->heap_top = start + size;
    return start;
}

/* For a program that runs as an ordinary process. */
static void *move_linux_break(intptr_t increment)
{
    long start = syscall(SYS_brk, 0);
    return (void *)(syscall(SYS_brk, start + increment) == start + increment ? start : -1);
}

/*
 * Replaces the C library's, so that the heap grows with no system call. malloc() copes with a
 * result that does not follow the previous one.
 */
[[gnu::weak]] void *__sbrk(intptr_t increment)
{
    const struct runtime_state *state = &bc_runtime_state;
    if (!state->heap_end)
        return move_linux_break(increment);
    uint64_t start = extend_heap(increment > 0 ? (uint64_t)increment : 0, 1);
    if (start)
        return (void *)start;
    if ((uint64_t)increment < MAX_PLAUSIBLE_BYTES)
        runtime_stop(RUNTIME_FAILED, "the kernel needs more than the # MiB of heap that it can get",
                     (long)((state->heap_end - state->heap_start) >> MIB_SHIFT));
    errno = ENOMEM;
    return (void *)-1;
}

EXPORTED extern typeof(__sbrk) sbrk __attribute__((weak, alias("__sbrk")));

/* The break can grow only while nothing has been allocated above it. */
long runtime_serve_brk(const long *arguments)
{
    uint64_t requested = (uint64_t)arguments[0], top = bc_runtime_state.heap_top;
    if (!requested)
        program_break = extend_heap(0, MALLOC_ALIGNMENT);
    else if (program_break == top && requested > top && extend_heap(requested - top, 1))
        program_break = requested;
    return (long)program_break;
}

uint64_t runtime_get_mapped_bytes(void)
{
    return mapped_bytes;
}

bool runtime_is_in_heap(long address)
{
    const struct runtime_state *state = &bc_runtime_state;
    return (uint64_t)address - state->heap_start < state->heap_end - state->heap_start;
}

static bool is_allocated(long address, uint64_t size)
{
    uint64_t top = bc_runtime_state.heap_top;
    return runtime_is_in_heap(address) && (uint64_t)address <= top &&
           size <= top - (uint64_t)address;
}

static uint64_t allocate_pages(uint64_t size)
{
    for (struct range *range = free_ranges; range < free_ranges + free_range_count; range++) {
        if (range->end - range->start < size)
            continue;
        uint64_t start = range->start;
        range->start += size;
        if (range->start == range->end)
            *range = free_ranges[--free_range_count];
        runtime_clear((void *)start, size);
        return start;
    }
    return extend_heap(size, bc_runtime_state.page_size);
}

/* Libraries that cannot get executable memory silently use slower code, so this is an error. */
static void reject_executable(long protection)
{
    if (protection & PROT_EXEC)
        runtime_stop(RUNTIME_FAILED,
                     "the kernel requests executable memory, which only --on host provides", 0);
}

long runtime_serve_mmap(const long *arguments)
{
    long address = arguments[0], flags = arguments[3];
    uint64_t size = align_up((uint64_t)arguments[1], bc_runtime_state.page_size);
    reject_executable(arguments[2]);
    if (!size)
        return -EINVAL;
    if (flags & MAP_FIXED) {
        if (!is_allocated(address, size))
            return -ENOMEM;
        runtime_clear((void *)address, size);
    } else {
        address = (long)allocate_pages(size);
        if (!address)
            return -ENOMEM;
        mapped_bytes += size;
    }
    if (flags & MAP_ANONYMOUS)
        return address;
    long result = runtime_serve_pread((long[]){arguments[4], address, arguments[1], arguments[5]});
    return result < 0 ? result : address;
}

/* If the table of free ranges is full, the pages are not used again. */
long runtime_serve_munmap(const long *arguments)
{
    uint64_t size = align_up((uint64_t)arguments[1], bc_runtime_state.page_size);
    if (!size || !is_allocated(arguments[0], size))
        return -EINVAL;
    struct range freed = {(uint64_t)arguments[0], (uint64_t)arguments[0] + size};
    mapped_bytes -= size < mapped_bytes ? size : mapped_bytes;
    for (size_t i = free_range_count; i-- > 0;) {
        struct range other = free_ranges[i];
        if (other.end < freed.start || other.start > freed.end)
            continue;
        freed.start = other.start < freed.start ? other.start : freed.start;
        freed.end = other.end > freed.end ? other.end : freed.end;
        free_ranges[i] = free_ranges[--free_range_count];
    }
    if (free_range_count < MAX_FREE_RANGES)
        free_ranges[free_range_count++] = freed;
    return 0;
}

long runtime_serve_mprotect(const long *arguments)
{
    reject_executable(arguments[2]);
    return 0;
}

/* Allocators rely on reading zeros after MADV_DONTNEED. */
long runtime_serve_madvise(const long *arguments)
{
    if (arguments[2] == MADV_DONTNEED && is_allocated(arguments[0], (uint64_t)arguments[1]))
        runtime_clear((void *)arguments[0], (size_t)arguments[1]);
    return 0;
}
