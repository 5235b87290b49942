/* Links a hosted kernel into an ordinary static Linux executable. */
#include "host/compiler/c_build.h"

#include "bench/kernel/program.h"
#include "host/compiler/gbench.h"
#include "host/compiler/isa/runtime_object.h"
#include "host/compiler/source/libraries.h"
#include "host/compiler/source/link_errors.h"
#include "host/os/subprocess.h"

static const char *const runtime_roots[] = {"bc_runtime_state", "bc_runtime_start",
                                            "bc_runtime_service", "bc_runtime_system_call_entry",
                                            nullptr};

static void add_input(struct arena *arena, struct link_command *command, struct link_input input)
{
    ARENA_PUSH(arena, command->inputs.items, command->inputs.count, input);
}

/* Adds an object that defines each BC_OUTPUT as 8 bytes of data. */
static bool add_outputs(struct builder *builder, struct link_command *command)
{
    if (!builder->kernel->output_count)
        return true;
    SCOPED_TEXT text = {};
    text_add(&text, ".data\n.balign 8\n");
    for (size_t i = 0; i < builder->kernel->output_count; i++) {
        const char *name = builder->outputs[i].name;
        text_printf(&text, ".globl %s\n.type %s, %%object\n.size %s, 8\n%s: .quad 0\n", name, name,
                    name, name);
    }
    SCOPED_FILE source, object = memory_file_create_empty();
    SCOPED_TEXT messages = {};
    memory_file_create(&source, text.data, text.length);
    if (!subprocess_execute(WORDS(compiler_get_tool(builder->compiler, "as"), "--noexecstack", "-o",
                                  object.path, source.path),
                            SUBPROCESS_MERGED, &messages, builder->error))
        return false;
    add_input(
        builder->arena, command,
        (struct link_input){"BC_OUTPUT", .object = memory_file_read(builder->arena, &object)});
    return true;
}

/* It must precede barecount's runtime, so that its weak main() is the one that is linked. */
static bool add_benchmark_library(struct builder *builder, const struct c_build *build,
                                  struct link_command *command)
{
    struct link_input input = {.name = "barecount's Google Benchmark library"};
    if (!gbench_is_used(build, builder->object))
        return true;
    if (!gbench_compile_runtime(builder->compiler, &input.object))
        return false;
    add_input(builder->arena, command, input);
    return true;
}

/* Keeps the symbols that the target uses, and traces the declared names to find any conflict. */
static void add_symbol_options(const struct builder *builder, struct string_list *arguments)
{
    struct arena *arena = builder->arena;
    for (const char *const *name = c_stage_names; *name; name++)
        ADD_ARGUMENTS(arena, arguments, "-u", *name);
    for (const char *const *name = runtime_roots; *name; name++)
        ADD_ARGUMENTS(arena, arguments, "-u", *name);
    for (size_t i = 0; i < builder->definition_count; i++) {
        const char *name = builder->definitions[i].name;
        /* The target patches every other value into the program. */
        size_t address =
            builder->definitions[i].target == TARGET_ABSOLUTE ? builder->definitions[i].index : 0;
        ADD_ARGUMENTS(arena, arguments, "-u", name,
                      arena_printf(arena, "-Wl,--trace-symbol=%s,--defsym=" VALUE_PREFIX "%s=%zu",
                                   name, name, address));
    }
}

static void add_options(const struct builder *builder, struct link_command *command)
{
    struct arena *arena = builder->arena;
    const struct driver *driver = command->driver;
    struct string_list *arguments = &command->arguments;
    /* LTO generates code with these. */
    struct string_list flags = c_unit_get_flags(builder->compiler, driver, true);
    driver_add_list(arena, arguments, &flags);
    for (size_t i = 0; i < command->inputs.count; i++)
        if (command->inputs.items[i].has_bitcode && !driver->uses_lto)
            ADD_ARGUMENTS(arena, arguments, "-flto");
    ADD_ARGUMENTS(arena, arguments, "-static", "-no-pie",
                  "-Wl,--gc-sections,--warn-once,--demangle,-z,noexecstack,-z,separate-code",
                  arena_printf(arena, "-Wl,-Ttext-segment=0x%lx", (uint64_t)PROGRAM_ADDRESS));
    /* The ID would make the code's hash depend on the debug information. */
    ADD_ARGUMENTS(arena, arguments, "-Wl,--build-id=none");
    add_symbol_options(builder, arguments);
    for (size_t i = 0; i < driver->library_directories.count; i++)
        ADD_ARGUMENTS(arena, arguments, "-L", driver->library_directories.items[i]);
    driver_add_list(arena, arguments, &driver->link_flags);
}

/* Adds the libraries that need no option. Fails if the static C or C++ library is missing. */
static bool add_standard_libraries(const struct builder *builder, const struct c_build *build,
                                   struct link_command *command)
{
    struct arena *arena = builder->arena;
    const struct string_list *directories = &command->search_directories;
    bool has_libc = libraries_find_file(arena, directories, "libc.a");
    bool has_libstdcxx = libraries_find_file(arena, directories, "libstdc++.a");
    if (!has_libc || (build->has_cxx && !has_libstdcxx))
        return fail(builder->error,
                    "the kernel needs the static %s for %s, which %s does not find; install %s",
                    has_libc ? "libstdc++.a" : "libc.a", builder->isa->name, build->driver->program,
                    has_libc ? "g++ for that architecture" : "libc6-dev or glibc-static");
    ADD_ARGUMENTS(arena, &command->libraries, "-lm", "-lpthread", "-ldl", "-lrt");
    /* An archive or an object may have been written in C++. */
    if (has_libstdcxx &&
        (build->has_cxx || build->inputs.count > 1 || build->driver->libraries.count))
        ADD_ARGUMENTS(arena, &command->libraries, "-lstdc++");
    return true;
}

/* A library that used a declared name would get the kernel's variable in place of its own symbol.
 */
static bool check_declared_names(struct builder *builder, const char *messages)
{
    for (size_t i = 0; i < builder->definition_count; i++) {
        const char *name = builder->definitions[i].name;
        const char *member = link_errors_find_member(builder->arena, messages, name);
        if (member)
            return fail(builder->error,
                        "'%s' is declared by a BC_ macro, and is also a symbol of %s; rename it",
                        name, member);
    }
    return true;
}

bool c_build_link_executable(struct builder *builder, const struct c_build *build,
                             struct link_result *result)
{
    struct compiler *compiler = builder->compiler;
    struct bytes runtime = runtime_get_object(builder->isa);
    if (!runtime.size)
        return fail(builder->error,
                    "the kernel uses a library, and this build of barecount has no runtime for %s",
                    builder->isa->name);
    struct link_command command = {.driver = build->driver,
                                   .arguments = driver_start_command(compiler, build->driver),
                                   .runs_driver = true,
                                   .search_directories =
                                       libraries_get_directories(compiler, build->driver)};
    for (size_t i = 0; i < build->inputs.count; i++)
        add_input(builder->arena, &command, build->inputs.items[i]);
    if (!add_benchmark_library(builder, build, &command))
        return false;
    add_input(builder->arena, &command,
              (struct link_input){"barecount's runtime", .object = runtime});
    if (!add_outputs(builder, &command) ||
        !libraries_add_named(compiler, build->driver, &command.inputs) ||
        !add_standard_libraries(builder, build, &command))
        return false;
    add_options(builder, &command);
    bool ok = linker_run(compiler, &command, result);
    compiler->c_build->executable = result->image;
    if (!check_declared_names(builder, result->messages))
        return false;
    if (ok)
        link_errors_add_warnings(compiler, result->messages);
    else
        link_errors_report(compiler, result->messages);
    return ok;
}
