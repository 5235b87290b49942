#include "host/results/output_file.h"

#include "host/os/atomic_write.h"
#include "host/os/file_guard.h"
#include "host/os/scoped.h"
#include "host/results/output_signature.h"
#include "lib/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#define MAX_SYMLINK_DEPTH 40

bool output_file_fail(const struct output_file *file, struct error *error)
{
    return fail(error, "cannot write to %s: %s", file->name, strerror(errno));
}

static bool is_descriptor_directory(const char *path)
{
    char resolved[PATH_MAX], descriptors[PATH_MAX];
    return realpath(path, resolved) && realpath("/proc/self/fd", descriptors) &&
           strcmp(resolved, descriptors) == 0;
}

/*
 * Follows the last component of `path`, also to a file that does not exist yet. Sets `descriptor`
 * if that leads to one of this process's descriptors, as /dev/stdout does.
 */
static const char *follow_symlinks(struct arena *arena, const char *path, int *descriptor)
{
    for (int depth = 0; depth < MAX_SYMLINK_DEPTH; depth++) {
        char target[PATH_MAX] = "";
        if (readlink(path, target, sizeof(target) - 1) < 0)
            break;
        const char *directory = dirname(arena_printf(arena, "%s", path));
        uint64_t number;
        if (is_descriptor_directory(directory) &&
            parse_unsigned(basename(arena_printf(arena, "%s", path)), &number)) {
            *descriptor = (int)number;
            break;
        }
        path = target[0] == '/' ? arena_printf(arena, "%s", target)
                                : arena_printf(arena, "%s/%s", directory, target);
    }
    return path;
}

/* Takes ownership of `descriptor`, which is negative if errno is set. */
static bool open_stream(struct output_file *file, int descriptor, struct error *error)
{
    struct stat status;
    if (descriptor >= 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
        errno = EBADF;
    else if (descriptor >= 0 && fstat(descriptor, &status) == 0)
        file->stream = fdopen(descriptor, "w");
    if (file->stream)
        return file_guard_add_output(file->name, &status, error);
    output_file_fail(file, error);
    close(descriptor);
    return false;
}

static int duplicate_descriptor(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

static bool check_old_content(const struct output_file *file, struct error *error)
{
    /* Opening it for writing honours its permissions, which a rename would not. */
    SCOPED_DESCRIPTOR descriptor = open(file->target_path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return output_file_fail(file, error);
    SCOPED_TEXT head = {};
    file_read_descriptor(descriptor, SIGNATURE_READ_SIZE, &head);
    return file->old_status.st_size == 0 || has_output_signature(text_string(&head)) ||
           fail(error,
                "-o: %s is not barecount's output, so it is left as it is; give another name, or "
                "delete it first",
                file->name);
}

static bool check_directory(const struct output_file *file, struct error *error)
{
    SCOPED_TEXT probe_path = {};
    SCOPED_DESCRIPTOR descriptor = file_create_sibling(file->target_path, ".new", &probe_path);
    if (descriptor < 0)
        return fail(error, "cannot create a file in the directory of %s: %s", file->name,
                    strerror(errno));
    unlink(probe_path.data);
    return true;
}

bool output_file_open(struct output_file *file, const char *path, struct error *error)
{
    *file = (struct output_file){.name = path ? path : "standard output"};
    int descriptor = path ? -1 : STDOUT_FILENO;
    const char *target_path = path ? follow_symlinks(&file->arena, path, &descriptor) : nullptr;
    struct stat status = {};
    bool exists = path && stat(path, &status) == 0;
    if (S_ISBLK(status.st_mode))
        return fail(error, "-o: %s is a block device; name a file", path);
    if (descriptor >= 0)
        return open_stream(file, duplicate_descriptor(descriptor), error);
    if (!exists && (errno != ENOENT || !*target_path))
        return output_file_fail(file, error);
    if (exists && !S_ISREG(status.st_mode))
        return open_stream(file, open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC), error);

    file->target_path = target_path;
    file->old_status = status;
    memory_file_create(&file->content, "", 0);
    if (!file_guard_add_output(path, &status, error) || (exists && !check_old_content(file, error)))
        return false;
    return check_directory(file, error) &&
           open_stream(file, duplicate_descriptor(file->content.descriptor), error);
}

bool output_file_commit(struct output_file *file, struct error *error)
{
    struct stat status;
    if (stat(file->target_path, &status) == 0 && status.st_size > 0 &&
        !file_is_unchanged(&file->old_status, &status))
        return fail(error,
                    "another process wrote %s in the meantime, so it is left as it is; give each "
                    "command its own -o",
                    file->name);
    return file_replace(file->target_path, &file->content, error);
}

void output_file_close(struct output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->target_path)
        memory_file_close(&file->content);
    arena_free(&file->arena);
}
