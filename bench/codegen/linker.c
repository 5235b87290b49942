#include "bench/codegen/linker.h"

#include "bench/codegen/linker_layout.h"
#include "lib/libc.h"

/* Where a stage is written: appended to `code`, or into `data` if `code` is null. */
struct destination {
    struct code *code;
    struct emit_info *info;
    uint8_t *data;
    struct error *error;
};

bool linker_evaluate(const struct linker *linker, const char *description, const char *expression,
                     uint64_t min, uint64_t max, uint64_t *value, struct error *error)
{
    int64_t number;
    if (!expression_evaluate(expression, linker->params, linker->kernel->param_count, &number,
                             error))
        return fail_in(error, "%s", description);
    *value = (uint64_t)number;
    if (number < 0 || *value < min || *value > max)
        return fail(error, "%s is %ld, and must be from %lu to %lu", description, number, min, max);
    return true;
}

bool linker_evaluate_alignment(const struct linker *linker, const char *expression, uint64_t *value,
                               struct error *error)
{
    *value = 1;
    if (expression && !linker_evaluate(linker, "an alignment", expression, 1, GiB, value, error))
        return false;
    return !(*value & (*value - 1)) ||
           fail(error, "an alignment is %lu, which is not a power of two", *value);
}

bool linker_has_stage(const struct linker *linker, enum stage stage)
{
    return linker->first_fragment[stage] < linker->first_fragment[stage + 1];
}

/* Evaluates the repeat count of fragment `index`, whose enclosing groups run `outer_count` times.
 */
static bool evaluate_repeat(struct linker *linker, size_t index, uint64_t outer_count,
                            struct error *error)
{
    const struct fragment *fragment = &linker->kernel->fragments[index];
    struct fragment_layout *layout = &linker->layouts[index];
    layout->repeat_count = 1;
    layout->group_end = index + (fragment->repeat ? fragment->span : 1);
    if (fragment->repeat && outer_count > 0 &&
        !linker_evaluate(linker, "a repeat count", fragment->repeat, 0, CODE_LIMIT,
                         &layout->repeat_count, error))
        return false;
    layout->instance_count = outer_count * layout->repeat_count;
    return layout->instance_count <= CODE_LIMIT ||
           fail(error, "the product of nested repeat counts is %lu, and may be at most %lu",
                layout->instance_count, CODE_LIMIT);
}

static bool evaluate_repeats(struct linker *linker, size_t first, size_t end, uint64_t outer_count,
                             struct error *error)
{
    for (size_t i = first; i < end; i = linker->layouts[i].group_end) {
        const struct fragment_layout *layout = &linker->layouts[i];
        if (!evaluate_repeat(linker, i, outer_count, error) ||
            !evaluate_repeats(linker, i + 1, layout->group_end, layout->instance_count, error))
            return false;
    }
    return true;
}

static bool evaluate_fragment(struct linker *linker, size_t index, struct error *error)
{
    const struct fragment *fragment = &linker->kernel->fragments[index];
    struct fragment_layout *layout = &linker->layouts[index];
    layout->code_offset = index ? layout[-1].code_offset + (uint32_t)fragment[-1].size : 0;
    if (fragment->stage <= STAGE_TEXT && !fragment->is_fixed)
        linker->first_fixed = index + 1;
    if (fragment->address && !linker_evaluate(linker, "the address of bc_at", fragment->address, 1,
                                              BIT(ADDRESS_BITS), &layout->fixed_address, error))
        return false;
    if (!linker_evaluate_alignment(linker, fragment->align, &layout->align, error))
        return false;
    if (fragment->stage >= STAGE_LATE_INIT && fragment->stage <= STAGE_FINISH)
        linker->body_align = MAX(linker->body_align, layout->align);
    if (fragment->stage == STAGE_BODY)
        linker->body_instruction_count += fragment->instruction_count * layout->instance_count;
    for (size_t i = 0; i < fragment->fixup_count; i++)
        linker->has_markers |=
            fixup_is_marker(fragment->fixups[i].kind) && fragment->fixups[i].kind != FIXUP_APPEND;
    return true;
}

static bool fail_code_size(struct error *error)
{
    return fail(error, "all copies of the code together may be at most %lu MiB", CODE_LIMIT / MiB);
}

bool linker_init(struct arena *arena, struct linker *linker, const struct plan_item *item,
                 struct error *error)
{
    const struct kernel *kernel = item->kernel;
    *linker = (struct linker){.kernel = kernel, .params = item->params, .body_align = 1};
    linker->layouts = arena_alloc(arena, kernel->fragment_count * sizeof(*linker->layouts));
    if (!evaluate_repeats(linker, 0, kernel->fragment_count, 1, error))
        return false;
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        if (!evaluate_fragment(linker, i, error))
            return false;
        for (enum stage later = kernel->fragments[i].stage + 1; later <= STAGE_COUNT; later++)
            linker->first_fragment[later] = i + 1;
    }
    if (!layout_count_jumps(arena, linker))
        return fail_code_size(error);
    linker->body_size = ALIGN_UP(layout_place_stage(linker, STAGE_BODY, 0), linker->body_align);
    layout_place_stage(linker, STAGE_TEXT, CODE_ADDRESS);
    for (size_t i = 0; kernel->program && i < kernel->program->program_marker_count; i++)
        linker->has_markers |= !kernel->program->program_markers[i].array_number;
    uint64_t start = linker->data_address = kernel->program ? HOSTED_DATA_ADDRESS : DATA_ADDRESS;
    uint64_t limit = DATA_ADDRESS + DATA_LIMIT - start;
    linker->data_size = layout_place_stage(linker, STAGE_DATA, start) - start;
    return linker->data_size <= limit ||
           fail(error, "static data may be at most %lu MiB; use a buffer", limit / MiB);
}

void linker_set_placement(struct linker *linker, unsigned placement)
{
    linker->code_shift = linker_get_code_shift(placement);
    layout_place_stage(linker, STAGE_TEXT, CODE_ADDRESS + linker->code_shift);
}

static uint64_t get_target_value(const struct linker *linker, const struct fixup *fixup)
{
    if (fixup->target == TARGET_PARAM)
        return (uint64_t)linker->params[fixup->index].value;
    if (fixup->target == TARGET_BUFFER)
        return linker->buffer_addresses[fixup->index]
                   ?: BUFFER_ADDRESS(fixup->index, linker->address_shift);
    if (fixup->target == TARGET_PHYSICAL)
        return linker->physical_addresses[fixup->index];
    if (fixup->target == TARGET_RANK)
        return fixup->index == RANK_OWN ? linker->group_rank.rank : linker->group_rank.group_size;
    return fixup->target == TARGET_ABSOLUTE ? 0 : layout_get_target_base(linker, fixup);
}

uint64_t linker_resolve_fixup(const struct linker *linker, const struct fixup *fixup)
{
    return get_target_value(linker, fixup) + (uint64_t)fixup->addend;
}

static bool apply_fixup(const struct linker *linker, const struct fixup *fixup, uint64_t address,
                        uint8_t *bytes, uint64_t value, struct error *error)
{
    const char *reason = fixup_apply(fixup->kind, bytes, address, value);
    if (!reason)
        return true;
    if (fixup->target == TARGET_PARAM)
        return fail(error, "parameter %s %s", linker->params[fixup->index].name, reason);
    if (fixup->target == TARGET_BUFFER)
        return fail(error, "the address of buffer %s needs 64 bits; load it with bc_set",
                    linker->kernel->buffers[fixup->index].name);
    if (linker->first_fixed < linker->first_fragment[STAGE_DATA])
        return fail(error,
                    "an address %s; to reach distant code or data, load its address with "
                    "bc_set, or compile C with -mcmodel=large",
                    reason);
    return fail(error, "an address %s", reason);
}

/* Appends bytes `start` to `end` of fragment `index`, and records their code offsets. */
static void append_range(const struct linker *linker, size_t index, size_t start, size_t end,
                         const struct destination *to)
{
    const struct fragment *fragment = &linker->kernel->fragments[index];
    struct emit_info *info = to->info;
    uint32_t code_offset = linker->layouts[index].code_offset + (uint32_t)start;
    uint64_t watched = info->watch_address - code_get_pc(to->code);
    if (watched < end - start) {
        info->watched_kernel = linker->kernel;
        info->stage = fragment->stage;
        info->offset = code_offset + watched -
                       linker->layouts[linker->first_fragment[fragment->stage]].code_offset;
    }
    if (info->code_offsets && (fragment->stage == STAGE_BODY || fragment->stage == STAGE_TEXT))
        for (uint32_t i = 0; i < end - start; i++)
            info->code_offsets[to->code->bytes.length + i] = code_offset + i + 1;
    text_append(&to->code->bytes, fragment->bytes + start, end - start);
}

/*
 * Copies fragment `index` with its jumps shortened. Returns the copy, valid until the code grows.
 */
static uint8_t *copy_fragment(const struct linker *linker, size_t index,
                              const struct destination *to)
{
    const struct fragment *fragment = &linker->kernel->fragments[index];
    uint64_t address = linker->layouts[index].address;
    if (!to->code)
        return memcpy(to->data + (address - linker->data_address), fragment->bytes, fragment->size);
    emit_nops(to->code, address - code_get_pc(to->code));
    size_t copied = 0;
    for (size_t i = 0; linker->layouts[index].savings && i < fragment->fixup_count; i++) {
        const struct fixup *fixup = &fragment->fixups[i];
        if (!layout_is_short(linker, index, i))
            continue;
        size_t end = fixup->offset + fixup_get_size(fixup->kind);
        append_range(linker, index, copied, end - fixup->saving, to);
        to->code->bytes.data[to->code->bytes.length - SHORT_JUMP_SIZE] =
            (char)fixup_get_short_opcode(fragment->bytes + fixup->offset);
        copied = end;
    }
    append_range(linker, index, copied, fragment->size, to);
    return (uint8_t *)to->code->bytes.data + (address - to->code->address);
}

static bool write_fragment(struct linker *linker, size_t index, uint64_t, void *destination)
{
    const struct destination *to = destination;
    const struct fragment *fragment = &linker->kernel->fragments[index];
    if (fragment->size == 0 && !to->code)
        return true;
    uint8_t *bytes = copy_fragment(linker, index, to);
    for (size_t i = 0; i < fragment->fixup_count; i++) {
        struct fixup fixup = fragment->fixups[i];
        size_t offset = layout_get_field_offset(linker, index, i);
        uint64_t address = linker->layouts[index].address + offset;
        struct emit_info *info = to->info;
        if (!fixup_is_marker(fixup.kind)) {
            uint64_t value = linker_resolve_fixup(linker, &fixup);
            if (layout_is_short(linker, index, i)) {
                fixup.kind = FIXUP_RELATIVE_8;
                value += fixup_get_size(FIXUP_RELATIVE_32) - fixup_get_size(FIXUP_RELATIVE_8);
            }
            if (!apply_fixup(linker, &fixup, address, bytes + offset, value, to->error))
                return false;
        } else if (info) {
            ARENA_PUSH(&info->arena, info->markers, info->marker_count,
                       (struct marker){address, fixup.kind == FIXUP_PAUSE,
                                       fixup.kind == FIXUP_APPEND ? fixup.index + 1 : 0});
        }
    }
    return true;
}

static bool write_range(struct linker *linker, size_t first, size_t end, struct destination to)
{
    return layout_visit_range(linker, first, end,
                              &(struct layout_visitor){write_fragment, .context = &to});
}

bool linker_emit_fixed(struct linker *linker, size_t first, struct code *code,
                       struct emit_info *info, struct error *error)
{
    return write_range(linker, first, layout_find_run_end(linker, first),
                       (struct destination){.code = code, .info = info, .error = error});
}

/* Fixed code is not a part of the harness, so it is emitted again to look for the watched byte. */
static void watch_fixed_code(struct linker *linker, const struct code *harness_code,
                             struct emit_info *info)
{
    for (size_t i = linker->first_fixed; i < linker->first_fragment[STAGE_DATA]; i++) {
        const struct fragment_layout *layout = &linker->layouts[i];
        struct code code = {.address = layout->fixed_address, .cpu = harness_code->cpu};
        if (info->watch_address - layout->fixed_address < layout->fixed_size)
            linker_emit_fixed(linker, i, &code, info, &(struct error){});
        text_free(&code.bytes);
    }
}

bool linker_emit_stage(struct linker *linker, enum stage stage, struct code *code,
                       struct emit_info *info, struct error *error)
{
    if (layout_place_stage(linker, stage, code_get_pc(code)) > CODE_ADDRESS + CODE_LIMIT)
        return fail_code_size(error);
    if (stage == STAGE_TEXT)
        watch_fixed_code(linker, code, info);
    size_t end = stage == STAGE_TEXT ? linker->first_fixed : linker->first_fragment[stage + 1];
    return write_range(linker, linker->first_fragment[stage], end,
                       (struct destination){.code = code, .info = info, .error = error});
}

static bool is_position_independent(const struct linker *linker)
{
    for (size_t i = linker->first_fragment[STAGE_BODY]; i < linker->first_fragment[STAGE_BODY + 1];
         i++)
        if (linker->kernel->fragments[i].fixup_count > 0 || linker->layouts[i].align > 1)
            return false;
    return true;
}

/* Extends `bytes` so that the part from `start` on occurs `times` times. */
static void repeat_tail(struct text *bytes, size_t start, uint64_t times)
{
    size_t size = bytes->length - start, total_size = size * times;
    text_repeat(bytes, 0, total_size - size);
    for (; size < total_size; size *= 2)
        memcpy(bytes->data + start + size, bytes->data + start, MIN(size, total_size - size));
}

/*
 * Linking each of a thousand copies can take as long as measuring them, so position-independent
 * copies are duplicated. The last is always linked, since later stages may refer to its labels.
 */
bool linker_emit_copies(struct linker *linker, uint64_t copies, struct code *code,
                        struct emit_info *info, struct error *error)
{
    size_t start = code->bytes.length;
    bool can_duplicate = !info->watch_address && !info->code_offsets &&
                         is_position_independent(linker) &&
                         start + copies * linker->body_size <= CODE_LIMIT;
    for (uint64_t copy = 0; copy < copies; copy++) {
        size_t copy_start = code->bytes.length;
        if (!linker_emit_stage(linker, STAGE_BODY, code, info, error))
            return false;
        /* Only the first copy's padding differs from that of the others. */
        size_t copy_size = code->bytes.length - copy_start;
        if (copy == 1 && copy_start + (copies - 1) * copy_size > CODE_LIMIT)
            return fail_code_size(error);
        if (can_duplicate && copy + 2 < copies) {
            repeat_tail(&code->bytes, start, copies - 1);
            copy = copies - 2;
        }
    }
    return true;
}

bool linker_fill_data(struct linker *linker, uint8_t *data, struct error *error)
{
    layout_place_stage(linker, STAGE_DATA, linker->data_address);
    return write_range(linker, linker->first_fragment[STAGE_DATA],
                       linker->first_fragment[STAGE_COUNT],
                       (struct destination){.data = data, .error = error});
}

void marker_patch(uint8_t *bytes, uint64_t address, uint64_t target, const struct cpu_info *cpu)
{
    struct code patch = {.address = address, .cpu = cpu};
    emit_jump(&patch, target);
    emit_nops(&patch, MARKER_SIZE - patch.bytes.length);
    memcpy(bytes, patch.bytes.data, MARKER_SIZE);
    text_free(&patch.bytes);
}
