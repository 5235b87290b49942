#include "host/compiler/gbench.h"

#include "bench/kernel/gbench_report.h"
#include "host/compiler/isa/embedded_headers.h"
#include "host/os/subprocess.h"

#include <regex.h>

#define MAX_LIST_BYTES (64 * MiB)
/* The listing runs the program's constructors and main(), which may prepare large inputs. */
#define MIN_LIST_SECONDS 60

/* Searching the bytes also finds the names in an object for LTO, which has no ELF symbols. */
bool gbench_is_used(const struct c_build *build, const struct object *object)
{
    static const char mangled_namespace[] = "_ZN9benchmark";
    for (size_t i = 0; i < object->symbol_count; i++)
        if (strcmp(object->symbols[i].name, "bc_body") == 0)
            return false;
    for (size_t i = 0; i < build->inputs.count; i++) {
        struct bytes bytes = build->inputs.items[i].object;
        if (bytes.size &&
            memmem(bytes.data, bytes.size, mangled_namespace, strlen(mangled_namespace)))
            return true;
    }
    return false;
}

/* Of the user's flags, only those that choose the C++ library or its ABI apply. */
bool gbench_compile_runtime(struct compiler *compiler, struct bytes *object)
{
    static const char abi_flags[] = "^(-stdlib|-D_GLIBCXX|-D_LIBCPP|--sysroot=|--gcc-)";
    const struct driver *driver = driver_get(compiler, LANGUAGE_CXX);
    if (!driver)
        return false;
    struct job job = *compiler->job;
    job.compile.cflags = "-std=gnu++23 -O1 -ffunction-sections -fdata-sections";
    for (size_t i = 0; i < driver->flags.count; i++)
        if (word_match_pattern(abi_flags, driver->flags.items[i], 0, nullptr))
            job.compile.cflags =
                arena_printf(compiler->arena, "%s\n%s", job.compile.cflags, driver->flags.items[i]);
    struct compiler runtime_compiler = {
        .arena = compiler->arena, .job = &job, .error = compiler->error};
    struct source source = {.name = "barecount's Google Benchmark library",
                            .text = gbench_runtime_source,
                            .language = LANGUAGE_CXX,
                            .directory = "/",
                            .is_generated = true,
                            .is_linked = true};
    struct c_unit unit;
    if (!c_unit_compile(&runtime_compiler, &source, true, &unit))
        return false;
    *object = unit.object;
    return true;
}

/* Appends to `list` what the runtime's write_list() writes. */
static bool run_listing(struct compiler *compiler, struct bytes image, struct text *list)
{
    struct arena *arena = compiler->arena;
    const char *arch = job_get_arch(compiler->job);
    SCOPED_FILE program, list_file = memory_file_create_empty();
    memory_file_create(&program, image.data, image.size);
    struct string_list arguments = {};
    if (strcmp(arch, arch_name) != 0)
        ADD_ARGUMENTS(arena, &arguments, arena_printf(arena, "qemu-%s", arch), "-cpu", "max");
    ADD_ARGUMENTS(arena, &arguments, program.path);

    struct subprocess_options options = {
        .merges_stderr = true,
        .timeout_seconds = MAX(compiler->job->measure.timeout_seconds, MIN_LIST_SECONDS),
        .name = "the program"};
    SCOPED_TEXT output = {};
    setenv(GBENCH_LIST_VARIABLE, list_file.path, true);
    bool ok = subprocess_execute(arguments.items, options, &output, compiler->error);
    unsetenv(GBENCH_LIST_VARIABLE);
    if (!ok && output.length)
        return fail(compiler->error, "the program failed before it listed its benchmarks:\n%s",
                    output.data);
    if (!ok || !file_read(list_file.path, MAX_LIST_BYTES, list, compiler->error))
        return fail_in(compiler->error, "cannot list the benchmarks");
    return list->length > 0 ||
           fail(compiler->error, "main() returned without calling RunSpecifiedBenchmarks()%s%s",
                output.length ? ":\n" : "", text_string(&output));
}

/* A regular expression that selects the names it matches, or after a '-' those it does not. */
struct filter {
    regex_t regex;
    bool is_compiled, is_negated;
};

static void free_filter(struct filter *filter)
{
    if (filter->is_compiled)
        regfree(&filter->regex);
}

/* `origin` is where `pattern` came from, for the message. */
static bool compile_filter(const char *pattern, const char *origin, struct filter *filter,
                           struct error *error)
{
    filter->is_negated = *pattern == '-';
    const char *expression = strcmp(pattern, "all") == 0 ? "" : pattern + filter->is_negated;
    int code = regcomp(&filter->regex, expression, REG_EXTENDED | REG_NOSUB);
    filter->is_compiled = code == 0;
    if (filter->is_compiled)
        return true;
    char message[128];
    regerror(code, &filter->regex, message, sizeof(message));
    return fail(error, "%s: '%.200s' is not a regular expression: %s", origin, pattern, message);
}

static bool is_selected(const struct filter *filter, const char *name)
{
    return (regexec(&filter->regex, name, 0, nullptr, 0) == 0) != filter->is_negated;
}

/* Returns the string at `*offset` of `list` and advances past it. Returns null at the end. */
static const char *read_string(const struct text *list, size_t *offset)
{
    if (*offset >= list->length)
        return nullptr;
    const char *string = list->data + *offset;
    *offset += strlen(string) + 1;
    return string;
}

bool gbench_expand_kernel(struct compiler *compiler, const struct kernel *kernel,
                          struct kernel_list *kernels)
{
    if (kernel->variants)
        return fail(compiler->error,
                    "%s: a Google Benchmark file cannot use a parameter as a constant",
                    kernel->name);
    [[gnu::cleanup(free_filter)]] struct filter job_filter = {}, program_filter = {};
    SCOPED_TEXT list = {};
    size_t offset = 0, instance_count = 0;
    if (!compile_filter(compiler->job->compile.filter ?: "", "--filter", &job_filter,
                        compiler->error))
        return false;
    if (!run_listing(compiler, compiler->c_build->executable, &list) ||
        !compile_filter(read_string(&list, &offset), "the filter that main() sets", &program_filter,
                        compiler->error))
        return fail_in(compiler->error, "%s", kernel->name);
    for (const char *id; (id = read_string(&list, &offset));) {
        const char *name = read_string(&list, &offset);
        if (!name || !is_selected(&program_filter, name))
            continue;
        instance_count++;
        if (!is_selected(&job_filter, name))
            continue;
        struct kernel *instance = compiler_append_kernel(compiler, kernels);
        *instance = *kernel;
        instance->name = arena_printf(compiler->arena, "%s", *name ? name : "(unnamed)");
        instance->runs_main = true;
        instance->is_single = false;
        instance->benchmark_id = (int64_t)strtoull(id, nullptr, 16);
    }
    return instance_count > 0 ||
           fail(compiler->error, "%s registers no benchmark that is enabled", kernel->name);
}

bool gbench_check_filter(const struct job *job, struct error *error)
{
    if (!job->compile.filter)
        return true;
    for (size_t i = 0; i < job->request_count; i++) {
        SCOPED_ARENA arena = {};
        struct kernel kernel;
        if (job->requests[i].kind == REQUEST_CODE &&
            kernel_read(&arena, job->requests[i].text, &kernel, error) && kernel.benchmark_address)
            return true;
    }
    return fail(error, "--filter: '%.200s' matches no benchmark of a Google Benchmark file",
                job->compile.filter);
}
