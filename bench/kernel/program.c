#include "bench/kernel/program.h"

#include "arch/fixup.h"
#include "bench/kernel/runtime_state.h"

#define PAGE_SIZE (4 * KiB)

const struct segment *program_find_segment(const struct program *program, uint64_t address,
                                           uint64_t size)
{
    for (size_t i = 0; i < program->segment_count; i++) {
        const struct segment *segment = &program->segments[i];
        if (size <= segment->size && address - segment->address <= segment->size - size)
            return segment;
    }
    return nullptr;
}

static bool is_in_code(const struct program *program, uint64_t address, uint64_t size)
{
    const struct segment *segment = program_find_segment(program, address, size);
    return segment && segment->is_code;
}

static bool are_segments_valid(const struct program *program)
{
    for (size_t i = 0, end = PROGRAM_ADDRESS, byte_count = 0; i < program->segment_count; i++) {
        const struct segment *segment = &program->segments[i];
        if (segment->address < end || !segment->size ||
            (segment->address | segment->size) % PAGE_SIZE)
            return false;
        end = segment->address + segment->size;
        byte_count += segment->byte_count;
        if (end > PROGRAM_ADDRESS + PROGRAM_LIMIT || byte_count > PROGRAM_MAX_BYTES)
            return false;
        if (segment->byte_count > segment->size ||
            (segment->is_code && (segment->byte_count < segment->size || segment->is_writable)))
            return false;
    }
    return true;
}

const char *program_find_invalid_key(const struct program *program)
{
    if (!are_segments_valid(program))
        return "segments";
    for (size_t i = 0; i < program->program_marker_count; i++)
        if (!is_in_code(program, program->program_markers[i].address, MARKER_SIZE))
            return "markers";
    const struct segment *data =
        program_find_segment(program, program->state_address, sizeof(struct runtime_state));
    if (!data || !data->is_writable || program->state_address % alignof(struct runtime_state))
        return "state";
    if (!is_in_code(program, program->service_address, 1))
        return "service";
    return is_in_code(program, program->system_call_address, 1) ? nullptr : "system_call";
}
