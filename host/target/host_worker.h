/* A child process that runs the engine on this machine, and sends its records through a pipe. */
#pragma once

#include "bench/record/record.h"

#include <sys/types.h>

struct host_worker {
    pid_t pid;           /* 0 while there is no process */
    int socket;          /* this process's end of the connection between the two */
    struct text pending; /* bytes from the worker that do not yet end in a newline */
    bool is_done;        /* the sink sets it to end host_worker_read() */
};

enum worker_exit { WORKER_DONE, WORKER_EXITED, WORKER_HUNG, WORKER_SINK_FAILED };

/*
 * Starts `worker` as a copy of this process that calls `run` with `context` and its end of the
 * connection, and then exits. It dies with this process.
 */
bool host_worker_start(struct host_worker *worker, void (*run)(void *context, int socket),
                       void *context, struct error *error);

/* Writes the records from `worker` to `sink` until one of the conditions that it returns. */
enum worker_exit host_worker_read(struct host_worker *worker, const struct sink *sink,
                                  struct error *error);

/* Kills `worker`. Sets `message` to an explanation of `cause`, for a worker that did not finish. */
void host_worker_stop(struct host_worker *worker, enum worker_exit cause, struct error *message);
