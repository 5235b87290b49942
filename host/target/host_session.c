/*
 * A session on `host`. Its worker process keeps the open CPUs and the buffers, and receives each
 * job as the options that an image would. A crash of the worker ends only the current job.
 */
#include "bench/engine/engine.h"
#include "bench/engine/run.h"
#include "bench/engine/session_job.h"
#include "bench/options/option_parser.h"
#include "host/linux/platform.h"
#include "host/os/scoped.h"
#include "host/target/host_worker.h"
#include "host/target/target_session.h"
#include "lib/libc.h"

#include <sys/socket.h>
#include <unistd.h>

struct host_session {
    struct target_session base;
    struct host_worker worker;
    struct sink *sink; /* of the current plan */
    bool is_rejected;
};

static bool append_record(void *batch, struct record *record, struct error *)
{
    record_append(record, batch);
    return true;
}

static void send_batch(int socket, struct text *batch)
{
    if (!file_write_descriptor(socket, text_string(batch), batch->length))
        _exit(1);
    text_truncate(batch, 0);
}

/* Sends no record before the first step, since the parent would then run beside the kernel. */
static void run_steps(struct cpu_pool *pool, struct text *buffer_records, int socket)
{
    SCOPED_TEXT batch = {}, records = {};
    struct error error;
    struct run run = run_create(pool, (struct sink){append_record, &batch}, &error);
    engine_start(pool, &records);
    if (run.selftest.is_active)
        engine_write_diagnostics(pool, &records);
    run_add_records(&run, &records);
    run_add_records(&run, buffer_records);
    while (!run_has_all_results(&run)) {
        engine_run_step(pool, run.next_index, &records);
        run_add_records(&run, &records);
        if (!run_has_all_results(&run))
            send_batch(socket, &batch);
    }
    session_end_job(pool->schedule.plan->job, &records);
    run_add_records(&run, &records);
    run_finish(&run);
    run_free(&run);
    send_batch(socket, &batch);
}

static void run_job(struct cpu_pool *pool, const char *options, size_t length, int socket)
{
    [[gnu::cleanup(job_free)]] struct job job;
    [[gnu::cleanup(plan_free)]] struct plan plan = {};
    SCOPED_TEXT records = {};
    struct error error;
    job_init(&job, CONTEXT_TARGET);
    if (option_parse_text(&(struct option_parser){.job = &job}, "job", options, length, &error) &&
        linux_check_job(&job, &error) && plan_build(&plan, &job, &error) &&
        cpu_pool_open(pool, &plan, &error) && session_begin_job(pool, &records, &error)) {
        run_steps(pool, &records, socket);
        return;
    }
    size_t start = record_open(&records, "end");
    json_put_string(&records, "error", error.message);
    record_close(&records, start);
    send_batch(socket, &records);
}

/* The worker's main function. A NUL ends each job. */
static void serve_jobs(void *, int socket)
{
    struct cpu_pool pool = {};
    /* A kernel must not reach the descriptors of the requests and the answers. */
    close_range(STDERR_FILENO + 1, (unsigned)socket - 1, 0);
    close_range((unsigned)socket + 1, ~0U, 0);
    FILE *stream = fdopen(socket, "r");
    if (!stream)
        return;
    char *options = nullptr;
    size_t capacity = 0;
    for (ssize_t length; (length = getdelim(&options, &capacity, '\0', stream)) > 0;)
        run_job(&pool, options, (size_t)length - 1, socket);
    free(options);
    fclose(stream);
}

static bool handle_record(void *context, struct record *record, struct error *error)
{
    struct host_session *session = context;
    session->worker.is_done = record->type == RECORD_END;
    session->is_rejected = session->worker.is_done && json_get(record_get_json(record), "error");
    if (!session->is_rejected)
        return sink_write(session->sink, record, error);
    error_set(error, "%s", json_get_string(record_get_json(record), "error"));
    return true;
}

/* If the worker has died, the next read shows it. */
static void send_job(int socket, const struct job *job)
{
    SCOPED_TEXT options = {};
    job_serialize(job, &options);
    text_repeat(&options, '\0', 1);
    ssize_t size = 0;
    for (size_t offset = 0; size >= 0 && offset < options.length; offset += (size_t)size)
        size = send(socket, options.data + offset, options.length - offset, MSG_NOSIGNAL);
}

static int run_plan(struct target_session *base, const struct plan *plan, struct sink *sink,
                    struct error *error)
{
    struct host_session *session = (struct host_session *)base;
    struct host_worker *worker = &session->worker;
    if (!worker->pid && !host_worker_start(worker, serve_jobs, nullptr, error))
        return EXIT_FAILED;
    session->sink = sink;
    send_job(worker->socket, plan->job);
    enum worker_exit cause =
        host_worker_read(worker, &(struct sink){handle_record, session}, error);
    if (cause == WORKER_DONE)
        return session->is_rejected ? EXIT_USAGE : EXIT_MEASURED;
    host_worker_stop(worker, cause, cause == WORKER_SINK_FAILED ? &(struct error){} : error);
    base->was_reset = true;
    return EXIT_FAILED;
}

static void close_session(struct target_session *base)
{
    struct host_session *session = (struct host_session *)base;
    if (session->worker.pid)
        host_worker_stop(&session->worker, WORKER_DONE, &(struct error){});
    free(session);
}

struct target_session *host_open_session(void)
{
    struct host_session *session = xrealloc(nullptr, sizeof(*session));
    *session = (struct host_session){.base = {.run_plan = run_plan, .close = close_session}};
    return &session->base;
}
