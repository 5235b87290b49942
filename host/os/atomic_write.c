#include "host/os/atomic_write.h"

#include "host/os/scoped.h"
#include "lib/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Leaves space for a number and a suffix within NAME_MAX. */
#define MAX_SIBLING_PREFIX 230

bool file_is_replaceable(const char *path, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", path);
    if (exists)
        return access(path, W_OK) == 0 || fail(error, "%s: %s", path, strerror(errno));
    if (errno != ENOENT)
        return fail(error, "%s: %s", path, strerror(errno));
    return lstat(path, &status) != 0 || fail(error, "%s is a link to nothing", path);
}

static bool copy_range(int source, int destination, off_t offset, off_t end)
{
    char chunk[64 * KiB];
    while (offset < end) {
        ssize_t size = pread(source, chunk, MIN(sizeof(chunk), (size_t)(end - offset)), offset);
        if (size <= 0 || (size = pwrite(destination, chunk, (size_t)size, offset)) <= 0)
            return false;
        offset += size;
    }
    return true;
}

static bool copy_sparse(int source, int destination)
{
    for (off_t offset = 0, end; (offset = lseek(source, offset, SEEK_DATA)) >= 0; offset = end) {
        end = lseek(source, offset, SEEK_HOLE);
        if (end < 0 || !copy_range(source, destination, offset, end))
            return false;
    }
    return errno == ENXIO && ftruncate(destination, lseek(source, 0, SEEK_END)) == 0;
}

int file_create_sibling(const char *path, const char *suffix, struct text *sibling_path)
{
    const char *name = basename(path);
    size_t name_length = strlen(name);
    int prefix_length = (int)(name - path) + (int)MIN(name_length, MAX_SIBLING_PREFIX);
    struct stat old_status;
    bool exists = stat(path, &old_status) == 0;
    mode_t mode = exists ? old_status.st_mode & 0777 : 0666;
    int descriptor = -1;
    for (unsigned number = 1; descriptor < 0; number++) {
        text_truncate(sibling_path, 0);
        text_printf(sibling_path, number > 1 ? "%.*s.%u" : "%.*s", prefix_length, path, number);
        text_add(sibling_path, suffix);
        descriptor = open(sibling_path->data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor < 0 && errno != EEXIST)
            return -1;
    }
    /* These calls fail on FAT, which has no permissions. Only root can preserve another owner. */
    if (exists) {
        [[maybe_unused]] bool group_is_kept =
            fchown(descriptor, old_status.st_uid, old_status.st_gid) == 0 ||
            fchown(descriptor, (uid_t)-1, old_status.st_gid) == 0;
        fchmod(descriptor, mode);
    }
    return descriptor;
}

/* Returns 0 or an errno value. */
static int write_and_rename(const char *path, int content)
{
    SCOPED_TEXT temporary_path = {};
    SCOPED_DESCRIPTOR descriptor = file_create_sibling(path, ".new", &temporary_path);
    if (descriptor < 0)
        return errno;
    bool is_written = copy_sparse(content, descriptor) && fsync(descriptor) == 0;
    if (is_written && rename(temporary_path.data, path) == 0)
        return 0;
    int error_number = errno;
    unlink(temporary_path.data);
    return error_number;
}

bool file_replace(const char *path, const struct memory_file *content, struct error *error)
{
    if (!file_is_replaceable(path, error))
        return false;
    char *resolved = realpath(path, nullptr);

    /* Signals are blocked while the temporary file exists, so that it is never left behind. */
    sigset_t all_signals, old_mask;
    sigfillset(&all_signals);
    sigprocmask(SIG_BLOCK, &all_signals, &old_mask);
    int error_number = write_and_rename(resolved ?: path, content->descriptor);
    sigprocmask(SIG_SETMASK, &old_mask, nullptr);

    free(resolved);
    return error_number == 0 || fail(error, "cannot write to %s: %s", path, strerror(error_number));
}
