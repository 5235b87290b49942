/*
 * A jump between two fragments is assembled in its near form, and relaxed here as an assembler
 * would: every repetition starts short, and those out of range become near until all are in range.
 */
#include "bench/codegen/linker_layout.h"

#include "lib/libc.h"

/* Sizes and addresses saturate at these, so that their sums and products cannot overflow. */
#define SIZE_CAP (4 * GiB)
#define ADDRESS_CAP BIT(ADDRESS_BITS + 1)

bool layout_count_jumps(struct arena *arena, struct linker *linker)
{
    size_t total = 0;
    for (size_t index = 0; index < linker->kernel->fragment_count; index++) {
        const struct fragment *fragment = &linker->kernel->fragments[index];
        struct fragment_layout *layout = &linker->layouts[index];
        for (size_t i = 0; i < fragment->fixup_count; i++)
            layout->jump_count += fragment->fixups[i].saving != 0;
        if (layout->jump_count)
            layout->savings = arena_alloc(arena, (fragment->fixup_count + 1) * sizeof(uint32_t));
        layout->first_jump = total;
        /* A group that is repeated 0 times is still placed, for references to its labels. */
        total += layout->jump_count * MAX(layout->instance_count, 1);
    }
    for (size_t index = 0; index < linker->kernel->fragment_count; index++)
        for (size_t i = index; i < linker->layouts[index].group_end; i++)
            linker->layouts[index].group_has_jumps |= linker->layouts[i].jump_count > 0;
    if (total > CODE_LIMIT / SHORT_JUMP_SIZE)
        return false;
    linker->near_jumps = arena_alloc(arena, total / 8 + 1);
    return true;
}

static size_t get_first_jump(const struct fragment_layout *layout, uint64_t instance)
{
    return layout->first_jump + instance * layout->jump_count;
}

/* Fills in `savings` for `instance` of fragment `index`, and returns the total. */
static uint32_t sum_savings(struct linker *linker, size_t index, uint64_t instance)
{
    const struct fragment *fragment = &linker->kernel->fragments[index];
    uint32_t *savings = linker->layouts[index].savings;
    size_t jump = get_first_jump(&linker->layouts[index], instance);
    for (size_t i = 0; i < fragment->fixup_count; i++) {
        size_t saving = fragment->fixups[i].saving;
        bool is_short = saving && !(linker->near_jumps[jump / 8] & BIT(jump % 8));
        savings[i + 1] = savings[i] + (uint32_t)(is_short ? saving : 0);
        jump += saving != 0;
    }
    return savings[fragment->fixup_count];
}

static uint64_t place_group(struct linker *linker, size_t first, uint64_t outer_instance,
                            uint64_t address);

/* Places one repetition of the group at index `first` at `address`. Returns the end address. */
static uint64_t place_instance(struct linker *linker, size_t first, uint64_t instance,
                               uint64_t address)
{
    const struct fragment *fragment = &linker->kernel->fragments[first];
    struct fragment_layout *layout = &linker->layouts[first];
    layout->address = ALIGN_UP(address, layout->align);
    address = layout->address + fragment->size + fragment->zero_count;
    if (layout->savings)
        address -= sum_savings(linker, first, instance);
    for (size_t i = first + 1; i < layout->group_end; i = linker->layouts[i].group_end)
        address = place_group(linker, i, instance, address);
    return address;
}

bool layout_is_short(const struct linker *linker, size_t index, size_t fixup_index)
{
    const uint32_t *savings = linker->layouts[index].savings;
    return savings && savings[fixup_index + 1] != savings[fixup_index];
}

size_t layout_get_field_offset(const struct linker *linker, size_t index, size_t fixup_index)
{
    const uint32_t *savings = linker->layouts[index].savings;
    const struct fixup *fixup = &linker->kernel->fragments[index].fixups[fixup_index];
    /* The short form of a conditional jump has one opcode byte fewer. */
    bool lost_opcode = layout_is_short(linker, index, fixup_index) && fixup->saving == JCC_SAVING;
    return fixup->offset - (savings ? savings[fixup_index] : 0) - lost_opcode;
}

uint64_t layout_get_target_base(const struct linker *linker, const struct fixup *fixup)
{
    const struct fragment *fragment = &linker->kernel->fragments[fixup->index];
    const struct fragment_layout *layout = &linker->layouts[fixup->index];
    uint64_t offset = (uint64_t)fixup_get_target_offset(fixup);
    /* An offset outside the fragment is a distance that the source gave explicitly. */
    if (!layout->savings || offset > fragment->size)
        return layout->address;
    /* An immediate after a displacement makes `offset` up to 4 too low: hence <= below. */
    size_t low = 0, high = fragment->fixup_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (fragment->fixups[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return layout->address - layout->savings[low];
}

/* Returns the end address of all repetitions of the group at index `first`. */
static uint64_t find_end_address(struct linker *linker, size_t first, uint64_t first_instance,
                                 uint64_t address)
{
    uint64_t repeat_count = linker->layouts[first].repeat_count;
    if (repeat_count > 1 && !linker->layouts[first].group_has_jumps) {
        /* Repetitions after the first start at equal addresses modulo the largest alignment. */
        uint64_t second = place_instance(linker, first, first_instance, address);
        uint64_t stride = place_instance(linker, first, first_instance, second) - second;
        return second + MIN(stride, SIZE_CAP) * (repeat_count - 1);
    }
    for (uint64_t i = 0, start = address; i < repeat_count && address - start < SIZE_CAP; i++)
        address = place_instance(linker, first, first_instance + i, address);
    return address;
}

/* Returns the end address of the group at index `first`, and leaves its first repetition placed. */
static uint64_t place_group(struct linker *linker, size_t first, uint64_t outer_instance,
                            uint64_t address)
{
    uint64_t first_instance = outer_instance * linker->layouts[first].repeat_count;
    uint64_t end = find_end_address(linker, first, first_instance, address);
    if (linker->layouts[first].repeat_count != 1)
        place_instance(linker, first, first_instance, address);
    return MIN(end, ADDRESS_CAP);
}

static uint64_t place_range(struct linker *linker, size_t first, size_t end, uint64_t address)
{
    for (size_t i = first; i < end; i = linker->layouts[i].group_end)
        address = place_group(linker, i, 0, address);
    return address;
}

size_t layout_find_run_end(const struct linker *linker, size_t first)
{
    size_t end = first + 1;
    while (end < linker->first_fragment[STAGE_DATA] && !linker->layouts[end].fixed_address)
        end++;
    return end;
}

/* Places the runs of fixed fragments, and returns their total size. */
static uint64_t place_fixed(struct linker *linker)
{
    uint64_t total_size = 0;
    for (size_t i = linker->first_fixed, end; i < linker->first_fragment[STAGE_DATA]; i = end) {
        struct fragment_layout *layout = &linker->layouts[i];
        end = layout_find_run_end(linker, i);
        layout->fixed_size =
            place_range(linker, i, end, layout->fixed_address) - layout->fixed_address;
        total_size += layout->fixed_size;
    }
    return total_size;
}

static bool visit_groups(struct linker *linker, size_t first, size_t end, uint64_t outer_instance,
                         const struct layout_visitor *visitor);

static bool visit_group(struct linker *linker, size_t first, uint64_t outer_instance,
                        const struct layout_visitor *visitor)
{
    const struct fragment_layout *layout = &linker->layouts[first];
    uint64_t count = layout->repeat_count, first_instance = outer_instance * count;
    uint64_t start = layout->address, address = start;
    for (uint64_t instance = first_instance; instance < first_instance + count; instance++) {
        if (count > 1)
            address = place_instance(linker, first, instance, address);
        if (!visitor->visit(linker, first, instance, visitor->context) ||
            !visit_groups(linker, first + 1, layout->group_end, instance, visitor))
            return false;
    }
    if (count > 1)
        place_instance(linker, first, first_instance, start);
    return true;
}

static bool visit_groups(struct linker *linker, size_t first, size_t end, uint64_t outer_instance,
                         const struct layout_visitor *visitor)
{
    for (size_t i = first; i < end; i = linker->layouts[i].group_end)
        if ((linker->layouts[i].group_has_jumps || !visitor->needs_jumps) &&
            !visit_group(linker, i, outer_instance, visitor))
            return false;
    return true;
}

bool layout_visit_range(struct linker *linker, size_t first, size_t end,
                        const struct layout_visitor *visitor)
{
    return visit_groups(linker, first, end, 0, visitor);
}

/* Marks the out-of-range short jumps of a placed fragment as near, and then sets `*has_grown`. */
static bool grow_fragment_jumps(struct linker *linker, size_t index, uint64_t instance,
                                void *has_grown)
{
    const struct fragment *fragment = &linker->kernel->fragments[index];
    const struct fragment_layout *layout = &linker->layouts[index];
    size_t jump = get_first_jump(layout, instance);
    for (size_t i = 0; layout->savings && i < fragment->fixup_count; i++) {
        const struct fixup *fixup = &fragment->fixups[i];
        if (layout_is_short(linker, index, i)) {
            uint64_t end = layout->address + layout_get_field_offset(linker, index, i) + 1;
            uint64_t target =
                layout_get_target_base(linker, fixup) + (uint64_t)fixup_get_target_offset(fixup);
            if (target - end - (uint64_t)INT8_MIN > UINT8_MAX) {
                linker->near_jumps[jump / 8] |= (uint8_t)BIT(jump % 8);
                *(bool *)has_grown = true;
            }
        }
        jump += fixup->saving != 0;
    }
    return true;
}

/* Returns true if a jump of `stage` has grown. Nothing moves until the stage is placed again. */
static bool grow_jumps(struct linker *linker, enum stage stage)
{
    bool has_grown = false;
    layout_visit_range(linker, linker->first_fragment[stage], linker->first_fragment[stage + 1],
                       &(struct layout_visitor){grow_fragment_jumps, &has_grown, true});
    return has_grown;
}

/* Makes every jump of `stage` short. Returns false if it has none. */
static bool reset_jumps(struct linker *linker, enum stage stage)
{
    bool has_jumps = false;
    for (size_t i = linker->first_fragment[stage]; i < linker->first_fragment[stage + 1]; i++) {
        const struct fragment_layout *layout = &linker->layouts[i];
        size_t end = get_first_jump(layout, layout->instance_count);
        for (size_t jump = layout->first_jump; jump < end; jump++)
            linker->near_jumps[jump / 8] &= (uint8_t)~BIT(jump % 8);
        has_jumps |= end > layout->first_jump;
    }
    return has_jumps;
}

uint64_t layout_place_stage(struct linker *linker, enum stage stage, uint64_t address)
{
    bool has_jumps = reset_jumps(linker, stage);
    size_t last = stage == STAGE_TEXT ? linker->first_fixed : linker->first_fragment[stage + 1];
    for (;;) {
        uint64_t end = place_range(linker, linker->first_fragment[stage], last, address);
        uint64_t size = end - address + (stage == STAGE_TEXT ? place_fixed(linker) : 0);
        if (!has_jumps || size > CODE_LIMIT || !grow_jumps(linker, stage))
            return MIN(end, SIZE_CAP);
    }
}
