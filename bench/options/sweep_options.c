#include "bench/options/sweep_options.h"

#include "bench/builtin/builtin_kernels.h"
#include "lib/libc.h"

bool sweep_options_add_param(struct job *job, const char *text, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return fail(error, "'%s' is not NAME=VALUES, such as size=16K,1M", text);
    const char *name = arena_copy(&job->arena, text, (size_t)(equals - text));
    struct sweep sweep;
    if (!sweep_parse_any(&job->arena, equals + 1, &sweep, error))
        return fail_in(error, "%s", name);
    sweep.name = name;
    for (size_t i = 0; i < job->sweep_count; i++) {
        if (strcasecmp(job->sweeps[i].name, name) == 0) {
            job->sweeps[i] = sweep;
            return true;
        }
    }
    if (job->sweep_count == JOB_MAX_SWEEPS)
        return fail(error, "a job may set at most %d parameters", JOB_MAX_SWEEPS);
    ARENA_PUSH(&job->arena, job->sweeps, job->sweep_count, sweep);
    return true;
}

bool sweep_options_set_values(struct job *job, const struct option *option, const char *text,
                              struct error *error)
{
    bool is_unroll = option->field_offset == offsetof(struct job, measure.unroll);
    struct sweep sweep;
    bool is_valid = sweep_parse(&job->arena, text, &sweep, error);
    if (!is_valid && strstr(text, ".."))
        return false;
    if (sweep.resolution)
        return fail(error, "only a parameter can be searched; list the values, as in 1..64*2");
    uint64_t largest = 0;
    for (size_t i = 0; i < sweep.count; i++) {
        is_valid &= (uint64_t)sweep.values[i] >= option->min;
        largest = MAX(largest, (uint64_t)sweep.values[i]);
    }
    if (!is_valid || largest > option->max)
        return fail(error, "'%s' is not an integer from %lu to %lu, or a list or range of them",
                    text, option->min, option->max);
    sweep.name = is_unroll ? "unroll" : "align_offset";
    job->option_sweeps[is_unroll ? SWEPT_UNROLL : SWEPT_ALIGN_OFFSET] = sweep;
    *(is_unroll ? &job->measure.unroll : &job->measure.align_offset) = largest;
    job->measure.has_explicit_alignment |= !is_unroll;
    return true;
}

bool sweep_options_name_request(struct job *job, const char *name, struct error *error)
{
    if (!name[strspn(name, " \t\r\n")])
        return fail(error, "the name is empty");
    if (job->request_count == 0 || job->requests[job->request_count - 1].kernel_name)
        return fail(error, "put each name after the kernel that it is for: -a TEXT --name NAME");
    if (builtin_has_kernel(&(struct kernel){.name = name, .arch = job_get_arch(job)}))
        return fail(error, "'%s' is the name of a built-in kernel", name);
    for (size_t i = 0; i < job->request_count; i++)
        if (job->requests[i].kernel_name && strcmp(job->requests[i].kernel_name, name) == 0)
            return fail(error, "two kernels are named '%s'", name);
    job->requests[job->request_count - 1].kernel_name = name;
    return true;
}
