#include "bench/codegen/block_memory.h"

#include "bench/codegen/kernel_memory.h"
#include "lib/libc.h"

#define PAGE_SIZE (4 * KiB)
#define LINE_SIZE 64

/*
 * Each register, each of the objects that memory points to, and the thread pointer has a slot. An
 * odd number of pages puts consecutive slots in different sets of a TLB.
 */
#define SLOT_SIZE (17 * PAGE_SIZE)
#define OBJECT_COUNT 7
enum { FIRST_OBJECT_SLOT = EMIT_MAX_REGISTERS, THREAD_SLOT = FIRST_OBJECT_SLOT + OBJECT_COUNT };
/* The page offset of the first base register, which leaves room for negative displacements. */
#define FIRST_BASE_OFFSET 0x200

#define SMALL_VALUE 64
/* Near -1 as a double and as an x87 long double, and normal as two floats. */
#define FLOAT_PATTERN UINT64_C(0xbff00000bf803fff)
/* Masks every exception, as an x87 control word and in each half as an MXCSR. */
#define CONTROL_PATTERN UINT64_C(0x00001fff00009fff)
#define HIGH_POINTER_BIAS BIT(32)

/* The L1 data cache and TLB that a block must fit, which are among the smallest of any big core. */
#define CACHE_WAYS 8
#define TLB_ENTRIES 32
#define TLB_SETS 16
#define TLB_WAYS 4

/* A harness may grow into this much memory after the pages have been mapped. */
#define RESERVED_CODE_SIZE (16 * MiB)
#define MAX_RESTORED_DATA (16 * KiB)
#define SAVED_ADDRESS AREA_ADDRESS(0)
#define SAVED_LIMIT (32 * MiB)

static uint64_t get_slot_pointer(size_t slot, uint64_t offset)
{
    return BLOCK_POINTERS_ADDRESS + slot * SLOT_SIZE + offset % PAGE_SIZE / LINE_SIZE * LINE_SIZE;
}

/*
 * Returns a pointer for a `slot` that is not a base register's. Its offset is an odd number of
 * lines, so that as a stride it visits every set of the cache, and its low byte can be a divisor.
 */
static uint64_t get_scattered_pointer(size_t slot)
{
    return get_slot_pointer(slot, (18 * slot + 1) * LINE_SIZE);
}

static size_t count_bits(uint64_t mask)
{
    size_t count = 0;
    for (; mask; mask &= mask - 1)
        count++;
    return count;
}

/*
 * A load waits for an earlier store whose address has the same low 12 bits, so the base registers
 * are as far apart in those bits as they can be.
 */
static uint64_t get_register_value(const struct basic_block *block, enum block_values values,
                                   size_t number)
{
    uint64_t bases = block->base_register_mask;
    bool is_stack = number == emit_stack_register;
    uint64_t bias = is_stack && values == VALUES_CALLED ? sizeof(uint64_t) : 0;
    if (bases & BIT(number)) {
        uint64_t offset = count_bits(bases & (BIT(number) - 1)) * PAGE_SIZE / count_bits(bases);
        return get_slot_pointer(number, FIRST_BASE_OFFSET + offset) + bias +
               (values == VALUES_HIGH_POINTERS ? HIGH_POINTER_BIAS : 0);
    }
    if (block->zero_register_mask & BIT(number))
        return 0;
    if (!is_stack && (values == VALUES_SMALL_INDEXES || values == VALUES_SMALL_LOADS))
        return SMALL_VALUE;
    return get_scattered_pointer(number) + bias;
}

/* Neighboring words point to different objects, so that their accesses stay independent. */
static uint64_t get_memory_value(enum block_values values, size_t index)
{
    if (values == VALUES_SMALL_LOADS)
        return SMALL_VALUE;
    if (values == VALUES_FLOATS)
        return FLOAT_PATTERN;
    if (values == VALUES_CONTROL_WORDS)
        return CONTROL_PATTERN;
    return get_scattered_pointer(FIRST_OBJECT_SLOT + index % OBJECT_COUNT) +
           (values == VALUES_HIGH_POINTERS ? HIGH_POINTER_BIAS : 0);
}

void block_memory_init(struct kernel_memory *memory, struct arena *arena)
{
    struct block_memory *block = &memory->block;
    memory->thread_pointer = get_scattered_pointer(THREAD_SLOT);
    block->page_size = memory->regions[0].page_size;
    block->pages = arena_alloc(arena, BLOCK_MAX_PAGES * sizeof(*block->pages));
    block->pattern = arena_alloc(arena, block->page_size);
}

void block_memory_close(struct kernel_memory *memory)
{
    struct block_memory *block = &memory->block;
    while (block->page_count > 0)
        platform_unmap(memory->cpu, &block->pages[--block->page_count].region);
    if (block->saved.size > 0)
        platform_unmap(memory->cpu, &block->saved);
    block->saved.size = 0;
}

void block_memory_select_values(struct kernel_memory *memory, enum block_values values)
{
    struct block_memory *block = &memory->block;
    block_memory_close(memory);
    block->values = values;
    block->rewound_registers = memory->reloaded_registers = 0;
    block->has_assists = false;
    for (size_t i = 0; i < block->page_size / sizeof(*block->pattern); i++)
        block->pattern[i] = get_memory_value(values, i);
}

static bool is_mappable(const struct kernel_memory *memory, uint64_t address)
{
    /* The platform refuses an address that is in use, but not one that will be. */
    return address >= BLOCK_MIN_ADDRESS &&
           address < BIT(ADDRESS_BITS) >> memory->cpu->address_shift &&
           address - CODE_ADDRESS >= RESERVED_CODE_SIZE && address - SAVED_ADDRESS >= SAVED_LIMIT;
}

bool block_memory_map_page(struct kernel_memory *memory, uint64_t address)
{
    struct block_memory *block = &memory->block;
    if (block->page_count == BLOCK_MAX_PAGES || !is_mappable(memory, address))
        return false;
    struct block_page *page = &block->pages[block->page_count];
    *page = (struct block_page){
        {address & -block->page_size, block->page_size, REGION_DATA, .align = PAGE_SIZE},
        .first_address = address};
    if (!platform_map(memory->cpu, &page->region, nullptr, &(struct error){}))
        return false;
    memcpy(page->region.view, block->pattern, block->page_size);
    block->page_count++;
    return true;
}

/*
 * A pointer that advances by a multiple of the page size, or through consecutive lines, enters each
 * page at the same offset. Either way, each of those pages takes one way of a set of the cache.
 */
bool block_memory_fits_l1(const struct block_memory *block, uint64_t address)
{
    size_t line_counts[PAGE_SIZE / LINE_SIZE] = {}, page_counts[TLB_SETS] = {};
    size_t count = block->page_count + (address != 0);
    for (size_t i = 0; i < count; i++) {
        uint64_t first = i < block->page_count ? block->pages[i].first_address : address;
        size_t line_count = ++line_counts[first % PAGE_SIZE / LINE_SIZE];
        size_t page_count = ++page_counts[first / block->page_size % TLB_SETS];
        if (line_count > CACHE_WAYS || page_count > TLB_WAYS)
            return false;
    }
    return count <= TLB_ENTRIES;
}

static bool has_restored_data(const struct kernel_memory *memory)
{
    return memory->data && memory->data->size <= MAX_RESTORED_DATA;
}

void block_memory_reset(struct kernel_memory *memory)
{
    struct block_memory *block = &memory->block;
    struct linker *linker = &memory->linker;
    for (struct block_page *page = block->pages; page < block->pages + block->page_count; page++) {
        page->is_written |= memcmp(page->region.view, block->pattern, block->page_size) != 0;
        if (page->is_written)
            memcpy(page->region.view, block->pattern, block->page_size);
    }
    if (has_restored_data(memory)) {
        memset(memory->data->view, 0, memory->data->size);
        linker_fill_data(linker, memory->data->view, &(struct error){});
    }
    for (size_t i = 0; i < EMIT_MAX_REGISTERS; i++)
        memory->control->block_registers[i] =
            get_register_value(&linker->kernel->basic_block, block->values, i);
    bool has_setup = linker_has_stage(linker, STAGE_ONCE) || linker_has_stage(linker, STAGE_INIT);
    memset(memory->control->state, 0, sizeof(memory->control->state));
    enum block_values vector_values =
        block->values == VALUES_CONTROL_WORDS ? block->values : VALUES_POINTERS;
    emit_init_block_state(memory->control->state, &memory->cpu->info,
                          get_memory_value(vector_values, 0), has_setup);
}

/* Returns the region of `index`, up to the page count, if it is restored; otherwise null. */
static const struct region *get_restored_region(const struct kernel_memory *memory, size_t index)
{
    if (index == memory->block.page_count)
        return has_restored_data(memory) ? memory->data : nullptr;
    const struct block_page *page = &memory->block.pages[index];
    return page->is_written ? &page->region : nullptr;
}

bool block_memory_save(struct kernel_memory *memory, struct error *error)
{
    struct region saved = {SAVED_ADDRESS, .kind = REGION_DATA, .align = PAGE_SIZE};
    for (size_t i = 0; i <= memory->block.page_count; i++) {
        const struct region *region = get_restored_region(memory, i);
        saved.size += region ? region->size : 0;
    }
    memory->block.used_page_count = memory->block.page_count;
    if (saved.size == 0)
        return true;
    if (!platform_map(memory->cpu, &saved, nullptr, error))
        return false;
    for (size_t i = 0, offset = 0; i <= memory->block.page_count; i++) {
        const struct region *region = get_restored_region(memory, i);
        if (!region)
            continue;
        memcpy(saved.view + offset, region->view, region->size);
        offset += region->size;
    }
    memory->block.saved = saved;
    return true;
}

void block_memory_emit_restore(const struct kernel_memory *memory, struct code *code)
{
    uint64_t source = SAVED_ADDRESS;
    for (size_t i = 0; memory->block.saved.size > 0 && i <= memory->block.page_count; i++) {
        const struct region *region = get_restored_region(memory, i);
        if (!region)
            continue;
        emit_copy(code, region->address, source, region->size);
        source += region->size;
    }
}
