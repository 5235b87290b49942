#include "bench/profile/histogram.h"

#include "lib/json.h"
#include "lib/libc.h"

#define SLOT_BITS 14
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define UNKNOWN_CALLERS "[unknown]"

static_assert(BIT(SLOT_BITS) >= 2 * HISTOGRAM_MAX_FRAMES, "the hash table stays half empty");

enum { ROOT_COMPLETE, ROOT_PARTIAL, ROOT_COUNT };

void histogram_init(struct histogram *histogram, struct arena *arena, const struct kernel *kernel,
                    const struct debug_info *info)
{
    *histogram = (struct histogram){.kernel = kernel, .info = info, .frame_count = ROOT_COUNT};
    histogram->code_size = kernel_get_code_size(kernel);
    histogram->offset_samples = arena_alloc(arena, histogram->code_size * sizeof(uint32_t));
    histogram->functions = arena_alloc(arena, info->function_count * sizeof(*histogram->functions));
    histogram->frames = arena_alloc(arena, HISTOGRAM_MAX_FRAMES * sizeof(*histogram->frames));
    histogram->slots = arena_alloc(arena, BIT(SLOT_BITS) * sizeof(*histogram->slots));
}

/* Returns the frame of `function` under `parent`, adding it if needed, or DEBUG_NONE if full. */
static uint32_t find_frame(struct histogram *histogram, uint32_t parent, uint32_t function)
{
    uint64_t slot = ((uint64_t)parent << 32 | function) * GOLDEN_RATIO >> (64 - SLOT_BITS);
    for (; histogram->slots[slot]; slot = (slot + 1) % BIT(SLOT_BITS)) {
        const struct call_frame *frame = &histogram->frames[histogram->slots[slot]];
        if (frame->parent == parent && frame->function == function)
            return histogram->slots[slot];
    }
    if (histogram->frame_count == HISTOGRAM_MAX_FRAMES)
        return DEBUG_NONE;
    histogram->frames[histogram->frame_count] =
        (struct call_frame){.parent = parent, .function = function};
    return histogram->slots[slot] = (uint16_t)histogram->frame_count++;
}

static void add_to_total(struct histogram *histogram, uint32_t index)
{
    struct function_samples *function = &histogram->functions[index];
    function->total += function->last_sample != histogram->sample_count;
    function->last_sample = histogram->sample_count;
}

void histogram_add_sample(struct histogram *histogram, const struct call_stack *stack)
{
    struct function_samples *innermost = &histogram->functions[stack->functions[0]];
    uint32_t frame = stack->is_complete && !stack->outer_count ? ROOT_COMPLETE : ROOT_PARTIAL;
    histogram->sample_count++;
    histogram->broken_stack_count += !stack->is_complete;
    histogram->offset_samples[stack->code_offset]++;
    innermost->self++;
    for (size_t i = 0; i < stack->outer_count; i++)
        add_to_total(histogram, stack->outer_functions[i]);
    for (size_t i = stack->depth; i-- > 0;) {
        add_to_total(histogram, stack->functions[i]);
        if (frame != DEBUG_NONE)
            frame = find_frame(histogram, frame, stack->functions[i]);
    }
    if (frame == DEBUG_NONE)
        innermost->without_frame++;
    else
        histogram->frames[frame].samples++;
}

struct ranking {
    struct arena arena;
    struct rank {
        uint64_t samples;
        uint32_t index;
    } *ranks;
    size_t count;
};

static void add_rank(struct ranking *ranking, uint32_t index, uint64_t samples)
{
    ARENA_PUSH(&ranking->arena, ranking->ranks, ranking->count, (struct rank){samples, index});
}

static int compare_ranks(const void *a, const void *b)
{
    const struct rank *one = a, *other = b;
    if (one->samples != other->samples)
        return one->samples < other->samples ? 1 : -1;
    return (one->index > other->index) - (one->index < other->index);
}

typedef void describe_fn(const struct histogram *histogram, uint32_t index, struct text *out);

/* Sorts `ranking`, writes it as the array `key`, and empties it. */
static void write_ranked(const struct histogram *histogram, struct ranking *ranking,
                         const char *key, describe_fn *describe, struct text *out)
{
    if (ranking->count)
        qsort(ranking->ranks, ranking->count, sizeof(*ranking->ranks), compare_ranks);
    json_open_array(out, key);
    for (size_t i = 0; i < ranking->count; i++) {
        json_open(out, nullptr);
        describe(histogram, ranking->ranks[i].index, out);
        json_put_integer(out, "samples", (int64_t)ranking->ranks[i].samples);
        json_close(out);
    }
    json_close_array(out);
    arena_free(&ranking->arena);
    *ranking = (struct ranking){};
}

static void describe_function(const struct histogram *histogram, uint32_t index, struct text *out)
{
    json_put_string(out, "name", histogram->info->functions[index]);
    json_put_integer(out, "total", (int64_t)histogram->functions[index].total);
}

static void put_source_location(const struct debug_info *info, uint32_t line, struct text *out)
{
    json_put_string(out, "file", info->files[info->lines[line].file]);
    json_put_integer(out, "line", info->lines[line].number);
}

void histogram_describe_line(const struct histogram *histogram, uint32_t index, struct text *out)
{
    put_source_location(histogram->info, index, out);
    json_put_string(out, "text", histogram->info->lines[index].text);
}

static void put_fragment_offset(const struct kernel *kernel, uint32_t offset, struct text *out)
{
    const struct fragment *fragment = kernel->fragments;
    size_t fragment_offset = offset;
    for (; fragment_offset >= fragment->size; fragment++)
        fragment_offset -= fragment->size;
    json_put_integer(out, "piece", fragment - kernel->fragments);
    json_put_integer(out, "offset", (int64_t)fragment_offset);
}

/* Writes `offset`, which is in `row`, relative to the start of its function, as --show-code does.
 */
static void put_function_offset(const struct debug_info *info, const struct debug_row *row,
                                uint32_t offset, struct text *out)
{
    uint32_t function = debug_info_get_function(info, row->scope);
    while (row > info->rows + 1 && debug_info_get_function(info, row[-1].scope) == function)
        row--;
    json_put_integer(out, "offset", offset - row->code_offset);
    if (offset)
        json_put_hex(out, "address", PROGRAM_ADDRESS + offset);
}

void histogram_describe_instruction(const struct histogram *histogram, uint32_t offset,
                                    struct text *out)
{
    const struct debug_info *info = histogram->info;
    const struct debug_row *row = debug_info_find_row(info, offset);
    if (histogram->kernel->program)
        put_function_offset(info, row, offset, out);
    else
        put_fragment_offset(histogram->kernel, offset, out);
    json_put_string(out, "text", row->code_offset == offset ? row->text : "");
    json_put_string(out, "function", info->functions[info->scopes[row->scope].function]);
    if (row->line != DEBUG_NONE)
        put_source_location(info, row->line, out);
}

static void put_frames(const struct histogram *histogram, uint32_t frame, struct text *out)
{
    if (frame == ROOT_PARTIAL)
        json_put_string(out, nullptr, UNKNOWN_CALLERS);
    if (frame < ROOT_COUNT)
        return;
    put_frames(histogram, histogram->frames[frame].parent, out);
    json_put_string(out, nullptr, histogram->info->functions[histogram->frames[frame].function]);
}

/* An `index` from HISTOGRAM_MAX_FRAMES on denotes a function whose stack did not fit. */
static void describe_stack(const struct histogram *histogram, uint32_t index, struct text *out)
{
    json_open_array(out, "frames");
    put_frames(histogram, index < HISTOGRAM_MAX_FRAMES ? index : ROOT_PARTIAL, out);
    if (index >= HISTOGRAM_MAX_FRAMES)
        json_put_string(out, nullptr, histogram->info->functions[index - HISTOGRAM_MAX_FRAMES]);
    json_close_array(out);
}

static void rank_lines(const struct histogram *histogram, struct ranking *ranking)
{
    const struct debug_info *info = histogram->info;
    uint64_t *samples = arena_alloc(&ranking->arena, info->line_count * sizeof(*samples));
    for (uint32_t offset = 0; offset < histogram->code_size; offset++) {
        uint32_t count = histogram->offset_samples[offset];
        uint32_t line = count ? debug_info_find_row(info, offset)->line : DEBUG_NONE;
        if (line != DEBUG_NONE)
            samples[line] += count;
    }
    for (uint32_t line = 0; line < info->line_count; line++)
        if (samples[line])
            add_rank(ranking, line, samples[line]);
}

void histogram_write(const struct histogram *histogram, struct text *out)
{
    struct ranking ranking = {};
    for (uint32_t i = 0; i < histogram->info->function_count; i++)
        if (histogram->functions[i].total)
            add_rank(&ranking, i, histogram->functions[i].self);
    write_ranked(histogram, &ranking, "functions", describe_function, out);

    rank_lines(histogram, &ranking);
    write_ranked(histogram, &ranking, "lines", histogram_describe_line, out);

    for (uint32_t offset = 0; offset < histogram->code_size; offset++)
        if (histogram->offset_samples[offset])
            add_rank(&ranking, offset, histogram->offset_samples[offset]);
    write_ranked(histogram, &ranking, "instructions", histogram_describe_instruction, out);

    for (uint32_t i = ROOT_COUNT; i < histogram->frame_count; i++)
        if (histogram->frames[i].samples)
            add_rank(&ranking, i, histogram->frames[i].samples);
    for (uint32_t i = 0; i < histogram->info->function_count; i++)
        if (histogram->functions[i].without_frame)
            add_rank(&ranking, HISTOGRAM_MAX_FRAMES + i, histogram->functions[i].without_frame);
    write_ranked(histogram, &ranking, "stacks", describe_stack, out);
}
