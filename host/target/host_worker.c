#include "host/target/host_worker.h"

#include "host/linux/platform.h"
#include "lib/libc.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MILLISECONDS 250

bool host_worker_start(struct host_worker *worker, void (*run)(void *context, int socket),
                       void *context, struct error *error)
{
    int ends[2];
    pid_t parent = getpid();
    fflush(nullptr);
    linux_reset_deadlines();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot create a socket pair: %s", strerror(errno));
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            run(context, ends[1]);
        _exit(0);
    }
    if (child < 0) {
        error_set(error, "cannot start a process: %s", strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    *worker = (struct host_worker){.pid = MAX(child, 0), .socket = ends[0]};
    return child > 0;
}

/*
 * Writes each complete pending line to `sink`. A kernel can write to the socket, so other text is
 * dropped.
 */
static bool deliver_records(struct text *pending, const struct sink *sink, struct error *error)
{
    size_t done = 0;
    for (const char *end; (end = memchr(pending->data + done, '\n', pending->length - done));) {
        const char *line = pending->data + done;
        size_t length = (size_t)(end - line);
        done += length + 1;
        if (!record_is_intact(line, length))
            continue;
        [[gnu::cleanup(record_free)]] struct record record = record_from_line(line, length);
        if (!sink_write(sink, &record, error))
            return false;
    }
    memmove(pending->data, pending->data + done, pending->length - done);
    text_truncate(pending, pending->length - done);
    return true;
}

enum worker_exit host_worker_read(struct host_worker *worker, const struct sink *sink,
                                  struct error *error)
{
    char chunk[64 * KiB];
    for (worker->is_done = false; !worker->is_done;) {
        if (poll(&(struct pollfd){worker->socket, POLLIN, 0}, 1, POLL_MILLISECONDS) <= 0) {
            if (linux_has_missed_deadline())
                return WORKER_HUNG;
            continue;
        }
        ssize_t size = read(worker->socket, chunk, sizeof(chunk));
        if (size <= 0)
            return WORKER_EXITED;
        text_append(&worker->pending, chunk, (size_t)size);
        if (memchr(chunk, '\n', (size_t)size) && !deliver_records(&worker->pending, sink, error))
            return WORKER_SINK_FAILED;
    }
    return WORKER_DONE;
}

void host_worker_stop(struct host_worker *worker, enum worker_exit cause, struct error *message)
{
    int status = 0;
    kill(worker->pid, SIGKILL);
    waitpid(worker->pid, &status, 0);
    close(worker->socket);
    text_free(&worker->pending);
    *worker = (struct host_worker){};
    if (cause == WORKER_HUNG)
        error_set(message, "still running at --timeout, and had to be killed");
    else if (WIFSIGNALED(status))
        error_set(message, "the measuring process died: %s", strsignal(WTERMSIG(status)));
    else
        error_set(message, "the kernel terminated the measuring process");
}
