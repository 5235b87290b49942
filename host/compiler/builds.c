#include "host/compiler/builds.h"

#include "lib/libc.h"

/* The kernels that one build made of one request. Those already matched have a null `text`. */
struct build_output {
    struct request *requests;
    size_t count, first_unmatched;
};

static const char *join_lines(struct arena *arena, const char *first, const char *second)
{
    return first && second ? arena_printf(arena, "%s\n%s", first, second) : first ?: second;
}

static struct string_list join_lists(struct arena *arena, struct string_list first,
                                     struct string_list second)
{
    struct string_list joined = {};
    for (size_t i = 0; i < first.count + second.count; i++)
        ARENA_PUSH(arena, joined.items, joined.count,
                   i < first.count ? first.items[i] : second.items[i - first.count]);
    return joined;
}

/* The build takes precedence: its flags come last, and its libraries and directories first. */
static struct compile_options merge_options(struct job *job, const struct build *build)
{
    struct arena *arena = &job->arena;
    const struct compile_options *own = &build->options;
    struct compile_options options = job->compile;
    options.init = join_lines(arena, options.init, own->init);
    options.once = join_lines(arena, options.once, own->once);
    options.cflags = join_lines(arena, options.cflags, own->cflags);
    options.cc = own->cc ?: options.cc;
    options.links = join_lists(arena, own->links, options.links);
    options.libraries = join_lists(arena, own->libraries, options.libraries);
    options.library_directories =
        join_lists(arena, own->library_directories, options.library_directories);
    return options;
}

/* Compiles `request` with the options of `build`, and moves the new requests to `output`. */
static bool compile_build(struct job *job, const struct build *build, const struct request *request,
                          compile_requests_fn *compile, struct build_output *output,
                          struct error *error)
{
    struct compile_options common = job->compile;
    struct request *earlier = job->requests;
    size_t earlier_count = job->request_count;
    job->compile = merge_options(job, build);
    job->requests = nullptr;
    job->request_count = 0;
    bool ok = compile(job, request, 1, error);
    *output = (struct build_output){job->requests, .count = job->request_count};
    job->compile = common;
    job->requests = earlier;
    job->request_count = earlier_count;
    return ok || fail_in(error, "variant %s", build->name);
}

/* Moves the first unmatched kernel of `output` that is named `name`, if any, to `job`. */
static bool move_kernel(struct job *job, const struct build *build, struct build_output *output,
                        const char *name, struct error *error)
{
    while (output->first_unmatched < output->count &&
           !output->requests[output->first_unmatched].text)
        output->first_unmatched++;
    for (size_t i = output->first_unmatched; i < output->count; i++) {
        struct request request = output->requests[i];
        if (!request.text || strcmp(request.kernel_name, name) != 0)
            continue;
        output->requests[i].text = nullptr;
        request.build_name = build->name;
        return job_add_request(job, request, error);
    }
    return true;
}

static bool interleave_outputs(struct job *job, struct build_output *outputs, struct error *error)
{
    for (size_t first = 0; first < job->build_count; first++) {
        for (size_t i = 0; i < outputs[first].count; i++) {
            struct request leader = outputs[first].requests[i];
            for (size_t index = first; leader.text && index < job->build_count; index++)
                if (!move_kernel(job, &job->builds[index], &outputs[index], leader.kernel_name,
                                 error))
                    return false;
        }
    }
    return true;
}

bool builds_compile_requests(struct job *job, const struct request *requests, size_t count,
                             compile_requests_fn *compile, struct error *error)
{
    if (job->build_count == 1)
        return fail(error,
                    "--variant: %s has nothing to be compared with; put --variant base= before it",
                    job->builds[0].name);
    bool has_source = false;
    for (const struct request *request = requests; request < requests + count; request++) {
        struct build_output outputs[JOB_MAX_BUILDS] = {};
        for (size_t i = 0; i < job->build_count; i++)
            if (!compile_build(job, &job->builds[i], request, compile, &outputs[i], error))
                return false;
        bool is_source = outputs[0].count != 1 || outputs[0].requests[0].kernel_name;
        if (is_source && outputs[0].count == 0)
            return fail(error, "variant %s: %.200s has no kernel", job->builds[0].name,
                        request->text);
        if (is_source ? !interleave_outputs(job, outputs, error)
                      : !job_add_request(job, *request, error))
            return false;
        has_source |= is_source;
    }
    return has_source ||
           fail(error, "--variant is for kernels that are compiled, and there is none");
}
