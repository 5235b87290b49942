#include "host/compiler/program_builder.h"

#include "bench/kernel/runtime_state.h"
#include "host/compiler/debug/program_info.h"
#include "host/compiler/output_arrays.h"
#include "host/os/cache.h"
#include "lib/encode.h"

#include <gelf.h>

#define PAGE_SIZE (4 * KiB)
#define MAX_PAGE_SIZE (64 * KiB)

struct program_builder {
    struct builder *builder;
    struct bytes image;
    Elf *elf;
    struct program *program;
    struct segment *segments;
    struct program_marker *markers;
};

/* Returns the address of the global symbol `name`, or 0. */
static uint64_t find_symbol(const struct program_builder *state, const char *name)
{
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(state->elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *data = elf_getdata(section, nullptr);
        /* The local symbols come first, and sh_info is their number. */
        for (int i = (int)header.sh_info; gelf_getsym(data, i, &symbol); i++) {
            const char *candidate = elf_strptr(state->elf, header.sh_link, symbol.st_name);
            if (candidate && symbol.st_shndx != SHN_UNDEF && strcmp(candidate, name) == 0)
                return symbol.st_value;
        }
    }
    return 0;
}

/* Extends the segment of `header` to whole pages of the largest size that its machine may have. */
static bool add_segment(struct program_builder *state, const GElf_Phdr *header)
{
    struct builder *builder = state->builder;
    struct bytes content = bytes_slice(state->image, header->p_offset, header->p_filesz);
    uint64_t page_size = MIN(MAX(header->p_align, PAGE_SIZE), MAX_PAGE_SIZE);
    uint64_t padding = header->p_vaddr % page_size;
    if (header->p_memsz > PROGRAM_LIMIT ||
        header->p_vaddr + header->p_memsz > PROGRAM_ADDRESS + PROGRAM_LIMIT)
        return fail(builder->error,
                    "the program's code and static data may take at most %lu MiB; a buffer has "
                    "no limit",
                    PROGRAM_LIMIT / MiB);
    struct segment segment = {
        .address = header->p_vaddr - padding,
        .size = ALIGN_UP(padding + MAX(header->p_memsz, content.size), page_size),
        .is_code = header->p_flags & PF_X,
        .is_writable = header->p_flags & PF_W,
    };
    segment.byte_count = segment.is_code ? segment.size : padding + content.size;
    uint8_t *bytes = arena_alloc(builder->arena, segment.byte_count);
    if (content.size)
        memcpy(bytes + padding, content.data, content.size);
    segment.bytes = bytes;
    ARENA_PUSH(builder->arena, state->segments, state->program->segment_count, segment);
    return true;
}

static bool add_segments(struct program_builder *state)
{
    size_t byte_count = 0;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(state->elf, i, &header); i++) {
        if (header.p_type != PT_LOAD || !header.p_memsz)
            continue;
        byte_count += header.p_filesz + 2 * MAX_PAGE_SIZE;
        if (byte_count > PROGRAM_MAX_BYTES)
            return fail(state->builder->error,
                        "the program's code and initialized data may take at most %lu MiB",
                        PROGRAM_MAX_BYTES / MiB);
        if (!add_segment(state, &header))
            return false;
    }
    state->program->segments = state->segments;
    return true;
}

/* Adds a copy of `marker` for each occurrence of `bytes` in `segment`. False if there is none. */
static bool find_markers(struct program_builder *state, const struct segment *segment,
                         uint64_t bytes, struct program_marker marker)
{
    const uint8_t *end = segment->bytes + segment->byte_count;
    for (const uint8_t *found = segment->bytes;
         (found = memmem(found, (size_t)(end - found), &bytes, MARKER_SIZE));
         found += MARKER_SIZE) {
        marker.address = segment->address + (size_t)(found - segment->bytes);
        ARENA_PUSH(state->builder->arena, state->markers, state->program->program_marker_count,
                   marker);
    }
    state->program->program_markers = state->markers;
    return marker.address != 0;
}

static void add_markers(struct program_builder *state, const struct segment *segment)
{
    struct builder *builder = state->builder;
    const struct isa *isa = builder->isa;
    find_markers(state, segment, isa->pause_marker, (struct program_marker){.is_pause = true});
    find_markers(state, segment, isa->resume_marker, (struct program_marker){});
    for (size_t i = 0; i < builder->kernel->output_array_count; i++)
        builder->output_arrays[i].is_appended |=
            find_markers(state, segment, arrays_get_marker(isa, i),
                         (struct program_marker){.array_number = i + 1});
}

static bool build_program(struct program_builder *state)
{
    struct program *program = state->program;
    struct error *error = state->builder->error;
    *program = (struct program){};
    if (!add_segments(state))
        return false;
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < program->segment_count; i++) {
        const struct segment *segment = &program->segments[i];
        const uint64_t fields[] = {segment->address, segment->size};
        hash =
            hash_add(hash_add(hash, fields, sizeof(fields)), segment->bytes, segment->byte_count);
        if (segment->is_code)
            add_markers(state, segment);
    }
    if (program->program_marker_count > PROGRAM_MAX_MARKERS)
        return fail(error, "a program may have at most %d pause, resume and append markers",
                    PROGRAM_MAX_MARKERS);
    program->code_hash = (int64_t)hash;
    program->state_address = find_symbol(state, "bc_runtime_state");
    program->service_address = find_symbol(state, "bc_runtime_service");
    program->system_call_address = find_symbol(state, "bc_runtime_system_call_entry");
    const char *key = program->segment_count > PROGRAM_MAX_SEGMENTS
                          ? "segments"
                          : program_find_invalid_key(program);
    return !key || fail(error,
                        "the linked program cannot be loaded, since its '%s' is not valid; remove "
                        "the linker options that strip it or change its layout",
                        key);
}

/* Adds a call of the function `name` to `stage`. Returns false if the program lacks it. */
static bool add_call(struct program_builder *state, enum stage stage, const char *name)
{
    struct builder *builder = state->builder;
    uint64_t address = find_symbol(state, name);
    if (!address)
        return false;
    struct fixup *fixup = arena_alloc(builder->arena, sizeof(*fixup));
    builder_add_fragment(builder, builder->isa->create_call(stage, fixup));
    fixup->target = TARGET_ABSOLUTE;
    fixup->addend += (int64_t)address;
    return true;
}

static void add_patch(struct program_builder *state, uint64_t address, enum fixup_target target,
                      size_t index)
{
    struct fixup patch = {.offset = address, .target = target, .index = index};
    if (target == TARGET_KIND_COUNT || target == TARGET_ABSOLUTE)
        patch =
            (struct fixup){.offset = address, .target = TARGET_ABSOLUTE, .addend = (int64_t)index};
    struct builder *builder = state->builder;
    ARENA_PUSH(builder->arena, builder->patches, builder->kernel->patch_count, patch);
    builder->kernel->patches = builder->patches;
}

/* An output is a variable of the program. Any other declared name is a constant to patch. */
static bool locate_declared_names(struct program_builder *state)
{
    struct builder *builder = state->builder;
    for (size_t i = 0; i < builder->definition_count; i++) {
        const struct definition *definition = &builder->definitions[i];
        uint64_t address = find_symbol(state, definition->name);
        if (!address)
            return fail(builder->error, "the linker has removed '%s'", definition->name);
        struct output *output = builder->outputs;
        while (output < builder->outputs + builder->kernel->output_count &&
               strcmp(output->name, definition->name) != 0)
            output++;
        if (output < builder->outputs + builder->kernel->output_count)
            output->offset = address;
        else
            add_patch(state, address, definition->target, definition->index);
    }
    return true;
}

/* Lets the program open each BC_INPUT file by the path in its directive. */
static void add_input_files(struct program_builder *state)
{
    struct builder *builder = state->builder;
    uint64_t entry = state->program->state_address + offsetof(struct runtime_state, files);
    for (size_t i = 0; i < MIN(builder->input_count, RUNTIME_MAX_FILES); i++) {
        const struct input_file *input = &builder->inputs[i];
        struct fragment path = {STAGE_DATA, (const uint8_t *)input->path, strlen(input->path),
                                .zero_count = 1};
        add_patch(state, entry + offsetof(struct runtime_file, path_address), TARGET_FRAGMENT,
                  builder_add_fragment(builder, path));
        add_patch(state, entry + offsetof(struct runtime_file, address), TARGET_FRAGMENT,
                  input->fragment_index);
        add_patch(state, entry + offsetof(struct runtime_file, size), TARGET_KIND_COUNT,
                  builder->fragments[input->fragment_index].size);
        entry += sizeof(struct runtime_file);
    }
}

/* Two sources may have the same code, so the program's `hash` covers this too. */
/* An entry without features ends each run of the user's code, so that none covers a library. */
static const char *map_own_features(const struct program_builder *state,
                                    const struct debug_info *info)
{
    SCOPED_TEXT map = {};
    for (size_t i = 0; i < info->row_count; i++) {
        if (!info->rows[i].is_own)
            continue;
        size_t start = info->rows[i].code_offset, end = start + info->rows[i].size;
        while (i + 1 < info->row_count && info->rows[i + 1].is_own &&
               info->rows[i + 1].code_offset == end)
            end += info->rows[++i].size;
        const struct segment *segment =
            program_find_segment(state->program, PROGRAM_ADDRESS + start, end - start);
        if (!segment || !segment->is_code)
            continue;
        struct fragment code = {.bytes =
                                    segment->bytes + (PROGRAM_ADDRESS + start - segment->address),
                                .size = end - start};
        size_t length = map.length;
        isa_append_features(state->builder->isa, &code, start, &map);
        if (map.length > length)
            text_printf(&map, " %zu:", end);
    }
    return arena_copy(state->builder->arena, text_string(&map), map.length);
}

static void generate_debug_info(struct program_builder *state, bool is_detailed)
{
    const struct builder *builder = state->builder;
    struct debug_state debug = {.arena = builder->arena,
                                .isa = builder->isa,
                                .source = builder->source,
                                .kernel = builder->kernel,
                                .image = state->image,
                                .is_detailed = is_detailed};
    state->program->debug_info = debug_generate_program_info(&debug, state->elf);
    state->program->feature_map = map_own_features(state, &debug.info);
}

/* Reading the symbols and DWARF would be a third of the time of a command that builds nothing. */
static void load_brief_debug_info(struct program_builder *state)
{
    const struct builder *builder = state->builder;
    struct program *program = state->program;
    struct cache_key key = {};
    struct cache_entry entry = {};
    cache_key_add_file(&key, "/proc/self/exe");
    cache_key_add_string(&key, builder->source->name);
    cache_key_add(&key, state->image.data, state->image.size);
    if (cache_load(builder->arena, key, &entry)) {
        program->debug_info = (const char *)entry.values[0].data;
        program->feature_map = (const char *)entry.values[1].data;
        return;
    }
    generate_debug_info(state, false);
    entry.values[0] =
        (struct bytes){(const uint8_t *)program->debug_info, strlen(program->debug_info)};
    entry.values[1] =
        (struct bytes){(const uint8_t *)program->feature_map, strlen(program->feature_map)};
    cache_store(key, &entry);
}

/* The detailed form quotes source files, so it is not cached. */
static void add_debug_info(struct program_builder *state)
{
    struct program *program = state->program;
    if (compiler_needs_debug_info(state->builder->compiler))
        generate_debug_info(state, true);
    else
        load_brief_debug_info(state);
    program->hash = (int64_t)hash_add((uint64_t)program->code_hash, program->debug_info,
                                      strlen(program->debug_info));
}

static bool build_kernel(struct program_builder *state)
{
    struct builder *builder = state->builder;
    struct kernel *kernel = builder->kernel;
    if (!build_program(state) || !locate_declared_names(state))
        return false;
    add_input_files(state);
    kernel->is_hosted = true;
    kernel->benchmark_address = find_symbol(state, "bc_gbench_report");
    kernel->program = state->program;
    add_debug_info(state);
    kernel->program_hash = state->program->hash;
    kernel->loop_register = builder->isa->c_loop_register;
    add_call(state, STAGE_ONCE, "bc_runtime_start");
    add_call(state, STAGE_ONCE, "bc_once");
    kernel->is_single = add_call(state, STAGE_INIT, "bc_init");
    add_call(state, STAGE_CHECK, "bc_check");
    if (!add_call(state, STAGE_BODY, "bc_body"))
        return fail(builder->error, "there is no code to measure: define void bc_body(void)");
    return builder_finish_kernel(builder);
}

bool program_build_kernel(struct builder *builder, struct bytes image)
{
    elf_version(EV_CURRENT);
    struct program_builder state = {
        .builder = builder,
        .image = image,
        .elf = elf_memory((char *)image.data, image.size),
        .program = arena_alloc(builder->arena, sizeof(struct program)),
    };
    bool ok = build_kernel(&state);
    elf_end(state.elf);
    return ok;
}
