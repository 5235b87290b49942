/*
 * `--on host`: runs the engine in a worker process, and starts a new one when a kernel crashes it.
 */
#include "bench/engine/engine.h"
#include "bench/engine/run.h"
#include "host/linux/platform.h"
#include "host/os/scoped.h"
#include "host/target/host_worker.h"
#include "host/target/target.h"

struct session {
    struct cpu_pool pool;
    struct run run; /* in the parent, so that it survives a crash of the worker */
};

static void run_steps(void *context, int socket)
{
    struct session *session = context;
    SCOPED_TEXT records = {};
    for (size_t i = session->run.next_index; i < session->pool.schedule.result_count;) {
        text_truncate(&records, 0);
        i = engine_run_step(&session->pool, i, &records);
        if (!file_write_descriptor(socket, text_string(&records), records.length))
            return;
    }
}

static bool add_record(void *run, struct record *record, struct error *)
{
    return run_add_record(run, record);
}

/* Runs a worker until the plan ends or the worker does. Returns false if the run must end. */
static bool run_child(struct session *session)
{
    struct run *run = &session->run;
    struct host_worker worker;
    if (!host_worker_start(&worker, run_steps, session, run->error))
        return false;
    const struct schedule *schedule = &session->pool.schedule;
    linux_avoid_cpus(session->pool.initial_cpu.state->allowed, schedule->locations,
                     schedule->cpu_count);
    enum worker_exit cause = host_worker_read(&worker, &(struct sink){add_record, run}, run->error);
    struct error failure;
    host_worker_stop(&worker, cause, &failure);
    if (cause == WORKER_SINK_FAILED)
        return false;
    return run_has_all_results(run) ||
           run_fail_step(run, cause == WORKER_HUNG ? STATUS_TIMEOUT : STATUS_FAULT,
                         failure.message);
}

int target_host(const struct plan *plan, struct sink *sink, struct error *error)
{
    struct session session = {};
    if (!cpu_pool_open(&session.pool, plan, error))
        return EXIT_USAGE;
    struct run *run = &session.run;
    struct text records = {};
    *run = run_create(&session.pool, *sink, error);
    engine_start(&session.pool, &records);
    if (run->selftest.is_active)
        engine_write_diagnostics(&session.pool, &records);
    bool ok = run_add_records(run, &records);
    while (ok && !run->has_ended)
        ok = run_has_all_results(run) ? run_finish(run) : run_child(&session);
    run_free(run);
    cpu_pool_close(&session.pool);
    return ok && !run->has_failed ? EXIT_MEASURED : EXIT_FAILED;
}
