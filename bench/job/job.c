#include "bench/job/job.h"

#include "bench/syntax/argv.h"
#include "lib/libc.h"

const struct measure_options default_measure_options = {
    .unroll = AUTOMATIC,
    .loop_count = AUTOMATIC,
    .sample_count = AUTOMATIC,
    .warm_up_count = AUTOMATIC,
    .align = 64,
    .placement_count = AUTOMATIC,
    .timeout_seconds = 10,
    .quiet_wait_seconds = 3600,
};

const char *mode_get_name(enum mode mode)
{
    static const char *const names[MODE_COUNT] = {"run",  "profile",      "trace",
                                                  "scan", "instructions", "cache"};
    return names[mode];
}

void job_init(struct job *job, unsigned context)
{
    *job = (struct job){
        .measure = default_measure_options,
        .cpus.corunner_list_hash = AUTOMATIC,
        .machine.node = AUTOMATIC,
        .command.wait_seconds = 15,
        .context = context,
    };
}

void job_free(struct job *job)
{
    arena_free(&job->arena);
    text_free(&job->forwarded_options);
}

bool job_add_request(struct job *job, struct request request, struct error *error)
{
    if (job->request_count == JOB_MAX_RESULTS)
        return fail(error, "a job may have at most %d kernels", JOB_MAX_RESULTS);
    ARENA_PUSH(&job->arena, job->requests, job->request_count, request);
    return true;
}

void job_add_program(struct job *job, const char *text)
{
    struct string_list *programs = &job->programs;
    for (size_t i = 0; i < programs->count; i++)
        if (strcmp(programs->items[i], text) == 0)
            return;
    ARENA_PUSH(&job->arena, programs->items, programs->count,
               arena_copy(&job->arena, text, strlen(text)));
}

void job_serialize(const struct job *job, struct text *out)
{
    if (job->measure.mode != MODE_MEASURE)
        text_printf(out, "%s\n", mode_get_name(job->measure.mode));
    text_add(out, text_string(&job->forwarded_options));
    for (size_t i = 0; i < job->programs.count; i++) {
        text_add(out, "--program ");
        argv_append_quoted(out, job->programs.items[i], '\n');
    }
    for (size_t i = 0; i < job->request_count; i++) {
        if (job->requests[i].build_name)
            text_printf(out, "--variant-code %s ", job->requests[i].build_name);
        else if (job->requests[i].kind == REQUEST_CODE)
            text_add(out, "--code ");
        argv_append_quoted(out, job->requests[i].text, '\n');
    }
    if (job->cpus.corunner.text) {
        text_add(out, job->cpus.corunner.kind == REQUEST_CODE ? "--with-code " : "--with ");
        argv_append_quoted(out, job->cpus.corunner.text, '\n');
    }
}
