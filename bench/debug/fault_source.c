#include "bench/debug/fault_source.h"

#include "bench/debug/stack_frame.h"
#include "lib/json.h"
#include "lib/libc.h"

/* Outside a program, each frame costs one more emission of the harness. */
#define MAX_FRAMES 64

struct fault_walk {
    struct harness *harness;
    struct debug_info info;
    struct stack_memory memory;
};

/* Returns the row of the function code at `address`, or null. */
static const struct debug_row *find_row(const struct fault_walk *walk, uint64_t address)
{
    const struct linker *linker = &walk->harness->memory->linker;
    const struct kernel *kernel = linker->kernel;
    if (kernel->program) {
        const struct segment *segment = program_find_segment(kernel->program, address, 1);
        return segment && segment->is_code
                   ? debug_info_find_row(&walk->info, (uint32_t)(address - PROGRAM_ADDRESS))
                   : nullptr;
    }
    struct fault_info location = {.run_exit.pc = address};
    harness_locate_fault(walk->harness, &location);
    if (!location.is_located || location.stage_index != STAGE_TEXT)
        return nullptr;
    uint32_t start = kernel_get_code_offset(kernel, linker->first_fragment[STAGE_TEXT]);
    return debug_info_find_row(&walk->info, start + (uint32_t)location.offset);
}

static void set_location(const struct debug_info *info, uint32_t scope, uint32_t line,
                         struct source_location *location)
{
    snprintf(location->function, sizeof(location->function), "%s",
             info->functions[info->scopes[scope].function]);
    if (line == DEBUG_NONE)
        return;
    const char *file = info->files[info->lines[line].file];
    size_t length = strlen(file);
    snprintf(location->file, sizeof(location->file), "%s",
             file + length - MIN(length, sizeof(location->file) - 1));
    location->line = info->lines[line].number;
}

static bool is_user_line(const struct debug_info *info, const struct debug_row *row, uint32_t line)
{
    return row->is_own && line != DEBUG_NONE && !info->lines[line].is_system;
}

/* Sets `location` to the user's innermost line at `row`, including calls that were inlined. */
static bool find_user_line(const struct debug_info *info, const struct debug_row *row,
                           struct source_location *location)
{
    uint32_t line = row->line;
    for (uint32_t scope = row->scope; scope != DEBUG_NONE; scope = info->scopes[scope].parent) {
        if (is_user_line(info, row, line)) {
            set_location(info, scope, line, location);
            return true;
        }
        line = info->scopes[scope].call_line;
    }
    return false;
}

/* After a call of an invalid address, the return address is where the call has just put it. */
static const struct debug_row *find_invalid_call(const struct fault_walk *walk,
                                                 struct interrupted_frame *registers)
{
    struct frame_rule rule = {.base = FRAME_SP};
    if (!registers->lr)
        rule = (struct frame_rule){.base = FRAME_SP, .size = 8, .return_offset = -8};
    return stack_pop_frame(walk->memory, &rule, registers) ? find_row(walk, registers->pc - 1)
                                                           : nullptr;
}

static void walk_stack(const struct fault_walk *walk, struct fault_info *fault)
{
    const struct run_exit *run_exit = &fault->run_exit;
    struct interrupted_frame registers = {run_exit->pc, run_exit->sp, run_exit->fp, run_exit->lr};
    const struct debug_row *row = find_row(walk, run_exit->pc);
    if (row) {
        set_location(&walk->info, row->scope, row->line, &fault->source);
        if (is_user_line(&walk->info, row, row->line))
            return;
    } else if (run_exit->has_fault_address && run_exit->fault_address == run_exit->pc) {
        row = find_invalid_call(walk, &registers);
    }
    for (size_t i = 0; row && i < MAX_FRAMES; i++) {
        if (find_user_line(&walk->info, row, &fault->caller) ||
            !stack_pop_frame(walk->memory, &row->frame, &registers))
            return;
        row = find_row(walk, registers.pc - 1);
    }
}

void fault_find_source(struct harness *harness, struct fault_info *fault)
{
    const struct kernel_memory *memory = harness->memory;
    const struct kernel *kernel = memory->linker.kernel;
    struct arena arena = {};
    struct fault_walk walk = {harness, .memory = {memory->regions, memory->region_count}};
    if ((kernel->program || kernel->debug_info) && debug_info_read(&arena, kernel, &walk.info))
        walk_stack(&walk, fault);
    arena_free(&arena);
}

static void describe_location(const char *preposition, const struct source_location *location,
                              struct text *out)
{
    if (*location->function)
        text_printf(out, ", %s %s", preposition, location->function);
    if (location->line)
        text_printf(out, " at %s:%u", location->file, location->line);
}

void fault_describe_source(const struct fault_info *fault, struct text *out)
{
    describe_location("in", &fault->source, out);
    describe_location("called from", &fault->caller, out);
}

static void write_location(const struct source_location *location, struct text *out)
{
    if (*location->function)
        json_put_string(out, "function", location->function);
    if (location->line) {
        json_put_string(out, "file", location->file);
        json_put_integer(out, "line", location->line);
    }
}

void fault_write_source(const struct fault_info *fault, struct text *out)
{
    write_location(&fault->source, out);
    if (!*fault->caller.function)
        return;
    json_open(out, "caller");
    write_location(&fault->caller, out);
    json_close(out);
}
