/* The memory of kernels: pages from the firmware, mapped into the sandbox. */
#include "bench/platform/address_map.h"
#include "boot/efi/pci.h"
#include "boot/platform/program_heaps.h"
#include "boot/platform/worker.h"
#include "lib/libc.h"

static enum memory_type get_memory_type(const struct cpu_context *cpu, const struct region *region)
{
    if (region->device)
        return MEMORY_UNCACHED;
    return region->kind == REGION_BUFFER ? cpu->job->measure.memory_type : MEMORY_WRITE_BACK;
}

static struct mapping make_mapping(const struct cpu_context *cpu, const struct region *region)
{
    return (struct mapping){
        .address = region->address,
        .physical = (uint64_t)region->view,
        .size = ALIGN_UP(region->size, region->page_size),
        .page_size = region->page_size,
        .memory_type = get_memory_type(cpu, region),
        .is_code = region->kind == REGION_CODE,
        .is_executable = region->is_executable,
        .is_user = cpu_is_user_mode(cpu),
        .is_device = region->device == DEVICE_PCI,
    };
}

static void set_no_memory_error(const struct region *region, uint64_t largest, struct error *error)
{
    struct text text = {};
    text_add(&text, "a buffer of ");
    text_add_size(&text, (int64_t)region->size);
    text_add(&text, " in pages of ");
    text_add_size(&text, (int64_t)region->page_size);
    text_add(&text, " does not fit: the largest free range holds ");
    uint64_t unit = MAX(region->page_size, largest >= MiB ? MiB : PAGE_SIZE);
    text_add_size(&text, (int64_t)(largest / unit * unit));
    error_set(error, "%s", text_string(&text));
    text_free(&text);
}

struct buffer_request {
    const struct region *region;
    uint64_t size;
    bool is_node_required; /* --node was given */
    struct error *error;
    uint8_t *memory;
};

static uint8_t *allocate_buffer(const struct buffer_request *request)
{
    const struct region *region = request->region;
    struct range_request search = {request->size, MAX(region->align, region->page_size),
                                   region->page_size, &firmware_numa_map, region->expected_node};
    struct free_range range;
    services_trim();
    uint8_t *memory = services_allocate_highest(search, &range);
    if (!memory && program_heaps_trim())
        memory = services_allocate_highest(search, &range);
    if (!memory && search.node.is_known && !request->is_node_required) {
        search.node = (struct numa_node){};
        memory = services_allocate_highest(search, &range);
    }
    if (!memory)
        set_no_memory_error(region, range.max_size, request->error);
    if (!memory && request->is_node_required)
        error_prefix(request->error, "--node %u", search.node.id);
    return memory;
}

/* The first task that maps a shared buffer determines its size. */
static struct shared_buffer {
    uint64_t address, size;
    uint8_t *memory;
} shared[KERNEL_MAX_BUFFERS];
static size_t shared_count;

static uint8_t *get_shared_buffer(const struct buffer_request *request)
{
    const struct region *region = request->region;
    uint64_t size = request->size;
    for (const struct shared_buffer *buffer = shared; buffer < shared + shared_count; buffer++) {
        if (buffer->address != region->address)
            continue;
        if (buffer->size == size)
            return buffer->memory;
        error_set(request->error, "a shared buffer must have the same size on all cores");
        return nullptr;
    }
    uint8_t *memory = allocate_buffer(request);
    if (memory) {
        pages_clear(memory, size);
        shared[shared_count++] = (struct shared_buffer){region->address, size, memory};
    }
    return memory;
}

void shared_buffers_release(void)
{
    for (size_t i = shared_count; i-- > 0;)
        firmware_services.release(shared[i].memory, shared[i].size / PAGE_SIZE);
    shared_count = 0;
}

static void handle_request(void *argument)
{
    struct buffer_request *request = argument;
    bool is_shared = request->region->is_shared;
    request->memory = is_shared ? get_shared_buffer(request) : allocate_buffer(request);
}

static void free_region(struct region *region, uint64_t size)
{
    if (region->kind == REGION_HEAP)
        worker_call_boot_thread(program_heaps_release, region->view);
    else if (!region->is_shared && !region->is_persistent && !region->original &&
             region->device != DEVICE_PCI)
        firmware_services.release(region->view, size / PAGE_SIZE);
    region->view = nullptr;
}

/* A shared buffer goes on one node whichever task maps it first, so that results repeat. */
static struct numa_node choose_node(const struct cpu_context *cpu, const struct region *region)
{
    if (cpu->job->machine.node != AUTOMATIC)
        return (struct numa_node){true, (uint32_t)cpu->job->machine.node};
    return region->is_shared ? tasks_get_first_node() : cpu->node;
}

static void handle_heap_request(void *argument)
{
    struct region *region = argument;
    region->view = program_heaps_allocate(region);
}

static uint8_t *allocate_region(const struct cpu_context *cpu, struct region *region, uint64_t size,
                                struct error *error)
{
    if (region->kind == REGION_HEAP) {
        worker_call_boot_thread(handle_heap_request, region);
        if (!region->view)
            error_set(error,
                      "no memory is left for the heap and the stacks of the kernel's program");
        return region->view;
    }
    if (region->kind == REGION_BUFFER) {
        struct buffer_request request = {.region = region,
                                         .size = size,
                                         .is_node_required = cpu->job->machine.node != AUTOMATIC,
                                         .error = error};
        worker_call_boot_thread(handle_request, &request);
        return request.memory;
    }
    uint8_t *memory = services_allocate_on_node(size / PAGE_SIZE, region->expected_node);
    if (!memory)
        error_set(error, "no memory is left for %lu KiB of the kernel's code or data", size / KiB);
    return memory;
}

static void find_pci_function(void *address)
{
    *(uint64_t *)address = pci_find_function();
}

static bool map_pci(struct cpu_context *cpu, struct region *region, struct error *error)
{
    worker_call_boot_thread(find_pci_function, &region->physical);
    region->is_unsupported = !region->physical;
    if (region->is_unsupported)
        return fail(
            error,
            "the firmware shows no PCI Express function in a standard window of ACPI's MCFG");
    region->view = (uint8_t *)region->physical;
    struct mapping mapping = make_mapping(cpu, region);
    return thread_map(cpu->state->thread, &mapping, error);
}

/*
 * Clearing the areas would take a large part of a short request in a session, so their use is
 * tracked. That slows the first access, which must therefore be in the warm-up.
 */
static bool is_tracked(const struct cpu_context *cpu, const struct region *region)
{
    return region->is_area && cpu->job->session.id && cpu->job->measure.warm_up_count != 0;
}

void clean_areas_release(struct cpu_state *state)
{
    while (state->clean_area_count > 0)
        firmware_services.release(state->clean_areas[--state->clean_area_count],
                                  AREA_SIZE / PAGE_SIZE);
}

static uint8_t *get_memory(const struct cpu_context *cpu, struct region *region,
                           bool *is_initialized, struct error *error)
{
    struct cpu_state *state = cpu->state;
    if (region->original)
        return region->original->view;
    if (region->is_area && state->clean_area_count > 0)
        return state->clean_areas[--state->clean_area_count];
    *is_initialized = region->kind == REGION_HEAP || region->is_shared;
    return allocate_region(cpu, region, ALIGN_UP(region->size, region->page_size), error);
}

bool platform_map(struct cpu_context *cpu, struct region *region, const void *code,
                  struct error *error)
{
    region->page_size = MAX(region->requested_page_size, PAGE_SIZE);
    region->is_unsupported = !thread_has_page_size(cpu->state->thread, region->page_size);
    if (region->is_unsupported)
        return fail(error, "this CPU has no 1G pages");
    if (region->device == DEVICE_PCI)
        return map_pci(cpu, region, error);
    /* KVM on Intel, for example, silently makes all guest memory write-back. */
    if (get_memory_type(cpu, region) != MEMORY_WRITE_BACK && cpu_is_guest(&cpu->info)) {
        region->is_unsupported = region->device;
        return fail(error, "%sunder a hypervisor the host decides the memory type",
                    region->device ? "" : "--memory: ");
    }
    if (region->is_persistent && region->view) {
        struct mapping mapping = make_mapping(cpu, region);
        return thread_map(cpu->state->thread, &mapping, error);
    }
    bool is_initialized = true;
    region->expected_node = choose_node(cpu, region);
    region->view = get_memory(cpu, region, &is_initialized, error);
    uint64_t size = ALIGN_UP(region->size, region->page_size);
    /* A small machine has no free range that holds a whole page of the largest size. */
    region->is_unsupported = !region->view && region->page_size == GiB;
    if (!region->view)
        return false;
    region->physical = region->kind == REGION_BUFFER ? (uint64_t)region->view : 0;
    region->node = numa_get_memory_node(&firmware_numa_map, (uint64_t)region->view, size);
    region->is_misplaced = region->expected_node.is_known && firmware_numa_map.node_count > 1 &&
                           !numa_nodes_equal(region->node, region->expected_node);
    if (region->kind == REGION_CODE)
        memcpy(region->view, code, size);
    /* Clearing the unused rest of a 1G page is too slow. */
    if (region->kind != REGION_CODE && !is_initialized)
        pages_clear(region->view, MIN(size, ALIGN_UP(region->size, 2 * MiB)));

    struct mapping mapping = make_mapping(cpu, region);
    if (!thread_map(cpu->state->thread, &mapping, error)) {
        region->is_persistent = false;
        free_region(region, size);
        return false;
    }
    if (is_tracked(cpu, region))
        thread_test_and_clear_accessed(cpu->state->thread, region->address);
    return true;
}

void platform_unmap(struct cpu_context *cpu, struct region *region)
{
    if (!region->view)
        return;
    struct mapping mapping = make_mapping(cpu, region);
    struct cpu_state *state = cpu->state;
    bool is_clean = is_tracked(cpu, region) && state->clean_area_count < EMIT_AREAS &&
                    !thread_test_and_clear_accessed(state->thread, region->address);
    thread_unmap(state->thread, &mapping);
    if (!is_clean) {
        free_region(region, mapping.size);
        return;
    }
    state->clean_areas[state->clean_area_count++] = region->view;
    region->view = nullptr;
}

void platform_free_persistent(const struct region *region)
{
    firmware_services.release(region->view, ALIGN_UP(region->size, region->page_size) / PAGE_SIZE);
}
