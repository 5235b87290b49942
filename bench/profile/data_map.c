#include "bench/profile/data_map.h"

#include "arch/sampling.h"
#include "bench/codegen/session_buffers.h"
#include "lib/libc.h"

static void add_range(struct data_ranges *ranges, struct arena *arena, struct data_range range)
{
    if (range.size > 0 && range.address > 0)
        ARENA_PUSH(arena, ranges->items, ranges->count, range);
}

static void add_region(struct data_map *map, struct arena *arena, const char *name,
                       const struct region *region)
{
    add_range(&map->regions, arena,
              (struct data_range){name, region->address, .size = region->size});
}

static void add_buffers(struct data_map *map, struct arena *arena,
                        const struct kernel_memory *memory)
{
    const struct linker *linker = &memory->linker;
    for (size_t i = 0; i < linker->kernel->buffer_count; i++) {
        const struct buffer *buffer = &linker->kernel->buffers[i];
        struct data_range range = {buffer->name, .address = linker->buffer_addresses[i]};
        if (linker_evaluate(linker, "", buffer->size, 0, UINT64_MAX, &range.size,
                            &(struct error){}))
            add_range(&map->regions, arena, range);
    }
    for (size_t i = 0; i < memory->region_count; i++)
        for (size_t k = 0; k < SESSION_MAX_BUFFERS; k++) {
            const struct session_buffer *buffer = session_buffer_get(k);
            if (buffer && buffer->region.address == memory->regions[i].address &&
                kernel_memory_is_undeclared(memory, &memory->regions[i]))
                add_region(map, arena, buffer->name, &memory->regions[i]);
        }
}

static void add_program(struct data_map *map, struct arena *arena,
                        const struct kernel_memory *memory)
{
    const struct program *program = memory->linker.kernel->program;
    const struct segment *last = &program->segments[program->segment_count - 1];
    const struct region *heap = memory->program.heap;
    add_region(
        map, arena, "[program]",
        &(struct region){PROGRAM_ADDRESS, .size = last->address + last->size - PROGRAM_ADDRESS});
    add_region(map, arena, "[stack]", memory->program.stage_stack);
    add_region(map, arena, "[main stack]", memory->program.main_stack);
    add_range(&map->regions, arena, (struct data_range){"[heap]", heap->address, heap->size, true});
}

/* The first area is the stack, unless the kernel has a program. A basic block has no areas. */
static void add_areas(struct data_map *map, struct arena *arena, const struct kernel_memory *memory)
{
    const struct kernel *kernel = memory->linker.kernel;
    for (size_t i = kernel->program ? 1 : 0; i < EMIT_AREAS && !kernel->basic_block.is_enabled; i++)
        add_region(map, arena, arena_printf(arena, "[%s]", area_names[i]),
                   &(struct region){AREA_ADDRESS(i), .size = AREA_SIZE});
}

static void add_symbols(struct data_map *map, struct arena *arena, const struct linker *linker,
                        const struct debug_info *info)
{
    for (const struct debug_symbol *symbol = info->symbols;
         symbol < info->symbols + info->symbol_count; symbol++) {
        if (symbol->fragment != DEBUG_NONE && symbol->fragment >= linker->kernel->fragment_count)
            continue;
        uint64_t base = symbol->fragment == DEBUG_NONE ? PROGRAM_ADDRESS
                                                       : linker->layouts[symbol->fragment].address;
        add_range(&map->symbols, arena,
                  (struct data_range){symbol->name, base + symbol->offset, .size = symbol->size});
    }
}

/* Of the aliases of one address, the largest and then the shortest name comes last. */
static int compare_ranges(const void *a, const void *b)
{
    const struct data_range *one = a, *other = b;
    if (one->address != other->address)
        return one->address < other->address ? -1 : 1;
    if (one->size != other->size)
        return one->size < other->size ? -1 : 1;
    return (int)strlen(other->name) - (int)strlen(one->name) ?: strcmp(other->name, one->name);
}

static void sort_ranges(struct data_ranges *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_ranges);
}

void data_map_init(struct data_map *map, struct arena *arena, const struct kernel_memory *memory,
                   const struct debug_info *info)
{
    const struct linker *linker = &memory->linker;
    *map = (struct data_map){};
    add_buffers(map, arena, memory);
    add_areas(map, arena, memory);
    add_region(map, arena, "[data]",
               &(struct region){linker->data_address, .size = linker->data_size});
    if (linker->kernel->program)
        add_program(map, arena, memory);
    add_symbols(map, arena, linker, info);
    sort_ranges(&map->regions);
    sort_ranges(&map->symbols);
}

const struct data_range *data_ranges_find_address(const struct data_ranges *ranges,
                                                  uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && data_range_contains(&ranges->items[low - 1], address) ? &ranges->items[low - 1]
                                                                        : nullptr;
}

static bool has_name(const struct data_range *range, const char *name, bool is_exact)
{
    size_t length = strlen(name);
    if (is_exact)
        return strcmp(range->name, name) == 0;
    return strcasecmp(range->name, name) == 0 ||
           (range->name[0] == '[' && strncasecmp(range->name + 1, name, length) == 0 &&
            strcmp(range->name + 1 + length, "]") == 0);
}

/* Returns how many of `ranges` have `name`, and stores the last of them in `match`. */
static size_t count_matches(const struct data_ranges *ranges, const char *name, bool is_exact,
                            const struct data_range **match)
{
    size_t count = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        if (has_name(&ranges->items[i], name, is_exact)) {
            *match = &ranges->items[i];
            count++;
        }
    }
    return count;
}

const struct data_range *data_map_find_name(const struct data_map *map, const char *name,
                                            struct error *error)
{
    const struct data_range *match = nullptr;
    size_t count = count_matches(&map->regions, name, true, &match)
                       ?: count_matches(&map->symbols, name, true, &match)
                       ?: count_matches(&map->regions, name, false, &match)
                       ?: count_matches(&map->symbols, name, false, &match);
    if (count == 1)
        return match;
    struct text names = {};
    for (size_t i = map->regions.count; i-- > 0;)
        text_printf(&names, "%s%s", map->regions.items[i].name, i ? ", " : "");
    if (count)
        error_set(error, "%zu symbols or buffers are called '%.60s'", count, name);
    else
        error_set(error, "the kernel has no buffer or data symbol '%.60s'; its regions are %s",
                  name, text_string(&names));
    text_free(&names);
    return nullptr;
}
