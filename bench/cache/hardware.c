#include "bench/cache/hardware.h"

#include "bench/platform/address_map.h"
#include "lib/libc.h"

/*
 * The nodes use a quarter of each page, opposite the tested lines. The gap on each side is wider
 * than the distance by which a stream prefetcher runs ahead.
 */
#define NODES_PER_PAGE (DEVICE_PAGE_SIZE / 4 / sizeof(struct access_node))
#define NODE_DISTANCE (DEVICE_PAGE_SIZE * 3 / 8)
/* The first page has only the entry node, and the last list may end one node later. */
#define NODE_PAGE_COUNT (DEVICE_MAX_OPERATIONS / NODES_PER_PAGE + 2)

/* Events that count the demand loads that miss each level, in order of preference. */
static const char *const miss_events[][5] = {
    {"MEM_LOAD_RETIRED.L1_MISS", "MEM_LOAD_UOPS_RETIRED.L1_MISS", "l2_request_g1.rd_blk_l",
     "L1D_CACHE_REFILL_RD", "L1D_CACHE_REFILL"},
    {"MEM_LOAD_RETIRED.L2_MISS", "MEM_LOAD_UOPS_RETIRED.L2_MISS", "l2_cache_req_stat.ls_rd_blk_c",
     "L2D_CACHE_REFILL_RD", "L2D_CACHE_REFILL"},
    {"MEM_LOAD_RETIRED.L3_MISS", "MEM_LOAD_UOPS_RETIRED.L3_MISS", "MEM_LOAD_UOPS_RETIRED.LLC_MISS",
     "LL_CACHE_MISS_RD"},
};

static uint32_t get_node_offset(size_t index, uint32_t page_offset)
{
    size_t in_page =
        page_offset + NODE_DISTANCE + index % NODES_PER_PAGE * sizeof(struct access_node);
    return (uint32_t)((1 + index / NODES_PER_PAGE) * DEVICE_PAGE_SIZE + in_page % DEVICE_PAGE_SIZE);
}

static struct access_node *get_node(const struct hardware_device *hardware, uint32_t offset)
{
    return (struct access_node *)(hardware->nodes.view + offset);
}

static void write_nodes(const struct hardware_device *hardware,
                        const struct cache_operation *operations, size_t count,
                        uint32_t page_offset)
{
    struct access_node *node = get_node(hardware, 0);
    node->handler = hardware->handlers[OPCODE_BARRIER];
    for (size_t i = 0; i <= count; i++) {
        uint32_t offset = get_node_offset(i, page_offset);
        node->next = DATA_ADDRESS + offset;
        node = get_node(hardware, offset);
        node->address = hardware->buffer.address + (i < count ? operations[i].offset : 0);
        node->handler = hardware->handlers[i < count ? operations[i].opcode : OPCODE_STOP];
    }
}

static bool check_exit(struct hardware_device *hardware, const struct run_exit *run_exit)
{
    struct measurement_status *status = &hardware->m->status;
    if (run_exit->kind == RUN_EXIT_TIMEOUT)
        return status_fail(status, STATUS_TIMEOUT,
                           "a list of accesses was still running at --timeout");
    if (hardware->miss_event.name && run_exit->counters_lost)
        return status_fail(status, STATUS_ERROR, "the counters were reprogrammed or taken away");
    return run_exit->pc == hardware->handlers[OPCODE_STOP] ||
           status_fail(status, STATUS_FAULT, "%s in the loop that loads and flushes lines",
                       run_exit->trap_name);
}

static bool run_operations(struct cache_device *device, struct cache_operation *operations,
                           size_t count, uint32_t page_offset)
{
    struct hardware_device *hardware = (struct hardware_device *)device;
    struct measurement *m = hardware->m;
    if (!measurement_poll_cancel(m))
        return false;
    write_nodes(hardware, operations, count, page_offset);
    /* The experiment keeps its own deadline. This one only ends a hung run. */
    platform_enter_critical(m->cpu,
                            clock_read() + MAX(measurement_get_timeout_ticks(m), m->cpu->clock_hz));
    struct run_exit run_exit = platform_run_code(m->cpu, CODE_ADDRESS);
    platform_leave_critical(m->cpu);
    for (size_t i = 0; i < count; i++)
        if (operations[i].opcode == OPCODE_MEASURE)
            operations[i].reading = get_node(hardware, get_node_offset(i, page_offset))->handler;
    return check_exit(hardware, &run_exit);
}

static double get_seconds(struct cache_device *device)
{
    return ticks_to_seconds(((struct hardware_device *)device)->m->cpu, clock_read());
}

/* In a guest, reading a counter is a VM exit, which uses the caches. An emulator has none. */
static void start_counter(struct hardware_device *hardware, unsigned level)
{
    struct cpu_context *cpu = hardware->m->cpu;
    struct event *event = &hardware->miss_event;
    bool is_usable =
        level && cpu->pmu.usable && (!cpu_is_guest(&cpu->info) || cpu->info.is_emulated);
    for (size_t i = 0; is_usable && i < ARRAY_SIZE(*miss_events) && miss_events[level - 1][i];
         i++) {
        *event = (struct event){.name = miss_events[level - 1][i]};
        pmu_resolve_event(&cpu->pmu, event->name, event);
        pmu_assign_counters(&cpu->pmu, event, 1);
        if (event->reason[0])
            continue;
        platform_start_counters(cpu, event, 1, event->pass, &(struct disturbance_probes){});
        if (!event->reason[0] && event->probe.kind == PROBE_COUNTER)
            return;
        platform_stop_counters(cpu);
    }
    *event = (struct event){.probe = harness_clock_probe};
}

static bool map_region(struct measurement *m, struct region *region, const void *code)
{
    struct error error;
    if (platform_map(m->cpu, region, code, &error))
        return true;
    region->size = 0;
    return status_fail(&m->status, STATUS_SKIPPED, "%s", error.message);
}

static bool map_code(struct hardware_device *hardware)
{
    struct code code = {.address = CODE_ADDRESS, .cpu = &hardware->m->cpu->info};
    emit_access_loop(&code, &hardware->miss_event.probe, DATA_ADDRESS, hardware->handlers);
    text_repeat(&code.bytes, 0, DEVICE_PAGE_SIZE - code.bytes.length);
    hardware->code =
        (struct region){CODE_ADDRESS, DEVICE_PAGE_SIZE, REGION_CODE, .align = DEVICE_PAGE_SIZE};
    bool is_mapped = map_region(hardware->m, &hardware->code, code.bytes.data);
    text_free(&code.bytes);
    return is_mapped;
}

/* A hypervisor may back a guest's contiguous memory with scattered pages. */
static bool map_memory(struct hardware_device *hardware)
{
    struct measurement *m = hardware->m;
    struct region *buffer = &hardware->buffer;
    enum page_size page_size = m->input->options.page_size;
    uint64_t page_bytes = page_size == PAGES_4K ? 4 * KiB : page_size == PAGES_1G ? GiB : 2 * MiB;
    *buffer = (struct region){BUFFER_ADDRESS(0, m->cpu->address_shift),
                              (uint64_t)hardware->device.page_count * DEVICE_PAGE_SIZE,
                              REGION_BUFFER,
                              .align = 2 * MiB,
                              .requested_page_size = page_bytes,
                              .is_page_size_required = page_size != PAGES_AUTO};
    if (!map_region(m, buffer, nullptr))
        return false;
    if (!cpu_is_guest(&m->cpu->info))
        hardware->device.contiguous_bytes = buffer->physical ? buffer->align : buffer->page_size;
    hardware->nodes = (struct region){DATA_ADDRESS, NODE_PAGE_COUNT * DEVICE_PAGE_SIZE, REGION_DATA,
                                      .align = DEVICE_PAGE_SIZE};
    return map_region(m, &hardware->nodes, nullptr);
}

/* A host may merge a guest's identical pages, and map all zeroed ones to one. */
static void make_pages_distinct(const struct hardware_device *hardware)
{
    for (uint64_t offset = 0; offset < hardware->buffer.size; offset += DEVICE_PAGE_SIZE)
        memcpy(hardware->buffer.view + offset, &(uint64_t){offset + 1}, sizeof(uint64_t));
}

bool hardware_open(struct hardware_device *hardware, struct measurement *m, uint32_t page_count,
                   unsigned counted_level)
{
    *hardware = (struct hardware_device){
        {run_operations, get_seconds, page_count, .is_isolated = cpu_is_isolated(m->cpu)}, .m = m};
    if (!map_memory(hardware))
        return false;
    make_pages_distinct(hardware);
    start_counter(hardware, counted_level);
    hardware->device.resolution =
        hardware->miss_event.name ? 0 : (uint32_t)MAX(m->cpu->clock_step, 1);
    /* Each operation runs once, in case this system forbids one. */
    struct cache_operation operations[] = {
        {.opcode = OPCODE_LOAD}, {.opcode = OPCODE_FLUSH}, {.opcode = OPCODE_MEASURE}};
    return map_code(hardware) &&
           run_operations(&hardware->device, operations, ARRAY_SIZE(operations), 0);
}

void hardware_close(struct hardware_device *hardware)
{
    if (hardware->miss_event.name)
        platform_stop_counters(hardware->m->cpu);
    struct region *regions[] = {&hardware->code, &hardware->nodes, &hardware->buffer};
    for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
        if (regions[i]->size)
            platform_unmap(hardware->m->cpu, regions[i]);
}
