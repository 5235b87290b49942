/* Measurement and rule files, which a job embeds because its target cannot read the host's files.
 */
#include "bench/job/job.h"
#include "bench/syntax/argv.h"
#include "bench/syntax/statement_parser.h"
#include "lib/libc.h"

#define MAX_FILES 256

struct embedded_file {
    const char *path, *text;
};

bool job_embed_file(struct job *job, const char *path, const char *text, struct error *error)
{
    if (job->file_count == MAX_FILES)
        return fail(error, "a job may have at most %d files of measurements and rules", MAX_FILES);
    ARENA_PUSH(&job->arena, job->files, job->file_count, (struct embedded_file){path, text});
    return true;
}

const char *job_load_file(struct job *job, const char *path, struct error *error)
{
    for (size_t i = job->file_count; i-- > 0;)
        if (strcmp(job->files[i].path, path) == 0)
            return job->files[i].text;
    if (!job->read_file)
        return fail_null(error, "cannot read %s: the job does not embed that file", path);
    struct text content = {};
    struct statement_parser parser;
    path = arena_copy(&job->arena, path, strlen(path));
    bool ok = job->read_file(path, &content, error) &&
              statement_parser_init(&parser, &job->arena, path, text_string(&content),
                                    content.length, error);
    text_free(&content);
    if (!ok || !job_embed_file(job, path, parser.unread, error))
        return nullptr;
    if (job->context != CONTEXT_TARGET) {
        text_add(&job->forwarded_options, "--carry ");
        argv_append_quoted(&job->forwarded_options, path, ' ');
        argv_append_quoted(&job->forwarded_options, parser.unread, '\n');
    }
    return parser.unread;
}
