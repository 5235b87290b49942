/* Reads inlined functions, source lines and call frame information with libdw. */
#include "host/compiler/debug/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

struct dwarf_reader {
    Dwfl *session;
    Dwfl_Module *module;
    uint64_t *addresses; /* the address that libdw assigned to each section */
    /* The code to describe: a program, or the fragments that came from sections. */
    struct code_range {
        uint64_t address, size;
        uint32_t code_offset;
        bool has_functions;
    } *ranges;
    size_t range_count;
    Dwarf_Addr bias; /* of the current unit */
    struct {
        Dwarf_CFI *table;
        Dwarf_Addr bias;
    } frames[2];
    Dwarf_Addr rule_start, rule_end; /* the address range of the cached `rule` */
    struct frame_rule rule;
};

/* The default callback would query a debuginfod server. */
static int skip_debuginfo_lookup(Dwfl_Module *, void **, const char *, Dwarf_Addr, const char *,
                                 const char *, GElf_Word, char **)
{
    return -1;
}

/* libdw applies no relative relocation, and each entry of .eh_frame starts with one. */
static void relocate_eh_frame(const struct debug_state *state, Elf *elf, size_t index)
{
    const struct object *object = state->object;
    const struct section *section = &object->sections[index];
    const uint64_t *addresses = state->dwarf->addresses;
    Elf_Data *data = elf_getdata(elf_getscn(elf, index), nullptr);
    for (size_t i = 0; data && data->d_buf && i < section->relocation_count; i++) {
        const struct relocation *relocation = &section->relocations[i];
        const struct symbol *symbol = &object->symbols[relocation->symbol];
        uint64_t value = addresses[symbol->section] +
                         (uint64_t)(symbol->value + relocation->addend) - addresses[index] -
                         relocation->offset;
        bool relative = relocation->type == R_X86_64_PC32 || relocation->type == R_AARCH64_PREL32;
        if (relative && data->d_size >= 4 && relocation->offset <= data->d_size - 4)
            memcpy((char *)data->d_buf + relocation->offset, &value, 4);
    }
}

/* libdw prefixes a relative path with the compilation directory. Returns `path` without it. */
static const char *strip_compilation_directory(const char *path, Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(
        dwarf_attr(dwarf_diecu(die, &unit, nullptr, nullptr), DW_AT_comp_dir, &attribute));
    size_t length = directory ? strlen(directory) : 0;
    bool joined = path && length && !strncmp(path, directory, length) &&
                  (path[length] == '/' || directory[length - 1] == '/');
    return joined ? path + length + strspn(path + length, "/") : path;
}

/* Sets `*start` and `*end` to the code offsets of `range` from `low` to `high`. False if none. */
static bool clip_to_range(const struct debug_state *state, const struct code_range *range,
                          Dwarf_Addr low, Dwarf_Addr high, size_t *start, size_t *end)
{
    low = MAX(low + state->dwarf->bias, range->address);
    high = MIN(high + state->dwarf->bias, range->address + range->size);
    *start = range->code_offset + (low - range->address);
    *end = *start + (high - low);
    return low < high;
}

/*
 * Assigns the code of `die` to `scope`, unless that is DEBUG_NONE. Returns the code offset of its
 * first range, or DEBUG_NONE if the kernel contains none of that code.
 */
static uint32_t mark_ranges(struct debug_state *state, Dwarf_Die *die, uint32_t scope)
{
    const struct dwarf_reader *reader = state->dwarf;
    uint32_t first = DEBUG_NONE;
    Dwarf_Addr base, low, high;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &low, &high)) > 0;) {
        for (size_t i = 0, start, end; i < reader->range_count; i++) {
            if (!reader->ranges[i].has_functions ||
                !clip_to_range(state, &reader->ranges[i], low, high, &start, &end))
                continue;
            first = first == DEBUG_NONE ? (uint32_t)start : first;
            while (scope != DEBUG_NONE && start < end)
                state->byte_scopes[start++] = scope;
        }
    }
    return first;
}

/* Skips the lines of the prelude, which is a memory file. */
static uint32_t add_line(struct debug_state *state, Dwarf_Die *die, const char *path,
                         uint64_t number)
{
    if (!path || number == 0 || debug_is_memory_file_name(path))
        return DEBUG_NONE;
    return debug_add_line(state, strip_compilation_directory(path, die), (uint32_t)number);
}

static uint32_t add_call_line(struct debug_state *state, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(dwarf_diecu(die, &unit, nullptr, nullptr), &files, nullptr) != 0)
        return DEBUG_NONE;
    return add_line(state, die, dwarf_filesrc(files, file, nullptr, nullptr), number);
}

/* Returns the scope of the function or inlined call `die`, or DEBUG_NONE if it has no code. */
static uint32_t add_scope(struct debug_state *state, Dwarf_Die *die, uint32_t outer)
{
    bool is_inlined = dwarf_tag(die) == DW_TAG_inlined_subroutine;
    uint32_t first = mark_ranges(state, die, DEBUG_NONE);
    if (first == DEBUG_NONE)
        return DEBUG_NONE;
    /* A program's functions already have the names of their symbols, which are qualified. */
    if (state->kernel->program && !is_inlined)
        return state->byte_scopes[first];
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    const char *name = symbol ? debug_demangle(state->arena, symbol) : dwarf_diename(die);
    if (!name)
        return DEBUG_NONE;
    const char *file =
        state->kernel->program ? nullptr : strip_compilation_directory(dwarf_decl_file(die), die);
    uint32_t scope = debug_add_scope(state, name, file, is_inlined ? outer : DEBUG_NONE);
    if (is_inlined)
        state->info.scopes[scope].call_line = add_call_line(state, die);
    mark_ranges(state, die, scope);
    return scope;
}

static void mark_children(struct debug_state *state, Dwarf_Die *parent, uint32_t outer)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        uint32_t scope = is_function ? add_scope(state, &die, outer) : outer;
        /* The operator of a lambda is in its type, which is in the function that defines it. */
        if (is_function || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            mark_children(state, &die, scope);
    }
}

/*
 * Each entry of the line table lasts until the next. libdw sorts the end of a sequence before an
 * empty entry at the same address, which then seems to cover the code of other units.
 */
static void mark_lines(struct debug_state *state, Dwarf_Die *unit, bool is_own)
{
    const struct dwarf_reader *reader = state->dwarf;
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(unit, &lines, &count) != 0)
        return;
    Dwarf_Addr sequence_end = UINT64_MAX;
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *entry = dwarf_onesrcline(lines, i);
        Dwarf_Addr low, high;
        bool is_end;
        int number;
        if (dwarf_lineendsequence(entry, &is_end) || dwarf_lineaddr(entry, &low) ||
            dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &high) || dwarf_lineno(entry, &number))
            continue;
        sequence_end = is_end ? low : sequence_end;
        if (is_end || (state->kernel->program && low == sequence_end && low < high &&
                       (dwarf_haspc(unit, low) != 1 || dwarf_haspc(unit, high - 1) != 1)))
            continue;
        for (size_t k = 0, start, end; k < reader->range_count; k++) {
            if (!clip_to_range(state, &reader->ranges[k], low, high, &start, &end))
                continue;
            uint32_t line =
                add_line(state, unit, dwarf_linesrc(entry, nullptr, nullptr), (uint64_t)number);
            memset(state->own_bytes + start, is_own, end - start);
            while (start < end)
                state->byte_lines[start++] = line;
        }
    }
}

/* The command compiles each source from a memory file. LTO names its units "<artificial>". */
static bool is_own_unit(const struct debug_state *state, Dwarf_Die *unit)
{
    const char *name = dwarf_diename(unit);
    return !state->kernel->program ||
           (name && (debug_is_memory_file_name(name) ||
                     word_is_one_of(name, WORDS("<artificial>", state->source->name))));
}

static void read_unit(struct debug_state *state, Dwarf_Die *unit)
{
    bool is_own = is_own_unit(state, unit);
    if (!is_own && mark_ranges(state, unit, DEBUG_NONE) == DEBUG_NONE)
        return;
    mark_lines(state, unit, is_own);
    if (is_own || state->is_detailed)
        mark_children(state, unit, DEBUG_NONE);
}

/* libdw assigns an address to each section of a relocatable object. */
static void locate_fragments(struct debug_state *state)
{
    const struct object *object = state->object;
    struct dwarf_reader *reader = state->dwarf;
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(reader->module, &bias);
    reader->addresses = arena_alloc(state->arena, object->section_count * sizeof(uint64_t));
    for (size_t i = 1; elf && i < object->section_count; i++) {
        GElf_Shdr header;
        if (gelf_getshdr(elf_getscn(elf, i), &header))
            reader->addresses[i] = header.sh_addr + bias;
    }
    for (size_t i = 1; elf && i < object->section_count; i++)
        if (strcmp(object->sections[i].name, ".eh_frame") == 0)
            relocate_eh_frame(state, elf, i);
    for (size_t i = 0; i < state->kernel->fragment_count; i++) {
        const struct fragment *fragment = &state->kernel->fragments[i];
        if (state->sections[i] && fragment->stage != STAGE_DATA)
            ARENA_PUSH(state->arena, reader->ranges, reader->range_count,
                       (struct code_range){debug_get_fragment_address(state, i), fragment->size,
                                           state->code_offsets[i], fragment->stage == STAGE_TEXT});
    }
}

void debug_open_dwarf(struct debug_state *state)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = skip_debuginfo_lookup,
                                             .section_address = dwfl_offline_section_address};
    struct dwarf_reader *reader = state->dwarf = arena_alloc(state->arena, sizeof(*reader));
    struct memory_file file;
    memory_file_create(&file, state->image.data, state->image.size);
    reader->session = dwfl_begin(&callbacks);
    reader->module = dwfl_report_offline(reader->session, "kernel", file.path, -1);
    dwfl_report_end(reader->session, nullptr, nullptr);
    memory_file_close(&file);

    if (state->kernel->program)
        ARENA_PUSH(state->arena, reader->ranges, reader->range_count,
                   (struct code_range){PROGRAM_ADDRESS, state->code_size, .has_functions = true});
    else
        locate_fragments(state);
    reader->frames[0].table = dwfl_module_dwarf_cfi(reader->module, &reader->frames[0].bias);
    reader->frames[1].table = dwfl_module_eh_cfi(reader->module, &reader->frames[1].bias);
    for (Dwarf_Die *unit = nullptr;
         (unit = dwfl_module_nextcu(reader->module, unit, &reader->bias));)
        read_unit(state, unit);
}

uint64_t debug_get_fragment_address(const struct debug_state *state, size_t fragment)
{
    return state->dwarf->addresses[state->sections[fragment]];
}

void debug_close_dwarf(struct debug_state *state)
{
    dwfl_end(state->dwarf->session);
}

/*
 * Returns true if register `number` is unchanged (`*offset` is 0), or saved at `*offset` from the
 * CFA.
 */
static bool read_saved_offset(Dwarf_Frame *frame, int number, int32_t *offset)
{
    Dwarf_Op storage[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
        return false;
    bool saved = count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
                 operations[1].atom == DW_OP_plus_uconst;
    *offset = saved ? (int32_t)operations[1].number : 0;
    return saved || count == 0;
}

static struct frame_rule read_frame_rule(const struct isa *isa, Dwarf_Frame *frame,
                                         int return_register)
{
    /* DWARF's numbers for the stack and the frame pointer. */
    int sp = isa == &isa_x86_64 ? 7 : 31, fp = isa == &isa_x86_64 ? 6 : 29;
    Dwarf_Op *address;
    size_t count;
    struct frame_rule rule = {};
    if (dwarf_frame_cfa(frame, &address, &count) != 0 || count != 1 ||
        address->atom != DW_OP_bregx ||
        ((int)address->number != sp && (int)address->number != fp) ||
        !read_saved_offset(frame, return_register, &rule.return_offset) ||
        !read_saved_offset(frame, fp, &rule.fp_offset))
        return (struct frame_rule){.base = FRAME_UNKNOWN};
    rule.base = (int)address->number == sp ? FRAME_SP : FRAME_FP;
    rule.size = (int32_t)address->number2;
    return rule;
}

struct frame_rule debug_find_frame_rule(const struct debug_state *state, uint64_t address,
                                        uint64_t *end)
{
    struct dwarf_reader *reader = state->dwarf;
    *end = reader->rule_end;
    if (address >= reader->rule_start && address < reader->rule_end)
        return reader->rule;
    for (size_t i = 0; i < ARRAY_SIZE(reader->frames); i++) {
        Dwarf_Frame *frame;
        Dwarf_Addr bias = reader->frames[i].bias;
        if (dwarf_cfi_addrframe(reader->frames[i].table, address - bias, &frame) != 0)
            continue;
        reader->rule =
            read_frame_rule(state->isa, frame, dwarf_frame_info(frame, nullptr, end, nullptr));
        reader->rule_start = address;
        reader->rule_end = *end += bias;
        free(frame);
        return reader->rule;
    }
    *end = 0;
    return (struct frame_rule){.base = FRAME_UNKNOWN};
}
