/* Implements struct services, the firmware calls that arch/ needs, and caches freed pages. */
#include "boot/platform/worker.h"
#include "boot/tables/acpi.h"
#include "lib/libc.h"

#define MP_SERVICES_PROTOCOL                                                                       \
    {0x3fdda605, 0xa76e, 0x4f46, {0xad, 0x29, 0x12, 0xf4, 0x53, 0x1b, 0x3d, 0x08}}
/* The heap may change the memory map between our reading it and allocating an address in it. */
#define ALLOCATION_ATTEMPTS 3

#define PROCESSOR_AS_BSP BIT(0)
#define PROCESSOR_ENABLED BIT(1)

struct processor_information {
    UINT64 id;
    UINT32 status;
    UINT32 location[9];
};

/* gnu-efi has this protocol only from version 4. */
struct mp_services {
    EFI_STATUS(EFIAPI *count)(struct mp_services *, UINTN *all, UINTN *enabled);
    EFI_STATUS(EFIAPI *describe)(struct mp_services *, UINTN, struct processor_information *);
    void *start_all, *start_one, *switch_bsp;
    EFI_STATUS(EFIAPI *enable)(struct mp_services *, UINTN, BOOLEAN enable, UINT32 *health);
};

#define CPU_ARCH_PROTOCOL                                                                          \
    {0x26baccb1, 0x6f42, 0x11d4, {0xbc, 0xe7, 0x00, 0x80, 0xc7, 0x3c, 0x88, 0x81}}

struct cpu_protocol {
    void *flush_data_cache, *enable_interrupt, *disable_interrupt, *get_interrupt_state;
    void *init, *register_interrupt_handler, *get_timer_value;
    EFI_STATUS(EFIAPI *set_memory_attributes)(struct cpu_protocol *, UINT64 address, UINT64 size,
                                              UINT64 attributes);
};

/*
 * Every kernel needs the same few blocks, and some firmware overwrites freed memory a byte at a
 * time. So the most recently released blocks are cached, oldest first.
 */
#define MAX_CACHED_PAGES (2 * MiB / PAGE_SIZE)
static struct block {
    void *memory;
    size_t pages;
} cached[48];
static size_t cached_count;

static struct block remove_cached(size_t index)
{
    struct block block = cached[index];
    memmove(&cached[index], &cached[index + 1], (--cached_count - index) * sizeof cached[0]);
    return block;
}

static void free_block(struct block block)
{
    boot_services->FreePages((EFI_PHYSICAL_ADDRESS)block.memory, block.pages);
}

void services_trim(void)
{
    heap_trim();
    while (cached_count)
        free_block(cached[--cached_count]);
}

void *services_allocate_highest(struct range_request request, struct free_range *range)
{
    for (int attempt = 0; attempt < ALLOCATION_ATTEMPTS; attempt++) {
        struct memory_map map = firmware_get_memory_map();
        *range = memory_map_find_range(map.entries, map.size, map.stride, request);
        free(map.entries);
        EFI_PHYSICAL_ADDRESS address = range->address;
        if (address && !EFI_ERROR(boot_services->AllocatePages(AllocateAddress, EfiLoaderData,
                                                               request.size / PAGE_SIZE, &address)))
            return (void *)address;
    }
    return nullptr;
}

static bool is_on_node(struct block block, struct numa_node node)
{
    uint64_t size = block.pages * PAGE_SIZE;
    return numa_nodes_equal(node,
                            numa_get_memory_node(&firmware_numa_map, (uint64_t)block.memory, size));
}

struct page_request {
    size_t pages;
    uint64_t limit;
    bool is_reserved;
    struct numa_node node;
    void *memory; /* the result */
};

/* Falls back to any node if `node` has no free range that is large enough. */
static void *obtain_pages(size_t pages, uint64_t limit, bool is_reserved, struct numa_node node)
{
    bool is_ordinary = limit == UINT64_MAX && !is_reserved;
    bool has_node = is_ordinary && node.is_known && firmware_numa_map.node_count > 1;
    for (size_t i = cached_count; is_ordinary && i-- > 0;)
        if (cached[i].pages == pages && (!has_node || is_on_node(cached[i], node)))
            return remove_cached(i).memory;
    struct range_request request = {pages * PAGE_SIZE, PAGE_SIZE, PAGE_SIZE, &firmware_numa_map,
                                    node};
    void *memory = has_node ? services_allocate_highest(request, &(struct free_range){}) : nullptr;
    if (memory)
        return memory;
    EFI_PHYSICAL_ADDRESS address = limit;
    EFI_STATUS status = boot_services->AllocatePages(
        limit == UINT64_MAX ? AllocateAnyPages : AllocateMaxAddress,
        is_reserved ? EfiReservedMemoryType : EfiLoaderData, pages, &address);
    return EFI_ERROR(status) ? nullptr : (void *)address;
}

static void handle_request(void *argument)
{
    struct page_request *request = argument;
    request->memory =
        obtain_pages(request->pages, request->limit, request->is_reserved, request->node);
}

void *services_allocate_on_node(size_t page_count, struct numa_node node)
{
    struct page_request request = {.pages = page_count, .limit = UINT64_MAX, .node = node};
    worker_call_boot_thread(handle_request, &request);
    return request.memory;
}

static void *allocate_pages(size_t pages, uint64_t limit, bool is_reserved)
{
    struct page_request request = {pages, limit, is_reserved, .node = worker_get_own_node()};
    worker_call_boot_thread(handle_request, &request);
    return request.memory;
}

static void cache_block(void *argument)
{
    struct block block = *(struct block *)argument;
    if (block.pages > MAX_CACHED_PAGES) {
        free_block(block);
        return;
    }
    if (cached_count == ARRAY_SIZE(cached))
        free_block(remove_cached(0));
    cached[cached_count++] = block;
}

static void release_pages(void *memory, size_t pages)
{
    worker_call_boot_thread(cache_block, &(struct block){memory, pages});
}

static const void *find_table(const char *signature)
{
    return acpi_get_table(signature).data;
}

/*
 * Firmware whose CPUs idle in a loop wakes them by writing to memory, and would wait forever for a
 * halted one. Enabling a CPU that is already enabled makes edk2 restart it with INIT.
 */
static void restart_cpus(void)
{
    struct mp_services *mp = firmware_find_protocol(GUID(MP_SERVICES_PROTOCOL));
    UINTN all, enabled;
    if (!mp || EFI_ERROR(mp->count(mp, &all, &enabled)))
        return;
    for (UINTN i = 0; i < all; i++) {
        struct processor_information processor;
        if (EFI_ERROR(mp->describe(mp, i, &processor)))
            return;
        if ((processor.status & (PROCESSOR_AS_BSP | PROCESSOR_ENABLED)) == PROCESSOR_ENABLED &&
            EFI_ERROR(mp->enable(mp, i, TRUE, nullptr)))
            return;
    }
}

static void map_device(uint64_t address, uint64_t size)
{
    struct cpu_protocol *protocol = firmware_find_protocol(GUID(CPU_ARCH_PROTOCOL));
    if (protocol)
        protocol->set_memory_attributes(protocol, address, size, EFI_MEMORY_UC | EFI_MEMORY_XP);
}

struct services firmware_services = {.allocate = allocate_pages,
                                     .release = release_pages,
                                     .find_acpi_table = find_table,
                                     .stall = firmware_stall,
                                     .restart_cpus = restart_cpus,
                                     .get_device_tree = firmware_get_device_tree,
                                     .map_device = map_device};

void services_allow_sve(bool allowed)
{
    firmware_services.is_sve_allowed = allowed;
}
