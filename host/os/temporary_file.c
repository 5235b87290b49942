#include "host/os/temporary_file.h"

#include "lib/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OPEN_DIRECTORIES 4

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static bool start_cleanup_process(struct temporary_directory *directory)
{
    int pipe_ends[2];
    if (pipe2(pipe_ends, O_CLOEXEC) != 0)
        return false;
    directory->cleanup_pipe = pipe_ends[1];
    directory->cleanup_pid = fork();
    if (directory->cleanup_pid == 0) {
        close(pipe_ends[1]);
        while (read(pipe_ends[0], &(char){}, 1) > 0)
            continue;
        _exit(nftw(directory->path, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS) != 0);
    }
    close(pipe_ends[0]);
    if (directory->cleanup_pid < 0) {
        close(pipe_ends[1]);
        return false;
    }
    /* A SIGKILL to the command's process group must not reach the cleanup process. */
    setpgid(directory->cleanup_pid, 0);
    return true;
}

/* Returns false with errno set on failure. */
static bool write_file(const char *directory, const struct temporary_file *file)
{
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof(path), "%s/%s", directory, file->name);
    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *stream = fopen(path, "we");
    bool written = stream && fputs(file->content, stream) >= 0;
    return stream && fclose(stream) == 0 && written;
}

bool temporary_directory_create(struct temporary_directory *directory,
                                const struct temporary_file *files, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    snprintf(directory->path, sizeof(directory->path), "%s/barecount-XXXXXX", parent);

    /* The cleanup process inherits this mask, so that only SIGKILL can terminate it. */
    sigset_t all_signals, old_mask;
    sigfillset(&all_signals);
    sigprocmask(SIG_BLOCK, &all_signals, &old_mask);
    bool created = mkdtemp(directory->path);
    bool started = created && start_cleanup_process(directory);
    sigprocmask(SIG_SETMASK, &old_mask, nullptr);

    while (started && files->name && write_file(directory->path, files))
        files++;
    if (started && !files->name)
        return true;
    error_set(error, "cannot write to %s: %s; set TMPDIR to a writable directory", parent,
              strerror(errno));
    if (started)
        temporary_directory_remove(directory);
    else if (created)
        rmdir(directory->path);
    return false;
}

void temporary_directory_remove(const struct temporary_directory *directory)
{
    close(directory->cleanup_pipe);
    waitpid(directory->cleanup_pid, nullptr, 0);
}
