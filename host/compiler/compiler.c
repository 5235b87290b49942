/* Compiles the files and snippets of a job into code requests. */
#include "host/compiler/compiler.h"

#include "bench/job/corunner_sweeps.h"
#include "host/compiler/assembly_file.h"
#include "host/compiler/builds.h"
#include "host/compiler/gbench.h"
#include "host/compiler/hex_kernel.h"
#include "host/compiler/pasted/regions.h"

#include <sys/stat.h>

#define MAX_SNIPPETS 512 /* for each arena, to bound the memory use */

const char *compiler_serialize_kernel(struct arena *arena, const struct kernel *kernel)
{
    SCOPED_TEXT text = {};
    kernel_write(kernel, &text);
    return arena_copy(arena, text.data, text.length);
}

struct kernel *compiler_append_kernel(struct compiler *compiler, struct kernel_list *kernels)
{
    struct kernel *kernel = arena_alloc(compiler->arena, sizeof(*kernel));
    ARENA_PUSH(compiler->arena, kernels->items, kernels->count, kernel);
    return kernel;
}

static enum language get_request_language(const struct request *request)
{
    return request->kind == REQUEST_NAME ? source_get_language(request->text) : LANGUAGE_NONE;
}

/* A snippet with markers or annotations is compiled like a file. */
static bool is_plain_snippet(const struct request *request)
{
    return request->kind == REQUEST_SNIPPET && !regions_may_be_marked(request->text);
}

/* Returns true if `request` gives a body in assembly or bytes, which --init and --once apply to. */
static bool takes_setup(const struct request *request)
{
    enum language language = get_request_language(request);
    if (!language_is_c_family(language))
        return language != LANGUAGE_NONE || request->kind == REQUEST_SNIPPET ||
               hex_kernel_is_request(request);
    /* Compiling reports a file that cannot be read. */
    SCOPED_TEXT text = {};
    return !file_read(request->text, SOURCE_MAX_SIZE, &text, &(struct error){}) ||
           regions_may_be_marked(text_string(&text));
}

static bool check_options(const struct job *job, struct error *error)
{
    const char *setup_option = job->compile.init    ? "--init"
                               : job->compile.once  ? "--once"
                               : job->compile.block ? "--block"
                                                    : nullptr;
    bool has_unused_setup = setup_option != nullptr, has_c_kernel = false;
    for (size_t i = 0; i < job->request_count + (job->cpus.corunner.text != nullptr); i++) {
        const struct request *request =
            i < job->request_count ? &job->requests[i] : &job->cpus.corunner;
        has_unused_setup = has_unused_setup && !takes_setup(request);
        has_c_kernel |= language_is_c_family(get_request_language(request));
    }
    if (has_unused_setup)
        return fail(error,
                    "%s is for your own assembly, machine code and marked regions, and there is "
                    "none%s",
                    setup_option,
                    has_c_kernel && !job->compile.block
                        ? "; a C kernel has the functions bc_init and bc_once"
                        : "");
    const char *c_option = compiler_find_c_option(&job->compile);
    if (c_option && !has_c_kernel)
        return fail(error, "%s is for C kernels, and there is none", c_option);
    return true;
}

static bool check_build_options(const struct job *job, struct error *error)
{
    for (size_t i = 0; i < job->build_count; i++) {
        struct job with_build = *job;
        with_build.compile = job->builds[i].options;
        if (!check_options(&with_build, error))
            return fail_in(error, "variant %s", job->builds[i].name);
    }
    return true;
}

static void add_setup_parts(struct snippet *snippet, const struct compile_options *options)
{
    if (options->once)
        snippet->parts[snippet->part_count++] =
            (struct snippet_part){.stage = STAGE_ONCE, .origin = "--once", .text = options->once};
    if (options->init)
        snippet->parts[snippet->part_count++] =
            (struct snippet_part){.stage = STAGE_INIT, .origin = "--init", .text = options->init};
}

static bool init_snippet(const struct job *job, const struct request *request,
                         struct snippet *snippet, struct error *error)
{
    struct stat status;
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it loses the bound of a batch's size */
    const char *text = request->text;
    bool is_binary = request->kind != REQUEST_SNIPPET;
    if (is_binary && stat(text, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        return fail(error, "%s is empty", text);
    if (!is_binary && !text[strspn(text, " \t\r\n")])
        return fail(error, "-a: the text is empty");
    if (!is_binary && hex_kernel_is_bytes(text))
        return fail(error, "-a takes assembly, and '%.60s' is machine code: give it to --hex",
                    text);
    snippet->name = text;
    add_setup_parts(snippet, &job->compile);
    struct snippet_part *part = &snippet->parts[snippet->part_count++];
    *part = (struct snippet_part){.stage = STAGE_BODY, .origin = "-a", .text = text};
    if (is_binary)
        *part = (struct snippet_part){.stage = STAGE_BODY, .origin = text, .path = text};
    return true;
}

/* Compiles the first `count` `requests`, which are all snippets, and appends them to `kernels`. */
static bool compile_snippet_requests(struct compiler *compiler, const struct request *requests,
                                     size_t count, struct kernel_list *kernels)
{
    struct snippet *snippets = arena_alloc(compiler->arena, count * sizeof(*snippets));
    for (size_t i = 0; i < count; i++) {
        snippets[i].kernel = compiler_append_kernel(compiler, kernels);
        if (!init_snippet(compiler->job, &requests[i], &snippets[i], compiler->error))
            return false;
    }
    return compiler_compile_snippets(compiler, snippets, count);
}

static bool compile_hex_request(struct compiler *compiler, const struct request *request,
                                struct kernel_list *kernels)
{
    struct snippet setup = {.name = "--hex"};
    add_setup_parts(&setup, &compiler->job->compile);
    return hex_kernel_compile_request(compiler, request, &setup, kernels);
}

/* Appends each kernel of `request`, which is a file or a snippet with markers, to `kernels`. */
static bool compile_file(struct compiler *compiler, const struct request *request,
                         struct kernel_list *kernels)
{
    struct source source = {.name = "-a", .language = LANGUAGE_GAS, .directory = "."};
    if (request->kind == REQUEST_SNIPPET) {
        source.text = source_normalize_text(compiler->arena, request->text);
    } else if (get_request_language(request) == LANGUAGE_BINARY) {
        if (!assembly_file_read_marked_bytes(compiler, request->text, &source))
            return compile_snippet_requests(compiler, request, 1, kernels);
    } else if (!source_load(compiler, request->text, &source)) {
        return false;
    }
    if (!language_is_c_family(source.language) || regions_may_be_marked(source.text))
        return assembly_file_compile(compiler, &source, kernels);
    struct kernel kernel = {};
    if (!compiler_compile_source(compiler, &source, &kernel))
        return false;
    if (kernel.benchmark_address)
        return gbench_expand_kernel(compiler, &kernel, kernels);
    *compiler_append_kernel(compiler, kernels) = kernel;
    return true;
}

/* Returns how many of the `total` `requests` are compiled together: consecutive snippets, or 1. */
static size_t get_batch_size(const struct request *requests, size_t total)
{
    size_t count = 1;
    while (is_plain_snippet(requests) && count < MIN(total, MAX_SNIPPETS) &&
           is_plain_snippet(&requests[count]))
        count++;
    return count;
}

/* Adds the programs of `kernels` and of their variants to `job`. */
static void add_programs(struct job *job, const struct kernel_list *kernels)
{
    const struct program *previous = nullptr;
    for (size_t i = 0; i < kernels->count; i++) {
        const struct kernel *kernel = kernels->items[i];
        for (size_t v = 0; v < MAX(kernel->variant_count, 1); v++) {
            const struct program *program =
                (kernel->variants ? &kernel->variants[v] : kernel)->program;
            if (!program || program == previous)
                continue;
            SCOPED_TEXT text = {};
            program_write(program, &text);
            job_add_program(job, text.data);
            previous = program;
        }
    }
}

/* Gives the names from --name in the `count` `requests` to the `kernels` that they expanded to. */
static bool name_kernels(const struct request *requests, size_t count,
                         const struct kernel_list *kernels, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!requests[i].kernel_name)
            continue;
        if (kernels->count != count)
            return fail(error,
                        "--name %.100s: expected a snippet, or a file with one kernel, not %.100s",
                        requests[i].kernel_name, requests[i].text);
        struct kernel *kernel = kernels->items[i];
        kernel->name = requests[i].kernel_name;
        for (size_t v = 0; v < kernel->variant_count; v++)
            kernel->variants[v].name = kernel->name;
    }
    return true;
}

/* Appends to the requests of `job` the code of each kernel that the `total` `requests` give. */
static bool compile_requests(struct job *job, const struct request *requests, size_t total,
                             struct error *error)
{
    for (size_t count; total > 0; requests += count, total -= count) {
        SCOPED_ARENA arena = {};
        struct compiler compiler = {.arena = &arena, .job = job, .error = error};
        struct kernel_list kernels = {};
        bool ok;
        count = get_batch_size(requests, total);
        if (hex_kernel_is_request(requests))
            ok = compile_hex_request(&compiler, requests, &kernels);
        else if (is_plain_snippet(requests))
            ok = compile_snippet_requests(&compiler, requests, count, &kernels);
        else if (requests->kind == REQUEST_SNIPPET ||
                 get_request_language(requests) != LANGUAGE_NONE)
            ok = compile_file(&compiler, requests, &kernels);
        else
            ok = job_add_request(job, *requests, error);
        ok = ok && name_kernels(requests, count, &kernels, error);
        for (size_t i = 0; ok && i < kernels.count; i++) {
            const char *code = compiler_serialize_kernel(&job->arena, kernels.items[i]);
            const char *name = arena_printf(&job->arena, "%s", kernels.items[i]->name);
            ok = job_add_request(job, (struct request){REQUEST_CODE, code, .kernel_name = name},
                                 error);
        }
        if (!ok)
            return false;
        add_programs(job, &kernels);
    }
    return true;
}

static bool compile_corunner(struct job *job, struct error *error)
{
    struct request corunner = job->cpus.corunner;
    size_t first = job->request_count;
    struct sweep *sweeps = job->sweeps;
    job->sweeps = job_get_corunner_sweeps(job, &job->arena);
    bool ok = compile_requests(job, &corunner, 1, error);
    job->sweeps = sweeps;
    if (!ok)
        return false;
    if (job->request_count != first + 1)
        return fail(error, "--with takes one kernel, and %.200s has %zu", corunner.text,
                    job->request_count - first);
    job->request_count = first;
    job->cpus.corunner = job->requests[first];
    return true;
}

bool compiler_compile_job(struct job *job, struct error *error)
{
    if (!check_options(job, error) || !check_build_options(job, error))
        return false;
    const struct request *requests = job->requests;
    size_t request_count = job->request_count;
    job->requests = nullptr;
    job->request_count = 0;
    bool ok = job->build_count > 0
                  ? builds_compile_requests(job, requests, request_count, compile_requests, error)
                  : compile_requests(job, requests, request_count, error);
    return ok && gbench_check_filter(job, error) &&
           (!job->cpus.corunner.text || compile_corunner(job, error));
}
