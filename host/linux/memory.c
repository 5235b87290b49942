/* Maps a benchmark kernel's memory regions in a Linux process. */
#include "bench/platform/address_map.h"
#include "host/linux/area_cache.h"
#include "host/linux/numa.h"
#include "host/linux/pagemap.h"
#include "host/linux/platform.h"
#include "host/os/file.h"
#include "lib/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Added in Linux 6.1; the C libraries of that time lack the constant. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* Arm Linux may have pages of 16 or 64 KiB. */
#define SMALL_PAGE ((uint64_t)getpagesize())
#define HUGE_PAGE GiB

static uint64_t get_page_size(const struct region *region)
{
    bool is_selectable = !region->is_shared && !region->original &&
                         (!region->is_aliased || region->is_persistent) && SMALL_PAGE == 4 * KiB;
    return is_selectable ? MAX(region->requested_page_size, SMALL_PAGE) : SMALL_PAGE;
}

/* Like fail(), and marks the page size that `region` requests as unsupported. */
#define fail_unsupported(region, ...) ((region)->is_unsupported = true, fail(__VA_ARGS__))

/* Maps `size` bytes at the region's address: from `fd` at `offset`, or anonymous if `fd` is -1. */
static bool map_at(struct region *region, uint64_t size, int flags, int fd, off_t offset)
{
    flags |= MAP_FIXED_NOREPLACE | (fd < 0 ? MAP_ANONYMOUS : 0);
    region->view = mmap((void *)region->address, size, PROT_READ | PROT_WRITE, flags, fd, offset);
    return region->view != MAP_FAILED;
}

static bool fail_mapping(const struct region *region, struct error *error)
{
    if (errno == EEXIST)
        return fail(error, "two regions overlap at 0x%lx", region->address);
    return fail(error, "cannot map %lu KiB at 0x%lx: %s", region->size / KiB, region->address,
                strerror(errno));
}

/* Returns the bytes of memory that are available. Assumes that a small `size` always is. */
static uint64_t get_available_bytes(uint64_t size)
{
    FILE *file = size > 16 * MiB ? fopen("/proc/meminfo", "re") : nullptr;
    uint64_t available = UINT64_MAX;
    for (char line[128]; file && fgets(line, sizeof(line), file);)
        if (strncmp(line, "MemAvailable:", 13) == 0)
            available = strtoul(line + 13, nullptr, 10) * KiB;
    if (file)
        fclose(file);
    return available;
}

/* Linux overcommits memory, so a mapping that is too large would invoke the OOM killer. */
static bool check_available(uint64_t size, struct error *error)
{
    uint64_t available = get_available_bytes(size);
    return size <= available || fail(error, "the buffer needs %lu MiB, but only %lu MiB are free",
                                     size / MiB, available / MiB);
}

static bool map_buffer(struct region *region, struct error *error)
{
    uint64_t page = get_page_size(region);
    uint64_t size = ALIGN_UP(region->size, page);
    region->page_size = page;
    if (SMALL_PAGE != 4 * KiB && region->is_page_size_required)
        return fail_unsupported(region, error,
                                "selecting a page size needs Linux with 4 KiB pages, not %lu KiB",
                                SMALL_PAGE / KiB);
    if (region->is_page_size_required && region->requested_page_size > page)
        return fail_unsupported(region, error,
                                "a buffer with an alias has only 4K pages on the host");
    /* An alias, and the child process of a task, must write to the same physical pages. */
    int sharing = region->is_persistent || region->is_aliased ? MAP_SHARED : MAP_PRIVATE;
    int flags = sharing | MAP_POPULATE | MAP_HUGETLB | __builtin_ctzll(page) << MAP_HUGE_SHIFT;
    if (page > SMALL_PAGE && map_at(region, size, flags, -1, 0))
        return true;
    if (page == HUGE_PAGE)
        return fail_unsupported(
            region, error, "Linux has too few 1 GiB pages reserved; see /sys/kernel/mm/hugepages");
    if (!check_available(size, error))
        return false;
    if (!map_at(region, size, sharing, -1, 0))
        return fail_mapping(region, error);

    madvise(region->view, size, page == SMALL_PAGE ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    for (uint64_t offset = 0; offset < size; offset += SMALL_PAGE)
        ((volatile uint8_t *)region->view)[offset] = 0;
    /* MADV_COLLAPSE succeeds only if the entire range then has huge pages. */
    if (page == SMALL_PAGE || madvise(region->view, size, MADV_COLLAPSE) == 0)
        return true;
    region->page_size = 0;
    if (!region->is_page_size_required)
        return true;
    munmap(region->view, size);
    return fail_unsupported(region, error,
                            "cannot allocate 2 MiB pages; reserve some with vm.nr_hugepages");
}

/* A sparse file for the shared buffers. A buffer's offset is its distance from the first buffer. */
static struct memory_file shared_file;
static const struct cpu_context *sharing_cpu; /* the shared buffers go on its node; or null */

void linux_share_buffers(const struct cpu_context *first_cpu)
{
    sharing_cpu = first_cpu;
    area_cache_flush();
    if (first_cpu)
        memory_file_create(&shared_file, "", 0);
    else
        memory_file_close(&shared_file);
}

static bool map_shared(const struct cpu_context *cpu, struct region *region, struct error *error)
{
    int fd = sharing_cpu ? shared_file.descriptor : -1;
    off_t offset = fd < 0 ? 0 : (off_t)(region->address - BUFFER_ADDRESS(0, cpu->address_shift));
    if (region->is_page_size_required && region->requested_page_size > SMALL_PAGE)
        return fail_unsupported(region, error, "shared buffers on the host support only 4K pages");
    if (!check_available(region->size, error))
        return false;
    region->page_size = SMALL_PAGE;
    bool is_allocated = fd < 0 || fallocate(fd, 0, offset, (off_t)region->size) == 0;
    if (is_allocated && map_at(region, region->size, MAP_SHARED | MAP_POPULATE, fd, offset))
        return true;
    return fail(error, "cannot map %lu KiB: %s", region->size / KiB, strerror(errno));
}

/* The system's policy for transparent huge pages applies, as it does to an ordinary heap. */
static bool map_heap(struct region *region, struct error *error)
{
    uint64_t page = get_page_size(region);
    region->size = MIN(region->size, get_available_bytes(region->size) / 2 / page * page);
    if (!map_at(region, region->size, MAP_PRIVATE | MAP_NORESERVE, -1, 0))
        return fail(error, "cannot map %lu MiB: %s", region->size / MiB, strerror(errno));
    if (page == SMALL_PAGE)
        madvise(region->view, region->size, MADV_NOHUGEPAGE);
    return true;
}

/* With a size of 0, mremap() maps shared memory a second time, here over a reservation. */
static bool map_alias(struct region *region, struct error *error)
{
    const struct region *original = region->original;
    if (!map_at(region, region->size, MAP_PRIVATE | MAP_NORESERVE, -1, 0))
        return fail_mapping(region, error);
    if (mremap(original->view, 0, region->size, MREMAP_MAYMOVE | MREMAP_FIXED, region->view) ==
        MAP_FAILED) {
        fail_mapping(region, error);
        munmap(region->view, region->size);
        return false;
    }
    region->page_size = original->page_size == SMALL_PAGE ? SMALL_PAGE : 0;
    /* No sample may pay for a page fault. */
    for (uint64_t offset = 0; region->kind == REGION_BUFFER && offset < region->size;
         offset += SMALL_PAGE)
        (void)((volatile uint8_t *)region->view)[offset];
    return true;
}

static bool map_region(struct cpu_context *cpu, struct region *region, const void *code,
                       struct error *error)
{
    if (region->original)
        return map_alias(region, error);
    if (region->kind == REGION_BUFFER)
        return region->is_shared ? map_shared(cpu, region, error) : map_buffer(region, error);
    if (region->kind == REGION_HEAP)
        return map_heap(region, error);
    region->page_size = SMALL_PAGE;
    /* Private pages that are only read would all map the zero page, which stays in the cache. */
    if (!map_at(region, region->size, code ? MAP_PRIVATE | MAP_POPULATE : MAP_SHARED, -1, 0))
        return fail_mapping(region, error);
    if (!code)
        return true;
    memcpy(region->view, code, region->size);
    /* A kernel that forks would be a fork bomb. Without the code, each child faults at once. */
    madvise(region->view, region->size, MADV_DONTFORK);
    __builtin___clear_cache((char *)region->view, (char *)region->view + region->size);
    if (mprotect(region->view, region->size, PROT_READ | PROT_EXEC) == 0)
        return true;
    error_set(error, "this system forbids generated code: %s", strerror(errno));
    platform_unmap(cpu, region);
    return false;
}

static bool map_on_node(struct cpu_context *cpu, struct region *region, const void *code,
                        struct error *error)
{
    /* A child process inherits the mapping, but not its page table entries. */
    if (region->is_persistent && region->view) {
        if (sharing_cpu)
            madvise(region->view, region->size, MADV_POPULATE_WRITE);
        return true;
    }
    if (area_cache_take(cpu, region))
        return true;
    area_cache_flush();
    struct numa_node local_node = (region->is_shared && sharing_cpu ? sharing_cpu : cpu)->node;
    if (!linux_set_node_policy(region, cpu->job, local_node, error))
        return false;
    bool is_mapped = map_region(cpu, region, code, error);
    uint64_t size = is_mapped ? ALIGN_UP(region->size, get_page_size(region)) : 0;
    linux_restore_node_policy(region, size);
    if (!is_mapped || !region->is_misplaced || cpu->job->machine.node == AUTOMATIC)
        return is_mapped;
    munmap(region->view, size);
    return fail(error, "--node %lu: a buffer of %lu KiB does not fit on that node",
                cpu->job->machine.node, region->size / KiB);
}

static bool make_executable(struct region *region, struct error *error)
{
    uint64_t size = ALIGN_UP(region->size, get_page_size(region));
    /* Like a kernel's code, it must not run in a child process. */
    madvise(region->view, size, MADV_DONTFORK);
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): bc_executable asks for both */
    return mprotect(region->view, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0 ||
           fail_unsupported(region, error, "this system forbids executable buffers: %s",
                            strerror(errno));
}

bool platform_map(struct cpu_context *cpu, struct region *region, const void *code,
                  struct error *error)
{
    if (!map_on_node(cpu, region, code, error))
        return false;
    if ((!region->is_executable || make_executable(region, error)) &&
        (!region->needs_physical || linux_find_physical(region, error)))
        return true;
    platform_unmap(cpu, region);
    return false;
}

void platform_free_persistent(const struct region *region)
{
    munmap(region->view, ALIGN_UP(region->size, get_page_size(region)));
}

void platform_unmap(struct cpu_context *cpu, struct region *region)
{
    if (!region->is_persistent && !area_cache_keep(cpu, region))
        munmap(region->view, ALIGN_UP(region->size, get_page_size(region)));
}
