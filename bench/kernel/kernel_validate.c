/* Checks that the parts of a kernel are consistent. A find_ function returns a JSON key or null. */
#include "bench/kernel/gbench_report.h"
#include "bench/kernel/kernel.h"

static bool is_valid_target(const struct kernel *kernel, enum stage from, const struct fixup *fixup)
{
    if (fixup->kind == FIXUP_APPEND && fixup->index >= kernel->output_array_count)
        return false;
    if (fixup_is_marker(fixup->kind))
        return from != STAGE_DATA;
    if (fixup->target == TARGET_PARAM)
        return fixup->index < kernel->param_count;
    if (fixup->target == TARGET_BUFFER || fixup->target == TARGET_PHYSICAL)
        return fixup->index < kernel->buffer_count;
    if (fixup->target == TARGET_RANK)
        return fixup->index <= RANK_COUNT;
    if (fixup->target == TARGET_ABSOLUTE)
        return true;
    if (fixup->index >= kernel->fragment_count)
        return false;
    enum stage to = kernel->fragments[fixup->index].stage;
    return to == from || to >= STAGE_TEXT;
}

/* Only a near jump within one stage of code can be shortened. */
static bool can_shorten(const struct kernel *kernel, enum stage from, const struct fixup *fixup)
{
    return fixup->saving >= JMP_SAVING && fixup->kind == FIXUP_RELATIVE_32 &&
           fixup->target == TARGET_FRAGMENT && from != STAGE_DATA &&
           kernel->fragments[fixup->index].stage == from;
}

/* If `fragment` has jumps to shorten, its fixups must be in order and overlap none of the jumps. */
static const char *find_invalid_fixup(const struct kernel *kernel, const struct fragment *fragment)
{
    bool has_jumps = false, is_ordered = true;
    for (size_t i = 0, end = 0; i < fragment->fixup_count; i++) {
        const struct fixup *fixup = &fragment->fixups[i];
        size_t opcode_size = fixup->saving ? fixup->saving - SHORT_JUMP_SIZE : 0;
        has_jumps |= fixup->saving != 0;
        is_ordered &= fixup->offset >= end + opcode_size;
        end = fixup->offset + fixup_get_size(fixup->kind);
        if (end > fragment->size)
            return "at";
        if (!is_valid_target(kernel, fragment->stage, fixup))
            return "index";
        if (fixup->saving && !can_shorten(kernel, fragment->stage, fixup))
            return "saving";
    }
    return has_jumps && !is_ordered ? "at" : nullptr;
}

/* Repeated groups nest properly, and each stays in one stage of code and at one fixed address. */
static const char *find_invalid_repeat(const struct kernel *kernel)
{
    size_t ends[KERNEL_MAX_REPEAT_DEPTH + 1] = {kernel->fragment_count}, depth = 0;
    for (size_t i = 0; i < kernel->fragment_count; i++) {
        const struct fragment *fragment = &kernel->fragments[i];
        while (ends[depth] == i)
            depth--;
        if (depth > 0 && fragment->address)
            return "address";
        if (!fragment->repeat)
            continue;
        if (depth == KERNEL_MAX_REPEAT_DEPTH)
            return "repeat";
        size_t end = i + fragment->span;
        if (end == i || end > ends[depth] || fragment->stage == STAGE_DATA ||
            kernel->fragments[end - 1].stage != fragment->stage)
            return "span";
        ends[++depth] = end;
    }
    return nullptr;
}

/* Fixed fragments are the last of STAGE_TEXT, and the first of them has an address. */
static bool is_fixed_flag_valid(const struct fragment *fragment, bool follows_fixed)
{
    return fragment->is_fixed ==
               (fragment->stage == STAGE_TEXT && (follows_fixed || fragment->address)) &&
           (fragment->is_fixed || !fragment->address);
}

static bool is_valid_output(const struct kernel *kernel, const struct output *output)
{
    if (output->fragment_index >= kernel->fragment_count)
        return false;
    const struct fragment *fragment = &kernel->fragments[output->fragment_index];
    return fragment->stage == STAGE_DATA &&
           output->offset + sizeof(uint64_t) <= fragment->size + fragment->zero_count;
}

static bool is_valid_mapping(const struct kernel *kernel, size_t index)
{
    const struct fixed_mapping *mapping = &kernel->fixed_mappings[index];
    return mapping->size && mapping->pattern_size && mapping->address >= 0 &&
           (uint64_t)mapping->address % (4 * KiB) == 0 && mapping->memory_index <= index &&
           kernel->fixed_mappings[mapping->memory_index].size == mapping->size;
}

const char *kernel_find_invalid_key(const struct kernel *kernel)
{
    if (kernel->benchmark_address && !kernel->is_hosted)
        return "benchmark";
    for (size_t i = 0; i < kernel->fixed_mapping_count; i++)
        if (!is_valid_mapping(kernel, i))
            return "mappings";
    for (size_t i = 0; i < kernel->buffer_count; i++)
        if (kernel->buffers[i].original &&
            kernel_find_buffer(kernel, kernel->buffers[i].original) >= i)
            return "original";
    for (size_t i = 0; i < kernel->expectation_count; i++)
        if (!(kernel->expectations[i].low <= kernel->expectations[i].high))
            return "expect";
    for (size_t i = 0, byte_count = 0, zero_count = 0; i < kernel->fragment_count; i++) {
        const struct fragment *fragment = &kernel->fragments[i];
        byte_count += fragment->size;
        zero_count += fragment->zero_count;
        if (i > 0 && fragment[-1].stage > fragment->stage)
            return "stage";
        if (!is_fixed_flag_valid(fragment, i > 0 && fragment[-1].is_fixed))
            return "fixed";
        if (byte_count > KERNEL_MAX_BYTES)
            return "bytes";
        if (zero_count > (fragment->stage == STAGE_DATA ? KERNEL_MAX_ZEROS : 0))
            return "zeros";
        if (fragment->trial_size && fragment->trial_size != fragment->size)
            return "trial";
        if (fragment->instruction_count > fragment->size)
            return "instructions";
        if (fragment->fixup_count > fragment->size)
            return "fixups";
        const char *key = find_invalid_fixup(kernel, fragment);
        if (key)
            return key;
    }
    for (size_t i = 0; i < kernel->output_count; i++)
        if (!kernel->is_hosted && !is_valid_output(kernel, &kernel->outputs[i]))
            return "outputs";
    for (size_t i = 0; i < kernel->output_array_count; i++)
        if (kernel->output_arrays[i].is_appended && kernel->output_arrays[i].type != ELEMENT_U64)
            return "arrays";
    for (size_t i = 0; i < kernel->patch_count; i++) {
        const struct fixup *patch = &kernel->patches[i];
        if (!kernel->is_hosted || patch->kind != FIXUP_ABSOLUTE_64 || patch->saving ||
            !is_valid_target(kernel, STAGE_DATA, patch))
            return "patches";
    }
    return find_invalid_repeat(kernel);
}

static bool is_program_data(const struct program *program, uint64_t address)
{
    const struct segment *segment = program_find_segment(program, address, sizeof(uint64_t));
    return segment && !segment->is_code;
}

static bool bind_program(struct kernel *kernel, const struct program *programs, size_t count,
                         struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (programs[i].hash == kernel->program_hash)
            kernel->program = &programs[i];
    if (!kernel->program)
        return fail(error, "the job lacks the program of %.200s", kernel->name);
    bool is_valid = true;
    for (size_t i = 0; i < kernel->patch_count; i++)
        is_valid &= is_program_data(kernel->program, kernel->patches[i].offset);
    for (size_t i = 0; i < kernel->output_count; i++)
        is_valid &= is_program_data(kernel->program, kernel->outputs[i].offset);
    if (kernel->benchmark_address)
        is_valid &= kernel->benchmark_address % alignof(struct gbench_report) == 0 &&
                    is_program_data(kernel->program, kernel->benchmark_address) &&
                    program_find_segment(kernel->program, kernel->benchmark_address,
                                         sizeof(struct gbench_report));
    return is_valid || fail(error, "a kernel's code is damaged: it does not fit its program");
}

bool kernel_bind_program(struct kernel *kernel, const struct program *programs, size_t count,
                         struct error *error)
{
    for (size_t i = 0; i < kernel->variant_count; i++)
        if (kernel->variants[i].is_hosted &&
            !bind_program(&kernel->variants[i], programs, count, error))
            return false;
    return !kernel->is_hosted || bind_program(kernel, programs, count, error);
}
