#include "bench/codegen/fixed_code.h"

#include "bench/codegen/kernel_memory.h"
#include "lib/libc.h"

/* Linux refuses addresses below vm.mmap_min_addr, which is usually this. */
#define MIN_ADDRESS (64 * KiB)
#define HARNESS_END (2 * GiB)

/* A run of fixed fragments. */
struct run {
    uint64_t address, size;
    size_t first_fragment;
};

bool fixed_code_check_range(const struct cpu_context *cpu, uint64_t address, uint64_t size,
                            struct error *error)
{
    uint64_t limit = BUFFER_ADDRESS(0, cpu->address_shift);
    if (address >= MIN_ADDRESS && address + size <= (address < HARNESS_END ? CODE_ADDRESS : limit))
        return true;
    return fail(error,
                "%lu bytes at 0x%lx are outside the addresses that a kernel may choose: 0x%lx to "
                "0x%lx, and 0x%lx to 0x%lx",
                size, address, MIN_ADDRESS, CODE_ADDRESS - 1, HARNESS_END, limit - 1);
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

/* Sets `*runs` to those of `linker`, in order of address, and returns their count. */
static size_t list_runs(const struct linker *linker, struct arena *arena, struct run **runs)
{
    size_t count = 0;
    for (size_t i = linker->first_fixed; i < linker->first_fragment[STAGE_DATA]; i++) {
        const struct fragment_layout *layout = &linker->layouts[i];
        if (layout->fixed_address)
            ARENA_PUSH(arena, *runs, count,
                       (struct run){layout->fixed_address, layout->fixed_size, i});
    }
    if (count > 0)
        qsort(*runs, count, sizeof(**runs), compare_runs);
    return count;
}

static bool check_runs(const struct kernel_memory *memory, const struct run *runs, size_t count,
                       struct error *error)
{
    uint64_t total_size = 0;
    for (const struct run *run = runs; run < runs + count; run++) {
        uint64_t align =
            MAX(memory->linker.layouts[run->first_fragment].align, emit_code_alignment);
        if ((total_size += run->size) > CODE_LIMIT)
            return fail(error, "all such code together may be at most %lu MiB", CODE_LIMIT / MiB);
        if (!fixed_code_check_range(memory->cpu, run->address, run->size, error))
            return false;
        if (run->address % align)
            return fail(error, "0x%lx is not a multiple of %lu, the alignment of its code",
                        run->address, align);
        if (run > runs && run[-1].address + run[-1].size > run->address)
            return fail(error, "the %lu bytes at 0x%lx overlap the code at 0x%lx", run[-1].size,
                        run[-1].address, run->address);
    }
    return true;
}

/* Code that runs off its end must fault, and not continue in the next run. */
static void fill_with_traps(struct code *code, uint64_t end_address)
{
    while (code_get_pc(code) < end_address)
        emit_trap(code);
    if (code->bytes.length > 0)
        text_truncate(&code->bytes, end_address - code->address);
}

/* Appends the runs from `run` to before `end` to `code`. */
static bool emit_runs(struct linker *linker, const struct run *run, const struct run *end,
                      struct code *code, struct emit_info *info, struct error *error)
{
    for (; run < end; run++) {
        fill_with_traps(code, run->address);
        if (!linker_emit_fixed(linker, run->first_fragment, code, info, error))
            return false;
    }
    return info->marker_count == 0 ||
           fail(error, "code at a chosen address cannot have bc_pause, bc_resume or bc_append");
}

/* Returns the region of the run at `*cursor` and of those that share its pages, and skips them. */
static struct region merge_runs(const struct run **cursor, const struct run *end,
                                uint64_t page_size)
{
    uint64_t start = (*cursor)->address & -page_size, size = page_size;
    for (; *cursor < end && (*cursor)->address < start + size; ++*cursor)
        size = MAX(size, ALIGN_UP((*cursor)->address + (*cursor)->size, page_size) - start);
    return (struct region){start, size, REGION_CODE, .align = 4 * KiB};
}

/* Maps the region that starts with the run at `*cursor`, and advances past its runs. */
static bool map_region(struct kernel_memory *memory, struct arena *arena, const struct run **cursor,
                       const struct run *end, struct error *error)
{
    struct fixed_code *fixed = &memory->fixed_code;
    const struct run *first = *cursor;
    struct region *region = &fixed->regions[fixed->region_count];
    *region = merge_runs(cursor, end, memory->regions[0].page_size);
    struct code code = {.address = region->address, .cpu = &memory->cpu->info};
    struct emit_info info = {};
    if (memory->options->mode == MODE_PROFILE)
        info.code_offsets = arena_alloc(arena, region->size * sizeof(*info.code_offsets));
    fixed->code_offsets[fixed->region_count] = info.code_offsets;
    bool ok = emit_runs(&memory->linker, first, *cursor, &code, &info, error);
    fill_with_traps(&code, region->address + region->size);
    ok = ok && platform_map(memory->cpu, region, code.bytes.data, error);
    fixed->region_count += ok;
    arena_free(&info.arena);
    text_free(&code.bytes);
    return ok;
}

bool fixed_code_map(struct kernel_memory *memory, struct arena *arena, struct error *error)
{
    struct run *runs = nullptr;
    size_t count = list_runs(&memory->linker, arena, &runs);
    if (count == 0)
        return true;
    memory->fixed_code.regions = arena_alloc(arena, count * sizeof(struct region));
    memory->fixed_code.code_offsets = arena_alloc(arena, count * sizeof(uint32_t *));
    bool ok = check_runs(memory, runs, count, error);
    for (const struct run *cursor = runs; ok && cursor < runs + count;)
        ok = map_region(memory, arena, &cursor, runs + count, error);
    return ok || fail_in(error, "bc_at");
}

bool fixed_code_find_offset(const struct fixed_code *code, uint64_t address, uint32_t *code_offset)
{
    for (size_t i = 0; i < code->region_count; i++) {
        uint64_t index = address - code->regions[i].address;
        if (index < code->regions[i].size && code->code_offsets[i] &&
            code->code_offsets[i][index]) {
            *code_offset = code->code_offsets[i][index] - 1;
            return true;
        }
    }
    return false;
}

void fixed_code_unmap(struct kernel_memory *memory)
{
    struct fixed_code *code = &memory->fixed_code;
    while (code->region_count > 0)
        platform_unmap(memory->cpu, &code->regions[--code->region_count]);
}
