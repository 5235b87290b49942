#include "bench/codegen/snapshot.h"

#include "bench/codegen/kernel_memory.h"
#include "lib/libc.h"

#define PAGE_SIZE (4 * KiB)
/* Between the static data and the areas, with an unmapped gap before each slot. */
#define SLOT_ADDRESS(slot) (DATA_ADDRESS + DATA_LIMIT + 64 * MiB + (slot) * (192 * MiB))
/* The first two regions are the control block and the stack. */
#define FIRST_AREA_INDEX 2
/* The smallest limit of any CPU on the size of a snapshot. */
#define MAX_UNDECLARED_BYTES (4 * MiB)
#define MAX_SPLIT_SPANS                                                                            \
    (SNAPSHOT_MAX_SPANS - EMIT_AREAS - KERNEL_MAX_BUFFERS - SESSION_MAX_BUFFERS -                  \
     PROGRAM_MAX_REGIONS)

static_assert(SLOT_ADDRESS(1) + SNAPSHOT_MAX_BYTES < AREA_ADDRESS(0));

/* Returns the offset of a buffer in its region, which depends on the placement. */
static uint64_t get_shift(const struct kernel_memory *memory, size_t index)
{
    const struct region *region = &memory->regions[index];
    return region->kind == REGION_BUFFER && !region->is_persistent
               ? memory->linker.buffer_shifts[region - memory->buffers]
               : 0;
}

uint8_t *snapshot_get_live(const struct kernel_memory *memory, const struct span *span)
{
    return memory->regions[span->region_index].view + get_shift(memory, span->region_index) +
           span->offset;
}

uint8_t *snapshot_get_saved(const struct snapshot *snapshot, const struct span *span)
{
    return snapshot->region.view + span->saved_offset;
}

static bool is_zero_page(const uint8_t *page)
{
    return page[0] == 0 && memcmp(page, page + 1, PAGE_SIZE - 1) == 0;
}

/* Reading all of an area costs more than a measurement, so this stops at a zero page each way. */
static struct span select_area(const struct kernel_memory *memory, size_t index)
{
    const uint8_t *view = memory->regions[index].view;
    uint64_t first = AREA_SIZE / 2 - PAGE_SIZE, last = AREA_SIZE / 2;
    while (first > 0 && !is_zero_page(view + first))
        first -= PAGE_SIZE;
    while (last + PAGE_SIZE < AREA_SIZE && !is_zero_page(view + last))
        last += PAGE_SIZE;
    return (struct span){.region_index = index, .offset = first, .size = last + PAGE_SIZE - first};
}

uint64_t snapshot_select_all(struct snapshot *snapshot, const struct kernel_memory *memory,
                             bool with_areas)
{
    uint64_t total_size = 0;
    *snapshot = (struct snapshot){};
    for (size_t i = FIRST_AREA_INDEX; i < memory->region_count; i++) {
        const struct region *region = &memory->regions[i];
        bool is_area = i <= EMIT_AREAS;
        /* The engine's mapping of a buffer is coherent only if the buffer is write-back. */
        bool is_cached =
            region->kind != REGION_BUFFER || memory->options->memory_type == MEMORY_WRITE_BACK;
        if ((is_area && !with_areas) || region->device || !is_cached ||
            (region->original && region->kind == REGION_BUFFER))
            continue;
        struct span span = {.region_index = i, .size = region->size - get_shift(memory, i)};
        if (is_area)
            span = select_area(memory, i);
        else if (program_memory_has_region(memory, i))
            span = program_memory_get_used_span(memory, i, true);
        /* A large buffer that the kernel may not even use must not disable the set-up check. */
        if (span.size == 0 || (kernel_memory_is_undeclared(memory, region) &&
                               total_size + span.size > MAX_UNDECLARED_BYTES))
            continue;
        snapshot->spans[snapshot->span_count++] = span;
        total_size += span.size;
    }
    return total_size;
}

bool snapshot_capture(struct snapshot *snapshot, const struct kernel_memory *memory, unsigned slot,
                      struct error *error)
{
    uint64_t size = 0;
    for (size_t i = 0; i < snapshot->span_count; i++) {
        snapshot->spans[i].saved_offset = size;
        size += snapshot->spans[i].size;
    }
    uint64_t address = slot == SNAPSHOT_CHECKPOINT_SLOT
                           ? BUFFER_ADDRESS(CHECKPOINT_INDEX, memory->cpu->address_shift)
                           : SLOT_ADDRESS(slot);
    snapshot->region = (struct region){.address = address,
                                       .size = ALIGN_UP(size, PAGE_SIZE),
                                       .kind = REGION_DATA,
                                       .align = PAGE_SIZE};
    if (size > 0 && !platform_map(memory->cpu, &snapshot->region, nullptr, error)) {
        *snapshot = (struct snapshot){};
        return fail_in(error, "the copy of the kernel's initial memory");
    }
    for (size_t i = 0; i < snapshot->span_count; i++) {
        const struct span *span = &snapshot->spans[i];
        memcpy(snapshot_get_saved(snapshot, span), snapshot_get_live(memory, span), span->size);
    }
    return true;
}

void snapshot_close(struct snapshot *snapshot, const struct kernel_memory *memory)
{
    if (snapshot->region.size > 0)
        platform_unmap(memory->cpu, &snapshot->region);
    snapshot->region.size = snapshot->span_count = 0;
}

/* Appends the changed parts of `span`, split at each unchanged page up to MAX_SPLIT_SPANS. */
static void add_changes(struct snapshot *changes, const struct kernel_memory *memory,
                        const struct span *span)
{
    const uint8_t *live = snapshot_get_live(memory, span);
    const uint8_t *saved = snapshot_get_saved(changes, span);
    struct span *last = nullptr;
    for (uint64_t at = 0; at < span->size; at += 8) {
        if (__builtin_memcmp(live + at, saved + at, 8) == 0)
            continue;
        uint64_t offset = span->offset + at;
        if (!last || (offset >= last->offset + last->size + PAGE_SIZE &&
                      changes->span_count < MAX_SPLIT_SPANS)) {
            last = &changes->spans[changes->span_count++];
            *last = (struct span){.region_index = span->region_index,
                                  .offset = offset,
                                  .saved_offset = span->saved_offset + at};
        }
        last->size = offset + 8 - last->offset;
    }
}

void snapshot_keep_changes(struct snapshot *snapshot, const struct kernel_memory *memory)
{
    const struct snapshot all = *snapshot;
    snapshot->span_count = 0;
    for (size_t i = 0; i < all.span_count; i++)
        add_changes(snapshot, memory, &all.spans[i]);
}

void snapshot_restore(const struct snapshot *snapshot, const struct kernel_memory *memory)
{
    for (size_t i = 0; i < snapshot->span_count; i++) {
        const struct span *span = &snapshot->spans[i];
        memcpy(snapshot_get_live(memory, span), snapshot_get_saved(snapshot, span), span->size);
    }
}

void snapshot_restore_persistent(const struct snapshot *snapshot, const uint8_t *saved,
                                 const struct kernel_memory *memory)
{
    for (size_t i = 0; i < snapshot->span_count; i++) {
        const struct span *span = &snapshot->spans[i];
        if (memory->regions[span->region_index].is_persistent)
            memcpy(snapshot_get_live(memory, span), saved + span->saved_offset, span->size);
    }
}

void snapshot_emit_restore(const struct snapshot *snapshot, const struct kernel_memory *memory,
                           struct code *code)
{
    for (size_t i = 0; i < snapshot->span_count; i++) {
        const struct span *span = &snapshot->spans[i];
        uint64_t address = memory->regions[span->region_index].address +
                           get_shift(memory, span->region_index) + span->offset;
        emit_copy(code, address, snapshot->region.address + span->saved_offset, span->size);
    }
}
