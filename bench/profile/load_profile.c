#include "bench/profile/load_profile.h"

#include "lib/json.h"
#include "lib/libc.h"

#define LINE_SIZE 64
#define MAX_CODE_ROWS 4096
#define MAX_CACHE_LINES 32768
#define MAX_LISTED_CACHE_LINES 256

static const char *const source_names[DATA_SOURCE_COUNT] = {
    "L1",   "fill buffer", "L2",           "L3",  "peer cache", "remote cache",
    "DRAM", "remote DRAM", "other memory", "I/O", "uncached",   "unknown"};

void load_profile_init(struct load_profile *loads, struct arena *arena, const struct data_map *map,
                       const struct data_range *range, size_t sample_count)
{
    const struct data_ranges *regions = &map->regions;
    *loads = (struct load_profile){.map = map, .range = range};
    loads->region_loads = arena_alloc(arena, (regions->count + 1) * sizeof(*loads->region_loads));
    for (size_t i = 0; i < regions->count; i++)
        loads->region_loads[i].map_step =
            regions->items[i].is_heap
                ? LINE_SIZE
                : ALIGN_UP(regions->items[i].size, LOAD_MAP_BINS * LINE_SIZE) / LOAD_MAP_BINS;
    count_table_init(&loads->regions, arena, regions->count + 1);
    count_table_init(&loads->symbols, arena, MIN(map->symbols.count, MAX_CODE_ROWS));
    count_table_init(&loads->cache_lines, arena, MIN(2 * sample_count + 4096, MAX_CACHE_LINES));
    count_table_init(&loads->lines, arena, MAX_CODE_ROWS);
    count_table_init(&loads->instructions, arena, MAX_CODE_ROWS);
}

static uint64_t get_latency(const struct load_sample *load)
{
    return MIN(load->latency, BIT(LOAD_LATENCY_BINS) - 1);
}

/* `row` may be null. */
static void count_load(struct count_row *row, const struct load_sample *load)
{
    if (!row)
        return;
    uint64_t latency = get_latency(load);
    row->count++;
    row->timed += latency > 0;
    row->cycles += latency;
    row->cycles_squared += latency * latency;
    row->tlb_misses += load->missed_tlb;
}

/* The map of a heap doubles its step until it covers `offset`. */
static void add_to_map(struct region_loads *region, uint64_t offset)
{
    for (; offset / region->map_step >= LOAD_MAP_BINS; region->map_step *= 2)
        for (size_t i = 0; i < LOAD_MAP_BINS; i++)
            region->map[i] =
                i < LOAD_MAP_BINS / 2 ? region->map[2 * i] + region->map[2 * i + 1] : 0;
    region->map[offset / region->map_step]++;
}

static void add_address(struct load_profile *loads, const struct load_sample *load)
{
    const struct data_ranges *regions = &loads->map->regions, *symbols = &loads->map->symbols;
    const struct data_range *region = data_ranges_find_address(regions, load->address);
    const struct data_range *symbol = data_ranges_find_address(symbols, load->address);
    size_t index = region ? (size_t)(region - regions->items) : regions->count;
    count_load(count_table_find_row(&loads->regions, index), load);
    loads->region_loads[index].sources[load->source]++;
    if (region)
        add_to_map(&loads->region_loads[index], load->address - region->address);
    if (symbol)
        count_load(count_table_find_row(&loads->symbols, (size_t)(symbol - symbols->items)), load);
    if (load->address)
        count_load(count_table_find_row(&loads->cache_lines, load->address / LINE_SIZE * LINE_SIZE),
                   load);
}

bool load_profile_add_sample(struct load_profile *loads, const struct load_sample *load,
                             const struct call_stack *stack)
{
    loads->sampled_count++;
    if (loads->range && !data_range_contains(loads->range, load->address))
        return false;
    count_load(&loads->total, load);
    count_load(&loads->sources[load->source], load);
    if (load->latency)
        loads->latencies[63 - __builtin_clzll(get_latency(load))]++;
    add_address(loads, load);
    if (stack->row->line != DEBUG_NONE)
        count_load(count_table_find_row(&loads->lines, stack->row->line), load);
    count_load(count_table_find_row(&loads->instructions, stack->code_offset), load);
    return true;
}

struct writer {
    const struct load_profile *loads;
    const struct histogram *histogram;
    struct text *out;
};

static void put_counts(const struct count_row *row, struct text *out)
{
    json_put_integer(out, "samples", (int64_t)row->count);
    json_put_integer(out, "timed", (int64_t)row->timed);
    json_put_integer(out, "cycles", (int64_t)row->cycles);
    json_put_integer(out, "cycles_squared", (int64_t)row->cycles_squared);
    json_put_integer(out, "tlb_misses", (int64_t)row->tlb_misses);
}

static void put_range(const struct data_range *range, uint64_t size, struct text *out)
{
    json_put_string(out, "name", range->name);
    json_put_hex(out, "address", range->address);
    json_put_integer(out, "size", (int64_t)size);
}

static void describe_region(const struct writer *writer, uint64_t index)
{
    const struct data_ranges *regions = &writer->loads->map->regions;
    const struct region_loads *region = &writer->loads->region_loads[index];
    struct text *out = writer->out;
    if (index < regions->count) {
        uint64_t size = MIN(regions->items[index].size, LOAD_MAP_BINS * region->map_step);
        put_range(&regions->items[index], size, out);
        json_put_integer(out, "map_step", (int64_t)region->map_step);
        json_open_array(out, "map");
        for (size_t i = 0; i * region->map_step < size; i++)
            json_put_integer(out, nullptr, (int64_t)region->map[i]);
        json_close_array(out);
    } else {
        json_put_string(out, "name", "[other]");
    }
    json_open(out, "sources");
    for (size_t i = 0; i < DATA_SOURCE_COUNT; i++)
        if (region->sources[i])
            json_put_integer(out, source_names[i], (int64_t)region->sources[i]);
    json_close(out);
}

static void describe_symbol(const struct writer *writer, uint64_t index)
{
    const struct data_range *symbol = &writer->loads->map->symbols.items[index];
    put_range(symbol, symbol->size, writer->out);
}

/* Returns the first of `ranges` that overlaps the cache line at `address`, or null. */
static const struct data_range *find_in_line(const struct data_ranges *ranges, uint64_t address)
{
    const struct data_range *range = nullptr;
    for (size_t i = 0; i < LINE_SIZE && !range; i++)
        range = data_ranges_find_address(ranges, address + i);
    return range;
}

static void describe_cache_line(const struct writer *writer, uint64_t address)
{
    const struct data_range *region = find_in_line(&writer->loads->map->regions, address);
    const struct data_range *symbol = find_in_line(&writer->loads->map->symbols, address);
    json_put_hex(writer->out, "address", address);
    if (region) {
        json_put_string(writer->out, "buffer", region->name);
        json_put_integer(writer->out, "offset", (int64_t)(address - region->address));
    }
    if (symbol)
        json_put_string(writer->out, "symbol", symbol->name);
}

static void describe_line(const struct writer *writer, uint64_t index)
{
    histogram_describe_line(writer->histogram, (uint32_t)index, writer->out);
}

static void describe_instruction(const struct writer *writer, uint64_t code_offset)
{
    histogram_describe_instruction(writer->histogram, (uint32_t)code_offset, writer->out);
}

static void write_table(const struct writer *writer, const char *key, struct count_table *table,
                        size_t max_rows, void (*describe)(const struct writer *, uint64_t key))
{
    count_table_sort(table);
    json_open_array(writer->out, key);
    for (size_t i = 0; i < MIN(table->row_count, max_rows); i++) {
        json_open(writer->out, nullptr);
        describe(writer, table->rows[i].key);
        put_counts(&table->rows[i], writer->out);
        json_close(writer->out);
    }
    json_close_array(writer->out);
}

static void write_sources(const struct load_profile *loads, struct text *out)
{
    json_open_array(out, "sources");
    for (size_t i = 0; i < DATA_SOURCE_COUNT; i++) {
        if (!loads->sources[i].count)
            continue;
        json_open(out, nullptr);
        json_put_string(out, "name", source_names[i]);
        put_counts(&loads->sources[i], out);
        json_close(out);
    }
    json_close_array(out);
}

/* Writes the bins from the first to the last that has a sample. */
static void write_latencies(const struct load_profile *loads, struct text *out)
{
    json_open_array(out, "latencies");
    for (uint64_t i = 0, written = 0; written < loads->total.timed; i++) {
        written += loads->latencies[i];
        if (!written)
            continue;
        json_open(out, nullptr);
        json_put_integer(out, "min", (int64_t)BIT(i));
        json_put_integer(out, "max", (int64_t)BIT(i + 1) - 1);
        json_put_integer(out, "samples", (int64_t)loads->latencies[i]);
        json_close(out);
    }
    json_close_array(out);
}

void load_profile_write(struct load_profile *loads, const struct histogram *histogram,
                        const struct precise_method *method, struct text *out)
{
    const struct writer writer = {loads, histogram, out};
    json_open(out, "memory");
    json_put_string(out, "latency", method->times_misses_only ? "miss" : "load");
    put_counts(&loads->total, out);
    if (loads->range) {
        json_open(out, "range");
        put_range(loads->range, loads->range->size, out);
        json_put_integer(out, "loads", (int64_t)loads->sampled_count);
        json_close(out);
    }
    json_put_flag(out, "truncated",
                  loads->symbols.is_truncated || loads->cache_lines.is_truncated ||
                      loads->lines.is_truncated || loads->instructions.is_truncated);
    write_sources(loads, out);
    write_latencies(loads, out);
    write_table(&writer, "buffers", &loads->regions, SIZE_MAX, describe_region);
    write_table(&writer, "symbols", &loads->symbols, SIZE_MAX, describe_symbol);
    json_put_integer(out, "cache_line_count", (int64_t)loads->cache_lines.row_count);
    write_table(&writer, "cache_lines", &loads->cache_lines, MAX_LISTED_CACHE_LINES,
                describe_cache_line);
    write_table(&writer, "lines", &loads->lines, SIZE_MAX, describe_line);
    write_table(&writer, "instructions", &loads->instructions, SIZE_MAX, describe_instruction);
    json_close(out);
}
