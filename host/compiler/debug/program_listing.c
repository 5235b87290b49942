/* Lists the user's own functions in a hosted kernel's program, for --show-code. */
#include "host/compiler/debug/program_info.h"

/* A contiguous part of a function. */
struct part {
    uint32_t function, start, end;
    bool is_own, has_user_line, is_queued;
};

struct listing {
    struct arena arena;
    struct debug_info info;
    struct part *parts;
    size_t *queue; /* indices of parts, in the order of the output */
    size_t part_count, queue_length;
};

static void find_parts(struct listing *listing)
{
    const struct debug_info *info = &listing->info;
    for (size_t i = 1; i < info->row_count; i++) {
        const struct debug_row *row = &info->rows[i];
        uint32_t function = debug_info_get_function(info, row->scope);
        if (i == 1 || listing->parts[listing->part_count - 1].function != function)
            ARENA_PUSH(&listing->arena, listing->parts, listing->part_count,
                       (struct part){function, .start = row->code_offset});
        struct part *part = &listing->parts[listing->part_count - 1];
        /* The padding after a function has no line. */
        if (!row->is_own)
            continue;
        part->end = row->code_offset + row->size;
        part->is_own = true;
        part->has_user_line |= row->line != DEBUG_NONE && !info->lines[row->line].is_system;
    }
}

static void queue_part(struct listing *listing, size_t index)
{
    struct part *part = &listing->parts[index];
    if (part->is_own && !part->is_queued)
        ARENA_PUSH(&listing->arena, listing->queue, listing->queue_length, index);
    part->is_queued = true;
}

/* The compiler puts the unlikely part of a function at a lower address than the rest. */
static void queue_function(struct listing *listing, uint32_t function)
{
    for (size_t i = listing->part_count; i-- > 0;)
        if (listing->parts[i].function == function)
            queue_part(listing, i);
}

static bool is_body(const struct listing *listing, const struct part *part)
{
    const char *name = listing->info.functions[part->function];
    return part->has_user_line &&
           (strcmp(name, "bc_body") == 0 || strstr(name, "benchmark::State&"));
}

static void format_part(struct listing *listing, const struct kernel *kernel, struct part part,
                        struct text *out)
{
    text_add(out, "  ");
    text_add_printable(out, listing->info.functions[part.function]);
    text_printf(out, ": [at 0x%lx]\n", PROGRAM_ADDRESS + part.start);
    struct disassembler disassembler = {isa_find_by_name(kernel->arch), kernel->program,
                                        &listing->info, part.start, .end = part.end};
    while (disassembler_read_instruction(&disassembler)) {
        const struct debug_row *row = &disassembler.row;
        debug_format_instruction(row->code_offset - part.start,
                                 (struct bytes){disassembler.bytes, row->size}, row->text, out);
        text_add(out, "\n");
        if (disassembler.target != DEBUG_NONE)
            queue_function(listing, disassembler.target);
    }
}

void debug_format_program(const struct kernel *kernel, struct text *out)
{
    struct listing listing = {};
    uint32_t code_size = kernel_get_code_size(kernel);
    if (debug_info_read(&listing.arena, kernel, &listing.info))
        find_parts(&listing);
    /* A job file may have been edited, so its debug information may not fit its program. */
    for (struct part *part = listing.parts; part < listing.parts + listing.part_count; part++)
        part->is_own &= part->end <= code_size &&
                        program_find_segment(kernel->program, PROGRAM_ADDRESS + part->start,
                                             part->end - part->start) != nullptr;
    size_t done_count = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < listing.part_count; i++) {
            const struct part *part = &listing.parts[i];
            if (pass == 0 ? is_body(&listing, part) : part->has_user_line)
                queue_function(&listing, part->function);
        }
        while (done_count < listing.queue_length)
            format_part(&listing, kernel, listing.parts[listing.queue[done_count++]], out);
    }
    arena_free(&listing.arena);
}
