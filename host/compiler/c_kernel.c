/*
 * C and C++ kernels. Each stage is a call of a bc_ function. The files of a freestanding kernel are
 * linked into one object, which becomes fragments; those of a hosted kernel into an executable.
 */
#include "host/compiler/c_build.h"

#include "host/compiler/program_builder.h"
#include "host/compiler/source/libraries.h"
#include "host/os/subprocess.h"

#include <elf.h>

#define MAX_LINKS 256

static bool is_source_file(const char *path)
{
    enum language language = source_get_language(path);
    return language != LANGUAGE_NONE && language != LANGUAGE_BINARY;
}

/* Compiles or assembles source `index` of `build` into its input. */
static bool compile_input(struct compiler *compiler, struct c_build *build, size_t index)
{
    const struct source *source = &build->sources[index];
    struct link_input *input = &build->inputs.items[index];
    input->name = source->name;
    if (language_is_c_family(source->language) && !source->is_compiler_output) {
        bool ok = c_unit_compile(compiler, source, build->is_hosted, &build->units[index]);
        input->object = build->units[index].object;
        return ok;
    }
    SCOPED_FILE object = memory_file_create_empty();
    struct source assembly = *source;
    assembly.language = source->is_compiler_output ? LANGUAGE_GAS : source->language;
    bool ok = toolchain_translate_source(compiler, &assembly, &object, nullptr);
    input->object = memory_file_read(compiler->arena, &object);
    return ok;
}

/* Returns the build of `source` with its --link files read but not compiled, or null on failure. */
static struct c_build *create_build(struct compiler *compiler, const struct source *source)
{
    struct arena *arena = compiler->arena;
    const struct driver *driver = driver_get(compiler, source->language);
    if (!driver)
        return nullptr;
    if (driver->link_files.count > MAX_LINKS)
        return fail_null(compiler->error, "--link may be given at most %d times", MAX_LINKS);
    size_t count = 1 + driver->link_files.count;
    struct c_build *build = arena_alloc(arena, sizeof(*build));
    *build =
        (struct c_build){.driver = driver,
                         .has_cxx = source->language == LANGUAGE_CXX,
                         .inputs = {arena_alloc(arena, count * sizeof(struct link_input)), count},
                         .sources = arena_alloc(arena, count * sizeof(struct source)),
                         .units = arena_alloc(arena, count * sizeof(struct c_unit))};
    build->sources[0] = *source;
    for (size_t i = 1; i < count; i++) {
        const char *path = driver->link_files.items[i - 1];
        if (is_source_file(path)
                ? !source_load(compiler, path, &build->sources[i])
                : !libraries_read_file(compiler, driver, path, &build->inputs.items[i]))
            return nullptr;
        build->sources[i].is_linked = true;
        build->has_cxx |= build->sources[i].language == LANGUAGE_CXX;
    }
    build->is_hosted = build->has_cxx || driver->libraries.count || driver->uses_lto;
    return build;
}

static bool read_object(struct compiler *compiler, struct bytes bytes, struct object *object)
{
    SCOPED_FILE file;
    memory_file_create(&file, bytes.data, bytes.size);
    return object_read_elf(compiler, &file, object);
}

/*
 * Links the inputs of `build` and libgcc into `object`. Returns false if the kernel must be hosted.
 * That includes any failure, which the link of the executable then overcomes or reports.
 */
static bool link_freestanding(struct compiler *compiler, struct c_build *build,
                              struct object *object)
{
    struct arena *arena = compiler->arena;
    struct link_command command = {.driver = build->driver, .inputs = build->inputs};
    ADD_ARGUMENTS(arena, &command.arguments, compiler_get_tool(compiler, "ld"), "-r", "-d", "-z",
                  "noexecstack");
    ADD_ARGUMENTS(arena, &command.libraries,
                  driver_query(compiler, build->driver, WORDS("-print-libgcc-file-name")));
    return linker_run(compiler, &command, &build->relocatable) &&
           !strstr(build->relocatable.messages, "plugin needed") &&
           read_object(compiler, build->relocatable.image, object) &&
           !c_build_needs_library(compiler, &build->sources[0], object);
}

/*
 * Compiles the kernel's file again with the flags of an ordinary program. A --link file may take
 * long, so it keeps its object unless the flags change what it computes.
 */
static bool convert_to_hosted(struct compiler *compiler, struct c_build *build)
{
    build->is_hosted = true;
    for (size_t i = 0; i < build->inputs.count; i++)
        if ((i == 0 || build->units[i].is_flag_dependent) && !compile_input(compiler, build, i))
            return false;
    return true;
}

/* Collects the sections, symbols and directives of each object of `build` in `merged`. */
static bool merge_declarations(struct compiler *compiler, const struct c_build *build,
                               struct object *merged)
{
    struct arena *arena = compiler->arena;
    *merged = (struct object){};
    for (size_t i = 0; i < build->inputs.count; i++) {
        const struct link_input *input = &build->inputs.items[i];
        if (input->object.size < SELFMAG || memcmp(input->object.data, ELFMAG, SELFMAG) != 0)
            continue;
        struct object object;
        if (!read_object(compiler, input->object, &object))
            return fail_in(compiler->error, "%s", input->name);
        for (size_t s = 0; s < object.symbol_count; s++) {
            object.symbols[s].section += merged->section_count;
            ARENA_PUSH(arena, merged->symbols, merged->symbol_count, object.symbols[s]);
        }
        for (size_t s = 0; s < object.section_count; s++)
            ARENA_PUSH(arena, merged->sections, merged->section_count, object.sections[s]);
        for (size_t d = 0; d < object.directive_count; d++)
            ARENA_PUSH(arena, merged->directives, merged->directive_count, object.directives[d]);
    }
    return true;
}

bool c_kernel_compile_object(struct compiler *compiler, const struct source *source,
                             struct object *object)
{
    struct c_build *build = compiler->c_build = create_build(compiler, source);
    if (!build)
        return false;
    c_build_fill_cache(compiler, build);
    for (size_t i = 0; i < build->inputs.count; i++)
        if (build->sources[i].text && !compile_input(compiler, build, i))
            return false;
    if (!object || (!build->is_hosted && link_freestanding(compiler, build, object)))
        return true;
    return (build->is_hosted || convert_to_hosted(compiler, build)) &&
           merge_declarations(compiler, build, object);
}

/* Adds a call to the function of `stage`. Returns false if the kernel does not define it. */
static bool add_stage_call(struct builder *builder, enum stage stage)
{
    const char *name = arena_printf(builder->arena, "bc_%s", stage_get_name(stage));
    for (size_t i = 0; i < builder->object->symbol_count; i++) {
        const struct symbol *symbol = &builder->object->symbols[i];
        if (symbol->kind != SYMBOL_IN_SECTION || strcmp(symbol->name, name) != 0 ||
            !builder->object->sections[symbol->section].is_code)
            continue;
        if (builder->section_fragments[symbol->section] == NO_FRAGMENT)
            builder_add_section(builder, symbol->section, STAGE_TEXT);
        struct fixup *fixup = arena_alloc(builder->arena, sizeof(*fixup));
        builder_add_fragment(builder, builder->isa->create_call(stage, fixup));
        fixup->index = builder->section_fragments[symbol->section];
        fixup->addend += symbol->value;
        return true;
    }
    return false;
}

bool c_build_apply_directives(struct builder *builder)
{
    const struct object *object = builder->object;
    for (size_t i = 0; i < object->directive_count; i++) {
        size_t first = 0;
        while (strcmp(object->directives[first], object->directives[i]) != 0)
            first++;
        if (first == i && !directive_apply(builder, object->directives[i]))
            return false;
    }
    return true;
}

/* gcc emits no symbol for an unused static function, but its dump still lists the function. */
static bool check_dumped_functions(struct builder *builder, const struct c_build *build)
{
    for (size_t i = 0; i < build->inputs.count; i++) {
        const char *cursor = build->units[i].dump.original ?: "";
        for (const char *name; (name = tree_dump_read_function_name(builder->arena, &cursor));)
            if (!builder_check_function_name(builder, name))
                return false;
    }
    return true;
}

static bool apply_declarations(struct builder *builder, const struct c_build *build)
{
    return c_build_apply_directives(builder) && check_dumped_functions(builder, build) &&
           builder_check_symbol_names(builder);
}

static bool build_freestanding(struct builder *builder, const struct c_build *build)
{
    add_stage_call(builder, STAGE_ONCE);
    builder->kernel->is_single = add_stage_call(builder, STAGE_INIT);
    add_stage_call(builder, STAGE_CHECK);
    builder->kernel->loop_register = builder->isa->c_loop_register;
    bool has_body = add_stage_call(builder, STAGE_BODY);
    if (!apply_declarations(builder, build))
        return false;
    if (!has_body)
        return fail(builder->error, "there is no code to measure: define void bc_body(void)");
    return builder_finish_kernel(builder);
}

static bool build_hosted(struct builder *builder, const struct c_build *build,
                         struct link_result *executable)
{
    if (!apply_declarations(builder, build) || !c_build_link_executable(builder, build, executable))
        return false;
    static const struct object no_object;
    builder->object = &no_object;
    return program_build_kernel(builder, executable->image);
}

static const char *join_words(struct arena *arena, const struct string_list *words)
{
    SCOPED_TEXT text = {};
    for (size_t i = 0; i < words->count; i++)
        text_printf(&text, "%s%s", i ? " " : "", words->items[i]);
    return arena_copy(arena, text_string(&text), text.length);
}

static struct provenance get_provenance(const struct builder *builder, const struct c_build *build,
                                        const struct link_result *linked)
{
    struct arena *arena = builder->arena;
    const struct driver *driver = build->driver;
    struct string_list flags = c_unit_get_flags(builder->compiler, driver, build->is_hosted);
    struct string_list cflags = {};
    driver_add_list(arena, &flags, &driver->link_flags);
    driver_add_list(arena, &cflags, &driver->flags);
    driver_add_list(arena, &cflags, &driver->link_flags);
    return (struct provenance){.compiler = driver->version ?: driver->program,
                               .flags = join_words(arena, &flags),
                               .cflags = join_words(arena, &cflags),
                               .libraries = linked->libraries,
                               .library_count = MIN(linked->library_count, KERNEL_MAX_LIBRARIES)};
}

bool c_kernel_build(struct builder *builder)
{
    const struct c_build *build = builder->compiler->c_build;
    struct link_result linked = build->relocatable;
    if (build->is_hosted ? !build_hosted(builder, build, &linked)
                         : !build_freestanding(builder, build))
        return false;
    builder->kernel->provenance = get_provenance(builder, build, &linked);
    return c_build_reject_eliminated_work(builder, build, linked.image);
}
