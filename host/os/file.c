#include "host/os/file.h"

#include "host/os/file_guard.h"
#include "host/os/scoped.h"
#include "lib/libc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

bool file_read_descriptor(int descriptor, size_t max_bytes, struct text *content)
{
    char chunk[16 * KiB];
    for (size_t total = 0; total <= max_bytes;) {
        ssize_t size = read(descriptor, chunk, sizeof(chunk));
        if (size <= 0)
            return size == 0;
        text_append(content, chunk, (size_t)size);
        total += (size_t)size;
    }
    errno = EFBIG;
    return false;
}

bool file_write_descriptor(int descriptor, const char *bytes, size_t size)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t written = write(descriptor, bytes + offset, size - offset);
        if (written < 0)
            return false;
        offset += (size_t)written;
    }
    return true;
}

bool file_read(const char *path, size_t max_bytes, struct text *content, struct error *error)
{
    SCOPED_DESCRIPTOR descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    struct stat status = {};
    if (fstat(descriptor, &status) == 0 && !file_guard_add_input(path, &status, error))
        return false;
    bool too_large = (size_t)status.st_size > max_bytes;
    if (!too_large && file_read_descriptor(descriptor, max_bytes, content))
        return true;
    if (too_large || errno == EFBIG)
        return fail(error, "%s is larger than the limit of %zu KiB", path, max_bytes / KiB);
    return fail(error, "%s: %s", path, strerror(errno));
}

void memory_file_create(struct memory_file *file, const void *bytes, size_t size)
{
    file->descriptor = memfd_create("barecount", 0);
    if (file->descriptor < 0 || pwrite(file->descriptor, bytes, size, 0) != (ssize_t)size)
        die("cannot create a file in memory");
    snprintf(file->path, sizeof(file->path), MEMORY_FILE_DIRECTORY "%d", file->descriptor);
}

struct memory_file memory_file_create_empty(void)
{
    struct memory_file file;
    memory_file_create(&file, "", 0);
    return file;
}

struct bytes memory_file_read(struct arena *arena, const struct memory_file *file)
{
    struct stat status;
    size_t size = fstat(file->descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    uint8_t *content = arena_alloc(arena, size + 1);
    if (pread(file->descriptor, content, size, 0) != (ssize_t)size)
        die("cannot read a file in memory");
    return (struct bytes){content, size};
}

void memory_file_close(struct memory_file *file)
{
    close(file->descriptor);
}
