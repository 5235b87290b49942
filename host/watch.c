#include "host/watch.h"

#include "host/compiler/compiler.h"
#include "host/compiler/source/dependencies.h"
#include "host/os/exit_status.h"
#include "host/os/log.h"
#include "lib/libc.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* One save can be several writes and renames. */
#define DEBOUNCE_MS 50

struct watcher {
    struct arena arena;
    int inotify_fd;
    struct watched_file {
        int watch_id; /* of its directory */
        const char *name;
    } *files;
    size_t file_count;
};

/* Watches the directory of `path`, because many editors save by replacing the file. */
static bool add_file(struct watcher *watcher, const char *path, struct error *error)
{
    char real_path[PATH_MAX];
    if (!realpath(path, real_path))
        return fail(error, "%s: %s", path, strerror(errno));
    const char *name = strrchr(real_path, '/') + 1;
    int id =
        inotify_add_watch(watcher->inotify_fd, dirname(real_path), IN_CLOSE_WRITE | IN_MOVED_TO);
    if (id < 0)
        return fail(error, "cannot watch %s: %s", path, strerror(errno));
    for (size_t i = 0; i < watcher->file_count; i++)
        if (watcher->files[i].watch_id == id && strcmp(watcher->files[i].name, name) == 0)
            return true;
    ARENA_PUSH(&watcher->arena, watcher->files, watcher->file_count,
               (struct watched_file){id, arena_printf(&watcher->arena, "%s", name)});
    return true;
}

static bool add_files(struct watcher *watcher, const struct job *job, struct error *error)
{
    if (watcher->inotify_fd < 0)
        return fail(error, "--watch: %s", strerror(errno));
    for (size_t i = 0; i < job->request_count; i++) {
        const struct request *request = &job->requests[i];
        if (request->kind == REQUEST_NAME && source_get_language(request->text) != LANGUAGE_NONE &&
            !add_file(watcher, request->text, error))
            return false;
    }
    for (size_t i = 0; i < job->compile.links.count; i++)
        if (!add_file(watcher, job->compile.links.items[i], error))
            return false;
    return watcher->file_count > 0 || fail(error, "--watch needs a kernel file");
}

/* Watches the headers and libraries in `log`, as far as they exist and inotify's limit allows. */
static void add_dependencies(struct watcher *watcher, const struct memory_file *log)
{
    SCOPED_ARENA arena = {};
    struct bytes paths = memory_file_read(&arena, log);
    const char *start = (const char *)paths.data;
    for (const char *path = start; path < start + paths.size; path += strlen(path) + 1)
        add_file(watcher, path, &(struct error){});
}

/* Blocks until inotify has events, and returns whether any concerns a watched file. */
static bool read_events(const struct watcher *watcher)
{
    alignas(struct inotify_event) char bytes[16 * KiB];
    ssize_t size = read(watcher->inotify_fd, bytes, sizeof(bytes));
    if (size < 0 && errno != EINTR)
        die("cannot watch files");
    bool was_saved = false;
    for (const char *cursor = bytes; cursor < bytes + MAX(size, 0);) {
        const struct inotify_event *event = (const struct inotify_event *)cursor;
        was_saved |= (event->mask & IN_Q_OVERFLOW) != 0;
        for (size_t i = 0; event->len > 0 && i < watcher->file_count; i++)
            was_saved |= event->wd == watcher->files[i].watch_id &&
                         !strcmp(event->name, watcher->files[i].name);
        cursor += sizeof(*event) + event->len;
    }
    return was_saved;
}

static void wait_for_save(const struct watcher *watcher)
{
    while (!read_events(watcher))
        continue;
    poll(nullptr, 0, DEBOUNCE_MS);
    if (poll(&(struct pollfd){.fd = watcher->inotify_fd, .events = POLLIN}, 1, 0) > 0)
        read_events(watcher);
}

/*
 * Calls `run` in a child, because it replaces the job's file names with their code. Returns false
 * if a signal ended the child.
 */
static bool run_in_child(struct watcher *watcher, struct job *job,
                         int (*run)(struct job *, struct error *))
{
    SCOPED_FILE log = memory_file_create_empty();
    pid_t child = fork();
    if (child == 0) {
        struct error error = {""};
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dependencies_set_log(&log);
        int status = run(job, &error);
        if (status != EXIT_MEASURED && error.message[0])
            log_message("%s", error.message);
        exit(status);
    }
    int status;
    bool has_exited = child > 0 && waitpid(child, &status, 0) > 0 && WIFEXITED(status);
    add_dependencies(watcher, &log);
    return has_exited;
}

int watch_job(struct job *job, int (*run)(struct job *, struct error *), struct error *error)
{
    struct watcher watcher = {.inotify_fd = inotify_init1(IN_CLOEXEC)};
    bool ok = add_files(&watcher, job, error);
    while (ok && run_in_child(&watcher, job, run)) {
        log_message("waiting for a save; press Ctrl-C to exit");
        wait_for_save(&watcher);
    }
    close(watcher.inotify_fd);
    arena_free(&watcher.arena);
    return ok ? EXIT_FAILED : EXIT_USAGE;
}
