#include "host/os/subprocess.h"

#include "host/os/clock.h"
#include "host/os/scoped.h"
#include "lib/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_MEMORY_BYTES (2 * GiB)
#define MAX_FILE_BYTES (128 * MiB)
#define MAX_MERGED_OUTPUT_BYTES (16 * MiB)
#define POLL_MILLISECONDS 100

/* The terminator is not counted, so that the next call overwrites it. */
void subprocess_add_arguments(struct arena *arena, struct string_list *arguments,
                              const char *const *words)
{
    do
        ARENA_PUSH(arena, arguments->items, arguments->count, *words);
    while (*words++);
    arguments->count--;
}

/* Returns 0 or an errno value. Unlike fork(), posix_spawn() does not copy the page tables. */
static int spawn_child(struct subprocess *process, const char *const arguments[],
                       struct subprocess_options options, int output)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, options.timeout_seconds > 0 ? POSIX_SPAWN_SETPGROUP : 0);
    const char *input_path = options.input_path ? options.input_path : "/dev/null";
    int errors = options.merges_stderr ? output : process->stderr_file.descriptor;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input_path, O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

    /* posix_spawnp() searches the caller's own PATH. */
    SCOPED_ARENA arena = {};
    const char *path = arena_printf(&arena, "%s", getenv("PATH") ?: "/usr/bin:/bin");
    if (options.searches_sbin)
        setenv("PATH", arena_printf(&arena, "%s:/usr/sbin:/sbin", path), true);
    int error_number = posix_spawnp(&process->pid, arguments[0], &actions, &attributes,
                                    (char **)arguments, environ);
    /* As with execvp(), a script need not start with #!. */
    if (error_number == ENOEXEC) {
        struct string_list shell = {};
        ADD_ARGUMENTS(&arena, &shell, "sh", "-c", "exec \"$0\" \"$@\"");
        subprocess_add_arguments(&arena, &shell, arguments);
        error_number = posix_spawn(&process->pid, "/bin/sh", &actions, &attributes,
                                   (char **)shell.items, environ);
    }
    if (options.searches_sbin)
        setenv("PATH", path, true);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error_number;
}

/*
 * Makes the kernel send SIGKILL to `owner`, a process or a negated process group, when either of
 * `pipe_ends` closes. Only the command holds the ends, and they close in no fixed order when it
 * exits. Unlike PR_SET_PDEATHSIG, this also reaches the processes that gcc starts.
 */
static void kill_on_close(const int pipe_ends[2], pid_t owner)
{
    for (int i = 0; i < 2; i++) {
        fcntl(pipe_ends[i], F_SETOWN, owner);
        fcntl(pipe_ends[i], F_SETSIG, SIGKILL);
        fcntl(pipe_ends[i], F_SETFL, O_ASYNC);
    }
}

static void release_process(struct subprocess *process)
{
    process->pid = 0;
    close(process->kill_pipe[0]);
    close(process->kill_pipe[1]);
    close_if_open(&process->output);
    memory_file_close(&process->stderr_file);
}

bool subprocess_spawn(struct subprocess *process, const char *const arguments[],
                      struct subprocess_options options, struct error *error)
{
    int output_pipe[2];
    if (pipe2(output_pipe, O_CLOEXEC) != 0 || pipe2(process->kill_pipe, O_CLOEXEC) != 0)
        die("cannot create a pipe");
    snprintf(process->name, sizeof(process->name), "%s", options.name ?: basename(arguments[0]));
    process->output = output_pipe[0];
    process->stderr_file = memory_file_create_empty();
    int error_number = spawn_child(process, arguments, options, output_pipe[1]);
    close(output_pipe[1]);
    if (error_number != 0) {
        release_process(process);
        if (error_number == ENOENT)
            return fail(error, "%s is not installed, or not on PATH", arguments[0]);
        return fail(error, "cannot run %s: %s", arguments[0], strerror(error_number));
    }
    bool is_limited = options.timeout_seconds > 0;
    pid_t pid = process->pid;
    kill_on_close(process->kill_pipe, is_limited ? -pid : pid);
    if (is_limited) {
        prlimit(pid, RLIMIT_CORE, &(struct rlimit){0, 0}, nullptr);
        prlimit(pid, RLIMIT_DATA, &(struct rlimit){MAX_MEMORY_BYTES, MAX_MEMORY_BYTES}, nullptr);
        prlimit(pid, RLIMIT_FSIZE, &(struct rlimit){MAX_FILE_BYTES, MAX_FILE_BYTES}, nullptr);
    }
    return true;
}

void subprocess_get_stderr(const struct subprocess *process, char *buffer, size_t size)
{
    ssize_t length = pread(process->stderr_file.descriptor, buffer, size - 1, 0);
    while (length > 0 && buffer[length - 1] == '\n')
        length--;
    buffer[MAX(length, 0)] = '\0';
}

/* Waits for `process` to exit, and returns its wait status, or -1. */
static int wait_for_exit(const struct subprocess *process)
{
    int status = -1;
    waitpid(process->pid, &status, 0);
    return status;
}

static bool report_failure(const struct subprocess *process, struct error *error)
{
    char messages[800];
    subprocess_get_stderr(process, messages, sizeof(messages));
    return fail(error, "%s failed%s%s", process->name, *messages ? ": " : "", messages);
}

bool subprocess_wait(struct subprocess *process, struct error *error)
{
    bool ok = wait_for_exit(process) == 0 || report_failure(process, error);
    release_process(process);
    return ok;
}

void subprocess_kill(struct subprocess *process)
{
    if (process->pid > 0) {
        kill(process->pid, SIGKILL);
        wait_for_exit(process);
    }
    release_process(process);
}

/* Returns false on a timeout. Time during which the command is suspended does not count. */
static bool read_output(int descriptor, struct subprocess_options options, struct text *output)
{
    char chunk[16 * KiB];
    size_t max_length = options.merges_stderr ? output->length + MAX_MERGED_OUTPUT_BYTES : SIZE_MAX;
    for (double elapsed_seconds = 0; output->length <= max_length;) {
        double start_seconds = clock_get_seconds();
        if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, POLL_MILLISECONDS) > 0) {
            ssize_t size = read(descriptor, chunk, sizeof(chunk));
            if (size <= 0)
                break;
            text_append(output, chunk, (size_t)size);
        }
        double interval_seconds = clock_get_seconds() - start_seconds;
        elapsed_seconds += MIN(interval_seconds, 1);
        if (options.timeout_seconds > 0 && elapsed_seconds > options.timeout_seconds)
            return false;
    }
    return true;
}

bool subprocess_execute(const char *const arguments[], struct subprocess_options options,
                        struct text *output, struct error *error)
{
    struct subprocess process;
    if (!subprocess_spawn(&process, arguments, options, error))
        return false;
    if (!read_output(process.output, options, output)) {
        subprocess_kill(&process);
        return fail(error,
                    "%s was stopped after %g s; shorten the source, and check that it includes no "
                    "pipe or device",
                    process.name, options.timeout_seconds);
    }
    /* A subprocess that has exceeded the output limit now gets SIGPIPE. */
    close(process.output);
    process.output = -1;
    int status = wait_for_exit(&process);
    if (options.timeout_seconds > 0 && WIFSIGNALED(status))
        error_set(error, "%s was stopped (%s); it may take %g s and %lu GiB, and write %lu MiB",
                  process.name, strsignal(WTERMSIG(status)), options.timeout_seconds,
                  MAX_MEMORY_BYTES / GiB, MAX_FILE_BYTES / MiB);
    else if (status != 0 && options.merges_stderr && output->length)
        error_set(error, "%s failed:\n%s", process.name, output->data);
    else if (status != 0)
        report_failure(&process, error);
    release_process(&process);
    return status == 0;
}
